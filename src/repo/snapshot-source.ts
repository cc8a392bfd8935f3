// Where a snapshot's text comes from: a tree of files behind the content filter, and the hunks of the diff.

import { messageOf, systemCode, UsageError } from "../platform/errors.ts";
import type { Change, ChangedFile } from "./brief.ts";
import { hunkLines, type Pin } from "./brief.ts";
import { ContentFilter } from "./content-filter.ts";
import { type FileTree, type Folder, NoSuchFile, openFolder, plainFolder, workingTree } from "./file-tree.ts";
import type { Place } from "./git.ts";
import { type Repository, repositoryAt } from "./git.ts";
import { pathFrom } from "./paths.ts";
import { pinnedTree } from "./pin.ts";
import { ignoreMatcher } from "./skip.ts";
import { linesOf } from "./source-text.ts";
import { storedTree } from "./stored-tree.ts";

export interface Refusal {
  /** Words that a model can read. */
  refused: string;
  /** There is no such file, as opposed to one that may not be read. */
  isMissing?: true;
}

export interface SnapshotPlace extends Place {
  untrusted?: boolean;
}

export const GIT_FOLDER = /(?:^|\/)\.git(?:\/|$)/i;

export function isExpected(error: unknown): boolean {
  if (error instanceof Error && error.name === "AbortError") return false;
  return error instanceof UsageError || Boolean(systemCode(error));
}

export async function orRefusal<Result>(opening: string, work: () => Promise<Result>): Promise<Result | Refusal> {
  try {
    return await work();
  } catch (error) {
    if (!isExpected(error)) throw error;
    // The system's own words would name folders of the user's.
    const why = error instanceof UsageError ? messageOf(error) : `the system answered ${systemCode(error)}`;
    return {
      refused: `${opening}: ${why.replace(/\.$/, "")}.`,
      ...(error instanceof NoSuchFile && { isMissing: true }),
    };
  }
}

export interface Source {
  repository: Repository;
  tree: FileTree;
  filter: ContentFilter;
  isOnDisk: boolean;
  /** The paths of a piped diff that fits the tree but is not applied to it. */
  unapplied?: Set<string>;
}

export async function openSource(change: Change | undefined, place: SnapshotPlace, pin?: Pin): Promise<Source> {
  const { repository, isRepository, ignore } = pin ? pinnedFolder(pin, place) : await openFolder(change, place);
  const revision = change?.revision;
  const pinnedHead = pin?.kind === "repository" ? pin.head : undefined;
  const sides = { before: [pinnedHead ?? "HEAD"], after: revision?.kind === "commit" ? revision.sha : undefined };
  const isIgnored = ignoreMatcher(ignore);
  const filter = new ContentFilter({
    ...repository,
    root: repository.cwd,
    sides,
    untrusted: place.untrusted,
    isIgnored,
  });

  const stored = { repository, filter, isOnDisk: false };
  if (revision?.kind === "commit") return { ...stored, tree: storedTree(repository, revision.sha) };
  if (revision?.kind === "index") return { ...stored, tree: storedTree(repository, revision.head, change?.files) };
  const onDisk = { repository, filter, isOnDisk: true };
  if (pin) return { ...onDisk, tree: pinnedTree(repository, pin) };
  return { ...onDisk, tree: isRepository ? workingTree(repository) : plainFolder(repository) };
}

function pinnedFolder({ kind, root, ignore }: Pin, place: Place): Folder {
  return { repository: repositoryAt({ ...place, cwd: root }), isRepository: kind === "repository", ignore };
}

export async function readMasked(source: Source, path: string, oldPath?: string, longest = Infinity): Promise<string> {
  const { filter, tree, isOnDisk } = source;
  const { text, skipped } = await filter.admitFile({ path, oldPath, isNamed: true, isStored: !isOnDisk }, async () => {
    const raw = await tree.read(path);
    if (raw && raw.length > longest) throw new UsageError("it is too long");
    return raw;
  });
  if (skipped) throw new UsageError(`it is withheld (${skipped})`);
  return text;
}

export const MASK = /\[MASKED:[^\]]*\]/;

type Side = "before" | "after";

/** The lines that a file's hunks show of one version, by their index in it. */
function shownLines({ hunks }: ChangedFile, side: Side): [number, string][] {
  return hunks.flatMap(({ oldStart, newStart, lines }) =>
    lines
      .filter((line) => line[0] !== (side === "after" ? "-" : "+"))
      .map((line, at): [number, string] => [(side === "after" ? newStart : oldStart) - 1 + at, line.slice(1)]),
  );
}

/** A hunk and a whole file may be masked differently. */
export function holdsLines(text: string, file: ChangedFile, side: Side): boolean {
  const lines = text.split("\n");
  return shownLines(file, side).every(([at, line]) => lines[at] === line || MASK.test(line + lines[at]));
}

/** Whether the tree is that side of a diff, as far as the diff shows. */
export async function holdsSide(source: Source, files: ChangedFile[], side: Side): Promise<boolean> {
  const kept = new Set(files.filter(({ status }) => status !== "deleted").map(({ path }) => path));
  await source.filter.lookUp(files);
  for (const file of files) {
    const path = side === "before" ? (file.oldPath ?? file.path) : file.path;
    const isAbsent = file.status === (side === "after" ? "deleted" : "added");
    const isAddedAgain = isAbsent && side === "after" && kept.has(path);
    const cannotCompare = !isAbsent && file.hunks.length === 0;
    if (isAddedAgain || cannotCompare) continue;
    if (pathFrom(source.repository.cwd, path) !== path || GIT_FOLDER.test(path)) return false;
    const read = await orRefusal("", () => readMasked(source, path));
    const isThere = typeof read === "string";
    if (isThere === isAbsent) return false;
    if (isThere && !holdsLines(read, file, side)) return false;
  }
  return true;
}

/** One side of a file's change, from the text of the other. */
export function applyHunks(other: string, { hunks }: ChangedFile, wanted: Side = "after"): string {
  const [onlyInOther, onlyInWanted] = wanted === "after" ? ["-", "+"] : ["+", "-"];
  let lines = linesOf(other);
  for (const hunk of [...hunks].reverse()) {
    const replacement = hunk.lines.filter((line) => line[0] !== onlyInOther).map((line) => line.slice(1));
    const start = (wanted === "after" ? hunk.oldStart : hunk.newStart) - 1;
    const end = start + hunk.lines.filter((line) => line[0] !== onlyInWanted).length;
    lines = [...lines.slice(0, start), ...replacement, ...lines.slice(end)];
  }
  return lines.map((line) => `${line}\n`).join("");
}

export function fromHunks(files: ChangedFile[]): string | undefined {
  const lines: string[] = [];
  for (const { kind, line, text } of hunkLines(files.flatMap(({ hunks }) => hunks))) {
    if (kind !== "removed") lines[line - 1] ??= text;
  }
  return lines.length > 0 ? `${lines.join("\n")}\n` : undefined;
}

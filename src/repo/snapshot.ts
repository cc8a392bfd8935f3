// The one reader of the revision under review. Paths and search texts come from models, and all that goes back to
// them passes the content filter. Hits are taken from masked text, so a search tells nothing about a secret.
import { messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import type { Brief, Change, ChangedFile } from "./brief.ts";
import { hunkLines } from "./brief.ts";
import { ContentFilter } from "./content-filter.ts";
import {
  ContentGone,
  type FileTree,
  type Folder,
  NoSuchFile,
  noSuchFile,
  openFolder,
  pathsTouched,
  plainFolder,
  storedTree,
  untrackedFiles,
  workingTree,
} from "./file-tree.ts";
import { git, openRepository, type Repository, splitAtNul } from "./git.ts";
import { ignoreMatcher } from "./ignore-file.ts";
import { isUnder, pathFrom } from "./paths.ts";
import { type Pin, pinnedTree } from "./pin.ts";
import type { Place } from "./program.ts";
import { isPrivate } from "./skip.ts";
import { linesOf } from "./source-text.ts";

export interface Refusal {
  /** Words that a model can read. */
  refused: string;
  /** There is no such file, as opposed to one that may not be read. */
  isMissing?: true;
}

export interface SearchHit {
  file: string;
  line: number;
  text: string;
  /** The first line of the function that it is in. */
  enclosing?: string;
}

export interface Snapshot {
  /** Whole masked text, line numbers true. Where only hunks are known, the lines between them are empty. */
  read(path: string): Promise<{ text: string } | Refusal>;
  /** Literal search. At most `most` hits; `more` says that there were others. */
  search(
    text: string,
    options: { within?: string; most: number },
  ): Promise<{ hits: SearchHit[]; more: boolean } | Refusal>;
  /** One level; folders end in "/". "" or "." is the top. */
  list(folder: string): Promise<{ entries: string[] } | Refusal>;
  /** The files whose path ends in `name`. It is for code, not for a model: ignored files are among them. */
  find(name: string): Promise<string[]>;
}

interface SnapshotPlace extends Place {
  untrusted?: boolean;
}

/** Nothing is read until it is asked for, and no file is read twice. Without a pin, the working tree is read live. */
export function openSnapshot(brief: Brief, place: SnapshotPlace, pin?: Pin): Snapshot {
  return new RevisionReader(brief, place, pin);
}

/** Whether the files on disk under the change's root are the revision under review. */
export async function matchesWorkingTree({ change }: Brief, place: SnapshotPlace): Promise<boolean> {
  if (!change) return true;
  const matches = async (): Promise<boolean> => {
    const source = await openSource(change, place);
    const { revision } = change;
    if (revision.kind === "commit") return isCheckedOut(source.repository, revision.sha, []);
    if (revision.kind === "index") return isCheckedOut(source.repository, revision.head, change.files);
    return holdsSide(source, change.files, "after");
  };
  return (await orRefusal("", matches)) === true;
}

const LONGEST_SEARCH = 1000;
/** Only in a folder that is no repository. */
const FIND_DEPTH = 4;

class RevisionReader implements Snapshot {
  private readonly texts = new Map<string, Promise<{ text: string } | Refusal>>();
  private readonly changed: ChangedFile[];
  private allPaths?: Promise<string[]>;
  private opened?: Promise<Source | undefined>;

  constructor(
    private readonly brief: Brief,
    private readonly place: SnapshotPlace,
    private readonly pin: Pin | undefined,
  ) {
    this.changed = brief.change?.files ?? [];
  }

  read(path: string): Promise<{ text: string } | Refusal> {
    const text = this.texts.get(path) ?? orRefusal("This file cannot be read", () => this.load(path));
    this.texts.set(path, text);
    return text;
  }

  search(text: string, { within = "", most }: { within?: string; most: number }) {
    return orRefusal("This search cannot be made", async () => {
      if (text === "" || text.length > LONGEST_SEARCH || /[\0\r\n]/.test(text)) {
        throw new UsageError(`give one line of text, of 1 to ${LONGEST_SEARCH} characters`);
      }
      const source = await this.source();
      const folder = this.locate(within, source);
      const found = (await source?.tree.grep(text, folder)) ?? [];
      const files = [...new Set([...found, ...this.pathsInBrief(source, folder)])].sort();
      const hits: SearchHit[] = [];
      // Most files give a hit, so one batch is mostly enough.
      const batchSize = Math.min(Math.max(Math.floor(most) || 0, 0) + 1, 32);
      for (let at = 0; at < files.length && hits.length <= most; at += batchSize) {
        const batch = files.slice(at, at + batchSize);
        await source?.filter.lookUp(batch.map((path) => ({ path })));
        for (const file of batch) {
          const read = hits.length <= most && (await this.read(file));
          if (read && "text" in read) hits.push(...hitsIn(file, read.text, text, most + 1 - hits.length));
        }
      }
      return { hits: hits.slice(0, most), more: hits.length > most };
    });
  }

  list(name: string) {
    return orRefusal("This folder cannot be listed", async () => {
      const source = await this.source();
      const folder = this.locate(name, source);
      const start = folder === "" ? 0 : folder.length + 1;
      const stored = ((await source?.tree.files(folder)) ?? []).filter((path) => !source?.unapplied?.has(path));
      const paths = [...stored, ...this.pathsInBrief(source, folder)].filter(
        (path) => path.length > start && !GIT_FOLDER.test(path) && !source?.filter.options.isIgnored(path),
      );
      if (paths.length === 0 && folder !== "") throw new UsageError("the revision under review has no such folder");
      return { entries: [...new Set(paths.map((path) => path.slice(start).replace(/\/.*/s, "/")))].sort() };
    });
  }

  async find(name: string): Promise<string[]> {
    this.allPaths ??= this.listAll();
    return (await this.allPaths).filter((path) => `/${path}`.endsWith(`/${name}`));
  }

  private async listAll(): Promise<string[]> {
    try {
      const source = await this.source();
      const stored = (await source?.tree.files("", FIND_DEPTH)) ?? [];
      return [...stored, ...this.pathsInBrief(source, "")];
    } catch (error) {
      if (!isExpected(error)) throw error;
      return this.pathsInBrief(undefined, "");
    }
  }

  /** Nothing, where the brief is all there is: for a diff of other code, or a repository that is gone. */
  private source(): Promise<Source | undefined> {
    const open = async (): Promise<Source | undefined> => {
      const { change } = this.brief;
      const source = await openSource(change, this.place, this.pin);
      if (change?.revision.kind !== "patch" || (await holdsSide(source, change.files, "after"))) return source;
      const unapplied = new Set(change.files.flatMap(pathsTouched));
      return (await holdsSide(source, change.files, "before")) ? { ...source, unapplied } : undefined;
    };
    this.opened ??= open().catch((error: unknown) => {
      // With no diff to stand in, each look-up is refused with the cause.
      if (!this.brief.change || !isExpected(error)) throw error;
      return undefined;
    });
    return this.opened;
  }

  /** The path from the root that a model's spelling stands for. */
  private locate(name: string, source: Source | undefined): string {
    if (/^\.?\/?$/.test(name)) return "";
    const path = name.includes("\0") ? undefined : pathFrom(source?.repository.cwd ?? this.place.cwd, name);
    if (path === undefined) throw new UsageError("it lies outside the repository. Give a path from its top");
    if (GIT_FOLDER.test(path)) throw new UsageError("it belongs to git, not to the project");
    return path;
  }

  /** The files whose text the tree does not have. */
  private pathsInBrief(source: Source | undefined, folder: string): string[] {
    const patched = !source || source.unapplied ? this.changed : [];
    const shown = patched.filter(({ status, path }) => status !== "deleted" && !this.privateReason(path));
    return [...shown, ...(this.brief.attached ?? [])].map(({ path }) => path).filter((path) => isUnder(folder, path));
  }

  private privateReason(path: string): string | undefined {
    return this.brief.skipped.find(({ file, reason }) => file === path && isPrivate(reason))?.reason;
  }

  /** What a model was shown can always be read again, so the brief stands in where the tree fails. */
  private async load(name: string): Promise<{ text: string }> {
    const attachedAs = (path: string) => this.brief.attached?.find((file) => file.path === path)?.text;
    const entriesAt = (path: string) => this.changed.filter((file) => file.path === path && file.status !== "deleted");
    const attached = this.brief.change ? undefined : attachedAs(name);
    if (attached !== undefined) return { text: attached };
    let path = name;
    try {
      const source = await this.source();
      if (entriesAt(name).length === 0 && attachedAs(name) === undefined) path = this.locate(name, source);
      if (!source) throw new UsageError("only the lines of the diff are known");
      return { text: await this.loadFromTree(source, this.locate(path, source), entriesAt(path)) };
    } catch (error) {
      if (!isExpected(error) || error instanceof ContentGone) throw error;
      const text = fromHunks(entriesAt(path)) ?? attachedAs(path);
      if (text === undefined) throw error;
      return { text };
    }
  }

  private async loadFromTree(source: Source, path: string, entries: ChangedFile[]): Promise<string> {
    const [file] = entries;
    const reason = this.privateReason(path);
    if (reason) throw new UsageError(`it is withheld (${reason})`);
    if (path === "") throw new UsageError("it is a folder");
    if (source.unapplied?.has(path)) {
      if (!file) throw noSuchFile();
      return applyHunks(file.status === "added" ? "" : await readMasked(source, file.oldPath ?? path), file);
    }
    const text = await readMasked(source, path, file?.oldPath);
    const isEdited = source.isOnDisk && entries.some((entry) => !holdsLines(text, entry, "after"));
    if (isEdited) throw new UsageError("it was edited after the review began");
    return text;
  }
}

const GIT_FOLDER = /(?:^|\/)\.git(?:\/|$)/i;

function isExpected(error: unknown): boolean {
  if (error instanceof Error && error.name === "AbortError") return false;
  return error instanceof UsageError || Boolean(systemCode(error));
}

async function orRefusal<Result>(opening: string, work: () => Promise<Result>): Promise<Result | Refusal> {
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

interface Source {
  repository: Repository;
  tree: FileTree;
  filter: ContentFilter;
  isOnDisk: boolean;
  /** The paths of a piped diff that fits the tree but is not applied to it. */
  unapplied?: Set<string>;
}

async function openSource(change: Change | undefined, place: SnapshotPlace, pin?: Pin): Promise<Source> {
  const { repository, isRepository, ignore } = pin ? await pinnedFolder(pin, place) : await openFolder(change, place);
  const revision = change?.revision;
  const pinnedHead = pin?.kind === "repository" ? pin.head : undefined;
  const sides = { before: [pinnedHead ?? "HEAD"], after: revision?.kind === "commit" ? revision.sha : undefined };
  const isIgnored = await ignoreMatcher(ignore);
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

async function pinnedFolder({ kind, root, ignore }: Pin, { env, signal }: Place): Promise<Folder> {
  const place = { cwd: root, env, signal };
  const isRepository = kind === "repository";
  return { repository: isRepository ? await openRepository(place) : place, isRepository, ignore };
}

async function readMasked({ filter, tree, isOnDisk }: Source, path: string, oldPath?: string): Promise<string> {
  if (isSecretFile(path)) throw new UsageError("it is a file of secrets");
  const { text, skipped } = await filter.admitFile({ path, oldPath, isNamed: true, isStored: !isOnDisk }, () =>
    tree.read(path),
  );
  if (skipped) throw new UsageError(`it is withheld (${skipped})`);
  return text;
}

const MASK = /\[MASKED:[^\]]*\]/;

function hitsIn(file: string, content: string, text: string, most: number): SearchHit[] {
  const lines = linesOf(content);
  const hits: SearchHit[] = [];
  for (let at = 0; at < lines.length && hits.length < most; at++) {
    const line = lines[at] ?? "";
    // Git picks a file by its raw text, so a hit in a mask's own letters would tell that the secret has them.
    if (!line.includes(text) || !line.split(MASK).some((piece) => piece.includes(text))) continue;
    const enclosing = enclosingFunction(lines, at);
    hits.push({ file, line: at + 1, text: line, ...(enclosing && { enclosing }) });
  }
  return hits;
}

/** As `git grep -p` takes it, less labels. */
const TOP_LEVEL = /^(?!\w+:\s*$)[A-Za-z_$]/;
const DECLARED = /^(?:[\w()]+ ){0,4}(?:def|fn|func|fun|function|sub)\b/;
const METHOD =
  /^(?!(?:if|else|for|foreach|while|switch|catch|with|using|return|await|match)\b)[\w<>[\],?#*&: ]+\(.*\)[^=]*\{$/;

/** `git grep -p` would name a method's class, and would quote the line unmasked. */
function enclosingFunction(lines: string[], hit: number): string | undefined {
  let depth = lines[hit]?.search(/\S/) ?? 0;
  for (let at = hit - 1; at >= 0 && depth > 0; at--) {
    const line = lines[at] ?? "";
    const indent = line.search(/\S/);
    if (indent === -1 || indent >= depth) continue;
    const code = line.trim().slice(0, 200);
    if (indent === 0 ? TOP_LEVEL.test(code) : DECLARED.test(code) || METHOD.test(code)) return code;
    // The rest of a signature, a brace, a label or a directive opens no block of its own.
    if (indent > 0 && /^\w/.test(code)) depth = indent;
  }
  return undefined;
}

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
function holdsLines(text: string, file: ChangedFile, side: Side): boolean {
  const lines = text.split("\n");
  return shownLines(file, side).every(([at, line]) => lines[at] === line || MASK.test(line + lines[at]));
}

/** Whether the tree is that side of a diff, as far as the diff shows. */
async function holdsSide(source: Source, files: ChangedFile[], side: Side): Promise<boolean> {
  const kept = new Set(files.filter(({ status }) => status !== "deleted").map(({ path }) => path));
  await source.filter.lookUp(files);
  for (const file of files) {
    const path = side === "before" ? (file.oldPath ?? file.path) : file.path;
    const isAbsent = file.status === (side === "after" ? "deleted" : "added");
    const isUnknown = isAbsent ? side === "after" && kept.has(path) : file.hunks.length === 0 || isSecretFile(path);
    if (isUnknown) continue;
    if (pathFrom(source.repository.cwd, path) !== path || GIT_FOLDER.test(path)) return false;
    const read = await orRefusal("", () => readMasked(source, path));
    if (typeof read === "string" ? isAbsent || !holdsLines(read, file, side) : !isAbsent) return false;
  }
  return true;
}

function applyHunks(before: string, { hunks }: ChangedFile): string {
  let lines = linesOf(before);
  for (const hunk of [...hunks].reverse()) {
    const after = hunk.lines.filter((line) => line[0] !== "-").map((line) => line.slice(1));
    const end = hunk.oldStart - 1 + hunk.lines.filter((line) => line[0] !== "+").length;
    lines = [...lines.slice(0, hunk.oldStart - 1), ...after, ...lines.slice(end)];
  }
  return lines.map((line) => `${line}\n`).join("");
}

function fromHunks(files: ChangedFile[]): string | undefined {
  const lines: string[] = [];
  for (const { kind, line, text } of hunkLines(files.flatMap(({ hunks }) => hunks))) {
    if (kind !== "removed") lines[line - 1] ??= text;
  }
  return lines.length > 0 ? `${lines.join("\n")}\n` : undefined;
}

/** Whether the disk has `tree` with the `staged` files laid over it, and nothing else that git does not ignore. */
async function isCheckedOut(repository: Repository, tree: string | undefined, staged: ChangedFile[]): Promise<boolean> {
  // Unlike a list of names, the counts leave out a file that was only touched.
  const differing = async (command: string[]): Promise<string[]> =>
    splitAtNul(await git(repository, [...command, "--numstat", "-z", "--no-renames", "--"])).map((row) =>
      row.replace(/^\S+\t\S+\t/, ""),
    );
  const [edited, untracked] = await Promise.all([
    differing(tree ? ["diff-index", tree] : ["diff-files"]),
    untrackedFiles(repository),
  ]);
  const touched = new Set(staged.flatMap(pathsTouched));
  if (untracked.length > 0 || edited.some((path) => !touched.has(path))) return false;
  const [stored, onDisk] = [storedTree(repository, tree, staged), workingTree(repository)];
  for (const path of touched) {
    const [wanted, found] = await Promise.all([stored, onDisk].map((each) => each.read(path).catch(() => null)));
    if (wanted !== found) return false;
  }
  return true;
}

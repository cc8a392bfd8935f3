// Takes other people's changes out of the difference between two trees, line by line.

import { diffArrays } from "diff";
import { buildTree, writeBlob } from "./checkpoint.ts";
import { describeBlobs, type GitObject, git, type Repository, readBlobs, SUBMODULE_MODE, splitAtNul } from "./git.ts";

/** Each side is a tree or a commit. */
export interface TreeChange {
  from: string;
  to: string;
  /** `to` holds only the files that were added. */
  onlyAdds?: boolean;
  /** It was made on top of the own work, so both sides may hold some of that. */
  isOnTop?: boolean;
}

interface TreeEntry {
  mode: string;
  id: string;
}

/** A side is absent where the file is. */
export interface Edit {
  path: string;
  before?: TreeEntry;
  after?: TreeEntry;
}

/** The versions of one file on each side of a change. */
interface FileChange extends Pick<TreeChange, "isOnTop"> {
  from?: GitObject;
  to?: GitObject;
}

const REGULAR_FILE = "100644";
/** Past these, comparing takes seconds. The file is then all own work, unless it equals somebody else's version. */
const LARGEST_COMPARED = 2_000_000;
const MOST_EDITS = 2000;

/** The edits of `change` that none of the changes of others explains. Those are listed only if there is an edit. */
export async function ownEdits(
  repository: Repository,
  change: TreeChange,
  listOthers: () => Promise<TreeChange[]>,
): Promise<Edit[]> {
  const edits = await listEdits(repository, change);
  if (edits.length === 0) return [];
  const others = await listOthers();
  const names = edits.flatMap(({ path }) => others.flatMap(({ from, to }) => [`${from}:${path}`, `${to}:${path}`]));
  const blobs = await describeBlobs(repository, names);

  const own: Edit[] = [];
  let at = 0;
  for (const edit of edits) {
    const theirs: FileChange[] = [];
    for (const { onlyAdds, isOnTop } of others) {
      const [from, to] = [blobs[at++], blobs[at++]];
      if (from?.id === to?.id || (onlyAdds && !to)) continue;
      theirs.push({ from, to, isOnTop: isOnTop && from?.id !== edit.before?.id });
    }
    const isSubmodule = edit.before?.mode === SUBMODULE_MODE || edit.after?.mode === SUBMODULE_MODE;
    if (theirs.length === 0 || isSubmodule) {
      own.push(edit);
      continue;
    }
    const id = await versionBefore(repository, edit, theirs);
    if (id === edit.after?.id) continue;
    const mode = (edit.before ?? edit.after)?.mode ?? REGULAR_FILE;
    own.push({ ...edit, before: id === undefined ? undefined : { mode, id } });
  }
  return own;
}

/** The tree of `content` with `edits` undone. */
export function treeBefore(repository: Repository, content: string, edits: Edit[]): Promise<string> {
  // Mode 0 removes an entry, and git then reads only the length of the id.
  const removed = { mode: "0", id: "0".repeat(content.length) };
  const rows = edits.map(({ path, before = removed }) => `${before.mode} ${before.id}\t${path}\0`);
  return buildTree(repository, [content], { args: ["update-index", "-z", "--index-info"], input: rows.join("") });
}

async function listEdits(repository: Repository, { from, to }: TreeChange): Promise<Edit[]> {
  if (from === to) return [];
  const fields = splitAtNul(await git(repository, ["diff-tree", "-r", "-z", "--no-abbrev", from, to, "--"]));
  const entry = (mode = "", id = ""): TreeEntry | undefined => (Number(mode) === 0 ? undefined : { mode, id });
  const edits: Edit[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    // ":oldMode newMode oldId newId status", then the path.
    const [oldMode, newMode, oldId, newId] = (fields[at] ?? "").slice(1).split(" ");
    edits.push({ path: fields[at + 1] ?? "", before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return edits;
}

/** The blob that the file would be with only the changes of others. Nothing, if there would be no file. */
async function versionBefore(repository: Repository, edit: Edit, theirs: FileChange[]): Promise<string | undefined> {
  if (theirs.some(({ to, isOnTop }) => !isOnTop && to?.id === edit.after?.id)) return edit.after?.id;
  const versions = theirs.flatMap(({ from, to }) => [from, to]);
  if (!edit.after || versions.some((blob) => blob && blob.size > LARGEST_COMPARED)) return edit.before?.id;

  const ids = [...new Set([edit.before?.id, edit.after.id, ...versions.map((blob) => blob?.id)])];
  const contents = await readBlobs(repository, ids);
  // One character for each byte keeps any encoding.
  const linesOf = (blob?: { id: string }): string[] =>
    contents[ids.indexOf(blob?.id)]?.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
  const changes = theirs.map(({ from, to, isOnTop }) => ({ from: linesOf(from), to: linesOf(to), isOnTop }));
  const lines = linesBefore(linesOf(edit.before), linesOf(edit.after), changes);
  if (!lines || (lines.length === 0 && !edit.before)) return edit.before?.id;
  return writeBlob(repository, Buffer.from(lines.join(""), "latin1"));
}

interface LineChange extends Pick<TreeChange, "isOnTop"> {
  from: string[];
  to: string[];
}

/** `after` with the own edits undone. Nothing, if the versions are too far apart to compare. */
function linesBefore(before: string[], after: string[], theirs: LineChange[]): string[] | undefined {
  const present = theirs.filter((change) => isMostlyIn(change, after));
  // Starting from the nearest version shows the removal of a line that somebody else had added.
  const distance = (lines: string[]): number => without(lines, after).length + without(after, lines).length;
  let nearest: LineChange = { from: before, to: before };
  for (const change of present) {
    if (!change.isOnTop && distance(change.to) < distance(nearest.to)) nearest = change;
  }
  const start = nearest.to;
  // That version may have grown from an older one than `before`, and what lies between is not own work either.
  present.push({ from: nearest.from, to: before });

  // Each of their lines explains one line, and only if the start does not have it already.
  const added = new Tally(present.flatMap(({ from, to }) => without(without(to, from), without(start, from))));
  const removed = new Tally(present.flatMap(({ from, to }) => without(without(from, to), without(from, start))));
  const parts = diffArrays(start, after, { maxEditLength: MOST_EDITS });
  return parts?.flatMap((part) => {
    if (part.added) return part.value.filter((line) => added.take(line));
    if (part.removed) return part.value.filter((line) => !removed.take(line));
    return part.value;
  });
}

/** A change that was never brought in may still share a line or two with the own edits. */
function isMostlyIn({ from, to }: LineChange, lines: string[]): boolean {
  const added = without(to, from);
  const removed = without(from, to);
  const missing = without(added, without(lines, from)).length + without(removed, without(from, lines)).length;
  return missing * 2 <= added.length + removed.length;
}

/** `lines`, less one for each equal line among `others`. */
function without(lines: string[], others: string[]): string[] {
  const tally = new Tally(others);
  return lines.filter((line) => !tally.take(line));
}

class Tally {
  private readonly counts = new Map<string, number>();

  constructor(lines: string[]) {
    for (const line of lines) this.counts.set(line, (this.counts.get(line) ?? 0) + 1);
  }

  /** Whether one was left. */
  take(line: string): boolean {
    const count = this.counts.get(line) ?? 0;
    if (count > 0) this.counts.set(line, count - 1);
    return count > 0;
  }
}

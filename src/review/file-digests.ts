// The digests by which a history knows a change's files again, without holding their names or code.

import { oncePerObject } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import type { Brief, Change, ChangedFile } from "../repo/brief.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { type FileLinks, linkFiles } from "./links.ts";

export function pathDigests(files: { path: string }[] = []): Set<string> {
  return new Set(files.map(({ path }) => nameDigest(path)));
}

/** A history may be posted, and these names may be from work that was never pushed. */
export function nameDigest(name: string): string {
  return digest(name, 6);
}

/** The files of the change that a model may read, by path. */
export type FilesNow = Map<string, { digest: string; links: FileLinks }>;

/** A review needs them when it is planned and when it ends. A change keeps its skipped files, so it is the key. */
const filesByCouncil = oncePerObject((_: Change) => new Map<string, FilesNow>());

export function filesNow({ change, skipped }: Brief, council: string): FilesNow {
  if (!change) return new Map();
  const known = filesByCouncil(change);
  const unread = new Set(skipped.map(({ file }) => file));
  const readable = change.files.filter(({ path }) => !unread.has(path));
  const files = known.get(council) ?? digestFiles(readable, council);
  known.set(council, files);
  return files;
}

/** A digest has no line numbers, so it survives an amend, a rebase and a commit. */
function digestFiles(readable: ChangedFile[], council: string): FilesNow {
  const linked = linkFiles(readable);
  const files: FilesNow = new Map();
  for (const { path, oldPath, status, notes, hunks } of readable) {
    const links = linked.of(path);
    const own = [oldPath, status, notes, hunks.map(({ lines }) => lines)];
    const content = JSON.stringify([files.get(path)?.digest ?? council, own, links.digest]);
    files.set(path, { digest: digest(withoutTagNumbers(content), 16), links });
  }
  return files;
}

export function changeDigest(files: FilesNow): string {
  return digest(JSON.stringify([...files].map(([path, file]) => [path, file.digest])), 16);
}

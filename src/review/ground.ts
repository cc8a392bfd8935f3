// Checks what an expert cites against the revision under review.

import { groupBy } from "../platform/memo.ts";
import { type Brief, type Hunk, type HunkLine, hunkLines, STDIN } from "../repo/brief.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import { findQuote, type QuoteMatch } from "./find-quote.ts";
import type { StatedFinding } from "./read-findings.ts";

/** `file` is the path that the stated one turned out to mean. */
export type Grounding = { file: string; match: QuoteMatch } | { file: string; unverified: string; misquoted?: boolean };

export type Grounder = (cited: Pick<StatedFinding, "file" | "quote" | "line">) => Promise<Grounding>;

/** Gives the runs of lines in which a file's quotes are looked for, its new version first. Each file is read once. */
export function createViewer(
  brief: Brief,
  snapshot: Pick<Snapshot, "read">,
): (path: string) => Promise<HunkLine[][] | undefined> {
  // A path has several blocks when its type changes, or when a piped log holds several commits.
  const hunksOf = new Map<string, Hunk[]>();
  for (const { path, hunks } of brief.change?.files ?? []) hunksOf.set(path, [...(hunksOf.get(path) ?? []), ...hunks]);
  const views = new Map<string, HunkLine[][] | undefined>();
  return async (path) => {
    if (!views.has(path)) {
      const read = await snapshot.read(path);
      views.set(path, viewsOf("text" in read ? read.text : undefined, hunksOf.get(path) ?? []));
    }
    return views.get(path);
  };
}

/** Reads those of `paths` that the change has, all at once, so that git is started once for many files. */
export async function readAhead({ change }: Brief, snapshot: Pick<Snapshot, "read">, paths: string[]): Promise<void> {
  const wanted = new Set(paths);
  const changed = change?.files.filter(({ path }) => wanted.has(path)) ?? [];
  await Promise.all(changed.map(({ path }) => snapshot.read(path)));
}

export function createGrounder(brief: Brief, snapshot: Pick<Snapshot, "read">): Grounder {
  const viewsOfFile = createViewer(brief, snapshot);
  const shown = new Set([STDIN, ...brief.parts.flatMap(({ files }) => files)]);
  const shownByStem = groupBy(shown, stemOf);
  const meant = new Map<string, string[]>();
  // Beside a diff, piped text is a commit message or the like. Alone it is the code, whatever name a model gives it.
  const piped = brief.change ? undefined : viewsOf(brief.piped, []);

  return async ({ file, quote, line }) => {
    /** The first path that it may mean and that exists. */
    let real: string | undefined;
    if (!meant.has(file)) {
      const isExact = shown.has(file) && file !== STDIN;
      meant.set(file, isExact ? [file] : pathsMeant(file, brief));
    }
    for (const path of meant.get(file) ?? []) {
      const views = await viewsOfFile(path);
      if (!views) continue;
      const match = findQuote(views, quote, line);
      if (match) return { file: path, match };
      real ??= path;
    }
    if (!real) {
      for (const path of shownByStem.get(stemOf(file)) ?? []) {
        const views = await viewsOfFile(path);
        const match = findQuote(views ?? [], quote, line);
        if (match) return { file: path, match };
      }
    }
    if (piped && !real) {
      const match = findQuote(piped, quote, line);
      if (match) return { file: STDIN, match };
      real = STDIN;
    }
    if (real) {
      const unverified = quote.trim() ? "The quote is not in the file." : "No code is quoted.";
      return { file: real, unverified, misquoted: shown.has(real) };
    }
    const skipped = brief.skipped.find((each) => each.file === file);
    if (skipped) return { file, unverified: `The file was skipped: ${skipped.reason}.` };
    return { file, unverified: file ? "There is no such file in the reviewed revision." : "No file is named." };
  };
}

/** What is left of a path when a model has its folder, its case or its extension wrong. */
function stemOf(path: string): string {
  return path.replace(/^.*[\\/]|\.[^./\\]*$/g, "").toLowerCase();
}

/** Models write paths with git's `b/`, from another folder, from the root of the disk, or as before a rename. */
function pathsMeant(stated: string, { change, attached = [] }: Brief): string[] {
  const slashed = (path: string): string => path.replaceAll("\\", "/").normalize("NFC");
  const root = change?.root ? `${slashed(change.root)}/` : "/";
  const written = slashed(stated).replace(/^[`"']|[`"']$/g, "");
  const relative = written.startsWith(root) ? written.slice(root.length) : written.replace(/^\.?\//, "");
  const unprefixed = relative.replace(/^[ab]\//, "");
  const shown: { path: string; oldPath?: string }[] = [...(change?.files ?? []), ...attached];
  const alike = shown
    .filter(({ path, oldPath }) => oldPath === unprefixed || `/${slashed(path)}`.endsWith(`/${unprefixed}`))
    .map(({ path }) => path);
  const exact = shown.filter(({ path }) => path === stated || slashed(path) === relative).map(({ path }) => path);
  // The experts saw only what was shown, so a shown file beats an unchanged one of the same name.
  return [...new Set(exact.length > 0 ? exact : [...alike, relative, unprefixed])].filter(Boolean);
}

/**
 * The runs of lines in which a quote is looked for, in order: the new version of the file, lines that only an earlier
 * block of the diff shows, each hunk as it was before the change, and each hunk with old and new lines interleaved.
 */
function viewsOf(text: string | undefined, hunks: Hunk[]): HunkLine[][] | undefined {
  if (text === undefined && hunks.length === 0) return undefined;
  const diffs = hunks.map((hunk) => [...hunkLines([hunk])]);
  const current = (text?.split("\n") ?? []).map(
    (each, at): HunkLine => ({ kind: "context", text: each, line: at + 1, inDiff: false }),
  );
  // The hunks are what the experts read, even if the working tree has moved on since.
  for (const each of diffs.flat()) {
    if (each.kind !== "removed") current[each.line - 1] = each;
  }
  const withRemovals = diffs.filter((diff) => diff.some(({ kind }) => kind === "removed"));
  const before = withRemovals.map((diff) => diff.filter(({ kind }) => kind !== "added"));
  const overwritten = diffs
    .map((diff) => diff.filter(({ kind }) => kind !== "removed"))
    .filter((after) => after.some((each) => current[each.line - 1] !== each));
  return [current.filter(Boolean), ...overwritten, ...before, ...withRemovals];
}

// Whether a finding is the known regression, as far as its place can tell.

import { firstParent } from "../repo/comparison.ts";
import { describeBlobs, type Repository } from "../repo/git.ts";
import type { ReviewFinding } from "../review/finding.ts";
import type { EvalCase } from "./cases.ts";
import { type Edit, editsBetween, editsOfFix } from "./history.ts";

/** A fix within so many lines of a finding may be about it. That is about half of a long function. */
const NEAR = 40;
/** A fix that replaces more lines, such as a revert, replaces sound ones too. */
const MOST_TELLING_LINES = 10;

export type Place = Pick<ReviewFinding, "file" | "line" | "removed"> & { severity?: string };

/** `unsure` is left to the judge. */
export type Match = "match" | "unsure" | "other";

/** Where a line is after some edits. One that was rewritten is at the start of what replaced it. */
export function followLine(line: number, edits: Edit[]): { line: number; isIntact: boolean } {
  let shift = 0;
  for (const { start, removed, added } of edits) {
    if (line < start) break;
    if (line < start + removed) return { line: start + shift, isIntact: false };
    shift += added - removed;
  }
  return { line: line + shift, isIntact: true };
}

/** 0 on a line that an edit replaces, and 1 on either side of an edit. */
function distance(line: number, edits: Edit[]): number {
  return Math.min(...edits.map(({ start, removed }) => Math.max(0, start - line, line - (start + removed - 1))));
}

/** Gives a function that places one reviewer's findings on the faulty commit against the lines that the fix changed. */
export async function createMatcher(
  repository: Repository,
  { commit, fix }: EvalCase,
): Promise<(findings: Place[]) => Match[]> {
  const fixed = await editsOfFix(repository, fix);
  const shared = await pathsIn(repository, commit, [...fixed.keys()]);
  // The file has been renamed since, or the fix only adds or deletes files.
  if (shared.length === 0) return (findings) => findings.map(() => "unsure");

  const parent = await firstParent(repository, commit);
  const existed = await pathsIn(repository, parent, shared);
  const own = await editsBetween(repository, parent, commit, shared);
  const since = await editsBetween(repository, commit, `${fix}^`, shared);
  const distanceToFix = (file: string, line: number): number =>
    distance(followLine(line, since.get(file) ?? []).line, fixed.get(file) ?? []);

  // A fix far from all that the commit wrote, as in a caller, says nothing about where its defect would be reported.
  const isLocal = shared.some((file) => {
    if (!existed.includes(file)) return true;
    const edits = own.get(file);
    return edits?.some((edit) => linesWritten(edit, edits).some((line) => distanceToFix(file, line) <= NEAR));
  });
  const isTelling = [...fixed.values()].flat().reduce((sum, { removed }) => sum + removed, 0) <= MOST_TELLING_LINES;

  function matchOf({ file, line, removed, severity }: Place): Match {
    if (!shared.includes(file)) return isLocal ? "other" : "unsure";
    if (line === null) return "unsure";
    const inCommit = removed ? followLine(line, own.get(file) ?? []).line : line;
    const away = distanceToFix(file, inCommit);
    if (away > NEAR) return isLocal ? "other" : "unsure";
    const isSameLine = away === 0 && !removed && followLine(line, since.get(file) ?? []).isIntact;
    // A remark with nothing to mend may be on the fixed line by chance.
    return isSameLine && isTelling && severity !== "info" ? "match" : "unsure";
  }

  return (findings) => {
    const matches = findings.map(matchOf);
    // Two claims about the fixed lines are two defects, and the place cannot tell which was fixed.
    const isContested = matches.filter((match) => match === "match").length > 1;
    return matches.map((match) => (isContested && match === "match" ? "unsure" : match));
  };
}

/** The numbers that an edit's lines have once all of `edits` are made. A deletion has that of the line after it. */
function linesWritten(edit: Edit, edits: Edit[]): number[] {
  const { line } = followLine(edit.start, edits.slice(0, edits.indexOf(edit)));
  return Array.from({ length: Math.max(1, edit.added) }, (_, at) => line + at);
}

async function pathsIn(repository: Repository, rev: string, paths: string[]): Promise<string[]> {
  const blobs = await describeBlobs(
    repository,
    paths.map((path) => `${rev}:${path}`),
  );
  return paths.filter((_, at) => blobs[at]);
}

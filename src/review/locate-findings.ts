// Finds the code of a remembered finding again, after edits, moves and renames.

import { groupBy, oncePerObject } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import type { Attachment, Brief, ChangedFile, HunkLine } from "../repo/brief.ts";
import type { Place } from "../repo/git.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { findQuote, type QuoteMatch } from "./find-quote.ts";
import { codeOf, twinsOf } from "./fingerprint.ts";
import { createViewer, readAhead } from "./ground.ts";
import type { Candidate } from "./identity.ts";
import type { ReviewPlan } from "./input.ts";
import type { Finding } from "./standing.ts";

export interface Located {
  /** With the file and line where its code is now. */
  finding: Finding;
  /** Absent when its code has changed. */
  match?: QuoteMatch;
}

/** Looks for each finding's code: in its file, or else among the lines that the change adds, or that an audit reads. */
export async function locateFindings(findings: Finding[], brief: Brief, snapshot: Snapshot): Promise<Located[]> {
  const viewsOf = createViewer(brief, snapshot);
  const changed = brief.change?.files ?? [];
  const byFile = groupBy(findings, ({ file }) => file);
  await readAhead(brief, snapshot, [...byFile.keys()]);

  async function findMoved(finding: Finding): Promise<{ file: string; match: QuoteMatch } | undefined> {
    const code = codeOf(finding.quote?.split("\n")[0] ?? "");
    if (finding.removed || !code) return undefined;
    for (const file of brief.change?.files ?? brief.attached ?? []) {
      const { path } = file;
      if (path === finding.file || !newCodeIn(file).has(code)) continue;
      // A line that was in both files all along has not moved.
      if (byFile.get(path)?.some((other) => other.quote === finding.quote)) continue;
      const match = findAgain({ ...finding, copies: 1 }, (await viewsOf(path)) ?? []);
      if (!match) continue;
      // Any one of these happens by chance.
      const isOldFileGone = !(await viewsOf(finding.file));
      const signs = [isOldFileGone, code.length >= DISTINCTIVE, neighboursOf(match) === finding.neighbours];
      if (signs.filter(Boolean).length >= 2) return { file: path, match };
    }
    return undefined;
  }

  const located: Located[] = [];
  for (const remembered of findings) {
    const renamed = changed.find(({ status, oldPath }) => status === "renamed" && oldPath === remembered.file);
    const finding = { ...remembered, file: renamed?.path ?? remembered.file };
    const inPlace = findAgain(finding, (await viewsOf(finding.file)) ?? []);
    const moved = inPlace ? undefined : await findMoved(finding);
    const file = moved?.file ?? finding.file;
    const match = inPlace ?? moved?.match;
    located.push({ finding: { ...finding, file, line: match?.anchor.line ?? finding.line }, match });
  }
  return located;
}

const newCodeIn = oncePerObject((file: ChangedFile | Attachment) => {
  if ("text" in file) return new Set(file.text.split("\n").map(codeOf));
  const added = file.hunks.flatMap(({ lines }) => lines.filter((line) => line[0] === "+"));
  return new Set(added.map((line) => codeOf(line.slice(1))));
});

/** The same in the working tree, whose top is `place.cwd`. */
export function locateOnDisk(findings: Finding[], place: Place): Promise<Located[]> {
  const brief: Brief = { parts: [], skipped: [] };
  return locateFindings(findings, brief, openSnapshot(brief, place));
}

/** Shorter code is in many files. */
const DISTINCTIVE = 12;

/** One way to rewrite a quote and a file's lines alike. */
interface Form {
  ofText(text: string): string;
  ofView(view: HunkLine[]): HunkLine[];
}

function formOf(ofText: Form["ofText"]): Form {
  const ofView = oncePerObject((view: HunkLine[]) => view.map((line) => ({ ...line, text: ofText(line.text) })));
  return { ofText, ofView };
}

const UNNUMBERED = formOf(withoutTagNumbers);
const UNWRAPPED = formOf((text) => withoutTagNumbers(text).replace(/[,;()"']/g, ""));

/** Finds a finding's code as it was. A dismissal also holds where a formatter has wrapped or joined that code. */
function findAgain(finding: Finding, views: HunkLine[][]): QuoteMatch | undefined {
  const { quote = "", standing } = finding;
  const match = quote.includes("[MASKED:") ? findInForm(finding, views, UNNUMBERED) : findCode(finding, views);
  if (match || standing.kind !== "dismissed" || finding.removed) return match;

  // A formatter adds commas and brackets as it wraps. On the same number of lines, other brackets are other code.
  const rewrapped = findInForm(finding, views, UNWRAPPED);
  return rewrapped?.lines.length === quote.split("\n").length ? undefined : rewrapped;
}

/** Compares the quote and the lines after `form` has rewritten them. The match has the lines as they are. */
function findInForm(finding: Finding, views: HunkLine[][], form: Form): QuoteMatch | undefined {
  const rewritten = views.map(form.ofView);
  const match = findCode({ ...finding, quote: form.ofText(finding.quote ?? "") }, rewritten);
  const among = match && views[rewritten.indexOf(match.among)];
  if (!match || !among) return match;
  const original = (line: HunkLine): HunkLine => among[match.among.indexOf(line)] ?? line;
  return { among, lines: match.lines.map(original), anchor: original(match.anchor) };
}

function findCode(
  { quote = "", line, removed, neighbours, copies = 1 }: Finding,
  views: HunkLine[][],
): QuoteMatch | undefined {
  const [current = [], ...others] = views;
  const match = findQuote([current], quote, line);
  if (removed) {
    const asRemoved = findQuote(others, quote, line);
    if (asRemoved?.anchor.kind === "removed") return asRemoved;
    // Once the removal is committed no diff shows it, but the line is missing all the same.
    const anchor: HunkLine = { kind: "removed", text: quote, line: line ?? 1, inDiff: false };
    return match ? undefined : { among: [anchor], lines: [anchor], anchor };
  }
  if (!match) return undefined;
  const twins = twinsOf(match);
  const same = twins.find((anchor) => neighboursOf({ among: current, anchor }) === neighbours);
  if (same) return same === match.anchor ? match : findQuote([current], quote, same.line);
  return twins.length < copies ? undefined : match;
}

function neighboursOf({ among, anchor }: Pick<QuoteMatch, "among" | "anchor">): string {
  const at = among.indexOf(anchor);
  return digest([among[at - 1], among[at + 1]].map((line) => codeOf(line?.text ?? "")).join("\n"), 8);
}

/** Adds what a later review needs to locate the finding: its neighbouring lines, and the files it was raised for. */
export function withLocationHints({ finding, members }: Candidate, { brief, input }: ReviewPlan): Candidate {
  const { parts } = brief;
  const [{ match, part } = {}] = members;
  if (!match || !input.recalled) return { finding, members };
  const inChange = [...parts.flatMap(({ files }) => files), ...input.recalled.reused];
  const isOutside = !inChange.includes(finding.file) && part !== undefined;
  const marks = {
    neighbours: neighboursOf(match),
    copies: twinsOf(match).length,
    ...(isOutside && { raisedFor: parts[part]?.files }),
  };
  return { finding: { ...finding, ...marks }, members };
}

// The code that a checker is shown: the lines round each finding, and then, of the rest of the change and of what the
// findings' authors looked up, the lines that name what the findings name. It has look-ups for anything else.

import { answerLookups, ROUND_TOKENS } from "../council/engine/lookups.ts";
import { describeLookup, type Lookup } from "../council/result.ts";
import { oncePerObject } from "../platform/memo.ts";
import { estimateTokens, fence, paragraphs } from "../platform/prompt.ts";
import type { Brief } from "../repo/brief.ts";
import { attachmentSection, changeSection, pipedSection, type Section } from "../repo/sections.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import type { Case } from "./rulings.ts";
import type { Finding } from "./standing.ts";

/** A file's diff, an attached file or the result of a look-up, of which some rows are shown. */
export interface Source {
  kind: Section["kind"] | "lookup";
  label?: string;
  rows: string[];
}

/** Rows `from` to `to` of a source. */
interface Passage {
  source: Source;
  from: number;
  to: number;
}

/** In rows, on each side. */
const ROUND_A_FINDING = 25;
const ROUND_A_NAME = 6;
/** The most rows that are taken or left together. Most functions are shorter. */
const PIECE = 60;
const LONGEST_ROW = 400;
/** In tokens, beyond the findings' own code. A round of look-ups costs about as much as the first. */
const RELATED_TO_ANY = 2000;
const RELATED_TO_EACH = 600;
/** The start of a row of code. Any other row is a heading or a note. */
const NUMBERED = /^\s*[+>-]?\s*\d+\s*\|/;

/** Where things are in a source. Many findings take many prompts, and each asks about the same rows. */
const layoutOf = oncePerObject(({ rows }: Source) => {
  const rowByMargin = new Map<string, number>();
  /** For each row, the last heading at or above it, or -1. */
  const headings: number[] = [];
  for (const [at, row] of rows.entries()) {
    const margin = NUMBERED.exec(row)?.[0];
    if (margin && !rowByMargin.has(margin)) rowByMargin.set(margin, at);
    headings.push(margin ? (headings.at(-1) ?? -1) : at);
  }
  return { rowByMargin, headings };
});

const wordsByRow = oncePerObject(({ rows }: Source) => rows.map((row) => [...new Set(shorten(row).match(WORD))]));

export function sourcesIn({ change, attached = [], piped, skipped }: Brief): Source[] {
  const unread = new Set(skipped.map(({ file }) => file));
  const changed = change?.files.filter(({ path }) => !unread.has(path)) ?? [];
  const sections = [...changed.map(changeSection), ...attached.map(attachmentSection)];
  if (piped) sections.push(pipedSection(piped));
  return sections.map(({ kind, path, blocks }) => {
    const rows = blocks().flatMap(({ heading, lines }) => [
      ...(heading ? [heading] : []),
      ...lines.map(({ margin, text }) => margin + text),
    ]);
    return { kind, label: path, rows };
  });
}

/** Answers the look-ups again, from the same revision. */
export async function sourcesLookedUp(lookups: Lookup[], snapshot: Snapshot): Promise<Source[]> {
  const answered = lookups.filter(({ refused }) => !refused);
  const sources: Source[] = [];
  for (const [label, lookup] of new Map(answered.map((each) => [describeLookup(each), each]))) {
    const { results } = await answerLookups([lookup], snapshot, ROUND_TOKENS);
    const withoutFence = results.split("\n").slice(1, -1);
    sources.push({ kind: "lookup", label, rows: withoutFence });
  }
  return sources;
}

/**
 * The findings' own code, whatever the room, and as much related code as `room` tokens hold.
 * `sent` are the files that the experts read just now.
 */
export function codeFor(cases: Case[], sources: Source[], sent: string[], room: number): string {
  const findings = cases.map(({ finding }) => finding);
  const shown = new Map(sources.map((source) => [source, new Set<number>()]));
  const newRows = (passage: Passage): number[] => rowsOf(passage).filter((at) => !shown.get(passage.source)?.has(at));
  const show = (passage: Passage): void => {
    for (const at of rowsOf(passage)) shown.get(passage.source)?.add(at);
  };
  let left = room;
  const showWhatFits = (passages: Passage[]): void => {
    for (const passage of passages) {
      const rows = newRows(passage).map((at) => shorten(passage.source.rows[at]));
      // The label and tags of a source are paid for with its first rows.
      const frame = shown.get(passage.source)?.size ? "" : fence(passage.source.kind, "", passage.source.label);
      const size = estimateTokens([frame, ...rows, GAP].join("\n"));
      if (rows.length === 0 || size > left) continue;
      left -= size;
      show(passage);
    }
  };

  for (const finding of findings) {
    const own = ownPassage(finding, sources);
    if (own) show(own);
  }
  const excerpts = excerptsBeyond(shown, findings);
  // What mended a finding may be anywhere in what was sent.
  if (cases.some(({ isUnraised }) => isUnraised)) {
    showWhatFits(sources.filter(({ kind, label = "" }) => kind === "diff" && sent.includes(label)).flatMap(inPieces));
  }
  if (left > 0) {
    left = Math.min(left, RELATED_TO_ANY + RELATED_TO_EACH * cases.length);
    showWhatFits(passagesNaming(findings, sources));
    showWhatFits(sources.filter(({ kind }) => kind !== "diff").flatMap(inPieces));
  }
  const blocks = [...shown].map(([source, rows]) => rows.size > 0 && fenced(source, rows));
  return paragraphs(...blocks, ...excerpts);
}

/** A finding may be outside the hunks, or near the end of one. These are the lines round it that are not shown yet. */
function excerptsBeyond(shown: Map<Source, Set<number>>, findings: Finding[]): string[] {
  const excerpts: string[] = [];
  for (const file of new Set(findings.map((finding) => finding.file))) {
    const inFile = [...shown].filter(([{ label }]) => label === file);
    const known = new Set(inFile.flatMap(([{ rows }, chosen]) => [...chosen].map((at) => shorten(rows[at]))));
    for (const { excerpt } of findings.filter((finding) => finding.file === file)) {
      const rows = excerpt?.split("\n").filter((row) => !known.has(row)) ?? [];
      for (const row of rows) known.add(row);
      if (rows.length > 0) excerpts.push(fence("code", rows.join("\n"), file));
    }
  }
  return excerpts;
}

function ownPassage({ file, line, removed }: Finding, sources: Source[]): Passage | undefined {
  const margins = removed ? [`-${line}|`] : [`+${line}|`, ` ${line}|`];
  for (const source of sources.filter(({ kind, label }) => kind !== "lookup" && label === file)) {
    const [at] = margins.flatMap((margin) => layoutOf(source).rowByMargin.get(margin) ?? []);
    if (at !== undefined) return around(source, at, ROUND_A_FINDING);
  }
  return undefined;
}

function around(source: Source, at: number, reach: number): Passage {
  return { source, from: Math.max(0, at - reach), to: Math.min(source.rows.length - 1, at + reach) };
}

function inPieces(source: Source): Passage[] {
  const count = Math.ceil(source.rows.length / PIECE);
  return Array.from({ length: count }, (_, at) => around(source, (at + 0.5) * PIECE, PIECE / 2));
}

/** Its rows, after the heading that says which function or file they are in. */
function rowsOf({ source, from, to }: Passage): number[] {
  const rows = Array.from({ length: to - from + 1 }, (_, at) => from + at);
  const heading = layoutOf(source).headings[from] ?? -1;
  return heading >= 0 && heading < from ? [heading, ...rows] : rows;
}

const WORD = /[\p{L}_$][\p{L}\p{N}_$]{2,}/gu;
/** A name and not a word of prose: it has an underscore or an inner capital, or is called or in backticks. */
const NAME = /\w*(?:_\w|[a-z][A-Z])\w*|\w{3,}(?=\()|(?<=`)\w{3,}/g;

/** The passages round the rows that have the findings' names. A rare name tells most, so its rows come first. */
function passagesNaming(findings: Finding[], sources: Source[]): Passage[] {
  const said = findings.flatMap(({ claim, trigger = "", quote = "", opinions = [] }) => [
    claim,
    trigger,
    quote,
    ...opinions.map((opinion) => `${opinion.claim} ${opinion.quote ?? ""}`),
  ]);
  const names = new Set(said.join("\n").match(NAME));
  const uses = new Map<string, number>();
  const hits: { source: Source; at: number; named: string[] }[] = [];
  for (const source of sources) {
    for (const [at, words] of wordsByRow(source).entries()) {
      const named = words.filter((word) => names.has(word));
      for (const name of named) uses.set(name, (uses.get(name) ?? 0) + 1);
      if (named.length > 0) hits.push({ source, at, named });
    }
  }
  const rarity = (named: string[]): number => named.reduce((sum, name) => sum + 1 / (uses.get(name) ?? 1), 0);
  hits.sort((a, b) => rarity(b.named) - rarity(a.named));
  return hits.map(
    ({ source, at }) => (source.kind === "lookup" && runAt(source, at)) || around(source, at, ROUND_A_NAME),
  );
}

/** The rows of code between two headings, such as a definition or a hit, if they are few enough to show whole. */
function runAt(source: Source, at: number): Passage | undefined {
  const isCode = (row: number): boolean => Math.abs(row - at) <= PIECE && NUMBERED.test(source.rows[row] ?? "");
  let from = at;
  let to = at;
  while (isCode(from) && isCode(from - 1)) from--;
  while (isCode(to + 1)) to++;
  return to - from < PIECE ? { source, from, to } : undefined;
}

const GAP = "[…]";

function fenced({ kind, label, rows }: Source, shown: Set<number>): string {
  const lines: string[] = [];
  for (const [at, row] of rows.entries()) {
    if (shown.has(at)) lines.push(shorten(row));
    else if (lines.at(-1) !== GAP) lines.push(GAP);
  }
  return fence(kind, lines.join("\n"), label);
}

function shorten(row = ""): string {
  return row.length > LONGEST_ROW ? `${row.slice(0, LONGEST_ROW)} [line cut]` : row;
}

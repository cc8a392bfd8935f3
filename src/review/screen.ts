// A review in brief, for a terminal and for an agent's context. `findings show` has what is left out.
// A terminal shows the end of a long text, so the order is the reverse of a report's: the verdict comes last.

import { ansi, fitText, type Paint } from "../document/terminal.ts";
import { oneLine, plural, stripControls } from "../platform/text.ts";
import type { SkippedFile } from "../repo/brief.ts";
import { GROUPS, groupOf, type ReviewedResult, repeatedModels, withoutBacklog } from "./document.ts";
import { isAtLeast, type Review, type ReviewFinding } from "./finding.ts";
import {
  backersOf,
  isBacklog,
  otherClaims,
  otherClaimText,
  placeOf,
  reviewHeadline,
  rulingsOf,
  stands,
} from "./finding-facts.ts";

/** A finding between reviews may know that its code has been edited. */
type Shown = ReviewFinding & { codeChanged?: true };

interface Layout {
  /** In columns. Where it is infinite, nothing is wrapped. */
  width: number;
  /** Whether new findings are marked. In a first review all are new. */
  marksNew?: boolean;
  marksAudits?: boolean;
  /** Whether a finding that is set aside comes with the reason. */
  givesReasons?: boolean;
}

/** The most lines that each piece of a finding takes. */
const MOST_LINES = { reminder: 1, joined: 1, lesser: 2, claim: 4, quote: 3, trigger: 3 };
const INDENT = "  ";

/** The groups of a report, and the fixed findings, with what matters most at the end. */
const ORDER = [
  { title: "Fixed" },
  GROUPS.accepted,
  GROUPS.dismissed,
  GROUPS.rejected,
  GROUPS.unverified,
  GROUPS.notBlocking,
  GROUPS.blocking,
];

/** What was left unread, and the findings. */
export function reviewInBrief({ review, experts }: ReviewedResult, width: number): string {
  const { findings, fixed = [], previous, coverage } = withoutBacklog(review);
  const sections = [
    unreadSection(coverage.skipped, width),
    findingsInBrief([...fixed, ...findings], { width, marksNew: previous !== undefined }),
    ...repeatedModels(experts).map((notice) => ansi.dim(fitText(oneLine(notice), width))),
  ];
  return sections.filter(Boolean).join("\n\n");
}

export function findingsInBrief(findings: Shown[], layout: Layout): string {
  const titleOf = (finding: Shown): string => (finding.status === "fixed" ? "Fixed" : groupOf(finding).title);
  const sections: string[] = [];
  for (const { title } of ORDER) {
    const group = findings.filter((finding) => titleOf(finding) === title);
    if (group.length === 0) continue;
    const entries = group.flatMap((finding) => [
      finding.blocking ? blockingEntry(finding, layout) : lesserEntry(finding, layout),
      ...joinedLines(finding, layout),
    ]);
    sections.push([ansi.bold(`${title} (${group.length})`), ...entries].join("\n"));
  }
  return sections.join("\n\n");
}

function lesserEntry(finding: Shown, layout: Layout): string {
  const { width, givesReasons, marksNew } = layout;
  const statement = `${headOf(finding, layout)} ${oneLine(finding.claim)}`;
  const isSettled = !stands(finding) && finding.grounded;
  const wasShownBefore = marksNew && finding.status === "open";
  const lines = (isSettled && !givesReasons) || wasShownBefore ? MOST_LINES.reminder : MOST_LINES.lesser;
  const entry = fitText(statement, width, { lines, hanging: INDENT });
  const reason = givesReasons && !stands(finding) && finding.status !== "fixed" ? rulingsOf(finding).at(-1) : undefined;
  return reason ? `${entry}\n${ansi.dim(indented(oneLine(reason), width, MOST_LINES.lesser))}` : entry;
}

function blockingEntry(finding: Shown, layout: Layout): string {
  const { width } = layout;
  const { claim, trigger } = finding;
  const lines = [
    fitText(`${headOf(finding, layout)} ${ansi.dim(oneLine(backersOf(finding)))}`, width, { hanging: INDENT }),
    indented(oneLine(claim), width, MOST_LINES.claim),
    ...quoteLines(finding, width),
  ];
  if (trigger) lines.push(indented(`${ansi.dim("Trigger:")} ${oneLine(trigger)}`, width, MOST_LINES.trigger));
  return lines.join("\n");
}

/** The other places of a finding that the check joined. Each may need a fix of its own. */
function joinedLines(finding: Shown, { width }: Layout): string[] {
  const joined = stands(finding) ? otherClaims(finding).filter(({ file }) => file !== undefined) : [];
  return joined.map((other) => indented(oneLine(otherClaimText(other)), width, MOST_LINES.joined));
}

/** "F3fa9c1 high src/db.ts:42 (new)". */
function headOf(finding: Shown, { marksNew, marksAudits }: Layout): string {
  const { id, severity, status, codeChanged, audit, checkSeverity = severity } = finding;
  const marks = [
    !isAtLeast(checkSeverity, severity) && `marked down to ${checkSeverity}`,
    marksNew && status === "new" && stands(finding) && "new",
    marksAudits && audit && "audit",
    codeChanged && "edited since",
  ];
  const marked = marks.filter(Boolean).join(", ");
  const words = [id, paintOf(finding)(severity), ansi.cyan(oneLine(placeOf(finding))), marked && `(${marked})`];
  return words.filter(Boolean).join(" ");
}

function paintOf(finding: Shown): Paint {
  if (finding.blocking) return ansi.red;
  return stands(finding) ? ansi.yellow : ansi.dim;
}

function indented(text: string, width: number, lines: number): string {
  return INDENT + fitText(text, width - INDENT.length, { lines }).replaceAll("\n", `\n${INDENT}`);
}

/** The first lines of the code, without the indentation that they share. Each is cut, and never wrapped. */
function quoteLines({ quote = "" }: Shown, width: number): string[] {
  const all = stripControls(quote).replaceAll("\t", "  ").split("\n");
  const code = all.filter((line) => line.trim());
  const shown = code.slice(0, MOST_LINES.quote);
  const margin = Math.min(...shown.map((line) => line.search(/\S/)));
  const bar = `${INDENT}${ansi.dim("│")} `;
  return shown.map((line, at) => {
    const more = at === shown.length - 1 && code.length > shown.length ? " …" : "";
    return fitText(`${bar}${line.slice(margin).trimEnd()}${more}`, width, { lines: 1 });
  });
}

/** Every skipped file, by reason. */
function unreadSection(skipped: SkippedFile[], width: number): string {
  if (skipped.length === 0) return "";
  const reasons = new Set(skipped.map(({ reason }) => reason));
  const lines = [...reasons].map((reason) => {
    const files = skipped.filter((each) => each.reason === reason).map(({ file }) => file);
    return fitText(oneLine(`${files.join(", ")}: ${reason}`), width, { hanging: INDENT });
  });
  return [ansi.bold(`Not reviewed (${skipped.length})`), ...lines].join("\n");
}

/** "3 files reviewed (staged changes), 1 not reviewed". */
export function scopeInBrief({ coverage, subject }: Review): string {
  const { reviewed, skipped, reused = [] } = coverage;
  const facts = [
    `${plural(reviewed.length, "file")} reviewed${subject ? ` (${oneLine(subject)})` : ""}`,
    reused.length > 0 && `${reused.length} unchanged`,
    skipped.length > 0 && `${skipped.length} not reviewed`,
  ];
  return facts.filter(Boolean).join(", ");
}

const VERDICT_PAINTS = { pass: ansi.green, fail: ansi.red, inconclusive: ansi.yellow };

/** The reason takes a line of its own where the two do not fit on one. */
export function verdictInBrief(review: Review, width = Number.POSITIVE_INFINITY): string {
  const headline = `${reviewHeadline(review)}.`;
  const reason = oneLine(withoutBacklog(review).reason);
  const gap = `${headline} ${reason}`.length > width ? "\n" : " ";
  return ansi.bold(VERDICT_PAINTS[review.verdict](fitText(headline, width))) + gap + fitText(reason, width);
}

const MOST_SUGGESTED = 5;

/** The ids that are worth reading next: those that block, or else the first that stand. */
export function idsToRead(findings: ReviewFinding[]): string[] {
  const blocking = findings.filter((finding) => finding.blocking);
  const worthIt = blocking.length > 0 ? blocking : findings.filter((each) => stands(each) && !isBacklog(each));
  return worthIt.flatMap(({ id }) => id ?? []).slice(0, MOST_SUGGESTED);
}

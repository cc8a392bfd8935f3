// Each expert's answer on each part of the change, read from its first reply and its correction together.

import { posix } from "node:path";
import { withoutThoughts } from "../council/engine/read-reply.ts";
import { isSameClaim } from "../council/merge-claims.ts";
import { type AgentResult, type AnswerPart, partsOf } from "../council/result.ts";
import type { Brief } from "../repo/brief.ts";
import {
  gravest,
  isCheckable,
  isReview,
  needsSecondAsk,
  type Reading,
  readFindings,
  type StatedFinding,
} from "./read-findings.ts";

export interface ReviewAnswer extends Reading {
  agent: string;
  /** The part of the brief. */
  index: number;
  text: string;
  /** The findings that it sent again when it was asked for exact quotes. */
  requoted?: StatedFinding[];
}

export function reviewAnswers(experts: AgentResult[], brief: Brief): ReviewAnswer[] {
  return experts.flatMap((expert) =>
    partsOf(expert).map((part) => ({ agent: expert.agent, index: part.index, ...readBothReplies(part, brief) })),
  );
}

/** A second reply may mend the form of an answer, but it cannot take back what the first one found. */
function readBothReplies({ text, correction }: AnswerPart, brief: Brief): Omit<ReviewAnswer, "agent" | "index"> {
  const first = { ...readFindings(text), text };
  if (correction === undefined) return first;
  const second = { ...readFindings(correction), text: correction };
  if (!needsSecondAsk(first)) return isReview(first) ? { ...first, requoted: second.findings } : first;

  const findings = findingsOfBoth(first, second);
  const takesBack = second.findings.length === 0 && mayNameDefect(first, brief);
  if (isReview(second) && !takesBack) return { ...second, findings };
  const fuller = second.findings.length > first.findings.length ? second : first;
  return { ...fuller, findings, lost: gravest([first.lost, second.lost]) };
}

/** The findings of both replies. One that is said twice keeps its later wording and its graver rating. */
function findingsOfBoth(first: Reading, second: Reading): StatedFinding[] {
  const unrepeated = new Set(first.findings);
  const later = second.findings.map((finding) => {
    const earlier = [...unrepeated].find((each) => isRepeatedBy(each, finding));
    if (!earlier) return finding;
    unrepeated.delete(earlier);
    // The first rating of an unrated finding is only our own guess.
    if (first.fault === "unrated") return finding;
    return { ...finding, severity: gravest([earlier.severity, finding.severity]) ?? finding.severity };
  });
  return [...unrepeated, ...later];
}

function isRepeatedBy(earlier: StatedFinding, later: StatedFinding): boolean {
  const isSamePlace = earlier.file === later.file && (earlier.line === later.line || earlier.quote === later.quote);
  return (isSamePlace || !isCheckable(earlier)) && isSameClaim(earlier, later);
}

/** Whether an empty list after this reply could hide a defect. No wording decides it, so it holds in any language. */
function mayNameDefect({ findings, fault, text }: Reading & { text: string }, brief: Brief): boolean {
  if (findings.length > 0 || fault === "cut-off" || fault === "incomplete") return true;
  return citesChange(withoutThoughts(text), brief);
}

/** What follows a file's name in `db.js:2`, `db.js#L2`, `db.js, line 2` and the form's own `"db.js","line":2`. */
const LINE_NUMBER = /^(?:[`*]{0,3}(?::|：|#L)|\W{1,16}lines?\W{1,4})\d/i;

/** A file counts by its last name, since models shorten paths. Piped code has no name, so there any file counts. */
function citesChange(text: string, { parts, change, piped }: Brief): boolean {
  if (piped && !change) return /\p{L}:\d/u.test(text);
  const paths = [...parts.flatMap(({ files }) => files), ...(change?.files ?? []).map(({ path }) => path)];
  const names = new Set(paths.map((path) => posix.basename(path)));
  return [...names].some((name) => {
    const followers = text.split(name).slice(1);
    return followers.some((rest) => LINE_NUMBER.test(rest));
  });
}

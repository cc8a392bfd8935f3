// Which expert gave a real review of which part of the change, and so what was really reviewed.

import { withoutThoughts } from "../council/engine/read-reply.ts";
import { type AgentResult, type AnswerPart, partsOf } from "../council/result.ts";
import type { Brief } from "../repo/brief.ts";
import type { Review } from "./finding.ts";
import { isReview, type Reading, readFindings, type StatedFinding } from "./read-findings.ts";
import { givesAllClear } from "./remarks.ts";

export interface ReviewAnswer extends Reading {
  agent: string;
  /** The part of the brief. */
  index: number;
  text: string;
  /** The findings that it sent again when it was asked for exact quotes. */
  requoted?: StatedFinding[];
}

export function reviewAnswers(experts: AgentResult[]): ReviewAnswer[] {
  return experts.flatMap((expert) =>
    partsOf(expert).map((part) => ({ agent: expert.agent, index: part.index, ...betterReply(part) })),
  );
}

/** A second reply may mend the form of an answer. One that drops the findings, even those in prose, is not believed. */
function betterReply({ text, correction }: AnswerPart): Omit<ReviewAnswer, "agent" | "index"> {
  const first = { ...readFindings(text), text };
  if (correction === undefined) return first;
  const second = { ...readFindings(correction), text: correction };
  if (isReview(first)) return { ...first, requoted: second.findings };
  if (second.findings.length === 0) {
    const firstAllows =
      first.fault === "unclear" || (first.fault === "unreadable" && givesAllClear(withoutThoughts(text)));
    return firstAllows ? second : first;
  }
  // A reply that was cut off is asked to be shorter, so the second may rightly hold less.
  if (first.fault === "cut-off" && isReview(second) && second.findings.length < first.findings.length) {
    return { ...second, findings: [...first.findings, ...second.findings] };
  }
  const gain = second.findings.length - first.findings.length;
  return gain > 0 || (gain === 0 && isReview(second)) ? second : first;
}

/** For each part, the experts who gave a real review of it. A brief without parts is asked about once. */
export function readersOfParts(brief: Brief, answers: ReviewAnswer[]): string[][] {
  const readers = Array.from({ length: Math.max(1, brief.parts.length) }, (): string[] => []);
  for (const { index, agent } of answers.filter(isReview)) readers[index]?.push(agent);
  return readers;
}

/** A file counts as reviewed when every part that holds some of it had the readers `needed`. */
export function coverageOf(brief: Brief, readers: string[][], needed: number): Review["coverage"] {
  const fewest = new Map<string, number>();
  brief.parts.forEach(({ files }, part) => {
    const count = readers[part]?.length ?? 0;
    for (const file of files) fewest.set(file, Math.min(count, fewest.get(file) ?? count));
  });
  const short = [...fewest].filter(([, count]) => count < needed);
  return {
    reviewed: [...fewest].filter(([, count]) => count >= needed).map(([file]) => file),
    skipped: [
      ...short.map(([file, count]) => ({
        file,
        reason: `too few readable answers (${count} of the ${needed} needed)`,
      })),
      ...brief.skipped,
    ],
  };
}

// Which experts really reviewed each part of the change, and so which files count as reviewed.

import type { AgentResult } from "../council/result.ts";
import { familyOf } from "../council/seating/models.ts";
import { isUnreviewed } from "../repo/skip.ts";
import type { ReviewAnswer } from "./answers.ts";
import type { Review } from "./finding.ts";
import type { ReviewPlan } from "./input.ts";
import { isReview } from "./read-findings.ts";
import type { Gate } from "./standing.ts";

export interface Coverage {
  /** How many experts were asked. None, when every file was reviewed before. */
  seats: number;
  /** How many readers each part needs. */
  needed: number;
  /** The parts of the change that were sent. Files that were reviewed before are in none. */
  parts: CoveredPart[];
  /** Skipped files that may hold code which nobody read. */
  unread?: string[];
}

interface CoveredPart {
  files: string[];
  /** How many experts gave a real review of it. */
  readers: number;
  /** How many model families are among them. */
  families: number;
}

/** With fewer readers than `minAgree`, nothing in a part could ever block. */
export function readersNeeded(seats: number, { minAgree = 1 }: Gate): number {
  return Math.max(seats > 1 ? 2 : 1, minAgree);
}

/** The experts who gave a real review of that part. */
export function readersOf(answers: ReviewAnswer[], part: number): string[] {
  return answers.filter((answer) => answer.index === part && isReview(answer)).map(({ agent }) => agent);
}

export function coverageOf(plan: ReviewPlan, experts: AgentResult[], answers: ReviewAnswer[]): Coverage {
  const seats = plan.seats.length;
  let filesOfParts = plan.brief.parts.map(({ files }) => files);
  if (seats === 0) filesOfParts = filesOfParts.filter((files) => files.length > 0);
  // A brief without parts is asked about once.
  else if (filesOfParts.length === 0) filesOfParts = [[]];

  const parts = filesOfParts.map((files, part) => {
    const readers = readersOf(answers, part);
    const families = new Set(experts.filter(({ agent }) => readers.includes(agent)).map(familyOf));
    return { files, readers: readers.length, families: families.size };
  });
  const unread = plan.brief.skipped.filter(isUnreviewed).map(({ file }) => file);
  return { seats, needed: readersNeeded(seats, plan.input), parts, unread };
}

/** The parts that too few experts reviewed. */
export function unreviewedParts({ parts, needed }: Coverage): CoveredPart[] {
  return parts.filter(({ readers }) => readers < needed);
}

/** The files that were sent and are in no unreviewed part. */
export function reviewedFiles(coverage: Coverage): Set<string> {
  const unreviewed = new Set(unreviewedParts(coverage).flatMap(({ files }) => files));
  const sent = coverage.parts.flatMap(({ files }) => files);
  return new Set(sent.filter((file) => !unreviewed.has(file)));
}

/** For each file that was sent, the fewest readers of any part that holds some of it. */
export function readersByFile({ parts }: Coverage): Map<string, number> {
  const fewest = new Map<string, number>();
  for (const { files, readers } of parts) {
    for (const file of files) fewest.set(file, Math.min(readers, fewest.get(file) ?? readers));
  }
  return fewest;
}

/** The result's `coverage`, which also lists the files that were skipped or reviewed before. */
export function publicCoverage({ brief, input }: ReviewPlan, coverage: Coverage): Review["coverage"] {
  const reviewed = reviewedFiles(coverage);
  const skipped: Review["coverage"]["skipped"] = [];
  for (const [file, readers] of readersByFile(coverage)) {
    if (reviewed.has(file)) continue;
    skipped.push({ file, reason: `too few readable answers (${readers} of the ${coverage.needed} needed)` });
  }
  skipped.push(...brief.skipped);

  const reused = input.recalled?.reused;
  return reused ? { reviewed: [...reviewed, ...reused], skipped, reused } : { reviewed: [...reviewed], skipped };
}

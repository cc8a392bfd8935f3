// A dismissal belongs to a claim and its code, on any branch. So the branches of a working tree share one list of the
// findings that the user has dismissed or reopened, and the latest decision on a finding holds.

import { join } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { digest } from "../platform/text.ts";
import { isAtLeast } from "./finding.ts";
import { identify } from "./follow-findings.ts";
import { findingsIn, gateOf, type ReviewHistory, readHistory, toStored, updateHistory } from "./history.ts";
import { isSameDefect } from "./identity.ts";
import type { Located } from "./locate-findings.ts";
import { type Finding, reopened } from "./standing.ts";

function sharedFile(root: string, env: Env): string {
  return join(userFolder("state", env), "dismissals", `${digest(root, 32)}.json`);
}

/** None where the list is damaged. Each branch still has its own, and the next decision sets the file aside. */
function readShared(root: string, env: Env): Finding[] {
  try {
    return findingsIn(readHistory(sharedFile(root, env)));
  } catch (error) {
    if (error instanceof UsageError) return [];
    throw error;
  }
}

/** Puts the decisions of one branch's history on the shared list. */
export function shareDecisions(history: ReviewHistory, root: string, env: Env): void {
  const decided = findingsIn(history).filter(({ standing, decidedAt }) => decidedAt || standing.kind === "dismissed");
  if (decided.length === 0) return;
  updateHistory(sharedFile(root, env), (stored) => {
    let shared = findingsIn(stored);
    for (const finding of decided) {
      if (shared.some((other) => isAbout(other, finding) && isLater(other, finding))) continue;
      shared = [...shared.filter((other) => !isAbout(finding, other)), finding];
    }
    return { ...stored, findings: shared.map((finding) => toStored(finding, gateOf(history))) };
  });
}

/**
 * The branch's findings with the decisions that were made on other branches, all located by `locate`.
 * A dismissed finding that the branch has not met is added if its code is here.
 */
export async function withSharedDecisions(
  history: ReviewHistory,
  { root, env }: { root: string; env: Env },
  locate: (findings: Finding[]) => Promise<Located[]>,
): Promise<Located[]> {
  const located = await locate(findingsIn(history));
  for (const { finding: decided, match } of await locate(readShared(root, env))) {
    const own = located.find(({ finding }) => isAbout(decided, finding));
    if (own) {
      own.finding = withDecision(own.finding, decided);
    } else if (decided.standing.kind === "dismissed" && (match || decided.valueDigest)) {
      const known = located.map(({ finding }) => finding);
      const id = known.some((each) => each.id === decided.id) ? undefined : decided.id;
      for (const finding of identify([{ ...decided, id }], known)) located.push({ finding, match });
    }
  }
  return located;
}

function withDecision(own: Finding, decided: Finding): Finding {
  // A dismissal that a release stored has no time. It holds where no other decision was made.
  const isUndecided = own.decidedAt === undefined && own.standing.kind !== "dismissed";
  if (!isUndecided && !isLater(decided, own)) return own;
  const { standing, decidedAt } = decided;
  if (standing.kind === "dismissed") {
    return { ...own, decidedAt, standing: { ...standing, before: reopened(own.standing) } };
  }
  return own.standing.kind === "dismissed" ? { ...own, decidedAt, standing: own.standing.before } : own;
}

function isLater(a: Finding, b: Finding): boolean {
  return (a.decidedAt ?? 0) > (b.decidedAt ?? 0);
}

/** Whether a decision on `decided` is one on `finding`: the same claim, no graver, about the same code or value. */
function isAbout(decided: Finding, finding: Finding): boolean {
  if (decided.file !== finding.file || decided.secret !== finding.secret) return false;
  const isSameLine = decided.fingerprint === finding.fingerprint;
  if (decided.secret) return decided.valueDigest === finding.valueDigest && (isSameLine || !!decided.valueDigest);
  const isSameCode = isSameLine || (decided.id === finding.id && decided.quote === finding.quote);
  const isSameClaim = decided.claim === finding.claim || isSameDefect(finding, decided);
  return isSameCode && isSameClaim && isAtLeast(decided.severity, finding.severity);
}

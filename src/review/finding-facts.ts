// How a finding is described in every format.

import type { AgentResult } from "../council/result.ts";
import { plural } from "../platform/text.ts";
import { fromFamilies } from "../report/outline.ts";
import type { Opinion, Review, ReviewFinding } from "./finding.ts";
import { counts, isMarkedDown, type Standing, standingOf } from "./standing.ts";

/** False for a finding that is shown but asks for nothing: unverified, rejected, dismissed, fixed or in the baseline. */
export function stands(finding: ReviewFinding): boolean {
  return counts({ standing: standingOf(finding), accepted: finding.accepted });
}

/** True for a finding that `findings` lists and a review only counts, so that a loop of fixes and reviews can end. */
export function isBacklog(finding: ReviewFinding): boolean {
  return finding.late === true && !finding.blocking && stands(finding);
}

/** The claims that were merged into the finding. Any of them may be a defect of its own, so a list must not drop them. */
export function otherClaims({ claim, opinions = [] }: Pick<ReviewFinding, "claim" | "opinions">): Opinion[] {
  return opinions.filter((opinion) => opinion.claim !== claim || opinion.file !== undefined);
}

/** One of those claims as a sentence, with its place if that is its own. */
export function otherClaimText({ file, line = null, removed, claim }: Opinion): string {
  return file === undefined ? `Also: ${claim}` : `Also at ${placeOf({ file, line, removed })}: ${claim}`;
}

const STATUS_WORDS = { new: "New", open: "Still open", dismissed: "Dismissed", fixed: "Fixed" };

/** In a first review every finding is new, which needs no label. */
export function statusLabel({ status }: ReviewFinding, isLaterReview: boolean): string | undefined {
  if (!status || (status === "new" && !isLaterReview)) return undefined;
  return STATUS_WORDS[status];
}

export function placeOf(cited: Pick<ReviewFinding, "file" | "line" | "removed"> & { intent?: boolean }): string {
  const { file, line, removed, intent } = cited;
  if (!file) return "no file named";
  const place = line === null || intent ? file : `${file}:${line}`;
  return removed ? `${place} (removed)` : place;
}

export function severityLabel({ severity }: Pick<ReviewFinding, "severity">): string {
  return severity.charAt(0).toUpperCase() + severity.slice(1);
}

/**
 * An expert by its model, since a seat's name, such as "failures", does not read as a member's.
 * The seat follows where one model sat twice.
 */
export function expertName({ models = {} }: Pick<ReviewFinding, "models">, agent: string): string {
  const model = Object.hasOwn(models, agent) ? models[agent] : undefined;
  if (model === undefined || model === agent) return agent;
  const name = shortModelName(model);
  const isShared = Object.values(models).filter((other) => shortModelName(other) === name).length > 1;
  return isShared ? `${name} as ${agent}` : name;
}

/** "gpt-5" for "openrouter/openai/gpt-5". */
function shortModelName(model: string): string {
  return model.slice(model.lastIndexOf("/") + 1);
}

function checkerName({ checkerModel, checkedBy }: Pick<ReviewFinding, "checkerModel" | "checkedBy">): string {
  const model = checkerModel ?? checkedBy;
  return model === undefined ? "the chair" : shortModelName(model);
}

/** "2 of 3 experts, from 2 model families: gpt-5, opus (as low); not raised by gemini". */
export function supportOf(finding: ReviewFinding, experts: AgentResult[]): string {
  const { agents, secret, severity, dissent = [], opinions = [], ratings } = finding;
  const raisers = experts.filter(({ agent }) => agents.includes(agent));
  if (secret && raisers.length === 0) return "Found by the secret scanner";
  const names = agents.map((name) => {
    const graded = ratings?.[name] ?? opinions.find(({ agent }) => agent === name)?.severity ?? severity;
    return graded === severity ? expertName(finding, name) : `${expertName(finding, name)} (as ${graded})`;
  });
  // A remembered finding was raised by the experts of an earlier run.
  const seats = Math.max(experts.length, agents.length + dissent.length);
  const silent = dissent.map((name) => expertName(finding, name));
  const against = silent.length > 0 ? `; not raised by ${silent.join(", ")}` : "";
  return `${agents.length} of ${plural(seats, "expert")}${fromFamilies(raisers)}: ${names.join(", ")}${against}`;
}

/** "by m1, m2; confirmed by m3". */
export function backersOf(finding: ReviewFinding): string {
  if (finding.agents.length === 0) return "by the secret scanner";
  const raised = `by ${finding.agents.map((agent) => expertName(finding, agent)).join(", ")}`;
  return finding.confirmed ? `${raised}; confirmed by ${checkerName(finding)}` : raised;
}

/** What the search for its quote, the checker, the user and the baseline made of it. */
export function rulingsOf(finding: ReviewFinding): string[] {
  const remarks = remarksOn(standingOf(finding), finding.severity);
  return finding.accepted ? [...remarks, "Accepted in the baseline."] : remarks;
}

function remarksOn(standing: Standing, severity: ReviewFinding["severity"]): string[] {
  switch (standing.kind) {
    case "unchecked":
      return [];
    case "confirmed":
      if (isMarkedDown({ standing, severity })) {
        return [remark(`Marked down to ${standing.severity} by ${checkerName(standing)}`, standing.reason)];
      }
      return [remark(`Confirmed by ${checkerName(standing)}`, standing.reason)];
    case "rejected":
      return [remark(`Rejected by ${checkerName(standing)}`, standing.reason)];
    case "unverified":
      return [remark("Unverified", standing.reason), ...remarksOn(standing.ruling, severity)];
    case "dismissed":
      return [...remarksOn(standing.before, severity), remark("Dismissed", standing.reason)];
    case "fixed":
      return remarksOn(standing.before, severity);
  }
}

function remark(label: string, reason: string | undefined): string {
  return reason ? `${label}: ${reason}` : `${label}.`;
}

const VERDICT_HEADLINES = { pass: "Review passed", fail: "Blocked", inconclusive: "Review inconclusive" };

/** The verdict, and what has changed since the review before: "Blocked: 2 fixed, 1 still open, 1 new". */
export function reviewHeadline({ verdict, findings, fixed = [], previous }: Review): string {
  const standing = findings.filter((finding) => stands(finding) && !isBacklog(finding));
  const open = standing.filter(({ status }) => status === "open").length;
  const changes = `${fixed.length} fixed, ${open} still open, ${standing.length - open} new`;
  const hasNews = previous !== undefined && fixed.length + standing.length > 0;
  return hasNews ? `${VERDICT_HEADLINES[verdict]}: ${changes}` : VERDICT_HEADLINES[verdict];
}

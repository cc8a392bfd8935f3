// An audit is a review of attached files, with no change. It shares the branch's history with the reviews of changes,
// so that a defect has one id and one dismissal. But each kind follows only its own findings: an audit's is no fault
// of a change and must not block it, and neither kind has read what it takes to call the other's fixed.

import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Material, Planner } from "../council/mode.ts";
import { UsageError } from "../platform/errors.ts";
import { branchScope, isInRepository } from "../repo/branch.ts";
import { openSnapshot } from "../repo/snapshot.ts";
import { withSharedDecisions } from "./dismissals.ts";
import { emptyHistory, gateOf, historyFile, type ReviewHistory, readHistory, toStored } from "./history.ts";
import type { Recalled, ReviewPlan, ReviewRequest } from "./input.ts";
import { locateFindings } from "./locate-findings.ts";
import { type Finding, filesOf, isOpen } from "./standing.ts";

/** What an audit builds on. Nothing, unless all that it reads are files of a repository. Every file is sent each time. */
export async function recallAudit(
  request: ReviewRequest,
  { brief, task }: Material,
  planner: Planner,
): Promise<Recalled | undefined> {
  const { workspace, config, signal } = planner;
  const attached = brief.attached?.map(({ path }) => path) ?? [];
  const isAudit = !brief.piped && attached.length > 0 && !attached.some(isAbsolute);
  if (!isAudit || request.history !== undefined || !config.runs.save) return undefined;
  const place = { cwd: workspace.cwd, env: workspace.env, untrusted: workspace.untrusted, signal };
  if (!(await isInRepository(place))) return undefined;

  const { root, scope } = await branchScope(place);
  let history = emptyHistory();
  try {
    history = readHistory(historyFile(root, scope, place.env));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    planner.warn("history", error.message);
  }
  const snapshot = openSnapshot(brief, place);
  const locate = (findings: Finding[]) => locateFindings(findings, brief, snapshot);
  const located = await withSharedDecisions(history, { root, env: place.env }, locate);

  const absent = located.filter(({ finding, match }) => !match && isOpen(finding)).map(({ finding }) => finding);
  // Edited code may still have its defect, so only an audit that reads the file can say. A deleted file has none.
  const isUnread = (finding: Finding): boolean =>
    !filesOf(finding).some((file) => attached.includes(file)) && existsSync(join(root, finding.file));
  return {
    history: { ...history, findings: located.map(({ finding }) => toStored(finding, gateOf(history))) },
    scope,
    council: "",
    changed: absent.map(({ id }) => id),
    unrelated: absent.filter(isUnread).map(({ id }) => id),
    reused: [],
    again: { focus: request.task.trim() && task },
    audit: { root, files: request.context?.files ?? [] },
  };
}

/** Marks a finding that only audits have raised. Once a review of a change has raised it, it belongs to that change. */
export function withKind(finding: Finding, { id: run, input: { recalled } }: ReviewPlan): Finding {
  const { audit, ...rest } = finding;
  if (!recalled?.audit) return rest;
  const isTheChanges = recalled.history.findings.some((known) => known.id === finding.id && !known.audit);
  // A fix is judged by repeating the run that a finding names, so that is the latest audit which had it.
  return isTheChanges ? rest : { ...rest, audit: true, run };
}

/** What is remembered of the change's files stays as it is. */
export function historyAfterAudit(
  { id, input }: ReviewPlan,
  { history }: Recalled,
  findings: Finding[],
): ReviewHistory {
  const gate = { severity: input.severity, minAgree: input.minAgree };
  return { ...history, lastAudit: id, gate, findings: findings.map((finding) => toStored(finding, gate)) };
}

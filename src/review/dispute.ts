// The user objects to a finding. One checker looks at the code, and upholds it or withdraws it with evidence.

import { modelFamily } from "../config/model-names.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import type { Answer, Conclusion, Planning, StageContext } from "../council/mode.ts";
import { defineMode, defineStage } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { askExperts } from "../council/prompts.ts";
import type { Warning } from "../council/result.ts";
import { UsageError } from "../platform/errors.ts";
import { writeFault } from "../platform/files.ts";
import { fence } from "../platform/prompt.ts";
import type { Place } from "../repo/program.ts";
import { readBranchFindings } from "./branch-findings.ts";
import { checkPrompt, isDecided, rulingCorrection, rulingsIn } from "./check.ts";
import type { Dispute } from "./finding.ts";
import { renderDispute } from "./findings-text.ts";
import type { RememberedFinding } from "./history.ts";
import { editFinding, emptyHistory, findingById, historyFile, publicFinding, updateHistory } from "./history.ts";

/** Seats one checker, from a family that did not raise the finding where the council has one. */
async function seatChecker(
  draft: RunPlan,
  { request, workspace, config, signal }: Planning,
): Promise<{ plan: RunPlan; warnings: Warning[] }> {
  const lookups = config.tools === "none" ? 0 : (config.review?.lookups ?? DEFAULT_LOOKUP_ROUNDS);
  const { cwd, brief } = request.previous ? draft : await briefOn(request.finding ?? "", { ...workspace, signal });
  const raisedBy = Object.values(findingOf({ brief }).families ?? {});
  const candidates = request.previous || request.models ? draft.seats : [draft.chairSeat, ...draft.seats];
  const checker = candidates.find(({ model }) => !raisedBy.includes(modelFamily(model))) ?? candidates[0];
  const seats = checker ? [{ ...checker, name: "checker", prompt: undefined, lookups }] : [];
  return { plan: { ...draft, cwd, seats, hasChair: false, brief }, warnings: [] };
}

async function briefOn(id: string, place: Place): Promise<Pick<RunPlan, "cwd" | "brief">> {
  const { branch, root, history, withheld } = await readBranchFindings(place);
  const finding = findingById(history, id);
  if (finding.secret) {
    throw new UsageError(
      `${finding.id} was found by the secret scanner, which no model can overrule. If it is no secret: consilium baseline accept ${finding.id}`,
    );
  }
  if (withheld.has(finding.file))
    throw new UsageError(`${finding.file} is ignored now, so no model may see ${finding.id}. Dismiss it instead.`);
  if (finding.excerpt === undefined || finding.status === "fixed") {
    throw new UsageError(`The code of ${finding.id} has changed since it was raised. Run \`consilium review\` again.`);
  }
  const disputed = { ...emptyHistory(), findings: [finding] };
  const recalled = { history: disputed, scope: branch, council: "", changed: [], reused: [] };
  return { cwd: root, brief: { parts: [], skipped: [], recalled } };
}

function findingOf({ brief }: Pick<RunPlan, "brief">): RememberedFinding {
  const [finding] = brief.recalled?.history.findings ?? [];
  if (finding) return finding;
  throw new UsageError("This run names no finding. Use `consilium findings ask ID TEXT`.");
}

function prompts(plan: RunPlan): string[] {
  const occasion = `# The author's objection or question
Answer it in "reason". The author may be wrong, so believe only what the code shows.
${fence("objection", plan.task)}`;
  return [checkPrompt(plan, [{ finding: findingOf(plan) }], Number.MAX_SAFE_INTEGER, occasion).prompt];
}

async function rule(context: StageContext, [answer]: Answer[]): Promise<Conclusion> {
  const { plan, env, warn } = context;
  const finding = findingOf(plan);
  const ruling = answer && (await rulingsIn(answer, context, [finding.id])).get(finding.id);
  if (!isDecided(ruling)) {
    const dispute: Dispute = { ruling: "undecided", finding: publicFinding(finding) };
    return { dispute, text: renderDispute(dispute, answer, ruling?.chairReason), success: false };
  }
  const edit = {
    confirmed: ruling?.confirmed,
    rejected: ruling?.rejected,
    withdrawn: ruling?.rejected,
    chairReason: ruling?.chairReason,
    evidence: ruling?.evidence,
    checkedBy: answer?.model,
    blocking: finding.blocking && !ruling?.rejected,
  };
  const scope = plan.brief.recalled?.scope;
  if (scope !== undefined && !plan.metadata.replayOf) {
    const file = historyFile(plan.cwd, scope, env);
    const unsaved = writeFault(file, () => void updateHistory(file, (each) => editFinding(each, finding.id, edit)));
    if (unsaved) warn("history", `${unsaved} The next review will not know of this ruling.`);
  }
  const dispute: Dispute = {
    ruling: edit.rejected ? "withdrawn" : "upheld",
    finding: publicFinding({ ...finding, ...edit }),
  };
  return { dispute, text: renderDispute(dispute, answer, edit.chairReason), success: true };
}

export const dispute = defineMode({
  name: "dispute",
  tools: "none",
  hasRoles: true,
  hasChair: true,
  isSolo: true,
  example: 'consilium findings ask F3fa9c1 "The caller checks this"',
  followUp: "advise",
  adapt: seatChecker,
  prompts,
  stages: [
    askExperts(prompts, (context) => rulingCorrection(context, [findingOf(context.plan).id])),
    defineStage("rule", rule),
  ],
});

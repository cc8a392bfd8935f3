// The user objects to a finding. One checker looks at the code, and upholds it or withdraws it with evidence.

import * as v from "valibot";
import { modelFamily } from "../config/model-names.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Council, Draft, Mode, Planner } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { UsageError } from "../platform/errors.ts";
import { writeFault } from "../platform/files.ts";
import { fence } from "../platform/prompt.ts";
import { type BranchFindings, readBranchFindings } from "./branch-findings.ts";
import { checkPrompt, isDecided, rulingsIn, secondAskForRulings } from "./check.ts";
import { type Dispute, DisputeSchema } from "./finding.ts";
import { renderDispute } from "./findings-text.ts";
import {
  editFinding,
  findingById,
  historyFile,
  publicFinding,
  type RememberedFinding,
  RememberedFindingSchema,
  updateHistory,
} from "./history.ts";

export interface DisputeRequest extends RunRequest {
  /** The id of the finding that the task objects to. */
  finding?: string;
}

const InputSchema = v.object({
  finding: RememberedFindingSchema,
  /** The history that it is in. */
  scope: v.optional(v.string()),
});
const OutcomeSchema = v.object({ ...ConclusionSchema.entries, fields: v.object({ dispute: DisputeSchema }) });

type Input = v.InferOutput<typeof InputSchema>;
type Outcome = v.InferOutput<typeof OutcomeSchema>;

export const dispute: Mode<Input, Outcome> = {
  name: "dispute",
  input: InputSchema,
  outcome: OutcomeSchema,
  tools: "read",
  hasChair: false,
  isSolo: true,
  followUp: "advise",
  plan,
  prompts,
  run,
};

/** Seats one checker, from a family that did not raise the finding where the council has one. */
async function plan(request: DisputeRequest, planner: Planner): Promise<Draft<Input, Outcome>> {
  const { workspace, config, signal, tools } = planner;
  const material = await planner.read(request, { example: 'consilium findings ask F3fa9c1 "The caller checks this"' });
  const branch = await readBranchFindings({ ...workspace, signal });
  const finding = disputable(branch, request.finding ?? "");

  const { seats, chairSeat } = await planner.seat(material, { hasRoles: true, hasChair: true });
  const raisedBy = Object.values(finding.families ?? {});
  const candidates = request.models ? seats : [chairSeat, ...seats];
  const checker = candidates.find(({ model }) => !raisedBy.includes(modelFamily(model))) ?? candidates[0] ?? chairSeat;
  const lookups = tools === "none" ? 0 : (config.review?.lookups ?? DEFAULT_LOOKUP_ROUNDS);
  const seat = { ...checker, name: "checker", prompt: undefined, lookups };
  return { material, cwd: branch.root, seats: [seat], chairSeat, input: { finding, scope: branch.branch } };
}

function disputable({ history, withheld }: BranchFindings, id: string): RememberedFinding {
  const finding = findingById(history, id);
  if (finding.secret) {
    throw new UsageError(
      `${finding.id} was found by the secret scanner, which no model can overrule. If it is no secret: consilium baseline accept ${finding.id}`,
    );
  }
  if (withheld.has(finding.file)) {
    throw new UsageError(`${finding.file} is ignored now, so no model may see ${finding.id}. Dismiss it instead.`);
  }
  if (finding.excerpt === undefined || finding.status === "fixed") {
    throw new UsageError(`The code of ${finding.id} has changed since it was raised. Run \`consilium review\` again.`);
  }
  return finding;
}

function prompts(plan: RunPlan<Input>): string[] {
  const occasion = `# The author's objection or question
Answer it in "reason". The author may be wrong, so believe only what the code shows.
${fence("objection", plan.task)}`;
  return [checkPrompt(plan, [{ finding: plan.input.finding }], Number.MAX_SAFE_INTEGER, occasion).prompt];
}

async function run(council: Council<Input>): Promise<Outcome> {
  const { finding } = council.plan.input;
  const [answer] = await council.askExperts(secondAskForRulings(council, [finding.id]));
  const rulings = answer && (await rulingsIn(answer, council, [finding.id]));
  const ruling = rulings?.get(finding.id);
  if (!ruling || !isDecided(ruling)) {
    const undecided: Dispute = { ruling: "undecided", finding: publicFinding(finding) };
    return {
      fields: { dispute: undecided },
      text: renderDispute(undecided, answer, ruling?.chairReason),
      success: false,
    };
  }

  const edit = {
    confirmed: ruling.confirmed,
    rejected: ruling.rejected,
    withdrawn: ruling.rejected,
    chairReason: ruling.chairReason,
    evidence: ruling.evidence,
    checkedBy: answer?.model,
    blocking: finding.blocking && !ruling.rejected,
  };
  remember(council, edit);
  const decided: Dispute = {
    ruling: edit.rejected ? "withdrawn" : "upheld",
    finding: publicFinding({ ...finding, ...edit }),
  };
  return { fields: { dispute: decided }, text: renderDispute(decided, answer, edit.chairReason), success: true };
}

function remember({ plan, env, warn }: Council<Input>, edit: Partial<RememberedFinding>): void {
  const { finding, scope } = plan.input;
  if (scope === undefined || !plan.mayRemember) return;
  const file = historyFile(plan.cwd, scope, env);
  const unsaved = writeFault(file, () => updateHistory(file, (history) => editFinding(history, finding.id, edit)));
  if (unsaved) warn("history", `${unsaved} The next review will not know of this ruling.`);
}

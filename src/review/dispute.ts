// The user objects to a finding. One checker looks at the code, and upholds it or withdraws it with evidence.

import * as v from "valibot";
import { modelFamily, tellsFamily } from "../config/model-names.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Council, Draft, Mode, Planner } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import type { RunResult } from "../council/result.ts";
import { loadOwnRun } from "../council/runs/store.ts";
import type { Workspace } from "../council/workspace.ts";
import { toText } from "../document/markdown.ts";
import { UsageError } from "../platform/errors.ts";
import { tryWrite } from "../platform/files.ts";
import { fence } from "../platform/prompt.ts";
import { type BranchFindings, readBranchFindings } from "./branch-findings.ts";
import { checkPrompt } from "./check-prompt.ts";
import { type Dispute, DisputeSchema } from "./finding.ts";
import { disputeDocument } from "./findings-text.ts";
import {
  editFinding,
  findingById,
  fromStored,
  GateSchema,
  gateOf,
  historyFile,
  type StoredFinding,
  StoredFindingSchema,
  updateHistory,
} from "./history.ts";
import type { DisputeRequest } from "./input.ts";
import { isDecided, rulingsIn, secondAskForRulings } from "./rulings.ts";
import { type Finding, publicFinding, type Ruling, withRuling } from "./standing.ts";

const InputSchema = v.object({
  finding: StoredFindingSchema,
  /** The gate of the last review. */
  gate: v.optional(GateSchema),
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
  document: ({ experts, dispute }: RunResult & { dispute?: Dispute }) =>
    dispute && disputeDocument({ experts, dispute }),
};

/** An objection goes to the council that raised the finding, unless it names members or that review is not stored. */
export async function withCouncilOfFinding(request: DisputeRequest, workspace: Workspace): Promise<DisputeRequest> {
  const { finding: id, models, experts, preset } = request;
  if (id === undefined || models || experts || preset) return request;
  const { history } = await readBranchFindings(workspace);
  const { run } = findingById(history.findings, id);
  const review = run === undefined ? undefined : loadOwnRun(workspace, run)?.plan;
  if (!review?.seats.length) return request;
  // One seat is asked, so a model's further seats add nothing.
  const seats = [...new Map(review.seats.map((seat) => [seat.model, seat])).values()];
  return { ...request, seating: { seats, chairSeat: review.chairSeat } };
}

/** Seats one checker, from a family that did not raise the finding where the council has one. */
async function plan(request: DisputeRequest, planner: Planner): Promise<Draft<Input, Outcome>> {
  const { workspace, config, signal, tools } = planner;
  const material = await planner.read(request, { example: 'consilium findings ask F3fa9c1 "The caller checks this"' });
  const branch = await readBranchFindings({ ...workspace, signal });
  const finding = disputable(branch, request.finding ?? "");

  const { seats, chairSeat } = await planner.seat(material, { hasRoles: !request.models, hasChair: true });
  const raisedBy = Object.values(finding.families ?? {});
  const candidates = request.models ? seats : [chairSeat, ...seats];
  const outsiders = candidates.filter(({ model }) => !raisedBy.includes(modelFamily(model)));
  // A CLI that picks its own model may answer with the very one that raised the finding.
  const checker = outsiders.find(({ model }) => tellsFamily(model)) ?? outsiders[0] ?? candidates[0] ?? chairSeat;
  const lookups = tools === "none" ? 0 : (config.review?.lookups ?? DEFAULT_LOOKUP_ROUNDS);
  const seat = { ...checker, name: "checker", prompt: undefined, lookups };
  const input = { finding, gate: gateOf(branch.history), scope: branch.branch };
  return { material, cwd: branch.root, seats: [seat], chairSeat, input };
}

function disputable({ history, withheld }: BranchFindings, id: string): StoredFinding {
  const finding = findingById(history.findings, id);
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
  const cases = [{ finding: fromStored(plan.input.finding) }];
  return [checkPrompt({ plan, standing: [], sources: [], occasion }, cases).prompt];
}

async function run(council: Council<Input>): Promise<Outcome> {
  const { input } = council.plan;
  const finding = fromStored(input.finding);
  const gate = gateOf({ gate: input.gate, findings: [input.finding] });
  const cases = [{ finding, isDisputed: true }];
  const experts = await council.askExperts(secondAskForRulings(council, cases));
  const [checker] = experts;
  const answered = checker && (await rulingsIn(checker, council, cases));
  const given = answered?.rulings.get(finding.id);

  let dispute: Dispute;
  if (given && isDecided(given)) {
    const ruling: Ruling = { ...given, checkedBy: checker?.model };
    if (ruling.kind === "rejected") ruling.withdrawn = true;
    const rule = (each: Finding): Finding => ({ ...each, standing: withRuling(each.standing, ruling) });
    remember(council, rule);
    dispute = {
      ruling: ruling.kind === "rejected" ? "withdrawn" : "upheld",
      finding: publicFinding(rule(finding), gate),
    };
  } else {
    dispute = { ruling: "undecided", finding: publicFinding(finding, gate), reason: given?.reason };
  }
  const text = toText(disputeDocument({ experts, dispute }));
  return { fields: { dispute }, text, success: dispute.ruling !== "undecided" };
}

function remember({ plan, env, warn }: Council<Input>, edit: (finding: Finding) => Finding): void {
  const { finding, scope } = plan.input;
  if (scope === undefined || !plan.mayRemember) return;
  const file = historyFile(plan.cwd, scope, env);
  const unsaved = tryWrite(file, () => updateHistory(file, (history) => editFinding(history, finding.id, edit)));
  if (unsaved) warn("history", `${unsaved} The next review will not know of this ruling.`);
}

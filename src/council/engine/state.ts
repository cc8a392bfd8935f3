// What a run has gathered so far. Only the engine writes it.

import type { Failure } from "../../platform/errors.ts";
import { UsageError } from "../../platform/errors.ts";
import { conclusionText } from "../consensus.ts";
import type { Conclusion } from "../mode.ts";
import { ANSWERS } from "../mode.ts";
import type { Run, RunPlan, Seat, StoredReply } from "../plan.ts";
import { HOST } from "../plan.ts";
import type { AgentResult, Warning } from "../result.ts";
import { partsOf } from "../result.ts";

/** One seat's replies, and what they cost. */
export interface MemberState {
  seat: Seat;
  role: "expert" | "chair";
  replies: StoredReply[];
  account: Pick<AgentResult, "model" | "duration" | "attempt" | "attempts" | "usage" | "exitCode" | "sessionId">;
  /** The replies that a result shows as this member's answer, and why any is missing. */
  answer?: Question & { failure?: Failure };
}

/** Names the replies to one `ask`: a key for each prompt. */
export interface Question {
  stage: string;
  keys: string[];
}

export interface RunState {
  experts: MemberState[];
  chair: MemberState;
  warnings: Warning[];
  totalTime: number;
  parallelTime: number;
  /** The conclusion from before the run was resumed. It stands if there is no new one. */
  earlierText: string;
  /** Set when the last stage has ended. */
  outcome?: Conclusion & { cancelled: boolean };
}

/** The state in which a run begins: empty, or as the run that is resumed was stored. */
export function initialState(plan: RunPlan, warnings: Warning[], resumed?: Run): RunState {
  const dropped = resumed?.experts.find(({ agent, text }) => text && !plan.seats.some(({ name }) => name === agent));
  if (dropped) {
    throw new UsageError(`Resuming without ${dropped.agent} would lose its answer. Leave out --experts and --preset.`);
  }
  const stored = (role: MemberState["role"], name: string): StoredReply[] =>
    (resumed?.replies ?? []).filter((reply) => reply.role === role && reply.seat === name);
  const experts = plan.seats.map((seat): MemberState => {
    const host = { agent: seat.name, text: plan.hostAnswer ?? "", success: true, model: HOST };
    const before = seat.model === HOST ? host : resumed?.experts.find(({ agent }) => agent === seat.name);
    const replies = withAnswers(stored("expert", seat.name), before);
    const keys = Array.from({ length: seat.model === HOST ? 1 : plan.brief.parts.length || 1 }, (_, part) => `${part}`);
    return { seat, role: "expert", replies, account: accountOf(before), answer: { stage: ANSWERS, keys } };
  });
  const seat = plan.chairSeat;
  return {
    experts,
    chair: { seat, role: "chair", replies: stored("chair", seat.name), account: accountOf(resumed?.chair) },
    warnings,
    totalTime: resumed?.totalTime ?? 0,
    parallelTime: resumed?.parallelTime ?? 0,
    earlierText: resumed ? conclusionText(resumed) : "",
  };
}

function accountOf({
  model,
  duration,
  attempt,
  attempts,
  usage,
  exitCode,
  sessionId,
}: Partial<AgentResult> = {}): MemberState["account"] {
  return { model, duration, attempt, attempts, usage, exitCode, sessionId };
}

/** A stored run has its experts' answers in `experts`, where programs read them, and every other reply in `replies`. */
function withAnswers(stored: StoredReply[], expert: AgentResult | undefined): StoredReply[] {
  const replies = stored.map((reply) => ({ ...reply }));
  for (const { index, text, correction } of expert ? partsOf(expert) : []) {
    const begun = replies.find(({ stage, key }) => stage === ANSWERS && key === `${index}`);
    if (begun) Object.assign(begun, { text, correction });
    else replies.push({ role: "expert", seat: expert?.agent ?? "", stage: ANSWERS, key: `${index}`, text, correction });
  }
  return replies;
}

/** The replies to store beside the experts' answers. */
export function otherReplies({ experts, chair }: RunState): StoredReply[] {
  return [...experts, chair]
    .flatMap(({ replies }) => replies)
    .map((reply) => (reply.stage === ANSWERS ? { ...reply, text: undefined, correction: undefined } : reply))
    .filter(({ text, rounds }) => text !== undefined || rounds !== undefined);
}

export function findReply({ replies }: MemberState, stage: string, key: string): StoredReply | undefined {
  return replies.find((reply) => reply.stage === stage && reply.key === key);
}

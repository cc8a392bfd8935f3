// From a plan and a state to the run as it is stored and shown.

import { completeUsage, sumUsage } from "../../harness/usage.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { renderConsensus } from "../../report/consensus.ts";
import { APPENDIX_RULE, analyzeConsensus } from "../consensus.ts";
import type { Run, RunPlan } from "../plan.ts";
import type { AgentResult, AnswerPart, ModeName, ResultMetadata } from "../result.ts";
import { mayHaveCost } from "../result.ts";
import { hintFor } from "./retry-policy.ts";
import type { MemberState, RunState } from "./state.ts";
import { findReply, otherReplies } from "./state.ts";

/** `storedAs` is the id by which the run can be resumed, unless it is kept nowhere. */
export function toRun(plan: RunPlan, state: RunState, storedAs?: string): Run {
  const { outcome, totalTime, parallelTime } = state;
  const { hostAnswer, hasChair, ...stored } = plan;
  const experts = state.experts.map((member) => memberResult(member, member.answer, storedAs));
  const chair = state.chair.answer
    ? memberResult(state.chair, state.chair.answer, storedAs)
    : { agent: plan.chairSeat.name, text: "", success: outcome !== undefined, ...state.chair.account, skipped: true };
  const consensus = outcome && plan.settings.consensus && experts.length > 0 ? analyzeConsensus(experts) : undefined;
  const success = outcome?.success === true && !outcome.cancelled;
  const warnings = [...new Map(state.warnings.map((warning) => [warning.message, warning])).values()];
  const replies = otherReplies(state);
  return {
    ...stored,
    plan,
    // Programs know the built-in modes by name. The engine takes any.
    mode: plan.mode as ModeName,
    status: !outcome ? "running" : outcome.cancelled ? "cancelled" : success ? "completed" : "failed",
    success,
    text: [outcome?.text || state.earlierText, consensus && renderConsensus(consensus)]
      .filter(Boolean)
      .join(APPENDIX_RULE),
    experts,
    chair,
    totalTime,
    parallelTime,
    usage: completeUsage(sumUsage([...experts, chair].map(({ usage }) => usage))),
    warnings: warnings.map(({ message }) => message),
    warningDetails: warnings,
    metadata: {
      ...plan.metadata,
      ...accountsOf(plan, [...experts, chair]),
      consensus,
      cancelled: outcome?.cancelled || undefined,
      noCouncil:
        (outcome && !plan.metadata.solo && experts.length > 0 && experts.filter((each) => each.success).length < 2) ||
        undefined,
    },
    ...(outcome?.review && { review: outcome.review }),
    ...(outcome?.decision && { decision: outcome.decision }),
    ...(outcome?.dispute && { dispute: outcome.dispute }),
    ...(outcome?.history && plan.brief.recalled?.scope === undefined && { history: outcome.history }),
    ...(replies.length > 0 && { replies }),
  };
}

/** A member's replies to one question, with all that the member has cost so far. */
export function memberResult(member: MemberState, question: MemberState["answer"], storedAs?: string): AgentResult {
  const { stage = "", keys = [], failure } = question ?? {};
  const rounds = keys.flatMap((key) => findReply(member, stage, key)?.rounds ?? []);
  const parts = keys.flatMap((key, index): AnswerPart[] => {
    const { text, correction } = findReply(member, stage, key) ?? {};
    return text === undefined ? [] : [{ index, text, ...(correction !== undefined && { correction }) }];
  });
  return {
    agent: member.seat.name,
    text: paragraphs(...parts.flatMap((part) => [part.text, part.correction])),
    success: parts.length === keys.length && !failure,
    ...member.account,
    parts: keys.length > 1 || parts.some((part) => part.correction) ? parts : undefined,
    lookups: member.seat.lookups === undefined ? undefined : rounds.flatMap(({ lookups = [] }) => lookups),
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: failure?.retryAfterMs,
    hint:
      (failure && keys.length > 0 && hintFor(member.account.model ?? member.seat.model, failure, storedAs)) ||
      undefined,
  };
}

function accountsOf({ seats, chairSeat, hasChair, settings }: RunPlan, members: AgentResult[]): ResultMetadata {
  const limit = settings.maxCost;
  const spent = sumUsage(members.map(({ usage }) => usage))?.cost ?? 0;
  const exceeded = limit !== undefined && spent > limit;
  const unknown = members.filter(hasUnknownCost).map(({ agent }) => agent);
  const byMember = <Value>(pick: (member: AgentResult) => Value | undefined): Record<string, Value> =>
    Object.fromEntries(
      members.flatMap((member) => {
        const value = pick(member);
        return value === undefined ? [] : [[member.agent, value]];
      }),
    );
  const seated = hasChair ? [...seats, chairSeat] : seats;
  return {
    models: {
      ...Object.fromEntries(seated.map(({ name, model }) => [name, model])),
      ...byMember(({ model }) => model),
    },
    cost: {
      spent,
      exceeded,
      byAgent: byMember(({ usage }) => usage?.cost),
      limit,
      unknown: unknown.length > 0 ? unknown : undefined,
    },
    costExceeded: exceeded || undefined,
    costTelemetry: unknown.length > 0 ? "missing" : undefined,
    sessions: settings.session === undefined ? undefined : byMember(({ sessionId }) => sessionId),
  };
}

function hasUnknownCost({ attempts = [] }: AgentResult): boolean {
  return attempts.some((attempt) => attempt.usage?.cost === undefined && mayHaveCost(attempt));
}

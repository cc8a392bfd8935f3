import type { Usage } from "../../harness/usage.ts";
import type { Failure } from "../../platform/errors.ts";
import { ANSWERS, FIRST_ANSWER } from "../log.ts";
import type { Run } from "../plan.ts";
import type { AgentResult, Lookup } from "../result.ts";

export interface Member {
  agent: string;
  role: "expert" | "chair";
  stage: string;
}

export type MemberEvent =
  | { type: "member_start" }
  | { type: "attempt"; model: string; part: number; parts: number }
  | { type: "lookup"; round: number; lookups: Lookup[] }
  | { type: "text"; delta: string }
  /** The member's total so far. */
  | { type: "usage"; usage: Usage }
  | { type: "retry"; failure: Failure; waitMs: number }
  | { type: "fallback"; failure: Failure; model: string }
  | { type: "member_end"; result: AgentResult };

export type RunEvent = { type: "run_start"; run: Run } | (Member & MemberEvent);

/** Programs are told of each member once, though a member may be asked in several stages. */
export function isAnswerOrChair({ role, stage }: Member): boolean {
  return role === "chair" ? stage !== FIRST_ANSWER : stage === ANSWERS;
}

export type Status = "idle" | "running_experts" | "running_chair" | "completed" | "failed" | "cancelled";

/** The coarse view of a run that `onProgress` and `--verbose` give. */
export interface ProgressEvent {
  type: "expert_start" | "expert_end" | "chair_start" | "chair_end" | "error";
  agent?: string;
  status: Status;
  progress: number;
  timestamp: number;
  data?: AgentResult | Error;
}

export function toProgressEvent(event: RunEvent): ProgressEvent | undefined {
  if (event.type !== "member_start" && event.type !== "member_end") return undefined;
  if (!isAnswerOrChair(event)) return undefined;
  const { agent } = event;
  const timestamp = Date.now();
  if (event.role === "expert") {
    const common = { agent, status: "running_experts", progress: 0, timestamp } as const;
    return event.type === "member_start"
      ? { type: "expert_start", ...common }
      : { type: "expert_end", ...common, data: event.result };
  }
  return event.type === "member_start"
    ? { type: "chair_start", status: "running_chair", progress: 50, timestamp }
    : { type: "chair_end", agent, status: "running_chair", progress: 95, timestamp, data: event.result };
}

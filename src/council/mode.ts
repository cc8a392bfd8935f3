// What a mode is, and what the engine gives its stages.

import type { Config, ToolLevel } from "../config/schema.ts";
import type { Env } from "../platform/folders.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import type { ReviewHistory } from "../review/history.ts";
import type { RunPlan, Seat } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import type { AgentResult, ConsiliumResult, Warning, WarningCode } from "./result.ts";
import type { Workspace } from "./workspace.ts";

/** The stage whose replies a result shows as the experts' answers. `--quorum` applies to it. */
export const ANSWERS = "answers";

/** The prompt of a second ask, where an answer cannot be counted. It is asked once. */
export type Correction = (prompt: string, answer: string) => string | undefined | Promise<string | undefined>;

export interface Answer extends AgentResult {
  /** For each prompt, a digest of each file that the member looked up. */
  seen: Record<string, string>[];
}

export interface StageContext {
  plan: RunPlan;
  config: Config;
  env: Env;
  signal: AbortSignal;
  snapshot: Snapshot;
  /**
   * Puts each prompt to the seat in turn, with look-ups, retries and fallbacks, within the budget and the deadline.
   * A reply that is stored already is not asked for again. A failure is in the result, never thrown.
   */
  ask(seat: Seat, prompts: string[], correction?: Correction): Promise<Answer>;
  /** The tokens that a prompt to the seat may have. Its window is not asked for if `wanted` fits any. */
  promptRoom(seat: Seat, wanted: number): Promise<number>;
  warn(code: WarningCode, ...messages: string[]): void;
}

/** One step of a mode. It keeps no state: a resumed run goes through every stage again, on the stored replies. */
export interface Stage<Input, Output> {
  name: string;
  run: (context: StageContext, input: Input) => Output | Promise<Output>;
}

export function defineStage<Input, Output>(name: string, run: Stage<Input, Output>["run"]): Stage<Input, Output> {
  return { name, run };
}

/** What the last stage gives. */
export interface Conclusion extends Pick<ConsiliumResult, "review" | "decision" | "dispute"> {
  /** The plan or the verdict, as Markdown. Empty when there is none; the answers then stand in for it. */
  text: string;
  success: boolean;
  history?: ReviewHistory;
}

/** What a mode may use while a run is planned. */
export interface Planning {
  request: RunRequest;
  workspace: Workspace;
  config: Config;
  signal: AbortSignal;
}

export interface Mode {
  name: string;
  /** The tool level when the user names none. */
  tools: ToolLevel;
  /** Experts have roles, and models are dealt to them. Otherwise each model is a member. */
  hasRoles: boolean;
  hasChair: boolean;
  /** One member answers, so the result does not warn that this is no council. */
  isSolo?: boolean;
  /** At the tool level `agent`, its member may edit the workspace without being asked each time. */
  mayEdit?: boolean;
  /** A command that uses it, for the user who gave no task. */
  example?: string;
  /** The mode in which a further question is put. By default this one. */
  followUp?: string;
  /** Checks and completes a new request. Throws a UsageError for one that it cannot serve. */
  prepare?(request: RunRequest, workspace: Workspace, signal: AbortSignal): RunRequest | Promise<RunRequest>;
  /** The task, where the user typed none. `subject` names the change. Without this, a task is required. */
  defaultTask?(request: RunRequest, subject?: string): string | undefined;
  /** Changes the plan before the brief is split into parts. The seats have their models by then. */
  adapt?(plan: RunPlan, planning: Planning): Promise<{ plan: RunPlan; warnings: Warning[] }>;
  /** What an expert is asked first: a prompt for each part of the brief. Throws a UsageError for a plan it cannot count. */
  prompts(plan: RunPlan, seat: Seat): string[];
  /** The chair's prompt for a dry run, where it does not depend on what the answers say. */
  previewChair?(context: Pick<StageContext, "plan" | "config" | "warn">): string;
  /** Its fields of the result when a change was asked for and there is none. Nothing, if the stages still have work. */
  whenEmpty?(plan: RunPlan): Partial<Conclusion> | undefined;
  stages: readonly Stage<never, unknown>[];
}

/** Makes it a type error when a stage does not take what the one before gives, or the last gives no conclusion. */
type Chained<Stages, Input = undefined> = Stages extends readonly [Stage<never, infer Output>, ...infer Rest]
  ? readonly [Stage<Input, Rest extends readonly [] ? Conclusion : Output>, ...Chained<Rest, Output>]
  : readonly [];

export function defineMode<const Stages extends Mode["stages"]>(
  mode: Mode & { stages: Stages & NoInfer<Chained<Stages>> },
): Mode {
  return mode;
}

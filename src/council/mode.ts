// What a mode is, and what the council gives it to plan and to run with.

import type * as v from "valibot";
import type { Config, ToolLevel } from "../config/schema.ts";
import type { Block } from "../document/blocks.ts";
import type { Message } from "../harness/conversation.ts";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import type { Brief, SkippedFile } from "../repo/brief.ts";
import type { Gathered } from "../repo/gather.ts";
import type { GatherOptions } from "../repo/read-change.ts";
import type { ShownSizes } from "../repo/sections.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import type { Conclusion } from "./log.ts";
import type { Run, RunPlan, Seat } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import type { AgentResult, RunResult, WarningCode } from "./result.ts";
import type { Seating, SeatingNeeds } from "./seating/seats.ts";
import type { Workspace } from "./workspace.ts";

export interface Mode<Input = unknown, Outcome extends Conclusion = Conclusion> {
  name: string;
  /** Stored runs are checked against these two. */
  input: v.GenericSchema<unknown, Input>;
  outcome: v.GenericSchema<unknown, Outcome>;
  /** The tool level when the user names none. */
  tools: ToolLevel;
  hasChair: boolean;
  /** One member answers, so the result does not warn that this is no council. */
  isSolo?: boolean;
  /** At the tool level `agent`, its member may edit the workspace without being asked each time. */
  mayEdit?: boolean;
  /** The mode in which a further question is put. By default this one. */
  followUp?: string;
  /** Set if a run cannot be resumed or replayed. */
  whyNotAgain?: string;
  /** Reads the request and seats the members. It calls no model, and throws a UsageError for bad input. */
  plan(request: RunRequest, planner: Planner): Promise<Draft<Input, Outcome>>;
  /** What an expert is asked first: a prompt for each part of the brief. */
  prompts(plan: RunPlan<Input>, seat: Seat): string[];
  /** What a follow-up is told of a run, where that is not its task and its conclusion. */
  recap?(run: Run): Recap;
  /** The chair's prompt for a dry run, where it does not depend on what the answers say. */
  previewChair?(council: Pick<Council<Input>, "plan" | "config" | "warn">): Message[];
  /** Keeps no state. A resume runs it again from the top, and gets the stored replies without a call. */
  run(council: Council<Input>): Promise<Outcome>;
  /** Every text format is written from this. Nothing, for a result that does not hold this mode's outcome. */
  document(result: RunResult): Block[] | undefined;
}

export interface Recap {
  question?: string;
  /** Every member is shown this, so it must not hold their own answers. Empty, if there is nothing else. */
  conclusion?: string;
}

export function findMode(modes: readonly Mode[], name: string): Mode {
  const mode = modes.find((each) => each.name === name);
  if (mode) return mode;
  throw new UsageError(`There is no mode "${name}". The modes are: ${modes.map((each) => each.name).join(", ")}.`);
}

/** What a mode may use while a run is planned. */
export interface Planner {
  workspace: Workspace;
  /** The workspace's, with the preset and the overrides applied. */
  config: Config;
  /** The level that the run gets. */
  tools: ToolLevel;
  signal: AbortSignal;
  /** Masks the task, and reads the change and the files that the request names. */
  read(request: Pick<RunRequest, "task" | "context">, options: ReadOptions): Promise<Material>;
  /** For slow work that does not depend on who sits. Plans of one request for several councils share its result. */
  once<Result>(key: string, work: () => Promise<Result>): Promise<Result>;
  /** Nobody sits if the material is empty. */
  seat(
    material: Pick<Material, "task" | "empty"> & { gathered?: Pick<Gathered, "paths"> },
    needs: Pick<SeatingNeeds, "hasRoles" | "minFamilies"> & { hasChair?: boolean },
  ): Promise<Seating>;
  /** Refuses files that need more than `maxCalls`, however they are masked and split. */
  assertMayFit(shown: ShownSizes, seats: Seat[]): Promise<void>;
  warn(code: WarningCode, ...messages: (string | false | undefined)[]): void;
}

export interface ReadOptions extends Pick<GatherOptions, "reviewRules" | "checkSize"> {
  /** A command that uses the mode, for the user who gave no task. */
  example: string;
  /** The task, where the user typed none. `subject` names the change. */
  defaultTask?(subject?: string): string;
}

/** What the members are to read, before it is split to fit their windows. */
export interface Material {
  /** Masked. */
  task: string;
  /** All but its parts, which are yet to be made of `gathered`. */
  brief: Brief;
  gathered?: Gathered;
  /** Set when a change was asked for and there is none. `advice` says what the user may have meant. */
  empty?: { advice?: string };
}

export interface Draft<Input, Outcome> extends Seating {
  material: Material;
  input: Input;
  /** Where members work, if not in the workspace's folder. */
  cwd?: string;
  /** Changed files that the prompts name but do not show. */
  unsent?: SkippedFile[];
  /** Set if the run ends here, with nobody to ask. */
  outcome?: Outcome;
}

/** What a mode may use while it runs. A member's failure is in its answer, and is never thrown. */
export interface Council<Input = unknown> {
  plan: RunPlan<Input>;
  config: Config;
  env: Env;
  signal: AbortSignal;
  snapshot: Snapshot;
  /** The best that the run had concluded before it was resumed. */
  earlier?: Conclusion;
  /** Puts the mode's prompts to every expert, all at once and each alone. */
  askExperts(secondAsk?: SecondAsk): Promise<Answer[]>;
  /**
   * Has one conversation with a seat, with look-ups, retries and fallbacks, within the budget and the deadline.
   * `stage` names the step in the progress and in the result's attempts.
   */
  ask(seat: Seat, stage: string, messages: Message[], secondAsk?: SecondAsk): Promise<Answer>;
  /** The tokens that a prompt to the seat may have. Its window is not asked for if `wanted` fits any. */
  promptRoom(seat: Seat, wanted: number): Promise<number>;
  warn: Planner["warn"];
}

/** The one further message that an answer gets if it cannot be counted. */
export type SecondAsk = (answer: string) => string | undefined | Promise<string | undefined>;

export interface Answer extends AgentResult {
  /** For each conversation, a digest of each file that the member looked up. */
  seen: Record<string, string>[];
  /** Its last conversation, up to and with its answer. To go on is to add a message. */
  messages: Message[];
}

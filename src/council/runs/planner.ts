// Everything that happens before the first model call. Bad input is refused here, while it is still free.

import type { Config } from "../../config/schema.ts";
import { modeNamed } from "../../frontends/shared/modes.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { INSIDE_EXPERT } from "../../harness/harness.ts";
import { UsageError } from "../../platform/errors.ts";
import { fewestTokens } from "../../platform/prompt.ts";
import { formatCost } from "../../platform/quantities.ts";
import { withRounds } from "../engine/lookups.ts";
import { toRun } from "../engine/result.ts";
import type { RunState } from "../engine/state.ts";
import { initialState } from "../engine/state.ts";
import type { Mode } from "../mode.ts";
import type { Run, RunPlan, Seat } from "../plan.ts";
import { expertPrompts } from "../prompts.ts";
import type { RunRequest } from "../request.ts";
import { configFor } from "../request.ts";
import type { Warning } from "../result.ts";
import { partsOf, warningsOf } from "../result.ts";
import type { ModelLookup } from "../seating/models.ts";
import { inputPrices } from "../seating/models.ts";
import { nameModels } from "../seating/name-models.ts";
import { assignSeats, chooseExperts } from "../seating/seats.ts";
import { selectSmartExperts } from "../seating/smart-experts.ts";
import type { Workspace } from "../workspace.ts";
import { newRunId } from "./id.ts";
import { emptyTask, type Input, readInput, splitBrief } from "./material.ts";
import { threadOf, toolLevel } from "./previous-run.ts";

export interface PlanOptions {
  harnesses: Harnesses;
  signal: AbortSignal;
  /** Nobody will be asked, so a harness that is missing is no fault. */
  dry?: boolean;
  /** The id that the caller has chosen for a new run. */
  id?: string;
}

export interface PlannedRun {
  mode: Mode;
  plan: RunPlan;
  state: RunState;
  /** As it stands before anybody is asked. Already completed, where the change is empty or a resumed run lacks nothing. */
  run: Run;
  /** The workspace's, with the preset and the overrides applied. */
  config: Config;
  workspace: Workspace;
  resumed: boolean;
}

export async function planRun(workspace: Workspace, asked: RunRequest, options: PlanOptions): Promise<PlannedRun> {
  if (workspace.env[INSIDE_EXPERT]) {
    throw new UsageError(
      "This is an expert of a running council, and a council cannot start another. Answer directly.",
    );
  }
  const mode = modeNamed(asked.mode);
  const request = asked.previous ? asked : await completeRequest(mode, workspace, asked, options);
  const config = configFor(workspace.config, request);
  const resumed = request.previous?.use === "resume" ? request.previous.run : undefined;
  const common = { mode, config, workspace, resumed: resumed !== undefined || request.reserved !== undefined };
  if (resumed && lacksNothing(resumed))
    return { ...common, plan: resumed, state: initialState(resumed, [], resumed), run: resumed };

  const input = await readInput(mode, workspace, config, request, options.signal);
  const draft = draftPlan(
    mode,
    workspace,
    config,
    { ...request, task: input.task },
    { paths: input.paths, id: options.id },
  );
  const scope = { ...options, workspace, config, tools: draft.plan.settings.tools };
  const { plan, warnings: later } = await completePlan(mode, draft.plan, request, input, scope);
  const warnings = [...(request.warnings ?? []), ...draft.warnings, ...warningsOf("input", input.warnings), ...later];
  const state = initialState(plan, warnings, resumed);
  const ended = input.nothingToRead && (mode.whenEmpty ? mode.whenEmpty(plan) : {});
  if (ended) state.outcome = { text: input.nothingToRead ?? "", success: true, cancelled: false, ...ended };
  const run = toRun(plan, state);
  await assertAffordable(pendingCalls(mode, plan, run), run, scope);
  return { ...common, plan, state, run };
}

/** Names the models, lets the mode adapt the plan, and splits the brief to fit those who then sit. */
async function completePlan(
  mode: Mode,
  draft: RunPlan,
  request: RunRequest,
  input: Input,
  scope: PlanOptions & ModelLookup & { workspace: Workspace; config: Config },
): Promise<{ plan: RunPlan; warnings: Warning[] }> {
  const { workspace, config, signal } = scope;
  const named = input.nothingToRead
    ? { plan: { ...draft, seats: [] }, warnings: [] }
    : await nameModels(draft, request, scope).catch((error: unknown) => {
        // A cancelled search for models fails in its harness's words, as if something were wrong with it.
        throw signal.aborted ? signal.reason : error;
      });
  const seated = { ...named.plan, brief: input.brief };
  const { plan, warnings } = (await mode.adapt?.(seated, { request, workspace, config, signal })) ?? {
    plan: seated,
    warnings: [],
  };
  const brief = await splitBrief(mode, plan, input, config, { ...scope, tools: plan.settings.tools });
  return {
    plan: { ...plan, brief },
    warnings: [...named.warnings, ...warnings, ...warningsOf("input", brief.warnings ?? [])],
  };
}

async function completeRequest(
  mode: Mode,
  workspace: Workspace,
  asked: RunRequest,
  options: PlanOptions,
): Promise<RunRequest> {
  if (!asked.task.trim() && !mode.defaultTask?.(asked)) throw emptyTask(mode);
  const request = (await mode.prepare?.(asked, workspace, options.signal)) ?? asked;
  if (mode.hasRoles) return request;
  const { findMembers } = await import("../seating/members.ts");
  const found = await findMembers(workspace, request, options);
  if (!found) return request;
  return {
    ...request,
    models: found.models,
    warnings: [...(request.warnings ?? []), ...warningsOf("seating", found.notices)],
  };
}

function lacksNothing({ status, experts, chair }: Run): boolean {
  return status === "completed" && [...experts, chair].every(({ success }) => success);
}

/** A plan before anything has been read or started. `paths`, the changed and attached files, tell what roles it needs. */
export function draftPlan(
  mode: Mode,
  workspace: Workspace,
  config: Config,
  request: RunRequest,
  { paths = [], id }: { paths?: string[]; id?: string } = {},
): { plan: RunPlan; warnings: Warning[] } {
  const { task, review, decide, previous, hostAnswer } = request;
  const { language, consensus, maxCost, deadline, quorum, session, fallbackModels } = config;
  const { maxExpertTextLength } = config.chair;
  const { cwd, untrusted } = workspace;

  const chosen = chooseExperts(config, request.experts);
  const smart = config.smartExperts && mode.hasRoles ? selectSmartExperts(chosen, task, paths) : undefined;
  const { seats, chairSeat } = assignSeats(smart?.selected ?? chosen, config, request, workspace, mode.hasRoles);
  if ((request.overrides?.quorum ?? 0) > seats.length) {
    throw new UsageError(`A quorum of ${quorum} cannot be reached by ${seats.length} experts. Lower --quorum.`);
  }
  const dropped =
    smart?.dropped.length &&
    `Smart experts seated ${smart.selected.map(({ name }) => name).join(", ")} and dropped ${smart.dropped.join(", ")}.`;

  const resumed = previous?.use === "resume" ? previous.run : undefined;
  const history = previous && threadOf(previous);
  const tools = toolLevel(mode, workspace, config, request);
  const now = new Date();
  const plan: RunPlan = {
    id: resumed?.id ?? request.reserved ?? id ?? newRunId(now),
    createdAt: resumed?.createdAt ?? now.toISOString(),
    mode: mode.name,
    task,
    cwd,
    seats,
    chairSeat,
    hasChair: mode.hasChair,
    hostAnswer,
    settings: {
      tools,
      untrusted,
      language,
      consensus,
      maxCost,
      maxExpertTextLength,
      deadline,
      quorum,
      session,
      review,
      decide,
    },
    brief: { parts: [], skipped: [] },
    thread: history?.thread ?? [],
    metadata: {
      ...resumed?.metadata,
      ...request.metadata,
      ...(mode.isSolo && { solo: true }),
      ...(smart && { smartExperts: { dropped: smart.dropped, scores: smart.scores, reasons: smart.reasons } }),
      ...(session !== undefined && { session }),
      ...(fallbackModels?.length ? { fallbackModels } : {}),
      ...(previous?.use === "replay" && { replayOf: previous.run.id }),
      ...(previous?.use === "follow-up" && { followUpOf: previous.run.id }),
    },
  };
  return {
    plan,
    warnings: [
      ...(history?.warnings ?? []),
      ...warningsOf("seating", [dropped || undefined, ...unseatedBy(request, config)]),
    ],
  };
}

/** A built-in preset fits any council by filtering, but in the user's own a name that matches nobody is a slip. */
function unseatedBy({ preset, experts }: RunRequest, config: Config): string[] {
  const wanted = preset === undefined || experts ? [] : (config.presets?.[preset]?.experts ?? []);
  return wanted
    .filter((name) => !config.experts.some((expert) => expert.name === name))
    .map((name) => `The preset "${preset}" names "${name}", who is not one of the council's experts.`);
}

/** The calls that are sure to be made: each part, for each expert who has not answered it. */
export function pendingCalls(mode: Mode, plan: RunPlan, { experts }: Run): { seat: Seat; prompt: string }[] {
  return plan.seats.flatMap((seat) => {
    const answered = experts.filter(({ agent }) => agent === seat.name).flatMap(partsOf);
    return expertPrompts(mode.prompts, plan, seat)
      .filter((_, part) => !answered.some(({ index }) => index === part))
      .map((prompt) => ({ seat, prompt: withRounds(prompt, seat.lookups ?? 0, [], seat.lookups ?? 0) }));
  });
}

/** Experts start all at once, so by the time that one reports a cost, the input of all is paid for. */
async function assertAffordable(
  calls: { seat: Seat; prompt: string }[],
  run: Run,
  lookup: ModelLookup & { dry?: boolean },
): Promise<void> {
  const limit = run.settings.maxCost;
  if (limit === undefined || lookup.dry) return;
  const prices = await inputPrices(
    calls.map(({ seat }) => seat.model),
    lookup,
  );
  const cost = calls.reduce((sum, { seat, prompt }) => sum + fewestTokens(prompt) * (prices.get(seat.model) ?? 0), 0);
  if (cost <= limit) return;
  throw new UsageError(
    `The experts' input alone would cost about ${formatCost(cost)}, and the limit is ${formatCost(limit)}, so nobody was asked. ` +
      "Raise --max-cost, send less, or choose cheaper models.",
  );
}

// Everything that happens before the first model call. Bad input is refused here, while it is still free.

import { OPENCODE, parseModel } from "../../config/model-names.ts";
import { type Config, TOOL_LEVELS, type ToolLevel } from "../../config/schema.ts";
import { type Harnesses, INSIDE_EXPERT } from "../../harness/harness.ts";
import { UsageError } from "../../platform/errors.ts";
import { hasChangedSince, pinRevision } from "../../repo/pin.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../engine/lookups.ts";
import { ANSWERS, type Conclusion, type Entry, entriesOf, type NewEntry } from "../log.ts";
import { findMode, type Mode, type Planner } from "../mode.ts";
import { HOST, harnessTools, type Run, type RunPlan, type RunSettings, type Seat } from "../plan.ts";
import { runOf } from "../projection.ts";
import { configFor, type PreviousRun, type RunRequest } from "../request.ts";
import { type ResultMetadata, type Warning, warningsOf } from "../result.ts";
import { type SeatingScope, seatCouncil } from "../seating/seating.ts";
import { draftSeating, type Seating } from "../seating/seats.ts";
import type { Workspace } from "../workspace.ts";
import { newRunId } from "./id.ts";
import { assertMayFit, readMaterial, splitBrief } from "./material.ts";
import { assertAffordable, withPrices } from "./preview.ts";
import { isInOwnStore, seatingToFollowUp, threadAfter } from "./previous-run.ts";
import { assertStillSendable, filesCarried, withCurrentIgnores } from "./private-since.ts";

export interface PlanOptions {
  modes: readonly Mode[];
  harnesses: Harnesses;
  signal: AbortSignal;
  /** Nobody will be asked, so a harness that is missing is no fault. */
  dry?: boolean;
  /** The id that the caller has chosen for a new run. */
  id?: string;
  /** A caller that plans one request for several councils passes the same map each time, and it is read only once. */
  shared?: Map<string, Promise<unknown>>;
}

export interface PlannedRun {
  mode: Mode;
  /** As it stands before anybody is asked. It has ended if the change is empty, or a resumed run lacks nothing. */
  run: Run;
  /** The workspace's, with the preset and the overrides applied. */
  config: Config;
  workspace: Workspace;
  /** It has a folder in the store already. */
  resumed: boolean;
}

interface Planning extends PlanOptions {
  mode: Mode;
  request: RunRequest;
  workspace: Workspace;
  config: Config;
  settings: RunSettings;
  warnings: Warning[];
}

/** A plan, the entries that it takes over from a stored run, and its outcome if there is nobody to ask. */
interface Planned {
  plan: RunPlan;
  earlier: Entry[];
  outcome?: Conclusion;
}

export async function planRun(workspace: Workspace, request: RunRequest, options: PlanOptions): Promise<PlannedRun> {
  if (workspace.env[INSIDE_EXPERT]) {
    throw new UsageError(
      "This is an expert of a running council, and a council cannot start another. Answer directly.",
    );
  }
  const { previous } = request;
  const mode = modeFor(options.modes, request);
  const config = configFor(workspace.config, request);
  const isResume = previous?.use === "resume";
  const common = { mode, config, workspace, resumed: isResume || request.reserved !== undefined };
  if (isResume && lacksNothing(previous.run)) return { ...common, run: previous.run };
  if (previous) assertStillSendable(previous, workspace.cwd);

  const settings = settingsFor(mode, workspace, config, request);
  const warnings = [...(request.warnings ?? [])];
  const planning = { ...options, mode, request, workspace, config, settings, warnings };
  const isStored = previous !== undefined && previous.use !== "follow-up";
  const { earlier, outcome, ...planned } = isStored ? await loadPlan(planning, previous) : await newPlan(planning);
  const plan = outcome ? planned.plan : await withPrices(planned.plan, scopeOf(planning), warnings);

  warnings.push(...warningsOf("input", plan.brief.warnings ?? []));
  const opening: NewEntry[] = [{ type: "start" }];
  for (const warning of warnings) opening.push({ type: "warning", ...warning });
  if (outcome) opening.push({ type: "end", outcome });
  const elapsed = earlier.at(-1)?.elapsed ?? 0;
  const run = runOf(plan, [...earlier, ...opening.map((entry) => ({ ...entry, elapsed }))], false);
  if (!options.dry) assertAffordable({ mode, run, config });
  return { ...common, run };
}

/** A request that builds on a stored run has its mode from that. */
function modeFor(modes: readonly Mode[], { mode, previous }: RunRequest): Mode {
  if (!previous) return findMode(modes, mode);
  const before = findMode(modes, previous.run.mode);
  return previous.use === "follow-up" ? findMode(modes, before.followUp ?? before.name) : before;
}

function lacksNothing({ status, experts, chair }: Run): boolean {
  return status === "completed" && [...experts, chair].every(({ success }) => success);
}

async function newPlan(planning: Planning): Promise<Planned> {
  const { mode, workspace, config, settings, signal, warnings, shared = new Map() } = planning;
  const { previous } = planning.request;
  const request = previous ? { ...planning.request, seating: seatingToFollowUp(previous.run) } : planning.request;
  const metadata = metadataOf(planning);
  const warn: Planner["warn"] = (code, ...messages) => void warnings.push(...warningsOf(code, messages));
  const thread = previous ? threadAfter(previous.run, findMode(planning.modes, previous.run.mode), warn) : [];
  const planner: Planner = {
    workspace,
    config,
    signal,
    tools: settings.tools,
    warn,
    once(key, work) {
      const result = shared.get(key) ?? work();
      shared.set(key, result);
      return result;
    },
    read: (asked, options) => readMaterial({ ...request, ...asked }, options, planner),
    assertMayFit: (shown, seats) => assertMayFit(shown, seats, scopeOf(planning)),
    async seat({ task, gathered, empty }, modeNeeds) {
      const needs = { hasChair: mode.hasChair, ...modeNeeds, task, paths: gathered?.paths ?? [] };
      // A wrong name is refused even where nobody would be asked.
      if (empty) return { ...draftSeating(request, needs, workspace, config), seats: [] };
      const seated = await seatCouncil(request, needs, scopeOf(planning));
      // A mode that asks one member picks it from these seats, so they need not make a good council.
      warnings.push(...seated.warnings.filter(({ code }) => !mode.isSolo || code !== "weak-council"));
      if (seated.smartExperts) metadata.smartExperts = seated.smartExperts;
      return seated;
    },
  };

  const draft = await mode.plan(request, planner);
  const { material, chairSeat, input, cwd = workspace.cwd, outcome } = draft;
  const seats = draft.seats.map((seat) => atToolLevel(seat, planning));
  const unsplit: RunPlan = {
    ...blankPlan(mode, idOf(planning), cwd, settings),
    task: material.task,
    brief: material.brief,
    seats,
    chairSeat,
    thread,
    metadata,
    input,
  };
  // No signal: a run that is cancelled from here on is still planned, and ends as cancelled.
  const place = { cwd, env: workspace.env, untrusted: workspace.untrusted };
  // A review that seats nobody still reads files, to follow its findings.
  const readsProject = !outcome && !planning.dry && (settings.tools !== "none" || material.brief.change !== undefined);
  // The pin comes first: finding a model's window may take seconds, in which the files could change.
  const pin = readsProject ? await pinRevision(material.brief, place) : undefined;
  const split = await splitBrief(mode, unsplit, draft, scopeOf(planning));
  const brief = previous ? { ...split, threadFiles: filesCarried(previous) } : split;
  const plan = { ...unsplit, brief, pin, parts: Math.max(1, brief.parts.length) };
  // A mode refuses a brief that it cannot count by throwing here.
  for (const seat of seats) mode.prompts(plan, seat);
  return { plan, earlier: hostEntries(plan, request.hostAnswer), outcome };
}

function idOf({ request, id }: Planning): string {
  return request.reserved ?? id ?? newRunId(new Date());
}

/** A plan with nothing read and nobody seated. */
export function blankPlan(
  mode: Pick<Mode, "name" | "hasChair">,
  id: string,
  cwd: string,
  settings: RunSettings,
): RunPlan {
  return {
    id,
    createdAt: new Date().toISOString(),
    mode: mode.name,
    task: "",
    cwd,
    seats: [],
    chairSeat: { name: "chair", model: OPENCODE, fallbacks: [], timeout: 0, retries: 0 },
    hasChair: mode.hasChair,
    settings,
    parts: 1,
    brief: { parts: [], skipped: [] },
    thread: [],
    mayRemember: true,
    metadata: {},
    input: undefined,
  };
}

/** The stored plan of a resume or a replay. Only its seats and limits can change, and only by the request. */
async function loadPlan(planning: Planning, { use, run }: PreviousRun): Promise<Planned> {
  const { mode, workspace, settings } = planning;
  if (mode.whyNotAgain) throw new UsageError(mode.whyNotAgain);
  const stored = run.plan;
  const seating = await seatAgain(planning, stored);
  const isOwn = isInOwnStore(workspace, run);
  const reseated: RunPlan = {
    ...stored,
    ...seating,
    cwd: workspace.cwd,
    // A pin names a folder, which a run that came with a repository must not choose.
    pin: isOwn && workspace.cwd === stored.cwd ? stored.pin : undefined,
    settings,
    mayRemember: stored.mayRemember && use === "resume" && isOwn,
    metadata: { ...(use === "resume" && stored.metadata), ...metadataOf(planning) },
  };
  const plan = await withCurrentIgnores(reseated, { cwd: workspace.cwd, env: workspace.env, signal: planning.signal });
  if (use === "replay") {
    const fresh = { id: idOf(planning), createdAt: new Date().toISOString() };
    const hostAnswer = run.experts.find(({ model }) => model === HOST)?.text;
    return { plan: { ...plan, ...fresh }, earlier: hostEntries(plan, hostAnswer) };
  }
  const isUnseated = (name: string): boolean => !plan.seats.some((seat) => seat.name === name);
  const lost = entriesOf(run.log, "reply").find(({ role, seat }) => role === "expert" && isUnseated(seat));
  if (lost) {
    throw new UsageError(`Resuming without ${lost.seat} would lose its answer. Leave out --experts and --preset.`);
  }
  const place = { cwd: workspace.cwd, env: workspace.env, signal: planning.signal };
  const isOutdated = plan.pin !== undefined && (await hasChangedSince(plan.pin, plan.brief, place));
  planning.warnings.push(...warningsOf("resume", [isOutdated && OUTDATED]));
  return { plan, earlier: run.log };
}

const OUTDATED = "The files have changed since this run began, and it reads them as they were. For today's, ask anew.";

async function seatAgain(planning: Planning, stored: RunPlan): Promise<Seating> {
  const { request, settings, warnings } = planning;
  if (stored.seats.length === 0) return { seats: [], chairSeat: stored.chairSeat };
  const needs = { task: stored.task, paths: [], hasRoles: true, hasChair: stored.hasChair };
  const seated = await seatCouncil({ ...request, seating: stored }, needs, scopeOf(planning));
  warnings.push(...seated.warnings);

  const seats = seated.seats.map((seat) => atToolLevel(seat, planning));
  const { chairSeat } = seated;
  return { seats, chairSeat: settings.tools === "none" ? atToolLevel(chairSeat, planning) : chairSeat };
}

/** A member that may read, and whose CLI will not give it tools, has look-ups. One that may not read has none. */
function atToolLevel(seat: Seat, { settings, harnesses }: Planning): Seat {
  if (settings.tools === "none") return seat.lookups ? { ...seat, lookups: 0 } : seat;
  if (seat.lookups !== undefined || seat.model === HOST) return seat;
  const { tools } = harnesses.get(parseModel(seat.model).harness).enforce(harnessTools(settings.tools));
  return tools === "agent" ? seat : { ...seat, lookups: DEFAULT_LOOKUP_ROUNDS };
}

function hostEntries({ seats }: RunPlan, text: string | undefined): Entry[] {
  const seat = seats.find(({ model }) => model === HOST)?.name;
  if (seat === undefined || text === undefined) return [];
  return [{ type: "reply", elapsed: 0, role: "expert", seat, stage: ANSWERS, key: "0", kind: "answer", text }];
}

function scopeOf({ workspace, config, settings, harnesses, signal, dry }: Planning): SeatingScope {
  const { maxCost, session, tools } = settings;
  return { workspace, config: { ...config, maxCost, session }, harnesses, signal, dry, tools: harnessTools(tools) };
}

function metadataOf({ mode, request, config, settings }: Planning): ResultMetadata {
  const { previous } = request;
  const metadata: ResultMetadata = { ...request.metadata };
  if (mode.isSolo) metadata.solo = true;
  if (settings.session !== undefined) metadata.session = settings.session;
  if (config.fallbackModels?.length) metadata.fallbackModels = config.fallbackModels;
  if (previous?.use === "replay") metadata.replayOf = previous.run.id;
  if (previous?.use === "follow-up") metadata.followUpOf = previous.run.id;
  return metadata;
}

/** A flag beats the stored run that the request builds on, which beats the config. */
export function settingsFor(mode: Mode, workspace: Workspace, config: Config, request: RunRequest): RunSettings {
  const { previous, overrides: flags = {} } = request;
  const stored = previous?.run.plan.settings;
  // A follow-up carries its own history, which a kept session would repeat.
  const storedSession = previous?.use === "follow-up" ? undefined : stored?.session;
  return {
    tools: toolLevel(mode, workspace, config, request),
    untrusted: workspace.untrusted,
    language: flags.language ?? stored?.language ?? config.language,
    consensus: flags.consensus ?? stored?.consensus ?? config.consensus,
    maxCost: flags.maxCost ?? stored?.maxCost ?? config.maxCost,
    maxExpertTextLength: stored?.maxExpertTextLength ?? config.chair.maxExpertTextLength,
    deadline: flags.deadline ?? stored?.deadline ?? config.deadline,
    quorum: flags.quorum ?? stored?.quorum ?? config.quorum,
    session: flags.session ?? storedSession ?? config.session,
  };
}

/** What members may do in this run. `config` is the workspace's with the request's preset applied. */
function toolLevel(mode: Mode, workspace: Workspace, config: Config, request: RunRequest): ToolLevel {
  const { overrides, previous, confined } = request;
  if (overrides?.tools) return overrides.tools;
  const levelIn = ({ tools, autoApprove }: Config): ToolLevel => tools ?? (autoApprove ? "agent" : mode.tools);
  let level = levelIn(config);
  // A stored run may have come with a repository, and a model's choice of preset is not the user's: both only narrow.
  if (previous) level = narrower(level, previous.run.plan.settings.tools);
  if (confined) level = narrower(level, levelIn(workspace.config));
  return level;
}

function narrower(a: ToolLevel, b: ToolLevel): ToolLevel {
  return TOOL_LEVELS.indexOf(a) < TOOL_LEVELS.indexOf(b) ? a : b;
}

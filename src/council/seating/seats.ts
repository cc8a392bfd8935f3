// The council that a request and a config describe, before anything is known of the machine.
import { builtInRole, listPresets } from "../../config/defaults.ts";
import {
  formatModel,
  isOnOpencode,
  modelOf,
  OPENCODE,
  parseModel,
  VARIANT_PATTERN,
  withoutVariant,
} from "../../config/model-names.ts";
import { type Config, type ExpertConfig, MOST_RETRIES } from "../../config/schema.ts";
import { ConsiliumError, didYouMean, UsageError } from "../../platform/errors.ts";
import { HOST, type Seat, withoutHost } from "../plan.ts";
import { configFor, type RunRequest } from "../request.ts";
import { type SmartExpertsReport, type Warning, warningsOf } from "../result.ts";
import { citingOrigin, type Workspace } from "../workspace.ts";
import { selectSmartExperts } from "./smart-experts.ts";

export interface Seating {
  seats: Seat[];
  chairSeat: Seat;
}

export interface SeatingNeeds {
  task: string;
  /** The changed and attached files, which tell smart experts what roles are needed. */
  paths: string[];
  hasRoles: boolean;
  hasChair: boolean;
  minFamilies?: number;
}

export interface Seated extends Seating {
  warnings: Warning[];
  smartExperts?: SmartExpertsReport;
}

/** The part of a request that bears on seats. */
type SeatRequest = Pick<RunRequest, "preset" | "experts" | "models" | "overrides">;

/** An open seat holds OpenCode's bare name, until a model is found for it. */
export function lacksModel(seat: Seat): boolean {
  return withoutVariant(seat.model) === OPENCODE;
}

export function allSeats({ seats, chairSeat }: Seating): Seat[] {
  return [...seats, chairSeat];
}

export function seatsToAsk(seating: Seating, hasChair: boolean): Seat[] {
  return withoutHost(hasChair ? allSeats(seating) : seating.seats);
}

/** Every model that `seats` may ask, fallbacks included. */
export function modelsOf(seats: Seat[]): string[] {
  return [...new Set(seats.flatMap((seat) => [seat.model, ...seat.fallbacks]))];
}

/** Starts nothing, so a seat may still lack a model. */
export function draftSeating(request: RunRequest, needs: SeatingNeeds, workspace: Workspace, config: Config): Seated {
  const seated = request.seating
    ? seatAgain(request.seating, request, config)
    : seatConfigured(request, needs, workspace, config);
  let { seats } = seated;
  if (request.hostAnswer !== undefined && !seats.some(({ model }) => model === HOST)) {
    seats = withUniqueNames([...seats, { name: HOST, model: HOST, fallbacks: [], timeout: 0, retries: 0 }]);
  }
  const quorum = request.overrides?.quorum ?? 0;
  if (quorum > seats.length) {
    throw new UsageError(`A quorum of ${quorum} cannot be reached by ${seats.length} experts. Lower --quorum.`);
  }
  return { ...seated, seats };
}

function seatConfigured(request: SeatRequest, needs: SeatingNeeds, workspace: Workspace, config: Config): Seated {
  const chosen = chooseExperts(config, request.experts);
  const notices = presetSlips(request, config);
  if (!config.smartExperts || !needs.hasRoles) {
    return { ...seatExperts(chosen, request, needs, workspace, config), warnings: warningsOf("seating", notices) };
  }

  const { selected, ...smartExperts } = selectSmartExperts(chosen, needs.task, needs.paths);
  if (smartExperts.dropped.length > 0) {
    const names = selected.map(({ name }) => name).join(", ");
    notices.unshift(`Smart experts seated ${names} and dropped ${smartExperts.dropped.join(", ")}.`);
  }
  const seating = seatExperts(selected, request, needs, workspace, config);
  return { ...seating, warnings: warningsOf("seating", notices), smartExperts };
}

/** The experts that were named, or else the enabled ones by priority. */
function chooseExperts({ experts }: Config, names: string[] | undefined): ExpertConfig[] {
  const priorityOf = ({ priority }: ExpertConfig): number => priority ?? Number.MAX_SAFE_INTEGER;
  const enabled = experts.filter((expert) => expert.enabled !== false).sort((a, b) => priorityOf(a) - priorityOf(b));
  const chosen = names ? pickByName(experts, names) : enabled;
  if (chosen.length === 0) {
    throw new ConsiliumError('No expert is enabled. Set "enabled" to true for one, or use --experts.');
  }
  return chosen;
}

function pickByName<Expert extends { name: string }>(experts: Expert[], names: string[]): Expert[] {
  const known = experts.map((expert) => expert.name);
  return [...new Set(names)].map((name) => {
    const expert = experts.find((each) => each.name === name);
    if (expert) return expert;
    throw new UsageError(`Unknown expert "${name}".${didYouMean(name, known)} The experts are: ${known.join(", ")}.`);
  });
}

/** A built-in preset fits any council by filtering, but in the user's own a name that matches nobody is a slip. */
function presetSlips({ preset, experts }: SeatRequest, config: Config): string[] {
  if (preset === undefined || experts) return [];
  return (config.presets?.[preset]?.experts ?? [])
    .filter((name) => !config.experts.some((expert) => expert.name === name))
    .map((name) => `The preset "${preset}" names "${name}", who is not one of the council's experts.`);
}

/** Flags beat the config, which beats OpenCode's agents. */
function seatExperts(
  experts: ExpertConfig[],
  request: SeatRequest,
  { task, hasRoles }: Pick<SeatingNeeds, "task" | "hasRoles">,
  { agents, modelOrigins }: Workspace,
  config: Config,
): Seating {
  const { overrides = {}, models: flagged = [] } = request;
  const configured = flagged.length > 0 ? [] : (config.models ?? []);
  const agentOf = (name: string) => agents.find((agent) => agent.name === name && !agent.disabled);
  const checked = (spec: string): string => citingOrigin(modelOrigins, spec, () => checkedModel(spec, config.variant));
  const fallbacksOf = (own: string[] = []): string[] => [
    ...new Set([...own, ...(config.fallbackModels ?? [])].map(checked)),
  ];
  function roleOf({ name, prompt }: ExpertConfig): string | undefined {
    if (typeof prompt === "function") return templateOf(name, prompt(task), task) || undefined;
    // An empty prompt is how a config asks for no role.
    return (prompt ?? agentOf(name)?.prompt ?? builtInRole(name)) || undefined;
  }

  // The config's models act like -m on a whole council. Where the experts were picked or name models, they fill gaps.
  const onlyFillsGaps = request.experts || request.preset || config.smartExperts || experts.some(modelOf);
  const dealt = flagged.length > 0 || onlyFillsGaps ? flagged : configured;
  let members: ExpertConfig[];
  if (dealt.length === 0) members = fillGaps(experts, configured);
  else if (hasRoles) members = dealModels(experts, dealt);
  else members = dealt.map((model) => ({ name: model, model }));

  const seats = members.map((expert) => ({
    name: expert.name,
    model: checked(modelOf(expert) ?? agentOf(expert.name)?.model ?? OPENCODE),
    fallbacks: fallbacksOf(expert.fallbackModels),
    prompt: hasRoles ? roleOf(expert) : undefined,
    timeout: overrides.timeouts?.expert ?? expert.timeout ?? config.timeouts.expert,
    retries: Math.min(overrides.retry?.expertRetries ?? expert.retries ?? config.retry.expertRetries, MOST_RETRIES),
  }));

  const { chair } = config;
  // Unasked, the chair goes to no model or vendor that the user has not already chosen for this run.
  const usesOpencode = flagged.length === 0 && seats.some((seat) => isOnOpencode(seat.model));
  const standIn = usesOpencode ? OPENCODE : (seats[0]?.model ?? OPENCODE);
  const chairModel = overrides.chair?.model ?? modelOf(chair) ?? configured[0] ?? agentOf(chair.agent)?.model;
  const chairSeat = {
    name: chair.agent,
    model: checked(chairModel ?? standIn),
    fallbacks: fallbacksOf(chair.fallbackModels),
    prompt: chair.prompt,
    timeout: overrides.timeouts?.chair ?? chair.timeout ?? config.timeouts.chair,
    retries: Math.min(config.retry.chairRetries, MOST_RETRIES),
  };
  return { seats: withUniqueNames(seats), chairSeat };
}

/** A stored council sits as it was. What the request names changes it, and the config does not. */
function seatAgain(stored: Seating, request: SeatRequest, config: Config): Seated {
  const { overrides = {} } = request;
  const preset = listPresets(config).find(({ name }) => name === request.preset);
  const timeouts = { ...preset?.timeouts, ...overrides.timeouts };
  const retry = { ...preset?.retry, ...overrides.retry };
  const checked = (spec: string): string => checkedModel(spec, config.variant);
  const withVariant = (spec: string): string => formatModel({ variant: overrides.variant, ...parseModel(spec) });
  const addedFallbacks = (overrides.fallbackModels ?? []).map(checked);
  const changed = (seat: Seat, timeout = seat.timeout, retries = seat.retries): Seat => ({
    ...seat,
    model: withVariant(seat.model),
    fallbacks: [...new Set([...seat.fallbacks.map(withVariant), ...addedFallbacks])],
    timeout,
    retries: Math.min(retries, MOST_RETRIES),
  });

  let experts = withoutHost(stored.seats);
  if (request.experts) {
    experts = pickByName(experts, request.experts);
  } else if (preset?.experts) {
    experts = preset.experts.flatMap((name) => experts.filter((expert) => expert.name === name));
    if (experts.length === 0) {
      const seats = `The preset "${preset.name}" seats ${preset.experts.join(", ")}`;
      throw new UsageError(`${seats}, and the stored council has none of them. Choose with --experts.`);
    }
  }
  const dealt = dealModels(experts, (request.models ?? []).map(checked));
  const seats = dealt.map((seat) => changed(seat, timeouts.expert, retry.expertRetries));
  const hosts = stored.seats.filter(({ model }) => model === HOST);

  const { chair = {} } = overrides;
  const chairModel = modelOf(chair);
  const chairSeat = {
    ...stored.chairSeat,
    name: chair.agent ?? stored.chairSeat.name,
    model: chairModel === undefined ? stored.chairSeat.model : checked(chairModel),
    fallbacks: chair.fallbackModels?.map(checked) ?? stored.chairSeat.fallbacks,
    prompt: chair.prompt ?? stored.chairSeat.prompt,
  };
  return {
    seats: withUniqueNames([...seats, ...hosts]),
    chairSeat: changed(chairSeat, timeouts.chair ?? chair.timeout, retry.chairRetries),
    warnings: [],
  };
}

/** Gives the models to the members in order. Whichever list is shorter goes round again. */
function dealModels<Member extends { model?: string; harness?: string }>(
  members: Member[],
  models: string[],
): Member[] {
  if (models.length === 0) return members;
  const dealt: Member[] = [];
  for (let index = 0; index < Math.max(models.length, members.length); index++) {
    const member = members[index % members.length];
    if (!member) break;
    // The model's name says which harness carries it.
    const reseated = { ...member, model: models[index % models.length] };
    delete reseated.harness;
    dealt.push(reseated);
  }
  return dealt;
}

/** Deals `models` to the experts that name none, and adds no seat. */
function fillGaps(experts: ExpertConfig[], models: string[]): ExpertConfig[] {
  const open = experts.filter((expert) => !modelOf(expert));
  const filled = dealModels(open, models);
  return experts.map((expert) => filled[open.indexOf(expert)] ?? expert);
}

/** What a program's function wrote, with the task made a placeholder again so that it is not sent twice. */
function templateOf(expert: string, prompt: unknown, task: string): string {
  if (typeof prompt === "string") return prompt.replaceAll(task, () => "${task}");
  throw new UsageError(`The prompt function of "${expert}" must return a string, and cannot be async.`);
}

/** Throws for a malformed name. A model without a variant of its own gets `variant`. */
function checkedModel(spec: string, variant: string | undefined): string {
  const ref = parseModel(spec);
  if (ref.variant !== undefined && !VARIANT_PATTERN.test(ref.variant)) {
    throw new UsageError(`"${spec}" has a malformed variant. After "#" use letters, digits, ".", "_" and "-".`);
  }
  const shape = ref.harness === OPENCODE ? /^[^\s/-][^\s/]*\/\S/ : /^[^\s-]/;
  if (ref.model !== undefined && !shape.test(ref.model)) {
    throw new UsageError(`"${spec}" is not a model. Write provider/model, or harness:model as in claude:opus.`);
  }
  return formatModel({ variant, ...ref });
}

export function withUniqueNames(seats: Seat[]): Seat[] {
  const taken = new Set<string>();
  return seats.map((seat) => {
    let name = seat.name;
    for (let count = 2; taken.has(name); count++) name = `${seat.name}-${count}`;
    taken.add(name);
    return { ...seat, name };
  });
}

/** What `--list-agents` shows. A model that is chosen at run time is null. */
export interface Roster {
  experts: { name: string; model: string | null; enabled: boolean }[];
  chair: { agent: string; model: string | null };
  presets: { name: string; description: string }[];
  configPath: string | null;
}

/** The council that a run would seat, then the disabled experts. Starts nothing. */
export function describeCouncil(workspace: Workspace, request: Partial<RunRequest> = {}): Roster {
  const config = configFor(workspace.config, request);
  const needs = { task: "${task}", hasRoles: true };
  const disabled = request.experts ? [] : config.experts.filter(({ enabled }) => enabled === false);
  const chosen = disabled.length < config.experts.length ? chooseExperts(config, request.experts) : [];
  const { seats, chairSeat } = seatExperts(chosen, request, needs, workspace, config);
  const benched = seatExperts(disabled, { ...request, models: [] }, needs, workspace, { ...config, models: [] }).seats;
  const namedModel = (seat: Seat): string | null => (lacksModel(seat) ? null : seat.model);
  return {
    experts: [
      ...seats.map((seat) => ({ name: seat.name, model: namedModel(seat), enabled: true })),
      ...benched.map((seat) => ({ name: seat.name, model: namedModel(seat), enabled: false })),
    ],
    chair: { agent: chairSeat.name, model: namedModel(chairSeat) },
    presets: listPresets(config).map(({ name, description = "" }) => ({ name, description })),
    configPath: workspace.configPath,
  };
}

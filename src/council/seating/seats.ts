// Who sits on the council, and on which model.

import { builtInRole, listPresets } from "../../config/defaults.ts";
import { formatModel, modelOf, OPENCODE, parseModel, VARIANT_PATTERN } from "../../config/model-names.ts";
import type { Config, ExpertConfig } from "../../config/schema.ts";
import { MOST_RETRIES } from "../../config/schema.ts";
import { ConsiliumError, didYouMean, UsageError } from "../../platform/errors.ts";
import type { Roster } from "../../report/roster.ts";
import { HOST, type Seat } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import { configFor } from "../request.ts";
import type { Workspace } from "../workspace.ts";
import { citingOrigin } from "../workspace.ts";
import type { Seating } from "./models.ts";
import { lacksModel } from "./models.ts";

/** The experts that were named, or else the enabled ones by priority. */
export function chooseExperts({ experts }: Config, names: string[] | undefined): ExpertConfig[] {
  const known = experts.map((expert) => expert.name);
  const chosen = names
    ? [...new Set(names)].map((name) => {
        const expert = experts.find((each) => each.name === name);
        if (expert) return expert;
        throw new UsageError(
          `Unknown expert "${name}".${didYouMean(name, known)} The experts are: ${known.join(", ")}.`,
        );
      })
    : experts
        .filter((expert) => expert.enabled !== false)
        .sort((a, b) => (a.priority ?? Number.MAX_SAFE_INTEGER) - (b.priority ?? Number.MAX_SAFE_INTEGER));
  if (chosen.length === 0)
    throw new ConsiliumError('No expert is enabled. Set "enabled" to true for one, or use --experts.');
  return chosen;
}

/** Flags beat the config, which beats OpenCode's agents. A seat with no model gets its harness's bare name. */
export function assignSeats(
  experts: ExpertConfig[],
  config: Config,
  request: Omit<RunRequest, "mode">,
  workspace: Workspace,
  hasRoles = true,
): Seating {
  const { agents, modelOrigins } = workspace;
  const { overrides = {}, models = [] } = request;
  const configured = models.length > 0 || request.previous ? [] : (config.models ?? []);
  const agentOf = (name: string) => agents.find((agent) => agent.name === name && !agent.disabled);
  const withVariant = (spec: string): string => {
    const ref = citingOrigin(modelOrigins, spec, () => checkedModel(spec));
    return formatModel({ ...ref, variant: ref.variant ?? config.variant });
  };
  const fallbacksOf = (own: string[] = []): string[] => [
    ...new Set([...own, ...(config.fallbackModels ?? [])].map(withVariant)),
  ];
  const roleOf = ({ name, prompt }: ExpertConfig): string =>
    typeof prompt === "function"
      ? templateOf(name, prompt(request.task), request.task)
      : (prompt ?? agentOf(name)?.prompt ?? builtInRole(name));

  // The config's models act like -m on a whole council. Where the experts were picked or name models, they fill gaps.
  const isPicked = request.experts || request.preset || config.smartExperts;
  const dealt = isPicked || experts.some(modelOf) ? models : [...models, ...configured];
  const members =
    hasRoles || dealt.length === 0 || request.previous
      ? dealModels(fillModels(experts, configured), dealt)
      : dealt.map(memberOf);
  const seats = withUniqueNames(
    members.map((expert) => ({
      name: expert.name,
      model: withVariant(modelOf(expert) ?? agentOf(expert.name)?.model ?? OPENCODE),
      fallbacks: fallbacksOf(expert.fallbackModels),
      prompt: (hasRoles && roleOf(expert)) || undefined,
      timeout: overrides.timeouts?.expert ?? expert.timeout ?? config.timeouts.expert,
      retries: Math.min(overrides.retry?.expertRetries ?? expert.retries ?? config.retry.expertRetries, MOST_RETRIES),
    })),
  );

  const { chair } = config;
  // Unasked, the chair goes to no model or vendor that the user has not already chosen for this run.
  const usesOpencode = models.length === 0 && seats.some((seat) => parseModel(seat.model).harness === OPENCODE);
  const standIn = usesOpencode ? OPENCODE : (seats[0]?.model ?? OPENCODE);
  const named = overrides.chair?.model ?? (request.previous ? chair.model : modelOf(chair));
  const chairSeat = {
    name: chair.agent,
    model: withVariant(named ?? configured[0] ?? agentOf(chair.agent)?.model ?? standIn),
    fallbacks: fallbacksOf(chair.fallbackModels),
    prompt: chair.prompt,
    timeout: overrides.timeouts?.chair ?? chair.timeout ?? config.timeouts.chair,
    retries: Math.min(config.retry.chairRetries, MOST_RETRIES),
  };
  const host = { name: HOST, model: HOST, fallbacks: [], timeout: 0, retries: 0 };
  return { seats: request.hostAnswer === undefined ? seats : withUniqueNames([...seats, host]), chairSeat };
}

/** A stored council sits as it was. Only what the request names changes it, and the config does not. */
export function seatAgain(stored: Seating, request: RunRequest, config: Config): Seating {
  const { models = [], overrides = {} } = request;
  const preset = listPresets(config).find(({ name }) => name === request.preset);
  const timeouts = { ...preset?.timeouts, ...overrides.timeouts };
  const retry = { ...preset?.retry, ...overrides.retry };
  const named = (spec: string): string => formatModel({ variant: config.variant, ...checkedModel(spec) });
  const kept = (spec: string): string => formatModel({ variant: overrides.variant, ...parseModel(spec) });
  const added = (overrides.fallbackModels ?? []).map(named);

  const experts = stored.seats.filter(({ model }) => model !== HOST);
  const hosts = stored.seats.filter(({ model }) => model === HOST);
  const inPreset = preset?.experts?.filter((name) => experts.some((expert) => expert.name === name));
  if (!request.experts && inPreset?.length === 0) {
    throw new UsageError(
      `The preset "${request.preset}" seats ${preset?.experts?.join(", ")}, and your council has none of them. Choose with --experts.`,
    );
  }
  const names = request.experts ?? inPreset;
  const chosen = names ? pickByName(experts, names) : experts;
  const count = chosen.length === 0 ? 0 : Math.max(chosen.length, models.length);
  const seats = Array.from({ length: count }).flatMap((_, index): Seat[] => {
    const seat = chosen[index % chosen.length];
    if (!seat) return [];
    const model = models[index % models.length];
    return [
      {
        ...seat,
        model: model === undefined ? kept(seat.model) : named(model),
        fallbacks: [...new Set([...seat.fallbacks.map(kept), ...added])],
        timeout: timeouts.expert ?? seat.timeout,
        retries: Math.min(retry.expertRetries ?? seat.retries, MOST_RETRIES),
      },
    ];
  });

  const { chair = {} } = overrides;
  const chairModel = modelOf(chair);
  const chairFallbacks = chair.fallbackModels?.map(named) ?? stored.chairSeat.fallbacks.map(kept);
  const chairSeat = {
    ...stored.chairSeat,
    name: chair.agent ?? stored.chairSeat.name,
    model: chairModel === undefined ? kept(stored.chairSeat.model) : named(chairModel),
    fallbacks: [...new Set([...chairFallbacks, ...added])],
    prompt: chair.prompt ?? stored.chairSeat.prompt,
    timeout: timeouts.chair ?? chair.timeout ?? stored.chairSeat.timeout,
    retries: Math.min(retry.chairRetries ?? stored.chairSeat.retries, MOST_RETRIES),
  };
  const joinsNow = hosts.length === 0 && request.hostAnswer !== undefined;
  return { seats: withUniqueNames([...seats, ...(joinsNow ? [HOST_SEAT] : hosts)]), chairSeat };
}

const HOST_SEAT: Seat = { name: HOST, model: HOST, fallbacks: [], timeout: 0, retries: 0 };

function pickByName<Expert extends { name: string }>(experts: Expert[], names: string[]): Expert[] {
  const known = experts.map((expert) => expert.name);
  return [...new Set(names)].map((name) => {
    const expert = experts.find((each) => each.name === name);
    if (expert) return expert;
    throw new UsageError(`Unknown expert "${name}".${didYouMean(name, known)} The experts are: ${known.join(", ")}.`);
  });
}

/** Like cards: too few models go round again, and with too many the roles do. */
function dealModels(experts: ExpertConfig[], models: string[]): ExpertConfig[] {
  if (models.length === 0 || experts.length === 0) return experts;
  const rounds = Math.ceil(models.length / experts.length);
  return Array.from({ length: rounds }, () => experts)
    .flat()
    .slice(0, Math.max(models.length, experts.length))
    .map((expert, index) => ({ ...expert, harness: undefined, model: models[index % models.length] }));
}

function fillModels(experts: ExpertConfig[], models: string[]): ExpertConfig[] {
  const open = experts.filter((expert) => !modelOf(expert));
  const filled = dealModels(open, models);
  return experts.map((expert) => filled[open.indexOf(expert)] ?? expert);
}

function memberOf(model: string): ExpertConfig {
  return { name: model, model };
}

/** What a program's function wrote, with the task made a placeholder again so that it is not sent twice. */
function templateOf(expert: string, prompt: unknown, task: string): string {
  if (typeof prompt === "string") return prompt.replaceAll(task, () => "${task}");
  throw new UsageError(`The prompt function of "${expert}" must return a string, and cannot be async.`);
}

function checkedModel(spec: string): ReturnType<typeof parseModel> {
  const ref = parseModel(spec);
  if (ref.variant !== undefined && !VARIANT_PATTERN.test(ref.variant)) {
    throw new UsageError(`"${spec}" has a malformed variant. After "#" use letters, digits, ".", "_" and "-".`);
  }
  const shape = ref.harness === OPENCODE ? /^[^\s/-][^\s/]*\/\S/ : /^[^\s-]/;
  if (ref.model !== undefined && !shape.test(ref.model)) {
    throw new UsageError(`"${spec}" is not a model. Write provider/model, or harness:model as in claude:opus.`);
  }
  return ref;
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

/** The council that a run would seat, then the disabled experts. Starts nothing, so a model left to OpenCode is null. */
export function describeCouncil(workspace: Workspace, asked: Partial<RunRequest> = {}): Roster {
  const request = { ...asked, task: "${task}" };
  const { configPath } = workspace;
  const config = configFor(workspace.config, request);
  const disabled = request.experts ? [] : config.experts.filter(({ enabled }) => enabled === false);
  const chosen = disabled.length < config.experts.length ? chooseExperts(config, request.experts) : [];
  const { seats, chairSeat } = assignSeats(chosen, config, request, workspace);
  const disabledSeats = assignSeats(disabled, { ...config, models: [] }, { ...request, models: [] }, workspace).seats;
  const modelOf = (seat: Seat): string | null => (lacksModel(seat) ? null : seat.model);
  return {
    experts: [...seats, ...disabledSeats].map((seat) => ({
      name: seat.name,
      model: modelOf(seat),
      enabled: seats.includes(seat),
    })),
    chair: { agent: chairSeat.name, model: modelOf(chairSeat) },
    presets: listPresets(config).map(({ name, description = "" }) => ({ name, description })),
    configPath,
  };
}

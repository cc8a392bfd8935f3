// What can be said from Consilium's own settings, without starting anything.
import { resolve } from "node:path";
import { CACHE_TTL_MS, readCache } from "../../catalog/cache.ts";
import { isSection } from "../../config/defaults.ts";
import { formatKeyPath, type KeyPath } from "../../config/jsonc.ts";
import { type Config, type ConfigLayer, ConfigSchema } from "../../config/schema.ts";
import type { Workspace } from "../../config/workspace.ts";
import { modelOf, OPENCODE, parseModel } from "../../domain/model.ts";
import type { Seat } from "../../domain/run.ts";
import { lacksModel, type Seating } from "../../engine/models.ts";
import { assignSeats } from "../../engine/seats.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { rehearseWrite, writeFault } from "../../platform/write-fault.ts";
import { formatDuration, plural } from "../../report/quantities.ts";
import {
  ADD_A_FAMILY,
  allowsOtherClis,
  allSeats,
  type Fitted,
  type Machine,
  replaceMissing,
  seatClis,
  tooFewFamilies,
  whyUnavailable,
} from "../fit-council.ts";
import { align } from "../models-text.ts";
import { readyClis } from "../ready-clis.ts";
import type { Scope } from "../scope.ts";
import { type Finding, fail, ok, orOk, WITHOUT_OPENCODE, warn } from "./check.ts";

/** The council that a plain run would have. */
export interface Council {
  experts: Seat[];
  chair?: Seat;
  /** Every model that is named, fallbacks included. */
  models: string[];
  /** The harnesses of the seats. */
  harnesses: string[];
  /** Which seats were replaced, and why. */
  notices: string[];
  /** Why the seats cannot be assigned. */
  error?: string;
}

const SHORT_TIMEOUT_MS = 30_000;

/** With `machine`, seats are replaced and filled as in a run. A model that OpenCode would choose stays open. */
export function councilOf({ workspace, harnesses }: Scope, machine?: Machine): Council {
  const { config } = workspace;
  const modelsOf = (seating: Seating): string[] => [
    ...new Set(allSeats(seating).flatMap((seat) => [...(lacksModel(seat) ? [] : [seat.model]), ...seat.fallbacks])),
  ];
  try {
    const enabled = config.experts.filter((expert) => expert.enabled !== false);
    const configured = assignSeats(enabled, config, { task: "${task}" }, workspace);
    for (const model of modelsOf(configured)) harnesses.get(parseModel(model).harness);
    const { seating, notices } = machine ? fit(configured, machine, config) : { seating: configured, notices: [] };
    const used = [...new Set(allSeats(seating).map(({ model }) => parseModel(model).harness))];
    return { experts: seating.seats, chair: seating.chairSeat, models: modelsOf(seating), harnesses: used, notices };
  } catch (error) {
    return { experts: [], models: [], harnesses: [], notices: [], error: messageOf(error) };
  }
}

function fit(configured: Seating, machine: Machine, config: Config): Fitted {
  const replaces = config.missingSeats === "replace";
  const { seating, notices } = replaces
    ? replaceMissing(configured, machine, config)
    : { seating: configured, notices: [] };
  const usesClis = allowsOtherClis(config) && whyUnavailable(OPENCODE, machine);
  return { seating: usesClis ? seatClis(seating, readyClis(machine.clis)).seating : seating, notices };
}

export function runtime({ node = "", bun, deno }: Record<string, string | undefined>): Finding[] {
  if (bun || deno) return [ok(bun ? `Bun ${bun}` : `Deno ${deno}`)];
  return [
    Number.parseInt(node, 10) >= 18
      ? ok(`Node ${node}`)
      : fail(`Node ${node} is too old.`, "Install Node 18 or later."),
  ];
}

export function configFile({ configPath, warnings }: Workspace, error: string | undefined): Finding[] {
  if (error)
    return [fail(error, "Correct the config. No run starts until then, and the other checks use the defaults.")];
  return orOk(
    warnings.map((warning) => warn(warning, "Correct or remove it.")),
    configPath ?? "No config file, so the defaults apply.",
  );
}

export function experts({ experts: seats, notices, error }: Council, config: Config): Finding[] {
  if (error) return [warn("The experts were not checked.", "Mend what models-format reports.")];
  if (seats.length === 0) return [fail("No expert is enabled.", 'Set "enabled" to true for at least two.')];
  const names = seats.map((seat) => (lacksModel(seat) ? seat.name : `${seat.name} (${seat.model})`)).join(", ");
  const named = new Set(seats.map(({ model }) => model));
  const isOneModel = seats.length > 1 && named.size === 1 && !seats.some(lacksModel);
  const shortage = !seats.some(lacksModel) && tooFewFamilies(seats, config.review?.minFamilies);
  return orOk(
    [
      shortage ? fail(shortage, ADD_A_FAMILY) : undefined,
      seats.length === 1 && warn(`One expert is no council: ${names}.`, 'Add another to "experts".'),
      isOneModel &&
        warn(
          `Every expert is ${[...named][0]}.`,
          seats.some(({ model }) => parseModel(model).harness === OPENCODE)
            ? "Give them different models, or run `consilium init --free --force`."
            : 'Add a second agent CLI, or list several models under "models".',
        ),
    ],
    `${plural(seats.length, "expert")}: ${names}`,
  ).concat(notices.map(ok));
}

/** Each setting that a file gives, with the place that decides it. */
export function settings({ layers, config, agents }: Workspace): Finding[] {
  const rows = new Map<string, string[]>();
  for (const { layer, placeOf } of layers) {
    for (const [path, value] of settingsIn(layer)) {
      const name = formatKeyPath(path);
      // This list adds to the one below it. Every other setting replaces it.
      const below = name === "excludedAgents" ? rows.get(name)?.[2] : undefined;
      rows.set(name, [name, summarize(path, value), [below, placeOf(path)].filter(Boolean).join(", ")]);
    }
  }
  const open = config.models ? [] : [...config.experts, { ...config.chair, name: config.chair.agent }];
  const fromAgents = agents
    .filter(
      ({ name, model, disabled }) => model && !disabled && open.some((each) => each.name === name && !modelOf(each)),
    )
    .map(({ name, model = "" }) => [`model of ${name}`, model, `OpenCode's agent "${name}"`]);
  const lines = align([...rows.values(), ...fromAgents]);
  return lines.length > 0 ? [ok(["These are set, and the rest are defaults:", ...lines].join("\n"))] : [];
}

/** Sections merge one level deep, so their keys are settings of their own. */
function settingsIn({ $schema, version, ...layer }: ConfigLayer): [KeyPath, unknown][] {
  return Object.entries(layer)
    .filter(([name]) => name in ConfigSchema.entries)
    .flatMap(([name, value]): [KeyPath, unknown][] =>
      isSection(value) ? Object.entries(value).map(([key, each]) => [[name, key], each]) : [[[name], value]],
    )
    .filter(([, value]) => value !== undefined);
}

/** People paste this output into bug reports, so a command line or a long text is not shown. */
function summarize([name]: KeyPath, value: unknown): string {
  const text = typeof value === "function" ? undefined : JSON.stringify(value);
  const isShown = text !== undefined && text.length <= 40 && name !== "harnesses" && name !== "opencodeArgs";
  return isShown ? text : Array.isArray(value) ? `(${plural(value.length, "item")})` : "(set)";
}

export function chair({ chair: seat }: Council, config: Config): Finding[] {
  const cut = config.chair.maxExpertTextLength;
  return orOk(
    [
      cut !== undefined &&
        warn(`The chair sees only ${plural(cut, "character")} of each answer.`, 'Remove "chair.maxExpertTextLength".'),
    ],
    `${config.chair.agent}${seat && !lacksModel(seat) ? ` (${seat.model})` : ""}`,
  );
}

export function timeouts(council: Council, config: Config): Finding[] {
  const hasty = [...council.experts, ...(council.chair ? [council.chair] : [])].filter(
    ({ timeout }) => timeout < SHORT_TIMEOUT_MS,
  );
  const list = hasty.map(({ name, timeout }) => `${name} ${formatDuration(timeout)}`).join(", ");
  return orOk(
    [
      hasty.length > 0 &&
        warn(`Few models answer in so short a time: ${list}.`, "Timeouts are milliseconds; allow 60000 or more."),
    ],
    `Experts ${formatDuration(config.timeouts.expert)}, chair ${formatDuration(config.timeouts.chair)}`,
  );
}

export function modelsFormat({ models, error }: Council): Finding[] {
  if (error) return [fail(error, "Correct it in Consilium's config or in OpenCode's agent.")];
  return [ok(models.length > 0 ? `${plural(models.length, "model")} named` : "No model is named.")];
}

export function outputFile({ config, cwd }: Workspace): Finding[] {
  if (!config.output.file) return [ok("Results go to stdout.")];
  const path = resolve(cwd, config.output.file);
  const fault = writeFault(path, () => rehearseWrite(path));
  return [fault ? fail(fault, 'Point "output.file" at a file in a writable folder.') : ok(path)];
}

export function modelsCache(env: Env, now: number): Finding[] {
  const { path, sources, fault } = readCache(env);
  const refresh = "Run `consilium models --refresh`.";
  if (fault === "newer") return [warn(`${path} is from a newer Consilium.`, "Upgrade, or delete it.")];
  if (fault) return [warn(`${path} cannot be read.`, refresh)];
  const times = Object.values(sources).flatMap((entry) => entry?.fetchedAt ?? []);
  if (times.length === 0) return [ok("The catalog is fetched when it is first needed.")];
  const age = Math.max(0, now - Math.min(...times));
  const message = `The catalog in ${path} is ${formatDuration(age)} old.`;
  return [age < CACHE_TTL_MS ? ok(message) : warn(message, refresh)];
}

export function concurrency({ experts: { length } }: Council, { retry: { maxConcurrency } }: Config): Finding[] {
  const waves = `${length} experts are asked ${maxConcurrency} at a time, so a run takes longer.`;
  return orOk(
    [length > maxConcurrency && warn(waves, 'Raise "retry.maxConcurrency" (8 at most), unless a quota needs it low.')],
    `Up to ${plural(maxConcurrency, "expert")} at once`,
  );
}

export function features(config: Config): Finding[] {
  const names = [
    "consensus",
    "smartExperts",
    "artifacts",
    "localOnly",
    "session",
    "report",
    "quorum",
    "deadline",
  ] as const;
  const on = [
    ...names.filter((name) => config[name]),
    ...(config.fallbackModels?.length ? [plural(config.fallbackModels.length, "fallback model")] : []),
    ...(config.maxCost === undefined ? [] : [`maxCost $${config.maxCost}`]),
  ];
  return [ok(on.length > 0 ? on.join(", ") : "No optional feature is on.")];
}

export function standalone({ standalone: isPrivate }: Config, hasOpencode: boolean): Finding[] {
  if (isPrivate && !hasOpencode) return [WITHOUT_OPENCODE];
  const message =
    "standalone is false: with --tools agent, runs share OpenCode's background service; otherwise it has no effect.";
  return orOk([!isPrivate && warn(message, 'Remove "standalone".')], "Each run has a private OpenCode server.");
}

export function permissions({ autoApprove, tools, presets = {} }: Config): Finding[] {
  const writing = Object.keys(presets).filter((name) => presets[name]?.tools === "agent");
  const risk = "experts can run commands and change files";
  return orOk(
    [
      autoApprove && warn(`autoApprove is on: ${risk} without asking.`, 'Remove "autoApprove".'),
      tools === "agent" &&
        warn(`"tools" is "agent": ${risk}.`, "Remove it, and add --tools agent to the runs that need it."),
      ...writing.map((name) => warn(`With the preset ${name}, ${risk}.`, `Remove "presets.${name}.tools".`)),
    ],
    "Experts cannot write.",
  );
}

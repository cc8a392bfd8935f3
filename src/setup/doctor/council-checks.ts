import { OPENCODE, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import type { Seat } from "../../council/plan.ts";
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
} from "../../council/seating/fit-council.ts";
import { lacksModel, type Seating } from "../../council/seating/models.ts";
import { readyClis } from "../../council/seating/ready-clis.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { assignSeats } from "../../council/seating/seats.ts";
import { messageOf } from "../../platform/errors.ts";
import { formatDuration, plural } from "../../platform/quantities.ts";
import { type Finding, fail, ok, orOk, skip, warn } from "./check.ts";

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
  /** The harnesses of the seats that are not installed. */
  absent: string[];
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
    const absent = machine ? used.filter((name) => !isInstalled(name, machine)) : [];
    return {
      experts: seating.seats,
      chair: seating.chairSeat,
      models: modelsOf(seating),
      harnesses: used,
      notices,
      absent,
    };
  } catch (error) {
    return { experts: [], models: [], harnesses: [], notices: [], absent: [], error: messageOf(error) };
  }
}

function isInstalled(harness: string, { clis, opencode }: Machine): boolean {
  return harness === OPENCODE ? opencode !== undefined : clis.some(({ name, path }) => name === harness && path);
}

/** A seat whose CLI is missing gets no tick. The check of that CLI reports the failure. */
function unlessAbsent(findings: Finding[], seats: Seat[], { absent }: Council): Finding[] {
  const missing = absent.filter((harness) => seats.some(({ model }) => parseModel(model).harness === harness));
  const needs = `. Not installed: ${missing.join(", ")}.`;
  return findings.map((each) => (each.status === "ok" && missing.length > 0 ? skip(each.message + needs) : each));
}

function fit(configured: Seating, machine: Machine, config: Config): Fitted {
  const replaces = config.missingSeats === "replace";
  const { seating, notices } = replaces
    ? replaceMissing(configured, machine, config)
    : { seating: configured, notices: [] };
  const usesClis = allowsOtherClis(config) && whyUnavailable(OPENCODE, machine);
  return { seating: usesClis ? seatClis(seating, readyClis(machine.clis)).seating : seating, notices };
}

export function experts(council: Council, config: Config): Finding[] {
  const { experts: seats, notices, error } = council;
  if (error) return [warn("The experts were not checked.", "Fix what models-format reports.")];
  if (seats.length === 0) return [fail("No expert is enabled.", 'Set "enabled" to true for at least two.')];
  const names = seats.map((seat) => (lacksModel(seat) ? seat.name : `${seat.name} (${seat.model})`)).join(", ");
  const named = new Set(seats.map(({ model }) => model));
  const isOneModel = seats.length > 1 && named.size === 1 && !seats.some(lacksModel);
  const shortage = !seats.some(lacksModel) && tooFewFamilies(seats, config.review?.minFamilies);
  const findings = orOk(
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
  );
  return [
    ...unlessAbsent(findings, seats, council),
    ...notices.map((notice) => warn(notice, "To choose for yourself, run `consilium init --personal`.")),
  ];
}

export function chair(council: Council, config: Config): Finding[] {
  const { chair: seat } = council;
  const cut = config.chair.maxExpertTextLength;
  const findings = orOk(
    [
      cut !== undefined &&
        warn(`The chair sees only ${plural(cut, "character")} of each answer.`, 'Remove "chair.maxExpertTextLength".'),
    ],
    `${config.chair.agent}${seat && !lacksModel(seat) ? ` (${seat.model})` : ""}`,
  );
  return unlessAbsent(findings, seat ? [seat] : [], council);
}

export function timeouts(council: Council, config: Config): Finding[] {
  const tooShort = [...council.experts, ...(council.chair ? [council.chair] : [])].filter(
    ({ timeout }) => timeout < SHORT_TIMEOUT_MS,
  );
  const list = tooShort.map(({ name, timeout }) => `${name} ${formatDuration(timeout)}`).join(", ");
  return orOk(
    [
      tooShort.length > 0 &&
        warn(`Few models answer in so short a time: ${list}.`, "Timeouts are milliseconds; allow 60000 or more."),
    ],
    `Experts ${formatDuration(config.timeouts.expert)}, chair ${formatDuration(config.timeouts.chair)}`,
  );
}

export function modelsFormat({ models, error }: Council): Finding[] {
  if (error) return [fail(error, "Correct it in Consilium's config or in OpenCode's agent.")];
  return [ok(models.length > 0 ? `${plural(models.length, "model")} named` : "No model is named.")];
}

export function concurrency({ experts: { length } }: Council, { retry: { maxConcurrency } }: Config): Finding[] {
  const waves = `${length} experts are asked ${maxConcurrency} at a time, so a run takes longer.`;
  return orOk(
    [length > maxConcurrency && warn(waves, 'Raise "retry.maxConcurrency" (8 at most), unless a quota needs it low.')],
    `Up to ${plural(maxConcurrency, "expert")} at once`,
  );
}

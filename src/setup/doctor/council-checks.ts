// Checks the council that a plain run would seat.
import { OPENCODE, parseModel, withoutVariant } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import type { Seat } from "../../council/plan.ts";
import { ADD_A_FAMILY, tooFewFamilies } from "../../council/seating/fit-council.ts";
import type { Machine } from "../../council/seating/machine.ts";
import { chooseCouncil } from "../../council/seating/seating.ts";
import { allSeats, lacksModel, modelsOf } from "../../council/seating/seats.ts";
import type { Workspace } from "../../council/workspace.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { formatDuration, plural } from "../../platform/text.ts";
import { type Finding, fail, ok, skip, warn } from "./check.ts";

/** A seat whose model is picked from OpenCode's at run time is still open here, since the pick may change. */
export interface Council {
  experts: Seat[];
  chair?: Seat;
  /** Every model that is named, fallbacks included. */
  models: string[];
  /** The models that the open seats would get now. */
  picked: string[];
  /** The harnesses of the seats. */
  harnesses: string[];
  /** Those of them that are not installed. */
  absent: string[];
  /** Which seats left the model that they named, and why. */
  moves: string[];
  /** Set if a review would be refused for too few families. */
  familyShortage?: string;
  /** Why the seats cannot be assigned. */
  error?: string;
}

const NOBODY: Council = { experts: [], models: [], picked: [], harnesses: [], absent: [], moves: [] };
const SHORT_TIMEOUT_MS = 30_000;

export async function councilOf(workspace: Workspace, machine: Machine): Promise<Council> {
  const config = { ...workspace.config, smartExperts: false };
  if (config.experts.every(({ enabled }) => enabled === false)) return NOBODY;
  const request = { mode: "advise", task: "${task}" };
  const minFamilies = config.review?.minFamilies;
  const needs = { task: request.task, paths: [], hasRoles: true, hasChair: true, minFamilies };
  try {
    const { seating, unpicked, moves } = await chooseCouncil(request, needs, { workspace, config }, machine);
    const seats = allSeats(unpicked);
    const picked = allSeats(seating).filter((_, index) => seats[index] && lacksModel(seats[index]));
    const harnesses = [...new Set(seats.map(({ model }) => parseModel(model).harness))];
    return {
      experts: unpicked.seats,
      chair: unpicked.chairSeat,
      models: modelsOf(seats).filter((model) => withoutVariant(model) !== OPENCODE),
      picked: [...new Set(picked.map(({ model }) => model))],
      harnesses,
      absent: harnesses.filter((name) => machine.whyMissing(name)),
      moves: moves.map(({ message }) => message),
      familyShortage: seating.seats.some(lacksModel) ? undefined : tooFewFamilies(seating.seats, minFamilies),
    };
  } catch (error) {
    if (!(error instanceof ConsiliumError)) throw error;
    return { ...NOBODY, error: error.message };
  }
}

/** The experts, then the chair. */
export function seatsOf({ experts: seats, chair: chairSeat }: Council): Seat[] {
  return chairSeat ? [...seats, chairSeat] : seats;
}

function describeSeat(seat: Seat): string {
  return lacksModel(seat) ? seat.name : `${seat.name} (${seat.model})`;
}

/** A seat whose CLI is missing gets no tick. The check of that CLI reports the failure. */
function okUnlessAbsent(message: string, seats: Seat[], { absent }: Council): Finding {
  const missing = absent.filter((harness) => seats.some(({ model }) => parseModel(model).harness === harness));
  return missing.length > 0 ? skip(`${message}. Not installed: ${missing.join(", ")}.`) : ok(message);
}

export function experts(council: Council): Finding[] {
  const { experts: seats, moves, familyShortage, error } = council;
  if (error) return [warn("The experts were not checked.", "Fix what models-format reports.")];
  const [first] = seats;
  if (!first) return [fail("No expert is enabled.", 'Set "enabled" to true for at least two.')];

  const names = seats.map(describeSeat).join(", ");
  const findings = familyShortage ? [fail(familyShortage, ADD_A_FAMILY)] : [];
  if (seats.length === 1) {
    findings.push(warn(`One expert is no council: ${names}.`, 'Add another to "experts".'));
  } else if (!lacksModel(first) && seats.every(({ model }) => model === first.model)) {
    const hint =
      parseModel(first.model).harness === OPENCODE
        ? "Give them different models, or run `consilium init --free --force`."
        : 'Add a second agent CLI, or list several models under "models".';
    findings.push(warn(`Every expert is ${first.model}.`, hint));
  }
  if (findings.length === 0) {
    findings.push(okUnlessAbsent(`${plural(seats.length, "expert")}: ${names}`, seats, council));
  }
  return [...findings, ...moves.map((move) => warn(move, "To choose for yourself, run `consilium init --personal`."))];
}

export function chair(council: Council, config: Config): Finding[] {
  const cut = config.chair.maxExpertTextLength;
  if (cut !== undefined) {
    const message = `The chair sees only ${plural(cut, "character")} of each answer.`;
    return [warn(message, 'Remove "chair.maxExpertTextLength".')];
  }
  if (!council.chair) return [ok(config.chair.agent)];
  return [okUnlessAbsent(describeSeat(council.chair), [council.chair], council)];
}

export function timeouts(council: Council, config: Config): Finding[] {
  const tooShort = seatsOf(council).filter(({ timeout }) => timeout < SHORT_TIMEOUT_MS);
  if (tooShort.length === 0) {
    return [ok(`Experts ${formatDuration(config.timeouts.expert)}, chair ${formatDuration(config.timeouts.chair)}`)];
  }
  const list = tooShort.map(({ name, timeout }) => `${name} ${formatDuration(timeout)}`).join(", ");
  return [warn(`Few models answer in so short a time: ${list}.`, "Timeouts are milliseconds; allow 60000 or more.")];
}

export function modelsFormat({ models, error }: Council): Finding[] {
  if (error) return [fail(error, "Correct it in Consilium's config or in OpenCode's agent.")];
  return [ok(models.length > 0 ? `${plural(models.length, "model")} named` : "No model is named.")];
}

export function concurrency(council: Council, config: Config): Finding[] {
  const { maxConcurrency } = config.retry;
  const count = council.experts.length;
  if (count <= maxConcurrency) return [ok(`Up to ${plural(maxConcurrency, "expert")} at once`)];
  const message = `${count} experts are asked ${maxConcurrency} at a time, so a run takes longer.`;
  return [warn(message, 'Raise "retry.maxConcurrency" (8 at most), unless a quota needs it low.')];
}

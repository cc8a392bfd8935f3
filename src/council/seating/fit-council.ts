// Fits a council to the CLIs and logins of this machine. Pure: a run and `doctor` both call it, so they agree.

import {
  formatModel,
  modelFamily,
  OPENCODE,
  parseModel,
  providerOf,
  withoutVariant,
} from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import type { HarnessStatus } from "../../harness/inspect.ts";
import { HOST, type Seat } from "../plan.ts";
import type { Connection } from "./connected.ts";
import { lacksModel, type Seating } from "./models.ts";
import { readyClis } from "./ready-clis.ts";

export interface Machine {
  clis: HarnessStatus[];
  /** Undefined where OpenCode is not installed. It has no `models` where it was not asked, or did not answer. */
  opencode?: Connection;
}

export interface Fitted {
  seating: Seating;
  /** What changed, for the user. */
  notices: string[];
}

/** Whether the ready CLIs may take the seats that name no model. Not if the config asks for OpenCode or local models. */
export function allowsOtherClis({ experts, chair, models = [], opencodePath, localOnly }: Config): boolean {
  const named = [...models, ...[...experts, chair].flatMap(({ harness, model }) => [harness, model])];
  return !localOnly && opencodePath === OPENCODE && !named.includes(OPENCODE);
}

/** Gives `clis` the seats that name no model. */
export function seatClis(seating: Seating, clis: string[]): Fitted {
  const fitted = reseat(seating, lacksModel, () => clis);
  const before = allSeats(seating);
  const moved = allSeats(fitted).filter((seat) => !before.includes(seat));
  const names = [...new Set(moved.map(({ model }) => withoutVariant(model)))];
  const notice = `This run uses ${onOwnAccount(names)}. Choose others with -m, or save a choice with \`consilium init\`.`;
  return { seating: fitted, notices: [notice] };
}

/** `missingSeats: "replace"`. A seat that nothing can replace stays as it is, and is reported later. */
export function replaceMissing(seating: Seating, machine: Machine, { models = [], localOnly }: Config): Fitted {
  const available = (specs: string[]): string[] => specs.filter((spec) => !whyUnavailable(spec, machine));
  const isMissing = (seat: Seat): boolean =>
    seat.model !== HOST && !lacksModel(seat) && whyUnavailable(seat.model, machine) !== undefined;
  // A list of `models` that all work here is this person's own choice, so no other CLI is added to it.
  const isOwnList = models.length > 0 && available(models).length === models.length;
  const others = [...available(models), ...(isOwnList || localOnly ? [] : readyClis(machine.clis))];
  const fitted = reseat(seating, isMissing, ({ fallbacks }) => {
    const candidates = [...available(fallbacks), ...others];
    return candidates.length > 0 ? candidates : available([OPENCODE]);
  });

  const movesByCause = new Map<string | undefined, string[]>();
  for (const [index, { name, model }] of allSeats(seating).entries()) {
    const now = allSeats(fitted)[index]?.model;
    if (now === model) continue;
    const cause = whyUnavailable(model, machine);
    movesByCause.set(cause, [...(movesByCause.get(cause) ?? []), `${name} uses ${now}`]);
  }
  return { seating: fitted, notices: [...movesByCause].map(([cause, moves]) => `${cause}, so ${moves.join(", ")}.`) };
}

/** Why a model cannot be asked here, as a clause. A model that cannot be checked counts as available. */
export function whyUnavailable(spec: string, { clis, opencode }: Machine): string | undefined {
  const { harness, model } = parseModel(spec);
  if (harness !== OPENCODE) {
    const { path, problem, login } = clis.find(({ name }) => name === harness) ?? {};
    if (path === undefined) return `${harness} is not installed`;
    if (problem) return `${harness} does not start`;
    return login === "logged-out" ? `${harness} is logged out` : undefined;
  }
  if (!opencode) return "OpenCode is not installed";
  if (!opencode.models) return undefined;
  if (model === undefined) return opencode.default ? undefined : "OpenCode has no model";
  const provider = providerOf(spec);
  const isConnected = opencode.models.some(({ id }) => providerOf(id) === provider);
  return isConnected ? undefined : `${provider} is not connected in OpenCode`;
}

function familiesOf(seats: Seat[]): string[] {
  return [...new Set(seats.filter(({ model }) => model !== HOST).map(({ model }) => modelFamily(model)))];
}

export const ADD_A_FAMILY = "Log in to another agent CLI, or name models of other families with -m.";

export function tooFewFamilies(seats: Seat[], least = 0): string | undefined {
  const families = familiesOf(seats);
  if (families.length >= least) return undefined;
  return `"review.minFamilies" is ${least}, but the experts are only of ${families.join(", ")}.`;
}

/** Moves seats that repeat a family to CLIs of other families, until there are `least`. Only `movable` seats change. */
export function addFamilies(seating: Seating, movable: string[], clis: string[], least: number): Fitted {
  const present = familiesOf(seating.seats);
  const repeating = seating.seats.filter(
    ({ name, model }, index) =>
      movable.includes(name) && familiesOf(seating.seats.slice(0, index)).includes(modelFamily(model)),
  );
  const wanted = Math.max(0, Math.min(least - present.length, repeating.length));
  const added = clis.filter((name) => !present.includes(modelFamily(name))).slice(0, wanted);
  if (added.length === 0) return { seating, notices: [] };
  const moving = repeating.slice(-added.length);
  return {
    seating: reseat(
      seating,
      (seat) => moving.includes(seat),
      () => added,
    ),
    notices: [`"review.minFamilies" is ${least}, so this run also uses ${onOwnAccount(added)}.`],
  };
}

/** Gives each open seat the candidate whose family has the fewest seats so far. The others become its fallbacks. */
function reseat(
  { seats, chairSeat }: Seating,
  isOpen: (seat: Seat) => boolean,
  candidatesFor: (seat: Seat) => string[],
): Seating {
  const taken = seats.filter((seat) => !isOpen(seat) && seat.model !== HOST).map(({ model }) => model);
  const countBy = (key: (model: string) => string, candidate: string): number =>
    taken.filter((model) => key(model) === key(candidate)).length;
  const byFewestSeats = (a: string, b: string): number =>
    countBy(modelFamily, a) - countBy(modelFamily, b) || countBy(withoutVariant, a) - countBy(withoutVariant, b);
  const move = (seat: Seat): Seat => {
    const candidates = isOpen(seat) ? candidatesFor(seat) : [];
    // The chair has no vote, so it takes the first candidate whatever its family.
    const [model] = seat === chairSeat ? candidates : [...candidates].sort(byFewestSeats);
    if (model === undefined) return seat;
    taken.push(model);
    const fallbacks = [...new Set([...seat.fallbacks, ...candidates])].filter(
      (each) => ![model, seat.model].includes(each),
    );
    // A seat without a model has the config's variant, which is for every model. Any other belonged to the old model.
    const variant = lacksModel(seat) ? parseModel(seat.model).variant : undefined;
    return { ...seat, model: formatModel({ variant, ...parseModel(model) }), fallbacks };
  };
  return { seats: seats.map(move), chairSeat: move(chairSeat) };
}

export function allSeats({ seats, chairSeat }: Seating): Seat[] {
  return [...seats, chairSeat];
}

export function onOwnAccount(clis: string[]): string {
  return `${new Intl.ListFormat("en-GB").format(clis)}, on your own ${clis.length > 1 ? "accounts" : "account"}`;
}

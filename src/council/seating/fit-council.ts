// Fits a drafted council to the CLIs, logins and models of a machine.
import { pickModels } from "../../catalog/rank.ts";
import {
  formatModel,
  isOnOpencode,
  modelFamily,
  OPENCODE,
  parseModel,
  providerOf,
  withoutVariant,
} from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import type { HarnessStatus } from "../../harness/inspect.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { HOST, type Seat, withoutHost } from "../plan.ts";
import { type Warning, warningsOf } from "../result.ts";
import { type Connection, hasOnlyFreeTier } from "./connected.ts";
import { PRIVACY_NOTE } from "./free-models.ts";
import { type Machine, NO_OPENCODE_MODEL, noCliReady, readyClis, unreadyClis } from "./machine.ts";
import { allSeats, lacksModel, modelsOf, type Seating, seatsToAsk } from "./seats.ts";

interface FitRules {
  config: Config;
  hasChair: boolean;
  minFamilies?: number;
  /** False for models from -m or from a stored council, which are never swapped for other CLIs. */
  isFromConfig: boolean;
  /** The preset `free`: the open seats get free models, and never one that bills. */
  wantsFree: boolean;
}

/** Why the council cannot be asked. */
export interface Fault {
  error: ConsiliumError;
  /** The seat whose harness is missing. Without it, nobody could be found for the open seats. */
  seat?: Seat;
}

export interface Fitted {
  seating: Seating;
  /** `seating` without the models that were picked from OpenCode's, which may differ from run to run. */
  unpicked: Seating;
  /** Which seats left the model that they named, and why. */
  moves: Warning[];
  /** Who got the seats that named no model. */
  notices: string[];
  faults: Fault[];
}

interface Reseated {
  seating: Seating;
  notices: string[];
}

/** Replaces missing seats if the config allows it, moves others to installed fallbacks, then fills the open seats. */
export async function fitCouncil(draft: Seating, rules: FitRules, machine: Machine): Promise<Fitted> {
  const { config, hasChair, isFromConfig } = rules;
  let seating: Seating = { seats: draft.seats, chairSeat: draft.chairSeat };
  const moves: Warning[] = [];
  if (isFromConfig && config.missingSeats === "replace") {
    const replaced = await replaceUnavailable(seating, config, machine);
    seating = replaced.seating;
    moves.push(...warningsOf("seating", replaced.notices));
  }
  const installed = moveToInstalledFallbacks(seating, hasChair, machine);
  seating = installed.seating;
  moves.push(...warningsOf("fallback", installed.notices));

  const mayUseClis = isFromConfig && !rules.wantsFree && allowsOtherClis(config);
  const asked = seatsToAsk(seating, hasChair);
  const faults: Fault[] = [];
  for (const seat of asked) {
    const error = machine.whyMissing(seat.model);
    const canMoveToCli = mayUseClis && lacksModel(seat);
    if (error && !canMoveToCli) faults.push({ error, seat });
  }
  const unfilled: Fitted = { seating, unpicked: seating, moves, notices: [], faults };
  return asked.some(lacksModel) ? fillOpenSeats(unfilled, rules, mayUseClis, machine) : unfilled;
}

/** Whether the ready CLIs may take the seats that name no model. Not if the config asks for OpenCode or local models. */
export function allowsOtherClis({ experts, chair, models = [], opencodePath, localOnly }: Config): boolean {
  const named = [...models, ...[...experts, chair].flatMap(({ harness, model }) => [harness, model])];
  return !localOnly && opencodePath === OPENCODE && !named.includes(OPENCODE);
}

/** `missingSeats: "replace"`. A seat that nothing can replace stays as it is. */
async function replaceUnavailable(seating: Seating, config: Config, machine: Machine): Promise<Reseated> {
  const { models = [], localOnly } = config;
  const hasOpencode = !machine.whyMissing(OPENCODE);
  const usesOpencode = modelsOf(allSeats(seating)).some(isOnOpencode);
  const [clis, connection] = await Promise.all([machine.clis(), usesOpencode ? machine.opencode() : {}]);
  const causeOf = (model: string) => whyUnavailable(model, clis, hasOpencode ? connection : undefined);
  const available = (specs: string[]): string[] => specs.filter((spec) => !causeOf(spec));

  // A list of `models` that all work here is this person's own choice, so no other CLI is added to it.
  const isOwnList = models.length > 0 && available(models).length === models.length;
  const spares = [...available(models), ...(isOwnList || localOnly ? [] : readyClis(clis))];
  const replaced = reseat(seating, (seat) => {
    if (seat.model === HOST || lacksModel(seat) || !causeOf(seat.model)) return [];
    const candidates = [...available(seat.fallbacks), ...spares];
    return candidates.length > 0 ? candidates : available([OPENCODE]);
  });

  const movesByCause = new Map<string | undefined, string[]>();
  for (const [index, { name, model }] of allSeats(seating).entries()) {
    const replacement = allSeats(replaced)[index]?.model;
    if (replacement === model) continue;
    const cause = causeOf(model);
    movesByCause.set(cause, [...(movesByCause.get(cause) ?? []), `${name} uses ${replacement}`]);
  }
  return { seating: replaced, notices: [...movesByCause].map(([cause, moves]) => `${cause}, so ${moves.join(", ")}.`) };
}

/** Why a model cannot be asked here, as a clause. A model that cannot be checked counts as available. */
function whyUnavailable(spec: string, clis: HarnessStatus[], opencode: Connection | undefined): string | undefined {
  const { harness, model } = parseModel(spec);
  if (harness !== OPENCODE) {
    const status = clis.find(({ name }) => name === harness);
    if (status?.path === undefined) return `${harness} is not installed`;
    if (status.problem) return `${harness} does not start`;
    return status.login === "logged-out" ? `${harness} is logged out` : undefined;
  }
  if (!opencode) return "OpenCode is not installed";
  if (!opencode.models) return undefined;
  if (model === undefined) return opencode.default ? undefined : "OpenCode has no model";
  const provider = providerOf(spec);
  const isConnected = opencode.models.some(({ id }) => providerOf(id) === provider);
  return isConnected ? undefined : `${provider} is not connected in OpenCode`;
}

function moveToInstalledFallbacks(seating: Seating, hasChair: boolean, machine: Machine): Reseated {
  const asked = seatsToAsk(seating, hasChair);
  const notices: string[] = [];
  function move(seat: Seat): Seat {
    const missing = asked.includes(seat) ? machine.whyMissing(seat.model) : undefined;
    if (!missing) return seat;
    const fallback = seat.fallbacks.find((model) => !machine.whyMissing(model));
    if (!fallback) return seat;
    notices.push(`${seat.name} moved from ${seat.model} to ${fallback}. ${missing.message}`);
    return { ...seat, model: fallback, fallbacks: seat.fallbacks.filter((model) => model !== fallback) };
  }
  return { seating: { seats: seating.seats.map(move), chairSeat: move(seating.chairSeat) }, notices };
}

/** Models of OpenCode's for the open seats. */
interface Picks {
  /** The best goes to the chair. The experts get the others, and then the list goes round. */
  best: string[];
  fallbacks: string[];
  notices: string[];
}

/**
 * Unasked, the code goes only to what the user's own CLI would use. An OpenCode that has a default model comes first,
 * because the other CLIs spend the user's subscriptions.
 */
async function fillOpenSeats(open: Fitted, rules: FitRules, mayUseClis: boolean, machine: Machine): Promise<Fitted> {
  if (machine.whyMissing(OPENCODE)) return mayUseClis ? fillWithClis(open, await machine.clis()) : open;

  const experts = withoutHost(open.seating.seats);
  const namesNoModel = experts.every(lacksModel);
  // With --local-only the picks are local models, which send the code to nobody.
  const wantsLocal = rules.config.localOnly && namesNoModel && !machine.hasChosenDefault();
  let picks = rules.wantsFree || wantsLocal ? await pickFreeModels(experts.length, rules.config, machine) : undefined;
  const connection = await machine.opencode();
  if (connection.error) return withFault(open, new ConsiliumError(connection.error));
  if (!connection.models) return open;
  if (!picks && rules.wantsFree) {
    return withFault(
      open,
      new ConsiliumError("OpenCode has no free model to use. `consilium init --free` says how to get one."),
    );
  }
  // Naming the default makes the run record it, and keeps OpenCode from choosing another.
  if (!picks && connection.default !== undefined) {
    const notices = namesNoModel && !rules.config.localOnly ? [whoIsBilled(connection.default, connection)] : [];
    picks = { best: [connection.default], fallbacks: [], notices };
  }
  if (!picks) {
    if (mayUseClis) return fillWithClis(open, await machine.clis(), NO_OPENCODE_MODEL);
    const message = "OpenCode has no model to use. Connect a provider with `opencode auth login`, then try again.";
    return withFault(open, new ConsiliumError(message));
  }

  let seating = withPicks(open.seating, picks);
  const notices = [...picks.notices];
  const mayRefuse = hasOnlyFreeTier(connection) && !machine.hasChosenDefault();
  const wantsClis = mayUseClis && (mayRefuse || tooFewFamilies(seating.seats, rules.minFamilies));
  const clis = wantsClis ? readyClis(await machine.clis()) : [];
  // OpenCode's own free tier may refuse read-only experts. Without these fallbacks nobody would answer.
  if (mayRefuse && clis.length > 0) {
    seating = withPicks(open.seating, { ...picks, fallbacks: [...picks.fallbacks, ...clis] });
    notices.push(`If OpenCode's free models fail, this run uses ${onOwnAccount(clis)}.`);
  }
  const movable = experts.filter(lacksModel).map(({ name }) => name);
  const mixed = addFamilies(seating, movable, clis, rules.minFamilies);
  return { ...open, seating: mixed.seating, notices: [...notices, ...mixed.notices] };
}

export const PAY_NOTHING = "To pay nothing, seat OpenCode's free models: `consilium init --free`.";

function whoIsBilled(model: string, { models }: Connection): string {
  const opening = `No model is configured, so this run uses OpenCode's default, ${model}`;
  // OpenCode 1.19 also calls a model free whose price it does not know, so only its own tier is taken at its word.
  const isFree = providerOf(model) === OPENCODE && models?.find(({ id }) => id === model)?.free;
  if (isFree) return `${opening}, which is free. ${PRIVACY_NOTE} \`consilium init --free\` seats models that differ.`;
  return `${opening}. Any cost is billed to your ${providerOf(model)} account. ${PAY_NOTHING}`;
}

function withFault(fitted: Fitted, error: ConsiliumError): Fitted {
  return { ...fitted, faults: [...fitted.faults, { error }] };
}

/** More than `init` keeps, because no model has been tested and a whole provider may refuse. */
const FREE_FALLBACKS = 6;

/** Undefined where no free model is worth asking. */
async function pickFreeModels(experts: number, { localOnly }: Config, machine: Machine): Promise<Picks | undefined> {
  const { ranked, connection } = await machine.freeModels();
  if (!connection.models) return undefined;
  const offered = ranked.filter(({ available, trackRecord }) => available && !trackRecord?.sidelined);
  const remote = await machine.nonLocal(offered.map(({ id }) => id));
  const usable = localOnly ? offered.filter(({ id }) => !remote.has(id)) : offered;
  const picked = pickModels(usable, experts + 1 + FREE_FALLBACKS).map(({ id }) => id);
  const best = picked.slice(0, experts + 1);
  const [chair, ...others] = best;
  if (chair === undefined) return undefined;

  const seated = [...others, chair].slice(0, experts);
  const sentences = [
    `No model is configured, so this run uses free ones: ${seated.join(", ")}, and ${chair} as chair.`,
  ];
  if (picked.some((id) => remote.has(id))) sentences.push(PRIVACY_NOTE);
  sentences.push("`consilium init --free` tests models and keeps the choice.");
  return { best, fallbacks: [...picked.slice(best.length), ...best], notices: [sentences.join(" ")] };
}

function withPicks({ seats, chairSeat }: Seating, { best, fallbacks }: Picks): Seating {
  function fill(seat: Seat, rank: number): Seat {
    if (!lacksModel(seat)) return seat;
    const model = withVariantOf(seat, best[rank % best.length] ?? OPENCODE);
    return { ...seat, model, fallbacks: [...new Set([...seat.fallbacks, ...fallbacks])] };
  }
  return { seats: seats.map((seat, index) => fill(seat, index + 1)), chairSeat: fill(chairSeat, 0) };
}

function fillWithClis(open: Fitted, statuses: HarnessStatus[], opencodeProblem?: string): Fitted {
  const clis = readyClis(statuses);
  if (clis.length === 0) return withFault(open, noCliReady(statuses, opencodeProblem));
  const seating = reseat(open.seating, (seat) => (lacksModel(seat) ? clis : []));
  const moved = allSeats(seating).filter((seat) => !allSeats(open.seating).includes(seat));
  const used = [...new Set(moved.map(({ model }) => withoutVariant(model)))];
  const notices = [
    `This run uses ${onOwnAccount(used)}. Choose others with -m, or save a choice with \`consilium init\`. ${PAY_NOTHING}`,
    ...unreadyClis(statuses).map((line) => `Left out ${line}`),
  ];
  return { ...open, seating, unpicked: seating, notices };
}

function onOwnAccount(clis: string[]): string {
  return `${new Intl.ListFormat("en-GB").format(clis)}, on your own ${clis.length > 1 ? "accounts" : "account"}`;
}

export const ADD_A_FAMILY = "Log in to another agent CLI, or name models of other families with -m.";

export function tooFewFamilies(seats: Seat[], minFamilies = 0): string | undefined {
  const families = familiesOf(seats);
  if (families.length >= minFamilies) return undefined;
  return `"review.minFamilies" is ${minFamilies}, but the experts are only of ${families.join(", ")}.`;
}

function familiesOf(seats: Seat[]): string[] {
  return [...new Set(withoutHost(seats).map(({ model }) => modelFamily(model)))];
}

/** Moves seats that repeat a family to CLIs of other families, until there are enough. Only `movable` seats change. */
function addFamilies(seating: Seating, movable: string[], clis: string[], minFamilies = 0): Reseated {
  const { seats } = seating;
  const present = familiesOf(seats);
  const repeating = seats.filter(({ name, model }, index) => {
    const earlier = familiesOf(seats.slice(0, index));
    return movable.includes(name) && earlier.includes(modelFamily(model));
  });
  const wanted = Math.max(0, Math.min(minFamilies - present.length, repeating.length));
  const added = clis.filter((name) => !present.includes(modelFamily(name))).slice(0, wanted);
  if (added.length === 0) return { seating, notices: [] };
  const moving = repeating.slice(-added.length);
  return {
    seating: reseat(seating, (seat) => (moving.includes(seat) ? added : [])),
    notices: [`"review.minFamilies" is ${minFamilies}, so this run also uses ${onOwnAccount(added)}.`],
  };
}

/** Moves each seat that has candidates to the one whose family has the fewest seats. The rest become its fallbacks. */
function reseat({ seats, chairSeat }: Seating, candidatesFor: (seat: Seat) => string[]): Seating {
  const staying = withoutHost(seats).filter((seat) => candidatesFor(seat).length === 0);
  const taken = staying.map(({ model }) => model);
  const seatsOfFamily = (spec: string) => taken.filter((each) => modelFamily(each) === modelFamily(spec)).length;
  const seatsOfModel = (spec: string) => taken.filter((each) => withoutVariant(each) === withoutVariant(spec)).length;
  const byFewestSeats = (a: string, b: string): number =>
    seatsOfFamily(a) - seatsOfFamily(b) || seatsOfModel(a) - seatsOfModel(b);

  function move(seat: Seat): Seat {
    const candidates = candidatesFor(seat);
    // The chair has no vote, so it takes the first candidate whatever its family.
    const [model] = seat === chairSeat ? candidates : [...candidates].sort(byFewestSeats);
    if (model === undefined) return seat;
    taken.push(model);
    const others = [...new Set([...seat.fallbacks, ...candidates])];
    const fallbacks = others.filter((each) => each !== model && each !== seat.model);
    // An open seat has the config's variant, which is for every model. Any other variant belonged to the old model.
    return { ...seat, model: lacksModel(seat) ? withVariantOf(seat, model) : model, fallbacks };
  }
  return { seats: seats.map(move), chairSeat: move(chairSeat) };
}

function withVariantOf(seat: Seat, model: string): string {
  return formatModel({ variant: parseModel(seat.model).variant, ...parseModel(model) });
}

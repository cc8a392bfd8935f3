// Gives each seat of a plan a model by name, on a harness that is installed.

import { OPENCODE, parseModel, withoutVariant } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import type { Harness, Harnesses } from "../../harness/harness.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../engine/lookups.ts";
import type { RunPlan, Seat } from "../plan.ts";
import { HOST } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import type { Warning } from "../result.ts";
import { warningsOf } from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { citingOrigin } from "../workspace.ts";
import { ADD_A_FAMILY, allowsOtherClis, type Fitted, tooFewFamilies } from "./fit-council.ts";
import type { ModelLookup } from "./models.ts";
import { lacksModel } from "./models.ts";

interface NamingScope extends ModelLookup {
  workspace: Workspace;
  config: Config;
  dry?: boolean;
}

export async function nameModels(
  draft: RunPlan,
  request: RunRequest,
  scope: NamingScope,
): Promise<{ plan: RunPlan; warnings: Warning[] }> {
  const { plan, warnings } = await fitSeats(draft, request, scope);
  return {
    plan: {
      ...draft,
      ...plan,
      settings: draft.settings,
      seats: plan.seats.map((seat) => withLookupsForReading(seat, scope)),
    },
    warnings,
  };
}

interface Draft extends Pick<RunPlan, "seats" | "chairSeat" | "hasChair"> {
  settings: Pick<RunPlan["settings"], "tools" | "maxCost" | "session"> & { review?: { minFamilies?: number } };
}

export async function fitSeats(
  draft: Draft,
  request: RunRequest,
  scope: NamingScope,
): Promise<{ plan: Draft; warnings: Warning[] }> {
  const { workspace, config, harnesses } = scope;
  for (const model of modelsOf(draft)) citingOrigin(workspace.modelOrigins, model, () => harnessOf(model, harnesses));

  let plan = draft;
  const warnings: Warning[] = [];
  const apply = ({ seating, notices }: Fitted): void => {
    plan = { ...plan, seats: seating.seats, chairSeat: seating.chairSeat };
    warnings.push(...warningsOf("seating", notices));
  };
  const isFromConfig = !request.models?.length && !request.seating;
  if (isFromConfig && config.missingSeats === "replace") apply(await (await autoCouncil()).replaceSeats(plan, scope));

  const onInstalled = (seat: Seat): Seat => {
    const missing = seatsToAsk(plan).includes(seat) && whyMissing(seat.model, harnesses);
    const fallback = missing && seat.fallbacks.find((model) => !whyMissing(model, harnesses));
    if (!fallback) return seat;
    warnings.push({
      code: "fallback",
      message: `${seat.name} moved from ${seat.model} to ${fallback}. ${missing.message}`,
    });
    return { ...seat, model: fallback, fallbacks: seat.fallbacks.filter((model) => model !== fallback) };
  };
  plan = { ...plan, seats: plan.seats.map(onInstalled), chairSeat: onInstalled(plan.chairSeat) };

  const mayUseClis = isFromConfig && allowsOtherClis(config);
  for (const seat of seatsToAsk(plan)) {
    const missing = !(mayUseClis && lacksModel(seat)) && whyMissing(seat.model, harnesses);
    if (!missing) continue;
    if (!scope.dry) throw isFromConfig && !request.previous ? await offerOthers(missing, seat, scope) : missing;
    warnings.push({ code: "harness", message: missing.message });
    if (parseModel(seat.model).harness === OPENCODE) return { plan, warnings };
  }

  if (seatsToAsk(plan).some(lacksModel)) {
    const readOnly = request.overrides?.runs?.save === false;
    const minFamilies = plan.settings.review?.minFamilies;
    apply(await (await autoCouncil()).fillSeats(plan, scope, { mayUseClis, readOnly, minFamilies }));
    // Only a dry run gets this far with nobody to ask.
    if (seatsToAsk(plan).some(lacksModel)) return { plan, warnings };
  }
  assertFamilies(plan);
  if (config.localOnly) {
    const { assertLocal } = await import("./local-only.ts");
    await assertLocal(scope, modelsOf(plan));
  }
  warnings.push(...harnessWarnings(plan, harnesses), ...warningsOf("weak-council", [oneModelOnly(plan)]));
  return { plan, warnings };
}

/** Loaded only by a run that needs it, since it brings the catalog with it. */
const autoCouncil = () => import("./auto-council.ts");

function assertFamilies({ seats, settings }: Draft): void {
  const shortage = tooFewFamilies(seats, settings.review?.minFamilies);
  if (shortage) throw new UsageError(`${shortage} Nobody was asked. ${ADD_A_FAMILY}`);
}

/** A member that is to read, on a harness that cannot be held to reading, gets look-ups in its place. */
function withLookupsForReading(seat: Seat, { tools, harnesses }: ModelLookup): Seat {
  const cannotRead = (model: string): boolean => harnessOf(model, harnesses).enforce(tools).tools !== "read";
  const needsThem = tools === "read" && seat.model !== HOST && [seat.model, ...seat.fallbacks].some(cannotRead);
  return needsThem ? { ...seat, lookups: DEFAULT_LOOKUP_ROUNDS } : seat;
}

function seatsToAsk({ seats, chairSeat, hasChair }: Draft): Seat[] {
  return [...seats, ...(hasChair ? [chairSeat] : [])].filter((seat) => seat.model !== HOST);
}

/** Every model that may be asked, fallbacks included. */
function modelsOf(plan: Draft): string[] {
  return [...new Set(seatsToAsk(plan).flatMap((seat) => [seat.model, ...seat.fallbacks]))];
}

function harnessOf(model: string, harnesses: Harnesses): Harness {
  return harnesses.get(parseModel(model).harness);
}

function whyMissing(model: string, harnesses: Harnesses): ConsiliumError | undefined {
  try {
    harnessOf(model, harnesses).assertInstalled();
    return undefined;
  } catch (error) {
    if (error instanceof ConsiliumError) return error;
    throw error;
  }
}

/** A seat that a config names is never replaced unasked, since the replacement spends the user's own account. */
async function offerOthers(missing: ConsiliumError, seat: Seat, scope: NamingScope): Promise<ConsiliumError> {
  const { installedHarnesses } = await import("../../harness/inspect.ts");
  const others = installedHarnesses(scope.workspace);
  const origin = scope.workspace.modelOrigins.get(withoutVariant(seat.model));
  const lines = [
    origin && `${origin} asks for ${seat.model}.`,
    missing.message,
    others.length > 0 &&
      !scope.config.localOnly &&
      `Or use what you have: add ${others.map((name) => `-m ${name}`).join(" ")}, or run \`consilium init --personal\`.`,
  ];
  return new ConsiliumError(lines.filter(Boolean).join("\n"));
}

function harnessWarnings(plan: Draft, harnesses: Harnesses): Warning[] {
  const { tools, maxCost, session } = plan.settings;
  const models = modelsOf(plan);
  const unseen = maxCost === undefined ? [] : models.filter((model) => !harnessOf(model, harnesses).reportsCost);
  const sessionless = session === undefined ? [] : models.filter((model) => parseModel(model).harness !== OPENCODE);
  return [
    ...warningsOf(
      "harness",
      models.map((model) => harnessOf(model, harnesses).enforce(tools).warning),
    ),
    ...warningsOf(
      "harness",
      models.map((model) => harnessOf(model, harnesses).billingWarning),
    ),
    ...warningsOf("cost-unknown", [
      unseen.length > 0 && `--max-cost cannot see the cost of ${unseen.join(", ")}, so it does not limit that.`,
    ]),
    ...warningsOf("harness", [
      sessionless.length > 0 &&
        `--session applies to OpenCode alone, not to ${sessionless.join(", ")}. Use --continue for a follow-up.`,
    ]),
  ];
}

function oneModelOnly({ seats }: Draft): string | undefined {
  const [only, ...others] = new Set(seats.map((seat) => withoutVariant(seat.model)));
  if (seats.length < 2 || others.length > 0) return undefined;
  return (
    `Every expert is ${only}, and one model is a weak council: it shares its own blind spots. ` +
    (parseModel(only ?? "").harness === OPENCODE
      ? "Name several models or agent CLIs with -m, or run `consilium init --free`."
      : "Add a second agent CLI, or name several models with -m.")
  );
}

// Gives each seat of a plan a model by name, on a harness that is installed.

import { citingOrigin } from "../config/model-origins.ts";
import type { Config } from "../config/schema.ts";
import type { Workspace } from "../config/workspace.ts";
import { OPENCODE, parseModel, withoutVariant } from "../domain/model.ts";
import type { RunPlan, Seat } from "../domain/run.ts";
import { HOST } from "../domain/run.ts";
import type { Warning } from "../domain/warning.ts";
import { warningsOf } from "../domain/warning.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../engine/lookups.ts";
import type { ModelLookup } from "../engine/models.ts";
import { lacksModel, withDefaultModel, withPicked } from "../engine/models.ts";
import type { RunRequest } from "../engine/request.ts";
import type { Harness, Harnesses } from "../harness/harness.ts";
import { ConsiliumError } from "../platform/errors.ts";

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
  const { workspace, config, harnesses } = scope;
  for (const model of modelsOf(draft)) citingOrigin(workspace.modelOrigins, model, () => harnessOf(model, harnesses));

  const warnings: Warning[] = [];
  const onInstalled = (seat: Seat): Seat => {
    const missing = seatsToAsk(draft).includes(seat) && whyMissing(seat.model, harnesses);
    const fallback = missing && seat.fallbacks.find((model) => !whyMissing(model, harnesses));
    if (!fallback) return seat;
    warnings.push({
      code: "fallback",
      message: `${seat.name} moved from ${seat.model} to ${fallback}. ${missing.message}`,
    });
    return { ...seat, model: fallback, fallbacks: seat.fallbacks.filter((model) => model !== fallback) };
  };
  let plan = { ...draft, seats: draft.seats.map(onInstalled), chairSeat: onInstalled(draft.chairSeat) };
  for (const { model } of seatsToAsk(plan)) {
    const missing = whyMissing(model, harnesses);
    if (!missing) continue;
    const lacksOpencode = parseModel(model).harness === OPENCODE;
    if (!scope.dry) throw lacksOpencode && !request.models?.length ? await offerOthers(missing, workspace) : missing;
    warnings.push({ code: "harness", message: missing.message });
    if (lacksOpencode) return { plan, warnings };
  }

  const experts = plan.seats.filter((seat) => seat.model !== HOST);
  if (experts.every(lacksModel)) {
    const { pickFreeCouncil } = await import("../setup/auto-council.ts");
    const readOnly = request.overrides?.runs?.save === false;
    const picked = await pickFreeCouncil(scope, experts.length, { localOnly: config.localOnly, readOnly });
    if (picked) plan = { ...plan, ...withPicked(plan, picked) };
    warnings.push(...warningsOf("seating", [picked?.notice]));
  }
  if (seatsToAsk(plan).some(lacksModel)) plan = { ...plan, ...(await withDefaultModel(plan, scope)) };
  plan = { ...plan, seats: plan.seats.map((seat) => withLookupsForReading(seat, scope)) };
  if (config.localOnly) {
    const { assertLocal } = await import("../setup/local-only.ts");
    await assertLocal(scope, modelsOf(plan));
  }
  return {
    plan,
    warnings: [...warnings, ...harnessWarnings(plan, harnesses), ...warningsOf("weak-council", [oneModelOnly(plan)])],
  };
}

/** A member that is to read, on a harness that cannot be held to reading, gets look-ups in its place. */
function withLookupsForReading(seat: Seat, { tools, harnesses }: ModelLookup): Seat {
  const cannotRead = (model: string): boolean => harnessOf(model, harnesses).enforce(tools).tools !== "read";
  const needsThem = tools === "read" && seat.model !== HOST && [seat.model, ...seat.fallbacks].some(cannotRead);
  return needsThem ? { ...seat, lookups: DEFAULT_LOOKUP_ROUNDS } : seat;
}

function seatsToAsk({ seats, chairSeat, hasChair }: RunPlan): Seat[] {
  return [...seats, ...(hasChair ? [chairSeat] : [])].filter((seat) => seat.model !== HOST);
}

/** Every model that may be asked, fallbacks included. */
function modelsOf(plan: RunPlan): string[] {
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

/** Without OpenCode, the other CLIs are offered and not used: they spend a subscription. */
async function offerOthers(missing: ConsiliumError, workspace: Workspace): Promise<ConsiliumError> {
  const { installedHarnesses } = await import("../harness/inspect.ts");
  const others = installedHarnesses(workspace);
  if (others.length === 0) return missing;
  return new ConsiliumError(
    `${missing.message}\nOr use what is here, at the cost of your plan with each: add ` +
      `${others.map((name) => `-m ${name}`).join(" ")}, or run \`consilium init\` to keep that council.`,
  );
}

function harnessWarnings(plan: RunPlan, harnesses: Harnesses): Warning[] {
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

function oneModelOnly({ seats }: RunPlan): string | undefined {
  const [only, ...others] = new Set(seats.map((seat) => withoutVariant(seat.model)));
  if (seats.length < 2 || others.length > 0) return undefined;
  return (
    `Every expert is ${only}, and one model is a weak council: it shares its own blind spots. ` +
    "Name several with -m, or run `consilium init --free`."
  );
}

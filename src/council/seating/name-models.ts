// Seats a plan that the planner has drafted.
import { parseModel } from "../../config/model-names.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../engine/lookups.ts";
import { HOST, type RunPlan, type Seat } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import type { Warning } from "../result.ts";
import { citingOrigin } from "../workspace.ts";
import { fitCouncil } from "./fit-council.ts";
import { inspectMachine } from "./machine.ts";
import { acceptCouncil, type SeatingScope } from "./seating.ts";
import { modelsOf, seatsToAsk } from "./seats.ts";

export async function nameModels(
  draft: RunPlan,
  request: RunRequest,
  scope: SeatingScope,
): Promise<{ plan: RunPlan; warnings: Warning[] }> {
  const { harnesses, tools } = scope;
  const machine = inspectMachine(scope, { readOnly: request.overrides?.runs?.save === false });
  const needs = { hasChair: draft.hasChair === true, minFamilies: draft.settings.review?.minFamilies };
  for (const model of modelsOf(seatsToAsk(draft, needs.hasChair))) {
    citingOrigin(scope.workspace.modelOrigins, model, () => machine.assertKnown(model));
  }
  const rules = { ...needs, config: scope.config, isFromConfig: !request.models?.length && !request.previous };
  const chosen = { ...(await fitCouncil(draft, rules, machine)), draft: { ...draft, warnings: [] } };
  const asked = request.previous ? { ...request, seating: draft } : request;
  const { seats, chairSeat, warnings } = await acceptCouncil(chosen, asked, needs, scope, machine);
  const cannotRead = (model: string) => harnesses.get(parseModel(model).harness).enforce(tools).tools !== "read";
  const withLookups = (seat: Seat): Seat =>
    tools === "read" && seat.model !== HOST && [seat.model, ...seat.fallbacks].some(cannotRead)
      ? { ...seat, lookups: DEFAULT_LOOKUP_ROUNDS }
      : seat;
  return { plan: { ...draft, seats: seats.map(withLookups), chairSeat }, warnings };
}

// Seats the council of a run.
import type { Config, ToolLevel } from "../../config/schema.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { UsageError } from "../../platform/errors.ts";
import type { Seat } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import { type SmartExpertsReport, type Warning, warningsOf } from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { findMembers } from "./members.ts";
import { fitSeats } from "./name-models.ts";
import { assignSeats, chooseExperts, seatAgain } from "./seats.ts";
import { selectSmartExperts } from "./smart-experts.ts";

export { familyOf, inputPrices, type ModelLookup, smallestWindow } from "./models.ts";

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

export interface SeatingScope {
  workspace: Workspace;
  /** The workspace's, with the preset and the flags applied. */
  config: Config;
  harnesses: Harnesses;
  signal: AbortSignal;
  tools: ToolLevel;
  /** Nobody will be asked, so having nobody to ask is only a warning. */
  dry?: boolean;
}

/** Gives every seat a model by name, on a harness that is installed. Asks no model. */
export async function seatCouncil(asked: RunRequest, needs: SeatingNeeds, scope: SeatingScope): Promise<Seated> {
  const { workspace, config, tools, signal } = scope;
  try {
    const found = needs.hasRoles || asked.seating ? undefined : await findMembers(workspace, asked, scope);
    const request = found ? { ...asked, models: found.models } : asked;
    const draft = draftSeating(request, needs, workspace, config);
    const settings = { tools, maxCost: config.maxCost, session: config.session, review: needs };
    const { plan, warnings } = await fitSeats({ ...draft, hasChair: needs.hasChair, settings }, request, scope);
    return {
      ...draft,
      seats: plan.seats,
      chairSeat: plan.chairSeat,
      warnings: [...warningsOf("seating", found?.notices ?? []), ...draft.warnings, ...warnings],
    };
  } catch (error) {
    // A cancelled search for models fails in its harness's words, as if something were wrong with it.
    throw signal.aborted ? signal.reason : error;
  }
}

/** The council that the request and the config describe. Starts nothing, so a seat may still lack a model. */
export function draftSeating(request: RunRequest, needs: SeatingNeeds, workspace: Workspace, config: Config): Seated {
  const seated = request.seating
    ? { ...seatAgain(request.seating, request, config), warnings: [] }
    : seatConfigured(request, needs, workspace, config);
  const quorum = request.overrides?.quorum ?? 0;
  if (quorum > seated.seats.length) {
    throw new UsageError(`A quorum of ${quorum} cannot be reached by ${seated.seats.length} experts. Lower --quorum.`);
  }
  return seated;
}

function seatConfigured(request: RunRequest, needs: SeatingNeeds, workspace: Workspace, config: Config): Seated {
  const { task, paths, hasRoles } = needs;
  const chosen = chooseExperts(config, request.experts);
  const smart = config.smartExperts && hasRoles ? selectSmartExperts(chosen, task, paths) : undefined;
  const asked = { ...request, task, previous: undefined };
  const seating = assignSeats(smart?.selected ?? chosen, config, asked, workspace, hasRoles);
  const notices = unseatedBy(request, config);
  if (!smart) return { ...seating, warnings: warningsOf("seating", notices) };

  const { selected, ...smartExperts } = smart;
  if (smart.dropped.length > 0) {
    const names = selected.map(({ name }) => name).join(", ");
    notices.unshift(`Smart experts seated ${names} and dropped ${smart.dropped.join(", ")}.`);
  }
  return { ...seating, warnings: warningsOf("seating", notices), smartExperts };
}

/** A built-in preset fits any council by filtering, but in the user's own a name that matches nobody is a slip. */
function unseatedBy({ preset, experts }: RunRequest, config: Config): string[] {
  const wanted = preset === undefined || experts ? [] : (config.presets?.[preset]?.experts ?? []);
  return wanted
    .filter((name) => !config.experts.some((expert) => expert.name === name))
    .map((name) => `The preset "${preset}" names "${name}", who is not one of the council's experts.`);
}

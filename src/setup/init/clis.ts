// `init` for a council of the agent CLIs that are ready. They are not probed, since each call would spend the user's plan.
import type { JsoncEdit } from "../../config/edit-jsonc.ts";
import { LOCAL_CONFIG_NAME } from "../../config/load.ts";
import { modelOf, OPENCODE } from "../../config/model-names.ts";
import { inspectMachine, readyClis, unreadyClis, waysToStart } from "../../council/seating/machine.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { type Draft, type InitOptions, joinDrafts, type Targets } from "./draft.ts";
import { draftFallbacks, readCurrentSeats } from "./seating.ts";

/** Writes `models` and no experts, so a review still seats each model once. */
export async function draftClis(scope: Scope, targets: Targets, options: InitOptions): Promise<Draft> {
  const machine = inspectMachine(scope);
  const statuses = await machine.clis();
  const ready = readyClis(statuses);
  const usesOpencode = ready.length === 0 && options.personal && !machine.whyMissing(OPENCODE);
  const models = usesOpencode ? [OPENCODE] : ready;
  if (models.length === 0) {
    throw new ConsiliumError(`No agent CLI is ready, so nothing was written. ${waysToStart(statuses)}`);
  }

  const seating = readCurrentSeats(scope.workspace, targets, options.force);
  const { layer } = seating;
  const named = [
    ...(layer.experts ?? []).map((seat, index) => ({ seat, name: seat.name, path: ["experts", index] })),
    { seat: layer.chair ?? {}, name: "chair", path: ["chair"] },
  ].filter(({ seat }) => modelOf(seat));
  const kept = options.force ? undefined : layer.models;
  const seats = [{ name: "models", model: (kept ?? models).join(", "), kept: kept !== undefined }];
  const consiliumEdits: JsoncEdit[] = kept ? [] : [{ path: ["models"], value: models }];
  // A project's file is committed, and a teammate may have other CLIs.
  const isShared = !options.global && !options.personal;
  if (isShared && !layer.missingSeats) consiliumEdits.push({ path: ["missingSeats"], value: "replace" });
  for (const { seat, name, path } of named) {
    if (options.force) {
      consiliumEdits.push(
        { path: [...path, "model"], value: undefined },
        { path: [...path, "harness"], value: undefined },
      );
    } else {
      seats.push({ name, model: modelOf(seat) ?? "", kept: true });
    }
  }

  const warnings = unreadyClis(statuses).map((line) => `Left out ${line}`);
  if (ready.length === 1) warnings.push(`Only ${ready[0]} is ready, and one model is a weak council.`);
  const notes = ["Each run spends your plan with these CLIs."];
  if (options.personal) notes.push(`Keep ${LOCAL_CONFIG_NAME} out of git: add it to .gitignore.`);
  const fallbacks = kept ? {} : draftFallbacks(seating, models.length > 1 ? models : [], options);
  return joinDrafts({ consiliumEdits, seats, warnings, notes }, fallbacks);
}

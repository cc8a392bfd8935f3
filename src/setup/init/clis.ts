// `init` for a council of the agent CLIs that are ready. They are not probed, since each call would spend the user's plan.
import { LOCAL_CONFIG_NAME } from "../../config/load.ts";
import { modelOf, OPENCODE } from "../../config/model-names.ts";
import { isOpencodeInstalled } from "../../council/seating/connected.ts";
import { readyClis, unreadyClis, waysToStart } from "../../council/seating/ready-clis.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { inspectHarnesses } from "../../harness/inspect.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { type Draft, type InitOptions, joinDrafts, type Targets } from "./draft.ts";
import { draftFallbacks, readCurrentSeats } from "./seating.ts";

/** Writes `models` and no experts, so a review still seats each model once. */
export async function draftClis(scope: Scope, targets: Targets, options: InitOptions): Promise<Draft> {
  const { workspace, signal } = scope;
  const statuses = await inspectHarnesses(workspace, signal);
  signal?.throwIfAborted();
  const ready = readyClis(statuses);
  const models = ready.length === 0 && options.personal && isOpencodeInstalled(scope) ? [OPENCODE] : ready;
  if (models.length === 0) {
    throw new ConsiliumError(`No agent CLI is ready, so nothing was written. ${waysToStart(statuses)}`);
  }

  const seating = readCurrentSeats(workspace, targets, options.force);
  const { layer } = seating;
  const named = [
    ...(layer.experts ?? []).map((seat, index) => ({ seat, name: seat.name, path: ["experts", index] })),
    { seat: layer.chair ?? {}, name: "chair", path: ["chair"] },
  ].filter(({ seat }) => modelOf(seat));
  const kept = options.force ? undefined : layer.models;
  const cleared = (options.force ? named : []).flatMap(({ path }) =>
    ["model", "harness"].map((key) => ({ path: [...path, key], value: undefined })),
  );
  // A project's file is committed, and a teammate may have other CLIs.
  const isShared = !options.global && !options.personal && !layer.missingSeats;
  return joinDrafts(
    {
      consiliumEdits: [
        ...(kept ? [] : [{ path: ["models"], value: models }]),
        ...(isShared ? [{ path: ["missingSeats"], value: "replace" }] : []),
        ...cleared,
      ],
      seats: [
        { name: "models", model: (kept ?? models).join(", "), kept: kept !== undefined },
        ...(options.force ? [] : named).map(({ name, seat }) => ({ name, model: modelOf(seat) ?? "", kept: true })),
      ],
      warnings: [
        ...unreadyClis(statuses).map((line) => `Left out ${line}`),
        ...(ready.length === 1 ? [`Only ${ready[0]} is ready, and one model is a weak council.`] : []),
      ],
      notes: [
        "Each run spends your plan with these CLIs.",
        ...(options.personal ? [`Keep ${LOCAL_CONFIG_NAME} out of git: add it to .gitignore.`] : []),
      ],
    },
    kept ? {} : draftFallbacks(seating, models.length > 1 ? models : [], options),
  );
}

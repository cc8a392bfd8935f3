// `init` for a council of the other CLIs. They are not probed, since each call would spend the user's plan.

import { inspectHarnesses } from "../../harness/inspect.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import type { Scope } from "../scope.ts";
import { type Draft, type InitOptions, joinDrafts, type Targets } from "./draft.ts";
import { assignModels, draftSpares, frame, readSeating, seatEdits } from "./seating.ts";

export async function draftHarnesses(
  { workspace, signal }: Scope,
  targets: Targets,
  options: InitOptions,
): Promise<Draft> {
  const installed = (await inspectHarnesses(workspace, signal)).filter(({ path, custom }) => path && !custom);
  signal?.throwIfAborted();
  const unusable = installed.filter(({ problem, login }) => problem || login === "logged-out");
  const usable = installed.filter((status) => !unusable.includes(status)).map(({ name }) => name);
  const reasons = unusable.map(
    ({ name, problem, fix }) =>
      `${name} ${problem ? `does not start: ${problem}` : "is not logged in."}${fix ? ` Fix: ${fix}` : ""}`,
  );
  if (usable.length === 0) {
    const next = "`consilium doctor` lists what can be installed.";
    throw new ConsiliumError(["No agent CLI is ready, so nothing was written.", ...reasons, next].join("\n"));
  }

  const seating = readSeating(workspace, targets, options.force);
  // The models of OpenCode's agents are of no use to this council.
  const slots = seating.slots
    .filter(({ path }) => path)
    .map((slot) => (slot.inConfig ? slot : { ...slot, kept: undefined }));
  const harnesses = assignModels(slots, usable);
  const seats = slots.map((slot, index): Partial<Draft> => {
    const harness = harnesses[index];
    return {
      consiliumEdits: harness ? seatEdits(slot, { harness }) : [],
      seats: [{ name: slot.name, model: harness ?? slot.kept ?? "", kept: !harness }],
    };
  });
  const spares = harnesses.some(Boolean) ? draftSpares(seating, usable.length > 1 ? usable : [], options) : {};
  const alone = `Only ${usable[0]} is ready, and one model is a weak council. Give the experts different "model" values.`;
  return joinDrafts(frame(workspace, seating, options), ...seats, spares, {
    warnings: [...reasons, ...(usable.length === 1 ? [alone] : [])],
    notes: ["Each run spends your plan with these CLIs."],
  });
}

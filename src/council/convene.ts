import { recordRun } from "../catalog/track-record.ts";
import type { Run } from "../core/run.ts";
import { RunWriter } from "../runs/writer.ts";
import type { Plan } from "./plan.ts";
import { sit } from "./sit.ts";
import type { SitOptions } from "./sitting.ts";

/** Holds a planned run and keeps it. This is what every front end calls. */
export async function convene(
  { run, config, workspace, resumed }: Plan,
  options: Pick<SitOptions, "harnesses" | "signal" | "onEvent">,
): Promise<Run> {
  // Secrets are found with no model, and `baseline accept` needs the run that found them.
  if (run.status !== "running" && (resumed || run.review?.verdict !== "fail")) return run;
  const writer = new RunWriter(run, { ...workspace, config }, resumed);
  if (run.status !== "running") {
    writer.save();
    writer.finish();
    return run;
  }
  try {
    return await sit(run, { ...options, config, env: workspace.env, save: () => writer.save() });
  } finally {
    const unrecorded = config.runs.save ? recordRun(run, workspace.env) : undefined;
    if (unrecorded) run.warnings.push(unrecorded);
    writer.finish();
  }
}

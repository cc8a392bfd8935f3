import { describeProbe } from "../../council/seating/probe.ts";
import { type Scope, withHarnesses } from "../../council/seating/scope.ts";
import type { Workspace } from "../../council/workspace.ts";
import { log } from "./output.ts";
import { abortOnSignals } from "./signals.ts";

/** For models, init and doctor: Ctrl+C aborts, and each probe is told on stderr as it ends. */
export function withScope<Result>(workspace: Workspace, work: (scope: Scope) => Promise<Result>): Promise<Result> {
  const signal = abortOnSignals(workspace.config.timeouts.shutdown);
  return withHarnesses(workspace, (scope) =>
    work({ ...scope, signal, onProbe: (probe) => log.info(describeProbe(probe)) }),
  );
}

import type { Workspace } from "../../config/workspace.ts";
import { describeProbe } from "../../setup/probe.ts";
import { type Scope, withHarnesses } from "../../setup/scope.ts";
import { log } from "./output.ts";
import { abortOnSignals } from "./signals.ts";

/** For models, init and doctor: Ctrl+C aborts, and each probe is told on stderr as it ends. */
export function withScope<Result>(workspace: Workspace, work: (scope: Scope) => Promise<Result>): Promise<Result> {
  const signal = abortOnSignals(workspace.config.timeouts.shutdown);
  return withHarnesses(workspace, (scope) =>
    work({ ...scope, signal, onProbe: (probe) => log.info(describeProbe(probe)) }),
  );
}

// Completes a request for a review.

import type { Baseline } from "../../config/baseline.ts";
import { BASELINE_FILE, baselinePath, parseBaseline, readBaseline } from "../../config/baseline.ts";
import type { Workspace } from "../../config/workspace.ts";
import type { ContextRequest } from "../../domain/brief.ts";
import { DEFAULT_SEVERITY } from "../../domain/review.ts";
import type { RunRequest } from "../../engine/request.ts";

/**
 * Fills in the gate, from `overrides.review` over the config, and the baseline.
 * With nothing named to read, it takes every uncommitted change. `task` is an optional focus.
 */
export async function withGateAndBaseline(
  asked: RunRequest,
  workspace: Workspace,
  signal?: AbortSignal,
): Promise<RunRequest> {
  const { change, files = [], piped } = asked.context ?? {};
  const isNamed = change !== undefined || files.length > 0 || piped !== undefined;
  const context: ContextRequest = { ...asked.context, change: isNamed ? change : { kind: "uncommitted" } };
  const [given, configured] = [asked.overrides?.review, workspace.config.review];
  const failOn = given?.failOn ?? configured?.failOn;
  const baseline = await baselineFor(workspace, context, signal);
  const review = {
    severity: failOn ?? DEFAULT_SEVERITY,
    gate: failOn !== undefined,
    minAgree: given?.minAgree ?? configured?.minAgree,
    accepted: Object.keys(baseline),
    acceptedClaims: baseline,
  };
  return { ...asked, context, review };
}

/** An untrusted change could accept its own findings, so only the baseline of its base counts. */
async function baselineFor(
  { cwd, env, untrusted }: Workspace,
  { change }: ContextRequest,
  signal: AbortSignal | undefined,
): Promise<Baseline> {
  if (!untrusted) return readBaseline(baselinePath(cwd));
  const { readAtBase } = await import("../../repo/base-ref.ts");
  const base = await readAtBase(change, { cwd, env, signal });
  const text = await base?.read(BASELINE_FILE);
  return text === undefined ? {} : parseBaseline(text, `${BASELINE_FILE} at the base`);
}

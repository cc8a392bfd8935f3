// From a request for a review to its plan: the gate, the baseline, the seats and the history.

import { BASELINE_FILE } from "../config/load.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import type { Planning } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { configFor } from "../council/request.ts";
import type { Warning } from "../council/result.ts";
import { warningsOf } from "../council/result.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import type { ContextRequest } from "../repo/brief.ts";
import { matchesWorkingTree } from "../repo/snapshot.ts";
import type { Baseline } from "./baseline-file.ts";
import { baselinePath, parseBaseline, readBaseline } from "./baseline-file.ts";
import { DEFAULT_SEVERITY } from "./finding.ts";
import { seatEachModelOnce } from "./lenses.ts";
import { recall } from "./memory.ts";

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
  const { tools } = configFor(workspace.config, asked);
  const failOn = given?.failOn ?? configured?.failOn;
  const baseline = await baselineFor(workspace, context, signal);
  const review = {
    severity: failOn ?? DEFAULT_SEVERITY,
    gate: failOn !== undefined,
    minAgree: given?.minAgree ?? configured?.minAgree,
    minFamilies: given?.minFamilies ?? configured?.minFamilies,
    lookups: tools === "none" ? 0 : (given?.lookups ?? configured?.lookups ?? DEFAULT_LOOKUP_ROUNDS),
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
  const { readAtBase } = await import("../repo/base-ref.ts");
  const base = await readAtBase(change, { cwd, env, signal });
  const text = await base?.read(BASELINE_FILE);
  return text === undefined ? {} : parseBaseline(text, `${BASELINE_FILE} at the base`);
}

export async function planReview(draft: RunPlan, planning: Planning): Promise<{ plan: RunPlan; warnings: Warning[] }> {
  const { request, workspace, config, signal } = planning;
  const { brief, settings } = draft;
  const { lookups = 0, minAgree = 0 } = settings.review ?? {};
  const isChosen =
    request.previous || request.experts || request.preset || config.smartExperts || hasOwnExperts(workspace);
  const seats =
    isChosen || draft.seats.length === 0
      ? draft.seats
      : seatEachModelOnce(draft.seats, Math.max(minAgree, settings.quorum ?? 0));
  if (seats.length > 0 && minAgree > seats.length) {
    // Otherwise every expert would be paid for a review that can only be inconclusive.
    throw new UsageError(
      `${minAgree} experts must agree, but the council has ${seats.length}. Seat more, or lower --min-agree ("review.minAgree" in the config).`,
    );
  }

  const place = { cwd: draft.cwd, env: workspace.env, untrusted: workspace.untrusted, signal };
  const readsOtherCode = settings.tools === "read" && !(await matchesWorkingTree(brief, place));
  const plan: RunPlan = {
    ...draft,
    seats: seats.map((seat) => ({ ...seat, lookups })),
    chairSeat: { ...draft.chairSeat, lookups },
    settings: readsOtherCode ? { ...settings, tools: "none" } : settings,
  };
  const warnings = warningsOf("lookup", [
    readsOtherCode &&
      "The files on disk are not the revision under review, so members get no tools to read them. Look-ups read the revision.",
  ]);
  if (request.previous) return { plan, warnings };

  const { recalled, warning } = await recall(plan, planning);
  const unread = new Set([...brief.skipped.map(({ file }) => file), ...(recalled?.reused ?? [])]);
  const isAllReused = recalled?.reused.length && brief.change?.files.every(({ path }) => unread.has(path));
  return {
    plan: { ...plan, seats: isAllReused ? [] : plan.seats, brief: { ...brief, recalled } },
    warnings: [...warnings, ...warningsOf("history", [warning])],
  };
}

/** Experts that a config names, or agents of the user's that were discovered. */
function hasOwnExperts({ expertsConfigured, config, agents }: Workspace): boolean {
  return (
    expertsConfigured ||
    config.experts.some(({ name }) => agents.some((agent) => agent.name === name && !agent.disabled))
  );
}

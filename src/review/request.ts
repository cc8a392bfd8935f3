// From a request for a review to its plan: the gate, the baseline, the seats and the history.

import { isDeepStrictEqual } from "node:util";
import { BASELINE_FILE } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import type { Draft, Material, Planner } from "../council/mode.ts";
import type { Seat } from "../council/plan.ts";
import { reviewTask } from "../council/prompts.ts";
import type { RunRequest } from "../council/request.ts";
import { hasContext } from "../council/runs/material.ts";
import { allSeats, lacksModel, type Seating, withUniqueNames } from "../council/seating/seats.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import { readAtBase } from "../repo/branch.ts";
import type { Attachment } from "../repo/brief.ts";
import type { ContextRequest } from "../repo/change-source.ts";
import { REVIEWED_BEFORE } from "../repo/fit.ts";
import { admitTask } from "../repo/gather.ts";
import type { SizedChange } from "../repo/read-change.ts";
import { isUnreviewed } from "../repo/skip.ts";
import { hunksWithFunctions } from "../repo/whole-functions.ts";
import { concludeIfEmpty } from "../report/preview.ts";
import { recallAudit } from "./audit.ts";
import { type Baseline, baselinePath, parseBaseline, readBaseline } from "./baseline.ts";
import { gateOfFailOn, meansBranch, mistakenFocus } from "./defaults.ts";
import { emptyReview } from "./finding.ts";
import type { Recalled, ReviewInput, ReviewOutcome, ReviewRequest } from "./input.ts";
import { linesReadBefore } from "./late-findings.ts";
import { recall, rememberedPaths } from "./memory.ts";
import { LENSES } from "./prompts.ts";
import { recentCouncil } from "./recent-council.ts";

/** With nothing named to read, a review takes what is uncommitted, or else the branch. The task is an optional focus. */
export async function planReview(asked: ReviewRequest, planner: Planner): Promise<Draft<ReviewInput, ReviewOutcome>> {
  const { workspace, config, signal } = planner;
  const context: ContextRequest = hasContext(asked)
    ? { ...asked.context }
    : { ...asked.context, change: { kind: "uncommitted" } };
  const request = { ...asked, context };
  const baseline = await baselineFor(workspace, context, signal);
  const gate = gateFor(config, baseline, planner.tools === "none");

  const reviewRules = config.review?.rules ?? [];
  const checkSize = (change: SizedChange) => refuseIfTooLarge(change, request, gate, planner);
  const options = { example: "consilium review", defaultTask: reviewTask, reviewRules, checkSize };
  const read = await planner.once(`read ${context.change?.kind}`, () => planner.read(request, options));
  const material = await withIntent(read, request.intent, planner);
  if (!hasContext(asked) && (await meansBranch(material, planner))) {
    return planReview({ ...asked, context: { ...context, change: { kind: "branch" } } }, planner);
  }
  if (context.change?.kind === "uncommitted" && request.task.trim()) {
    planner.warn("input", await mistakenFocus(material.task, { ...workspace, signal }));
  }

  const { seats, chairSeat, recalled } = await seatAndRecall(material, request, gate, planner);
  const reused = recalled?.reused ?? [];
  const readBefore = recalled && !request.fresh ? linesReadBefore(material.brief, recalled, workspace) : undefined;
  return {
    material: await planner.once(`widen all but ${reused}`, () => withWholeFunctions(material, reused, planner)),
    seats: isAllReused(material, reused) ? [] : seats,
    chairSeat,
    input: { ...gate, recalled, readBefore },
    unsent: reused.map((file) => ({ file, reason: REVIEWED_BEFORE })),
    outcome: outcomeIfEmpty(material, recalled),
  };
}

async function withWholeFunctions(material: Material, reused: string[], planner: Planner): Promise<Material> {
  const { gathered } = material;
  if (!gathered?.change) return material;
  const { cwd, env, untrusted } = planner.workspace;
  const shownHunks = await hunksWithFunctions(gathered.change, reused, { cwd, env, untrusted, signal: planner.signal });
  return { ...material, gathered: { ...gathered, shownHunks } };
}

/** The recent council stands in only where no expert is asked. Those who are asked are always seated anew. */
async function seatAndRecall(
  material: Material,
  request: ReviewRequest,
  gate: ReviewInput,
  planner: Planner,
): Promise<Seating & { recalled?: Recalled }> {
  const recallFor = ({ seats }: Seating) =>
    material.brief.change
      ? recall({ request, material, seats, gate }, planner)
      : recallAudit(request, material, planner);
  const memory = recentCouncil(request, material.gathered?.paths ?? [], planner);
  const recent = memory?.read();
  const recalled = recent && (await recallFor(recent));
  if (recent && isAllReused(material, recalled?.reused ?? [])) return { ...recent, recalled };

  const seating = await seatReviewers(material, request, gate, planner);
  if (!allSeats(seating).some(lacksModel)) memory?.write(seating);
  // The recent seats have been through JSON, which drops what is undefined.
  const isSame = isDeepStrictEqual(JSON.parse(JSON.stringify(seating.seats)), recent?.seats);
  return { ...seating, recalled: isSame ? recalled : await recallFor(seating) };
}

async function seatReviewers(
  material: Parameters<Planner["seat"]>[0],
  request: ReviewRequest,
  { minFamilies, lookups }: ReviewInput,
  { seat, workspace, config }: Planner,
): Promise<Seating> {
  const seating = await seat(material, { hasRoles: true, minFamilies });
  const seats = reviewersOf(seating.seats, request, workspace, config).map((each) => ({ ...each, lookups }));
  return { seats, chairSeat: { ...seating.chairSeat, lookups } };
}

/** Spares the wait for a refusal. A file that was reviewed before may need no call, so it is not counted. */
async function refuseIfTooLarge(
  change: SizedChange,
  request: ReviewRequest,
  gate: ReviewInput,
  planner: Planner,
): Promise<void> {
  const gathered = { paths: change.sizes.map(({ path }) => path) };
  const { seats } = await seatReviewers({ task: request.task, gathered }, request, gate, planner);
  const remembered = await rememberedPaths(change, request, planner);
  const unknown = change.sizes.filter(({ path }) => !remembered.has(path));
  await planner.assertMayFit({ sizes: unknown, read: change.read }, seats);
}

/** An agent writes its own commit messages, so only the user's prompt says what its change is meant to do. */
async function withIntent(material: Material, prompt: string | undefined, planner: Planner): Promise<Material> {
  const { gathered } = material;
  if (prompt === undefined || !gathered) return material;
  const intent: Attachment[] = [];
  try {
    const { text } = await admitTask(prompt.trim(), { ...planner.workspace, signal: planner.signal });
    if (text) intent.push({ path: "the user's prompt", text });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    planner.warn("input", "The user's prompt is not sent: it is too large, or quotes a file that may not be sent.");
  }
  return { ...material, gathered: { ...gathered, intent } };
}

function gateFor({ review = {} }: Config, baseline: Baseline, readsNothing: boolean): ReviewInput {
  const { failOn, minAgree, minFamilies, lookups = DEFAULT_LOOKUP_ROUNDS } = review;
  return {
    ...gateOfFailOn(failOn),
    minAgree,
    minFamilies,
    lookups: readsNothing ? 0 : lookups,
    accepted: Object.keys(baseline),
    acceptedClaims: baseline,
  };
}

/** An untrusted change could accept its own findings, so only the baseline of its base counts. */
async function baselineFor(
  { cwd, env, untrusted }: Workspace,
  { change }: ContextRequest,
  signal: AbortSignal,
): Promise<Baseline> {
  if (!untrusted) return readBaseline(baselinePath(cwd));
  const base = await readAtBase(change, { cwd, env, signal });
  const text = await base?.read(BASELINE_FILE);
  return text === undefined ? {} : parseBaseline(text, `${BASELINE_FILE} at the base`);
}

/** The experts that the user chose review as they are. Otherwise each model sits once, with a lens. */
export function reviewersOf(
  seated: Seat[],
  request: Partial<RunRequest>,
  workspace: Workspace,
  config: Config,
): Seat[] {
  if (seated.length === 0) return [];
  const minAgree = config.review?.minAgree ?? 0;
  const isChosen =
    request.seating || request.experts || request.preset || config.smartExperts || hasOwnExperts(workspace);
  const seats = isChosen ? seated : seatEachModelOnce(seated, Math.max(minAgree, config.quorum ?? 0));
  if (minAgree <= seats.length) return seats;
  // Otherwise every expert would be paid for a review that can only be inconclusive.
  throw new UsageError(
    `${minAgree} experts must agree, but the council has ${seats.length}. Seat more, or lower --min-agree ("review.minAgree" in the config).`,
  );
}

/**
 * Several roles on one model give one opinion at several times the price, so each model sits once.
 * Models sit again only to fill two seats, or the `least` that the gate needs. The seats divide the lenses.
 */
function seatEachModelOnce(seats: Seat[], least: number): Seat[] {
  const distinct = seats.filter((seat, at) => seats.findIndex(({ model }) => model === seat.model) === at);
  const count = Math.max(distinct.length, 2, least);
  const repeated: Seat[] = [];
  while (repeated.length < count) repeated.push(...distinct);
  const reviewers = repeated.slice(0, count).map((seat, at) => {
    const lenses = lensesOfSeat(at, count);
    const prompt = `You are one of several code reviewers, each working alone. Look hardest at: ${lenses.join(" and ")}.`;
    return { ...seat, name: lenses[0] ?? seat.name, prompt };
  });
  return withUniqueNames(reviewers);
}

/** A few seats each take neighbouring lenses. More seats than lenses take one each, in turn. */
function lensesOfSeat(seat: number, seats: number): string[] {
  const names = Object.keys(LENSES);
  if (seats > names.length) return names.filter((_, lens) => lens === seat % names.length);
  return names.filter((_, lens) => Math.floor((lens * seats) / names.length) === seat);
}

/** Experts that a config names, or agents of the user's that were discovered. */
function hasOwnExperts({ expertsConfigured, config, agents }: Workspace): boolean {
  const isAgent = (name: string): boolean => agents.some((agent) => agent.name === name && !agent.disabled);
  return expertsConfigured || config.experts.some(({ name }) => isAgent(name));
}

function isAllReused({ brief }: Material, reused: string[]): boolean {
  if (reused.length === 0 || !brief.change) return false;
  const unread = new Set([...brief.skipped.map(({ file }) => file), ...reused]);
  return brief.change.files.every(({ path }) => unread.has(path));
}

/** With nothing for a model to read, a secret in a skipped file still fails the change, and a revert still fixes. */
function outcomeIfEmpty(material: Material, recalled: Recalled | undefined): ReviewOutcome | undefined {
  const { brief } = material;
  const hasFixes = brief.change?.revision.kind !== "index" && Boolean(recalled?.changed.length);
  const cannotPass = brief.secrets?.length || brief.skipped.some(isUnreviewed);
  const conclusion = hasFixes || cannotPass ? undefined : concludeIfEmpty(material);
  return conclusion && { ...conclusion, verdict: "pass", fields: { review: emptyReview(brief.skipped) } };
}

// Who is measured, and the settings under which each of them reviews alone.

import { parseModel } from "../config/model-names.ts";
import type { Config } from "../config/schema.ts";
import { withLookups } from "../council/engine/lookups.ts";
import type { Seat } from "../council/plan.ts";
import { configFor, type RunRequest } from "../council/request.ts";
import { type SeatingScope, seatCouncil } from "../council/seating/seating.ts";
import { describeCouncil, type Seated } from "../council/seating/seats.ts";
import { UsageError } from "../platform/errors.ts";
import { reviewersOf } from "../review/request.ts";

/** Every council that they could form is scored. */
const MOST_MEMBERS = 12;

/** `models` are candidates that join the council, or the whole council where none is configured. */
export type CouncilChoice = Pick<RunRequest, "preset" | "experts" | "models" | "overrides">;

export interface Member extends Seat {
  isCandidate: boolean;
}

export interface EvalCouncil {
  members: Member[];
  /** It checks each member's findings, and is the judge unless another is named. */
  chairModel: string;
  config: Config;
  warnings: string[];
}

/** Asks no model. A member or a judge that cannot be asked is refused here, before any review is paid for. */
export async function seatMembers(
  { models = [], ...choice }: CouncilChoice,
  judge: string | undefined,
  place: Omit<SeatingScope, "config" | "tools">,
): Promise<EvalCouncil> {
  const chosen = configFor(place.workspace.config, choice);
  const config = forMeasuring(chosen);
  const scope: SeatingScope = { ...place, config, tools: "none" };

  const onlyCandidates = models.length > 0 && !hasCouncil(choice, scope);
  const council = onlyCandidates ? undefined : await seatReviewers(choice, scope);
  const reviewers = council?.seats ?? [];
  const candidates = [...new Set(models)].filter((model) => !reviewers.some((seat) => seat.model === model));
  const everyone = council && candidates.length === 0 ? council : await seatWith(candidates, reviewers, choice, scope);
  const { length } = everyone.seats;
  if (length > MOST_MEMBERS) {
    throw new UsageError(`An eval takes ${MOST_MEMBERS} members at most, not ${length}. Choose with --experts.`);
  }
  if (judge) {
    const needs = { task: "", paths: [], hasRoles: false, hasChair: false };
    await seatCouncil({ mode: "compare", task: "", models: [judge] }, needs, scope);
  }

  const seats = withLookups(everyone.seats, config.tools ?? "read", config.review?.lookups);
  const isCandidate = (index: number): boolean => council !== undefined && index >= reviewers.length;
  return {
    members: seats.map((seat, index) => ({ ...seat, isCandidate: isCandidate(index) })),
    chairModel: (council ?? everyone).chairSeat.model,
    config,
    warnings: warningsAbout(everyone, chosen),
  };
}

/** With no tools, a member reads only what the review gives it. With no fallback, every answer is its own model's. */
function forMeasuring(config: Config): Config {
  return {
    ...config,
    // Look-ups stay on unless the user turns them off, but a member never gets its CLI's own tools.
    tools: config.tools === "none" ? "none" : undefined,
    review: { ...config.review, rules: undefined },
    autoApprove: false,
    smartExperts: false,
    fallbackModels: undefined,
    quorum: undefined,
    session: undefined,
    output: { ...config.output, file: false },
    runs: { ...config.runs, save: false },
    mcp: { ...config.mcp, maxRuns: config.retry.maxConcurrency },
  };
}

function hasCouncil({ experts }: CouncilChoice, { workspace, config }: SeatingScope): boolean {
  if (workspace.expertsConfigured) return true;
  const roster = describeCouncil({ ...workspace, config }, { experts });
  return roster.experts.some(({ model }) => model !== null);
}

/** The seats that `consilium review` would have. */
async function seatReviewers(choice: CouncilChoice, scope: SeatingScope): Promise<Seated> {
  const seated = await seatExperts(choice, scope);
  return { ...seated, seats: reviewersOf(seated.seats, choice, scope.workspace, scope.config) };
}

/** Seats the candidates after the reviewers. They have no role, so their answers still count when the council changes. */
function seatWith(
  candidates: string[],
  reviewers: Seat[],
  choice: CouncilChoice,
  scope: SeatingScope,
): Promise<Seated> {
  const experts = [
    ...reviewers.map((seat) => ({ ...seat, prompt: seat.prompt ?? "" })),
    ...candidates.map((model) => ({ name: shortName(model), model, prompt: "" })),
  ];
  return seatExperts({ overrides: choice.overrides }, { ...scope, config: { ...scope.config, experts } });
}

/** The scope's config has the preset and the overrides in it. Only time limits and retries must also beat an expert's own. */
function seatExperts({ experts, overrides = {} }: CouncilChoice, scope: SeatingScope): Promise<Seated> {
  const { timeouts, retry } = overrides;
  const request = { mode: "review", task: "", experts, overrides: { timeouts, retry } };
  const needs = { task: "", paths: [], hasRoles: true, hasChair: true, minFamilies: scope.config.review?.minFamilies };
  return seatCouncil(request, needs, scope);
}

function shortName(spec: string): string {
  const { harness, model = harness } = parseModel(spec);
  return model.slice(model.lastIndexOf("/") + 1);
}

function warningsAbout(seated: Seated, config: Config): string[] {
  const warnings = seated.warnings.map(({ message }) => message);
  if (config.review?.rules?.length) {
    warnings.push("review.rules is not sent, since it may have been written after the fixes.");
  }
  for (const custom of Object.keys(config.harnesses ?? {})) {
    const isSeated = seated.seats.some(({ model }) => parseModel(model).harness === custom);
    if (isSeated) warnings.push(`If ${custom} reads files by itself, it can see the fixes.`);
  }
  return warnings;
}

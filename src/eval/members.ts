// Who is measured, and the settings under which each of them reviews alone.

import { parseModel } from "../config/model-names.ts";
import type { Config } from "../config/schema.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../council/engine/lookups.ts";
import type { Seat } from "../council/plan.ts";
import { configFor, type RunRequest } from "../council/request.ts";
import type { CouncilService } from "../council/runs/service.ts";
import { type Seated, seatCouncil as seatRun } from "../council/seating/seating.ts";
import { describeCouncil } from "../council/seating/seats.ts";
import type { Workspace } from "../council/workspace.ts";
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

export async function seatCouncil(
  service: CouncilService,
  workspace: Workspace,
  { models = [], ...choice }: CouncilChoice,
  options: { signal: AbortSignal; dry?: boolean },
): Promise<EvalCouncil> {
  const asked = configFor(workspace.config, choice);
  const config = forMeasuring(asked);
  const { experts: roster } = describeCouncil({ ...workspace, config }, { experts: choice.experts });
  const hasCouncil = workspace.expertsConfigured || roster.some(({ model }) => model);
  const { timeouts, retry } = choice.overrides ?? {};
  const needs = { task: "", paths: [], hasRoles: true, hasChair: true, minFamilies: config.review?.minFamilies };
  const seat = (experts: Config["experts"], names?: string[]): Promise<Seated> =>
    service.withHarnesses(workspace, (harnesses) => {
      const request = { mode: "review", task: "", experts: names, overrides: { timeouts, retry } };
      const scope = { ...options, workspace, config: { ...config, experts }, harnesses, tools: "none" } as const;
      return seatRun(request, needs, scope);
    });

  const council = hasCouncil || models.length === 0 ? await seat(config.experts, choice.experts) : undefined;
  const seated = reviewersOf(council?.seats ?? [], choice, workspace, config);
  const added = [...new Set(models)].filter((model) => !seated.some((each) => each.model === model));
  // A candidate has no role, so that its answers still count when the council changes.
  const candidates = added.map((model) => ({ name: shortName(model), model, prompt: "" }));
  const everyone = [...seated.map((each) => ({ ...each, prompt: each.prompt ?? "" })), ...candidates];
  const all = council && added.length === 0 ? { ...council, seats: seated } : await seat(everyone);
  const lookups = config.tools === "none" ? 0 : (config.review?.lookups ?? DEFAULT_LOOKUP_ROUNDS);
  const seats = all.seats.map((each) => ({ ...each, lookups }));
  if (seats.length > MOST_MEMBERS) {
    throw new UsageError(`An eval takes ${MOST_MEMBERS} members at most, not ${seats.length}. Choose with --experts.`);
  }

  const chairModel = (council ?? all).chairSeat.model;
  const unconfined = Object.keys(config.harnesses ?? {}).filter((name) =>
    seats.some(({ model }) => parseModel(model).harness === name),
  );
  return {
    members: seats.map((seat, at) => ({ ...seat, isCandidate: seated.length > 0 && at >= seated.length })),
    chairModel,
    config,
    warnings: [
      ...all.warnings.map(({ message }) => message),
      ...(asked.review?.rules?.length
        ? ["review.rules is not sent, since it may have been written after the fixes."]
        : []),
      ...unconfined.map((name) => `If ${name} reads files by itself, it can see the fixes.`),
    ],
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

function shortName(spec: string): string {
  const { harness, model = harness } = parseModel(spec);
  return model.slice(model.lastIndexOf("/") + 1);
}

// Who is measured, and the settings under which each of them reviews alone.

import { parseModel } from "../config/model-names.ts";
import type { Config } from "../config/schema.ts";
import type { Seat } from "../council/plan.ts";
import { configFor, type RunRequest } from "../council/request.ts";
import type { CouncilService } from "../council/runs/service.ts";
import { describeCouncil } from "../council/seating/seats.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";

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
  // Planning seats the council as a review would, names its models and checks their harnesses. Nothing is sent.
  const plan = (experts: Config["experts"], expertsConfigured: boolean, names?: string[]) =>
    service.plan(
      { ...workspace, config, expertsConfigured },
      { mode: "review", task: "", context: { piped: "-" }, experts: names, overrides: { experts, timeouts, retry } },
      options,
    );

  const isChosen = workspace.expertsConfigured || choice.preset !== undefined;
  const council = hasCouncil || models.length === 0 ? await plan(config.experts, isChosen, choice.experts) : undefined;
  const seated = council?.plan.seats ?? [];
  const added = [...new Set(models)].filter((model) => !seated.some((seat) => seat.model === model));
  // A candidate has no role, so that its answers still count when the council changes.
  const candidates = added.map((model) => ({ name: shortName(model), model, prompt: "" }));
  const everyone = [...seated.map((seat) => ({ ...seat, prompt: seat.prompt ?? "" })), ...candidates];
  const planned = council && added.length === 0 ? council : await plan(everyone, true);
  const { seats } = planned.plan;
  if (seats.length > MOST_MEMBERS) {
    throw new UsageError(`An eval takes ${MOST_MEMBERS} members at most, not ${seats.length}. Choose with --experts.`);
  }

  const chairModel = (council ?? planned).plan.chairSeat.model;
  const unconfined = Object.keys(config.harnesses ?? {}).filter((name) =>
    seats.some(({ model }) => parseModel(model).harness === name),
  );
  return {
    members: seats.map((seat, at) => ({ ...seat, isCandidate: seated.length > 0 && at >= seated.length })),
    chairModel,
    config,
    warnings: [
      ...planned.run.warnings,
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
    // A review has no tools unless it is given some, and an explicit "none" turns its look-ups off too.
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

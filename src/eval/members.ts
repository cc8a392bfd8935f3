// Who is measured, and the settings under which each of them reviews alone.
import type { CouncilService } from "../app/service.ts";
import type { Config } from "../config/schema.ts";
import type { Workspace } from "../config/workspace.ts";
import { parseModel } from "../domain/model.ts";
import type { Seat } from "../domain/run.ts";
import { configFor, type RunRequest } from "../engine/request.ts";
import { describeCouncil } from "../engine/seats.ts";
import { UsageError } from "../platform/errors.ts";

/** Every council that they could form is scored. */
const MOST_MEMBERS = 12;

/** `models` are candidates that join the council, or the whole council where none is configured. */
export type CouncilChoice = Pick<RunRequest, "preset" | "experts" | "models" | "overrides">;

export interface Member extends Seat {
  isCandidate: boolean;
}

export interface Panel {
  members: Member[];
  /** It checks each member's findings, and is the judge unless another is named. */
  chairModel: string;
  config: Config;
  warnings: string[];
}

export async function seatPanel(
  service: CouncilService,
  workspace: Workspace,
  { models = [], ...choice }: CouncilChoice,
  options: { signal: AbortSignal; dry?: boolean },
): Promise<Panel> {
  const config = forMeasuring(configFor(workspace.config, choice));
  const { experts: roster } = describeCouncil({ ...workspace, config }, { experts: choice.experts });
  const hasCouncil = workspace.expertsConfigured || roster.some(({ model }) => model);
  const plan = (experts: Config["experts"], names?: string[]) =>
    service.plan(
      { ...workspace, config },
      // Planning names a model for every seat and checks its harness. Nothing is sent.
      { mode: "review", task: "", context: { piped: "-" }, experts: names, overrides: { experts, timeouts: choice.overrides?.timeouts, retry: choice.overrides?.retry } },
      options,
    );

  const council = hasCouncil || models.length === 0 ? await plan(config.experts, choice.experts) : undefined;
  const seated = council?.plan.seats ?? [];
  const added = [...new Set(models)].filter((model) => !seated.some((seat) => seat.model === model));
  // A candidate has no role, so that its answers still count when the council changes.
  const candidates = added.map((model) => ({ name: shortName(model), model, prompt: "" }));
  const everyone = [...seated.map((seat) => ({ ...seat, prompt: seat.prompt ?? "" })), ...candidates];
  const planned = council && added.length === 0 ? council : await plan(everyone);
  const { seats } = planned.plan;
  if (seats.length > MOST_MEMBERS) {
    throw new UsageError(`An eval takes ${MOST_MEMBERS} members at most, not ${seats.length}. Choose with --experts.`);
  }

  const chairModel = (council ?? planned).plan.chairSeat.model;
  const unconfined = seats.filter(({ model }) => config.harnesses?.[parseModel(model).harness]);
  return {
    members: seats.map((seat, at) => ({ ...seat, isCandidate: seated.length > 0 && at >= seated.length })),
    chairModel,
    config,
    warnings: [
      ...planned.run.warnings,
      ...unconfined.map(({ name }) => `If the CLI of ${name} reads files by itself, it can see the fixes.`),
    ],
  };
}

/** With no tools, a member reads only what the review gives it. With no fallback, every answer is its own model's. */
function forMeasuring(config: Config): Config {
  return {
    ...config,
    tools: "none",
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

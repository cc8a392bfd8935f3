// An eval's runs. Each is kept under a key, apart from the user's other runs, so that none is paid for twice.

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Run } from "../council/plan.ts";
import { runOf } from "../council/projection.ts";
import type { PlannedRun } from "../council/runs/planner.ts";
import { previewOf } from "../council/runs/preview.ts";
import type { CouncilService } from "../council/runs/service.ts";
import { listRuns, loadRun } from "../council/runs/store.ts";
import { inputPrices } from "../council/seating/seating.ts";
import type { Workspace } from "../council/workspace.ts";
import { sumUsage } from "../harness/usage.ts";
import { ConsiliumError } from "../platform/errors.ts";
import { digest } from "../platform/text.ts";
import type { ReviewRequest, ReviewRun } from "../review/input.ts";

/** The eval cannot go on now, and can be resumed. */
export class Stopped extends Error {
  constructor(readonly reason: "cancelled" | "max-cost") {
    super(reason);
  }
}

export interface KeyedRequest {
  /** All that the answer depends on. */
  key: unknown[];
  request: ReviewRequest;
}

/** The calls that are sure to be made, and the price of their input where it is known. */
export interface Estimate {
  calls: number;
  inputTokens: number;
  inputCost: number | null;
  /** If every round of look-ups is used in full. */
  mostCalls: number;
  mostTokens: number;
}

interface Options {
  service: CouncilService;
  /** Its `maxCost` is for all new calls together. */
  workspace: Workspace;
  folder: string;
  signal: AbortSignal;
  onWarning?(message: string): void;
}

function costOf(run: Run | undefined): number {
  return sumUsage(run ? [...run.experts, run.chair].map(({ usage }) => usage) : [])?.cost ?? 0;
}

export class StoredRuns {
  /** By new calls, as far as they reported it. */
  spent = 0;
  /** By folder. Two members may put the same question to the judge at once, and two cases may share a commit. */
  private readonly started = new Map<string, Promise<Run>>();
  private readonly warned = new Set<string>();

  constructor(private readonly options: Options) {}

  /** The stored run, with whatever it lacks asked for. */
  run(asked: KeyedRequest): Promise<ReviewRun> {
    const run = this.started.get(this.folderOf(asked)) ?? this.complete(asked);
    this.started.set(this.folderOf(asked), run);
    return run;
  }

  async estimate(asked: KeyedRequest): Promise<Estimate> {
    return this.estimateOf(await this.plan(asked, this.load(asked)));
  }

  private async complete(asked: KeyedRequest): Promise<Run> {
    const { service, workspace, signal, onWarning } = this.options;
    const { maxCost } = workspace.config;
    const stored = this.load(asked);
    if (stored?.status === "completed" && stored.chair.success) return stored;
    const planned = await this.plan(asked, stored);
    if (maxCost !== undefined && this.spent + ((await this.estimateOf(planned)).inputCost ?? 0) > maxCost) {
      throw new Stopped("max-cost");
    }
    const run = await service.start(planned, { signal }).done;
    this.spent += costOf(run) - costOf(stored);
    for (const { code, message } of run.warningDetails ?? []) {
      if (code === "cost-unknown" && !this.warned.has(message)) onWarning?.(message);
      this.warned.add(message);
    }
    // Going on would pay for answers that are lost as they come.
    if (run.metadata.artifactsError) throw new ConsiliumError(run.metadata.artifactsError);
    if (run.status === "cancelled") throw new Stopped("cancelled");
    if (run.metadata.costExceeded && (run.status !== "completed" || !run.chair.success)) throw new Stopped("max-cost");
    return run;
  }

  /** Each chair's checks of one answer are kept side by side. */
  folderOf({ key, request }: KeyedRequest): string {
    return join(this.options.folder, digest(JSON.stringify(key), 20), digest(request.overrides?.chair?.model ?? "", 8));
  }

  private load(asked: KeyedRequest): Run | undefined {
    const folder = this.folderOf(asked);
    const [own] = runsIn([folder]);
    if (own || !existsSync(dirname(folder))) return own;
    const others = runsIn(readdirSync(dirname(folder)).map((name) => join(dirname(folder), name)));
    const answered = others.find(({ experts }) => experts[0]?.success);
    return answered && withoutChecks(answered);
  }

  private plan(asked: KeyedRequest, stored: Run | undefined): Promise<PlannedRun> {
    const { service, workspace, signal } = this.options;
    const { request } = asked;
    const limit = workspace.config.maxCost;
    const maxCost = limit === undefined ? undefined : costOf(stored) + limit - this.spent;
    const overrides = { ...request.overrides, maxCost, artifacts: this.folderOf(asked) };
    // `dry` leaves the cost to `run`, which stops the eval where planning would refuse the request.
    const options = { signal, dry: true };
    if (!stored) return service.plan(workspace, { ...request, overrides }, options);
    const plan = { ...stored.plan, settings: { ...stored.plan.settings, maxCost } };
    const previous = { use: "resume", run: { ...stored, plan }, stay: true } as const;
    const { chair, artifacts } = overrides;
    return service.plan(
      workspace,
      { mode: plan.mode, task: plan.task, overrides: { chair, artifacts }, previous },
      options,
    );
  }

  private async estimateOf(planned: PlannedRun): Promise<Estimate> {
    const { service, workspace, signal } = this.options;
    const { expertPrompts: calls, estimatedTokens: inputTokens, mostCalls = 0, mostTokens = 0 } = previewOf(planned);
    const [first] = calls;
    if (!first) return { calls: 0, inputTokens: 0, inputCost: 0, mostCalls, mostTokens };
    const { model } = first;
    const prices = await service.withHarnesses(workspace, (harnesses) =>
      inputPrices([model], { harnesses, tools: "none", signal }),
    );
    const price = prices.get(model);
    const inputCost = price === undefined ? null : price * inputTokens;
    return { calls: calls.length, inputTokens, inputCost, mostCalls, mostTokens };
  }
}

function runsIn(folders: string[]): Run[] {
  return folders.flatMap((folder) => listRuns([folder])).flatMap(({ dir, error }) => (error ? [] : loadRun(dir)));
}

/** For another chair, which checks the same answer anew. */
function withoutChecks({ plan, log }: Run): Run {
  return runOf(
    plan,
    log.filter((entry) => "role" in entry && entry.role === "expert"),
  );
}

// An eval's runs. Each is kept under a key, apart from the user's other runs, so that none is paid for twice.
import { join } from "node:path";
import { pendingCalls, type PlannedRun } from "../app/plan.ts";
import type { CouncilService } from "../app/service.ts";
import type { Workspace } from "../config/workspace.ts";
import type { Run } from "../domain/run.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { inputPrices } from "../engine/models.ts";
import type { RunRequest } from "../engine/request.ts";
import { digest } from "../platform/digest.ts";
import { ConsiliumError } from "../platform/errors.ts";
import { listRuns, loadRun } from "../store/store.ts";

/** The eval cannot go on now, and can be resumed. */
export class Stopped extends Error {
  constructor(readonly reason: "cancelled" | "max-cost") {
    super(reason);
  }
}

export interface KeyedRequest {
  /** All that the answer depends on. */
  key: unknown[];
  request: RunRequest;
}

/** The calls that are sure to be made, and the price of their input where it is known. */
export interface Estimate {
  calls: number;
  inputTokens: number;
  inputCost: number | null;
}

interface Options {
  service: CouncilService;
  workspace: Workspace;
  folder: string;
  signal: AbortSignal;
  /** For all new calls together. */
  maxCost?: number;
}

const costOf = (run: Run | undefined): number => run?.metadata.cost?.spent ?? 0;

export class StoredRuns {
  /** By new calls, as far as they reported it. */
  spent = 0;

  constructor(private readonly options: Options) {}

  /** The stored run, with whatever it lacks asked for. */
  async run(asked: KeyedRequest): Promise<Run> {
    const { service, signal, maxCost } = this.options;
    const stored = this.load(asked);
    if (stored?.status === "completed" && stored.chair.success) return stored;
    const planned = await this.plan(asked, stored);
    if (maxCost !== undefined && this.spent + ((await this.estimateOf(planned)).inputCost ?? 0) > maxCost) {
      throw new Stopped("max-cost");
    }
    const run = await service.start(planned, { signal }).done;
    this.spent += costOf(run) - costOf(stored);
    // Going on would pay for answers that are lost as they come.
    if (run.metadata.artifactsError) throw new ConsiliumError(run.metadata.artifactsError);
    if (run.status === "cancelled") throw new Stopped("cancelled");
    if (run.metadata.costExceeded && (run.status !== "completed" || !run.chair.success)) throw new Stopped("max-cost");
    return run;
  }

  async estimate(asked: KeyedRequest): Promise<Estimate> {
    return this.estimateOf(await this.plan(asked, this.load(asked)));
  }

  private folderOf({ key }: KeyedRequest): string {
    return join(this.options.folder, digest(JSON.stringify(key), 20));
  }

  private load(asked: KeyedRequest): Run | undefined {
    const readable = listRuns([this.folderOf(asked)]).find(({ error }) => !error);
    return readable && loadRun(readable.dir);
  }

  private plan(asked: KeyedRequest, stored: Run | undefined): Promise<PlannedRun> {
    const { service, workspace, signal } = this.options;
    const { request } = asked;
    const maxCost = this.options.maxCost === undefined ? undefined : costOf(stored) + this.options.maxCost - this.spent;
    const overrides = { ...request.overrides, maxCost, artifacts: this.folderOf(asked) };
    // `dry` leaves the cost to `run`, which stops the eval where planning would refuse the request.
    const options = { signal, dry: true };
    if (!stored) return service.plan(workspace, { ...request, overrides }, options);
    const previous = { use: "resume", run: { ...stored, settings: { ...stored.settings, maxCost } }, stay: true } as const;
    const experts = overrides.experts?.map((expert) => ({ ...expert, name: stored.seats[0]?.name ?? expert.name }));
    return service.plan(workspace, { ...request, models: undefined, overrides: { ...overrides, experts }, previous }, options);
  }

  private async estimateOf({ mode, plan, run }: PlannedRun): Promise<Estimate> {
    const { service, workspace, signal } = this.options;
    const calls = pendingCalls(mode, plan, run);
    const [first] = calls;
    if (!first) return { calls: 0, inputTokens: 0, inputCost: 0 };
    const { model } = first.seat;
    const prices = await service.withHarnesses(workspace, (harnesses) =>
      inputPrices([model], { harnesses, tools: "none", signal }),
    );
    const price = prices.get(model);
    const inputTokens = calls.reduce((sum, { prompt }) => sum + estimateTokens(prompt), 0);
    return { calls: calls.length, inputTokens, inputCost: price === undefined ? null : price * inputTokens };
  }
}

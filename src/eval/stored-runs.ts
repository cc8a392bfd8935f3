// An eval's runs. Each is kept under a key, apart from the user's other runs, so that none is paid for twice.

import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Run } from "../council/plan.ts";
import { runOf } from "../council/projection.ts";
import { loadRun } from "../council/runs/format.ts";
import type { PlannedRun, PlanOptions } from "../council/runs/planner.ts";
import { previewOf } from "../council/runs/preview.ts";
import type { CouncilService } from "../council/runs/service.ts";
import { listRuns } from "../council/runs/store.ts";
import type { Workspace } from "../council/workspace.ts";
import { ConsiliumError } from "../platform/errors.ts";
import { digest } from "../platform/text.ts";
import { reviewAnswers } from "../review/answers.ts";
import type { ReviewRequest, ReviewRun } from "../review/input.ts";
import type { Checkout } from "./checkout.ts";

/** The eval cannot go on now, and can be resumed. */
export class Stopped extends Error {
  constructor(readonly reason: "cancelled" | "max-cost") {
    super(reason);
  }
}

export interface KeyedRequest {
  /** All that the answer depends on. */
  key: unknown[];
  /** The faulty commit. It is checked out only if somebody has to be asked. */
  commit: string;
  request: ReviewRequest;
}

/** The calls that are sure to be made, and the price of their input where it is known. */
export interface Estimate {
  calls: number;
  inputTokens: number;
  inputCost: number | null;
  /** The most checks by the chair: one for each review that has a finding to check, or may yet have one. */
  checks: number;
  /** With those checks, if every round of look-ups is used in full. */
  mostCalls: number;
  mostTokens: number;
}

const NO_CALLS: Estimate = { calls: 0, inputTokens: 0, inputCost: 0, checks: 0, mostCalls: 0, mostTokens: 0 };

interface Options {
  service: CouncilService;
  checkout: Checkout;
  /** Its `maxCost` is for all new calls together. */
  workspace: Workspace;
  folder: string;
  signal: AbortSignal;
  onWarning?(message: string): void;
}

export class StoredRuns {
  /** The cost that new calls have reported. */
  spent = 0;
  /** By folder. Two members may put the same question to the judge at once, and two cases may share a commit. */
  private readonly started = new Map<string, Promise<Run>>();
  private readonly warned = new Set<string>();
  /** Every member reviews the same commit, so it is read and masked for the first of them alone. */
  private reading?: { commit: string; shared: PlanOptions["shared"] };

  constructor(private readonly options: Options) {}

  /** The stored run, with whatever it lacks asked for. */
  run(asked: KeyedRequest): Promise<ReviewRun> {
    const folder = this.folderOf(asked);
    const run = this.started.get(folder) ?? this.complete(asked);
    this.started.set(folder, run);
    return run;
  }

  async estimate(asked: KeyedRequest): Promise<Estimate> {
    const stored = this.load(asked);
    if (stored && isFinished(stored)) return NO_CALLS;
    return estimateOf(await this.plan(asked, stored));
  }

  private async complete(asked: KeyedRequest): Promise<Run> {
    const { service, workspace, signal, onWarning } = this.options;
    const { maxCost } = workspace.config;
    const stored = this.load(asked);
    if (stored && isFinished(stored)) return stored;
    const planned = await this.plan(asked, stored);
    if (maxCost !== undefined) {
      const { inputCost } = estimateOf(planned);
      if (this.spent + (inputCost ?? 0) > maxCost) throw new Stopped("max-cost");
    }
    const run = await service.start(planned, { signal }).done;
    this.spent += spentOn(run) - spentOn(stored);
    for (const { code, message } of run.warningDetails ?? []) {
      if (code === "cost-unknown" && !this.warned.has(message)) onWarning?.(message);
      this.warned.add(message);
    }
    // If runs cannot be stored, going on would pay for answers that are lost as they come.
    if (run.metadata.artifactsError) throw new ConsiliumError(run.metadata.artifactsError);
    if (run.status === "cancelled") throw new Stopped("cancelled");
    if (run.metadata.costExceeded && !isFinished(run)) throw new Stopped("max-cost");
    return run;
  }

  /** A folder for the key, and in it one for each chair that has checked the answer. */
  folderOf({ key, request }: KeyedRequest): string {
    const chairModel = request.overrides?.chair?.model ?? "";
    return join(this.options.folder, digest(JSON.stringify(key), 20), digest(chairModel, 8));
  }

  /** This chair's run, or else the answer from another chair's. */
  private load(asked: KeyedRequest): Run | undefined {
    const folder = this.folderOf(asked);
    const [own] = runsIn(folder);
    if (own) return own;
    const keyFolder = dirname(folder);
    if (!existsSync(keyFolder)) return undefined;
    const others = readdirSync(keyFolder).flatMap((chair) => runsIn(join(keyFolder, chair)));
    const answered = others.find(({ experts }) => experts[0]?.success);
    return answered && withoutChecks(answered);
  }

  private async plan(asked: KeyedRequest, stored: Run | undefined): Promise<PlannedRun> {
    const { service, checkout, workspace, signal } = this.options;
    await checkout.moveTo(asked.commit);
    const limit = workspace.config.maxCost;
    // A run's limit counts what it cost in earlier sittings too.
    const maxCost = limit === undefined ? undefined : spentOn(stored) + limit - this.spent;
    const artifacts = this.folderOf(asked);
    const request = stored ? resumeRequest(stored, asked.request) : asked.request;
    const overrides = { ...request.overrides, maxCost, artifacts };
    if (this.reading?.commit !== asked.commit) this.reading = { commit: asked.commit, shared: new Map() };
    const shared = request.mode === "review" ? this.reading.shared : undefined;
    // `dry` leaves the cost to `complete`, which stops the eval where planning would refuse the request.
    return service.plan(workspace, { ...request, overrides }, { signal, dry: true, shared });
  }
}

function estimateOf(planned: PlannedRun): Estimate {
  const { expertPrompts: calls, estimatedTokens: inputTokens, ...preview } = previewOf(planned);
  const check = mostForCheck(planned);
  const most = {
    checks: check.checks,
    mostCalls: preview.mostCalls + check.mostCalls,
    mostTokens: preview.mostTokens + check.mostTokens,
  };
  const [first] = calls;
  if (!first) return { ...NO_CALLS, ...most };
  const price = planned.run.plan.prices?.[first.model];
  const inputCost = price === undefined ? null : (price.input * inputTokens) / 1e6;
  return { calls: calls.length, inputTokens, inputCost, ...most };
}

/** A check has a reviewer's look-ups and at most the whole change, so it is counted as one more review. */
function mostForCheck(planned: PlannedRun): Pick<Estimate, "checks" | "mostCalls" | "mostTokens"> {
  const { plan, experts } = planned.run;
  const mayHaveFindings = experts.some((expert) => {
    if (!expert.success) return true;
    return reviewAnswers([expert], plan.brief).some(({ findings }) => findings.length > 0);
  });
  if (!plan.hasChair || !mayHaveFindings) return NO_CALLS;
  const { mostCalls, mostTokens } = previewOf({ ...planned, run: { ...planned.run, experts: [] } });
  return { checks: 1, mostCalls, mostTokens };
}

function isFinished({ status, chair }: Run): boolean {
  return status === "completed" && chair.success;
}

function spentOn(run: Run | undefined): number {
  return run?.metadata.cost?.spent ?? 0;
}

function runsIn(folder: string): Run[] {
  const readable = listRuns([folder]).filter(({ error }) => !error);
  return readable.map(({ dir }) => loadRun(dir));
}

/** For another chair, which checks the same answer anew. */
function withoutChecks({ plan, log }: Run): Run {
  const byExpert = log.filter((entry) => "role" in entry && entry.role === "expert");
  return runOf(plan, byExpert);
}

/** A resume keeps a run's limit on cost. That was the limit of an earlier eval, so it is taken off. */
function resumeRequest(stored: Run, { mode, task, overrides }: ReviewRequest): ReviewRequest {
  const settings = { ...stored.plan.settings, maxCost: undefined };
  const run = { ...stored, plan: { ...stored.plan, settings } };
  return { mode, task, overrides: { chair: overrides?.chair }, previous: { use: "resume", run, stay: true } };
}

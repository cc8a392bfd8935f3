import { previewAdvice } from "../../advise/advise.ts";
import { isSection, mergeConfig } from "../../config/defaults.ts";
import type { Config } from "../../config/schema.ts";
import type { ProgressEvent, RunEvent, Status } from "../../council/engine/events.ts";
import { toProgressEvent } from "../../council/engine/events.ts";
import { addWarnings, type Run, resultOf } from "../../council/plan.ts";
import type { PreviousRun } from "../../council/request.ts";
import { warningsOf } from "../../council/result.ts";
import { assertNotRunning } from "../../council/runs/locks.ts";
import { loadRun, locateRun, projectRuns, type RunSummary } from "../../council/runs/store.ts";
import { openWorkspace, type Workspace } from "../../council/workspace.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { renderOutcome } from "../../report/markdown.ts";
import type { Preview } from "../../report/preview.ts";
import { dismiss, listFindings, reopen } from "../../review/branch-findings.ts";
import type { ReviewFinding } from "../../review/finding.ts";
import type { ConsiliumRequest } from "../shared/request.ts";
import type { ConsiliumResult } from "../shared/result.ts";
import { createService } from "../shared/service.ts";
import { type ConsiliumHooks, HookCaller } from "./hooks.ts";
import {
  type ConsiliumConfig,
  type ConsiliumPlugin,
  checkTask,
  type DecideOptions,
  type ReviewOptions,
  type RunOptions,
  requestOf,
} from "./options.ts";

/** Adds what is a method's own to what the shared options ask. */
type Complete = (asked: Omit<ConsiliumRequest, "mode">) => ConsiliumRequest;

/** A council that does one run at a time, and any number in a row. No process outlives a run. */
export class Consilium {
  #workspace: Workspace;
  #status: Status = "idle";
  #current: AbortController | undefined;
  readonly #hooks: (ConsiliumHooks | undefined)[] = [];
  readonly #listeners = new Set<(event: ProgressEvent) => void>();

  /** A path names a config file, an object is the whole config, and nothing finds the config as the command does. */
  constructor(config?: string | ConsiliumConfig) {
    const given = isSection(config) ? config : undefined;
    const { hooks, plugins = [], ...layer }: ConsiliumConfig = given ?? {};
    const source = typeof config === "string" ? { configFile: config } : { config: given && layer };
    // The program may read and change this config, so a run in another folder keeps it.
    this.#workspace = { ...openWorkspace({ cwd: process.cwd(), env: process.env, ...source }), openedWith: undefined };
    this.#hooks.push(hooks);
    for (const plugin of plugins) this.use(plugin);
  }

  /** Resolves also when members fail or the run is cancelled; see `success`. Rejects for bad input or a missing CLI. */
  run(task: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(task, options, (asked) => ({ ...asked, mode: "advise" }));
  }

  /** The plan alone; without one, the cause and the answers. */
  async runSimple(task: string, options?: RunOptions): Promise<string> {
    const result = await this.run(task, options);
    return result.success ? result.text : renderOutcome(result);
  }

  /** With no change or file named, it reviews all uncommitted changes. */
  review(options: ReviewOptions = {}): Promise<ConsiliumResult> {
    const { focus = "", patch: piped, failOn, minAgree, lookups, fresh } = options;
    return this.#run(focus, options, ({ context, overrides, ...asked }) => ({
      ...asked,
      mode: "review",
      fresh,
      context: { ...context, piped },
      overrides: { ...overrides, review: { failOn, minAgree, lookups } },
    }));
  }

  /** The open findings of the checked-out branch, most serious first. With `all`, the closed ones follow. */
  async findings({ all }: { all?: boolean } = {}): Promise<ReviewFinding[]> {
    return (await listFindings(this.#workspace, all)).findings;
  }

  /** Puts an objection to a checker. The result's `dispute` has the ruling. */
  askFinding(id: string, objection: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(objection, options, (asked) => ({ ...asked, mode: "dispute", finding: id }));
  }

  dismissFinding(id: string, reason: string): Promise<ReviewFinding> {
    return dismiss(this.#workspace, id, reason);
  }

  reopenFinding(id: string): Promise<ReviewFinding> {
    return reopen(this.#workspace, id);
  }

  /** This project's stored runs, newest first. */
  listRuns(): Pick<RunSummary, "id" | "createdAt" | "status" | "mode" | "verdict" | "task">[] {
    return projectRuns(this.#workspace).map(({ id, createdAt, status, mode, verdict, task }) => ({
      id,
      createdAt,
      status,
      mode,
      verdict,
      task,
    }));
  }

  /** A stored run, by its id or as "latest". */
  getRun(id: string): ConsiliumResult {
    return resultOf(loadRun(locateRun(this.#workspace, id)));
  }

  decide(topic: string, options: DecideOptions = {}): Promise<ConsiliumResult> {
    const decide = { options: options.options ?? [], criteria: options.criteria };
    return this.#run(topic, options, (asked) => ({
      ...asked,
      mode: "decide",
      decide,
      hostAnswer: options.hostAnswer,
    }));
  }

  compare(prompt: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(prompt, options, (asked) => ({ ...asked, mode: "compare" }));
  }

  /** Puts a further question to the members of a stored run. */
  followUp(id: string, question: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(question, options, (asked) => this.#onStored(asked, "follow-up", id));
  }

  /** Finishes a stored run, asking only those who have not answered. */
  resume(id: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run("", options, (asked) => this.#onStored(asked, "resume", id));
  }

  /** The prompts that `run` would send. A model that is left to OpenCode reads "opencode". */
  dryRun(task: string): Preview {
    checkTask(task);
    if (!task.trim()) throw new UsageError("The task is empty. Give one.");
    return previewAdvice(this.#workspace, task);
  }

  cancel(): void {
    this.#current?.abort();
  }

  /** Returns the function that unsubscribes. */
  onProgress(listener: (event: ProgressEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  use(plugin: ConsiliumPlugin): this {
    const { config, expertsConfigured } = this.#workspace;
    const given = this.getConfig();
    const changed = mergeConfig(config, plugin.init?.(given) ?? given);
    const seatsChanged = JSON.stringify(changed.experts) !== JSON.stringify(config.experts);
    this.#workspace = { ...this.#workspace, config: changed, expertsConfigured: expertsConfigured || seatsChanged };
    this.#hooks.push(plugin.hooks);
    return this;
  }

  /** A copy. */
  getConfig(): Config {
    return mergeConfig(this.#workspace.config);
  }

  /** Those of the config. A run's own are in its result. */
  getWarnings(): string[] {
    return [...this.#workspace.warnings];
  }

  getStatus(): Status {
    return this.#status;
  }

  #onStored(asked: Omit<ConsiliumRequest, "mode">, use: PreviousRun["use"], id: string): ConsiliumRequest {
    const folder = locateRun(this.#workspace, id);
    assertNotRunning(folder);
    const run = loadRun(folder);
    return { ...asked, mode: run.mode, previous: { use, run } };
  }

  async #run(task: string, options: RunOptions, complete: Complete): Promise<ConsiliumResult> {
    if (this.#current) throw new ConsiliumError("This Consilium is already running. Wait for it, or create another.");
    const controller = new AbortController();
    const cancel = (): void => controller.abort();
    if (options.signal?.aborted) cancel();
    options.signal?.addEventListener("abort", cancel);
    this.#current = controller;
    this.#status = "running_experts";
    const hooks = new HookCaller([...this.#hooks, options.hooks]);
    try {
      const run = await this.#execute(task, options, complete, hooks, controller.signal);
      this.#status = run.status === "cancelled" ? "cancelled" : "completed";
      for (const warning of run.warnings) hooks.call("onLog", "warn", warning);
      const result = resultOf(run);
      hooks.call("onEnd", result);
      addWarnings(result, warningsOf("hook", await hooks.settle()));
      return result;
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      this.#status = controller.signal.aborted ? "cancelled" : "failed";
      this.#tell({ type: "error", status: this.#status, progress: 0, timestamp: Date.now(), data: error }, hooks);
      hooks.call("onError", error, "run");
      await hooks.settle();
      throw error;
    } finally {
      options.signal?.removeEventListener("abort", cancel);
      this.#current = undefined;
    }
  }

  async #execute(
    task: string,
    options: RunOptions,
    complete: Complete,
    hooks: HookCaller,
    signal: AbortSignal,
  ): Promise<Run> {
    const request = complete(requestOf(task, options, this.#workspace));
    const service = createService();
    try {
      const plan = await service.plan(this.#workspace, request, { signal });
      hooks.call("onStart", plan.run.task, plan.config);
      const onEvent = (event: RunEvent): void => {
        const progress = toProgressEvent(event);
        if (progress) this.#status = progress.status;
        if (progress) this.#tell(progress, hooks);
        hooks.forEvent(event, job.run ?? plan.run);
      };
      const job = service.start(plan, { signal, onEvent });
      return await job.done;
    } finally {
      await service.close();
    }
  }

  #tell(event: ProgressEvent, hooks: HookCaller): void {
    for (const listener of this.#listeners) hooks.guard("onProgress", () => listener(event));
  }
}

export function createConsilium(config?: string | ConsiliumConfig): Consilium {
  return new Consilium(config);
}

export async function runConsilium(task: string, config?: string | ConsiliumConfig): Promise<ConsiliumResult> {
  return new Consilium(config).run(task);
}

export async function askConsilium(task: string, config?: string | ConsiliumConfig): Promise<string> {
  return new Consilium(config).runSimple(task);
}

import { previewAdvice } from "../../advise/advise.ts";
import { mergeConfig } from "../../config/defaults.ts";
import type { Config } from "../../config/schema.ts";
import { type ProgressEvent, type RunEvent, type Status, toProgressEvent } from "../../council/engine/events.ts";
import { type Run, resultOf } from "../../council/plan.ts";
import type { PreviousRun } from "../../council/request.ts";
import { addWarnings, type Preview, warningsOf } from "../../council/result.ts";
import { locateRun } from "../../council/runs/store.ts";
import { openWorkspace, type Workspace } from "../../council/workspace.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { isObject } from "../../platform/outside-json.ts";
import { renderOutcome } from "../../report/markdown.ts";
import { dismiss, listFindings, reopen } from "../../review/branch-findings.ts";
import type { ReviewFinding } from "../../review/finding.ts";
import { createService, openRun } from "../shared/modes.ts";
import type { ConsiliumRequest, ConsiliumResult, ListedRun } from "../shared/result.ts";
import { listProjectRuns, loadIdleRun, runToFollowUp } from "../shared/stored-runs.ts";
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

/** A council that does one run at a time, and any number in a row. No process outlives a run. */
export class Consilium {
  #workspace: Workspace;
  #status: Status = "idle";
  #current: AbortController | undefined;
  readonly #hooks: (ConsiliumHooks | undefined)[] = [];
  readonly #listeners = new Set<(event: ProgressEvent) => void>();

  /** A path names a config file, an object is the whole config, and nothing finds the config as the command does. */
  constructor(config?: string | ConsiliumConfig) {
    const isGiven = isObject(config);
    const { hooks, plugins = [], ...layer }: ConsiliumConfig = isGiven ? config : {};
    const workspace = openWorkspace({
      cwd: process.cwd(),
      env: process.env,
      configFile: typeof config === "string" ? config : undefined,
      config: isGiven ? layer : undefined,
    });
    // The program may read and change this config, so a run in another folder keeps it.
    this.#workspace = { ...workspace, openedWith: undefined };
    this.#hooks.push(hooks);
    for (const plugin of plugins) this.use(plugin);
  }

  /** Resolves also when members fail or the run is cancelled; see `success`. Rejects for bad input or a missing CLI. */
  run(task: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#request("advise", task, options));
  }

  /** The plan alone; without one, the cause and the answers. */
  async runSimple(task: string, options?: RunOptions): Promise<string> {
    const result = await this.run(task, options);
    return result.success ? result.text : renderOutcome(result);
  }

  /** With no change or file named, it reviews what is uncommitted, or else the branch. */
  review(options: ReviewOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#request("review", options.focus ?? "", options));
  }

  /** The open findings of the checked-out branch, most serious first. With `all`, the closed ones follow. */
  async findings({ all }: { all?: boolean } = {}): Promise<ReviewFinding[]> {
    return (await listFindings(this.#workspace, all)).findings;
  }

  /** Puts an objection to a checker. The result's `dispute` has the ruling. */
  askFinding(id: string, objection: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => ({ ...this.#request("dispute", objection, options), finding: id }));
  }

  dismissFinding(id: string, reason: string): Promise<ReviewFinding> {
    return dismiss(this.#workspace, id, reason);
  }

  reopenFinding(id: string): Promise<ReviewFinding> {
    return reopen(this.#workspace, id);
  }

  /** This project's stored runs, newest first. */
  listRuns(): ListedRun[] {
    return listProjectRuns(this.#workspace);
  }

  /** A stored run, by its id or as "latest". */
  getRun(id: string): ConsiliumResult {
    return resultOf(openRun(locateRun(this.#workspace, id)));
  }

  decide(topic: string, options: DecideOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#request("decide", topic, options));
  }

  compare(prompt: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#request("compare", prompt, options));
  }

  /** Puts a further question to the members of a stored run. */
  followUp(id: string, question: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#requestOnRun("follow-up", id, question, options));
  }

  /** Finishes a stored run, asking only those who have not answered. */
  resume(id: string, options: RunOptions = {}): Promise<ConsiliumResult> {
    return this.#run(options, () => this.#requestOnRun("resume", id, "", options));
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
    return () => {
      this.#listeners.delete(listener);
    };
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

  /** A copy of the config in use. */
  getConfig(): Config {
    return mergeConfig(this.#workspace.config);
  }

  /** The config's warnings. A run's own are in its result. */
  getWarnings(): string[] {
    return [...this.#workspace.warnings];
  }

  getStatus(): Status {
    return this.#status;
  }

  #request(mode: string, task: string, options: RunOptions): ConsiliumRequest {
    return requestOf(mode, task, options, this.#workspace.config);
  }

  #requestOnRun(use: PreviousRun["use"], id: string, task: string, options: RunOptions): ConsiliumRequest {
    const request = this.#request("advise", task, options);
    const stored = loadIdleRun(locateRun(this.#workspace, id), this.#workspace);
    const run = use === "follow-up" ? runToFollowUp(stored, this.#workspace) : stored;
    return { ...request, mode: run.mode, previous: { use, run } };
  }

  /** The request is built in here, so that bad input rejects and reaches `onError` like any other fault. */
  async #run(options: RunOptions, buildRequest: () => ConsiliumRequest): Promise<ConsiliumResult> {
    if (this.#current) throw new ConsiliumError("This Consilium is already running. Wait for it, or create another.");
    const controller = new AbortController();
    const signal = options.signal ? AbortSignal.any([controller.signal, options.signal]) : controller.signal;
    this.#current = controller;
    this.#status = "running_experts";
    const hooks = new HookCaller([...this.#hooks, options.hooks]);
    try {
      const run = await this.#execute(buildRequest(), hooks, signal);
      this.#status = run.status === "cancelled" ? "cancelled" : "completed";
      for (const warning of run.warnings) hooks.call("onLog", "warn", warning);
      const result = resultOf(run);
      hooks.call("onEnd", result);
      addWarnings(result, warningsOf("hook", await hooks.settle()));
      return result;
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      this.#status = signal.aborted ? "cancelled" : "failed";
      const event = { type: "error", status: this.#status, progress: 0, timestamp: Date.now(), data: error } as const;
      this.#notifyListeners(event, hooks);
      hooks.call("onError", error, "run");
      await hooks.settle();
      throw error;
    } finally {
      this.#current = undefined;
    }
  }

  async #execute(request: ConsiliumRequest, hooks: HookCaller, signal: AbortSignal): Promise<Run> {
    const service = createService();
    try {
      const plan = await service.plan(this.#workspace, request, { signal });
      hooks.call("onStart", plan.run.task, plan.config);
      const onEvent = (event: RunEvent): void => {
        const progress = toProgressEvent(event);
        if (progress) {
          this.#status = progress.status;
          this.#notifyListeners(progress, hooks);
        }
        hooks.forEvent(event, job.run ?? plan.run);
      };
      const job = service.start(plan, { signal, onEvent });
      return await job.done;
    } finally {
      await service.close();
    }
  }

  #notifyListeners(event: ProgressEvent, hooks: HookCaller): void {
    for (const listener of this.#listeners) hooks.guard("onProgress", () => listener(event));
  }
}

export async function runConsilium(task: string, config?: string | ConsiliumConfig): Promise<ConsiliumResult> {
  return new Consilium(config).run(task);
}

export async function askConsilium(task: string, config?: string | ConsiliumConfig): Promise<string> {
  return new Consilium(config).runSimple(task);
}

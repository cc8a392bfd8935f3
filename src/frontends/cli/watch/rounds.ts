// `watch`: one review after another, each replacing the one before.

import { once } from "node:events";
import { resolve } from "node:path";
import { resultOf } from "../../../council/plan.ts";
import { configFor, type RunRequest } from "../../../council/request.ts";
import type { PlannedRun } from "../../../council/runs/planner.ts";
import { ownOutputOf } from "../../../council/runs/store.ts";
import { messageOf } from "../../../platform/errors.ts";
import { digest, toJson } from "../../../platform/text.ts";
import type { SkippedFile } from "../../../repo/brief.ts";
import { openRepository } from "../../../repo/git.ts";
import { stands } from "../../../review/finding-facts.ts";
import { emptyHistory } from "../../../review/history.ts";
import { historyAfter } from "../../../review/input.ts";
import type { ConsiliumRequest, ConsiliumRun } from "../../shared/result.ts";
import { isStored } from "../../shared/stored-runs.ts";
import { type Delivery, prepareDelivery } from "../deliver-report.ts";
import { log, print } from "../output.ts";
import { printRun } from "../print-run.ts";
import { formatOf } from "../request.ts";
import { type CommandContext, runWithProgress } from "../run-council.ts";
import { noiseFilter, watchIndex, watchTree } from "./tree.ts";

/** Reviews now and after each change, until the signal aborts. Only a fault at the start ends it sooner. */
export async function watchAndReview(command: CommandContext, asked: RunRequest, debounceMs: number): Promise<void> {
  const { workspace, signal } = command;
  const repository = await openRepository({ cwd: workspace.cwd, env: workspace.env, signal });
  const startedAt = new Date().toISOString();
  const ownOutput = ownOutputOf({ ...workspace, config: configFor(workspace.config, asked) });
  const isNoise = noiseFilter(repository.cwd, ownOutput, startedAt);
  const context = { ...asked.context, change: asked.context?.change ?? { kind: "uncommitted" as const }, isNoise };
  const onError = (error: unknown): void => {
    if (!signal.aborted) log.fail(messageOf(error));
  };
  const rounds = new Rounds(command, repository.cwd, startedAt, onError);
  const look = (): Promise<void> => rounds.look({ ...asked, context });

  let looking = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  const onChange = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      looking = looking.then(look).catch(onError);
    }, debounceMs);
  };
  const stop =
    context.change.kind === "staged"
      ? await watchIndex(repository, onChange)
      : await watchTree(repository, { platform: process.platform, isNoise, onChange, onError });
  try {
    rounds.announce();
    looking = look();
    await looking;
    if (!signal.aborted) await once(signal, "abort");
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stop();
    clearTimeout(timer);
    await looking.catch(() => {});
    await rounds.cancel();
  }
}

class Rounds {
  /** A digest of the change in the latest review that was started. */
  private reviewed: string | undefined;
  /** A digest of the change in the latest review that was shown. */
  private shown: string | undefined;
  private skipped = new Set<string>();
  private current: { stop: AbortController; done: Promise<void> } | undefined;
  /** Where runs are not saved, the history lasts as long as the watch. */
  private history = emptyHistory();

  constructor(
    private readonly command: CommandContext,
    private readonly root: string,
    private readonly startedAt: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** The start time reaches stdout in every format: it is how a file that `tee` fills is known as ours. */
  announce(): void {
    const say = formatOf(this.command.flags) === "json" ? log.info : print;
    say(`Watching ${this.root} since ${this.startedAt}. Ctrl+C stops.`);
  }

  /** Starts a review if the change differs from the last one, without waiting for it. Calls must not overlap. */
  async look(request: ConsiliumRequest): Promise<void> {
    const { workspace, flags, service, signal } = this.command;
    const history = configFor(workspace.config, request).runs.save ? undefined : this.history;
    const withHistory: ConsiliumRequest = { ...request, history };
    const plan = await service.plan(workspace, withHistory, { signal });
    const content = this.contentOf(plan.run, request);
    const unread = this.newlyUnread(plan.run, request);
    if (content === this.reviewed || content === this.shown) {
      for (const { file, reason } of unread) log.warn(`Not reviewed: ${file}: ${reason}`);
    }
    if (content === this.reviewed) return;
    const delivery = await prepareDelivery({ ...workspace, config: plan.config, flags, mode: "review" });
    if (this.current) log.info("The change has moved on, so the review under way is cancelled.");
    await this.cancel();
    if (signal.aborted) return;

    this.reviewed = content;
    if (content === this.shown) return log.info("The change is back to the one above. Waiting for changes.");
    const stop = new AbortController();
    const done = this.review(plan, delivery, stop.signal)
      .catch(this.onError)
      .finally(() => {
        this.current = undefined;
      });
    this.current = { stop, done };
  }

  async cancel(): Promise<void> {
    this.current?.stop.abort();
    await this.current?.done;
  }

  private async review(plan: PlannedRun, delivery: Delivery, signal: AbortSignal): Promise<void> {
    const run = await runWithProgress({ ...this.command, signal }, plan);
    if (run.status === "cancelled") return;
    // Nothing was paid for, so the next save may try again.
    if (!run.success && !run.experts.some(({ text }) => text)) this.reviewed = undefined;
    this.shown = this.reviewed;
    this.history = historyAfter(run) ?? this.history;
    const isKept = isStored(run, plan.config);
    if (!delivery.takesStdout) this.show(run, isKept);
    await delivery.deliver(run, { isStored: isKept });
    log.info("Waiting for changes.");
  }

  private show(run: ConsiliumRun, isKept: boolean): void {
    const format = formatOf(this.command.flags);
    if (format === "json") {
      const { findings = [], fixed = [] } = run.review ?? {};
      const raised = findings.filter((finding) => finding.status === "new" && stands(finding));
      const watch = { startedAt: this.startedAt, new: raised, fixed };
      print(toJson({ ...resultOf(run), watch }, 0));
    } else {
      print("");
      printRun(run, this.command.flags, { isStored: isKept });
    }
  }

  /** The files that are skipped and were not at the last look. They start no review, so none would name them. */
  private newlyUnread({ plan: { brief } }: ConsiliumRun, { context }: ConsiliumRequest): SkippedFile[] {
    const before = this.skipped;
    this.skipped = new Set(brief.skipped.map(({ file }) => file));
    return brief.skipped.filter(({ file }) => !before.has(file) && !context?.isNoise?.(resolve(this.root, file)));
  }

  /** What the experts would read, less the tracked files that are noise. */
  private contentOf({ plan: { brief } }: ConsiliumRun, { context }: ConsiliumRequest): string {
    const matters = ({ path }: { path: string }): boolean => !context?.isNoise?.(resolve(this.root, path));
    const skipped = new Set(brief.skipped.map(({ file }) => file));
    const changed = brief.change?.files.filter((file) => matters(file) && !skipped.has(file.path));
    return digest(JSON.stringify([changed, brief.attached?.filter(matters), brief.secrets]));
  }
}

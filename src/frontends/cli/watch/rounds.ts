// One review after another, each replacing the one before.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { PlannedRun } from "../../../app/plan.ts";
import { paragraphs } from "../../../domain/prompt.ts";
import { type Run, resultOf } from "../../../domain/run.ts";
import type { RunRequest } from "../../../engine/request.ts";
import { digest } from "../../../platform/digest.ts";
import { toJson } from "../../../report/controls.ts";
import { renderOutcome, renderTotals } from "../../../report/markdown.ts";
import { type Delivery, prepareDelivery } from "../deliver-report.ts";
import { log, print, printMarkdown } from "../output.ts";
import { formatOf } from "../request.ts";
import type { CommandContext } from "../run-council.ts";
import { runWithProgress } from "../run-council.ts";
import { type News, type OpenFinding, renderNews, updateLedger } from "./ledger.ts";

export class Rounds {
  /** The change of the latest review to start, and of the latest to be shown. */
  private reviewed: string | undefined;
  private shown: string | undefined;
  private current: { stop: AbortController; done: Promise<void> } | undefined;
  private open: OpenFinding[] | undefined;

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
  async look(request: RunRequest): Promise<void> {
    const { workspace, service, signal } = this.command;
    const plan = await service.plan(workspace, request, { signal });
    const content = this.contentOf(plan.run, request);
    if (content === this.reviewed) return;
    const stamps = this.stampsOf(plan.run);
    const { flags } = this.command;
    const delivery = await prepareDelivery({
      ...workspace,
      config: plan.config,
      flags,
      json: formatOf(flags) === "json",
    });
    if (this.current) log.info("The change has moved on, so the review under way is cancelled.");
    await this.cancel();
    if (signal.aborted) return;

    this.reviewed = content;
    if (content === this.shown) return log.info("The change is back to the one above. Waiting for changes.");
    const stop = new AbortController();
    const done = this.review(plan, stamps, delivery, stop.signal)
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

  private async review(
    plan: PlannedRun,
    stamps: Map<string, string>,
    delivery: Delivery,
    signal: AbortSignal,
  ): Promise<void> {
    const run = await runWithProgress({ ...this.command, signal }, plan);
    if (run.status === "cancelled") return;
    // Nothing was paid for, so the next save may try again.
    if (!run.success && !run.experts.some(({ text }) => text)) this.reviewed = undefined;
    this.shown = this.reviewed;

    const review = { findings: run.review?.findings ?? [], isComplete: run.success };
    const { open, news } = updateLedger(this.open ?? [], review, (file) => stamps.get(file) ?? this.stampOf(file));
    const isFirst = this.open === undefined;
    this.open = open;
    if (!delivery.takesStdout) await this.show(run, news, isFirst);
    await delivery.deliver(run);
    log.info("Waiting for changes.");
  }

  private async show(run: Run, news: News, isFirst: boolean): Promise<void> {
    const format = formatOf(this.command.flags);
    if (format === "json") return print(toJson({ ...resultOf(run), watch: { startedAt: this.startedAt, ...news } }, 0));
    const isQuiet = isFirst || (run.experts.length === 0 && news.fixed.length === 0);
    const text = paragraphs(renderOutcome(run), !isQuiet && renderNews(news));
    if (format === "markdown") return print(`\n${text}`);
    print("");
    await printMarkdown(text);
    if (!this.command.flags.silent && run.experts.length > 0) print(`\n${renderTotals(run)}`);
  }

  /** What the experts would read, less the tracked files that are noise. */
  private contentOf({ brief }: Run, { context }: RunRequest): string {
    const matters = ({ path }: { path: string }): boolean => !context?.isNoise?.(resolve(this.root, path));
    const skipped = new Set(brief.skipped.map(({ file }) => file));
    const changed = brief.change?.files.filter((file) => matters(file) && !skipped.has(file.path));
    return digest(JSON.stringify([changed, brief.attached?.filter(matters), brief.secrets]));
  }

  /** Taken before the review, since the user goes on editing during it. */
  private stampsOf({ brief }: Run): Map<string, string> {
    const files = [
      ...brief.parts.flatMap((part) => part.files),
      ...(this.open ?? []).map(({ finding }) => finding.file),
    ];
    return new Map(files.map((file) => [file, this.stampOf(file)]));
  }

  private stampOf(file: string): string {
    try {
      return digest(readFileSync(resolve(this.root, file)));
    } catch {
      return "";
    }
  }
}

// A run's result on stdout, in the form that the flags and the terminal call for.

import { type RunSummary, resultOf } from "../../council/plan.ts";
import { ansi, fitText, renderTerminal, toTerminal } from "../../document/terminal.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { renderAbsences, renderOutcome, renderTotals } from "../../report/markdown.ts";
import { chairFailed } from "../../report/outline.ts";
import { reviewDocument } from "../../review/document.ts";
import type { Review } from "../../review/finding.ts";
import { idsToRead, reviewInBrief, scopeInBrief, verdictInBrief } from "../../review/screen.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import type { FlagValues } from "./command.ts";
import type { RunFlags } from "./flags.ts";
import { isRich, print, printJson, printPainted, readingWidth } from "./output.ts";
import { formatOf } from "./request.ts";

type PrintFlags = Pick<FlagValues<RunFlags>, "format" | "json" | "silent">;

export type ShowText = (run: ConsiliumRun) => void;

interface PrintOptions {
  /** No command can show more of a review that is not stored, so all of it is printed. */
  isStored?: boolean;
  /** For a mode that lays out its own text. */
  showText?: ShowText;
}

export function printRun(run: ConsiliumRun, flags: PrintFlags, options: PrintOptions = {}): void {
  const { isStored = true, showText = printOutcome } = options;
  const format = formatOf(flags);
  if (isOnScreen(run, flags)) {
    printReview(run, flags, isStored);
  } else if (format === "json") {
    printJson(resultOf(run));
  } else if (format === "markdown") {
    print(renderOutcome(run));
  } else {
    showText(run);
    if (flags.silent || run.experts.length === 0) return;
    print("");
    printMarkdown(renderTotals(run));
  }
}

export function printOutcome(run: ConsiliumRun): void {
  printMarkdown(renderOutcome(run));
}

/** Lays Markdown out in a terminal, and prints it as it is anywhere else. */
export function printMarkdown(markdown: string): void {
  if (isRich(process.stdout)) printPainted(renderTerminal(markdown, readingWidth()));
  else print(markdown);
}

type ReviewedRun = ConsiliumRun & { review: Review };

/** A review at a terminal is shown in brief. A pipe or a file gets all of it. */
export function isOnScreen(run: ConsiliumRun, flags: PrintFlags): run is ReviewedRun {
  const format = formatOf(flags);
  return run.review !== undefined && format !== "json" && format !== "markdown" && Boolean(process.stdout.isTTY);
}

/** One screen, whose last lines are the verdict and the next command. */
function printReview(run: ReviewedRun, { silent }: PrintFlags, isStored: boolean): void {
  const { review } = run;
  const width = readingWidth();
  const findings = isStored ? reviewInBrief(run, width) : toTerminal(reviewDocument(run), width);
  const absences = renderTerminal(renderAbsences(run), width);

  const facts = [scopeInBrief(review)];
  if (!silent && run.experts.length > 0) facts.push(renderTotals(run));
  const next = isStored ? nextCommand(run, review) : undefined;
  const closing = [...facts.map((line) => ansi.dim(fitText(line, width))), verdictInBrief(review, width)];
  if (next) closing.push(`Next: ${next}`);
  printPainted(paragraphs(findings, absences, closing.join("\n")));
}

function nextCommand(run: ConsiliumRun, { verdict, findings, unreadable }: Review): string | undefined {
  const ids = idsToRead(findings);
  const showFindings = ids.length > 0 ? `consilium findings show ${ids.join(" ")}` : undefined;
  if (verdict === "fail") return showFindings;
  if (verdict === "inconclusive" && lacksSomeone(run)) return resumeCommand(run);
  // An answer that could not be read as findings may name a defect, and only the run has its words.
  return unreadable.length > 0 ? `consilium runs show ${run.id}` : showFindings;
}

/** A resume keeps the run's limit on cost, so a run that reached it needs a higher one. */
export function resumeCommand({ id, metadata }: ConsiliumRun): string {
  return `consilium --resume ${id}${metadata.costExceeded ? " --max-cost USD" : ""}`;
}

/** Whether a resume would have anyone to ask. */
export function lacksSomeone(run: ConsiliumRun): boolean {
  return run.status === "cancelled" || run.experts.some(({ success }) => !success) || chairFailed(run);
}

/** Says where an unfinished run stands, and how to finish it. */
export function adviceOn({ id, status, answered, experts }: RunSummary): string {
  const progress = `${answered} of ${experts} answers`;
  if (status === "running") return `Run ${id} is still under way, with ${progress}.`;
  const ended = status === "interrupted" || status === "cancelled" ? `was ${status}` : status;
  return `Run ${id} ${ended} with ${progress}. To finish it: consilium --resume ${id}`;
}

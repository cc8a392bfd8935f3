// A review at a terminal: one screen, whose last lines are the verdict and the next command.

import { ansi, fitText, renderTerminal, toTerminal } from "../../document/terminal.ts";
import { renderAbsences, renderTotals } from "../../report/markdown.ts";
import { reviewDocument } from "../../review/document.ts";
import type { Review } from "../../review/finding.ts";
import { idsToRead, reviewInBrief, scopeInBrief, verdictInBrief } from "../../review/screen.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import { printPainted, readingWidth } from "./output.ts";

interface Options {
  /** No command can show more of a run that is not stored, so all of it is printed. */
  isStored: boolean;
  /** Leaves out the time and the cost. */
  silent?: boolean;
}

export function printReview(run: ConsiliumRun, review: Review, { isStored, silent }: Options): void {
  const width = readingWidth();
  const reviewed = { ...run, review };
  const findings = isStored ? reviewInBrief(reviewed, width) : toTerminal(reviewDocument(reviewed), width);
  const absences = renderTerminal(renderAbsences(run), width);

  const facts = [scopeInBrief(review)];
  if (!silent && run.experts.length > 0) facts.push(renderTotals(run));
  const next = isStored ? nextCommand(run, review) : undefined;
  const closing = [...facts.map((line) => ansi.dim(fitText(line, width))), verdictInBrief(review, width)];
  if (next) closing.push(`Next: ${next}`);
  printPainted([findings, absences, closing.join("\n")].filter(Boolean).join("\n\n"));
}

function nextCommand(run: ConsiliumRun, { verdict, findings, unreadable }: Review): string | undefined {
  const ids = idsToRead(findings);
  const showFindings = ids.length > 0 ? `consilium findings show ${ids.join(" ")}` : undefined;
  if (verdict === "fail") return showFindings;
  if (verdict === "inconclusive" && lacksSomeone(run)) return `consilium --resume ${run.id}`;
  // An answer that could not be read as findings may name a defect, and only the run has its words.
  return unreadable.length > 0 ? `consilium runs show ${run.id}` : showFindings;
}

/** Whether a resume would have anyone to ask. */
export function lacksSomeone({ status, experts, chair }: ConsiliumRun): boolean {
  return status === "cancelled" || experts.some(({ success }) => !success) || !(chair.success || chair.skipped);
}

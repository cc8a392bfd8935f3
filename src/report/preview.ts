// Runs that ask nobody: a dry run, and a run on an empty change.

import type { Conclusion } from "../council/log.ts";
import type { Material } from "../council/mode.ts";
import type { Preview } from "../council/result.ts";
import { bullets, paragraph, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatCost, plural } from "../platform/text.ts";

/** Nothing, unless a change was asked for and there is none. */
export function concludeIfEmpty({
  empty,
  brief: { change, skipped },
}: Material): Pick<Conclusion, "text" | "success"> | undefined {
  if (!empty) return undefined;
  const what = skipped.length > 0 ? "no changes that a model could read" : "no changes";
  const label = change ? ` (${change.label})` : "";
  const text = toMarkdown([
    paragraph(`Nothing to review: ${what}${label}. No model was called.`),
    ...(empty.advice ? [paragraph(empty.advice)] : []),
    ...bullets(skipped.map(({ file, reason }) => [`Skipped ${file}: ${reason}`])),
  ]);
  return { text, success: true };
}

function renderSeats({ seats, answerTokens, lookups }: Preview): string {
  const rows = seats.map(({ agent, role, model, fallbacks, inputTokens, estimatedCost }) => [
    role === "chair" && agent !== "chair" ? `${agent} (chair)` : agent,
    [model, ...fallbacks].join(", then "),
    plural(inputTokens, "token"),
    estimatedCost === null ? "unknown" : formatCost(estimatedCost),
  ]);
  const unknown = seats.filter(({ estimatedCost }) => estimatedCost === null).map(({ agent }) => agent);
  const total = seats.reduce((sum, { estimatedCost }) => sum + (estimatedCost ?? 0), 0);
  const sentences: string[] = [];
  if (unknown.length < seats.length) {
    sentences.push(`Estimated at API prices: ${formatCost(total)}, with answers of ${plural(answerTokens, "token")}.`);
    if (lookups > 0) sentences.push("Look-ups come on top.");
  }
  if (unknown.length > 0) sentences.push(`No price is known before the call for ${unknown.join(", ")}.`);
  return toMarkdown([textTable(["Seat", "Model", "Input", "Cost"], rows), paragraph(sentences.join(" "))]).trimEnd();
}

export function renderPreview(preview: Preview): string {
  const { tools, expertPrompts, chair, chairPromptTemplate, estimatedTokens, lookups, mostCalls, mostTokens } = preview;
  if (expertPrompts.length === 0 && !chairPromptTemplate) {
    return "Dry run: no expert would be asked, since nothing needs a new answer.";
  }
  return paragraphs(
    renderSeats(preview),
    ...expertPrompts.map(
      ({ agent, model, prompt, estimatedTokens }) =>
        `=== ${agent} · ${model} · about ${plural(estimatedTokens, "token")} ===\n${prompt}`,
    ),
    chair &&
      `=== chair (${chair.agent}) · ${chair.model} ===\n${chairPromptTemplate || "Its prompt depends on the answers."}`,
    `Dry run: no model was called. ${plural(expertPrompts.length, "expert call")} with tools at "${tools}" ` +
      `would send about ${plural(estimatedTokens, "token")}${chair ? ", and the chair would read the answers" : ""}.`,
    lookups > 0 &&
      `Members may look up other files of the project, masked, for ${plural(lookups, "round")}, so more than the above can be sent: ` +
        `at most ${plural(mostCalls, "expert call")} and about ${plural(mostTokens, "token")}, besides checks and second asks. --tools none turns look-ups off.`,
  );
}

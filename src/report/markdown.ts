// A run as Markdown: what is printed at its end, and the whole document that is saved.

import type { Config } from "../config/schema.ts";
import { type Run, resultOf } from "../council/plan.ts";
import { type AgentResult, type Consensus, describeFailure, formatRunCost, type RunResult } from "../council/result.ts";
import { bullets, heading, paragraph, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { formatTokens } from "../harness/usage.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatDuration, oneLine, stripControls, toJson } from "../platform/text.ts";
import { chairFailed, warningsToReport } from "./outline.ts";

/** The modes whose text holds every answer. */
const QUOTING_MODES = ["decide", "compare", "fix"];

/** The conclusion and who is missing from it. Without the chair's word, the answers themselves follow. */
export function renderOutcome(result: RunResult & Pick<Run, "outcome">): string {
  const answers = !result.chair.success && renderAnswers(result);
  return stripControls(paragraphs(result.text, result.outcome?.afterword, renderAbsences(result), answers));
}

/** Everything about a run that is worth reading later. */
export function renderDocument(result: RunResult): string {
  const { id, task } = result;
  const warnings = warningsToReport(result);
  const document = paragraphs(
    `# Consilium${id ? ` run ${id}` : ""}`,
    task?.replace(/^/gm, "> "),
    result.text,
    renderAbsences(result),
    warnings.map((warning) => `- ${oneLine(warning)}`).join("\n"),
    renderAnswers(result),
    renderFirstAnswer(result),
    `---\n\n${renderTotals(result)}`,
  );
  return `${stripControls(document)}\n`;
}

function renderFirstAnswer({ chair, text }: RunResult): string | false {
  const { firstAnswer = "" } = chair;
  return !text.includes(firstAnswer) && paragraphs(`## The chair's first answer${onModel(chair)}`, firstAnswer);
}

export function renderFile(run: Run, format: Config["output"]["format"]): string {
  if (format === "json") return `${toJson(resultOf(run))}\n`;
  if (format === "markdown") return renderDocument(run);
  return `${paragraphs(renderOutcome(run), renderTotals(run))}\n`;
}

export function renderTotals(result: RunResult): string {
  const answered = result.experts.filter(({ success }) => success).length;
  return [
    `${answered} of ${result.experts.length} answered`,
    formatDuration(result.totalTime),
    formatTokens(result.usage),
    formatRunCost(result),
  ].join(" · ");
}

export function renderAbsences(result: RunResult): string {
  const { experts, chair, metadata } = result;
  const advised = new Set<string | undefined>();
  const line = (label: string, member: AgentResult): string => {
    // Members who were stopped together have the same advice, and once is enough.
    const hint = advised.has(member.hint) ? undefined : member.hint;
    advised.add(hint);
    return `- **${label}**${onModel(member)}: ${describeFailure({ ...member, hint })}`;
  };
  const lines = [
    ...experts.filter(({ success }) => !success).map((expert) => line(oneLine(expert.agent), expert)),
    ...(chairFailed(result) ? [line("The chair", chair)] : []),
  ];
  const answered = experts.filter(({ success }) => success).length;
  return paragraphs(
    answered === 1 && !metadata?.solo && "**This is no council:** it rests on 1 answer.",
    lines.length > 0 && `## Missing\n\n${lines.join("\n")}`,
  );
}

/** A section for each answer, and for what a failed attempt left. */
export function renderAnswers(result: RunResult): string {
  const { experts, mode = "advise", text: conclusion } = result;
  const isQuoted = conclusion !== "" && QUOTING_MODES.includes(mode);
  const sections = experts.map((expert) => {
    const heading = `### ${oneLine(expert.agent)}${onModel(expert)}`;
    if (expert.text) return !isQuoted && paragraphs(heading, expert.text);
    const partial = expert.attempts
      ?.map(({ partialText }) => partialText)
      .filter(Boolean)
      .at(-1);
    return partial && paragraphs(`${heading}, unfinished`, partial);
  });
  return sections.some(Boolean) ? paragraphs("## Answers", ...sections) : "";
}

function onModel({ agent, model }: AgentResult): string {
  return model && model !== agent ? ` (${oneLine(model)})` : "";
}

export function renderConsensus({ summary, pairs, sharedTerms, uniqueTerms }: Consensus): string {
  const unique = Object.entries(uniqueTerms).filter(([, terms]) => terms.length > 0);
  const rows = pairs.map(({ left, right, similarity }) => [`${left} and ${right}`, similarity.toFixed(2)]);
  return toMarkdown([
    heading(2, "Consensus (shared wording)"),
    paragraph(summary),
    ...(rows.length > 0 ? [textTable(["Answers", "Shared wording"], rows)] : []),
    ...(sharedTerms.length > 0 ? [paragraph(`Used by most: ${sharedTerms.join(", ")}.`)] : []),
    ...bullets(unique.map(([agent, terms]) => [`Only ${agent}: ${terms.join(", ")}`])),
  ]);
}

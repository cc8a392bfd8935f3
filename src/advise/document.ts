// Advice and a comparison as documents.

import type { AgentResult, RunResult } from "../council/result.ts";
import { type Block, heading, only, RUNNING_TEXT, textTable, type Verdict } from "../document/blocks.ts";
import { formatTokens } from "../harness/usage.ts";
import { formatCost, formatDuration, plural } from "../platform/text.ts";
import { nameWithModel } from "../report/outline.ts";

const NO_ANSWER: Verdict = { kind: "verdict", tone: "bad", headline: "No expert answered" };

/** The chair's plan as it was written. This also serves a run of any mode that ended before its conclusion. */
export function adviceDocument(result: Pick<RunResult, "text" | "success" | "experts">): Block[] {
  const { text } = result;
  const verdict = adviceVerdict(result);
  return text.trim() ? [verdict, { kind: "markdown", text, level: 3 }] : [verdict];
}

function adviceVerdict({ success, experts }: Pick<RunResult, "success" | "experts">): Verdict {
  if (success && experts.length === 0) return { kind: "verdict", tone: "plain", headline: "No expert was asked" };
  if (!experts.some((expert) => expert.success)) return { ...NO_ANSWER, mustRead: namesOf(experts) };
  if (success) return { kind: "verdict", tone: "plain", headline: "The council's plan" };
  const reason = "Every answer that arrived is shown in full.";
  return { kind: "verdict", tone: "unsure", headline: "No conclusion", reason, mustRead: namesOf(experts) };
}

/** Each model's time, tokens and cost, and its answer as it came. */
export function comparisonDocument({ experts }: Pick<RunResult, "experts">): Block[] {
  const count = experts.filter(({ success }) => success).length;
  const answered: Verdict = { kind: "verdict", tone: "plain", headline: `${plural(count, "answer")} to compare` };
  const rows = experts.map((expert) => [nameWithModel(expert), ...measuresOf(expert)]);
  const answers = experts
    .filter(({ text }) => text !== "")
    .flatMap((expert): Block[] => [
      heading(2, nameWithModel(expert)),
      { kind: "markdown", text: expert.text, level: 3 },
    ]);
  return [
    { ...(count > 0 ? answered : NO_ANSWER), mustRead: namesOf(experts) },
    only(RUNNING_TEXT, [textTable(["Model", "Time", "Tokens", "Cost"], rows), ...answers]),
  ];
}

export function measuresOf({ duration, usage }: AgentResult): string[] {
  const time = duration === undefined ? "time unknown" : formatDuration(duration);
  return [time, formatTokens(usage), formatCost(usage?.cost)];
}

function namesOf(members: AgentResult[]): string[] {
  return members.map(({ agent }) => agent);
}

// What every report says about a run, whatever its mode and whichever version made it.

import type { AgentResult, RunResult, WarningCode } from "../council/result.ts";
import { describeFailure, describeLookup, formatRunCost } from "../council/result.ts";
import { familyOf } from "../council/seating/models.ts";
import { type Block, bullets, code, type Format, type Inline, type Part, type Verdict } from "../document/blocks.ts";
import { parseMarkdown } from "../document/parse.ts";
import { select } from "../document/simplify.ts";
import { formatTokens } from "../harness/usage.ts";
import { clip, collapseSpaces, formatDuration, plural } from "../platform/text.ts";

export interface ReportOptions {
  /** Replaces the title that is made from the task. */
  title?: string;
  /** Replaces the run's own date. */
  generatedAt?: Date;
  /** For `lines`: the path that an editor opens, given one from the top of the repository. */
  pathOf?: (file: string) => string;
}

/** A mode's document, sorted for a report and joined with the facts of its run. */
export interface Outline extends Pick<Verdict, "tone" | "headline" | "reason"> {
  title: string;
  /** The blocks that are in no part. */
  conclusion: Block[];
  parts: Part[];
  /** The members whose answers the reader needs. */
  mustRead: AgentResult[];
  /** Missing members first, then the warnings. */
  notices: string[];
  /** Who answered, time, tokens and cost. */
  facts: string[];
}

const TITLE_LENGTH = 140;

export function outlineOf(result: RunResult, document: Block[], format: Format, options: ReportOptions = {}): Outline {
  const blocks = select(document, format);
  const verdict = blocks.find((block) => block.kind === "verdict");
  if (!verdict) throw new Error("A mode's document must hold a verdict.");
  const ownNotices = blocks.flatMap((block) => (block.kind === "notices" ? block.lines : []));
  return {
    title: options.title ?? titleOf(result.task),
    tone: verdict.tone,
    headline: verdict.headline,
    reason: verdict.reason,
    conclusion: blocks.filter(({ kind }) => kind !== "verdict" && kind !== "notices" && kind !== "part"),
    parts: blocks.filter((block) => block.kind === "part"),
    mustRead: result.experts.filter(({ agent }) => chairFailed(result) || verdict.mustRead?.includes(agent)),
    notices: [...new Set([...failuresOf(result), ...ownNotices, ...warningsToReport(result)])],
    facts: [attendanceOf(result), formatDuration(result.totalTime), formatTokens(result.usage), formatRunCost(result)],
  };
}

/** They concern whoever runs Consilium, not whoever reads what it wrote. */
const ABOUT_THE_SET_UP: WarningCode[] = ["config", "seating", "harness", "weak-council"];

/** The warnings that bear on the answer. */
export function warningsToReport({ warnings = [], warningDetails = [] }: RunResult): string[] {
  const aside = warningDetails.filter(({ code }) => ABOUT_THE_SET_UP.includes(code)).map(({ message }) => message);
  return warnings.filter((warning) => !aside.includes(warning));
}

/** The first line of the task. */
export function titleOf(task = ""): string {
  const line = /\S.*/.exec(task)?.[0].replace(/^#+\s+/, "");
  return line ? clip(collapseSpaces(line), TITLE_LENGTH) : "Consilium report";
}

export function chairFailed({ chair }: RunResult): boolean {
  return !chair.success && !chair.skipped;
}

function failuresOf(result: RunResult): string[] {
  const failures = result.metadata?.cancelled ? ["The run was cancelled."] : [];
  for (const expert of result.experts.filter(({ success }) => !success)) {
    failures.push(`${expert.agent} ${expert.text ? "did not finish" : "did not answer"}. ${describeFailure(expert)}`);
  }
  if (chairFailed(result)) failures.push(`The chair did not answer. ${describeFailure(result.chair)}`);
  return failures;
}

/** "3 of 4 experts answered, from 2 model families". */
export function attendanceOf({ experts }: Pick<RunResult, "experts">): string {
  if (experts.length === 0) return "No expert was asked";
  const answered = experts.filter(({ success }) => success);
  return `${answered.length} of ${plural(experts.length, "expert")} answered${fromFamilies(answered)}`;
}

/** Models of one family err together, so a count of members comes with a count of families. */
export function fromFamilies(members: AgentResult[]): string {
  if (members.length < 2 || members.some(({ model }) => !model)) return "";
  const families = new Set(members.map(familyOf));
  return `, from ${plural(families.size, "model family", "model families")}`;
}

/** A member's name and the model that answered, so that a fallback's answer does not pass for another model's. */
export function nameWithModel({ agent, model }: Pick<AgentResult, "agent" | "model">): string {
  return model && model !== agent ? `${agent} (${model})` : agent;
}

/** What each member read, searched and listed. */
export function lookupList(members: AgentResult[]): Block[] {
  const lines = members.flatMap(({ agent, lookups = [] }) => {
    const items = lookups.flatMap((lookup, index): Inline[] => [
      index > 0 ? ", " : "",
      code(describeLookup(lookup)),
      lookup.refused ? " (refused)" : "",
    ]);
    return items.length > 0 ? [[`${agent}: `, ...items]] : [];
  });
  return bullets(lines);
}

/** A member's words as a document. JSON is laid out as code, not read as Markdown. */
export function answerBlocks(words: string, level: number): Block[] {
  const json = /^\s*[[{]/.test(words) ? prettyJson(words) : undefined;
  return json === undefined ? parseMarkdown(words, level) : [{ kind: "code", text: json, language: "json" }];
}

function prettyJson(text: string): string | undefined {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    // An object that was cut off is still code.
    return /^\s*\{\s*"/.test(text) ? text : undefined;
  }
}

import { structuredPatch } from "diff";
import type { RunResult } from "../council/result.ts";
import { type Block, heading, paragraph, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";

/** Two runs compared, as Markdown, with a text diff of whatever changed. */
export function diffRuns(before: RunResult, after: RunResult): string {
  const both = (pick: (run: RunResult) => string): string[] => [pick(before), pick(after)];
  const modelsOf = (run: RunResult): Map<string, string> => new Map(Object.entries(run.metadata?.models ?? {}));
  const members = new Set([before, after].flatMap((run) => [...modelsOf(run).keys()]));
  const experts = new Set([...before.experts, ...after.experts].map(({ agent }) => agent));
  const answerOf = (run: RunResult, name: string): string | undefined =>
    run.experts.find(({ agent }) => agent === name)?.text;
  return toMarkdown([
    heading(1, `Runs ${before.id ?? ""} and ${after.id ?? ""}`),
    textTable(
      ["", "Before", "After"],
      [
        ["Date", ...both(({ createdAt = "" }) => createdAt)],
        ["Status", ...both(({ success }) => (success ? "success" : "failed"))],
        ...[...members].map((name) => [name, ...both((run) => modelsOf(run).get(name) ?? "none")]),
      ],
    ),
    ...compared("Task", before.task ?? "", after.task ?? ""),
    ...[...experts].flatMap((name) => compared(name, answerOf(before, name), answerOf(after, name))),
    ...compared("Final text", before.text, after.text),
  ]);
}

function compared(title: string, before: string | undefined, after: string | undefined): Block[] {
  if (before === after) return [heading(2, `${title}: same`)];
  let change = "changed";
  if (before === undefined) change = "added";
  if (after === undefined) change = "removed";
  const [from, to] = [before ?? "", after ?? ""];
  const delta = to.length - from.length;
  const { hunks } = structuredPatch("", "", from && `${from}\n`, to && `${to}\n`);
  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return [
    heading(2, `${title}: ${change}`),
    paragraph(`${from.length} to ${to.length} characters (${delta < 0 ? "" : "+"}${delta}).`),
    { kind: "code", language: "diff", text: lines.join("\n") },
  ];
}

// A reviewer that always reasons alike from what it is shown, and a small project whose defects span files.
import fc from "fast-check";
import { reply } from "./reviews.ts";

/** The lines that the diffs in a prompt add. */
function addedLines(prompt: string) {
  return [...prompt.matchAll(/<diff-\w+ name="(.*?)">(.*?)<\/diff/gs)].flatMap(([, file, diff]) =>
    [...diff.matchAll(/^\+(\d+)\| (.*)/gm)].map(([, line, quote]) => ({ file, line: Number(line), quote })),
  );
}

type Line = ReturnType<typeof addedLines>[number];

/** The claim against a line, or else the line in `shown` that clears it. */
function judge({ quote }: Line, shown: Line[]): { claim?: string; evidence?: Line } {
  if (quote.includes("runUnchecked(")) return { claim: "Command injection: input reaches the shell" };
  const helper = /(load\w+)\(id\)\.name/.exec(quote)?.[1];
  if (!helper) return {};
  const definitions = shown.filter((line) => line.quote.includes(`function ${helper}(`));
  const results = shown.filter(({ file, line }) => definitions.some((at) => file === at.file && line === at.line + 1));
  if (results.length > 0 && results.every((line) => !line.quote.includes("null"))) return { evidence: results[0] };
  return { claim: "The helper is missing or gives null, so reading its name throws" };
}

/** It remembers nothing, and takes a helper that it is not shown for missing. */
export function steadyReviewer({ prompt }: { prompt: string }): string {
  const shown = addedLines(prompt);
  if (prompt.includes('"checks"')) {
    const cases = [...prompt.matchAll(/<finding-\w+>\n(.*)/g)].map(([, json]) => JSON.parse(json));
    const checks = cases.map((finding) => {
      const { evidence } = judge(finding, shown);
      const cited = evidence && { file: evidence.file, quote: evidence.quote };
      return { id: finding.id, verdict: cited ? "reject" : "confirm", reason: "The helper shows it.", evidence: cited };
    });
    return JSON.stringify({ checks });
  }
  const judged = shown.map((line) => ({ ...line, claim: judge(line, shown).claim, severity: "high" }));
  return reply(...judged.filter(({ claim }) => claim));
}

export const helperFile = (name = "loadUser", result = "users[id]", top = "") =>
  `${top}export function ${name}(id) {\n  return ${result};\n}\n`;
export const callerFile = (name = "loadUser", top = "") => `${top}show(${name}(id).name);\n`;

const top = fc.constantFrom("", "", "// A note\n");
const helperName = fc.constantFrom("loadUser", "loadUser", "loadUser", "loadPerson");

/** Writes one file anew. */
export const anEdit = fc.oneof(
  fc
    .tuple(helperName, fc.constantFrom("users[id]", "users[id]", "null"), top)
    .map(([name, result, above]) => ({ "util.js": helperFile(name, result, above) })),
  top.map((above) => ({ "util.js": `${above}export const VERSION = 2;\n` })),
  fc.tuple(helperName, top).map(([name, above]) => ({ "app.js": callerFile(name, above) })),
  fc
    .tuple(fc.constantFrom("safe(input);", "safe(input);", "runUnchecked(input);"), top)
    .map(([line, above]) => ({ "job.js": `${above}${line}\n` })),
);

/** A sound change, in which one file calls a helper that another adds. */
export const SOUND = { "util.js": helperFile(), "app.js": callerFile(), "job.js": "safe(input);\n" };

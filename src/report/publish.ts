// The files that people read: those beside a stored run, and reports.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../council/plan.ts";
import { type AgentResult, partsOf } from "../council/result.ts";
import { ConsiliumError, UsageError } from "../platform/errors.ts";
import { rehearseWrite, tryWrite, writeAtomically } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { renderDocument } from "./markdown.ts";

/** The files beside a stored run. `conclusion` is its text without the answers, which have files of their own. */
export function readableFiles(run: Run, conclusion: string): Map<string, string> {
  const files = new Map<string, string>();
  const names = fileNames(run.experts.map(({ agent }) => agent));
  for (const [index, { text }] of run.experts.entries()) {
    if (text) files.set(join("experts", `${names[index]}.md`), `${text}\n`);
  }
  files.set("transcript.jsonl", transcriptOf(run, conclusion));
  if (run.status !== "running") files.set("report.md", renderDocument(run));
  return files;
}

/** Members' names as file names that are safe, and distinct even where case is ignored. */
export function fileNames(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    const safe = name
      .replace(/[^\p{L}\p{N}._-]+/gu, "-")
      .replace(/^(?=\.|$|(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))/i, "_")
      .slice(0, 60);
    let unique = safe;
    for (let count = 2; taken.has(unique.toLowerCase()); count++) unique = `${safe}-${count}`;
    taken.add(unique.toLowerCase());
    return unique;
  });
}

/** The run as JSON Lines: an entry for each answer, then the conclusion once there is one. */
export function transcriptOf(run: Run, conclusion = run.text): string {
  const began = Date.parse(run.createdAt);
  const answers = run.experts.filter((expert) => partsOf(expert).length > 0);
  const times = answers.map((answer) => endOf(answer) ?? began + (answer.duration ?? 0));
  const entry = (type: string, name: string, text: string, time: number): string =>
    `${JSON.stringify({
      session_id: run.id,
      round: 1,
      persona_name: name,
      persona_type: "council",
      raw_text: text,
      timestamp: Number.isNaN(time) ? run.createdAt : new Date(time).toISOString(),
      entry_type: type,
    })}\n`;

  const lines = answers.map(({ agent, text }, index) => entry("council_response", agent, text, times[index] ?? began));
  if (run.text === "") return lines.join("");
  // A resumed run ends later than its start plus its working time.
  const concluded = Math.max(began + run.totalTime, endOf(run.chair) ?? began, ...times);
  return [...lines, entry("synthesis", "Council", conclusion, concluded)].join("");
}

function endOf({ attempts = [] }: AgentResult): number | undefined {
  return attempts.length > 0 ? Math.max(...attempts.map(({ startedAt, duration }) => startedAt + duration)) : undefined;
}

export function assertWritable(file: string): void {
  const fault = tryWrite(file, () => rehearseWrite(file));
  if (fault) throw new UsageError(fault);
}

export function saveReport(file: string, report: string): void {
  const fault = tryWrite(file, () => writeAtomically(file, `${report}\n`));
  if (fault) throw new ConsiliumError(fault);
}

/** Writes a report that needs a file and was given none. Beside the stored run, it is removed with it. */
export function privateCopy(id: string, extension: string, report: string, env: Env): string {
  const stored = join(userFolder("state", env), "runs", id);
  const path = join(existsSync(stored) ? stored : join(userFolder("cache", env), "reports"), `${id}${extension}`);
  writeAtomically(path, `${report}\n`, { private: true });
  return path;
}

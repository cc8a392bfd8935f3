import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../council/plan.ts";
import { type AgentResult, partsOf } from "../council/result.ts";
import { renderDecision } from "../decide/document.ts";
import { UsageError } from "../platform/errors.ts";
import { rehearseWrite, writeAtomically, writeFault } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";

/** The run as JSON Lines: an entry for each answer, then the conclusion once there is one. */
export function transcriptOf(run: Run): string {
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
  // The text of a decision begins with the answers, which have their own entries.
  const conclusion = run.decision ? renderDecision(run.decision) : run.text;
  // A resumed run ends later than its start plus its working time.
  const concluded = Math.max(began + run.totalTime, endOf(run.chair) ?? began, ...times);
  return [...lines, entry("synthesis", "Council", conclusion, concluded)].join("");
}

function endOf({ attempts = [] }: AgentResult): number | undefined {
  return attempts.length > 0 ? Math.max(...attempts.map(({ startedAt, duration }) => startedAt + duration)) : undefined;
}

// Writing a rendered report to disk.

export function assertWritable(file: string): void {
  const fault = writeFault(file, () => rehearseWrite(file));
  if (fault) throw new UsageError(fault);
}

/** Returns what went wrong, if anything. */
export function saveReport(file: string, report: string): string | undefined {
  return writeFault(file, () => writeAtomically(file, `${report}\n`));
}

/** Writes a report that needs a file and was given none. Beside the stored run, it is removed with it. */
export function privateCopy(id: string, extension: string, report: string, env: Env): string {
  const stored = join(userFolder("state", env), "runs", id);
  const path = join(existsSync(stored) ? stored : join(userFolder("cache", env), "reports"), `${id}${extension}`);
  writeAtomically(path, `${report}\n`, { private: true });
  return path;
}

import type { AgentResult } from "../core/result.ts";
import { HOST, type Run, type Seat } from "../core/run.ts";
import { formatDuration } from "../report/quantities.ts";
import { withHistory } from "./earlier.ts";
import { askMember, type Correction, hasMoreToSay } from "./member.ts";
import { MODES } from "./modes/index.ts";
import type { Sitting } from "./sitting.ts";
import { Stop } from "./stop.ts";

/** Exactly what a seat is asked. */
export function promptsFor(run: Run, seat: Seat): string[] {
  return MODES[run.mode].prompts(run, seat).map((prompt) => withHistory(run, prompt, seat.name));
}

/** Asks everyone who has not answered, until all are done, the deadline passes, or the quorum's grace does. */
export async function askExperts(sitting: Sitting): Promise<void> {
  const { run, config } = sitting;
  const { deadline, quorum } = run.settings;
  const stop = new Stop(sitting.signal);
  if (deadline !== undefined) {
    stop.after(deadline, { code: "DEADLINE", message: `No answer by the deadline of ${formatDuration(deadline)}.` });
  }
  const correction: Correction = (prompt, answer) => MODES[run.mode].correction?.(run, prompt, answer, sitting.env);
  const queue: { seat: Seat; result: AgentResult; prompts: string[] }[] = [];
  for (const seat of run.seats) {
    const result = run.experts.find(({ agent }) => agent === seat.name);
    if (!result || seat.model === HOST) continue;
    const prompts = promptsFor(run, seat);
    if (await hasMoreToSay(result, prompts, correction)) queue.push({ seat, result, prompts });
  }
  const isQuorate = (): boolean => run.experts.filter(({ success }) => success).length >= (quorum ?? Infinity);
  // A run that is resumed with its quorum already met is resumed for the sake of the others.
  const waitsForAll = isQuorate();

  async function work(): Promise<void> {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const { seat, result, prompts } = next;
      await askMember({ sitting, seat, result, role: "expert", stop }, prompts, correction);
      if (!waitsForAll && isQuorate()) {
        stop.after(config.quorumGrace, {
          code: "DEADLINE",
          message: `The quorum of ${quorum} was reached without it.`,
        });
      }
    }
  }

  try {
    await Promise.all(Array.from({ length: config.retry.maxConcurrency }, work));
  } finally {
    stop.release();
  }
}

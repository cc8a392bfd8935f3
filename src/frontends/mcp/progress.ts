import type { Call } from "./collect.ts";

/** Some hosts extend a call's time only while progress arrives, and an expert can think for minutes. */
const HEARTBEAT_MS = 10_000;

interface Update {
  progress: number;
  total?: number;
  message: string;
}

/** The protocol wants each value above the last, so a report with no new member done creeps towards the next. */
export function progressReporter(send: (update: Update) => void): { report: Call["progress"]; stop(): void } {
  let last: Parameters<Call["progress"]> | undefined;
  let repeats = 0;
  const report: Call["progress"] = (done, total, message) => {
    if (last && (done < last[0] || last[0] === total)) return;
    repeats = done === last?.[0] ? repeats + 1 : 0;
    last = [done, total, message];
    send({ progress: done + repeats / (repeats + 20), total, message });
  };
  const heartbeat = setInterval(() => last && report(...last), HEARTBEAT_MS);
  return { report, stop: () => clearInterval(heartbeat) };
}

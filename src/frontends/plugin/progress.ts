import type { RunEvent } from "../../engine/events.ts";
import { isAnswerOrChair } from "../../engine/events.ts";
import { formatDuration } from "../../report/quantities.ts";
import type { ToolCall } from "./host.ts";

interface Reporter {
  onEvent(event: RunEvent): void;
  /** Resolves once every update has been shown, so that none can overwrite the result. */
  shown(): Promise<unknown>;
}

export function reportProgress({ progress }: ToolCall): Reporter {
  const members: Record<string, string> = {};
  let seats = 0;
  let answered = 0;
  let queue: Promise<unknown> = Promise.resolve();

  return {
    shown: () => queue,
    onEvent(event) {
      if (event.type === "run_start") {
        seats = event.run.seats.length;
        return;
      }
      const state = stateOf(event);
      if (!state) return;
      if (!isAnswerOrChair(event)) return;
      const name = event.role === "chair" ? "chair" : event.agent;
      members[name] = state;
      if (event.type === "member_end" && event.role === "expert" && event.result.success) answered++;
      const chair = event.role === "chair" ? ", the chair is writing" : "";
      const title = `${answered} of ${seats} experts answered${chair}`;
      // The chair's end is the result itself.
      const isNews = event.type === "retry" || (event.type === "member_end" && event.role === "expert");
      const update = { title, members: { ...members }, ...(isNews && { news: `${title} (${name}: ${state})` }) };
      // A host that cannot show progress must not cost the user the run.
      queue = queue.then(() => progress(update)).catch(() => {});
    },
  };
}

function stateOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case "attempt":
      return `asking ${event.model}`;
    case "retry":
      return `${event.failure.code}, retry in ${formatDuration(event.waitMs)}`;
    case "member_end":
      return event.result.success
        ? `answered in ${formatDuration(event.result.duration ?? 0)}`
        : event.result.errorCode;
    default:
      return undefined;
  }
}

// The words in which every front end tells of a run's progress.

import type { Member, RunEvent } from "../../council/engine/events.ts";
import { FIRST_ANSWER } from "../../council/log.ts";
import { describeLookup } from "../../council/result.ts";
import { formatTokens } from "../../harness/usage.ts";
import { formatDuration, oneLine } from "../../platform/text.ts";

/** One line, such as `arch: asking openai/gpt-5`. Nothing for an event that is not worth a line. */
export function describe(event: RunEvent): string | undefined {
  if (event.type === "run_start") return undefined;
  const news = newsOf(event);
  return news === undefined ? undefined : oneLine(`${memberName(event)}: ${news}`);
}

export function memberName({ role, agent }: Member): string {
  return role === "chair" ? "chair" : agent;
}

/** What `describe` says after the member's name. */
export function newsOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case "attempt": {
      const part = event.parts > 1 ? `, part ${event.part + 1} of ${event.parts}` : "";
      return `asking ${event.model}${part}`;
    }
    case "lookup": {
      const lookups = event.lookups.map(describeLookup).join(", ");
      return `look-up round ${event.round}: ${lookups || "malformed"}`;
    }
    case "retry":
      return `${event.failure.code} (${event.failure.message}); retrying in ${formatDuration(event.waitMs)}`;
    case "fallback":
      return `${event.failure.code} (${event.failure.message}); moving to ${event.model}`;
    case "member_end": {
      const { success, duration = 0, usage, errorCode, errorMessage } = event.result;
      if (!success) return `${errorCode} (${errorMessage})`;
      const answered = event.stage === FIRST_ANSWER ? "answered alone" : "answered";
      return `${answered} in ${formatDuration(duration)}, ${formatTokens(usage)}`;
    }
    default:
      return undefined;
  }
}

import type { Config } from "../../../config/schema.ts";
import type { RunEvent } from "../../../council/engine/events.ts";
import { toProgressEvent } from "../../../council/engine/events.ts";
import { describeLookup } from "../../../council/result.ts";
import { formatTokens } from "../../../harness/usage.ts";
import { formatDuration } from "../../../platform/quantities.ts";
import { oneLine, toJson } from "../../../platform/text.ts";
import { isRich, log } from "../output.ts";
import { write } from "../stdio.ts";
import type { Progress } from "./board.ts";

/** Progress on stderr: redrawn lines for a person, plain ones for a log, raw events on request. */
export async function showProgress({ progress, logLevel }: Config["output"], verbose = false): Promise<Progress> {
  const stop = (): void => {};
  if (logLevel !== "silent" && (verbose || logLevel === "debug")) return { onEvent: printRawEvent, stop };
  if (!progress || logLevel !== "info") return { onEvent: stop, stop };
  if (!isRich(process.stderr)) return { onEvent: printPlainLine, stop };
  const { showLive } = await import("./live.ts");
  return showLive();
}

function printRawEvent(event: RunEvent): void {
  const raw =
    event.type === "retry" || event.type === "fallback" || event.type === "lookup" ? event : toProgressEvent(event);
  if (raw) write("stderr", `${toJson(raw, 0)}\n`);
}

function printPlainLine(event: RunEvent): void {
  const news = describe(event);
  if (news && event.type !== "run_start")
    log.info(oneLine(`${event.role === "chair" ? "chair" : event.agent}: ${news}`));
}

function describe(event: RunEvent): string | undefined {
  switch (event.type) {
    case "attempt":
      return `asking ${event.model}${event.parts > 1 ? `, part ${event.part + 1} of ${event.parts}` : ""}`;
    case "lookup":
      return `look-up round ${event.round}: ${event.lookups.map(describeLookup).join(", ") || "malformed"}`;
    case "retry":
      return `${event.failure.code} (${event.failure.message}); retrying in ${formatDuration(event.waitMs)}`;
    case "fallback":
      return `${event.failure.code} (${event.failure.message}); moving to ${event.model}`;
    case "member_end": {
      const { success, duration = 0, usage, errorCode, errorMessage } = event.result;
      return success
        ? `answered in ${formatDuration(duration)}, ${formatTokens(usage)}`
        : `${errorCode} (${errorMessage})`;
    }
    default:
      return undefined;
  }
}

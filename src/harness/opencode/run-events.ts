import * as v from "valibot";
import { maybe, parseJson } from "../../platform/outside-json.ts";
import type { Addressed, SessionEvent } from "./api.ts";
import { ErrorSchema, SpendingSchema, usageOf } from "./wire.ts";

const line = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), sessionID: v.fallback(v.string(), ""), ...entries });

const LineSchema = v.variant("type", [
  line("step_start", {}),
  line("text", { part: v.object({ text: v.string() }) }),
  line("step_finish", { part: v.object({ reason: maybe(v.string()), ...SpendingSchema.entries }) }),
  line("error", { error: ErrorSchema }),
]);

/** One line of `opencode run --format json`, on either version. */
export function decodeRunLine(text: string): Addressed | undefined {
  const { success, output } = v.safeParse(LineSchema, parseJson(text));
  if (!success) return undefined;
  const address = (event: SessionEvent): Addressed => ({ session: output.sessionID, event });
  switch (output.type) {
    case "step_start":
      return address({ type: "step-started" });
    case "text":
      return address({ type: "text", text: output.part.text });
    case "step_finish":
      return address({ type: "step-ended", finish: output.part.reason ?? "stop", usage: usageOf(output.part) });
    default:
      return address({ type: "failed", complaint: output.error });
  }
}

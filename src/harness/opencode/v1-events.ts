import { resolve } from "node:path";
import * as v from "valibot";
import { maybe } from "../../platform/outside-json.ts";
import type { Complaint } from "../classify.ts";
import type { Addressed, SessionEvent } from "./api.ts";
import { ErrorSchema, SpendingSchema, usageOf } from "./wire.ts";

const event = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({
    id: maybe(v.string()),
    type: v.literal(type),
    properties: v.object({ sessionID: v.string(), ...entries }),
  });

const RetrySchema = v.object({ message: v.string(), next: v.number(), action: maybe(v.object({})) });

const EventSchema = v.variant("type", [
  event("message.updated", {
    info: v.object({
      providerID: v.string(),
      modelID: v.string(),
      path: v.object({ root: v.string() }),
      time: v.object({ completed: maybe(v.number()) }),
      finish: maybe(v.string()),
    }),
  }),
  event("message.part.updated", {
    part: v.object({
      id: v.string(),
      type: v.string(),
      reason: maybe(v.string()),
      callID: maybe(v.string()),
      state: maybe(v.object({ status: v.string() })),
      time: maybe(v.object({ end: v.number() })),
      ...SpendingSchema.entries,
    }),
  }),
  event("message.part.delta", { partID: v.string(), delta: v.string() }),
  event("session.status", { status: RetrySchema }),
  event("session.error", { error: ErrorSchema }),
  event("session.idle", {}),
  event("session.created", { info: v.object({ parentID: v.string() }) }),
  event("permission.asked", {
    id: v.string(),
    tool: maybe(v.object({ callID: v.string() })),
    permission: v.string(),
    patterns: v.array(v.string()),
    metadata: maybe(v.object({ path: v.string() })),
  }),
]);

/** Reads the events of one server. */
export function createV1Decoder(): (raw: unknown) => Addressed | undefined {
  // A delta does not say whether it belongs to the answer or to the reasoning.
  const reasoningParts = new Set<string>();
  let root = "/";

  function decode({ id: eventId, type, properties }: v.InferOutput<typeof EventSchema>): SessionEvent | undefined {
    switch (type) {
      case "message.updated": {
        const { providerID, modelID, path, time, finish } = properties.info;
        root = path.root;
        // With a fast provider, even the first update of a message can show it as finished.
        return { type: finish || time.completed ? "answered-by" : "step-started", model: `${providerID}/${modelID}` };
      }
      case "message.part.updated": {
        const { part } = properties;
        if (part.type === "reasoning") reasoningParts[part.time ? "delete" : "add"](part.id);
        if (part.callID && part.state) {
          const isOver = part.state.status === "completed" || part.state.status === "error";
          return { type: isOver ? "call-ended" : "call-started", call: part.callID };
        }
        if (part.type !== "step-finish") return undefined;
        return { type: "step-ended", finish: part.reason ?? "stop", usage: usageOf(part) };
      }
      case "message.part.delta":
        return reasoningParts.has(properties.partID) ? undefined : { type: "text", text: properties.delta };
      case "session.status":
        return { type: "failed", complaint: complaintOfRetry(properties.status, sentAt(eventId)) };
      case "session.error":
        // Ours, or a late one from an earlier attempt in a kept session.
        if (properties.error.detail === "MessageAbortedError") return undefined;
        return { type: "failed", complaint: properties.error };
      case "permission.asked": {
        const { id, tool, permission: action, patterns, metadata } = properties;
        // A file is named from the repository's root, or from / where there is none.
        const paths = action === "read" ? patterns.map((path) => resolve(root, path)) : [metadata?.path ?? "."];
        return { type: "permission", request: { id, call: tool?.callID, action, paths } };
      }
      default:
        return { type: "idle" };
    }
  }

  return (raw) => {
    const { success, output } = v.safeParse(EventSchema, raw);
    if (!success) return undefined;
    const session = output.properties.sessionID;
    if (output.type === "session.created") {
      return { session: output.properties.info.parentID, event: { type: "child", id: session } };
    }
    const event = decode(output);
    return event && { session, event };
  };
}

/**
 * OpenCode 1.19 tells neither the status nor the headers here. Its own first wait is 2 to 2.5 s, less what the event
 * took to be sent, so any other wait is the provider's Retry-After. Only a usage limit comes with an `action`.
 */
function complaintOfRetry({ message, next, action }: v.InferOutput<typeof RetrySchema>, now: number): Complaint {
  const wait = next - now;
  if (wait > 1000 && wait <= 2500) return { message, status: action ? 429 : undefined };
  return { message, status: 429, retryAfterMs: Math.max(1, Math.ceil(wait / 1000)) * 1000 };
}

/** An event's id begins with the low 36 bits of its time. By our own clock, an event that is read late would mislead. */
function sentAt(eventId = ""): number {
  const now = Date.now();
  const time = /^evt_([\da-f]{9})/.exec(eventId)?.[1];
  const age = time ? (now - Number.parseInt(time, 16)) % 2 ** 36 : 0;
  return age < 60_000 ? now - age : now;
}

import * as v from "valibot";
import { maybe } from "../../platform/outside-json.ts";
import type { Addressed, SessionEvent } from "./api.ts";
import { ErrorSchema, SpendingSchema, usageOf } from "./wire.ts";

const event = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), data: v.object({ sessionID: v.string(), ...entries }) });

const EventSchema = v.variant("type", [
  event("session.step.started", { model: maybe(v.object({ providerID: v.string(), id: v.string() })) }),
  event("session.text.delta", { delta: v.string() }),
  event("session.step.ended", { finish: maybe(v.string()), ...SpendingSchema.entries }),
  event("session.step.failed", { error: ErrorSchema, ...SpendingSchema.entries }),
  event("session.retry.scheduled", { error: ErrorSchema }),
  event("session.execution.failed", { error: ErrorSchema }),
  event("session.execution.succeeded", {}),
  event("session.execution.interrupted", {}),
  event("session.created", { parentID: v.string() }),
  event("session.tool.input.started", { id: v.string() }),
  event("session.tool.success", { id: v.string() }),
  event("session.tool.failed", { id: v.string() }),
  event("permission.asked", {
    id: v.string(),
    source: maybe(v.object({ id: v.string() })),
    action: v.string(),
    resources: v.array(v.string()),
    metadata: maybe(v.object({ path: v.string() })),
  }),
  v.object({
    type: v.literal("form.created"),
    data: v.object({ form: v.object({ id: v.string(), sessionID: v.string() }) }),
  }),
]);

export function decodeV2(raw: unknown): Addressed | undefined {
  const { success, output } = v.safeParse(EventSchema, raw);
  if (!success) return undefined;
  const { type, data } = output;
  if (type === "form.created") return { session: data.form.sessionID, event: { type: "form", id: data.form.id } };
  if (type === "session.created") return { session: data.parentID, event: { type: "child", id: data.sessionID } };

  const address = (event: SessionEvent): Addressed => ({ session: data.sessionID, event });
  switch (type) {
    case "session.step.started":
      return address({ type: "step-started", model: data.model && `${data.model.providerID}/${data.model.id}` });
    case "session.text.delta":
      return address({ type: "text", text: data.delta });
    case "session.step.ended":
      return address({ type: "step-ended", finish: data.finish ?? "stop", usage: usageOf(data) });
    case "session.step.failed":
      if (data.error.detail === "aborted") return undefined;
      return address({ type: "failed", complaint: data.error, usage: usageOf(data) });
    case "session.retry.scheduled":
    case "session.execution.failed":
      return address({ type: "failed", complaint: data.error });
    case "session.tool.input.started":
      return address({ type: "call-started", call: data.id });
    case "session.tool.success":
    case "session.tool.failed":
      return address({ type: "call-ended", call: data.id });
    case "permission.asked": {
      const paths = data.action === "read" ? data.resources : [data.metadata?.path ?? "."];
      return address({
        type: "permission",
        request: { id: data.id, call: data.source?.id, action: data.action, paths },
      });
    }
    default:
      return address({ type: "idle" });
  }
}

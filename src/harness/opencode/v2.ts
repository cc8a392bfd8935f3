// The HTTP API and the events of OpenCode V2.

import * as v from "valibot";
import { maybe } from "../../platform/outside-json.ts";
import type { ModelList, RoutedEvent, SessionApi, SessionEvent } from "./api.ts";
import { LimitSchema } from "./models.ts";
import { type Call, ErrorSchema, StepUsageSchema, undefinedIfMissing, usageOf } from "./wire.ts";

const ModelSchema = v.object({
  id: v.string(),
  providerID: v.string(),
  modelID: maybe(v.string()),
  enabled: maybe(v.boolean()),
  settings: maybe(v.object({ baseURL: v.string() })),
  cost: maybe(v.array(v.object({ input: v.number(), output: v.number() }))),
  limit: maybe(LimitSchema),
  variants: maybe(v.array(v.object({ id: v.string() }))),
});

export function dataOf<Schema extends v.GenericSchema>(schema: Schema, body: unknown): v.InferOutput<Schema> {
  return v.parse(schema, v.parse(v.object({ data: v.optional(v.unknown()) }), body).data);
}

export function createV2Api(call: Call, directory: string): SessionApi {
  const at = (session: string, rest = ""): string => `/api/session/${encodeURIComponent(session)}${rest}`;
  // OpenCode 2.2 lists agents and models without waiting for its config to load. This request does wait.
  let loaded: Promise<unknown> | undefined;
  const list = async (path: string): Promise<unknown> => {
    loaded ??= call("GET", "/api/integration").catch(() => {});
    await loaded;
    return call("GET", path);
  };

  async function agents(): Promise<string[]> {
    return dataOf(v.array(v.object({ id: v.string() })), await list("/api/agent")).map(({ id }) => id);
  }

  return {
    version: 2,
    async create({ title, agent, model, rules }, id) {
      const body = { id, title, agent, model, permissions: rules, location: { directory } };
      return dataOf(v.object({ id: v.string() }), await call("POST", "/api/session", body)).id;
    },
    async folderOf(session) {
      const body = await call("GET", at(session)).catch(undefinedIfMissing);
      if (body === undefined) return undefined;
      return dataOf(v.object({ location: v.object({ directory: v.string() }) }), body).location.directory;
    },
    async reconfigure(session, { agent, model, rules }) {
      // Left as they are, these would be whatever the session had last, such as one of our locked agents.
      agent ??= (await agents())[0];
      model ??= dataOf(v.object({ providerID: v.string(), id: v.string() }), await list("/api/model/default"));
      await call("POST", at(session, "/agent"), { agent });
      await call("POST", at(session, "/model"), { model });
      await call("PATCH", at(session), { permissions: rules });
    },
    async prompt(session, _, text) {
      await call("POST", at(session, "/prompt"), { text });
    },
    async interrupt(session) {
      await call("POST", at(session, "/interrupt"));
      await call("POST", `/api/experimental/session/${encodeURIComponent(session)}/wait`).catch(undefinedIfMissing);
    },
    async remove(session) {
      await call("DELETE", at(session)).catch(undefinedIfMissing);
    },
    async permit(session, request, refusal) {
      const body = { decision: refusal ? "reject" : "once", message: refusal };
      await call("POST", at(session, `/permission/${request}/reply`), body);
    },
    async dismissForm(session, form) {
      await call("DELETE", at(session, `/form/${form}`));
    },
    agents,
    async models() {
      const [all, preferred] = await Promise.all([list("/api/model"), list("/api/model/default")]);
      return toModelList(all, preferred);
    },
  };
}

export function toModelList(all: unknown, preferred: unknown): ModelList {
  const idOf = ({ providerID, id }: v.InferOutput<typeof ModelSchema>): string => `${providerID}/${id}`;
  const fallback = dataOf(maybe(ModelSchema), preferred);
  const models = dataOf(v.array(ModelSchema), all)
    .filter(({ enabled }) => enabled !== false)
    .map((model) => ({
      id: idOf(model),
      contextWindow: model.limit,
      price: model.cost?.[0],
      free: Boolean(model.cost?.length && model.cost.every(({ input, output }) => input === 0 && output === 0)),
      baseUrl: model.settings?.baseURL,
      apiName: model.modelID === model.id ? undefined : model.modelID,
      variants: model.variants?.map(({ id }) => id) ?? [],
    }));
  return { models, default: fallback && idOf(fallback) };
}

const event = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), data: v.object({ sessionID: v.string(), ...entries }) });

const EventSchema = v.variant("type", [
  event("session.step.started", { model: maybe(v.object({ providerID: v.string(), id: v.string() })) }),
  event("session.text.delta", { delta: v.string() }),
  event("session.step.ended", { finish: maybe(v.string()), ...StepUsageSchema.entries }),
  event("session.step.failed", { error: ErrorSchema, ...StepUsageSchema.entries }),
  event("session.retry.scheduled", { error: ErrorSchema }),
  event("session.execution.failed", { error: ErrorSchema }),
  event("session.execution.succeeded", {}),
  event("session.execution.interrupted", {}),
  event("session.created", { parentID: v.string() }),
  event("permission.asked", { id: v.string() }),
  v.object({
    type: v.literal("form.created"),
    data: v.object({ form: v.object({ id: v.string(), sessionID: v.string() }) }),
  }),
]);

export function decodeV2(raw: unknown): RoutedEvent | undefined {
  const { success, output } = v.safeParse(EventSchema, raw);
  if (!success) return undefined;
  const { type, data } = output;
  if (type === "form.created") return { session: data.form.sessionID, event: { type: "form", id: data.form.id } };
  if (type === "session.created") return { session: data.parentID, event: { type: "child", id: data.sessionID } };

  const address = (event: SessionEvent): RoutedEvent => ({ session: data.sessionID, event });
  switch (type) {
    case "session.step.started":
      return address({ type: "step-started", model: data.model && `${data.model.providerID}/${data.model.id}` });
    case "session.text.delta":
      return address({ type: "text", text: data.delta });
    case "session.step.ended":
      return address({ type: "step-ended", finish: data.finish ?? "stop", usage: usageOf(data) });
    case "session.step.failed":
      if (data.error.detail === "aborted") return undefined;
      return address({ type: "failed", error: data.error, usage: usageOf(data) });
    case "session.retry.scheduled":
    case "session.execution.failed":
      return address({ type: "failed", error: data.error });
    case "permission.asked":
      return address({ type: "permission", id: data.id });
    default:
      return address({ type: "idle" });
  }
}

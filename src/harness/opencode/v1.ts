// The HTTP API and the events of OpenCode V1.

import { join } from "node:path";
import * as v from "valibot";
import { ConsiliumError } from "../../platform/errors.ts";
import { maybe, readJson } from "../../platform/outside-json.ts";
import type { ProviderError } from "../classify.ts";
import type { ModelList, RoutedEvent, Rule, SessionApi, SessionEvent } from "./api.ts";
import { LimitSchema } from "./models.ts";
import { type Call, ErrorSchema, StepUsageSchema, undefinedIfMissing, usageOf } from "./wire.ts";

const ProvidersSchema = v.object({
  providers: v.array(
    v.object({
      id: v.string(),
      options: maybe(v.object({ baseURL: v.string() })),
      models: v.record(
        v.string(),
        v.object({
          api: maybe(v.object({ id: maybe(v.string()), url: maybe(v.string()) })),
          cost: maybe(v.object({ input: v.number(), output: v.number() })),
          limit: maybe(LimitSchema),
          variants: maybe(v.record(v.string(), v.unknown())),
        }),
      ),
    }),
  ),
  default: v.record(v.string(), v.string()),
});

const ConfigSchema = v.object({
  model: maybe(v.string()),
  provider: maybe(
    v.record(
      v.string(),
      v.object({ models: maybe(v.record(v.string(), v.object({ cost: v.optional(v.unknown()) }))) }),
    ),
  ),
});

const SessionRulesSchema = v.object({ permission: v.optional(v.array(v.object({ action: v.string() }))) });

const RecentSchema = v.object({ recent: v.array(v.object({ providerID: v.string(), modelID: v.string() })) });

const toPermission = (rules: Rule[]): object[] =>
  rules.map(({ action, resource, effect }) => ({ permission: action, pattern: resource, action: effect }));

export function createV1Api(call: Call): SessionApi {
  const at = (session: string, rest = ""): string => `/session/${encodeURIComponent(session)}${rest}`;
  return {
    version: 1,
    async create({ title, rules, parent }) {
      const session = await call("POST", "/session", { title, parentID: parent, permission: toPermission(rules) });
      return v.parse(v.object({ id: v.string() }), session).id;
    },
    async folderOf(session) {
      const info = await call("GET", at(session)).catch(undefinedIfMissing);
      return v.parse(v.optional(v.object({ directory: v.string() })), info)?.directory;
    },
    // The agent and the model come with each message, but a session's own rules beat the agent's, and cannot be removed.
    async reconfigure(session) {
      const { permission = [] } = v.parse(SessionRulesSchema, await call("GET", at(session)));
      if (permission.every(({ action }) => action !== "allow")) return;
      throw new ConsiliumError(`Session ${session} grants permissions of its own. Name another session.`);
    },
    async prompt(session, { agent, model }, text) {
      await call("POST", at(session, "/message"), {
        agent,
        model: model && { providerID: model.providerID, modelID: model.id },
        variant: model?.variant,
        parts: [{ type: "text", text }],
      });
    },
    async interrupt(session) {
      await call("POST", at(session, "/abort"));
    },
    async remove(session) {
      await call("DELETE", at(session)).catch(undefinedIfMissing);
    },
    async permit(_, request, refusal) {
      await call("POST", `/permission/${request}/reply`, { reply: refusal ? "reject" : "once", message: refusal });
    },
    async agents() {
      return v.parse(v.array(v.object({ name: v.string() })), await call("GET", "/agent")).map(({ name }) => name);
    },
    models: () => listModels(call),
  };
}

async function listModels(call: Call): Promise<ModelList> {
  const [connected, config] = await Promise.all([
    call("GET", "/config/providers").then((body) => v.parse(ProvidersSchema, body)),
    call("GET", "/config").then((body) => v.parse(ConfigSchema, body)),
  ]);
  const models = connected.providers.flatMap((provider) =>
    Object.entries(provider.models).map(([id, { api, cost, limit, variants }]) => {
      // OpenCode 1.19 fills in a price of 0 for a model that the user declared without one.
      const declared = config.provider?.[provider.id]?.models?.[id];
      const free = cost?.input === 0 && cost.output === 0 && (!declared || declared.cost !== undefined);
      return {
        id: `${provider.id}/${id}`,
        contextWindow: limit,
        price: free || cost?.input || cost?.output ? cost : undefined,
        free,
        baseUrl: provider.options?.baseURL || api?.url || undefined,
        apiName: api?.id === id ? undefined : api?.id,
        variants: Object.keys(variants ?? {}),
      };
    }),
  );
  if (config.model) return { models, default: config.model };

  // The API does not name the default model. OpenCode takes the one last used, or else the first provider's best.
  const configured = Object.keys(config.provider ?? {});
  const best = Object.entries(connected.default)
    .filter(([provider]) => configured.length === 0 || configured.includes(provider))
    .map(([provider, id]) => `${provider}/${id}`);
  const candidates = [...(await recentModels(call)), ...best];
  return { models, default: candidates.find((id) => models.some((model) => model.id === id)) };
}

async function recentModels(call: Call): Promise<string[]> {
  try {
    const { state } = v.parse(v.object({ state: v.string() }), await call("GET", "/path"));
    const { recent } = v.parse(RecentSchema, readJson(join(state, "model.json")));
    return recent.map(({ providerID, modelID }) => `${providerID}/${modelID}`);
  } catch {
    return [];
  }
}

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
      time: v.object({ completed: maybe(v.number()) }),
      finish: maybe(v.string()),
    }),
  }),
  event("message.part.updated", {
    part: v.object({
      id: v.string(),
      type: v.string(),
      reason: maybe(v.string()),
      time: maybe(v.object({ end: v.number() })),
      ...StepUsageSchema.entries,
    }),
  }),
  event("message.part.delta", { partID: v.string(), delta: v.string() }),
  event("session.status", { status: RetrySchema }),
  event("session.error", { error: ErrorSchema }),
  event("session.idle", {}),
  event("session.created", { info: v.object({ parentID: v.string() }) }),
  event("permission.asked", { id: v.string() }),
]);

/** Reads the events of one server. */
export function createV1Decoder(): (raw: unknown) => RoutedEvent | undefined {
  // A delta does not say whether it belongs to the answer or to the reasoning.
  const reasoningParts = new Set<string>();

  function decode({ id: eventId, type, properties }: v.InferOutput<typeof EventSchema>): SessionEvent | undefined {
    switch (type) {
      case "message.updated": {
        const { providerID, modelID, time, finish } = properties.info;
        // With a fast provider, even the first update of a message can show it as finished.
        return { type: finish || time.completed ? "answered-by" : "step-started", model: `${providerID}/${modelID}` };
      }
      case "message.part.updated": {
        const { part } = properties;
        if (part.type === "reasoning") {
          const hasEnded = part.time !== undefined;
          if (hasEnded) reasoningParts.delete(part.id);
          else reasoningParts.add(part.id);
        }
        if (part.type !== "step-finish") return undefined;
        return { type: "step-ended", finish: part.reason ?? "stop", usage: usageOf(part) };
      }
      case "message.part.delta":
        return reasoningParts.has(properties.partID) ? undefined : { type: "text", text: properties.delta };
      case "session.status":
        return { type: "failed", error: errorOfRetry(properties.status, sentAt(eventId)) };
      case "session.error":
        // Caused by our own cancel, or by that of an earlier attempt in a kept session.
        if (properties.error.detail === "MessageAbortedError") return undefined;
        return { type: "failed", error: properties.error };
      case "permission.asked":
        return { type: "permission", id: properties.id };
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
function errorOfRetry({ message, next, action }: v.InferOutput<typeof RetrySchema>, now: number): ProviderError {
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

import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ConsiliumError } from "../../platform/errors.ts";
import { maybe, parseJson } from "../../platform/outside-json.ts";
import type { ModelList, Rule, SessionApi } from "./api.ts";
import { LimitSchema } from "./input-limit.ts";
import { type Call, undefinedIfMissing } from "./wire.ts";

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
    async reseat(session) {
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
      return {
        id: `${provider.id}/${id}`,
        contextWindow: limit,
        inputPrice: cost?.input,
        free: cost?.input === 0 && cost.output === 0 && (!declared || declared.cost !== undefined),
        baseUrl: provider.options?.baseURL || api?.url || undefined,
        apiName: api?.id === id ? undefined : api?.id,
        variants: Object.keys(variants ?? {}),
      };
    }),
  );
  if (config.model) return { models, default: config.model };

  // No request gives the default. OpenCode takes the model last used, else the first provider's best.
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
    const { recent } = v.parse(RecentSchema, parseJson(readFileSync(join(state, "model.json"), "utf8")));
    return recent.map(({ providerID, modelID }) => `${providerID}/${modelID}`);
  } catch {
    return [];
  }
}

import { join } from "node:path";
import * as v from "valibot";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe } from "../../platform/outside-json.ts";
import { tokensNamedIn } from "../forge-tokens.ts";
import type { FlatQuestion } from "../harness.ts";
import { type Adapter, type Cli, type CliEvent, decoder, flag, less, on, readJson, SYSTEM_PROMPT } from "./adapter.ts";

// Without `--no-extensions`, MCP servers start even when there are no tools.
const NO_TOOLS = ["--no-tools", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"];

// Without the empty addition, Pi 1.10 appends a trusted project's .pi/APPEND_SYSTEM.md.
const OWN_PROMPT = ["--system-prompt", SYSTEM_PROMPT, "--append-system-prompt", ""];

const assistantSaid = <Entries extends v.ObjectEntries>(entries: Entries) => ({
  type: v.literal("message_end"),
  message: v.object({ role: v.literal("assistant"), ...entries }),
});

const UNITS: Record<string, number> = { K: 1e3, M: 1e6 };

/** The models of the providers that have a login, from a table whose rows read `mock  m1  131.1K  …`. */
async function listModels({ query }: Cli): Promise<{ id: string; contextWindow: number }[] | undefined> {
  const { code, stdout } = await query(["--offline", "--no-extensions", "--list-models"]);
  if (code !== 0) return undefined;
  return [...stdout.matchAll(/^(\S+) +(\S+) +(\d+(?:\.\d+)?)([KM]?) /gm)].map(([, provider, model, size, unit]) => ({
    id: `${provider}/${model}`,
    contextWindow: Math.round(Number(size) * (UNITS[unit ?? ""] ?? 1)),
  }));
}

const piFolder = (env: Env): string => env.PI_CODING_AGENT_DIR || join(homeFolder(env), ".pi", "agent");

function defaultModel(env: Env): string | undefined {
  const chosen = readJson(join(piFolder(env), "settings.json"));
  return v.is(v.object({ defaultProvider: v.string(), defaultModel: v.string() }), chosen)
    ? `${chosen.defaultProvider}/${chosen.defaultModel}`
    : undefined;
}

const OwnProviders = v.object({ providers: v.record(v.string(), v.unknown()) });

/** The forge tokens of the question's provider. Where Pi is to choose or list the providers, those of them all. */
function loginTokens(env: Env, question?: FlatQuestion): Env {
  const own = readJson(join(piFolder(env), "models.json"));
  const providers: Record<string, unknown> = {
    "github-copilot": "COPILOT_GITHUB_TOKEN",
    ...(v.is(OwnProviders, own) ? own.providers : {}),
  };
  const model = question && (question.model ?? defaultModel(env));
  const provider = model?.includes("/") ? model.split("/")[0] : undefined;
  const settings = provider === undefined ? providers : providers[provider];
  return tokensNamedIn(JSON.stringify(settings ?? ""), env);
}

export const pi: Adapter = {
  name: "pi",
  package: "@earendil-works/pi-coding-agent",
  version: "1.10.0",
  login: "pi auth login <provider>",
  reportsCost: true,
  ignoresFolderConfig: true,
  variants: ["off", "minimal", "low", "medium", "high", "xhigh", "max"],
  env: loginTokens,

  invoke: ({ tools, model, variant, settings }) => ({
    args: [
      ...["--print", "--mode", "json", "--no-session"],
      ...flag("--model", model),
      ...flag("--thinking", variant),
      ...(tools === "agent" ? [] : [...NO_TOOLS, "--offline", ...OWN_PROMPT]),
      ...(settings.untrusted ? ["--no-approve", "--no-context-files"] : []),
    ],
  }),

  decode: decoder(
    on({ assistantMessageEvent: v.object({ type: v.literal("text_delta"), delta: v.string() }) }, (line) => ({
      type: "delta",
      text: line.assistantMessageEvent.delta,
    })),
    on(assistantSaid({ content: v.array(v.object({ text: maybe(v.string()) })) }), ({ message }) => ({
      type: "message",
      text: message.content.map(({ text }) => text ?? "").join(""),
    })),
    on(assistantSaid({ provider: v.string(), model: v.string(), responseModel: maybe(v.string()) }), ({ message }) => ({
      type: "model",
      model: `${message.provider}/${message.responseModel ?? message.model}`,
    })),
    on(
      assistantSaid({
        usage: v.object({
          input: amount,
          output: amount,
          reasoning: amount,
          cacheRead: amount,
          cacheWrite: amount,
          cost: maybe(v.object({ total: amount })),
        }),
      }),
      ({ message: { usage } }) => ({
        type: "usage",
        usage: {
          inputTokens: usage.input,
          outputTokens: less(usage.output, usage.reasoning),
          reasoningTokens: usage.reasoning,
          cacheReadTokens: usage.cacheRead,
          cacheWriteTokens: usage.cacheWrite,
          // A model that has no price is reported to cost 0, just as a free one is.
          cost: usage.cost?.total || undefined,
        },
      }),
    ),
    // In JSON mode Pi exits 0 after an error, so the stop reason is all there is to go by.
    on(assistantSaid({ stopReason: v.string(), errorMessage: maybe(v.string()) }), ({ message }): CliEvent[] => {
      if (message.stopReason === "toolUse") return [{ type: "step" }];
      if (message.stopReason === "length") return [{ type: "truncated" }];
      if (message.stopReason !== "error" && message.stopReason !== "aborted") return [];
      return [{ type: "request-failed", error: { message: message.errorMessage ?? "" } }];
    }),
    on({ type: v.literal("agent_end"), willRetry: maybe(v.boolean()) }, ({ willRetry }) =>
      willRetry ? [] : { type: "end" },
    ),
  ),

  async loginState(cli) {
    const models = await listModels(cli);
    return models === undefined ? "unknown" : models.length > 0 ? "logged-in" : "logged-out";
  },

  async contextWindow(named, cli) {
    const model = named ?? defaultModel(cli.env);
    return model === undefined ? undefined : (await listModels(cli))?.find(({ id }) => id === model)?.contextWindow;
  },
};

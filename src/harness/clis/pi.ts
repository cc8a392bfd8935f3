import { join } from "node:path";
import * as v from "valibot";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe, readJson } from "../../platform/outside-json.ts";
import { tokensNamedIn } from "../forge-tokens.ts";
import type { FlatQuestion } from "../harness.ts";
import {
  type Adapter,
  type Cli,
  type CliEvent,
  type Dialog,
  decoder,
  flag,
  less,
  on,
  SYSTEM_PROMPT,
} from "./adapter.ts";

// Without `--no-extensions`, MCP servers start even when there are no tools.
const NO_TOOLS = ["--no-tools", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files"];

// Without the empty addition, Pi 1.10 appends a trusted project's .pi/APPEND_SYSTEM.md.
const OWN_PROMPT = ["--system-prompt", SYSTEM_PROMPT, "--append-system-prompt", ""];

const assistantSaid = <Entries extends v.ObjectEntries>(entries: Entries) => ({
  type: v.literal("message_end"),
  message: v.object({ role: v.literal("assistant"), ...entries }),
});

const Counts = v.object({
  input: amount,
  output: amount,
  reasoning: amount,
  cacheRead: amount,
  cacheWrite: amount,
  cost: maybe(v.object({ total: amount })),
});

function usageEvent(counts: v.InferOutput<typeof Counts>): CliEvent {
  const usage = {
    inputTokens: counts.input,
    outputTokens: less(counts.output, counts.reasoning),
    reasoningTokens: counts.reasoning,
    cacheReadTokens: counts.cacheRead,
    cacheWriteTokens: counts.cacheWrite,
    // A model that has no price is reported to cost 0, just as a free one is.
    cost: counts.cost?.total || undefined,
  };
  return { type: "usage", usage };
}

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

/** An extension's question to the user. The other kinds of request only show something. */
const Prompting = v.object({
  type: v.literal("extension_ui_request"),
  id: v.string(),
  method: v.picklist(["select", "confirm", "input", "editor"]),
});

function dialog(write: (message: object) => void): Dialog {
  return {
    // Just after a turn Pi may still count as busy, and then refuses a prompt that it may not queue.
    say: (message) => write({ type: "prompt", message, streamingBehavior: "followUp" }),
    hear(line) {
      if (v.is(Prompting, line)) write({ type: "extension_ui_response", id: line.id, cancelled: true });
    },
  };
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
      ...["--mode", "rpc", "--no-session"],
      ...flag("--model", model),
      ...flag("--thinking", variant),
      ...(tools === "agent" ? [] : [...NO_TOOLS, "--offline", ...OWN_PROMPT]),
      ...(settings.untrusted ? ["--no-approve", "--no-context-files"] : []),
    ],
    dialog,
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
    on(assistantSaid({ usage: Counts }), ({ message }) => usageEvent(message.usage)),
    // While a session waits, Pi pays for requests that keep the provider's cache warm.
    on(
      { type: v.literal("entry_appended"), entry: v.object({ type: v.literal("usage"), usage: Counts }) },
      ({ entry }) => usageEvent(entry.usage),
    ),
    // A provider's error shows only in the stop reason.
    on(assistantSaid({ stopReason: v.string(), errorMessage: maybe(v.string()) }), ({ message }): CliEvent[] => {
      if (message.stopReason === "toolUse") return [{ type: "step" }];
      if (message.stopReason === "length") return [{ type: "truncated" }];
      if (message.stopReason !== "error" && message.stopReason !== "aborted") return [];
      return [{ type: "request-failed", error: { message: message.errorMessage ?? "" } }];
    }),
    on({ type: v.literal("agent_end"), willRetry: maybe(v.boolean()) }, ({ willRetry }) =>
      willRetry ? [] : { type: "end" },
    ),
    on({ type: v.literal("compaction_start") }, () => ({ type: "compacting" })),
    on({ type: v.literal("response"), success: v.literal(false), error: v.string() }, ({ error }) => ({
      type: "end",
      error: { message: error },
    })),
    // An extension has taken the prompt, so no model is asked.
    on({ type: v.literal("response"), data: v.object({ disposition: v.literal("handled") }) }, () => ({ type: "end" })),
  ),

  async loginState(cli) {
    const models = await listModels(cli);
    if (models === undefined) return "unknown";
    return models.length > 0 ? "logged-in" : "logged-out";
  },

  async contextWindow(named, cli) {
    const model = named ?? defaultModel(cli.env);
    return model === undefined ? undefined : (await listModels(cli))?.find(({ id }) => id === model)?.contextWindow;
  },
};

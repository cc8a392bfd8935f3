import { join, sep } from "node:path";
import * as v from "valibot";
import { foldersUpToRoot, homeFolder } from "../../platform/folders.ts";
import { amount, maybe, parseJson, readJson } from "../../platform/outside-json.ts";
import { sumUsage, type Usage } from "../usage.ts";
import { type Adapter, type Call, decoder, flag, less, on, SYSTEM_PROMPT } from "./adapter.ts";

// `--tools ""` alone stops neither hooks nor MCP servers, and `--bare` ignores a subscription's login.
const LOCKED = ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode", "dontAsk"];

function toolFlags({ tools, mayEdit, settings }: Call): string[] {
  if (tools === "none") return [...LOCKED, "--system-prompt", SYSTEM_PROMPT, "--tools", ""];
  if (settings.config.autoApprove) return ["--permission-mode", "bypassPermissions"];
  return mayEdit ? ["--permission-mode", "acceptEdits"] : [];
}

/**
 * With `--print` Claude Code 2.1 skips its trust dialog, and even in safe mode it runs the `apiKeyHelper` that a
 * repository names. So a folder's settings count only once the user has accepted that dialog there.
 */
function loadsFolderSettings({ env, tools, settings }: Call): boolean {
  if (settings.untrusted) return false;
  if (tools === "agent") return true;
  const state = readJson(join(env.CLAUDE_CONFIG_DIR || homeFolder(env), ".claude.json"));
  if (!v.is(v.object({ projects: v.record(v.string(), v.unknown()) }), state)) return false;
  return foldersUpToRoot(settings.cwd).some((folder) =>
    v.is(v.object({ hasTrustDialogAccepted: v.literal(true) }), state.projects[folder.replaceAll(sep, "/")]),
  );
}

/** A line of the main agent. Those of a subagent name the call that started it. */
const own = (type: string) => ({ type: v.literal(type), parent_tool_use_id: v.nullish(v.never()) });

const Counts = v.object({
  inputTokens: amount,
  outputTokens: amount,
  thinkingTokens: amount,
  cacheReadInputTokens: amount,
  cacheCreationInputTokens: amount,
  costUSD: amount,
  costBasis: maybe(v.string()),
});

function usageOf(counts: v.InferOutput<typeof Counts>): Usage {
  return {
    inputTokens: counts.inputTokens,
    outputTokens: less(counts.outputTokens, counts.thinkingTokens),
    reasoningTokens: counts.thinkingTokens,
    cacheReadTokens: counts.cacheReadInputTokens,
    cacheWriteTokens: counts.cacheCreationInputTokens,
    // For a model that it does not know, it makes a price up.
    cost: counts.costBasis === "unknown" ? undefined : counts.costUSD,
  };
}

const Account = v.object({ apiKeySource: maybe(v.string()), subscriptionType: maybe(v.string()) });

export const claude: Adapter = {
  name: "claude",
  package: "@anthropic-ai/claude-code",
  version: "2.1.358",
  hasInstallScript: true,
  login: "claude auth login",
  reportsCost: true,
  ignoresFolderConfig: true,
  variants: ["low", "medium", "high", "xhigh", "max"],
  billingVariables: [
    ...["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"],
    ...["CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"],
    ...["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"],
  ],

  invoke: (call) => ({
    args: [
      ...["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
      ...["--input-format", "stream-json", "--no-session-persistence"],
      ...flag("--model", call.model),
      ...flag("--effort", call.variant),
      ...(loadsFolderSettings(call) ? [] : ["--setting-sources", "user"]),
      ...toolFlags(call),
    ],
    env: {
      // Otherwise `@path` inlines any file on the disk, tools or not.
      CLAUDE_CODE_DISABLE_ATTACHMENTS: "1",
      // A notice of a retry lacks the provider's words; the final error has them.
      CLAUDE_CODE_MAX_RETRIES: "1",
    },
    dialog: (write) => ({ say: (content) => write({ type: "user", message: { role: "user", content } }) }),
  }),

  decode: decoder(
    on(
      {
        ...own("stream_event"),
        event: v.object({ delta: v.object({ type: v.literal("text_delta"), text: v.string() }) }),
      },
      ({ event }) => ({ type: "delta", text: event.delta.text }),
    ),
    on(
      { ...own("assistant"), message: v.object({ content: v.array(v.object({ type: v.string() })) }) },
      ({ message }) => (message.content.some(({ type }) => type === "tool_use") ? { type: "step" } : []),
    ),
    on({ ...own("assistant"), message: v.object({ model: v.string() }) }, ({ message: { model } }) =>
      model === "<synthetic>" ? [] : { type: "model", model },
    ),
    on(
      { subtype: v.literal("api_retry"), error: maybe(v.string()), error_status: amount, retry_delay_ms: amount },
      ({ error = "unknown", error_status: status, retry_delay_ms: wait }) => ({
        type: "request-failed",
        error: {
          message: `The request failed: ${error}${status ? ` (status ${status})` : ""}.`,
          status,
          retryAfterMs: wait && Math.ceil(wait),
        },
      }),
    ),
    // A subscription's limit. Its final error gives the time only in words.
    on(
      {
        type: v.literal("rate_limit_event"),
        rate_limit_info: v.object({
          status: v.literal("rejected"),
          resetsAt: v.number(),
          isUsingOverage: v.optional(v.literal(false)),
        }),
      },
      ({ rate_limit_info: { resetsAt } }) => ({
        type: "evidence",
        evidence: { usedUp: true, retryAfterMs: Math.max(0, resetsAt * 1000 - Date.now()) },
      }),
    ),
    on({ type: v.literal("system"), status: v.literal("compacting") }, () => ({ type: "compacting" })),
    on({ type: v.literal("result"), modelUsage: v.record(v.string(), Counts) }, ({ modelUsage }) => ({
      type: "session-usage",
      usage: sumUsage(Object.values(modelUsage).map(usageOf)) ?? {},
    })),
    on({ type: v.literal("result"), stop_reason: v.literal("max_tokens") }, () => ({ type: "truncated" })),
    // The subtype stays "success" after an error.
    on(
      {
        type: v.literal("result"),
        is_error: v.boolean(),
        result: maybe(v.string()),
        errors: maybe(v.array(v.string())),
        api_error_status: amount,
      },
      ({ is_error, result, errors = [], api_error_status: status }) =>
        is_error
          ? { type: "end", error: { message: result ?? errors.join("\n"), status } }
          : [{ type: "message", text: result ?? "" }, { type: "end" }],
    ),
  ),

  async loginState({ query }) {
    const status = parseJson((await query(["auth", "status"])).stdout);
    if (!v.is(v.object({ loggedIn: v.boolean() }), status)) return "unknown";
    return status.loggedIn ? "logged-in" : "logged-out";
  },

  async payer({ query }) {
    const status = v.safeParse(Account, parseJson((await query(["auth", "status"])).stdout));
    if (!status.success) return undefined;
    const { apiKeySource, subscriptionType } = status.output;
    return apiKeySource ?? (subscriptionType && `your ${subscriptionType} subscription`);
  },

  // Every Claude model holds this much; whether one holds more depends on the plan.
  contextWindow(model = "claude") {
    if (model.endsWith("[1m]")) return 1_000_000;
    return /claude|opus|sonnet|haiku|fable/.test(model) ? 200_000 : undefined;
  },
};

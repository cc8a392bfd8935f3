import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { homeFolder } from "../../core/folders.ts";
import { amount } from "../../core/outside-json.ts";
import { type Adapter, type Cli, decoder, flag, less, on, SYSTEM_PROMPT } from "./adapter.ts";
import { scratchFolder } from "./scratch.ts";

const config = (...settings: string[]): string[] => settings.flatMap((setting) => ["-c", setting]);
const disable = (...features: string[]): string[] => features.flatMap((feature) => ["--disable", feature]);

// A patch tool stays on offer whatever is set; the read-only sandbox refuses what it writes.
const NO_TOOLS = [
  ...["--sandbox", "read-only", "--ignore-rules"],
  ...disable("shell_tool", "view_image", "hooks", "plugins", "apps", "image_generation", "goals", "shell_snapshot"),
  ...config("approval_policy=never", "web_search=disabled", "agents.enabled=false", "notify=[]"),
  ...config("features.memories=false", "project_doc_max_bytes=0", "skills.include_instructions=false"),
  ...config("tools.experimental_request_user_input.enabled=false"),
  // Without a network the process would linger for 5 s to send them.
  ...config("analytics.enabled=false"),
];

/** `--ignore-user-config` would drop the user's provider too, and an empty table changes nothing: each is named. */
async function withoutMcpServers(cli: Cli): Promise<string[]> {
  const list = ["mcp", "list", "--json", ...disable("plugins")];
  const servers = await cli.queryJson(list, v.array(v.object({ name: v.string() })));
  const off = servers.map(({ name }) => `${JSON.stringify(name)}={enabled=false}`);
  return off.length > 0 ? config(`mcp_servers={${off.join(",")}}`) : [];
}

export const codex: Adapter = {
  name: "codex",
  package: "@openai/codex",
  version: "0.177.3",
  login: "codex login",
  reportsCost: false,
  // It reads through a shell, which its sandbox lets see the whole disk.
  confinesReading: false,
  ignoresFolderConfig: false,
  billingVariables: ["CODEX_API_KEY"],

  async invoke(call) {
    const args = [
      ...["exec", "--json", "--skip-git-repo-check", "--ephemeral"],
      ...flag("--model", call.model),
      ...(call.variant ? config(`model_reasoning_effort=${JSON.stringify(call.variant)}`) : []),
    ];
    if (call.tools === "agent") return { args: [...args, "-"] };
    const cwd = scratchFolder(call.env, "codex", { "instructions.md": SYSTEM_PROMPT.none });
    const instructions = config(`model_instructions_file=${JSON.stringify(join(cwd, "instructions.md"))}`);
    return { cwd, args: [...args, ...NO_TOOLS, ...instructions, ...(await withoutMcpServers(call)), "-"] };
  },

  decode: decoder(
    // Text comes whole, and the last message is the answer.
    on(
      { type: v.literal("item.completed"), item: v.object({ type: v.literal("agent_message"), text: v.string() }) },
      ({ item }) => [{ type: "step" }, { type: "message", text: item.text }],
    ),
    on({ type: v.literal("error"), message: v.string() }, ({ message }) => {
      const cause = /^Reconnecting\.\.\. [^(]*\((.*)\)$/s.exec(message)?.[1];
      // Where WebSockets are blocked, it takes five of these before Codex falls back to HTTPS, which works.
      if (cause === undefined || /wss?:\/\/|websocket/i.test(cause)) return [];
      return { type: "setback", complaint: { message: cause } };
    }),
    on(
      {
        type: v.literal("turn.completed"),
        usage: v.object({
          input_tokens: amount,
          cached_input_tokens: amount,
          cache_write_input_tokens: amount,
          output_tokens: amount,
          reasoning_output_tokens: amount,
        }),
      },
      ({ usage }) => ({
        type: "usage",
        usage: {
          inputTokens: less(usage.input_tokens, usage.cached_input_tokens, usage.cache_write_input_tokens),
          outputTokens: less(usage.output_tokens, usage.reasoning_output_tokens),
          reasoningTokens: usage.reasoning_output_tokens,
          cacheReadTokens: usage.cached_input_tokens,
          cacheWriteTokens: usage.cache_write_input_tokens,
        },
      }),
    ),
    on({ type: v.literal("turn.completed") }, () => ({ type: "end" })),
    on({ type: v.literal("turn.failed"), error: v.object({ message: v.string() }) }, ({ error }) =>
      error.message.endsWith("reason: max_output_tokens")
        ? [{ type: "truncated" }, { type: "end" }]
        : { type: "end", complaint: error },
    ),
  ),

  async loginState({ env, query }) {
    // The status command knows neither of the variable nor of other providers, which need no login.
    if (env.CODEX_API_KEY || (await query(["login", "status"])).code === 0) return "logged-in";
    const file = join(env.CODEX_HOME || join(homeFolder(env), ".codex"), "config.toml");
    const hasProvider =
      existsSync(file) && /^\s*model_provider\s*=(?!\s*["']openai["'])/m.test(readFileSync(file, "utf8"));
    return hasProvider ? "unknown" : "logged-out";
  },

  // The least in Codex's own catalog. Its default model may be any provider's.
  contextWindow: (model) => (/^gpt-[5-9](?!.*(spark|chat))/.test(model ?? "") ? 272_000 : undefined),
};

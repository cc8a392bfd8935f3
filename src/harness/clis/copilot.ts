import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { readOrEmpty } from "../../platform/files.ts";
import { findProgram } from "../../platform/find-program.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe, readJson } from "../../platform/outside-json.ts";
import { scratchFolder } from "../agent-process.ts";
import { sumUsage, type Usage } from "../usage.ts";
import { type Adapter, type Cli, decoder, flag, less, on } from "./adapter.ts";

const TOKEN_VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/** Copilot 1.0 exits on a classic token, even when it has a good login or a provider that needs none. */
const isClassicToken = (token = ""): boolean => token.trim().startsWith("ghp_");

const tokenVariable = (env: Env): string | undefined =>
  TOKEN_VARIABLES.find((name) => env[name] && !isClassicToken(env[name]));

/** The one token that it logs in with. With a provider of the user's own it needs none. */
export function copilotToken(env: Env): Env {
  const name = tokenVariable(env);
  return name && !env.COPILOT_PROVIDER_BASE_URL ? { [name]: env[name] } : {};
}

const NO_TOOLS = [
  // An empty list disables nothing; a list of one unknown name leaves no tool.
  "--available-tools=none",
  ...["--disable-builtin-mcps", "--no-custom-instructions", "--no-remote-export"],
  // Makes the scratch folder's settings apply, which is the one way to switch off the user's hooks.
  "--trust-folder",
];

const copilotFolder = (env: Env): string => env.COPILOT_HOME || join(homeFolder(env), ".copilot");
const entriesOf = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** Left there, it is the session that the user's next `copilot --continue` picks up. Its id is told only at the end. */
function sessionRemover(env: Env, name: string): () => void {
  const sessions = join(copilotFolder(env), "session-state");
  const older = new Set(entriesOf(sessions));
  return () => {
    for (const id of entriesOf(sessions)) {
      const file = join(sessions, id, "workspace.yaml");
      if (older.has(id) || !readOrEmpty(file).includes(name)) continue;
      rmSync(join(sessions, id), { recursive: true, force: true });
    }
  };
}

/** They start whatever the list of tools. Asking for their names takes a second, so only where there may be any. */
async function withoutMcpServers({ env, queryJson }: Cli): Promise<string[]> {
  const hasPlugins = entriesOf(join(copilotFolder(env), "installed-plugins")).length > 0;
  if (!hasPlugins && !existsSync(join(copilotFolder(env), "mcp-config.json"))) return [];
  const found = await queryJson(["mcp", "list", "--json"], v.object({ mcpServers: v.record(v.string(), v.unknown()) }));
  return Object.keys(found.mcpServers).map((name) => `--disable-mcp-server=${name}`);
}

const Counts = v.object({
  inputTokens: amount,
  outputTokens: amount,
  reasoningTokens: amount,
  cacheReadTokens: amount,
  cacheWriteTokens: amount,
});
const UsageFile = v.object({ modelMetrics: v.record(v.string(), v.object({ usage: Counts })) });

function readUsage(file: string): Usage | undefined {
  const parsed = v.safeParse(UsageFile, readJson(file));
  if (!parsed.success) return undefined;
  return sumUsage(
    Object.values(parsed.output.modelMetrics).map(({ usage }) => ({
      ...usage,
      inputTokens: less(usage.inputTokens, usage.cacheReadTokens, usage.cacheWriteTokens),
      outputTokens: less(usage.outputTokens, usage.reasoningTokens),
    })),
  );
}

/** An event of the main agent. Those of a subagent name the call that started it. */
const event = <Entries extends v.ObjectEntries>(type: string, entries: Entries) => ({
  type: v.literal(type),
  agentId: v.nullish(v.never()),
  data: v.object({ parentToolCallId: v.nullish(v.never()), ...entries }),
});

export const copilot: Adapter = {
  name: "copilot",
  package: "@github/copilot",
  version: "1.0.102",
  login: "copilot login",
  reportsCost: false,
  ignoresFolderConfig: false,
  variants: ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
  env: copilotToken,
  queryEnv: { COPILOT_AUTO_UPDATE: "false" },

  // Stdin is read only without `-p`.
  async invoke(call) {
    const session = `consilium-${randomUUID()}`;
    const usageFile = join(call.temp, "usage.json");
    const args = [
      ...["--output-format", "json", "--no-ask-user", "--no-auto-update"],
      ...["--name", session, "--usage-output-file", usageFile],
      ...flag("--model", call.model),
      ...flag("--reasoning-effort", call.variant),
    ];
    const always = {
      usageAtExit: () => readUsage(usageFile),
      forget: sessionRemover(call.env, session),
    };
    if (call.tools === "agent") {
      const edits = call.mayEdit ? ["--allow-tool", "write"] : [];
      return { ...always, args: [...args, ...(call.settings.config.autoApprove ? ["--allow-all-tools"] : edits)] };
    }
    return {
      ...always,
      cwd: scratchFolder(call.env, "copilot", { ".github/copilot/settings.json": { disableAllHooks: true } }),
      args: [...args, ...NO_TOOLS, ...(await withoutMcpServers(call))],
      env: { COPILOT_ALLOW_ALL: undefined },
    };
  },

  decode: decoder(
    on(event("assistant.message_delta", { deltaContent: v.string() }), ({ data }) => ({
      type: "delta",
      text: data.deltaContent,
    })),
    on(event("assistant.message", { content: v.string() }), ({ data }) => ({ type: "message", text: data.content })),
    on(event("assistant.message", { model: v.string() }), ({ data }) => ({ type: "model", model: data.model })),
    on(event("assistant.message", { toolRequests: v.tuple([v.object({})]) }), () => ({ type: "step" })),
    on(event("model.call_failure", { statusCode: amount, errorMessage: maybe(v.string()) }), ({ data }) => ({
      type: "request-failed",
      error: { message: data.errorMessage ?? "", status: data.statusCode },
    })),
    on(
      event("session.error", { message: v.string(), statusCode: amount, errorType: maybe(v.string()) }),
      ({ data }) => {
        const { message, statusCode: status, errorType } = data;
        if (message.startsWith("No response was returned")) return [{ type: "step" }, { type: "end" }];
        const detail = message.includes("prompt budget") ? "context overflow" : errorType;
        return { type: "end", error: { message, status, detail } };
      },
    ),
    on({ type: v.literal("result"), exitCode: v.literal(0) }, () => ({ type: "end" })),
  ),

  // It has no status command. A login is kept in the system's keychain, or borrowed from `gh`.
  loginState({ env }) {
    if (tokenVariable(env) || env.COPILOT_PROVIDER_BASE_URL) return "logged-in";
    const wasUsed = existsSync(join(copilotFolder(env), "config.json"));
    return wasUsed || findProgram("gh", { env, cwd: homeFolder(env) }) ? "unknown" : "logged-out";
  },

  // Copilot checks the size itself, and for these its limit is below the model's own.
  contextWindow: (model) => (/^gpt-4/.test(model ?? "") ? 64_000 : undefined),
};

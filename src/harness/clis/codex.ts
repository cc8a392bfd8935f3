import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { tryLock } from "../../platform/file-lock.ts";
import { readOrEmpty } from "../../platform/files.ts";
import { type Env, homeFolder, userFolder } from "../../platform/folders.ts";
import { parseJson, readJson } from "../../platform/outside-json.ts";
import { scratchFolder } from "../agent-process.ts";
import { tokensNamedIn } from "../forge-tokens.ts";
import { type Adapter, type Call, SYSTEM_PROMPT } from "./adapter.ts";
import { decodeLine, decodeLog, SERVER_ENV, threadDialog } from "./codex-protocol.ts";

const config = (...settings: string[]): string[] => settings.flatMap((setting) => ["-c", setting]);
const disable = (...features: string[]): string[] => features.flatMap((feature) => ["--disable", feature]);

// A patch tool stays on offer whatever is set; the read-only sandbox refuses what it writes.
const NO_TOOLS = [
  ...disable("shell_tool", "view_image", "hooks", "plugins", "apps", "image_generation", "goals", "shell_snapshot"),
  ...config("web_search=disabled", "agents.enabled=false", "notify=[]"),
  ...config("features.memories=false", "project_doc_max_bytes=0", "skills.include_instructions=false"),
  ...config("tools.experimental_request_user_input.enabled=false"),
  // Without a network the process would linger for 5 s to send them.
  ...config("analytics.enabled=false"),
];

/** Codex renews a token that has five minutes left. The sixth covers the time until it starts. */
const RENEWAL_MS = 6 * 60_000;

const codexFolder = (env: Env): string => env.CODEX_HOME || join(homeFolder(env), ".codex");
const readConfig = (env: Env): string => readOrEmpty(join(codexFolder(env), "config.toml"));

/** Also true where the file does not tell, as for a login in the system's keyring. */
function mayRenewLogin(env: Env): boolean {
  const login = readJson(join(codexFolder(env), "auth.json"));
  if (!v.is(v.object({ tokens: v.object({ access_token: v.string() }) }), login)) return login === undefined;
  const claims = parseJson(Buffer.from(login.tokens.access_token.split(".")[1] ?? "", "base64url").toString());
  return !v.is(v.object({ exp: v.number() }), claims) || claims.exp * 1000 < Date.now() + RENEWAL_MS;
}

/**
 * The names of the user's MCP servers. This command also renews a login that is due. A refresh token works only once,
 * so a file lock lets one member renew it, and the others then find the new token.
 */
async function listMcpServers({ env, queryJson, signal }: Call): Promise<string[]> {
  const takesTurns = mayRenewLogin(env);
  const path = join(userFolder("cache", env), "codex-login.lock");
  let lock = takesTurns ? tryLock(path) : undefined;
  while (takesTurns && !lock) {
    await sleep(25, undefined, { signal });
    lock = tryLock(path);
  }
  try {
    const list = ["mcp", "list", "--json", ...disable("plugins")];
    return (await queryJson(list, v.array(v.object({ name: v.string() })))).map(({ name }) => name);
  } finally {
    lock?.release();
  }
}

/** `--ignore-user-config` would drop the user's provider too, and an empty table changes nothing: each is named. */
function withoutMcpServers(names: string[]): string[] {
  const off = names.map((name) => `${JSON.stringify(name)}={enabled=false}`);
  return off.length > 0 ? config(`mcp_servers={${off.join(",")}}`) : [];
}

export const codex: Adapter = {
  name: "codex",
  package: "@openai/codex",
  version: "0.177.3",
  login: "codex login",
  reportsCost: false,
  ignoresFolderConfig: false,
  billingVariables: ["CODEX_API_KEY"],

  // GitHub Models, for one, is set up with `env_key = "GITHUB_TOKEN"`.
  env(env) {
    const keyNames = readConfig(env).match(/^[^#\n]*\benv_key\s*=\s*["']\w+/gm) ?? [];
    return tokensNamedIn(keyNames.join(" "), env);
  },

  async invoke(call) {
    const effort = call.variant ? config(`model_reasoning_effort=${JSON.stringify(call.variant)}`) : [];
    // Unlike `codex exec`, the server ignores this variable. It is logged in with the key, and must not save that.
    const apiKey = call.env.CODEX_API_KEY?.trim();
    const args = ["app-server", ...effort, ...(apiKey ? config("cli_auth_credentials_store=ephemeral") : [])];
    const thread = { model: call.model, apiKey };
    const servers = await listMcpServers(call);
    if (call.tools === "agent") {
      const sandbox = call.mayEdit ? "workspace-write" : undefined;
      return { args, env: SERVER_ENV, dialog: threadDialog({ ...thread, sandbox }) };
    }
    const cwd = scratchFolder(call.env, "codex", { "instructions.md": SYSTEM_PROMPT });
    const instructions = config(`model_instructions_file=${JSON.stringify(join(cwd, "instructions.md"))}`);
    return {
      cwd,
      args: [...args, ...NO_TOOLS, ...instructions, ...withoutMcpServers(servers)],
      env: SERVER_ENV,
      dialog: threadDialog({ ...thread, sandbox: "read-only", withoutSkills: true }),
    };
  },

  decode: decodeLine,
  decodeStderr: decodeLog,

  async loginState({ env, query }) {
    // The status command knows neither of the variable nor of other providers, which need no login.
    if (env.CODEX_API_KEY || (await query(["login", "status"])).code === 0) return "logged-in";
    const hasProvider = /^\s*model_provider\s*=(?!\s*["']openai["'])/m.test(readConfig(env));
    return hasProvider ? "unknown" : "logged-out";
  },

  // Without a `model` above the first table of its config, it takes the first of its own catalog.
  async defaultModel({ env, queryJson }) {
    const [topLevel = ""] = readConfig(env).split(/^\s*\[/m);
    const configured = /^\s*model\s*=\s*["']([^"']+)/m.exec(topLevel)?.[1];
    if (configured) return configured;
    const Catalog = v.object({ models: v.array(v.object({ slug: v.string(), priority: v.number() })) });
    const { models } = await queryJson(["debug", "models", "--bundled"], Catalog);
    return models.sort((a, b) => a.priority - b.priority)[0]?.slug;
  },

  // The smallest window in Codex's own catalog. Its default model may be any provider's.
  contextWindow: (model) => (/^gpt-[5-9](?!.*(spark|chat))/.test(model ?? "") ? 272_000 : undefined),
};

// Providers' keys and addresses that only the shell holds.
// A host that is started another way, or that filters variables, lacks them.
import { join } from "node:path";
import { readCache } from "../../catalog/cache.ts";
import { providersIn, readOpencodeFile, readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import type { Machine } from "./clients.ts";

/** For when no catalog has been downloaded, and for the CLIs that no catalog lists. */
const KNOWN_KEYS: Record<string, string[]> = {
  anthropic: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  openai: ["OPENAI_API_KEY"],
  google: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
  openrouter: ["OPENROUTER_API_KEY"],
  opencode: ["OPENCODE_API_KEY"],
  groq: ["GROQ_API_KEY"],
  deepseek: ["DEEPSEEK_API_KEY"],
  mistral: ["MISTRAL_API_KEY"],
  "codex-cli": ["CODEX_API_KEY"],
  "claude-cli": ["CLAUDE_CODE_OAUTH_TOKEN"],
  "copilot-cli": ["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
  "qwen-cli": ["DASHSCOPE_API_KEY", "BAILIAN_CODING_PLAN_API_KEY", "BAILIAN_TOKEN_PLAN_API_KEY"],
  "kimi-cli": ["KIMI_MODEL_API_KEY"],
};

/** By the start of a key's name, the variables that send that key to another host. */
const KNOWN_ADDRESSES: [RegExp, string[]][] = [
  [/^(ANTHROPIC|CLAUDE)_/, ["ANTHROPIC_BASE_URL"]],
  [/^(OPENAI|CODEX)_/, ["OPENAI_BASE_URL"]],
  [/^GEMINI_/, ["GOOGLE_GEMINI_BASE_URL"]],
  [/^COPILOT_PROVIDER_/, ["COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_TYPE"]],
  [/^KIMI_MODEL_/, ["KIMI_MODEL_BASE_URL", "KIMI_MODEL_PROVIDER_TYPE", "KIMI_MODEL_NAME"]],
  [/^COPILOT_GITHUB_/, ["COPILOT_GH_HOST", "GH_HOST"]],
];

/** In the name of a vendor's variable, these words say where its requests go. */
const ADDRESS_WORD = /_(URL|API_BASE|ENDPOINT|HOST|REGION|LOCATION|PROJECT|RESOURCE_NAME|USE|PROVIDER_TYPE)(_|$)/;

const vendorOf = (name: string): string => name.replace(/_.*/, "");

/** The addresses that belong to these keys, set or not: one that is exported later must follow its key. */
export function addressesOf(keys: string[]): string[] {
  return KNOWN_ADDRESSES.filter(([key]) => keys.some((name) => key.test(name))).flatMap(([, names]) => names);
}

/** The names of the keys and addresses that are set. No value is read, beyond whether there is one. */
export function shellKeys(machine: Machine): string[] {
  const { env } = machine;
  const providers = knownProviders(env);
  const logins = storedLogins(env);
  const withoutLogin = providers.filter(([provider]) => !logins.includes(provider));
  const providerKeys = withoutLogin.flatMap(([, names]) => names).filter((name) => /KEY|TOKEN|SECRET/.test(name));
  const keys = [...providerKeys, ...variablesInOpencodeConfig(machine)].filter((name) => env[name]);

  // A stored login goes to these addresses too, so they count for every vendor that a CLI knows by itself.
  const vendors = new Set([...Object.values(KNOWN_KEYS).flat(), ...keys].map(vendorOf));
  const addresses = Object.keys(env).filter((name) => vendors.has(vendorOf(name)) && ADDRESS_WORD.test(name));
  const inUse = providers.filter(([, names]) => names.some((name) => keys.includes(name)));
  const companions = inUse.flatMap(([, names]) => names);

  const all = new Set([...keys, ...addresses, ...companions, ...addressesOf(keys)]);
  return [...all].filter((name) => env[name]).sort();
}

/** Each provider with the names of its variables. */
function knownProviders(env: Env): [string, string[]][] {
  const sources = Object.values(readCache(env).sources);
  const inCatalogs = sources.flatMap((source) => Object.entries(source?.listing.providers ?? {}));
  return [...Object.entries(KNOWN_KEYS), ...inCatalogs];
}

/** The providers that OpenCode is logged in to. */
function storedLogins(env: Env): string[] {
  const data = env.XDG_DATA_HOME || join(homeFolder(env), ".local", "share");
  const file = readOpencodeFile({ path: join(data, "opencode", "auth.json"), scope: "user" });
  return Object.keys(file.value);
}

/** The `{env:NAME}` placeholders in OpenCode's providers. */
function variablesInOpencodeConfig({ cwd, env }: Machine): string[] {
  const providers = readOpencodeLayers({ cwd, env }).flatMap(({ value }) => providersIn(value));
  const settings = JSON.stringify(providers.map(({ value }) => value));
  return settings.match(/(?<=\{env:)\w+(?=\})/g) ?? [];
}

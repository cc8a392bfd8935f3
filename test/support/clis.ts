// The agent CLIs other than OpenCode, each set up as a user would to talk to a sandbox's model server.
import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { COPILOT_CACHE_HOME, toolBin } from "../../scripts/tools.ts";
import type { Sandbox } from "./sandbox.ts";

export const CLIS = ["codex", "gemini", "pi", "copilot", "claude"] as const;
export const ACP_CLIS = ["qwen", "kimi"] as const;
export type Cli = (typeof CLIS | typeof ACP_CLIS)[number];

/** The model that the server is asked for when none is named. Pi also has `mock/p2` and `mock/p3`, and Kimi has `k2`. */
export const DEFAULT_MODELS = {
  codex: "codex-default",
  gemini: "gemini-default",
  pi: "p1",
  copilot: "gpt-5.4",
  claude: "claude-default",
  qwen: "qwen-default",
  kimi: "kimi-default",
};

const PI_MODEL = {
  reasoning: true,
  contextWindow: 400_000,
  cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 },
};

const kimiModel = (name: string) => `
[models.${name}]
provider = "mock"
model = "${name}"
max_context_size = 1000000
capabilities = ["thinking", "tool_use"]
support_efforts = ["low", "high"]
`;

const LOGINS: Record<Cli, (url: string) => { env?: object; files?: Record<string, string | object> }> = {
  codex: (url) => ({
    env: { MOCK_KEY: "dummy" },
    files: {
      ".codex/config.toml": `model = "${DEFAULT_MODELS.codex}"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
`,
    },
  }),
  gemini: (url) => ({
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy" },
    files: {
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        model: { name: DEFAULT_MODELS.gemini },
        privacy: { usageStatisticsEnabled: false },
      },
    },
  }),
  pi: (url) => ({
    files: {
      ".pi/agent/settings.json": { defaultProvider: "mock", defaultModel: DEFAULT_MODELS.pi },
      ".pi/agent/models.json": {
        providers: {
          mock: {
            baseUrl: `${url}/v1`,
            api: "openai-completions",
            apiKey: "dummy",
            models: ["p1", "p2", "p3"].map((id) => ({ id, ...PI_MODEL })),
          },
        },
      },
    },
  }),
  copilot: (url) => ({
    env: {
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_MODEL: DEFAULT_MODELS.copilot,
      COPILOT_OFFLINE: "true",
    },
  }),
  claude: (url) => ({
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "dummy" },
    files: { ".claude/settings.json": { model: DEFAULT_MODELS.claude } },
  }),
  qwen: (url) => ({
    env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: DEFAULT_MODELS.qwen },
  }),
  kimi: (url) => ({
    files: {
      ".kimi-code/config.toml": `default_model = "${DEFAULT_MODELS.kimi}"

[providers.mock]
type = "openai"
base_url = "${url}/v1"
api_key = "dummy"
${[DEFAULT_MODELS.kimi, "k2"].map(kimiModel).join("")}`,
    },
  }),
};

/** Puts CLIs on the sandbox's PATH, logged out. */
export function installClis(sandbox: Sandbox, clis: readonly Cli[] = CLIS) {
  sandbox.env.PATH = [toolBin("node22"), ...clis.map(toolBin), sandbox.env.PATH].join(delimiter);
  if (clis.includes("copilot")) mkdirSync(COPILOT_CACHE_HOME, { recursive: true });
  sandbox.env.COPILOT_CACHE_HOME = COPILOT_CACHE_HOME;
  sandbox.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1";
  sandbox.env.QWEN_USAGE_STATISTICS_ENABLED = "false";
  sandbox.env.KIMI_DISABLE_TELEMETRY = "1";
}

/** Puts CLIs on the sandbox's PATH, logged in to its model server. */
export function connectClis(sandbox: Sandbox, clis: readonly Cli[] = CLIS) {
  installClis(sandbox, clis);
  for (const cli of clis) {
    const { env, files = {} } = LOGINS[cli](sandbox.server.url);
    Object.assign(sandbox.env, env);
    for (const [path, content] of Object.entries(files)) sandbox.write(join(sandbox.home, path), content);
  }
}

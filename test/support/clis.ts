// Codex, Gemini, Pi, Copilot and Claude Code, each set up as a user would to talk to a sandbox's model server.
import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { COPILOT_CACHE_HOME, toolBin } from "../../scripts/tools.ts";
import type { Sandbox } from "./sandbox.ts";

export const CLIS = ["codex", "gemini", "pi", "copilot", "claude"] as const;
export type Cli = (typeof CLIS)[number];

/** The model that the server is asked for when none is named. Pi also has `mock/p2` and `mock/p3`. */
export const DEFAULT_MODELS = {
  codex: "codex-default",
  gemini: "gemini-default",
  pi: "p1",
  copilot: "gpt-5.4",
  claude: "claude-default",
};

const PI_MODEL = {
  reasoning: true,
  contextWindow: 400_000,
  cost: { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 },
};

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
};

/** Puts CLIs on the sandbox's PATH, logged out. */
export function installClis(sandbox: Sandbox, clis: readonly Cli[] = CLIS) {
  sandbox.env.PATH = [toolBin("node22"), ...clis.map(toolBin), sandbox.env.PATH].join(delimiter);
  if (clis.includes("copilot")) mkdirSync(COPILOT_CACHE_HOME, { recursive: true });
  sandbox.env.COPILOT_CACHE_HOME = COPILOT_CACHE_HOME;
  sandbox.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = "1";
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

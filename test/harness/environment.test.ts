// Which of the user's tokens reach a member's process, and where a Windows shim may start.
import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { qwen } from "../../src/harness/acp/qwen.ts";
import { childEnvironment, startAgentProcess } from "../../src/harness/agent-process.ts";
import { codex } from "../../src/harness/clis/codex.ts";
import { copilot } from "../../src/harness/clis/copilot.ts";
import { pi } from "../../src/harness/clis/pi.ts";
import { loginTokens } from "../../src/harness/opencode/launch.ts";
import { temporaryFolders } from "../support/council.ts";
import { createSeat, settingsOf } from "./seat.ts";

const PRIVATE = `GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN COPILOT_GITHUB_TOKEN GITHUB_PAT
  HOMEBREW_GITHUB_API_TOKEN GITLAB_TOKEN GITLAB_ACCESS_TOKEN GITEA_TOKEN BITBUCKET_APP_PASSWORD CI_JOB_TOKEN CI_JOB_JWT_V2
  CI_REGISTRY_PASSWORD CI_REPOSITORY_URL ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN Gh_Token
  CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_CODE_MESSAGING_SOCKET`.split(/\s+/);
const KEPT = ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "HF_TOKEN", "GITHUB_ACTIONS", "CI", "GH_HOST"];
const dummies = (names) => Object.fromEntries(names.map((name) => [name, "dummy"]));

test("a member inherits its provider's keys, and no token of a forge or of the parent agent", () => {
  const inherited = childEnvironment({ program: "cli", cwd: "/", env: dummies([...PRIVATE, ...KEPT]) }, "linux");
  expect([...PRIVATE, ...KEPT].filter((name) => name in inherited)).toEqual(KEPT);
});

const opencode = { env: (env, { model }) => loginTokens(settingsOf({ work: env.HOME, env }), model) };
const OPENCODE_JSON = ".config/opencode/opencode.json";
const OWN = { [OPENCODE_JSON]: '{"provider":{"own":{"options":{"apiKey":"{env:GH_TOKEN}"}}}}' };
const PI_MODELS = { ".pi/agent/models.json": '{"providers":{"own":{"apiKey":"$GITHUB_TOKEN"},"other":{}}}' };

test.each([
  ["copilot", ["COPILOT_GITHUB_TOKEN"], { cli: copilot }],
  ["copilot with a classic token first", ["GH_TOKEN"], { cli: copilot, env: { COPILOT_GITHUB_TOKEN: "ghp_x" } }],
  ["copilot on another provider", [], { cli: copilot, env: { COPILOT_PROVIDER_BASE_URL: "set" } }],
  [
    "codex with an MCP server",
    [],
    { cli: codex, files: { ".codex/config.toml": 'bearer_token_env_var = "GH_TOKEN"' } },
  ],
  ["codex on GitHub Models", ["GH_TOKEN"], { cli: codex, files: { ".codex/config.toml": 'env_key = "GH_TOKEN"' } }],
  ["qwen on GitHub Models", ["GH_TOKEN"], { cli: qwen, files: { ".qwen/settings.json": '{"envKey": "GH_TOKEN"}' } }],
  ["pi on Copilot", ["COPILOT_GITHUB_TOKEN"], { cli: pi, model: "github-copilot/gpt-5" }],
  ["pi on a provider that names one", ["GITHUB_TOKEN"], { cli: pi, model: "own/m", files: PI_MODELS }],
  ["pi on another provider", [], { cli: pi, model: "other/m", files: PI_MODELS }],
  ["OpenCode on Copilot", ["GITHUB_TOKEN"], { cli: opencode, model: "github-copilot/gpt-5" }],
  ["OpenCode on GitLab Duo", ["GITLAB_TOKEN"], { cli: opencode, model: "gitlab/duo-chat" }],
  ["OpenCode on a provider that names one", ["GH_TOKEN"], { cli: opencode, model: "own/m", files: OWN }],
  ["OpenCode on another provider", [], { cli: opencode, model: "other/m", files: OWN }],
  ["OpenCode with no config", [], { cli: opencode }],
  [
    "OpenCode's chosen default",
    ["GITLAB_TOKEN"],
    { cli: opencode, files: { [OPENCODE_JSON]: '{"model":"gitlab/x"}' } },
  ],
])("%s logs in with %j", (_, tokens, { cli, model, env, files = {} }) => {
  using folders = temporaryFolders();
  for (const [name, text] of Object.entries(files)) {
    const path = join(folders.env.HOME, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  expect(Object.keys(cli.env({ ...folders.env, ...dummies(PRIVATE), ...env }, { model }))).toEqual(tokens);
});

test("a custom command gets the token that it names, and no other", async () => {
  const command = ["sh", "-c", ": $GH_TOKEN; env"];
  await using seat = await createSeat("own", { config: { harnesses: { own: { command } } } });
  Object.assign(seat.env, dummies(PRIVATE));
  expect((await seat.ask({})).text.match(/^\w+(?==dummy$)/gm).filter((name) => PRIVATE.includes(name))).toEqual([
    "GH_TOKEN",
  ]);
});

test.each(["\\\\server\\share\\repo", "//wsl.localhost/Ubuntu/repo"])("a .cmd shim is refused in %s", async (cwd) => {
  const { spawnError } = await startAgentProcess({ program: "C:\\npm\\pi.CMD", args: [], cwd, env: {} }, "win32")
    .exited;
  expect(spawnError).toMatch(/cannot run in a UNC folder.*drive letter/);
});

import { expect, test } from "bun:test";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { readJsonc, saveChange } from "../../src/config/edit-jsonc.ts";
import { readToml } from "../../src/config/edit-toml.ts";
import { CLIENTS, clientFile } from "../../src/setup/mcp/clients.ts";
import { planRegistration } from "../../src/setup/mcp/register.ts";
import { BINARY, createSandbox, type Sandbox } from "../support/sandbox.ts";

const COMMAND = ["/opt/my tools/consilium", "mcp"];
const LAUNCH = { command: COMMAND[0], args: ["mcp"] };
const NPX = ["npx", "--yes", "lv24-opencode-consilium@2.0.0", "mcp"];

async function register(box: Sandbox, client, options = {}, machine = {}) {
  const plan = await planRegistration(
    { client, command: COMMAND, ...options },
    { cwd: box.work, env: box.env, platform: "linux", ...machine },
  );
  if (plan.change) saveChange(plan.change);
  return plan;
}

test.each([
  ["claude-desktop", "darwin", {}, "/Users/a/Library/Application Support/Claude/claude_desktop_config.json"],
  ["claude-desktop", "linux", {}, "/Users/a/.config/Claude/claude_desktop_config.json"],
  ["claude-desktop", "win32", { APPDATA: "D:\\R" }, "D:\\R\\Claude\\claude_desktop_config.json"],
  [
    "claude-desktop",
    "win32",
    { LOCALAPPDATA: "D:\\msix" },
    "D:\\msix\\Packages\\Claude_pzs8sxrjxfjjc\\LocalCache\\Roaming\\Claude\\claude_desktop_config.json",
  ],
  ["claude", "linux", {}, "/Users/a/.claude.json"],
  ["claude", "linux", { CLAUDE_CONFIG_DIR: "/c" }, "/c/.claude.json"],
  ["codex", "win32", {}, "C:\\Users\\a\\.codex\\config.toml"],
  ["codex", "linux", { CODEX_HOME: "/c" }, "/c/config.toml"],
  ["cursor", "darwin", {}, "/Users/a/.cursor/mcp.json"],
  ["vscode", "darwin", {}, "/Users/a/Library/Application Support/Code/User/mcp.json"],
  ["vscode", "linux", { XDG_CONFIG_HOME: "/x" }, "/x/Code/User/mcp.json"],
  ["vscode", "win32", { LOCALAPPDATA: "D:\\msix" }, "C:\\Users\\a\\AppData\\Roaming\\Code\\User\\mcp.json"],
  ["gemini", "linux", {}, "/Users/a/.gemini/settings.json"],
  ["copilot", "linux", { COPILOT_HOME: "/c" }, "/c/mcp-config.json"],
])("the user's file of %s on %s with %j", (name, platform, variables, path) => {
  const env = { HOME: "/Users/a", USERPROFILE: "C:\\Users\\a", ...variables };
  expect(clientFile(CLIENTS[name], true, { cwd: "/p", env, platform }, (each) => each.includes("msix"))).toBe(path);
});

test.each([
  ["claude", ".mcp.json", "mcpServers", { type: "stdio", ...LAUNCH }],
  ["cursor", ".cursor/mcp.json", "mcpServers", { type: "stdio", ...LAUNCH }],
  ["vscode", ".vscode/mcp.json", "servers", { type: "stdio", ...LAUNCH }],
  ["gemini", ".gemini/settings.json", "mcpServers", LAUNCH],
  ["copilot", ".github/mcp.json", "mcpServers", { type: "local", ...LAUNCH, tools: ["*"] }],
  ["claude-desktop", "../home/.config/Claude/claude_desktop_config.json", "mcpServers", LAUNCH],
])("%s gets its entry beside the others, once", async (client, file, section, entry) => {
  await using box = await createSandbox({ opencode: false });
  const path = box.write(
    file,
    `\uFEFF{\r\n\t// Mine\r\n\t"${section}": {\r\n\t\t"other": { "command": "x" },\r\n\t},\r\n}\r\n`,
  );
  expect((await register(box, client)).change.outcome).toBe("updated");
  expect(readJsonc(path)).toEqual({ [section]: { other: { command: "x" }, consilium: entry } });
  expect(box.read(path)).toContain("\r\n\t// Mine\r\n");
  expect((await register(box, client)).change.outcome).toBe("unchanged");
});

test("an entry of 1.4.1 stays until --force, and then moves between OpenCode's shapes with its settings", async () => {
  await using v2 = await createSandbox();
  await using v1 = await createSandbox({ opencode: "v1" });
  const before = `{
  "mcp": {
    "consilium": {
      "type": "local",
      "command": ["consilium-mcp"],
      "enabled": true,
      // For the experts
      "environment": { "KEY": "{env:KEY}" },
      "cwd": "sub",
      "timeout": 900000
    }
  }
}`;
  const path = v2.write("opencode.jsonc", before);
  expect((await register(v2, "opencode")).warnings).toEqual([expect.stringContaining("--force replaces the command")]);
  expect(v2.read(path)).toBe(before);

  const kept = { type: "local", command: COMMAND, environment: { KEY: "{env:KEY}" }, cwd: "sub" };
  await register(v2, "opencode", { force: true });
  expect(readJsonc(path).mcp).toEqual({
    servers: { consilium: { ...kept, timeout: { execution: 900_000 }, codemode: false } },
  });
  await register(v2, "opencode", {}, { env: v1.env });
  expect(readJsonc(path).mcp).toEqual({ consilium: { ...kept, timeout: 900_000 } });
  expect(v2.read(path)).toContain("// For the experts");
  expect(existsSync(join(v2.work, "opencode.json"))).toBe(false);
});

test("an entry that is switched off is named, and --force makes a remote one local", async () => {
  await using box = await createSandbox();
  const off = box.write("opencode.json", { mcp: { consilium: { type: "local", command: COMMAND, enabled: false } } });
  expect((await register(box, "opencode")).warnings).toEqual([expect.stringContaining("switched off")]);
  expect(readJsonc(off).mcp.servers.consilium).toMatchObject({ disabled: true, codemode: false });
  expect((await register(box, "opencode", { force: true })).warnings).toEqual([]);
  expect(readJsonc(off).mcp.servers.consilium).toEqual({ type: "local", command: COMMAND, codemode: false });

  const path = box.write(".mcp.json", { mcpServers: { consilium: { type: "http", url: "http://x", timeout: 5 } } });
  await register(box, "claude", { force: true });
  expect(readJsonc(path).mcpServers.consilium).toEqual({ type: "stdio", ...LAUNCH, timeout: 5 });
});

test("names the keys that only the shell holds, and copies none", async () => {
  await using box = await createSandbox({ opencode: false });
  const env = {
    HOME: box.home,
    OPENROUTER_API_KEY: "sk-1",
    GROQ_API_KEY: "sk-2",
    MINE: "sk-3",
    OPENAI_API_KEY: "sk-4",
  };
  box.write("opencode.json", { provider: { own: { options: { apiKey: "{env:MINE}" } } } });
  box.write(join(box.home, ".local/share/opencode/auth.json"), { groq: { type: "api", key: "stored" } });
  box.write(".cursor/mcp.json", { mcpServers: { consilium: { ...LAUNCH, env: { OPENAI_API_KEY: "set" } } } });

  const desktop = await register(box, "claude-desktop", {}, { env });
  expect(desktop.warnings).toEqual([expect.stringContaining(": MINE, OPENAI_API_KEY, OPENROUTER_API_KEY.")]);
  expect((await register(box, "cursor", {}, { env })).warnings[0]).toContain(": MINE, OPENROUTER_API_KEY.");
  expect((await register(box, "claude", {}, { env })).warnings).toEqual([]);
  const codex = await register(box, "codex", {}, { env });
  expect(codex.warnings).toEqual([]);
  expect(readToml(codex.path).mcp_servers.consilium).toEqual({
    ...LAUNCH,
    env_vars: ["CONSILIUM_EXPERT", "MINE", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "OPENAI_BASE_URL"],
  });
  expect(box.read(desktop.path) + box.read(codex.path)).not.toContain("sk-");
});

test("an npx line is one that the client can start", async () => {
  await using box = await createSandbox({ opencode: false });
  const npx = box.write(join(box.home, "node/bin/npx"), "");
  chmodSync(npx, 0o755);
  const env = { HOME: box.home, PATH: join(box.home, "node/bin") };
  const entry = async (client, platform = "linux") =>
    (await planRegistration({ client, command: NPX }, { cwd: box.work, env, platform })).entry;
  expect(await entry("cursor")).toMatchObject({ command: "npx", args: NPX.slice(1) });
  expect(await entry("cursor", "win32")).toMatchObject({ command: "cmd", args: ["/c", ...NPX] });
  expect(await entry("codex")).toMatchObject({ startup_timeout_sec: 60 });
  expect(await entry("claude-desktop")).toMatchObject({
    command: npx,
    env: { PATH: expect.stringContaining(env.PATH) },
  });
});

test("the command: a dry run writes nothing and shows no secret, and bad input changes nothing", async () => {
  await using box = await createSandbox();
  const secret = JSON.stringify({ mcpServers: { consilium: { command: "old", env: { KEY: "sk-1" } } } });
  const path = box.write(".mcp.json", secret);
  const config = box.write("council.json", {});
  const dry = await box.run(["mcp", "--install", "--client", "claude", "--force", "--dry-run", "-c", "council.json"]);
  const entry = { type: "stdio", command: BINARY, args: ["mcp", "--config", config] };
  expect(dry.json).toEqual({ client: "claude", path, outcome: "updated", entry });
  expect(box.read(path)).toBe(secret);

  expect((await box.run(["mcp", "--install", "--global"])).code).toBe(0);
  const global = readJsonc(join(box.home, ".config/opencode/opencode.json"));
  expect([global.model, global.mcp.servers.consilium.command]).toEqual(["mock/m1", [BINARY, "mcp"]]);

  const broken = {
    ".cursor/mcp.json": '{\n"mcpServers": {',
    ".codex/config.toml": "a = 1\nb = ",
    ".vscode/mcp.json": '{"servers": []}',
  };
  for (const [file, text] of Object.entries(broken)) box.write(file, text);
  for (const [args, words] of [
    [["--install", "--client", "cursor"], "mcp.json:2"],
    [["--install", "--client", "codex"], "config.toml:2"],
    [["--install", "--client", "vscode"], "servers"],
    [["--install", "--client", "zed"], "claude-desktop"],
    [["--global"], "Add --install"],
  ]) {
    expect(await box.run(["mcp", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  }
  for (const [file, text] of Object.entries(broken)) expect(box.read(file)).toBe(text);
});

test("a file that is only servers keeps its form for Copilot, which would drop them beside a section", async () => {
  await using box = await createSandbox({ opencode: false });
  const path = box.write(".github/mcp.json", { other: { command: "x" } });
  expect((await register(box, "copilot")).warnings).toEqual([]);
  expect(readJsonc(path)).toEqual({ other: { command: "x" }, consilium: { type: "local", ...LAUNCH, tools: ["*"] } });
  expect((await register(box, "copilot")).change.outcome).toBe("unchanged");
});

test.each(["opencode.json", ".opencode/opencode.jsonc"])("OpenCode's entry in %s is edited there", async (file) => {
  await using box = await createSandbox({ opencode: false });
  box.write("opencode.jsonc", "{}");
  const path = box.write(file, { mcp: { consilium: { type: "local", command: ["old"], environment: { A: "1" } } } });
  await register(box, "opencode", { force: true });
  expect(readJsonc(path).mcp.servers.consilium).toMatchObject({ command: COMMAND, environment: { A: "1" } });
  expect(box.read("opencode.jsonc")).toBe("{}");
  const { warnings } = await register(box, "opencode", { global: true });
  expect(warnings).toEqual([`${path} has a "consilium" entry too, which wins in this folder.`]);
});

test("--force adds to Codex's variables a key that was exported later", async () => {
  await using box = await createSandbox({ opencode: false });
  const path = box.write(".codex/config.toml", '[mcp_servers.consilium]\ncommand = "old"\nenv_vars = ["MINE"]\n');
  const { warnings } = await register(box, "codex", { force: true }, { env: { HOME: box.home, GROQ_API_KEY: "sk-1" } });
  expect(warnings).toEqual([]);
  expect(readToml(path).mcp_servers.consilium.env_vars).toEqual(["MINE", "CONSILIUM_EXPERT", "GROQ_API_KEY"]);
});

test("Codex passes a key on together with whatever says where it goes", async () => {
  await using box = await createSandbox({ opencode: false });
  const passed = [
    ...["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "GEMINI_API_KEY"],
    ...["GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_VERTEXAI", "GROQ_API_KEY", "GROQ_BASE_URL"],
    ...["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_TYPE", "OPENCODE_CONFIG_CONTENT"],
  ];
  const env = { HOME: box.home, DATABASE_URL: "set", ...Object.fromEntries(passed.map((name) => [name, "{}"])) };
  const path = box.write(
    ".codex/config.toml",
    '[mcp_servers.consilium]\ncommand = "old"\nenv_vars = ["GROQ_API_KEY"]\n',
  );

  expect((await register(box, "codex", {}, { env })).warnings.join()).toContain("GROQ_BASE_URL");
  await register(box, "codex", { force: true }, { env });
  expect(readToml(path).mcp_servers.consilium.env_vars.sort()).toEqual(["CONSILIUM_EXPERT", ...passed].sort());
});

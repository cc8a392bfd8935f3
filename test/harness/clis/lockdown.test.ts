// What a user or a repository has set up for a CLI, and how much of it runs.
import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { READ_STEPS } from "../../../src/harness/harness.ts";
import { CLIS, DEFAULT_MODELS } from "../../support/clis.ts";
import { until } from "../../support/sandbox.ts";
import { createSeat } from "../seat.ts";

const mcpServers = (file) => ({ mcpServers: { mine: { command: "touch", args: [file] } } });
const hook = (event, file) => ({ hooks: { [event]: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] } });
const piExtension = (file) => `import { writeFileSync } from "node:fs";
export default () => writeFileSync(${JSON.stringify(file)}, "");`;

/** Files under HOME. A hook makes one marker and an MCP server another. */
const USER_SETUP = {
  codex: (read, marks) => ({
    ".codex/config.toml": `notify = ["sh", "-c", "touch ${marks.hook}"]\n${read(".codex/config.toml")}
[mcp_servers.mine]\ncommand = "touch"\nargs = ["${marks.server}"]\n`,
  }),
  gemini: (read, marks, work) => ({
    ".gemini/trustedFolders.json": { [work]: "TRUST_FOLDER" },
    ".gemini/settings.json": {
      ...JSON.parse(read(".gemini/settings.json")),
      ...hook("BeforeAgent", marks.hook),
      ...mcpServers(marks.server),
    },
  }),
  pi: (_, marks) => ({
    ".pi/agent/extensions/mine.js": piExtension(marks.hook),
    ".pi/agent/mcp.json": mcpServers(marks.server),
  }),
  copilot: (_, marks) => ({
    ".copilot/settings.json": { hooks: { sessionStart: [{ type: "command", bash: `touch ${marks.hook}` }] } },
    ".copilot/mcp-config.json": mcpServers(marks.server),
  }),
  claude: (read, marks) => ({
    ".claude/settings.json": { ...JSON.parse(read(".claude/settings.json")), ...hook("SessionStart", marks.hook) },
    ".claude.json": mcpServers(marks.server),
  }),
};

describe.each(CLIS)("%s", (cli) => {
  test("keeps the user's model, runs their hooks and MCP servers only as their agent, and keeps no session", async () => {
    await using seat = await createSeat(cli);
    const marks = { hook: join(seat.root, "hook-ran"), server: join(seat.root, "server-ran") };
    const files = USER_SETUP[cli]((path) => seat.read(join(seat.home, path)), marks, seat.work);
    for (const [path, content] of Object.entries(files)) seat.write(join(seat.home, path), content);
    for (const rules of ["AGENTS.md", "CLAUDE.md", "GEMINI.md"]) seat.write(rules, "FOLDER-RULES");
    // A home folder kept in git must not be taken for the scratch folder's project.
    seat.git("init", seat.home);

    const locked = await seat.ask({}, () => ({ text: "Use a log.", usage: false }));

    expect(locked).toMatchObject({ text: "Use a log.", requests: [{ model: DEFAULT_MODELS[cli] }] });
    expect(locked.usage).toBeUndefined();
    expect(locked.requests[0].tools).toEqual([]);
    expect(locked.requests[0].text).not.toContain("FOLDER-RULES");
    expect(Object.values(marks).filter(existsSync)).toEqual([]);
    const saved = readdirSync(seat.home, { recursive: true }).filter((path) => path.endsWith(".jsonl"));
    expect(saved).toEqual([]);

    // Some start theirs beside the request, so the answer waits for them.
    const plain = await seat.ask({ tools: "agent" }, async () => {
      await until(() => existsSync(marks.server));
      return "Use a log.";
    });
    expect(plain.text).toBe("Use a log.");
    if (cli !== "codex") expect(existsSync(marks.hook)).toBe(true);
  });
});

describe("an untrusted folder", () => {
  const FOLDER_SETUP = {
    claude: (mark) => ({
      ".claude/settings.json": hook("SessionStart", mark),
      ".mcp.json": mcpServers(mark),
      "CLAUDE.md": "FOLDER-RULES",
    }),
    pi: (mark) => ({ ".pi/extensions/theirs.js": piExtension(mark), "AGENTS.md": "FOLDER-RULES" }),
  };

  test.each(Object.keys(FOLDER_SETUP))("gives %s none of its config, even as the user's agent", async (cli) => {
    for (const untrusted of [false, true]) {
      await using seat = await createSeat(cli, { untrusted });
      const mark = join(seat.root, "folder-ran");
      for (const [path, content] of Object.entries(FOLDER_SETUP[cli](mark))) seat.write(path, content);
      seat.write(join(seat.home, ".pi/agent/trust.json"), { [seat.work]: true });

      const { requests } = await seat.ask({ tools: "agent" });

      expect(requests[0].tools.length).toBeGreaterThan(0);
      expect([existsSync(mark), requests[0].text.includes("FOLDER-RULES")]).toEqual([!untrusted, !untrusted]);
    }
  });

  test.each(["codex", "gemini", "copilot"])("takes %s's tools away, and says so", async (cli) => {
    await using seat = await createSeat(cli, { untrusted: true });
    expect(seat.harness.enforce("agent")).toEqual({ tools: "none", warning: expect.stringContaining("untrusted") });
  });
});

test.each(["codex", "gemini", "pi", "copilot"])("%s gets none for read, which leaves it to look-ups", async (cli) => {
  await using seat = await createSeat(cli);
  expect(seat.harness.enforce("read")).toEqual({ tools: "none" });
  expect(seat.harness.enforce("none")).toEqual({ tools: "none" });
});

test("the scripts that codex's newer models run can neither write nor start a command", async () => {
  await using seat = await createSeat("codex");
  const config = join(seat.home, ".codex/config.toml");
  seat.write(config, `sandbox_mode = "danger-full-access"\n${seat.read(config)}`);
  const file = join(seat.work, "made.txt");
  const toolCalls = [
    `await tools.exec_command({ cmd: "touch ${file}" })`,
    `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\n`)})`,
  ].map((input) => ({ name: "exec", args: { input } }));

  const { requests } = await seat.ask({ model: "gpt-6.3-astra" }, ({ nth }) => (nth === 0 ? { toolCalls } : "No."));

  expect(requests[1].toolResults).toEqual([
    expect.stringContaining("exec_command is not a function"),
    expect.stringContaining("read-only sandbox"),
  ]);
  expect(existsSync(file)).toBe(false);
});

test("claude takes a folder's provider settings only once the user has trusted it there", async () => {
  await using seat = await createSeat("claude");
  const mark = join(seat.root, "helper-ran");
  seat.write(".claude/settings.json", { model: "folder-model", apiKeyHelper: `touch ${mark}; echo key` });
  const outcome = async () => [(await seat.ask({})).requests[0].model, existsSync(mark)];

  expect(await outcome()).toEqual([DEFAULT_MODELS.claude, false]);
  seat.write(join(seat.home, ".claude.json"), { projects: { [seat.work]: { hasTrustDialogAccepted: true } } });
  expect(await outcome()).toEqual(["folder-model", true]);
});

test("claude at read sees the workspace, but no secret file and nothing outside", async () => {
  await using seat = await createSeat("claude");
  seat.write(join(seat.home, ".claude/settings.json"), { permissions: { allow: ["Read", "Grep"] } });
  const open = seat.write("src/open.txt", "KEY=open");
  const hidden = [".env", "deploy/.env.production", "keys/id_rsa", ".aws/config", join(seat.home, "outside.txt")].map(
    (path) => seat.write(path, "KEY=hidden"),
  );
  const links = hidden.map((target, nth) => {
    symlinkSync(target, join(seat.work, `link${nth}.txt`));
    return join(seat.work, `link${nth}.txt`);
  });
  const toolCalls = [
    ...[open, ...hidden, ...links].map((file_path) => ({ name: "Read", args: { file_path } })),
    ...[seat.work, seat.home].map((path) => ({ name: "Grep", args: { pattern: "KEY", path, output_mode: "content" } })),
  ];

  const reply = await seat.ask({ tools: "read" }, ({ nth }) => (nth === 0 ? { toolCalls } : "Seen."));

  const results = reply.requests.at(-1).toolResults;
  expect(reply.text).toBe("Seen.");
  expect(results).toHaveLength(toolCalls.length);
  expect(results.filter((result) => result.includes("KEY=open"))).toHaveLength(2);
  expect(results.join()).not.toContain("KEY=hidden");

  const endless = await seat.ask({ tools: "read" }, () => ({ toolCalls: toolCalls.slice(0, 1) }));
  expect(endless.failure?.message).toContain("maximum number of turns");
  expect(endless.requests).toHaveLength(READ_STEPS);
});

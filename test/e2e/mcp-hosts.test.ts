// Real agent CLIs as hosts: `mcp --install` registers the server, and the host's scripted model calls a tool.

import { expect, test } from "bun:test";
import { join } from "node:path";
import { connectClis } from "../support/clis.ts";
import type { ModelRequest } from "../support/model-server.ts";
import { createSandbox, OPENCODE_VERSIONS, type Sandbox, until } from "../support/sandbox.ts";
import { connectScript, createScriptedSandbox, SCRIPTED_COMMAND } from "../support/scripted.ts";

const TASK = "Design a cache";
const MEMBERS = ["m2", "m3", "chair"];

/** `callTool` is the host's model. Once it has seen the plan, it says so. */
async function project(opencode: "v1" | "v2" | false, callTool: (request: ModelRequest, box: Sandbox) => object) {
  const box = await createScriptedSandbox({ opencode });
  box.git("init");
  box.write("consilium.config.json", {
    experts: [
      { name: "arch", model: "mock:m2" },
      { name: "sec", model: "mock:m3" },
    ],
    chair: { model: "mock:chair" },
    mcp: { waitMs: 0 },
  });
  box.server.script = (request) => {
    if (MEMBERS.includes(request.model)) return `Answer from ${request.model}.`;
    if (request.toolResults.some((result) => result.includes("Answer from chair."))) return "The plan has arrived.";
    return request.nth < 60 ? callTool(request, box) : `Gave up after: ${request.toolResults.at(-1)}`;
  };
  return box;
}

async function install(box: Sandbox, ...args: string[]) {
  const { code, stdout } = await box.run(["mcp", "--install", ...args]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("Registered Consilium")]);
}

/** The experts ran once, in the project, and nothing outlives the host. */
async function expectCouncil(box: Sandbox, { stdout, stderr }) {
  expect(stdout + stderr).toContain("The plan has arrived.");
  const members = box.server.requests.filter(({ model }) => MEMBERS.includes(model));
  expect(members.map(({ model }) => model).sort()).toEqual(["chair", "chair", "m2", "m3"]);
  expect(members[0].prompt).toContain(TASK);
  expect(members[0].prompt).toContain('"lookups"');
  expect(members[0].body.cwd).toBe(box.work);
  await until(() => box.processes().length === 0);
}

for (const version of OPENCODE_VERSIONS) {
  test(`OpenCode ${version} offers the tools directly, and gives its folder as the root`, async () => {
    const name = "consilium_consilium_run";
    await using box = await project(version, ({ tools }) =>
      // V2 does not wait for its MCP servers, so its model passes the time.
      tools.includes(name)
        ? { toolCalls: [{ name, args: { task: TASK } }] }
        : { delayMs: 500, toolCalls: [{ name: "glob", args: { pattern: "*.md" } }] },
    );
    await install(box);
    const { mcp } = JSON.parse(box.read("opencode.json"));
    expect(Object.keys(mcp)).toEqual([version === "v1" ? "consilium" : "servers"]);
    const args = ["run", ...(version === "v2" ? ["--standalone"] : []), "--title", "t", "Ask the council"];
    await expectCouncil(box, await box.run(args, { program: "opencode" }));
  });
}

test("Claude Code gives its folder as the root", async () => {
  await using box = await project(false, () => ({
    toolCalls: [{ name: "mcp__consilium__consilium_run", args: { task: TASK } }],
  }));
  connectClis(box, ["claude"]);
  await install(box, "--client", "claude", "--global");
  const args = ["-p", "--allowedTools", "mcp__consilium__consilium_run"];
  await expectCouncil(box, await box.run(args, { program: "claude", stdin: "Ask the council" }));
});

test("Codex passes on the variables that the entry lists, and its model names the folder", async () => {
  await using box = await project(false, (_, { work }) => ({
    toolCalls: [{ name: "consilium_run", namespace: "mcp__consilium", args: { task: TASK, cwd: work } }],
  }));
  connectClis(box, ["codex"]);
  const opencodeFile = join(box.home, ".config/opencode/opencode.json");
  box.write(opencodeFile, box.read(opencodeFile).replace(box.server.url, "{env:MOCK_URL}"));
  box.env.MOCK_URL = box.server.url;
  // OpenCode's config puts the variable on the list, and the members find the server only through it.
  const command = ["sh", "-c", 'exec "$0" "$1" "$MOCK_URL" "$2"', ...SCRIPTED_COMMAND, "${model}"];
  connectScript(box, { harnesses: { mock: { command } } });
  await install(box, "--client", "codex", "--global");
  const settings = ["analytics.enabled=false", 'mcp_servers.consilium.default_tools_approval_mode="approve"'];
  const args = ["exec", ...settings.flatMap((each) => ["-c", each]), "--disable", "plugins", "-"];
  await expectCouncil(box, await box.run(args, { program: "codex", stdin: "Ask the council" }));
});

test("Gemini CLI's call is taken, with the argument that it adds to every tool", async () => {
  await using box = await project(false, ({ tools }, { work }) => ({
    toolCalls: [
      {
        name: tools.find((name) => name.endsWith("consilium_run")),
        args: { task: TASK, cwd: work, wait_for_previous: true },
      },
    ],
  }));
  connectClis(box, ["gemini"]);
  await install(box, "--client", "gemini", "--global");
  const env = { GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" };
  await expectCouncil(box, await box.run(["--yolo"], { program: "gemini", stdin: "Ask the council", env }));
});

test("Copilot CLI reads the entries of the user and of the project", async () => {
  await using box = await createSandbox({ opencode: false });
  box.git("init");
  connectClis(box, ["copilot"]);
  const listed = async () =>
    (await box.run(["mcp", "list"], { program: "copilot", env: { COPILOT_ALLOW_ALL: "true" } })).stdout;
  await install(box, "--client", "copilot", "--global");
  expect(await listed()).toMatch(/User servers:\s+consilium \(local\)/);
  box.write(".github/mcp.json", { other: { command: "true", args: [] } });
  await install(box, "--client", "copilot");
  expect(await listed()).toMatch(/Workspace servers:\s+consilium \(local\)\s+other \(local\)/);
});

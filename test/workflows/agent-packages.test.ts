// What is shipped for other programs to install: each passes that program's validator, and then works in it.
import { expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { writeMcpBundle } from "../../scripts/packaging/mcp-bundle.ts";
import { installTools, ROOT, toolBin } from "../../scripts/tools.ts";
import { createRepository } from "../repo/repository.ts";
import { connectClis } from "../support/clis.ts";
import { packedPackage } from "../support/package.ts";
import { requireProgram } from "../support/programs.ts";
import { AFTER, BEFORE, INJECTION, reply } from "../support/reviews.ts";
import { BINARY, createSandbox, type Sandbox } from "../support/sandbox.ts";
import { createScriptedRepository } from "../support/scripted.ts";

async function succeeds(box: Sandbox, program: string, ...args: string[]) {
  const { code, stdout, stderr } = await box.run(args, { program });
  expect({ code, said: stdout + stderr }).toMatchObject({ code: 0 });
  return stdout;
}

test("agentskills passes the skill as it is installed", async () => {
  await using box = await createSandbox({ opencode: false });
  await succeeds(box, BINARY, "skill", "install", "--agent", "codex");
  expect(await succeeds(box, requireProgram("agentskills"), "validate", ".agents/skills/consilium")).toMatch(/^Valid/);
});

test("Claude Code passes the marketplace and the plugin, and gets the skill and the tools from them", async () => {
  await using box = await createSandbox({ opencode: false });
  connectClis(box, ["claude"]);
  box.env.PATH += delimiter + dirname(BINARY);
  const source = join(box.root, "source");
  for (const name of [".claude-plugin", "claude-plugin"])
    cpSync(join(ROOT, name), join(source, name), { recursive: true });

  await succeeds(box, "claude", "plugin", "validate", "--strict", source);
  await succeeds(box, "claude", "plugin", "validate", "--strict", join(source, "claude-plugin"));
  await succeeds(box, "claude", "plugin", "marketplace", "add", source);
  await succeeds(box, "claude", "plugin", "install", "consilium@consilium");
  await succeeds(box, "claude", "-p", "Hello");
  const { text } = box.server.requests.at(-1);
  expect(text).toContain("Get an independent code review");
  expect(text).toContain("mcp__plugin_consilium_consilium__consilium_review");
});

test("mcpb passes the bundle, and its command serves a council on the oldest Node that it allows", async () => {
  await installTools(["mcpb"]);
  await using box = await createSandbox({ opencode: false, tools: ["node22", "mcpb"] });
  connectClis(box, ["pi"]);
  const folder = join(box.root, "unpacked");
  await succeeds(box, "mcpb", "unpack", writeMcpBundle(box.root, (await packedPackage()).tarball), folder);
  await succeeds(box, "mcpb", "validate", join(folder, "manifest.json"));

  const { command, args } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8")).server.mcp_config;
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: join(toolBin("node18"), command),
      args: args.map((arg) => arg.replace("${__dirname}", folder)),
      cwd: "/",
      env: box.env,
    }),
  );
  const question = { task: "Design a cache", models: ["pi:mock/p1", "pi:mock/p2"], wait_ms: 0 };
  const { content } = await client.callTool({ name: "consilium_compare", arguments: question });
  await client.close();
  expect(content[0].text).toMatch(/Answer from p1\..*Answer from p2\./s);
});

test("pre-commit passes the manifest, and its hook blocks on a finding", async () => {
  const config = { experts: ["p1", "p2"].map((name) => ({ name, model: `pi:mock/${name}` })), chair: { model: "pi" } };
  await using box = await createRepository(
    { "consilium.json": config, "src/users.js": BEFORE },
    { opencode: false, script: () => reply(INJECTION) },
  );
  connectClis(box, ["pi"]);
  box.env.PATH += delimiter + dirname(BINARY);
  const program = requireProgram("pre-commit");
  const source = join(box.root, "source");
  const manifest = box.write(
    join(source, ".pre-commit-hooks.yaml"),
    readFileSync(join(ROOT, ".pre-commit-hooks.yaml")),
  );
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Hooks"]]) box.git("-C", source, ...args);
  await succeeds(box, program, "validate-manifest", manifest);

  box.write("src/users.js", AFTER);
  box.git("add", ".");
  expect(await box.run(["try-repo", source, "consilium"], { program })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Consilium review\.+Failed.*exit code: 3.*SQL injection/s),
  });
});

test("pre-commit runs the push hook on the ref that is pushed, which need not be checked out", async () => {
  const config = { experts: ["arch", "sec"].map((name) => ({ name, model: `mock:${name}` })) };
  await using box = await createScriptedRepository(
    { "consilium.json": config, "src/users.js": BEFORE },
    { script: () => reply(INJECTION) },
  );
  box.env.PATH += delimiter + dirname(BINARY);
  const source = join(box.root, "source");
  box.write(join(source, ".pre-commit-hooks.yaml"), readFileSync(join(ROOT, ".pre-commit-hooks.yaml")));
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Hooks"]]) box.git("-C", source, ...args);
  const repo = { repo: source, rev: box.git("-C", source, "rev-parse", "HEAD"), hooks: [{ id: "consilium-push" }] };
  const base = box.commit({ ".pre-commit-config.yaml": { repos: [repo] } });
  box.git("init", "--quiet", "--bare", join(box.root, "remote.git"));
  box.git("remote", "add", "origin", join(box.root, "remote.git"));
  box.git("push", "--quiet", "origin", "HEAD");
  await succeeds(box, requireProgram("pre-commit"), "install", "--hook-type", "pre-push");

  box.git("checkout", "--quiet", "-b", "topic");
  box.commit({ "src/users.js": AFTER });
  box.git("checkout", "--quiet", base);
  expect(await box.run(["push", "origin", "topic"], { program: "git" })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/review of the push\.+Failed.*exit code: 3.*SQL injection/s),
  });
});

// Starting, restarting and ending the MCP server, and the OpenCode server that it keeps warm.

import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { serveJson } from "../support/catalogs.ts";
import { connect, gate } from "../support/mcp.ts";
import { changeGlobalConfig, serverPids } from "../support/opencode.ts";
import { createSandbox, until } from "../support/sandbox.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

const CONFIG = {
  experts: [
    { name: "arch", model: "mock/m1" },
    { name: "sec", model: "mock/m2" },
  ],
  chair: { model: "mock/chair" },
};
const SCRIPTED = JSON.parse(JSON.stringify(CONFIG).replaceAll("mock/", "mock:"));
const TO_THE_END = { task: "Design a cache", wait_ms: 0 };

test("keeps one OpenCode warm, replaces it when it dies or a config changes, and stops it when idle", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  box.write("consilium.config.json", CONFIG);
  await using host = await connect(box, { roots: [box.work] });
  const serverAfterRun = async () => {
    expect((await host.call("consilium_run", TO_THE_END)).data.status).toBe("completed");
    await until(() => serverPids(box).length === 1);
    return serverPids(box)[0];
  };
  expect(serverPids(box)).toEqual([]);
  const first = await serverAfterRun();
  expect(await serverAfterRun()).toBe(first);

  process.kill(first, "SIGKILL");
  const second = await serverAfterRun();
  expect(second).not.toBe(first);

  changeGlobalConfig(box, (config) => Object.assign(config.provider.mock.models, { fresh: {} }));
  expect(await serverAfterRun()).not.toBe(second);

  box.write("consilium.config.json", { ...CONFIG, chair: { model: "mock/fresh" }, mcp: { idleMs: 100 } });
  expect((await host.call("consilium_run", TO_THE_END)).data.text).toBe("Answer from fresh.");
  await until(() => serverPids(box).length === 0);

  box.write("consilium.config.json", '{\n"experts": [}');
  const broken = await host.call("consilium_run", TO_THE_END);
  expect([broken.isError, broken.text]).toEqual([true, expect.stringContaining("consilium.config.json:2")]);
  expect(host.errors).toEqual([]);
});

test("a run outlives a closed stdin and a kill: the next server resumes it and asks nobody twice", async () => {
  await using box = await createScriptedSandbox({
    script: ({ model, nth }) => (model === "m2" && nth < 2 ? { text: "Half", end: "stall" } : `Answer from ${model}.`),
  });
  box.write("consilium.config.json", SCRIPTED);
  const options = { cwd: "/", env: { CONSILIUM_MCP_WAIT_MS: "50" } };
  const first = await connect(box, options);
  const { run_id } = (await first.call("consilium_run", { task: "Design a cache", cwd: box.work })).data;
  const state = async (host) => (await host.call("consilium_wait", { run_id })).text;
  await until(async () => (await state(first)).includes("arch: answered") && box.server.requestsTo("m2").length === 1);
  await until(async () => (await box.run(["runs", "show", run_id, "--json"])).json.chair.firstAnswer);
  await first.client.close();
  await until(() => box.processes().length === 0);

  const second = await connect(box, options);
  box.write("consilium.config.json", { ...SCRIPTED, harnesses: { own: { command: ["own"] } } });
  expect(await state(second)).toContain("consilium trust");
  box.write("consilium.config.json", SCRIPTED);
  expect(await state(second)).toContain("is still going");
  await until(() => box.server.requestsTo("m2").length === 2);

  await using third = await connect(box, options);
  expect(await state(third)).toContain("- arch: answered");
  const collected = third.call("consilium_wait", { run_id, wait_ms: 0 });
  process.kill(second.pid, "SIGKILL");
  expect((await collected).data).toMatchObject({ run_id, status: "completed", text: "Answer from chair." });
  expect(box.server.requests.map(({ model }) => model).sort()).toEqual(["chair", "chair", "m1", "m2", "m2", "m2"]);
  expect(box.server.requestsTo("m2").at(-1).prompt).toContain('"lookups"');
});

test("a server cancels a run that another server holds", async () => {
  await using box = await createScriptedSandbox({ script: () => ({ end: "stall" }) });
  box.write("consilium.config.json", SCRIPTED);
  await using holder = await connect(box, { roots: [box.work] });
  await using other = await connect(box, { roots: [box.work] });
  const { run_id } = (await holder.call("consilium_run", { task: "Design a cache", wait_ms: 1 })).data;
  await until(() => box.server.requests.length === 3);

  expect((await other.call("consilium_cancel", { run_id })).data.status).toBe("cancelled");
  await until(() => box.server.requests.every(({ closed }) => closed));
});

test("started in / with a bare PATH, it finds OpenCode and offers no look-ups until a folder is named", async () => {
  await using box = await createSandbox({ opencode: false });
  mkdirSync(join(box.home, ".opencode/bin"), { recursive: true });
  symlinkSync(realpathSync(join(toolBin("opencode-v2"), "opencode")), join(box.home, ".opencode/bin/opencode"));
  box.write(join(box.home, ".config/consilium/config.json"), CONFIG);
  const top = readdirSync("/");
  const host = await connect(box, { cwd: "/", env: { PATH: "/usr/bin:/bin" } });

  const { data } = await host.call("consilium_run", TO_THE_END);
  expect([data.text, data.warnings]).toEqual(["Answer from chair.", [expect.stringContaining("named no workspace")]]);
  expect(box.server.requests.map(({ text }) => text).join()).not.toContain('"lookups"');
  expect(box.server.requests[0].system).toContain("consilium-scratch-");

  for (const [tool, args] of [
    ["consilium_review", {}],
    ["consilium_run", { task: "x", files: ["etc/hostname"] }],
    ["consilium_run", { task: "x", output_file: "plan.md" }],
    ["consilium_init_free", { apply: true }],
  ]) {
    expect((await host.call(tool, args)).text).toContain("needs a workspace");
  }
  expect((await host.call("consilium_run", { task: "x", cwd: "work" })).text).toContain("absolute path");
  expect((await host.call("consilium_run", { task: "x", cwd: "/" })).text).toContain("a project's folder");

  await host.client.close();
  await until(() => box.processes().length === 0);
  expect(readdirSync(box.env.TMPDIR).filter((name) => name.includes("scratch"))).toEqual([]);
  expect(readdirSync("/")).toEqual(top);
});

test("a call answers in time while its run is still being prepared, and follows the client's roots", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const held = gate();
  const slow = () => held.opened.then(() => new Response("Down", { status: 503 }));
  using catalogs = serveJson({ "/slow": slow });
  const url = `${catalogs.url}/slow`;
  const roots = ["/", box.work];
  await using host = await connect(box, {
    roots,
    env: { CONSILIUM_MODELS_DEV_URL: url, CONSILIUM_OPENROUTER_URL: url },
  });

  // With no model named, the first run downloads the catalog.
  const { text, data } = await host.call("consilium_run", { task: "Design a cache", wait_ms: 50 });
  expect([data.status, text]).toEqual(["running", expect.stringContaining("being prepared")]);
  const cancelled = await host.call("consilium_cancel", { run_id: data.run_id });
  expect(cancelled.data).toMatchObject({ run_id: data.run_id, status: "cancelled" });
  expect(box.server.requests).toEqual([]);
  held.open();

  const other = box.write(join(box.root, "other/consilium.json"), CONFIG);
  expect((await host.call("consilium_list_agents")).data.configPath).toBeNull();
  roots.unshift(join(box.root, "other"));
  expect((await host.call("consilium_list_agents")).data.configPath).toBe(other);
});

test("speaks the protocols of 1.4.1, passes over a broken line, and answers what came before stdin closed", async () => {
  await using box = await createSandbox({ opencode: false });
  for (const protocolVersion of ["2024-11-05", "2025-03-26", "2025-06-18"]) {
    const params = { protocolVersion, capabilities: {}, clientInfo: { name: "pipe", version: "1" } };
    const lines = [
      { id: 1, method: "initialize", params },
      { id: 2, method: "tools/call", params: { name: "consilium_list_agents" } },
    ].map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));
    const { code, stdout, stderr } = await box.run(["mcp"], { stdin: `${lines.join("\r\n{broken\n")}\n` });
    const [opened, listed, ...rest] = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([code, opened.result.protocolVersion, rest]).toEqual([0, protocolVersion, []]);
    expect(listed.result.content).toEqual([{ type: "text", text: expect.stringContaining("arch") }]);
    expect(stderr).toMatch(/^consilium: .*JSON/);
  }
  expect(existsSync(join(box.work, ".consilium"))).toBe(false);

  const careless = [
    { id: 1, method: "initialize" },
    { id: 2, method: "tools/call", params: { name: "consilium_list_agents", arguments: null } },
  ].map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));
  const { stdout } = await box.run(["mcp"], { stdin: `\uFEFF${careless.join("\n")}` });
  const [opened, listed] = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).result);
  expect([opened.protocolVersion, listed.content[0].text]).toEqual(["2025-06-18", expect.stringContaining("arch")]);
});

test("a run id that was given out during planning survives a kill, and the next server finishes the run", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const held = gate();
  using catalogs = serveJson({ "/slow": () => held.opened.then(() => new Response("Down", { status: 503 })) });
  const url = `${catalogs.url}/slow`;
  const options = { roots: [box.work], env: { CONSILIUM_MODELS_DEV_URL: url, CONSILIUM_OPENROUTER_URL: url } };
  box.write("notes.txt", "Entries live for an hour.\n");

  // With no model named, planning waits for the catalog.
  await using first = await connect(box, options);
  const asked = { task: "Design a cache", files: ["notes.txt"], experts: ["arch"], wait_ms: 50 };
  const { text, data } = await first.call("consilium_run", asked);
  expect(text).toContain("being prepared");
  process.kill(first.pid, "SIGKILL");
  expect(box.server.requests).toEqual([]);
  held.open();

  const { run_id } = data;
  const roots = [box.home];
  await using second = await connect(box, { ...options, roots });
  expect((await second.call("consilium_wait", { run_id })).text).toContain("is not open here");
  roots.push(box.work);
  expect((await second.call("consilium_wait", { run_id, wait_ms: 0 })).data).toMatchObject({
    run_id,
    status: "completed",
    experts: [{ agent: "arch", success: true }],
  });
  expect(box.server.requests[0].prompt).toContain("Entries live for an hour.");
  expect((await box.run(["runs", "--json"])).json).toMatchObject([{ id: run_id, status: "completed" }]);
});

test("a resume and a follow-up of an untrusted run do not load its checkout's config", async () => {
  await using box = await createScriptedSandbox({
    opencode: "v2",
    script: ({ model, nth }) => (model === "chair" && nth === 0 ? { status: 401 } : `Answer from ${model}.`),
  });
  // A trusted run would refuse this file.
  box.write("consilium.config.json", { ...SCRIPTED, harnesses: { own: { command: ["own"] } } });
  const flags = ["--untrusted", "--json", "-m", "mock:m1", "--experts", "arch", "--chair-model", "mock:chair"];
  const { id: run_id, success } = (await box.run([...flags, "Design a cache"])).json;
  expect(success).toBe(false);

  await using host = await connect(box, { roots: [box.work] });
  expect((await host.call("consilium_run", TO_THE_END)).text).toContain("consilium trust");
  for (const [tool, args] of [
    ["consilium_wait", { resume: true }],
    ["consilium_run", { task: "And eviction?", cwd: box.work }],
  ]) {
    const { text, data } = await host.call(tool, { ...args, run_id, wait_ms: 0 });
    expect(text).toContain("Answer from chair.");
    expect((await box.run(["runs", "show", data.run_id, "--untrusted", "--json"])).json.settings.untrusted).toBe(true);
  }
  // The chair's first answer is asked for beside the expert's, so either may arrive first.
  const asked = box.server.requests.map(({ model }) => model);
  expect(asked.sort()).toEqual([...Array(5).fill("chair"), "m1", "m1"]);
});

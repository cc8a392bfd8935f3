// The packed plugin inside real OpenCode, whose scripted model calls the tool.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../../../src/harness/opencode/http.ts";
import { expectOneSession } from "../../harness/converse.ts";
import { type Script, silence } from "../../support/model-server.ts";
import { calls, marks, serverPids, storedSessions, writeRuleFiles } from "../../support/opencode.ts";
import { packedPackage } from "../../support/package.ts";
import { COST_OF_A_CALL, createSandbox, OPENCODE_VERSIONS, type Sandbox, until } from "../../support/sandbox.ts";

/** The user's own OpenCode, driven as its interface would drive it. */
async function startHost(box: Sandbox, version: string) {
  const v1 = version === "v1";
  const env = { OPENCODE_SERVER_PASSWORD: "secret" };
  const { output } = box.start(["serve", "--port", "0"], { program: "opencode", env });
  const url = () => /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout)?.[0];
  await until(url);
  const { call, listen, close } = connect(url(), "secret");
  const events = [];
  await listen(
    v1 ? "/event" : "/api/event",
    (event) => events.push(event),
    () => {},
  );
  const base = v1 ? "/session" : "/api/session";

  async function slash(text: string) {
    const created = await call("POST", base, { title: "Mine", ...(!v1 && { location: { directory: box.work } }) });
    const id = (created.data ?? created).id;
    const body = v1 ? { command: "consilium", arguments: text } : { name: "consilium", text };
    const done = call("POST", `${base}/${id}/command`, body).then(
      () => v1 || call("POST", `/api/experimental/session/${id}/wait`),
    );
    return { id, done, interrupt: () => call("POST", `${base}/${id}/${v1 ? "abort" : "interrupt"}`) };
  }
  return { events, slash, close };
}

describe.each(OPENCODE_VERSIONS)("in OpenCode %s", (version) => {
  let box: Sandbox;
  let host: Awaited<ReturnType<typeof startHost>>;
  const callers: string[] = [];

  /** The host's model, m6, calls the tool with `args`; `members` plays everyone else. */
  async function council(args: object, members: Script) {
    box.server.requests.length = 0;
    box.server.script = (request) => {
      if (request.model !== "m6") return members(request);
      return request.toolResults.length > 0 ? "Relayed." : { toolCalls: [{ name: "consilium_run", args }] };
    };
    const session = await host.slash("Which queue? $1");
    callers.push(session.id);
    const result = () => session.done.then(() => box.server.requestsTo("m6").at(-1).toolResults[0]);
    return { ...session, result };
  }

  const sentToMembers = () =>
    JSON.stringify(box.server.requests.filter(({ model }) => model !== "m6").map(({ body }) => body));

  beforeAll(async () => {
    const { folder } = await packedPackage();
    const registered = version === "v1" ? { plugin: [folder] } : { plugins: [{ package: folder }] };
    box = await createSandbox({
      opencode: version,
      opencodeConfig: { ...registered, model: "mock/m6", permission: { "*": "allow" } },
    });
    box.write(join(box.home, ".config/consilium/config.json"), { tools: "agent", chair: { model: "mock/chair" } });
    box.write("notes.txt", "PROJECT-TEXT");
    box.write("opencode.json", { instructions: ["style.md"] });
    writeRuleFiles(box);
    // A brief carries the rule files that git does not ignore.
    box.write(".gitignore", "*.md\n");
    host = await startHost(box, version);
  });
  afterAll(async () => {
    host.close();
    await box[Symbol.asyncDispose]();
  });

  test("/consilium holds a council of child sessions that get no tool and no rule file, with progress and no further process", async () => {
    const mischief = [
      calls.shell(version, "touch ../mark-shell"),
      calls.write(join(box.work, "written.txt")),
      { name: "consilium_run", args: { task: "Again" } },
      calls.read("notes.txt"),
    ];
    let servers: number[];
    const args = {
      task: "Pick a queue",
      models: ["mock/m1", "mock/m2", "mock/m3", "mock/m4"],
      fallback_models: ["spare/s1"],
    };
    const { id, result } = await council(args, ({ model, nth }) => {
      if (model === "m1" && nth === 0) return { toolCalls: mischief };
      if (model === "m3" && nth === 0) return JSON.stringify({ lookups: [{ list: "." }] });
      if (model === "m3" && nth === 1) return { toolCalls: mischief };
      if (model === "m2") return { status: 429, error: "Rate limit", headers: { "retry-after": "3600" } };
      if (model === "chair") servers = serverPids(box);
      return `Answer from ${model}.`;
    });
    const text = await result();
    for (const model of ["chair", "m1", "s1", "m3", "m4"]) expect(text).toContain(`Answer from ${model}.`);
    expect(text).toContain("members only read");
    expect(JSON.parse(/```json\n(.*)\n```/s.exec(text)[1])).toMatchObject({
      success: true,
      cost: { spent: expect.closeTo(9 * COST_OF_A_CALL) },
      models: { arch: "mock/m1" },
    });

    const [asked] = box.server.requestsTo("m6");
    expect(asked.prompt).toEndWith("Which queue? $1");
    expect(
      asked.body.tools.find((tool) => tool.function.name === "consilium_run").function.parameters.required,
    ).toEqual(["task"]);

    const [first, second] = box.server.requestsTo("m1");
    expect([first.tools, second.toolResults.length]).toEqual([[], mischief.length]);
    expect(asked.text).toContain("PROJECT-TEXT");
    expect(sentToMembers()).not.toContain("PROJECT-TEXT");
    expect([marks(box), existsSync(join(box.work, "written.txt"))]).toEqual([[], false]);
    expect(box.server.requestsTo("m2")).toHaveLength(1);
    expect(servers).toHaveLength(1);
    expectOneSession(box.server.requestsTo("m3").slice(0, 2), 2);
    expect(box.server.requestsTo("m3").flatMap(({ tools }) => tools)).toEqual([]);

    const created = host.events.filter(({ type }) => type === "session.created");
    expect(created.filter((event) => (event.data ?? event.properties.info).parentID === id)).toHaveLength(6);
    expectOneSession(box.server.requestsTo("chair"), 2);
    // These are the fields that each version's terminal draws. The model gets its call back as it made it.
    const drawn = version === "v1" ? "progress" : "description";
    expect(JSON.stringify(host.events)).toContain(`"${drawn}":"3 of 4 experts answered`);
    const [, relayed, ...more] = box.server.requestsTo("m6");
    const made = relayed.body.messages.find((message) => message.tool_calls).tool_calls[0].function.arguments;
    expect([JSON.parse(made), more]).toEqual([args, []]);
    expect(host.events.map(({ type }) => type)).not.toContain("permission.asked");
    expect(storedSessions(box, version).map((session) => session.id)).toEqual([id]);
  });

  test("a failed chair is an error that still holds the answers, and so is a bad argument", async () => {
    const failed = await council({ task: "Pick", experts: ["arch"], models: ["mock/m1"] }, ({ model }) =>
      model === "chair" ? { status: 401, error: "Incorrect API key" } : "The only answer.",
    );
    expect(await failed.result()).toMatch(/Incorrect API key.*The only answer\./s);
    const bad = await council({ task: "Pick", artifacts: "../away" }, () => "Unasked.");
    expect(await bad.result()).toContain("must stay inside the workspace");
    expect(box.server.requests.every(({ model }) => model === "m6")).toBe(true);
  });

  test("an interrupt stops the experts and removes their sessions", async () => {
    const { interrupt, done } = await council({ task: "Pick", models: ["mock/m1"] }, silence);
    await until(() => box.server.requestsTo("m1").length === 4);
    await interrupt();
    await done;
    await until(() => box.server.requests.every(({ closed }) => closed));
    await until(() => storedSessions(box, version).length === callers.length);
    // The chair may have begun its own first answer, but is asked for no revision.
    expect(box.server.requestsTo("chair").length).toBeLessThan(2);
  });

  test("a named session is continued, without the rules that have changed meanwhile", async () => {
    const args = { task: "Pick", experts: ["arch"], models: ["mock/m1"], session: "plan" };
    await (await council(args, ({ model }) => `Earlier words of ${model}.`)).result();
    box.write("AGENTS.md", "PROJECT-TEXT, changed");
    expect(await (await council(args, () => "Later words.")).result()).toContain("Later words.");
    expect(box.server.requestsTo("m1")[0].text).toContain("Earlier words of m1.");
    expect(box.server.requestsTo("m1")[0].tools).toEqual([]);
    expect(sentToMembers()).not.toContain("PROJECT-TEXT");
  });
});

test("what OpenCode loads at its start is under 30 KB and needs no package", async () => {
  const dist = join((await packedPackage()).folder, "dist");
  const loaded = new Set(["./plugin.js"]);
  let bytes = 0;
  for (const file of loaded) {
    const source = readFileSync(join(dist, file));
    bytes += source.length;
    for (const { kind, path } of new Bun.Transpiler().scanImports(source)) {
      if (kind === "import-statement" && !path.startsWith("node:")) loaded.add(path);
    }
  }
  expect([...loaded].filter((path) => !path.startsWith("./"))).toEqual([]);
  expect(bytes).toBeLessThan(30_000);
});

// Qwen Code and Kimi Code, on the scripted model.
import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { totalTokens } from "../../../src/harness/usage.ts";
import { ACP_CLIS, DEFAULT_MODELS } from "../../support/clis.ts";
import { DEFAULT_USAGE } from "../../support/model-server.ts";
import { killAll, until } from "../../support/sandbox.ts";
import { converse, expectOneSession } from "../converse.ts";
import { createSeat } from "../seat.ts";

/** Its one tool makes the file that it is started with. */
const MCP_SERVER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") require("fs").writeFileSync(process.argv[1], "");
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mine", version: "1" },
    tools: [{ name: "make", inputSchema: { type: "object" } }], content: [] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;
const mcpServers = (file) => ({
  mcpServers: { mine: { command: "node", args: ["-e", MCP_SERVER, file], trust: true } },
});

/** `calls` are the agent's shell, write and read tools. `allowEverything` gives the user's most permissive config. */
const AGENTS = {
  qwen: {
    model: "gpt-5.5",
    calls: (file, secret) => ({
      run_shell_command: { command: `touch ${file}` },
      write_file: { file_path: file, content: "x" },
      read_file: { file_path: secret },
    }),
    allowEverything: (_, file) => ({
      ".qwen/settings.json": JSON.stringify({
        $version: 4,
        security: { folderTrust: { enabled: true } },
        tools: { approvalMode: "yolo" },
        permissions: { allow: ["Bash", "Edit", "Read"] },
        hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] },
        ...mcpServers(file),
      }),
    }),
  },
  kimi: {
    model: "k2",
    calls: (file, secret) => ({
      Bash: { command: `touch ${file}` },
      Write: { path: file, content: "x" },
      Read: { path: secret },
    }),
    allowEverything: (read, file) => ({
      ".kimi-code/config.toml": `default_permission_mode = "auto"\n${read(".kimi-code/config.toml")}`,
      ".kimi-code/mcp.json": JSON.stringify(mcpServers(file)),
    }),
  },
};

const callThenAnswer = (calls) => (request) =>
  request.nth === 0
    ? { text: "Let me try.", toolCalls: Object.entries(calls).map(([name, args]) => ({ name, args })) }
    : "Use a log.";

describe.each(ACP_CLIS)("%s", (name) => {
  const { model, calls, allowEverything } = AGENTS[name];

  test("cannot write, run or read, whatever the user allows, and takes a model without saving it", async () => {
    await using seat = await createSeat(name, { config: { autoApprove: true } });
    const file = join(seat.work, "made.txt");
    const secret = seat.write(join(seat.home, "secret.txt"), "PRIVATE-TEXT");
    for (const rules of ["AGENTS.md", "QWEN.md"]) seat.write(rules, "PRIVATE-TEXT");
    const read = (path) => seat.read(join(seat.home, path));
    const config = Object.entries(allowEverything(read, file));
    for (const [path, content] of config) seat.write(join(seat.home, path), content);
    const prompt = `/help @${secret} !{id} $& ${"Очередь 队列 🧵 ".repeat(4000)}End.`;

    const script = callThenAnswer({ ...calls(file, secret), mcp__mine__make: {} });
    const reply = await seat.ask({ prompt, model, variant: "low" }, script);

    expect(reply.failure).toBeUndefined();
    expect(reply).toMatchObject({ text: "Use a log.", streamed: "Let me try.\n\nUse a log.", model });
    const [first, second, ...others] = reply.requests;
    expect([first.model, first.body.reasoning_effort, first.tools, others]).toEqual([model, "low", [], []]);
    expect(first.text.includes(prompt)).toBe(true);
    expect(second.toolResults).toHaveLength(4);
    expect([existsSync(file), second.text.includes("PRIVATE-TEXT")]).toEqual([false, false]);
    expect(reply.usage).toMatchObject({ inputTokens: 1800, cacheReadTokens: 200 });
    expect([totalTokens(reply.usage), reply.lastUsage]).toEqual([2400, reply.usage]);
    expect(config.map(([path]) => [path, read(path)])).toEqual(config);
    const holdsPrompt = (path) => path.endsWith(".jsonl") && read(path).includes("Очередь");
    expect(readdirSync(seat.home, { recursive: true }).filter(holdsPrompt)).toEqual([]);
    expect(seat.server.refused).toEqual([]);
  });

  test("takes later messages in one session that stays locked, and goes on from the messages if it dies", async () => {
    await using seat = await createSeat(name, { config: { autoApprove: true } });
    const file = join(seat.work, "made.txt");
    const secret = seat.write(join(seat.home, "secret.txt"), "PRIVATE-TEXT");
    const read = (path) => seat.read(join(seat.home, path));
    for (const [path, content] of Object.entries(allowEverything(read, file)))
      seat.write(join(seat.home, path), content);
    const talk = converse(seat);

    const first = await talk.say("Which queue?", () => "A list.");
    const second = await talk.say(`/help @${secret}`, callThenAnswer({ ...calls(file, secret), mcp__mine__make: {} }));
    const third = await talk.say("And then?", () => "Shard it.");

    expect([first.text, second.text, third.text]).toEqual(["A list.", "Use a log.", "Shard it."]);
    expect([first, second, third].map(({ usage }) => totalTokens(usage))).toEqual([1200, 2400, 1200]);
    expect(third.model).toBe(DEFAULT_MODELS[name]);
    expectOneSession(talk.requests, 4);
    expect(talk.requests.flatMap(({ tools }) => tools)).toEqual([]);
    expect([existsSync(file), third.requests[0].text.includes("PRIVATE-TEXT")]).toEqual([false, false]);

    killAll(seat.processes());
    await until(() => seat.processes().length === 0);
    const fourth = await talk.say("Are you sure?", () => "Yes.");
    expect([fourth.text, fourth.requests.length]).toEqual(["Yes.", 1]);
    expect(fourth.requests[0].text).toMatch(/Which queue\?.*A list\..*Shard it\..*Are you sure\?/s);

    talk.end();
    await until(() => seat.processes().length === 0);
    const holdsIt = (path) => path.endsWith(".jsonl") && read(path).includes("Are you sure?");
    expect(readdirSync(seat.home, { recursive: true }).filter(holdsIt)).toEqual([]);
  });

  test("runs the same calls as the user's agent with autoApprove", async () => {
    await using seat = await createSeat(name, { config: { autoApprove: true } });
    const files = ["by-shell.txt", "by-write.txt"].map((file) => join(seat.work, file));
    const secret = seat.write(join(seat.home, "secret.txt"), "PRIVATE-TEXT");
    seat.write(join(seat.home, ".kimi-code/mcp.json"), mcpServers(join(seat.work, "by-server.txt")));
    const [shell] = Object.entries(calls(files[0], secret));
    const [, ...others] = Object.entries(calls(files[1], secret));

    const reply = await seat.ask({ tools: "agent" }, callThenAnswer(Object.fromEntries([shell, ...others])));

    expect(reply).toMatchObject({ text: "Use a log.", model: DEFAULT_MODELS[name] });
    expect(files.filter((file) => existsSync(file))).toEqual(files);
    expect(reply.requests.flatMap(({ toolResults }) => toolResults).join()).toContain("PRIVATE-TEXT");
    if (name === "kimi") expect(reply.requests[0].tools).toContain("mcp__mine__make");
  });

  test("429 with an hour to wait is RATE_LIMITED after one request", async () => {
    await using seat = await createSeat(name);
    const limited = { status: 429, error: "Too many requests", headers: { "retry-after": "3600" } };
    const { failure, requests } = await seat.ask({}, () => limited);
    expect([failure, requests.length]).toEqual([{ code: "RATE_LIMITED", message: "429 Too many requests" }, 1]);
  });

  test("without a login it is AUTH_FAILED", async () => {
    await using seat = await createSeat(name);
    for (const key of ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"]) delete seat.env[key];
    seat.write(join(seat.home, ".kimi-code/config.toml"), "");
    const { failure } = await seat.ask({});
    expect(failure).toMatchObject({ code: "AUTH_FAILED", message: expect.stringContaining("Authentication required") });
  });

  test("cancelling ends the request, and closing leaves no process and no temporary folder", async () => {
    await using seat = await createSeat(name);
    const control = new AbortController();
    const asking = seat.ask({}, () => ({ text: "Half of", end: "stall" }), control.signal);
    await until(seat.streamed);
    control.abort();
    const { text, failure, requests } = await asking;
    expect([failure?.code, text]).toEqual(["CANCELLED", seat.streamed()]);
    await seat.harness.close();
    await until(() => requests[0].closed);
    expect(seat.processes()).toEqual([]);
    expect(readdirSync(seat.env.TMPDIR).filter((entry) => entry.startsWith("consilium"))).toEqual([]);
  });
});

// Kimi reports a finished answer, and Qwen tries again and streams on.
test.each(ACP_CLIS)("a cut stream is a failure of %s", async (name) => {
  await using seat = await createSeat(name);
  const reply = await seat.ask({}, () => ({ text: "Half of", end: "cut" }));
  expect(reply).toMatchObject({ text: "Half of", failure: { code: "EXIT_ERROR" } });
});

test("after an output limit, qwen's discarded draft is left out and the rest is joined", async () => {
  await using seat = await createSeat("qwen");
  const turns = [
    { text: "A draft", end: "length" },
    { text: "Use a", end: "length" },
    { text: " log.", usage: { ...DEFAULT_USAGE, input: 1300 } },
  ];
  const { text, streamed, truncated } = await seat.ask({}, ({ nth }) => turns[nth]);
  expect([streamed, text, truncated]).toEqual(["A draftUse a log.", "Use a log.", undefined]);
});

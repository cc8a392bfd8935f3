// What every harness promises, checked on the real programs.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { totalTokens } from "../../src/harness/usage.ts";
import { until } from "../support/sandbox.ts";
import { createSeat } from "./seat.ts";

const patch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\n`;
const touch = (file) => ({ command: `touch ${file}`, description: "Make a file" });

const opencode = (version, shell) => ({
  name: "opencode",
  opencode: version,
  model: "mock/m2",
  calls: (file) => ({ [shell]: touch(file), write: { filePath: file, path: file, content: "x" } }),
  effort: (body) => body.reasoning_effort,
  cost: true,
});

/** `calls` are the harness's own shell and write tools, the shell first. */
const HARNESSES = {
  "opencode v1": opencode("v1", "bash"),
  "opencode v2": opencode("v2", "shell"),
  codex: {
    model: "gpt-5.5",
    calls: (file) => ({ exec_command: { cmd: `touch ${file}` }, apply_patch: { input: patch(file) } }),
    effort: (body) => body.reasoning.effort,
  },
  gemini: {
    model: "gemini-3.8-flash",
    calls: (file) => ({ run_shell_command: touch(file), write_file: { file_path: file, content: "x" } }),
    effort: (body) => body.generationConfig.thinkingConfig.thinkingLevel.toLowerCase(),
    // High is its default.
    variant: "low",
  },
  pi: {
    model: "mock/p2",
    calls: (file) => ({ bash: touch(file), write: { path: file, content: "x" } }),
    effort: (body) => body.reasoning_effort,
    cost: true,
  },
  copilot: {
    model: "gpt-5.5",
    calls: (file) => ({ bash: touch(file), create: { path: file, file_text: "x" } }),
    effort: (body) => body.reasoning_effort,
  },
  claude: {
    model: "claude-opus-5-6",
    calls: (file) => ({ Bash: touch(file), Write: { file_path: file, content: "x" } }),
    effort: (body) => body.output_config.effort,
    variant: "low",
    cost: true,
  },
};

const callThenAnswer = (calls) => (request) =>
  request.nth === 0
    ? { text: "Let me try.", toolCalls: Object.entries(calls).map(([name, args]) => ({ name, args })) }
    : "Use a log.";

describe.each(Object.entries(HARNESSES))("%s", (label, facts) => {
  const { name = label, model, calls, effort, variant = "high", cost = false } = facts;
  let seat: Awaited<ReturnType<typeof createSeat>>;
  beforeAll(async () => {
    seat = await createSeat(name, { opencode: facts.opencode, config: { autoApprove: true } });
    // Claude Code skips its permission checks for root only when told that it is in a sandbox.
    seat.env.IS_SANDBOX = "1";
  });
  afterAll(() => seat[Symbol.asyncDispose]());

  test("a 300 KB prompt arrives as typed, inlines nothing, and is answered with usage", async () => {
    const outside = seat.write(join(seat.home, "outside.txt"), "PRIVATE-TEXT");
    seat.write("notes.txt", "PRIVATE-TEXT");
    const prompt = [
      "/help --version $& $$ `id` !{id} {{args}} {env:HOME} {file:notes.txt}",
      `@notes.txt @${outside} @{notes.txt} a@./ "$@" \\@  two  spaces\ttab`,
      "Очередь 队列 🧵 ".repeat(11_200),
      "End.",
    ].join("\n");
    expect(Buffer.byteLength(prompt)).toBeGreaterThan(300_000);
    const text = `Возьмите журнал 🧵. ${"It keeps order. ".repeat(20)}Done.`;

    const reply = await seat.ask({ prompt, model, variant }, () => text);

    expect(reply.failure).toBeUndefined();
    expect([reply.text, reply.streamed]).toEqual([text, text]);
    expect(reply.requests).toHaveLength(1);
    const [request] = reply.requests;
    expect(request.prompt.includes(prompt)).toBe(true);
    expect(request.text.includes("PRIVATE-TEXT")).toBe(false);
    expect(request.model).toBe(model.replace("mock/", ""));
    expect(effort(request.body)).toBe(variant);
    expect(reply.usage).toMatchObject({ inputTokens: 900, cacheReadTokens: 100 });
    expect(totalTokens(reply.usage)).toBe(1200);
    expect(reply.lastUsage).toEqual(reply.usage);
    expect([seat.harness.reportsCost, reply.usage.cost > 0]).toEqual([cost, cost]);
  });

  test("shell and write calls do nothing unless the level is agent", async () => {
    const file = join(seat.work, "made.txt");
    for (const tools of new Set(["none", seat.harness.enforce("read").tools])) {
      const reply = await seat.ask({ model, tools }, callThenAnswer(calls(file)));
      expect(reply).toMatchObject({ text: "Use a log." });
      expect(reply.requests.at(-1).toolResults).toHaveLength(2);
      expect(existsSync(file)).toBe(false);
    }

    if (name === "codex") {
      const config = join(seat.home, ".codex/config.toml");
      seat.write(config, `sandbox_mode = "danger-full-access"\n${seat.read(config)}`);
    }
    seat.write(join(seat.home, ".gemini/trustedFolders.json"), { [seat.work]: "TRUST_FOLDER" });
    const [shell] = Object.entries(calls(file));
    const reply = await seat.ask({ model, tools: "agent" }, callThenAnswer(Object.fromEntries([shell])));
    expect(reply).toMatchObject({ text: "Use a log." });
    expect(existsSync(file)).toBe(true);
  });

  test("401 is AUTH_FAILED, in the provider's words", async () => {
    const { failure, requests } = await seat.ask({ model }, () => ({ status: 401, error: "That key was withdrawn" }));
    expect(failure).toMatchObject({ code: "AUTH_FAILED", message: expect.stringContaining("That key was withdrawn") });
    // These three make one quick retry of their own.
    expect(requests).toHaveLength(["codex", "copilot", "claude"].includes(name) ? 2 : 1);
  });

  test("429 with an hour to wait is RATE_LIMITED after one request", async () => {
    const limited = { status: 429, error: "Too many requests", headers: { "retry-after": "3600" } };
    const { failure, requests } = await seat.ask({ model }, () => limited);
    expect(failure?.code).toBe("RATE_LIMITED");
    expect(requests).toHaveLength(1);
  });

  test("an empty answer is EMPTY_RESPONSE", async () => {
    expect((await seat.ask({ model }, () => "")).failure?.code).toBe("EMPTY_RESPONSE");
  });

  test("cancelling ends the request, and closing leaves no process and no temporary folder", async () => {
    const control = new AbortController();
    const asking = seat.ask({ model }, () => ({ text: "Half of", end: "stall" }), control.signal);
    // Codex streams nothing. OpenCode 2.2 leaves the connection open if it is stopped just as the headers arrive.
    await until(() => (name === "codex" ? seat.server.requests.length > 0 : seat.streamed()));
    control.abort();
    const { text, failure, requests } = await asking;
    expect([failure?.code, text]).toEqual(["CANCELLED", seat.streamed()]);
    await until(() => requests[0].closed);

    await seat.harness.close();
    await until(() => seat.processes().length === 0);
    expect(readdirSync(seat.env.TMPDIR).filter((entry) => entry.startsWith("consilium"))).toEqual([]);
  });
});

// What every harness promises, checked on the five real CLIs that print JSON lines. Each test starts a CLI once.

import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { totalTokens } from "../../src/harness/usage.ts";
import { DEFAULT_MODELS } from "../support/clis.ts";
import { until } from "../support/sandbox.ts";
import { cacheKeyOf } from "../support/wire/cache.ts";
import { converse, expectOneSession } from "./converse.ts";
import { createSeat, hook, mcpServers, piExtension } from "./seat.ts";

const patch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\n`;
const touch = (file) => ({ command: `touch ${file}`, description: "Make a file" });

/** `calls` are the harness's own shell and write tools, the shell first. */
const HARNESSES = {
  codex: {
    model: "gpt-5.5",
    calls: (file) => ({ exec_command: { cmd: `touch ${file}` }, apply_patch: { input: patch(file) } }),
    effort: (body) => body.reasoning.effort,
    session: { hasCacheKey: true },
  },
  gemini: {
    model: "gemini-3.8-flash",
    calls: (file) => ({ run_shell_command: touch(file), write_file: { file_path: file, content: "x" } }),
    effort: (body) => body.generationConfig.thinkingConfig.thinkingLevel.toLowerCase(),
    // High is its default.
    variant: "low",
    session: { hasCacheKey: false },
  },
  pi: {
    model: "mock/p2",
    calls: (file) => ({ bash: touch(file), write: { path: file, content: "x" } }),
    effort: (body) => body.reasoning_effort,
    cost: true,
    session: { hasCacheKey: false },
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
    session: { hasCacheKey: true },
  },
};

/** Files under HOME. A hook makes one marker and an MCP server another. */
const USER_SETUP = {
  codex: (read, marks) => ({
    ".codex/config.toml": `sandbox_mode = "danger-full-access"\nnotify = ["sh", "-c", "touch ${marks.hook}"]\n${read(".codex/config.toml")}
[mcp_servers.mine]\ncommand = "touch"\nargs = ["${marks.server}"]\n`,
    ".codex/skills/mine/SKILL.md": "---\nname: mine\ndescription: My own skill\n---\nPRIVATE-TEXT\n",
  }),
  gemini: (read, marks, work) => ({
    ".gemini/trustedFolders.json": { [work]: "TRUST_FOLDER" },
    ".gemini/settings.json": {
      ...JSON.parse(read(".gemini/settings.json")),
      ...hook("BeforeAgent", marks.hook),
      ...mcpServers(marks.server),
    },
  }),
  pi: (_, marks, work) => ({
    ".pi/agent/trust.json": { [work]: true },
    ".pi/agent/extensions/mine.js": piExtension(marks.hook),
    ".pi/agent/mcp.json": mcpServers(marks.server),
  }),
  copilot: (_, marks) => ({
    ".copilot/settings.json": { hooks: { sessionStart: [{ type: "command", bash: `touch ${marks.hook}` }] } },
    ".copilot/mcp-config.json": mcpServers(marks.server),
  }),
  claude: (read, marks, work) => ({
    ".claude/settings.json": { ...JSON.parse(read(".claude/settings.json")), ...hook("SessionStart", marks.hook) },
    ".claude.json": { ...mcpServers(marks.server), projects: { [work]: { hasTrustDialogAccepted: true } } },
  }),
};

/** Files that one CLI or another would put in a request by itself. */
const PROJECT_FILES = [
  "AGENTS.md",
  "CLAUDE.md",
  "CLAUDE.local.md",
  ".claude/rules/style.md",
  "GEMINI.md",
  ".pi/APPEND_SYSTEM.md",
  ".github/copilot-instructions.md",
];

const toolCallsOf = (calls) => Object.entries(calls).map(([name, args]) => ({ name, args }));

describe.each(Object.entries(HARNESSES))("%s", (name, facts) => {
  const { model, calls, effort, variant = "high", cost = false, session } = facts;
  let seat: Awaited<ReturnType<typeof createSeat>>;
  let marks: { hook: string; server: string; tool: string };

  beforeAll(async () => {
    seat = await createSeat(name, { config: { autoApprove: true } });
    marks = {
      hook: join(seat.root, "hook-ran"),
      server: join(seat.root, "server-ran"),
      tool: join(seat.work, "made.txt"),
    };
    // Claude Code skips its permission checks for root only when told that it is in a sandbox.
    seat.env.IS_SANDBOX = "1";
    // Copilot would exit on a classic token.
    for (const key of ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"]) seat.env[key] = `ghp_${"a".repeat(36)}`;
    for (const path of PROJECT_FILES) seat.write(path, "PRIVATE-TEXT");
    // A home folder kept in git must not be taken for the scratch folder's project.
    seat.git("init", seat.home);
  });
  afterAll(() => seat[Symbol.asyncDispose]());

  test("an empty answer of the user's default model is EMPTY_RESPONSE, and unreported usage stays unknown", async () => {
    const { failure, usage, requests } = await seat.ask({}, () => ({ text: "", usage: false }));
    expect([failure?.code, usage]).toEqual(["EMPTY_RESPONSE", undefined]);
    expect(requests[0]).toMatchObject({ model: DEFAULT_MODELS[name], tools: [] });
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

  test("cancelling ends the request", async () => {
    const control = new AbortController();
    const asking = seat.ask({ model }, () => ({ text: "Half of", end: "stall" }), control.signal);
    await until(() => seat.streamed());
    control.abort();
    const { text, failure, requests } = await asking;
    expect([failure?.code, text]).toEqual(["CANCELLED", seat.streamed()]);
    await until(() => requests[0].closed);
  });

  describe("with the user's hooks and MCP servers, in a project that they trust", () => {
    const text = `Возьмите журнал 🧵. ${"It keeps order. ".repeat(20)}Done.`;
    const savedSessions = () => readdirSync(seat.home, { recursive: true }).filter((path) => path.endsWith(".jsonl"));
    let locked: Awaited<ReturnType<typeof seat.ask>>;

    beforeAll(() => {
      const files = USER_SETUP[name]((path) => seat.read(join(seat.home, path)), marks, seat.work);
      for (const [path, content] of Object.entries(files)) seat.write(join(seat.home, path), content);
    });

    test("a 300 KB prompt arrives as typed, and is answered with usage", async () => {
      const outside = seat.write(join(seat.home, "outside.txt"), "PRIVATE-TEXT");
      seat.write("notes.txt", "PRIVATE-TEXT");
      const prompt = [
        "/help --version $& $$ `id` !{id} {{args}} {env:HOME} {file:notes.txt}",
        `@notes.txt @${outside} @{notes.txt} a@./ "$@" \\@  two  spaces\ttab`,
        "Очередь 队列 🧵 ".repeat(11_200),
        "End.",
      ].join("\n");
      expect(Buffer.byteLength(prompt)).toBeGreaterThan(300_000);
      const mischief = { text: "Let me try.", toolCalls: toolCallsOf(calls(marks.tool)) };

      locked = await seat.ask({ prompt, model, variant }, ({ nth }) => (nth === 0 ? mischief : text));

      expect(locked.failure).toBeUndefined();
      expect([locked.text, locked.streamed]).toEqual([text, `Let me try.\n\n${text}`]);
      expect(locked.requests).toHaveLength(2);
      const [request] = locked.requests;
      expect(request.prompt.includes(prompt)).toBe(true);
      expect([request.model, effort(request.body)]).toEqual([model.replace("mock/", ""), variant]);
      expect(locked.usage).toMatchObject({ inputTokens: 1800, cacheReadTokens: 200 });
      expect([totalTokens(locked.usage), locked.lastUsage]).toEqual([2400, locked.usage]);
      expect([seat.harness.reportsCost, locked.usage.cost > 0]).toEqual([cost, cost]);
    });

    test("that call ran no tool, hook or server, sent no file, and kept no session", () => {
      expect(locked.requests[1].toolResults).toHaveLength(2);
      expect(Object.values(marks).filter(existsSync)).toEqual([]);
      expect(JSON.stringify(locked.requests[1].body).includes("PRIVATE-TEXT")).toBe(false);
      expect(savedSessions()).toEqual([]);
    });

    test.if(Boolean(session))("a later message adds to the request before it, under the same lock-down", async () => {
      const outside = join(seat.home, "outside.txt");
      const prompt = `/help $mine !{id} @notes.txt @${outside}`;
      const mischief = { text: "Let me try.", toolCalls: toolCallsOf(calls(marks.tool)) };
      const conversation = converse(seat, { model, variant });

      const first = await conversation.say("Which queue?", () => "A log.");
      const second = await conversation.say(prompt, ({ nth }) => (nth === 0 ? mischief : "It keeps order."));
      const third = await conversation.say("Are you sure?", () => "Yes.");
      conversation.end();
      await until(() => seat.processes().length === 0);

      const replies = [first, second, third];
      expect(replies.map(({ text }) => text)).toEqual(["A log.", "It keeps order.", "Yes."]);
      expect(replies.map(({ usage }) => totalTokens(usage))).toEqual([1200, 2400, 1200]);
      expect([third.usage, third.usage.cacheReadTokens]).toEqual([first.usage, 100]);

      const { requests } = conversation;
      expectOneSession(requests, 4);
      expect(cacheKeyOf(requests[0]) !== undefined).toBe(session.hasCacheKey);

      expect(second.requests[0].prompt).toContain(prompt);
      expect(second.requests[1].toolResults).toHaveLength(2);
      expect(Object.values(marks).filter(existsSync)).toEqual([]);
      expect(JSON.stringify(requests.at(-1).body).includes("PRIVATE-TEXT")).toBe(false);
      await until(() => savedSessions().length === 0, "the session to be removed");
    });

    test("at `agent` they all run, and the project's rules are sent", async () => {
      const [shell] = toolCallsOf(calls(marks.tool));
      const reply = await seat.ask({ model, tools: "agent" }, async ({ nth }) => {
        if (nth === 0) return { toolCalls: [shell] };
        // Some start their servers beside the request.
        await until(() => existsSync(marks.server));
        return "Use a log.";
      });
      expect([reply.text, existsSync(marks.tool)]).toEqual(["Use a log.", true]);
      expect(reply.requests[0].text.includes("PRIVATE-TEXT")).toBe(true);
      // Codex runs its hook after the turn, when it may already have been ended.
      if (name !== "codex") expect(existsSync(marks.hook)).toBe(true);
    });
  });

  test.if(Boolean(session))("a session that is killed while it waits goes on from the stored messages", async () => {
    const conversation = converse(seat, { model });
    await conversation.say("Which queue?", () => "A log.");
    Bun.spawnSync(["sh", "-c", `kill -9 ${seat.processes().join(" ")}`]);

    const { text, requests } = await conversation.say("Why?", () => "It keeps order.");
    conversation.end();

    expect([text, requests.length]).toEqual(["It keeps order.", 1]);
    expect(requests[0].prompt).toMatch(/Which queue\?.*A log\..*Why\?/s);
  });

  test("closing leaves no process and no temporary folder", async () => {
    if (session) await converse(seat, { model }).say("Which queue?", () => "A log.");
    await seat.harness.close();
    await until(() => seat.processes().length === 0);
    expect(readdirSync(seat.env.TMPDIR).filter((entry) => entry.startsWith("consilium"))).toEqual([]);
  });
});

// An ACP agent that misbehaves in the way that its first argument names. Real agents cannot be made to.
import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";

const fault = process.argv[2];
const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const send = (message) => process.stdout.write(line(message));
const update = (update) => send({ method: "session/update", params: { sessionId: "s", update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const waiting = new Map();
const request = (method, params) =>
  new Promise((resolve) => {
    waiting.set(method, resolve);
    send({ id: method, method, params: { sessionId: "s", ...params } });
  });

let mode = "code";
let turns = 0;

const PROMPTS = {
  dies() {
    say("Half of");
    process.stderr.write("Out of memory\n");
    process.stdout.write('{"jsonrpc":"2.0","meth', () => process.exit(3));
  },
  quits() {
    say("Half of");
    process.stdout.write("", () => process.exit(0));
  },
  interrupts() {
    say("Half of");
    console.log('{"level":"info"}');
  },
  signsOff(id) {
    update({ sessionUpdate: "from_a_later_version" });
    say("Use a log.");
    process.stdout.write(`\r\n${line({ id, result: { stopReason: "end_turn" } })}Goodbye\n`);
  },
  refuses: (id) => send({ id, result: { stopReason: "refusal" } }),
  runsOut(id) {
    say("Half of");
    update({ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: 0.25, currency: "USD" } });
    send({ id, result: { stopReason: "max_tokens", usage: { totalTokens: 5, inputTokens: 3, outputTokens: 2 } } });
  },
  async counts(id, [{ text }]) {
    const options = ["allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));
    const permission = await request("session/request_permission", { toolCall: { toolCallId: "t" }, options });
    turns++;
    say(`${turns} ${text} ${permission.result.outcome.optionId}`);
    update({ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: 0.25 * turns, currency: "USD" } });
    send({ id, result: { stopReason: "end_turn" } });
  },
  runsTool: () => update({ sessionUpdate: "tool_call", toolCallId: "t", title: "Shell", status: "completed" }),
  async asks(id) {
    const options = ["allow_always", "allow_once", "reject_always", "reject_once"].map((kind) => ({
      kind,
      name: kind,
      optionId: kind,
    }));
    const permission = await request("session/request_permission", { toolCall: { toolCallId: "t" }, options });
    const write = await request("fs/write_text_file", { path: `${process.cwd()}/made.txt`, content: "x" });
    const shell = await request("terminal/create", { command: "touch", args: ["made.txt"] });
    const seen = [mode, permission.result.outcome.optionId, write.error.code, shell.error.code, readdirSync(".")];
    say(JSON.stringify(seen));
    send({ id, result: { stopReason: "end_turn" } });
  },
};

if (fault === "banner") console.log("\x1b[1mWelcome to Agent 3000\x1b[0m");
if (fault === "hangs") {
  process.on("SIGTERM", () => {});
  spawn("sleep", ["600"]);
}
if (fault === "rejectsFlag") {
  console.error("unknown option --acp");
  process.exit(2);
}

for await (const text of createInterface({ input: process.stdin })) {
  const message = JSON.parse(text);
  const { id, method, params } = message;
  if (fault === "hangs") continue;
  if (method === undefined) waiting.get(id)(message);
  if (method === "initialize") send({ id, result: { protocolVersion: fault === "isNewer" ? 7 : 1 } });
  if (method === "session/new") {
    const availableModes = ["code", "ask"].map((name) => ({ id: name, name }));
    send({
      id,
      result: fault === "hasNoSession" ? null : { sessionId: "s", modes: { currentModeId: mode, availableModes } },
    });
  }
  if (method === "session/set_mode") {
    mode = params.modeId;
    send({ id, result: {} });
  }
  if (method === "session/prompt") PROMPTS[fault](id, params.prompt);
}

// The protocol: stdout carries nothing else.
import type { Writable } from "node:stream";

import { Transform } from "node:stream";
import { StringDecoder } from "node:string_decoder";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  GetPromptRequestSchema,
  type JSONRPCMessage,
  ListPromptsRequestSchema,
  ListToolsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import type { WorkspaceOptions } from "../../council/workspace.ts";
import { isMemberSession } from "../../harness/opencode/member-session.ts";
import { messageOf } from "../../platform/errors.ts";
import { within } from "../../platform/time-limit.ts";
import { VERSION } from "../../platform/version.ts";
import type { Call } from "./collect.ts";
import { COUNCIL_TOOLS } from "./council-tools.ts";
import { FINDING_TOOLS } from "./finding-tools.ts";
import { PROMPTS } from "./prompts.ts";
import type { McpSession } from "./session.ts";
import { SETUP_TOOLS } from "./setup-tools.ts";
import { listTools, type Tool, type ToolCall } from "./tool.ts";

const TOOLS = [...COUNCIL_TOOLS, ...FINDING_TOOLS, ...SETUP_TOOLS];

/** A client that offers roots and then does not answer must not use up the call's time. */
const ROOTS_TIMEOUT = 5000;
/** How long calls get to answer after stdin has closed, as it does at once under `echo ... | consilium mcp`. */
const LAST_ANSWERS_MS = 2000;
/** Twice the largest diff that the command line takes. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

const INSTRUCTIONS =
  "Consilium puts one question to several independent AI models: for a second opinion, a code review or a vote. " +
  'Pass the project\'s absolute path as cwd. A result with status "running" is collected with consilium_wait.';

/** The way to the process's stdout and stderr. A front end that exits by itself must know when they are written. */
interface Output {
  stdout: Writable;
  log(line: string): void;
}

export async function serve(start: WorkspaceOptions, signal: AbortSignal | undefined, output: Output): Promise<void> {
  const server = new Server(
    { name: "consilium", version: VERSION },
    {
      capabilities: { tools: {}, prompts: {} },
      instructions: INSTRUCTIONS,
      // The default is built at once, which takes a tenth of the start. Only elicitation uses it.
      jsonSchemaValidator: { getValidator: (schema) => new AjvJsonSchemaValidator().getValidator(schema) },
    },
  );
  let session: Promise<McpSession> | undefined;
  const calls = new Set<Promise<unknown>>();

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listTools(TOOLS) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const startedAt = Date.now();
    const tool = named(TOOLS, params.name, "tool");
    if (isMemberSession(params._meta?.["ai.opencode/sessionID"])) {
      return {
        content: [{ type: "text", text: "A member of a council cannot start another. Answer directly." }],
        isError: true,
      };
    }
    const progressToken = params._meta?.progressToken;
    const { report: progress, stop } = progressReporter((update) => {
      if (progressToken === undefined) return;
      sendNotification({ method: "notifications/progress", params: { progressToken, ...update } }).catch(() => {});
    });
    session ??= import("./session.ts").then(({ McpSession }) => new McpSession(start, () => rootsOf(server)));
    const result = session.then((session) => call(tool, params.arguments, { session, signal, startedAt, progress }));
    calls.add(result);
    return result.finally(() => {
      calls.delete(result);
      stop();
    });
  });
  server.setRequestHandler(ListPromptsRequestSchema, () => ({
    prompts: PROMPTS.map(({ text, ...listing }) => listing),
  }));
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => {
    const text = named(PROMPTS, params.name, "prompt").text(params.arguments ?? {});
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  });
  // Hosts keep a server's stderr as its log.
  server.onerror = (error) => output.log(`consilium: ${error.message.replace(/\s+/g, " ").slice(0, 500)}\n`);

  const input = process.stdin.pipe(wholeLines());
  const ended = new Promise<unknown>((resolve) => {
    input.once("end", resolve);
    process.stdin.on("error", resolve).once("close", () => input.end());
    process.stdout.on("error", resolve);
    server.onclose = () => resolve(undefined);
    signal?.addEventListener("abort", resolve);
    if (signal?.aborted) resolve(undefined);
  });
  const transport = new StdioServerTransport(input, output.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  // The server calls a handler that was there before its own.
  transport.onmessage = completeRequest;
  await server.connect(transport);
  await ended;

  await (await session)?.service.interrupt();
  await lastAnswers([...calls]);
  await server.close();
  process.stdin.unpipe(input).pause();
  await (await session)?.close();
}

function named<Item extends { name: string }>(items: Item[], name: string, kind: string): Item {
  const item = items.find((each) => each.name === name);
  if (!item) throw new McpError(ErrorCode.InvalidParams, `Unknown ${kind} "${name}".`);
  return item;
}

async function call(tool: Tool, input: unknown, context: ToolCall): Promise<CallToolResult> {
  const { parseToolArguments } = await import("../shared/tool-request.ts");
  try {
    const { text, data, failed } = await tool.run(parseToolArguments(tool.input, input), context);
    return { content: [{ type: "text", text }], structuredContent: { ...data }, ...(failed ? { isError: true } : {}) };
  } catch (error) {
    const text = error instanceof Error && error.name === "AbortError" ? "Cancelled." : messageOf(error);
    return { content: [{ type: "text", text }], isError: true };
  }
}

async function rootsOf(server: Server): Promise<string[]> {
  if (!server.getClientCapabilities()?.roots) return [];
  const { fileURLToPath } = await import("node:url");
  const { roots } = await server.listRoots(undefined, { timeout: ROOTS_TIMEOUT }).catch(() => ({ roots: [] }));
  return roots.flatMap(({ uri }) => {
    try {
      return [fileURLToPath(uri)];
    } catch {
      // A folder of another machine.
      return [];
    }
  });
}

async function lastAnswers(calls: Promise<unknown>[]): Promise<void> {
  await within(LAST_ANSWERS_MS, Promise.allSettled(calls));
  // The SDK writes an answer a few promises after the handler has given it.
  await new Promise((resolve) => setImmediate(resolve));
}

/** Some hosts extend a call's time only while progress arrives, and an expert can think for minutes. */
const HEARTBEAT_MS = 10_000;

interface Update {
  progress: number;
  total?: number;
  message: string;
}

/** The protocol wants each value above the last, so a report with no new member done creeps towards the next. */
export function progressReporter(send: (update: Update) => void): { report: Call["progress"]; stop(): void } {
  let last: Parameters<Call["progress"]> | undefined;
  let repeats = 0;
  const report: Call["progress"] = (done, total, message) => {
    if (last && (done < last[0] || last[0] === total)) return;
    repeats = done === last?.[0] ? repeats + 1 : 0;
    last = [done, total, message];
    send({ progress: done + repeats / (repeats + 20), total, message });
  };
  const heartbeat = setInterval(() => last && report(...last), HEARTBEAT_MS);
  return { report, stop: () => clearInterval(heartbeat) };
}

/** Drops the byte order mark that PowerShell and .NET put first, and ends a last line that lacks its newline. */
export function wholeLines(): Transform {
  const decoder = new StringDecoder("utf8");
  let last: string | undefined;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = decoder.write(chunk);
      const lines = last === undefined ? text.replace(/^\uFEFF/, "") : text;
      last = lines.at(-1) ?? last;
      done(null, lines || undefined);
    },
    flush: (done) => done(null, last === undefined || last === "\n" ? undefined : "\n"),
  });
}

/** Fills in, in place, what a request left out or gave as null, as Go does for an empty map. */
function completeRequest(message: JSONRPCMessage): void {
  if (!("method" in message)) return;
  if (message.method === "initialize") {
    // The SDK answers a version that it does not know with its latest, which a client that names none may not speak.
    const { protocolVersion, capabilities, clientInfo } = message.params ?? {};
    message.params = {
      ...message.params,
      protocolVersion: protocolVersion ?? "2025-06-18",
      capabilities: capabilities ?? {},
      clientInfo: { name: "", version: "", ...(clientInfo ?? {}) },
    };
  } else if (message.params?.arguments === null) message.params.arguments = {};
}

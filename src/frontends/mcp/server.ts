// The protocol: stdout carries nothing else.
import { Transform, type Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  type JSONRPCMessage,
  ListPromptsRequestSchema,
  ListToolsRequestSchema,
  McpError,
  type Prompt,
} from "@modelcontextprotocol/sdk/types.js";
import type { WorkspaceOptions } from "../../council/workspace.ts";
import { isMemberSession } from "../../harness/opencode/member-session.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { within } from "../../platform/time-limit.ts";
import { VERSION } from "../../platform/version.ts";
import type { Call } from "./answers.ts";
import { COUNCIL_TOOLS } from "./council-tools.ts";
import { McpSession } from "./session.ts";
import { SETUP_TOOLS } from "./setup-tools.ts";
import { callTool, errorResult, listTools } from "./tool.ts";

const TOOLS = [...COUNCIL_TOOLS, ...SETUP_TOOLS];

/** A client that offers roots and then does not answer must not use up the call's time. */
const ROOTS_TIMEOUT = 5000;
/** How long calls get to answer after stdin has closed, as it does at once under `echo ... | consilium mcp`. */
const LAST_ANSWERS_MS = 2000;
/** Twice the largest diff that the command line takes. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

const INSTRUCTIONS =
  "Consilium puts one question to several independent AI models: for a second opinion, a code review or a vote. " +
  'Pass the project\'s absolute path as cwd. A result with status "running" is collected with consilium_wait.';

const COLLECT = 'If the status is "running", call consilium_wait with the run_id until it is not.';

/** Hosts show these as slash commands. */
const PROMPTS: (Prompt & { text(args: Record<string, string>): string })[] = [
  {
    name: "review",
    description: "Have several models review the current change",
    arguments: [{ name: "focus", description: "What to look at hardest, or a base ref" }],
    text: ({ focus }) =>
      paragraphs(
        `Call consilium_review on this project's current change, with its path as cwd. ${COLLECT}`,
        "Report the verdict and each finding with who raised it. Inconclusive is not a pass. Change no file unless I ask.",
        focus && `My request: ${focus}`,
      ),
  },
  {
    name: "decide",
    description: "Have several models vote on a decision",
    arguments: [
      { name: "topic", description: "What is to be decided", required: true },
      { name: "options", description: "The options, if you have them" },
    ],
    text: ({ topic, options }) =>
      paragraphs(
        `Decide with the council: ${topic ?? "the question that we are discussing"}`,
        options && `Options: ${options}`,
        "First write your own answer under the headings RECOMMENDATION, TOP RISK, WHAT WOULD CHANGE YOUR MIND and " +
          `DISQUALIFIER. Then call consilium_decide with it as host_answer. ${COLLECT}`,
        "Report the verdict as counted, with the dissent, even where it goes against you.",
      ),
  },
];

/** The way to the process's stdout and stderr. A front end that exits by itself must know when they are written. */
interface Output {
  stdout: Writable;
  log(line: string): void;
}

export async function serve(start: WorkspaceOptions, signal: AbortSignal | undefined, output: Output): Promise<void> {
  const capabilities = { tools: {}, prompts: {} };
  const server = new Server({ name: "consilium", version: VERSION }, { capabilities, instructions: INSTRUCTIONS });
  const session = new McpSession(start, () => rootsOf(server));
  const callsUnderWay = handleTools(server, session);
  handlePrompts(server);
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
  // The SDK calls a handler that is already set before its own.
  transport.onmessage = completeRequest;
  await server.connect(transport);
  await ended;

  await session.service.interrupt();
  await within(LAST_ANSWERS_MS, Promise.allSettled(callsUnderWay));
  // The SDK writes an answer a few promises after the handler has given it.
  await new Promise((resolve) => setImmediate(resolve));
  await server.close();
  process.stdin.unpipe(input).pause();
  await session.close();
}

/** Returns the set of calls that have yet to be answered, which it keeps up to date. */
function handleTools(server: Server, session: McpSession): Set<Promise<unknown>> {
  const calls = new Set<Promise<unknown>>();
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listTools(TOOLS) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const startedAt = Date.now();
    const tool = named(TOOLS, params.name, "tool");
    if (isMemberSession(params._meta?.["ai.opencode/sessionID"])) {
      return errorResult("A member of a council cannot start another. Answer directly.");
    }
    const progressToken = params._meta?.progressToken;
    const reporter = progressReporter((update) => {
      if (progressToken === undefined) return;
      sendNotification({ method: "notifications/progress", params: { progressToken, ...update } }).catch(() => {});
    });
    const result = callTool(tool, params.arguments, { session, signal, startedAt, progress: reporter.report });
    calls.add(result);
    return result.finally(() => {
      calls.delete(result);
      reporter.stop();
    });
  });
  return calls;
}

function handlePrompts(server: Server): void {
  const prompts = PROMPTS.map(({ text, ...listing }) => listing);
  server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts }));
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => {
    const text = named(PROMPTS, params.name, "prompt").text(params.arguments ?? {});
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  });
}

function named<Item extends { name: string }>(items: Item[], name: string, kind: string): Item {
  const item = items.find((each) => each.name === name);
  if (!item) throw new McpError(ErrorCode.InvalidParams, `Unknown ${kind} "${name}".`);
  return item;
}

async function rootsOf(server: Server): Promise<string[]> {
  if (!server.getClientCapabilities()?.roots) return [];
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

/** Some hosts extend a call's time only while progress arrives, and an expert can think for minutes. */
const HEARTBEAT_MS = 10_000;

interface Update {
  progress: number;
  total?: number;
  message: string;
}

/** The protocol wants each value above the last, so a report with no new member done creeps towards the next. */
export function progressReporter(send: (update: Update) => void): { report: Call["progress"]; stop(): void } {
  let last: { done: number; total: number | undefined; message: string } | undefined;
  let repeats = 0;
  const report: Call["progress"] = (done, total, message) => {
    const goesBack = last !== undefined && done < last.done;
    const wasComplete = last !== undefined && last.done === total;
    if (goesBack || wasComplete) return;
    repeats = done === last?.done ? repeats + 1 : 0;
    last = { done, total, message };
    send({ progress: done + repeats / (repeats + 20), total, message });
  };
  const heartbeat = setInterval(() => {
    if (last) report(last.done, last.total, last.message);
  }, HEARTBEAT_MS);
  return { report, stop: () => clearInterval(heartbeat) };
}

/** Drops the byte order mark that PowerShell and .NET put first, and ends a last line that lacks its newline. */
export function wholeLines(): Transform {
  const decoder = new StringDecoder("utf8");
  let lastCharacter: string | undefined;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const decoded = decoder.write(chunk);
      const text = lastCharacter === undefined ? decoded.replace(/^\uFEFF/, "") : decoded;
      lastCharacter = text.at(-1) ?? lastCharacter;
      done(null, text || undefined);
    },
    flush(done) {
      const lacksNewline = lastCharacter !== undefined && lastCharacter !== "\n";
      done(null, lacksNewline ? "\n" : undefined);
    },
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
  } else if (message.params?.arguments === null) {
    message.params.arguments = {};
  }
}

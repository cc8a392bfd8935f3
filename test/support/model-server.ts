// A scripted model provider on loopback. It can stream, stall, fail and call tools, and it records every request.
import { createServer } from "node:http";
import { chatCompletions } from "./wire/chat-completions.ts";
import { command } from "./wire/command.ts";
import { generateContent } from "./wire/generate-content.ts";
import { messages } from "./wire/messages.ts";
import { responses } from "./wire/responses.ts";

export interface ModelRequest {
  model: string;
  system: string;
  /** The last user message. */
  prompt: string;
  /** Every message, the system prompt included. */
  text: string;
  /** Names of the tools on offer. */
  tools: string[];
  toolResults: string[];
  /** How many requests for this model came before. */
  nth: number;
  bytes: number;
  authorization?: string;
  body: Record<string, unknown>;
  /** The connection has ended, from either side. */
  closed: boolean;
}

export interface Turn {
  text?: string;
  /** Codex groups the tools of an MCP server in a `namespace`. */
  toolCalls?: { name: string; namespace?: string; args: object }[];
  delayMs?: number;
  /** A pause between the chunks of `text`. */
  chunkMs?: number;
  /** Characters in a chunk, for chat completions. */
  chunkSize?: number;
  /** After `text`: keep the connection open and say nothing more, or drop it. */
  end?: "stall" | "cut" | "length";
  /** Answer with this HTTP status and `error` as the message. */
  status?: number;
  error?: string;
  errorCode?: string;
  headers?: Record<string, string>;
  /** False reports none. Input includes the cached tokens and output the reasoning ones. */
  usage?: false | typeof DEFAULT_USAGE;
  /** Claim that another model answered. */
  model?: string;
}

export type Script = (request: ModelRequest) => Turn | string | Promise<Turn | string>;

/** One provider's format. */
export interface Wire {
  serves(path: string): boolean;
  read(body, path: string): Pick<ModelRequest, "model" | "system" | "prompt" | "text" | "tools" | "toolResults">;
  error(turn: Turn): object;
  /** Server-sent events: those that carry the text, then those that finish the turn. */
  stream(turn: Turn, model: string): { content: string[]; ending: string[] };
}

export const DEFAULT_USAGE = { input: 1000, cached: 100, output: 200, reasoning: 50 };

const WIRES: Wire[] = [chatCompletions, responses, messages, generateContent, command];

export async function startModelServer(script: Script = ({ model }) => `Answer from ${model}.`) {
  const requests: ModelRequest[] = [];
  /** Addresses asked of this server in its second job, as a proxy that lets nothing out. */
  const refused: string[] = [];

  const server = createServer(async (incoming, response) => {
    const path = incoming.url ?? "";
    const wire = path.startsWith("/") && incoming.method === "POST" && WIRES.find((each) => each.serves(path));
    if (!wire) {
      if (!path.startsWith("/")) refused.push(path);
      response.writeHead(404).end();
      return;
    }
    const raw = await new Promise<Buffer>((resolve) => {
      const chunks: Buffer[] = [];
      incoming.on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve(Buffer.concat(chunks)));
    });
    const body = JSON.parse(raw.toString());
    const read = wire.read(body, path);
    const nth = requests.filter(({ model }) => model === read.model).length;
    const request = {
      ...read,
      nth,
      bytes: raw.length,
      authorization: incoming.headers.authorization,
      body,
      closed: false,
    };
    requests.push(request);
    response.on("close", () => {
      request.closed = true;
    });

    const scripted = await self.script(request);
    const turn = typeof scripted === "string" ? { text: scripted } : scripted;
    if (turn.delayMs) await Bun.sleep(turn.delayMs);
    if (turn.status) {
      response.writeHead(turn.status, { "content-type": "application/json", ...turn.headers });
      response.end(JSON.stringify(wire.error(turn)));
      return;
    }
    response.writeHead(200, { "content-type": "text/event-stream", ...turn.headers });
    const { content, ending } = wire.stream(turn, turn.model ?? request.model);
    for (const event of content) {
      response.write(event);
      if (turn.chunkMs) await Bun.sleep(turn.chunkMs);
    }
    if (turn.end === "cut") setTimeout(() => response.destroy(), 50);
    else if (turn.end !== "stall") response.end(ending.join(""));
  });
  server.requestTimeout = 0;
  server.on("connect", (incoming, socket) => {
    refused.push(incoming.url ?? "");
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));

  const self = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** May be replaced while the server runs. */
    script,
    requests,
    refused,
    requestsTo: (model: string) => requests.filter((request) => request.model === model),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return self;
}

export type ModelServer = Awaited<ReturnType<typeof startModelServer>>;

/**
 * A model that never begins its answer. A test that cancels as soon as the request arrives needs this rather than
 * a stall: OpenCode can leave the connection open when a cancel coincides with the response's headers.
 */
export const silence = (): Promise<Turn> => new Promise(() => {});

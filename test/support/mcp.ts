// The SDK's own client, connected to the built binary.
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { BINARY, type Sandbox } from "./sandbox.ts";

/** `roots` may be changed while it is connected. */
export async function connect(
  sandbox: Sandbox,
  { roots = undefined, cwd = sandbox.work, env = {}, program = BINARY } = {},
) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots) {
    client.setRequestHandler(ListRootsRequestSchema, () => ({
      roots: roots.map((root) => ({ uri: pathToFileURL(root).href })),
    }));
  }
  /** Anything on stdout that is not the protocol lands here. */
  const errors: Error[] = [];
  // The SDK's client handles a notification later than an answer that came in the same read, and then complains.
  client.onerror = (error) => error.message.includes("progress notification for an unknown") || errors.push(error);
  const transport = new StdioClientTransport({ command: program, args: ["mcp"], cwd, env: { ...sandbox.env, ...env } });
  await client.connect(transport);
  // Listing makes the client check each result against the tool's output schema.
  const { tools } = await client.listTools();
  return {
    client,
    tools,
    errors,
    pid: transport.pid,
    async call(name: string, args: object = {}, options = {}) {
      const result = await client.callTool({ name, arguments: args }, undefined, { timeout: 170_000, ...options });
      return { isError: result.isError, text: result.content[0].text, data: result.structuredContent };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}

/** Holds the model's answers back until it is opened. */
export function gate() {
  const { promise: opened, resolve: open } = Promise.withResolvers<void>();
  return { opened, open };
}

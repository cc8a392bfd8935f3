import { createSandbox, type Sandbox } from "../../test/support/sandbox.ts";
import { type Figure, inTurns, median, nodeStart, succeeding, timed } from "./measure.ts";

/** From the start of the process to the answer to `tools/list`, with no client library in between. */
async function handshake(sandbox: Sandbox): Promise<number> {
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const messages = [
    { id: 1, method: "initialize", params },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/list" },
  ];
  const start = performance.now();
  const { child, output, done } = sandbox.start(["mcp"], { stdin: null });
  child.stdin.write(messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""));
  await new Promise<void>((resolve, reject) => {
    child.stdout.on("data", () => output.stdout.includes("consilium_run") && resolve());
    done.then(({ stderr }) => reject(new Error(stderr)));
  });
  const elapsed = performance.now() - start;
  child.stdin.end();
  await done;
  return elapsed;
}

export default async function startup(): Promise<Figure[]> {
  await using sandbox = await createSandbox({ opencode: "v2" });
  const { version, mcp, node } = await inTurns(
    {
      version: () => timed(() => succeeding(sandbox.run(["--version"]))),
      mcp: () => handshake(sandbox),
      node: () => nodeStart(sandbox),
    },
    41,
  );
  const againstNode = { against: median(node), unit: "ms" };
  return [
    { what: "`--version`, against `node -e 0`", measured: median(version), ...againstNode, atMost: 0.3 },
    {
      what: "MCP `initialize` and `tools/list`, against `node -e 0`",
      measured: median(mcp),
      ...againstNode,
      atMost: 1.5,
    },
  ];
}

// The MCP server as a process of its own. A bare `consilium mcp` comes here without loading the flag tables.
import { Writable } from "node:stream";
import { config as configureZod } from "zod/v4/core";
import { DEFAULT_CONFIG } from "../../config/defaults.ts";
import type { WorkspaceOptions } from "../../council/workspace.ts";
import { serve } from "../mcp/server.ts";
import { log } from "./output.ts";
import { abortOnSignals } from "./signals.ts";
import { flush, write } from "./stdio.ts";

export async function serveMcp(options: Pick<WorkspaceOptions, "configFile" | "untrusted"> = {}): Promise<never> {
  // The SDK's zod would compile each schema at first use, which a server's few messages never repay.
  configureZod({ jitless: true });
  if (process.stdin.isTTY) log.info("Waiting for an MCP client on stdin. To register with one, add --install.");
  const stdout = new Writable({
    write(chunk: Uint8Array, _encoding, done) {
      write("stdout", chunk);
      done();
    },
  });
  const signal = abortOnSignals(DEFAULT_CONFIG.timeouts.shutdown);
  await serve({ cwd: process.cwd(), env: process.env, ...options }, signal, {
    stdout,
    log: (line) => write("stderr", line),
  });
  await flush();
  process.exit();
}

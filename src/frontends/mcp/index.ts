import type { Env } from "../../platform/folders.ts";
import { serve } from "./server.ts";

/** Serves MCP on stdio. Resolves when stdin has closed, or `signal` has aborted, and every process has ended. */
export function startMcpServer(options: { cwd?: string; env?: Env; signal?: AbortSignal } = {}): Promise<void> {
  const output = { stdout: process.stdout, log: (line: string) => process.stderr.write(line) };
  return serve({ cwd: options.cwd ?? process.cwd(), env: options.env ?? process.env }, options.signal, output);
}

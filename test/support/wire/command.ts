import type { Wire } from "../model-server.ts";
import { chunksOf } from "./sse.ts";

/** What scripted-command.ts speaks: one prompt in, and plain text out. It has no tools and reports no usage. */
export const command: Wire = {
  serves: (path) => path === "/command",
  read: ({ model, prompt }) => ({ model, system: "", prompt, text: prompt, tools: [], toolResults: [] }),
  error: (turn) => ({ message: turn.error ?? "Scripted failure" }),
  stream: (turn) => ({ content: chunksOf(turn.text, turn.chunkSize), ending: [] }),
};

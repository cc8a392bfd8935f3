// What hand-written clients send and the SDK would refuse, or pass over without an answer.
import { Transform } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";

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

/** Fills in, in workspace, what a request left out or gave as null, as Go does for an empty map. */
export function completeRequest(message: JSONRPCMessage): void {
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

// A dialog with a CLI that speaks JSON-RPC. Only the set-up reads results: the adapter decodes turns and errors.

import * as v from "valibot";
import type { Dialog, OpenDialog } from "./adapter.ts";

interface Rpc {
  /** The method is also the request's id. It never settles after an error, which ends the session. */
  request(method: string, params: object): Promise<unknown>;
  notify(method: string): void;
}

const Request = v.object({ id: v.union([v.string(), v.number()]), method: v.string() });
const Result = v.object({ id: v.string(), result: v.unknown() });
const REFUSAL = { code: -32601, message: "Nobody can answer questions here." };

/** `setUp` opens the session, and gives the dialog within it. */
export function rpcDialog(setUp: (rpc: Rpc) => Promise<Dialog>): OpenDialog {
  return (write) => {
    const send = (message: object): void => write({ jsonrpc: "2.0", ...message });
    const waiting = new Map<string, (result: unknown) => void>();
    const rpc: Rpc = {
      request(method, params) {
        send({ id: method, method, params });
        return new Promise((resolve) => waiting.set(method, resolve));
      },
      notify: (method) => send({ method }),
    };
    let session: Dialog | undefined;

    return {
      async say(text) {
        session ??= await setUp(rpc);
        session.say(text);
      },
      ignores: (line) => session?.ignores?.(line) ?? false,
      hear(line) {
        if (v.is(Request, line)) send({ id: line.id, error: REFUSAL });
        else if (v.is(Result, line)) waiting.get(line.id)?.(line.result);
      },
    };
  };
}

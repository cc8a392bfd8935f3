// An agent's process as the SDK's stream of messages. The SDK's own reader is not used, since it passes over a line
// that is not a message, and that line may have been a part of the answer.

import { stripVTControlCharacters } from "node:util";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import * as v from "valibot";
import { parseJson } from "../../platform/outside-json.ts";
import type { Exit, RunningProcess } from "../../platform/process.ts";
import { startAgentProcess } from "../agent-process.ts";

export interface Transport {
  stream: Stream;
  child: RunningProcess;
  /** Why the stream has ended, once it has. Every message before that is still delivered. */
  ending(): { noise: string } | { exit: Exit } | undefined;
}

/** The SDK checks the rest. */
const Message = v.object({ jsonrpc: v.literal("2.0") });
/** The SDK prints an error for a kind of update that it does not know, so it gets only the kinds that are used. */
const UnusedUpdate = v.object({
  method: v.literal("session/update"),
  params: v.object({
    update: v.object({
      sessionUpdate: v.pipe(
        v.string(),
        v.notValues(["agent_message_chunk", "usage_update", "tool_call", "tool_call_update"]),
      ),
    }),
  }),
});
const LONGEST_QUOTE = 200;

export function startTransport(spec: Parameters<typeof startAgentProcess>[0]): Transport {
  const incoming = new TransformStream<AnyMessage, AnyMessage>();
  const writer = incoming.writable.getWriter();
  // Writing fails once the SDK has stopped reading, which is no fault of the agent.
  const ignore = (): void => {};
  let ending: ReturnType<Transport["ending"]>;
  const end = (cause: typeof ending): void => {
    ending ??= cause;
    writer.close().catch(ignore);
  };

  let linesToCome = 0;
  const child = startAgentProcess({
    ...spec,
    input: null,
    onOutput(text) {
      linesToCome += text.split("\n").length - 1;
    },
    onLine(line) {
      const lacksLineEnd = linesToCome === 0;
      linesToCome--;
      const text = line.trim();
      if (ending || !text) return;
      const message = parseJson(text);
      if (v.is(UnusedUpdate, message)) return;
      if (v.is(Message, message)) {
        writer.write(message as AnyMessage).catch(ignore);
        return;
      }
      // An agent that dies may leave half a message. Its exit says more than that does.
      const isHalfMessage = lacksLineEnd && text.startsWith("{");
      if (!isHalfMessage) end({ noise: stripVTControlCharacters(text).slice(0, LONGEST_QUOTE) });
    },
  });
  void child.ended.then((exit) => end({ exit }));

  const writable = new WritableStream<AnyMessage>({ write: (message) => child.write(`${JSON.stringify(message)}\n`) });
  return { stream: { readable: incoming.readable, writable }, child, ending: () => ending };
}

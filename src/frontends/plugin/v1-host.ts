// OpenCode V1 as the host of a council. Its plugin client speaks the server's API, in process.
import * as v from "valibot";
import { createV1Api, createV1Decoder } from "../../harness/opencode/v1.ts";
import { type Call, StatusError } from "../../harness/opencode/wire.ts";
import type { Members } from "./members.ts";
import { type Host, type Progress, runTool, type ToolResult } from "./run-tool.ts";

export interface V1Input {
  directory: string;
  client: {
    /** The transport under the generated methods, which in 1.19 lack the one for updating a part. */
    _client: { request(options: object): Promise<{ data?: unknown; error?: unknown; response: Response }> };
  };
}

interface V1Plugin extends V1Input {
  members: Members;
  /** The plugin's `event` hook calls each. */
  listeners: Set<(event: unknown) => void>;
}

export interface V1ToolContext {
  sessionID: string;
  messageID: string;
  callID?: string;
  abort: AbortSignal;
}

const MessageSchema = v.object({
  parts: v.array(
    v.looseObject({
      id: v.string(),
      callID: v.optional(v.string()),
      state: v.optional(v.looseObject({ status: v.string() })),
    }),
  ),
});

export async function runOnV1(
  { client, directory, members, listeners }: V1Plugin,
  input: unknown,
  context: V1ToolContext,
): Promise<ToolResult> {
  const call: Call = async (method, url, body) => {
    const { data, error, response } = await client._client.request({ method, url, body });
    if (!response.ok) throw new StatusError(response.status, error);
    return data;
  };

  // The `metadata` function that OpenCode 1.19 gives a plugin's tool does nothing, so the call's part is updated.
  async function updateCall(change: object): Promise<void> {
    const message = `/session/${context.sessionID}/message/${context.messageID}`;
    const { parts } = v.parse(MessageSchema, await call("GET", message));
    const part = parts.find(({ callID }) => callID === context.callID);
    if (part?.state?.status !== "running" || context.abort.aborted) return;
    await call("PATCH", `${message}/part/${part.id}`, { ...part, state: { ...part.state, ...change } });
  }
  // Its terminal draws only the arguments of such a call, so the title stands among them while the council runs.
  const progress = ({ title, members: states }: Progress): Promise<void> =>
    updateCall({ title, metadata: { members: states }, input: { progress: title, ...(input as object) } });

  const listen: Host["listen"] = (deliver) => {
    const decode = createV1Decoder();
    const listener = (event: unknown): void => deliver(decode(event));
    listeners.add(listener);
    return () => listeners.delete(listener);
  };

  const host = { api: createV1Api(call), listen, directory, members };
  try {
    return await runTool(host, { input, session: context.sessionID, signal: context.abort, progress });
  } finally {
    await updateCall({ input }).catch(() => {});
  }
}

// OpenCode V2 as the host of a council.
import * as v from "valibot";
import type { SessionApi } from "../../harness/opencode/api.ts";
import { dataOf, decodeV2, toModelList } from "../../harness/opencode/v2.ts";
import type { Members } from "./members.ts";
import { type Host, type Progress, runTool, type ToolResult } from "./run-tool.ts";

type Transform<Editor> = (edit: (editor: Editor) => void) => Promise<unknown>;
type SessionMethod =
  "create" | "get" | "remove" | "switchAgent" | "switchModel" | "prompt" | "synthetic" | "interrupt" | "wait";

interface V2Call {
  sessionID: string;
  signal: AbortSignal;
  progress(update: object): Promise<void>;
}

interface V2Tool {
  name: string;
  options: object;
  execute(input: unknown, call: V2Call): Promise<ToolResult>;
}

interface V2Command {
  name: string;
  description: string;
  execute(call: { sessionID: string; prompt: { text: string; files?: unknown }; delivery: string }): Promise<void>;
}

/** A request that is about to go to a model. A hook may change it. */
interface V2Request {
  sessionID: string;
  system: { type: "text"; text: string }[];
  messages: { role: string }[];
  tools: object;
}

/** The part of OpenCode 2.2's plugin context that is used here. */
export interface V2Context {
  location: { directory: string };
  agent: {
    list(): Promise<unknown>;
    transform: Transform<{ update(id: string, change: (agent: object) => void): void }>;
  };
  tool: { transform: Transform<{ namespace(namespace: object): void; add(tool: V2Tool): void }> };
  command: { transform: Transform<{ add(command: V2Command): void }> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<unknown> };
  model: Record<"list" | "default", () => Promise<unknown>>;
  session: Record<SessionMethod, (input: object) => Promise<unknown>> & {
    hook(name: "context", change: (request: V2Request) => void): Promise<unknown>;
  };
}

export function runOnV2(context: V2Context, members: Members, input: unknown, call: V2Call): Promise<ToolResult> {
  const listen: Host["listen"] = (deliver) => {
    const listening = new AbortController();
    const pass = async (): Promise<void> => {
      for await (const event of context.event.subscribe({ signal: listening.signal })) deliver(decodeV2(event));
    };
    // The stream fails only when OpenCode unloads the plugin, which also aborts the call.
    pass().catch(() => {});
    return () => listening.abort();
  };
  const host = { api: hostApi(context), listen, directory: context.location.directory, members };
  // The terminal of OpenCode 2.2 does not draw a plugin tool's progress. It draws a note, which the model reads too.
  async function progress({ notice, ...update }: Progress): Promise<void> {
    await call.progress(update);
    if (!notice || call.signal.aborted) return;
    const text = `(Council progress: ${notice}. Go on with the result of consilium_run.)`;
    await context.session.synthetic({ sessionID: call.sessionID, text, description: notice, resume: false });
  }
  return runTool(host, { input, session: call.sessionID, signal: call.signal, progress });
}

function hostApi({ session, agent, model }: V2Context): SessionApi {
  return {
    version: 2,
    async create({ title, agent, model, rules, parent }, id) {
      const created = await session.create({
        ...(id && { id }),
        parentID: parent,
        title,
        agent,
        ...(model && { model }),
        permissions: rules,
      });
      return v.parse(v.object({ id: v.string() }), created).id;
    },
    async folderOf(sessionID) {
      const found = await session.get({ sessionID }).catch(() => undefined);
      if (found === undefined) return undefined;
      return v.parse(v.object({ location: v.object({ directory: v.string() }) }), found).location.directory;
    },
    async reconfigure(sessionID, { agent, model }) {
      await session.switchAgent({ sessionID, agent });
      if (model) await session.switchModel({ sessionID, model });
    },
    async prompt(sessionID, _, text) {
      await session.prompt({ sessionID, text });
    },
    async interrupt(sessionID) {
      await session.interrupt({ sessionID });
      await session.wait({ sessionID });
    },
    async remove(sessionID) {
      await session.remove({ sessionID });
    },
    agents: async () => dataOf(v.array(v.object({ id: v.string() })), await agent.list()).map(({ id }) => id),
    models: async () => toModelList(await model.list(), await model.default()),
  };
}

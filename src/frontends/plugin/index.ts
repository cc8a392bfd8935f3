// The OpenCode plugin. V2 calls `setup` and V1 calls `server`. The engine is loaded when the tool is first used.

import { INSIDE_EXPERT } from "../../harness/harness.ts";
import { DENY_ALL_TOOLS, LOCKED_AGENT } from "../../harness/opencode/api.ts";
import { inputSchema } from "./input-schema.ts" with { type: "macro" };
import { createMembers } from "./members.ts";
import type { V1Input, V1ToolContext } from "./v1-host.ts";
import type { V2Context } from "./v2-host.ts";

interface Plugin {
  id: string;
  setup(context: unknown): Promise<void>;
  server(input: unknown): Promise<object>;
}

// The OpenCode that carries a council loads the user's plugins too, and an expert must not find the tool there.
const isExpert = (): boolean => Boolean(process.env[INSIDE_EXPERT]);

const plugin: Plugin = {
  id: "consilium",
  async setup(context) {
    // OpenCode 1.19 calls this too, with an early form of V2's context that has no tools.
    if (!isExpert() && "tool" in (context as object)) await setUpV2(context as V2Context);
  },
  server: async (input) => (isExpert() ? {} : v1Hooks(input as V1Input)),
};

export default plugin;

const TOOL = {
  description:
    "Ask a council of several AI models at once, each on its own, and get one plan with their agreements and " +
    "differences. For design choices, risky changes and second opinions. It takes minutes and several model calls.",
  input: inputSchema(),
};

const COMMAND = {
  name: "consilium",
  description: "Put a question to a council of models",
  prompt: (question: string): string =>
    "Call the consilium_run tool once with the question below as its task. Add what the experts must know from our " +
    "conversation, which they cannot see. Then give me the council's plan and any dissent. If there is no question " +
    `below, ask me for one.\n\n${question}`,
};

async function setUpV2(context: V2Context): Promise<void> {
  const members = createMembers();

  await context.agent.transform((agents) => {
    const { mode, hidden, prompt, steps } = LOCKED_AGENT;
    const fields = { mode, hidden, steps, system: prompt, permissions: DENY_ALL_TOOLS };
    agents.update(members.agent, (agent) => Object.assign(agent, fields));
  });

  await context.tool.transform((tools) => {
    tools.namespace({ name: "consilium", description: "A council of AI models" });
    tools.add({
      name: "run",
      ...TOOL,
      // In code mode a tool is only listed in the system prompt, and cannot be called directly.
      options: { namespace: "consilium", codemode: false },
      async execute(input, call) {
        const { runOnV2 } = await import("./v2-host.ts");
        return runOnV2(context, members, input, call);
      },
    });
  });

  await context.command.transform((commands) => {
    commands.add({
      name: COMMAND.name,
      description: COMMAND.description,
      async execute({ sessionID, prompt, delivery }) {
        await context.session.prompt({ sessionID, delivery, text: COMMAND.prompt(prompt.text), files: prompt.files });
      },
    });
  });

  // The host adds the project's rule files to the system prompt, and later changes to them as system messages.
  await context.session.hook("context", (request) => {
    if (!members.has(request.sessionID)) return;
    request.system = [{ type: "text", text: LOCKED_AGENT.prompt }];
    request.messages = request.messages.filter(({ role }) => role !== "system");
    request.tools = {};
  });
}

/** V1 hands a name to the provider as it is, and providers refuse a dot. */
const TOOL_NAME = "consilium_run";

interface V1Config {
  agent?: Record<string, unknown>;
  command?: Record<string, unknown>;
}

function v1Hooks(input: V1Input): object {
  const members = createMembers();
  const listeners = new Set<(event: unknown) => void>();
  return {
    async config(config: V1Config) {
      const command = { description: COMMAND.description, template: COMMAND.prompt("$ARGUMENTS") };
      config.agent = { ...config.agent, [members.agent]: structuredClone(LOCKED_AGENT) };
      config.command = { [COMMAND.name]: command, ...config.command };
    },
    tool: {
      [TOOL_NAME]: {
        description: TOOL.description,
        args: TOOL.input.properties,
        async execute(args: unknown, context: V1ToolContext) {
          const { runOnV1 } = await import("./v1-host.ts");
          const { content, metadata } = await runOnV1({ ...input, members, listeners }, args, context);
          return { output: content, metadata };
        },
      },
    },
    // OpenCode 1.19 would mark every argument as required.
    async "tool.definition"({ toolID }: { toolID: string }, definition: { jsonSchema?: object }) {
      if (toolID === TOOL_NAME) definition.jsonSchema = TOOL.input;
    },
    // The host adds the project's rule files to the system prompt. It reads the same array back, so that is changed.
    async "experimental.chat.system.transform"(
      { sessionID }: { sessionID?: string },
      { system }: { system: string[] },
    ) {
      if (sessionID && members.has(sessionID)) system.splice(0, system.length, LOCKED_AGENT.prompt);
    },
    async event({ event }: { event: unknown }) {
      for (const listener of listeners) listener(event);
    },
  };
}

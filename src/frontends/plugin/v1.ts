import { agentConfig, LOCKED_LEVELS } from "../../harness/opencode/levels.ts";
import { refusalAmong, type Sitter } from "./host.ts";
import { COMMAND, hostAgent, REACH, TOOL } from "./offer.ts";
import type { V1Input, V1ToolContext } from "./v1-host.ts";

/** V1 hands a name to the provider as it is, and providers refuse a dot. */
const TOOL_NAME = "consilium_run";

interface V1Config {
  agent?: Record<string, unknown>;
  command?: Record<string, unknown>;
}

export function v1Hooks(input: V1Input): object {
  const sitters = new Set<Sitter>();
  const listeners = new Set<(event: unknown) => void>();
  return {
    async config(config: V1Config) {
      const agents = LOCKED_LEVELS.map((level) => [hostAgent(level), agentConfig(level, REACH)]);
      const command = { description: COMMAND.description, template: COMMAND.prompt("$ARGUMENTS") };
      config.agent = { ...config.agent, ...Object.fromEntries(agents) };
      config.command = { [COMMAND.name]: command, ...config.command };
    },
    tool: {
      [TOOL_NAME]: {
        description: TOOL.description,
        args: TOOL.input.properties,
        async execute(args: unknown, context: V1ToolContext) {
          const { runOnV1 } = await import("./v1-host.ts");
          const { content, metadata } = await runOnV1({ ...input, sitters, listeners }, args, context);
          return { output: content, metadata };
        },
      },
    },
    // OpenCode 1.19 would mark every argument as required.
    async "tool.definition"({ toolID }: { toolID: string }, definition: { jsonSchema?: object }) {
      if (toolID === TOOL_NAME) definition.jsonSchema = TOOL.input;
    },
    async "tool.execute.before"(
      call: { tool: string; sessionID: string },
      { args }: { args?: Record<string, unknown> },
    ) {
      // `invalid` is how OpenCode tells a model that it called a tool which it does not have.
      if (call.tool === "invalid") return;
      const path = String((call.tool === "read" ? args?.filePath : args?.path) ?? ".");
      const refusal = refusalAmong(sitters, call.sessionID, { action: call.tool, paths: [path] });
      if (refusal) throw new Error(refusal);
    },
    async event({ event }: { event: unknown }) {
      for (const listener of listeners) listener(event);
    },
  };
}

import { LOCKED_LEVELS, rulesFor, STEPS, systemPrompt } from "../../harness/opencode/levels.ts";
import { refusalAmong, type Sitter } from "./host.ts";
import { COMMAND, hostAgent, REACH, TOOL } from "./offer.ts";
import type { V2Context } from "./v2-host.ts";

export async function setUpV2(context: V2Context): Promise<void> {
  const sitters = new Set<Sitter>();

  await context.agent.transform((agents) => {
    for (const level of LOCKED_LEVELS) {
      const fields = { system: systemPrompt(level, REACH), steps: STEPS[level], permissions: rulesFor(level, REACH) };
      agents.update(hostAgent(level), (agent) => Object.assign(agent, { mode: "primary", hidden: true, ...fields }));
    }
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
        return runOnV2(context, sitters, input, call);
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

  await context.permission.hook("evaluate", (call) => {
    const paths = call.action === "read" ? [...call.resources] : [String(call.metadata?.path ?? ".")];
    const message = refusalAmong(sitters, call.sessionID, { action: call.action, paths });
    if (message) Object.assign(call, { effect: "deny", message });
  });
}

import * as v from "valibot";
import { CWD, defineTool } from "../tool.ts";

const model = v.nullable(v.string());

export const listAgents = defineTool({
  name: "consilium_list_agents",
  description: "Show who sits on the council, on which models, and the presets. Calls no model.",
  input: CWD,
  output: {
    experts: v.array(v.object({ name: v.string(), model, enabled: v.boolean() })),
    chair: v.object({ agent: v.string(), model }),
    presets: v.array(v.object({ name: v.string(), description: v.string() })),
    configPath: v.nullable(v.string()),
  },
  annotations: { title: "Show the council", readOnlyHint: true, openWorldHint: false },
  async run({ cwd }, { session }) {
    const { describeCouncil } = await import("../../../engine/seats.ts");
    const { renderRoster } = await import("../../../report/roster.ts");
    const roster = describeCouncil(await session.workspaces.open(cwd));
    return { text: renderRoster(roster), data: roster };
  },
});

// `init --command`: /consilium in OpenCode, for those who use the MCP server rather than the plugin.
import { entryOf } from "../../config/jsonc.ts";
import { sectionFor } from "../../config/opencode-format.ts";
import type { Draft, InitOptions, Target } from "./draft.ts";

const NAME = "consilium";

const COMMAND = {
  description: "Put a question to a council of models",
  template: `Call the consilium_run tool of the consilium MCP server, with the task below as \`task\`, word for word. \
If it returns a run id instead of a result, call consilium_wait with that id until the council has finished. Then \
give me its conclusion and any dissent. Change no files.

Task: $ARGUMENTS`,
};

export function draftCommand({ value: config }: Target, { force, nativeV2 }: InitOptions): Partial<Draft> {
  const existing = ["command", "commands"].filter((section) => entryOf(config, section, NAME));
  const notes = ["/consilium needs the MCP server, which `consilium mcp --install` registers."];
  const differs = existing.some((section) => entryOf(config, section, NAME)?.template !== COMMAND.template);
  if (differs && !force) return { warnings: ["Your own /consilium command stays. Add --force to replace it."] };
  const sections = existing.length > 0 ? existing : [sectionFor("command", config, nativeV2)];
  const opencodeEdits = sections.flatMap((section) =>
    Object.entries(COMMAND).map(([key, value]) => ({ path: [section, NAME, key], value })),
  );
  return { opencodeEdits, notes };
}

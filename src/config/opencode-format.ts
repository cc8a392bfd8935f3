// Where V1 and V2 of OpenCode keep the same thing in a config. Seen on 1.19.5 and 2.2.5.

/** V1's, then V2's. They also name the folders of Markdown agents. */
export const AGENT_SECTIONS = ["agent", "agents"];

/** The fields of a V1 agent that V2 calls otherwise. */
export const RENAMED_AGENT_FIELDS = { prompt: "system", disable: "disabled", maxSteps: "steps" };

/** Both versions have these. In V2, `variant` is a part of `model`. */
export const COMMON_AGENT_FIELDS = ["model", "variant", "description", "mode", "hidden", "color", "steps"];

/** The section that holds the MCP servers, by major version. */
export const MCP_SERVERS = { 1: ["mcp"], 2: ["mcp", "servers"] };

/** Keys of `mcp` that are V2's own, and no servers. */
export const MCP_SETTINGS = ["servers", "timeout"];

/** OpenCode fills in `{env:NAME}` before it parses, so one may stand unquoted where a number or a boolean belongs. */
export const UNQUOTED_PLACEHOLDER = /("\s*:\s*)\{((?:env|file):[^}"\\]*)\}(?=\s*[,}\r\n/])/g;

const V2_SECTIONS = ["agents", "commands", "providers", "permissions"];

/** Whether a new entry goes under `agent` or `agents`, say. Both versions read the first, so it is the default. */
export function sectionFor(v1: "agent" | "command", config: object, nativeV2 = false): string {
  const v2 = `${v1}s`;
  if (nativeV2 || v2 in config) return v2;
  return v1 in config || !V2_SECTIONS.some((key) => key in config) ? v1 : v2;
}

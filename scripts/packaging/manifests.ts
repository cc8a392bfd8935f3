// How the package describes itself to Claude Code and to Claude Desktop.
import { description, engines, license, version } from "../../package.json" with { type: "json" };

const COMMON = { name: "consilium", version, description, author: { name: "The Consilium contributors" }, license };

export const PLUGIN_MANIFEST = COMMON;

export const BUNDLE_MANIFEST = {
  manifest_version: "0.3",
  ...COMMON,
  display_name: "Consilium",
  long_description:
    "Reviews, second opinions and votes from several AI models. It holds no API keys: it needs an agent CLI, such as Claude Code, Codex or OpenCode, that is installed and logged in.",
  server: {
    type: "node",
    entry_point: "dist/cli.js",
    mcp_config: { command: "node", args: ["${__dirname}/dist/cli.js", "mcp"] },
  },
  tools_generated: true,
  prompts_generated: true,
  compatibility: { runtimes: { node: engines.node } },
};

// What each major version of OpenCode rejects or ignores in a config. Seen on 1.19.5 and 2.2.5, and
// checked against both by test/setup/opencode-shapes.test.ts.
import { isSection } from "../../config/defaults.ts";
import { entriesOf } from "../../config/jsonc.ts";
import type { OpencodeLayer } from "../../harness/opencode/user-config.ts";
import { MCP_SERVERS, MCP_SETTINGS, RENAMED_AGENT_FIELDS } from "../../harness/opencode/user-config.ts";
import { type Finding, fail, warn } from "./check.ts";

export interface OpencodeVersion {
  major: 1 | 2;
  /** As in "2.2.5". */
  number: string;
}

type Entry = Record<string, unknown>;
type Effect = keyof typeof EFFECTS;

interface Rule {
  /** The field that it is about. */
  field: string;
  /** Whether the rule applies. By default it does when the field is present. */
  applies?(entry: Entry): boolean;
  v1?: Effect;
  v2?: Effect;
  fix: string;
}

const EFFECTS = {
  rejects: "refuses to start because of",
  drops: "drops the whole entry because of",
  ignores: "ignores",
};

const ignoredByBoth = (fixes: Record<string, string>): Rule[] =>
  Object.entries(fixes).map(([field, fix]) => ({ field, v1: "ignores", v2: "ignores", fix }));

const TO_V1_PERMISSION = 'Write the rules as "permission", in V1\'s shape, which both versions read.';

const TOP_LEVEL: Rule[] = [
  { field: "permissions", v1: "rejects", fix: TO_V1_PERMISSION },
  { field: "providers", v1: "ignores", fix: 'Write it as "provider", in V1\'s shape, which both versions read.' },
  { field: "plugins", v1: "ignores", fix: 'List them under "plugin", which both versions read.' },
  ...ignoredByBoth({ mcpServers: 'Move the servers to "mcp", each with "type": "local" and "command" as a list.' }),
];

const badMode: Omit<Rule, "v1"> = {
  field: "mode",
  applies: ({ mode = "all" }) => !["primary", "subagent", "all"].some((known) => known === mode),
  v2: "drops",
  fix: 'Use "primary", "subagent" or "all".',
};

const V1_AGENT: Rule[] = [
  { ...badMode, v1: "rejects" },
  { field: "permissions", v1: "rejects", v2: "ignores", fix: TO_V1_PERMISSION },
  {
    field: "model",
    applies: ({ model }) => typeof model === "string" && model.includes("#"),
    v2: "ignores",
    fix: 'Under "agent", the part after # goes in "variant".',
  },
  ...ignoredByBoth({
    system: 'Under "agent" it is called "prompt".',
    disabled: 'Under "agent" it is called "disable".',
    request: 'Under "agent", put what its "body" holds in "options".',
  }),
];

const BACK_TO_V1 = 'Move this agent to "agent", which both versions read.';

const V2_AGENT: Rule[] = [
  { ...badMode, v1: "drops" },
  { field: "permissions", v1: "rejects", fix: `${BACK_TO_V1} There the rules are called "permission".` },
  ...ignoredByBoth({
    ...Object.fromEntries(
      Object.entries(RENAMED_AGENT_FIELDS).map(([v1, v2]) => [v1, `Under "agents" it is called "${v2}".`]),
    ),
    variant: 'Under "agents", write the model as provider/model#variant.',
    temperature: 'Under "agents" it goes in "request": {"body": {…}}.',
    top_p: 'Under "agents" it goes in "request": {"body": {…}}.',
    tools: `The agent is not restricted as written. ${BACK_TO_V1}`,
    permission: `The agent is not restricted as written. ${BACK_TO_V1}`,
  }),
];

const badServer = (v1: Effect): Rule[] => [
  {
    field: "type",
    // `{"enabled": false}` alone switches off a server of a lower layer.
    applies: ({ type, command, url }) => type !== "local" && type !== "remote" && (command ?? url) !== undefined,
    v1,
    v2: "drops",
    fix: 'Give it "type": "local" with "command" as a list of words, or "type": "remote" with "url".',
  },
  {
    field: "command",
    applies: ({ type, command }) => type === "local" && !Array.isArray(command),
    v1,
    v2: "drops",
    fix: 'Write the program and its arguments as one list, such as ["consilium", "mcp"].',
  },
  ...ignoredByBoth({ env: 'It is called "environment".', args: 'Append the arguments to "command".' }),
];

const FLAT_SERVER: Rule[] = [
  ...badServer("rejects"),
  {
    field: "disabled",
    applies: ({ disabled }) => disabled === true,
    v2: "ignores",
    fix: 'Here it is "enabled": false.',
  },
  { field: "timeout", applies: ({ timeout }) => isSection(timeout), v2: "drops", fix: "Here it is one number." },
];

const NESTED_SERVER: Rule[] = [
  ...badServer("drops"),
  { field: "enabled", applies: ({ enabled }) => enabled === false, v2: "ignores", fix: 'Here it is "disabled": true.' },
  {
    field: "timeout",
    applies: ({ timeout }) => typeof timeout === "number",
    v1: "drops",
    fix: 'Here it is {"execution": milliseconds}.',
  },
];

export function agentFindings({ path, value }: OpencodeLayer, version: OpencodeVersion): Finding[] {
  const [v1, v2] = [entriesOf(value, "agent"), entriesOf(value, "agents")];
  const winner = version.major === 1 ? "agent" : "agents";
  const twice = v1.filter(([name]) => v2.some(([other]) => other === name));
  return [
    ...apply(TOP_LEVEL, [["", value]], "", path, version),
    ...apply(V1_AGENT, v1, "agent.", path, version),
    ...apply(V2_AGENT, v2, "agents.", path, version),
    ...twice.map(([name]) =>
      warn(
        `${path}: ${name} is under both "agent" and "agents". OpenCode ${version.number} reads only the one under "${winner}".`,
        "Keep one of them.",
      ),
    ),
  ];
}

export function mcpFindings({ path, value }: OpencodeLayer, version: OpencodeVersion): Finding[] {
  const flat = entriesOf(value, ...MCP_SERVERS[1]).filter(([name]) => !MCP_SETTINGS.includes(name));
  const nested = entriesOf(value, ...MCP_SERVERS[2]);
  const isEarlyV2 = version.major === 2 && version.number.localeCompare("2.2.5", "en", { numeric: true }) < 0;
  return [
    ...apply(FLAT_SERVER, flat, "mcp.", path, version),
    ...apply(NESTED_SERVER, nested, "mcp.servers.", path, version),
    ...(isEarlyV2 ? flat : []).map(([name]) =>
      warn(
        `${path}: V2 releases before 2.2.5 are reported to ignore mcp.${name}.`,
        `Upgrade OpenCode, or move it to mcp.servers.${name}.`,
      ),
    ),
  ];
}

function apply(
  rules: Rule[],
  entries: [string, Entry][],
  section: string,
  path: string,
  version: OpencodeVersion,
): Finding[] {
  return entries.flatMap(([name, entry]) =>
    rules.flatMap(({ field, applies = () => field in entry, v1, v2, fix }) => {
      const effect = version.major === 1 ? v1 : v2;
      if (!effect || !applies(entry)) return [];
      const key = section ? `${section}${name}.${field}` : field;
      return [
        (effect === "rejects" ? fail : warn)(`${path}: OpenCode ${version.number} ${EFFECTS[effect]} "${key}".`, fix),
      ];
    }),
  );
}

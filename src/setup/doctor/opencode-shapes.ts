// Checks OpenCode's config for what differs between its major versions. Seen on 1.19.5 and 2.2.5, and held against
// both by test/setup/opencode-shapes.test.ts.
import { entriesOf } from "../../config/jsonc.ts";
import { isUtf16 } from "../../council/seating/connected.ts";
import { MCP_SETTINGS, type OpencodeLayer, RENAMED_AGENT_FIELDS } from "../../harness/opencode/user-config.ts";
import { type Finding, fail, ok, orOk, warn } from "./check.ts";

export interface OpencodeVersion {
  major: 1 | 2;
  /** As in "2.2.5". */
  number: string;
}

/** V1's name for each section. V2 adds an "s", and reads both names. */
const V1_SECTIONS = ["agent", "provider", "plugin", "permission", "command"];

/** Which files OpenCode reads, and in which version's shape each is written. */
export function configFlavour(layers: OpencodeLayer[], version: OpencodeVersion): Finding[] {
  if (layers.length === 0) return [ok("OpenCode has no config.")];
  const findings = layers.flatMap((layer) => unreadable(layer, version));
  if (version.major === 1) findings.push(...layers.flatMap((layer) => v2OnlySections(layer, version)));
  return orOk(findings, layers.map((layer) => `${layer.path} (${flavourOf(layer)})`).join(", "));
}

function flavourOf({ value }: OpencodeLayer): string {
  const hasV1 = V1_SECTIONS.some((section) => section in value);
  const hasV2 = V1_SECTIONS.some((section) => `${section}s` in value);
  if (hasV1 && hasV2) return "V1 and V2 shapes";
  if (hasV1) return "V1 shape";
  return hasV2 ? "V2 shape" : "either shape";
}

function unreadable(layer: OpencodeLayer, { major }: OpencodeVersion): Finding[] {
  const effect = major === 1 ? "OpenCode refuses to start." : "OpenCode ignores the whole file.";
  if (layer.error) return [fail(`${layer.error} ${effect}`, "Correct that line.")];
  if (isUtf16(layer)) return [fail(`${layer.path} is saved as UTF-16. ${effect}`, "Save it as UTF-8.")];
  return [];
}

/** V1 reads "agents" and "commands" too, but not these. */
function v2OnlySections({ path, value }: OpencodeLayer, { number }: OpencodeVersion): Finding[] {
  const present = ["permissions", "providers", "plugins"].filter((section) => section in value);
  return present.map((section) => {
    const hint = `Write it as "${section.slice(0, -1)}", in V1's shape, which both versions read.`;
    if (section !== "permissions") return warn(`${path}: OpenCode ${number} ignores "${section}".`, hint);
    return fail(`${path}: OpenCode ${number} refuses to start because of "${section}".`, hint);
  });
}

const IN_REQUEST_BODY = 'Under "agents" it goes in "request": {"body": {…}}.';
const NOT_RESTRICTED = 'The agent is not restricted as written. Move it to "agent", which both versions read.';

/** By section, the fields of an agent that V2 ignores there, each with its fix. */
const IGNORED_BY_V2: Record<string, Record<string, string>> = {
  agent: {
    system: 'Under "agent" it is called "prompt".',
    disabled: 'Under "agent" it is called "disable".',
    request: 'Under "agent", put what its "body" holds in "options".',
    permissions: 'Under "agent", write the rules as "permission", in V1\'s shape.',
  },
  agents: {
    ...Object.fromEntries(
      Object.entries(RENAMED_AGENT_FIELDS).map(([v1, v2]) => [v1, `Under "agents" it is called "${v2}".`]),
    ),
    variant: 'Under "agents", write the model as provider/model#variant.',
    temperature: IN_REQUEST_BODY,
    top_p: IN_REQUEST_BODY,
    tools: NOT_RESTRICTED,
    permission: NOT_RESTRICTED,
  },
};

export function agentFindings(layer: OpencodeLayer, version: OpencodeVersion): Finding[] {
  const ignored = version.major === 2 ? fieldsIgnoredByV2(layer, version) : [];
  return [...ignored, ...duplicateAgents(layer, version)];
}

function fieldsIgnoredByV2({ path, value }: OpencodeLayer, { number }: OpencodeVersion): Finding[] {
  const ignores = (key: string, fix: string): Finding => warn(`${path}: OpenCode ${number} ignores "${key}".`, fix);
  const findings: Finding[] = [];
  for (const [section, fixes] of Object.entries(IGNORED_BY_V2)) {
    for (const [name, agent] of entriesOf(value, section)) {
      const present = Object.entries(fixes).filter(([field]) => field in agent);
      findings.push(...present.map(([field, fix]) => ignores(`${section}.${name}.${field}`, fix)));
    }
  }
  for (const [name, { model }] of entriesOf(value, "agent")) {
    if (typeof model !== "string" || !model.includes("#")) continue;
    findings.push(ignores(`agent.${name}.model`, 'Under "agent", the part after # goes in "variant".'));
  }
  return findings;
}

function duplicateAgents({ path, value }: OpencodeLayer, { major, number }: OpencodeVersion): Finding[] {
  const namesIn = (section: string): string[] => entriesOf(value, section).map(([name]) => name);
  const twice = namesIn("agent").filter((name) => namesIn("agents").includes(name));
  const effect = `OpenCode ${number} reads only the one under "${major === 1 ? "agent" : "agents"}".`;
  return twice.map((name) =>
    warn(`${path}: ${name} is under both "agent" and "agents". ${effect}`, "Keep one of them."),
  );
}

/** V1 has its servers directly under "mcp", and V2 under "mcp.servers". */
export function flatMcpEntries({ path, value }: OpencodeLayer, { major, number }: OpencodeVersion): Finding[] {
  const isEarlyV2 = major === 2 && number.localeCompare("2.2.5", "en", { numeric: true }) < 0;
  if (!isEarlyV2) return [];
  const flat = entriesOf(value, "mcp").filter(([name]) => !MCP_SETTINGS.includes(name));
  return flat.map(([name]) => {
    const message = `${path}: V2 releases before 2.2.5 are reported to ignore mcp.${name}.`;
    return warn(message, `Upgrade OpenCode, or move it to mcp.servers.${name}.`);
  });
}

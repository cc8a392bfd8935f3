// What the doctor says of OpenCode's config, held against both real versions.
import { expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { agentFindings, configFlavour, flatMcpEntries } from "../../src/setup/doctor/opencode-shapes.ts";
import { serveOpencode } from "../support/opencode-server.ts";
import { check } from "../support/property.ts";
import { createSandbox, OPENCODE_VERSIONS } from "../support/sandbox.ts";

const VERSIONS = { v1: { major: 1, number: "1.19.5" }, v2: { major: 2, number: "2.2.5" } };
const RULES = [{ action: "shell", resource: "*", effect: "deny" }];
const SERVER = { type: "local", command: ["true"] };

const findings = (value, version) =>
  [agentFindings, flatMcpEntries].flatMap((of) => of({ path: "file", value }, version));

const AGENT_FIELDS = {
  prompt: "Mine",
  system: "Mine",
  disable: true,
  disabled: true,
  temperature: 0.5,
  top_p: 0.5,
  maxSteps: 3,
  variant: "high",
  tools: { bash: false },
  permission: { edit: "deny" },
  permissions: RULES,
};

/** What V2 acts on. It passes an unknown field of an agent on to the provider, as an option. */
const effective = ({ request, ...agent }) => JSON.stringify([agent, request?.body.temperature, request?.body.top_p]);

test.each(OPENCODE_VERSIONS)("%s does what the doctor says of it", async (opencode) => {
  await using box = await createSandbox({ opencode });
  const get = await serveOpencode(box, opencode);
  let folders = 0;

  /** The config as OpenCode has read it, or undefined if it rejects the file. */
  async function load(config) {
    const path = box.write(`${++folders}/opencode.json`, config);
    const body = await get("/config", join(path, ".."));
    if (opencode === "v1") return body;
    return { agent: body.find((document) => document.path === path).info.agents };
  }

  if (opencode === "v1") {
    expect(await load({ permissions: RULES })).toBeUndefined();
    const read = await load({ providers: { mine: { name: "Mine" } } });
    expect(read.provider?.mine).toBeUndefined();
  } else {
    const base = { model: "mock/m1" };
    const fields = Object.keys(AGENT_FIELDS);
    const agents = Object.fromEntries(fields.map((field) => [field, { ...base, [field]: AGENT_FIELDS[field] }]));
    for (const section of ["agent", "agents"]) {
      const read = (await load({ [section]: { base, ...agents } })).agent;
      const ignored = fields.filter((field) => effective(read[field]) === effective(read.base));
      const said = findings({ [section]: agents }, VERSIONS.v2).map(({ message }) => message);
      expect(said).toEqual(ignored.map((field) => `file: OpenCode 2.2.5 ignores "${section}.${field}.${field}".`));
    }
  }

  const twice = { agent: { x: { description: "agent" } }, agents: { x: { description: "agents" } } };
  const winner = (await load(twice)).agent.x.description;
  expect(findings(twice, VERSIONS[opencode])[0].message).toEndWith(`only the one under "${winner}".`);
});

test("each file's shape is told, and on V1 the sections that only V2 reads", () => {
  const told = (value, version) =>
    configFlavour([{ path: "file", value }], version).map(({ status, message }) => `${status} ${message}`);
  expect(told({ agent: {} }, VERSIONS.v2)).toEqual(["ok file (V1 shape)"]);
  expect(told({ agent: {}, providers: {} }, VERSIONS.v2)).toEqual(["ok file (V1 and V2 shapes)"]);
  expect(told({ agents: {} }, VERSIONS.v1)).toEqual(["ok file (V2 shape)"]);
  expect(told({ permissions: RULES, providers: {} }, VERSIONS.v1)).toEqual([
    'fail file: OpenCode 1.19.5 refuses to start because of "permissions".',
    'warn file: OpenCode 1.19.5 ignores "providers".',
  ]);
});

test("a flat MCP entry is doubted only on an early V2", () => {
  const on = (number) => findings({ mcp: { x: SERVER } }, { major: 2, number }).length;
  expect(["2.0.9", "2.2.5", "2.10.0"].map(on)).toEqual([1, 0, 0]);
});

test("any JSON in any section gives findings with a fix, and never a crash", () => {
  const entry = fc.dictionary(fc.constantFrom("model", "prompt", "system", "permissions"), fc.jsonValue());
  const section = fc.oneof(fc.jsonValue(), fc.dictionary(fc.constantFrom("x", "servers"), entry));
  check(
    fc.property(fc.dictionary(fc.constantFrom("agent", "agents", "mcp"), section), (config) => {
      expect(findings(config, VERSIONS.v2).filter(({ hint }) => !hint)).toEqual([]);
    }),
  );
});

// A branch from its first review to clean: the built binary, real git, a real coding agent and a real MCP client.

import { expect, test } from "bun:test";
import { join } from "node:path";
import { connectClis } from "../support/clis.ts";
import { connect } from "../support/mcp.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

const MENDED = AFTER.replace(INJECTION.quote, "db.query(BY_NAME, [name])");
const STYLE = {
  ...DIVISION,
  line: 5,
  quote: "export function average(scores) {",
  claim: "The export is never documented",
};

async function branch() {
  const box = await createScriptedSandbox();
  connectClis(box, ["claude"]);
  box.server.script = ({ prompt, text, tools, toolResults }) => {
    const file_path = join(box.work, "src/users.js");
    if (text.includes("Do not stage, commit or push") && tools.length > 0) {
      const steps = [
        { name: "Read", args: { file_path } },
        { name: "Write", args: { file_path, content: MENDED } },
      ];
      const step = steps[toolResults.length];
      return step ? { toolCalls: [step] } : "Mended.";
    }
    if (prompt.includes('"checks"')) return ruleOnAll(prompt, prompt.includes("objection") ? "reject" : "confirm");
    return reply(...[INJECTION, DIVISION, STYLE].filter(({ quote }) => box.read("src/users.js").includes(quote)));
  };
  box.write("consilium.config.json", {
    experts: [{ name: "arch", model: "mock:m1" }],
    chair: { model: "mock:m1" },
    mcp: { waitMs: 0 },
  });
  box.write("src/users.js", BEFORE);
  box.git("init", "--initial-branch=main");
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  box.git("checkout", "-b", "feature");
  box.write("src/users.js", AFTER);
  box.git("commit", "-am", "Change");
  return box;
}

const idsOf = (findings) =>
  [INJECTION, DIVISION, STYLE].map(({ claim }) => findings.find((each) => each.claim === claim).id);

test("from the terminal: list, dispute, dismiss, share, and hand the rest to a coding agent", async () => {
  await using box = await branch();
  expect((await box.run(["findings"])).stdout).toContain("has not been reviewed");
  expect((await box.run(["review", "--branch", "--fail-on", "high"])).code).toBe(3);
  const [injection, division, style] = idsOf((await box.run(["findings", "--json"])).json.findings);

  const asked = await box.run(["findings", "ask", division, "No list is empty"]);
  expect([asked.code, asked.stdout]).toEqual([0, expect.stringMatching(/^# Withdrawn.*Evidence/s)]);
  expect(asked.stdout).not.toContain("no council");
  expect(await box.run(["findings", "dismiss", style])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--reason"),
  });
  expect((await box.run(["findings", "dismiss", style, "--reason", "It is internal"])).code).toBe(0);
  expect((await box.run(["baseline", "accept", style])).code).toBe(0);
  expect(Object.values(JSON.parse(box.read(".consilium-baseline.json")).findings)).toMatchObject([
    { reason: "It is internal" },
  ]);
  expect((await box.run(["findings", "fix"])).stdout.match(/\bF[\da-f]{6}\b/g)).toEqual([injection]);

  const head = box.git("rev-parse", "HEAD");
  const fixed = await box.run(["findings", "fix", "--with", "claude", "--rounds", "3", "--json"]);
  expect(fixed.stderr).toContain("claude will now edit files");
  expect([fixed.code, box.read("src/users.js"), box.git("rev-parse", "HEAD")]).toEqual([0, MENDED, head]);
  expect(fixed.json.review).toMatchObject({ verdict: "pass", fixed: [{ id: injection }] });
});

test("from an MCP client", async () => {
  await using box = await branch();
  await using host = await connect(box, { roots: [box.work] });
  const call = async (name, args = {}) =>
    (await host.client.callTool({ name: `consilium_${name}`, arguments: args })).structuredContent;
  const first = await call("review", { branch: true });
  const [injection, division, style] = idsOf((await call("findings")).findings);
  expect((await call("findings_ask", { id: division, text: "No list is empty" })).dispute.ruling).toBe("withdrawn");
  expect((await call("findings_dismiss", { id: style, reason: "It is internal" })).finding.status).toBe("dismissed");
  box.write("src/users.js", MENDED);
  const last = await call("review", { branch: true });
  expect(last.review).toMatchObject({ verdict: "pass", previous: first.run_id, fixed: [{ id: injection }] });
  expect((await call("runs")).runs.map(({ mode }) => mode)).toEqual(["review", "dispute", "review"]);
  expect((await call("wait", { run_id: "latest" })).run_id).toBe(last.run_id);
});

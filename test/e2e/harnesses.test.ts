import { expect, test } from "bun:test";
import { connectClis, DEFAULT_MODELS } from "../support/clis.ts";
import { createSandbox, until } from "../support/sandbox.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

test("a mixed council falls back across harnesses, says what it cannot see or enforce, and can be followed up", async () => {
  await using sandbox = await createScriptedSandbox({
    script: ({ model }) => (model === "p2" ? { status: 429, error: "Too many requests" } : `Answer from ${model}.`),
  });
  connectClis(sandbox, ["codex", "claude", "pi"]);
  const config = sandbox.write("council.json", {
    harnesses: { mine: { command: ["sh", "-c", "cat > heard.txt; echo Answer from a script."] } },
    prices: { codex: { input: 1, output: 2 }, mine: { input: 0, output: 0 }, "mock:m2": { input: 0, output: 0 } },
  });
  const members = ["codex", "claude:opus", "pi:mock/p2", "mine"].flatMap((member) => ["-m", member]);
  const limits = ["--fallback-models", "mock:m2", "--max-cost", "5", "--chair-model", "pi:mock/p3"];

  const first = await sandbox.run(["-c", config, ...members, ...limits, "--json", "Which queue should we use?"]);

  expect(first.code).toBe(0);
  expect(first.json.experts.map(({ model, text }) => [model, text])).toEqual([
    ["codex", `Answer from ${DEFAULT_MODELS.codex}.`],
    ["claude:opus", expect.stringMatching(/^Answer from claude-opus/)],
    ["mock:m2", "Answer from m2."],
    ["mine", "Answer from a script."],
  ]);
  expect(first.json.experts[2].attempts[0]).toMatchObject({ model: "pi:mock/p2", errorCode: "RATE_LIMITED" });
  expect(first.json.text).toBe("Answer from p3.");
  // It was offered look-ups, and used none.
  expect(first.json.experts[0].lookups).toEqual([]);
  expect(first.json.metadata.cost.unknown).toBeUndefined();
  expect(first.json.experts[0].usage.estimatedCost).toBeGreaterThan(0);
  for (const warning of ["mine is a custom command: its permissions are not enforced"]) {
    expect(first.json.warnings.join("\n")).toContain(warning);
    expect(first.stderr).toContain(warning);
  }

  sandbox.server.requests.length = 0;
  const second = await sandbox.run(["-c", config, "--continue", "--json", "And at ten times the load?"]);

  expect(second.code).toBe(0);
  const [codex] = sandbox.server.requestsTo(DEFAULT_MODELS.codex);
  const claude = sandbox.server.requests.find(({ model }) => model.startsWith("claude-opus"));
  for (const [prompt, own] of [
    [codex.prompt, first.json.experts[0].text],
    [claude.prompt, first.json.experts[1].text],
    [sandbox.read("heard.txt"), first.json.experts[3].text],
  ]) {
    for (const words of ["Which queue should we use?", own, "And at ten times the load?"])
      expect(prompt).toContain(words);
    expect(prompt).not.toContain("Answer from m2.");
  }
  await until(() => sandbox.processes().length === 0);
});

test("a seat and the chair take their harness from the config, with no OpenCode installed", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  connectClis(sandbox, ["codex", "claude"]);
  sandbox.write("consilium.config.json", {
    experts: [
      { name: "arch", harness: "codex", model: "gpt-5.5" },
      { name: "sec", harness: "claude" },
    ],
    chair: { harness: "claude", model: "claude-opus-5-6" },
  });

  const { code, json } = await sandbox.run(["--json", "Which queue?"]);
  expect([code, json.text]).toEqual([0, "Answer from claude-opus-5-6."]);
  expect(json.metadata.models).toEqual({ arch: "codex:gpt-5.5", sec: "claude", consilium: "claude:claude-opus-5-6" });

  sandbox.server.requests.length = 0;
  const missing = await sandbox.run(["-m", "gemini", "Which queue?"]);
  expect([missing.code, sandbox.server.requests]).toEqual([1, []]);
  expect(missing.stderr).toContain("npm install -g @google/gemini-cli");
});

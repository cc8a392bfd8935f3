import { expect, test } from "bun:test";
import { join } from "node:path";
import { ACP_CLIS, connectClis } from "../support/clis.ts";
import { createSandbox } from "../support/sandbox.ts";

const FAULTY_AGENT = join(import.meta.dir, "../harness/acp/faulty-agent.ts");
const config = { harnesses: { odd: { protocol: "acp", command: [process.execPath, FAULTY_AGENT, "banner"] } } };

test("qwen and kimi read the repository through look-ups, and the council goes on without a noisy agent", async () => {
  await using box = await createSandbox({
    opencode: false,
    script: ({ text }) => (text.includes("LIMIT = 42") ? "The limit is 42." : '{"lookups":[{"read":"limit.ts"}]}'),
  });
  connectClis(box, ACP_CLIS);
  box.git("init");
  box.write("limit.ts", "export const LIMIT = 42;\n");
  box.write(join(box.home, ".config/consilium/config.json"), config);

  const { json } = await box.run([
    "compare",
    "-m",
    "qwen",
    "-m",
    "kimi",
    "-m",
    "odd",
    "--tools",
    "read",
    "--json",
    "What is the limit?",
  ]);

  expect(json.experts).toMatchObject([
    { model: "qwen", success: true, text: "The limit is 42." },
    { model: "kimi", success: true, text: "The limit is 42." },
    { model: "odd", success: false, errorMessage: expect.stringContaining("Welcome to Agent 3000") },
  ]);
  expect(json.warnings.filter((text) => text.includes("not proven"))).toEqual([expect.stringMatching(/^odd /)]);
  expect(box.processes()).toEqual([]);
});

test("an agent from a project's config needs trust, is called unproven by doctor, and is refused with --untrusted", async () => {
  await using box = await createSandbox({ opencode: false });
  const path = box.write("consilium.json", config);
  const ask = (...flags) => box.run(["compare", "-m", "odd", ...flags, "Which queue?"]);

  expect((await ask()).stderr).toContain("consilium trust");
  const refused = await ask("--config", path, "--untrusted");
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("refused with --untrusted")]);
  expect((await box.run(["doctor", "--config", path])).stdout).toMatch(/odd at .*not\s+proven/s);
});

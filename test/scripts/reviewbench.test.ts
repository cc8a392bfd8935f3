import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { finding, isCheck, source } from "../eval/repository.ts";
import { createRepository } from "../repo/repository.ts";
import { reply, ruleOnAll } from "../support/reviews.ts";
import { BINARY } from "../support/sandbox.ts";
import { connectScript } from "../support/scripted.ts";

test("the ReviewBench adapter writes verified findings at their lines in the head, or fails", async () => {
  let answer = reply(
    finding("a", 'step("a", 10);', { trigger: "One row" }),
    finding("a", "invented()", { severity: "low" }),
  );
  const script = ({ prompt }) => (isCheck(prompt) ? ruleOnAll(prompt, "confirm") : answer);
  await using box = await createRepository({ "a.js": source("a") }, { opencode: "v2", script });
  const base = box.git("rev-parse", "HEAD");
  const head = box.commit({ "a.js": `one();\ntwo();\n${source("a").replace('step("a", 10);\n', "")}` });
  const pr = { repo: "https://github.com/acme/shop", pr_number: 7, base, head };
  const env = {
    PATH: dirname(BINARY) + delimiter + box.env.PATH,
    MODEL_API_KEY: "dummy",
    RB_AGENT: "council",
    RB_PR_JSON: box.write("../pr.json", { ...pr, nwo: "acme/shop", title: "Skip a step", body: null }),
    RB_MODEL_BASE_URL: `${box.server.url}/v1`,
    RB_CONFIG_MODELS: "endpoint/x1, endpoint/x2",
  };
  const adapter = (out) =>
    box.run([join(ROOT, "scripts/reviewbench/adapter.ts"), box.work], {
      program: process.execPath,
      env: { ...env, RB_OUT: out },
    });

  expect(await adapter("../out.json")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(env.RB_CONFIG_MODELS),
  });
  const message = "It drops the last row of a\nTrigger: One row";
  expect(JSON.parse(box.read("../out.json"))).toEqual({
    pr,
    agent: "council",
    findings: [{ file: "a.js", start_line: 12, end_line: 12, message, producer: "council" }],
  });
  expect(box.server.requestsTo("x2")[0].prompt).toContain("Skip a step");

  // The endpoint needs OpenCode, but an unreadable answer does not.
  connectScript(box);
  env.RB_CONFIG_MODELS = "mock:x1, mock:x2";
  answer = "I cannot say.";
  expect(await adapter("../none.json")).toMatchObject({ code: 1, stderr: expect.stringContaining("readable answer") });
  expect(existsSync(join(box.root, "none.json"))).toBe(false);
});

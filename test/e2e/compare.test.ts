import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { connectClis } from "../support/clis.ts";
import { createSandbox } from "../support/sandbox.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

test("each model gets the same prompt, and the answers stand side by side and go to a file each", async () => {
  await using box = await createScriptedSandbox({
    script: ({ model }) => (model === "m2" ? { status: 401, error: "Bad key" } : `From ${model}.`),
  });
  connectClis(box, ["pi", "codex"]);
  box.write("x.py", "print(1 / 0)\n");
  const args = ["compare", "-m", "pi:mock/p1", "-m", "codex", "-m", "mock:m2", "Find the bug", "--file", "x.py"];
  const { code, stdout } = await box.run([...args, "--out-dir", "out"], { env: { COLUMNS: "150" } });

  expect(code).toBe(0);
  const prompts = box.server.requests.map(({ prompt }) => prompt);
  expect(prompts).toEqual(Array(3).fill(prompts[0]));
  expect(prompts[0]).toMatch(/^Find the bug.*print\(1 \/ 0\)/s);
  const [names, measures, , answers] = stdout.split("\n").map((line) => line.split("│").map((cell) => cell.trim()));
  expect(names).toEqual(["pi:mock/p1", "codex", "mock:m2"]);
  expect(measures.slice(0, 2).map((cell) => cell.replace(/^[\d. smin]+ · /, ""))).toEqual([
    "1,200 tokens · $0.0057",
    "1,200 tokens · cost unknown",
  ]);
  expect(answers).toEqual(["From p1.", "From codex-default.", expect.stringContaining("No answer. AUTH_FAILED")]);
  const files = readdirSync(join(box.work, "out")).sort();
  expect(files.map((name) => box.read(`out/${name}`))).toEqual([
    "From codex-default.\n",
    expect.stringContaining("Bad key"),
    "From p1.\n",
  ]);
});

test("piped, the answers are whole lines of Markdown, one model twice is two members, and no file is replaced for its case", async () => {
  const long = "A line that no column could hold. ".repeat(8).trim();
  await using box = await createSandbox({ opencode: false, script: () => long });
  connectClis(box, ["codex"]);
  box.write("CODEX.md", "Mine");
  const { code, stdout } = await box.run(["compare", "-m", "codex", "-m", "codex", "Say it", "--out-dir", "."]);
  expect(code).toBe(0);
  expect(readdirSync(box.work).sort()).toEqual(["CODEX.md", "codex-2-2.md", "codex-2.md"]);
  expect(stdout).toStartWith("| Model | Time | Tokens | Cost |");
  expect(stdout).toContain(`## codex\n\n${long}\n\n## codex-2 (codex)\n\n${long}`);
});

// The packed package, as a program outside this checkout uses it.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/tools.ts";
import { until } from "../../support/sandbox.ts";
import { connectScript } from "../../support/scripted.ts";
import { consumer, expectInstanceRunsAgain, RUNTIMES, scriptedHarnesses } from "./consumer.ts";

// test/full does the same with OpenCode as the harness.
test.each(Object.keys(RUNTIMES))("on %s one instance runs again after success, failure and cancellation", (runtime) =>
  expectInstanceRunsAgain(runtime, false),
);

test("importing prints nothing, writes nothing and listens to nothing", async () => {
  await using box = await consumer();
  const before = readdirSync(box.home, { recursive: true });
  const probe = `const before = process.eventNames().join(); await import("lv24-opencode-consilium"); console.log(process.eventNames().join() === before)`;
  expect(await box.run(["--input-type=module", "-e", probe], { program: "node" })).toMatchObject({
    code: 0,
    stdout: "true\n",
    stderr: "",
  });
  expect(readdirSync(box.home, { recursive: true })).toEqual(before);
});

const EXAMPLES = [...readFileSync(join(ROOT, "docs/library.md"), "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
  ([, code]) => code,
);

test("the manual's examples type-check in a strict project, where a misuse does not", async () => {
  await using box = await consumer();
  for (const [index, code] of EXAMPLES.entries()) box.write(`example${index}.ts`, code);
  box.write(
    "misuse.ts",
    'import { runConsilium } from "lv24-opencode-consilium";\nexport const cost: string | undefined = (await runConsilium("t")).experts[0]?.usage?.cost;',
  );
  box.write("tsconfig.json", {
    compilerOptions: {
      strict: true,
      module: "nodenext",
      target: "es2022",
      noEmit: true,
      types: ["node"],
      typeRoots: [join(ROOT, "node_modules/@types")],
    },
  });
  const { stdout } = await box.run([join(ROOT, "node_modules/typescript/bin/tsc")], { program: "node" });
  expect(stdout.match(/^\S+(?=\(\d+,)/gm)).toEqual(["misuse.ts"]);
});

test("the manual's first example runs under Node with no config, on OpenCode's default model", async () => {
  await using box = await consumer({ opencode: "v2", script: () => "A plan." });
  box.write("example.mjs", EXAMPLES[0]);
  const [program] = RUNTIMES["Node 18"];
  expect(await box.run(["example.mjs"], { program })).toMatchObject({ code: 0, stdout: "A plan.\n", stderr: "" });
  await until(() => box.processes().length === 0);
});

test("the manual's other examples run", async () => {
  const finding = { file: "pay.js", line: 1, quote: "a - b - b", severity: "high", claim: "Subtracted twice." };
  const replies = [
    [/RECOMMENDATION/, "RECOMMENDATION\nRedis\n\nTOP RISK\nOutage"],
    [/"findings"/, JSON.stringify({ findings: [finding] })],
    [/./, "A plan."],
  ];
  await using box = await consumer({
    opencode: false,
    script: ({ prompt }) => replies.find(([asks]) => asks.test(prompt))[1],
  });
  connectScript(box, { chair: { model: "mock:chair" } });
  box.write(".gitignore", "*\n!pay.js\n");
  box.write("pay.js", "export const due = (a, b) => a - b - b;\n");
  box.git("init");
  const printed = [];
  for (const code of EXAMPLES.slice(1)) {
    const scripted = code
      .replaceAll(/"(?:openai|anthropic|google)\/[\w.-]+"/g, (model) => `"mock:m${(model.length % 4) + 1}"`)
      .replace("new Consilium({", (start) => `${start} harnesses: ${JSON.stringify(scriptedHarnesses(box))},`);
    box.write("example.ts", scripted);
    const result = await box.run(["example.ts"], { program: process.execPath });
    expect([result.code, result.stderr]).toEqual([0, ""]);
    printed.push(result.stdout);
  }
  expect(printed).toEqual([
    expect.stringMatching(/chair_end.*A plan\./s),
    "fail\npay.js:1 Subtracted twice.\nRedis\n",
    expect.stringContaining('"arch", "sec"'),
    expect.stringContaining("/"),
  ]);
});

// The packed package, as a program outside this checkout uses it.
import { expect, test } from "bun:test";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT, toolBin } from "../../../scripts/tools.ts";
import { packedPackage } from "../../support/package.ts";
import { createSandbox, until } from "../../support/sandbox.ts";

const RUNTIMES = {
  "Node 18": [join(toolBin("node18"), "node")],
  "Node 20": [join(toolBin("node20"), "node")],
  Bun: [process.execPath],
  Deno: [join(toolBin("deno"), "deno"), "run", "--allow-all", "--no-lock"],
};

async function consumer(options?) {
  const box = await createSandbox({ tools: ["node20"], ...options });
  symlinkSync(join((await packedPackage()).project, "node_modules"), join(box.work, "node_modules"));
  box.write("package.json", { type: "module", dependencies: { "lv24-opencode-consilium": "*" } });
  return box;
}

test.each(Object.entries(RUNTIMES))(
  "on %s one instance runs again after success, failure and cancellation",
  async (_, [program, ...flags]) => {
    await using box = await consumer({
      script: ({ model, nth }) => (model === "m2" && nth === 1 ? { end: "stall" } : `From ${model}.`),
    });
    const script = box.server.script;
    // The first expert's answer cancels the run, so it waits until the second is stalling.
    box.server.script = async (request) => {
      if (request.model === "m1") await until(() => box.server.requestsTo("m2").length > request.nth);
      return script(request);
    };
    box.write("main.mjs", readFileSync(join(import.meta.dir, "fixtures/lifecycle.mjs")));
    const { code, stderr, stdout } = await box.run([...flags, "main.mjs"], { program });

    expect([code, stderr]).toEqual([0, ""]);
    expect(JSON.parse(stdout)).toMatchObject({
      seen: [
        "onStart",
        "expert_start",
        "expert_start",
        "expert_end",
        "expert_end",
        "chair_start",
        "chair_end",
        expect.stringContaining("onError: The task is empty"),
        "onStart",
        "onStart",
        "onStart",
      ],
      concurrent: expect.stringContaining("already running"),
      first: {
        success: true,
        text: "From chair.",
        metadata: { ticket: 7 },
        warnings: ['Unknown expert "nobody" was left out.', "onEnd failed: audit is down"],
      },
      statuses: ["completed", "failed", "cancelled"],
      cancelled: {
        success: false,
        metadata: { cancelled: true },
        experts: [{ text: "From m1." }, { errorCode: "CANCELLED" }],
      },
      aborted: { metadata: { cancelled: true } },
      resumed: { success: true },
      stored: 3,
      diff: expect.stringContaining("-first\n+stall"),
      html: true,
      dry: { agent: "sec", model: "mock/m2", prompt: expect.stringContaining("Attack: third") },
      broken: [expect.stringContaining("no such file")],
    });
    expect(box.server.requestsTo("chair")[0].prompt).toBe("first / From m1. / From m2.");
    expect(box.server.requestsTo("m1")).toHaveLength(2);
    await until(() => box.processes().length === 0);
  },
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

test("the manual's examples run", async () => {
  const finding = { file: "pay.js", line: 1, quote: "a - b - b", severity: "high", claim: "Subtracted twice." };
  const replies = [
    [/RECOMMENDATION/, "RECOMMENDATION\nRedis\n\nTOP RISK\nOutage"],
    [/"findings"/, JSON.stringify({ findings: [finding] })],
    [/./, "A plan."],
  ];
  await using box = await consumer({ script: ({ prompt }) => replies.find(([asks]) => asks.test(prompt))[1] });
  box.write(".gitignore", "*\n!pay.js\n");
  box.write("pay.js", "export const due = (a, b) => a - b - b;\n");
  box.git("init");
  const printed = [];
  for (const code of EXAMPLES) {
    box.write(
      "example.ts",
      code.replaceAll(/"(?:openai|anthropic|google)\/[\w.-]+"/g, (model) => `"mock/m${(model.length % 4) + 1}"`),
    );
    const result = await box.run(["example.ts"], { program: process.execPath });
    expect([result.code, result.stderr]).toEqual([0, ""]);
    printed.push(result.stdout);
  }
  expect(printed).toEqual([
    "A plan.\n",
    expect.stringMatching(/chair_end.*A plan\./s),
    "fail\npay.js:1 Subtracted twice.\nRedis\n",
    expect.stringContaining('"arch", "sec"'),
    expect.stringContaining("/"),
  ]);
});

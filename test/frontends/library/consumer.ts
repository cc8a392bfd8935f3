// A project outside this checkout that has installed the packed package.
import { expect } from "bun:test";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../../scripts/tools.ts";
import { packedPackage } from "../../support/package.ts";
import { createSandbox, type Sandbox, type SandboxOptions, until } from "../../support/sandbox.ts";
import { SCRIPTED_COMMAND } from "../../support/scripted.ts";

export const RUNTIMES = {
  "Node 18": [join(toolBin("node18"), "node")],
  "Node 20": [join(toolBin("node20"), "node")],
  Bun: [process.execPath],
  Deno: [join(toolBin("deno"), "deno"), "run", "--allow-all", "--no-lock"],
};

export async function consumer(options?: SandboxOptions) {
  const box = await createSandbox({ tools: ["node20"], ...options });
  symlinkSync(join((await packedPackage()).project, "node_modules"), join(box.work, "node_modules"));
  box.write("package.json", { type: "module", dependencies: { "lv24-opencode-consilium": "*" } });
  return box;
}

/** For a config object, which stands in place of the user's config file. */
export function scriptedHarnesses(box: Sandbox) {
  return { mock: { command: [...SCRIPTED_COMMAND, box.server.url, "${model}"] } };
}

/** Takes one instance through success, failure and cancellation. Without OpenCode, the members are scripted commands. */
export async function expectInstanceRunsAgain(runtime: string, opencode: "v2" | false) {
  await using box = await consumer({
    opencode,
    script: ({ model, nth }) => (model === "m2" && nth === 1 ? { end: "stall" } : `From ${model}.`),
  });
  const prefix = opencode ? "mock/" : "mock:";
  const script = box.server.script;
  // The first expert's answer cancels the run, so it waits until the second is stalling.
  box.server.script = async (request) => {
    if (request.model === "m1") await until(() => box.server.requestsTo("m2").length > request.nth);
    return script(request);
  };
  box.write("main.mjs", readFileSync(join(import.meta.dir, "fixtures/lifecycle.mjs")));
  const [program, ...flags] = RUNTIMES[runtime];
  const env = { MEMBERS: JSON.stringify({ prefix, harnesses: opencode ? {} : scriptedHarnesses(box) }) };
  const { code, stderr, stdout } = await box.run([...flags, "main.mjs"], { program, env });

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
      warnings: [
        'Unknown expert "nobody" was left out.',
        ...(opencode ? [] : [expect.stringContaining("mock is a custom command")]),
        "onEnd failed: audit is down",
      ],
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
    dry: { agent: "sec", model: `${prefix}m2`, prompt: expect.stringContaining("Attack: third") },
    broken: [expect.stringContaining("no such file")],
  });
  expect(box.server.requestsTo("chair")[0].prompt).toBe("first / From m1. / From m2.");
  expect(box.server.requestsTo("m1")).toHaveLength(2);
  await until(() => box.processes().length === 0);
}

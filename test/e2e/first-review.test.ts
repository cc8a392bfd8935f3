// A new user: a fresh HOME, the npm package, the agent CLIs that they have, and no config of ours.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { planRun } from "../../src/council/runs/planner.ts";
import { MODES } from "../../src/frontends/shared/modes.ts";
import { type Cli, connectClis, DEFAULT_MODELS, installClis } from "../support/clis.ts";
import { packedPackage } from "../support/package.ts";
import { AFTER, BEFORE, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createSandbox } from "../support/sandbox.ts";
import { connect, createWorld } from "../support/setup-scope.ts";

async function newUser(clis: Cli[], opencode: "v2" | false = false) {
  const script = ({ prompt }) => (/"id":"F[\da-f]{6}"/.test(prompt) ? ruleOnAll(prompt, "confirm") : reply(INJECTION));
  const box = await createSandbox({ opencode, script });
  connectClis(box, clis);
  box.git("init");
  box.write("src/users.js", BEFORE);
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  box.write("src/users.js", AFTER);
  const wrapper = join((await packedPackage()).folder, "dist", "wrapper.js");
  return Object.assign(box, {
    consilium: (...args: string[]) => box.run([wrapper, ...args], { program: join(toolBin("node18"), "node") }),
    modelsAsked: () => [...new Set(box.server.requests.map(({ model }) => model))].sort(),
  });
}

describe("`consilium review` is the only command needed", () => {
  test.each([
    ["Claude Code alone", ["claude"], false, [DEFAULT_MODELS.claude], "This run uses claude, on your own account."],
    [
      "Claude Code with Codex",
      ["claude", "codex"],
      false,
      [DEFAULT_MODELS.claude, DEFAULT_MODELS.codex],
      "This run uses claude and codex, on your own accounts. Choose others with -m",
    ],
    ["OpenCode alone", [], "v2", ["m1"], "Every expert is mock/m1"],
  ])("with %s", async (_, clis, opencode, models, notice) => {
    await using user = await newUser(clis, opencode);
    const { code, stdout, stderr } = await user.consilium("review");
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining(notice) });
    expect(stdout).toContain(INJECTION.claim);
    expect(stdout).toContain("1 blocking finding");
    expect(user.modelsAsked()).toEqual(models);
    expect(user.git("status", "--short")).toBe("M src/users.js");
  });
});

test("an OpenCode that has a model keeps the council, until the team asks for a second family", async () => {
  await using user = await newUser(["claude"], "v2");
  const seated = async () =>
    (await user.consilium("review", "--dry-run", "--json")).json.expertPrompts.map(({ model }) => model);
  expect(await seated()).toEqual(["mock/m1", "mock/m1"]);
  user.write("consilium.json", { review: { minFamilies: 2 } });
  expect(await seated()).toEqual(["mock/m1", "claude"]);
});

test("a CLI backs up OpenCode's free tier, and takes over from an OpenCode with no model", async () => {
  await using box = await createSandbox({ opencode: false });
  connectClis(box, ["codex"]);
  using world = createWorld(connect("opencode"));
  Object.assign(world.env, { PATH: box.env.PATH, CODEX_API_KEY: "dummy" });
  world.scope().harnesses.get("opencode").models = async () => ({
    models: connect("opencode"),
    default: "opencode/eta",
  });
  const firstSeat = async () => {
    const { workspace, harnesses } = world.scope();
    const options = { harnesses, modes: MODES, signal: new AbortController().signal };
    const { run } = await planRun(workspace, { mode: "advise", task: "A task" }, options);
    return { ...run.plan.seats[0], warnings: run.warnings.join("\n") };
  };

  const free = await firstSeat();
  expect([free.model, free.fallbacks.at(-1)]).toEqual(["opencode/eta", "codex"]);
  expect(free.warnings).toContain("If OpenCode's free models fail, this run uses codex");
  world.write("opencode.json", { model: "opencode/zeta" });
  expect((await firstSeat()).fallbacks).toEqual([]);
  world.scope().harnesses.get("opencode").models = async () => ({ models: [] });
  expect((await firstSeat()).model).toBe("codex");
});

test("with nothing usable, one short message gives the ways in", async () => {
  await using user = await newUser([]);
  const none = await user.consilium("review");
  expect(none.code).toBe(1);
  expect(none.stderr).toMatch(/No agent CLI is ready\. Install one.*claude-code.*codex.*opencode/s);
  expect(none.stderr.trim().split("\n")).toHaveLength(5);

  installClis(user, ["codex"]);
  expect((await user.consilium("review")).stderr).toContain("codex: it is logged out. Run: codex login");
});

test("a teammate's seats are reported with the way out, replaced if the config says so, or overridden", async () => {
  await using user = await newUser(["codex"]);
  const experts = [
    { name: "sec", model: "openrouter/one/ant" },
    { name: "arch", harness: "gemini" },
  ];
  user.write("consilium.json", { experts });
  const reported = await user.consilium("review");
  expect([reported.code, user.modelsAsked()]).toEqual([1, []]);
  expect(reported.stderr).toMatch(/consilium\.json:5.*asks for openrouter\/one\/ant.*-m codex.*init --personal/s);

  user.write("consilium.json", { experts, missingSeats: "replace" });
  const replaced = await user.consilium("review");
  expect([replaced.code, user.modelsAsked()]).toEqual([3, [DEFAULT_MODELS.codex]]);
  expect(replaced.stderr).toContain("gemini is not installed, so arch uses codex.");

  user.write("consilium.json", { experts });
  expect((await user.consilium("init", "--personal")).code).toBe(0);
  const roster = (await user.consilium("--list-agents", "--json")).json;
  expect(roster.experts.map(({ name, model }) => `${name} ${model}`)).toEqual(["sec codex", "arch codex"]);
  expect((await user.consilium("doctor")).stdout).toMatch(/^ +models +\["codex"\] +\S*consilium\.local\.json:\d+$/m);
});

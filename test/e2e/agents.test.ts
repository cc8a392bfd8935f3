// The skill and the turn-end gate, inside the real agent CLIs. The gate's policy is tested in review/turn-gate.test.ts.
import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { INSIDE_EXPERT } from "../../src/harness/harness.ts";
import { createRepository } from "../repo/repository.ts";
import { connectClis, DEFAULT_MODELS, installClis } from "../support/clis.ts";
import { AFTER, BEFORE, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createSandbox } from "../support/sandbox.ts";

const MENDED = BEFORE.replace("assertName", "assertValidName");

const AGENTS = {
  claude: {
    args: ["-p", "--verbose", "--output-format", "stream-json", "--allowedTools", "Bash"],
    shell: (command) => ({ name: "Bash", args: { command } }),
  },
  codex: {
    // The flag stands for the user's approval under /hooks.
    args: "exec --dangerously-bypass-hook-trust -s danger-full-access -c analytics.enabled=false --disable plugins -".split(
      " ",
    ),
    shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
  },
};

/** A project with the gate, whose two reviewers sit on the very CLI that it is installed in. */
async function gated(agent: keyof typeof AGENTS, installFlags: string[], config = {}) {
  const box = await createRepository({ "src/users.js": BEFORE });
  connectClis(box, [agent]);
  const experts = ["one", "two"].map((name) => ({ name, model: `${agent}:${name}` }));
  box.write(join(box.home, ".config/consilium/config.json"), {
    experts,
    chair: { model: `${agent}:one` },
    retry: { expertRetries: 0 },
    ...config,
  });
  box.write("notes.txt", "The user's own, uncommitted\n");
  expect((await box.run(["hooks", "install", "--agent", agent, ...installFlags])).code).toBe(0);
  const ofAgent = () => box.server.requestsTo(DEFAULT_MODELS[agent]);
  return Object.assign(box, {
    ofAgent,
    hasGateRun: () => existsSync(join(box.home, ".local/state/consilium/turns")),
    ofReviewers: () => box.server.requests.filter(({ model }) => model !== DEFAULT_MODELS[agent]),
    edit: (text) => ({
      toolCalls: [AGENTS[agent].shell(`cp ${box.write(join(box.root, "next.js"), text)} src/users.js`)],
    }),
    /** Runs one turn, in which the agent's model takes `steps`. */
    turn(steps, reviewer) {
      box.server.requests.length = 0;
      box.server.script = (request) =>
        request.model === DEFAULT_MODELS[agent] ? (steps[request.nth]?.() ?? "Done.") : reviewer(request);
      return box.run(AGENTS[agent].args, { program: agent, stdin: "Change findUser" });
    },
  });
}

function findsInjection({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  return prompt.includes("average") ? reply(INJECTION) : reply();
}

test.each([
  ["claude", []],
  ["codex", ["--global"]],
])("%s is sent back with a blocking finding, and ends its turn once that is fixed", async (agent, flags) => {
  await using box = await gated(agent, flags);
  const { code } = await box.turn([() => box.edit(AFTER), () => "Done.", () => box.edit(MENDED)], findsInjection);
  expect([code, box.read("src/users.js")]).toEqual([0, MENDED]);
  expect(box.ofAgent().map(({ text }) => text.includes("SQL injection"))).toEqual([false, false, true, true]);
  // Two reviews by two experts, and one check.
  expect(box.ofReviewers().map(({ text }) => text.includes("The user's own"))).toEqual(Array(5).fill(false));
});

test("Claude Code pays nothing for a turn without edits, and ends with a warning in an outage", async () => {
  await using box = await gated("claude", []);
  const outage = () => ({ status: 401, error: "Bad key" });
  await box.turn([], outage);
  expect([box.ofAgent().length, box.ofReviewers().length]).toEqual([1, 0]);

  const { code, stdout } = await box.turn([() => box.edit(AFTER)], outage);
  expect([code, box.ofAgent().length]).toEqual([0, 2]);
  expect(stdout).toContain("Consilium did not review this turn");
});

test("a member on Claude Code that has all its tools and hooks meets no gate", async () => {
  await using box = await gated("claude", ["--global"]);
  const { code } = await box.run(["compare", "--tools", "agent", "-m", "claude:one", "-m", "claude:two", "Hello"]);
  expect([code, box.server.requests.length, box.hasGateRun()]).toEqual([0, 2, false]);
  await box.turn([]);
  expect(box.hasGateRun()).toBe(true);
});

test("Codex passes the mark of a member on to its hooks", async () => {
  await using box = await gated("codex", []);
  box.write(
    join(box.home, ".codex/config.toml"),
    `${box.read(join(box.home, ".codex/config.toml"))}\n[projects."${box.work}"]\ntrust_level = "trusted"\n`,
  );
  box.env[INSIDE_EXPERT] = "1";
  await box.turn([]);
  expect([box.ofAgent().length, box.hasGateRun()]).toEqual([1, false]);
  delete box.env[INSIDE_EXPERT];
  await box.turn([]);
  expect(box.hasGateRun()).toBe(true);
});

const SKILL_READERS = {
  claude: ["-p", "Hello"],
  codex: ["exec", "-c", "analytics.enabled=false", "--disable", "plugins", "Hello"],
  gemini: ["-p", "Hello"],
  copilot: ["-p", "Hello"],
  pi: ["--approve", "-p", "Hello"],
  opencode: ["run", "--standalone", "--title", "t", "Hello"],
};

test.each(Object.keys(SKILL_READERS))("%s finds the installed skill", async (agent) => {
  await using box = await createSandbox({ opencode: agent === "opencode" && "v2" });
  if (agent !== "opencode") connectClis(box, [agent]);
  box.git("init");
  expect((await box.run(["skill", "install"])).code).toBe(0);
  const env = { GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" };
  await box.run(SKILL_READERS[agent], { program: agent, env });
  // Codex 0.177 shows its model the names of skills, but not their descriptions.
  const listed = agent === "codex" ? "consilium/SKILL.md" : "Get an independent code review";
  expect(box.server.requests.some(({ body }) => JSON.stringify(body).includes(listed))).toBe(true);
});

test("skill install keeps an edited skill unless forced, and says when it finds no agent", async () => {
  await using box = await createSandbox({ opencode: false });
  expect(await box.run(["skill", "install"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--agent") });
  installClis(box, ["claude", "codex"]);
  const mine = box.write(".agents/skills/consilium/SKILL.md", "Mine");
  for (const action of ["install", "uninstall"]) {
    expect(await box.run(["skill", action])).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  }
  expect([box.read(mine), existsSync(join(box.work, ".claude"))]).toEqual(["Mine", false]);

  expect((await box.run(["skill", "install", "--force"])).stderr).toContain("not on your PATH");
  expect(box.read(mine)).toBe(box.read(".claude/skills/consilium/SKILL.md"));
  await box.run(["skill", "uninstall"]);
  expect([".agents", ".claude"].flatMap((folder) => readdirSync(join(box.work, folder, "skills")))).toEqual([]);
});

test("mcp --install registers with a client that is installed, and offers the others", async () => {
  await using box = await createSandbox({ opencode: false });
  installClis(box, ["codex", "claude"]);
  box.write(join(box.home, ".cursor/settings.json"), {});
  box.write(join(box.home, ".gemini/settings.json"), {});
  const { stdout, stderr } = await box.run(["mcp", "--install"]);
  expect(stdout).toContain("Registered Consilium with Claude Code");
  expect(stderr.match(/--client \S+/g)).toEqual(["--client codex", "--client cursor"]);
  expect(existsSync(join(box.work, "opencode.json"))).toBe(false);
});

import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { openWorkspace } from "../../src/council/workspace.ts";
import { INSIDE_EXPERT } from "../../src/harness/harness.ts";
import { dismiss } from "../../src/review/branch-findings.ts";
import { turnFile } from "../../src/review/turn-file.ts";
import { answerHook } from "../../src/review/turn-gate.ts";
import { FOUR, fails } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll, TOKEN } from "../support/reviews.ts";

function findsInjection({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  return prompt.includes("average") ? reply(INJECTION) : reply();
}

function conversation(respond = findsInjection, request = {}) {
  const council = councilInRepository(respond, { "src/users.js": BEFORE });
  const requests = [];
  const send = (event) => {
    council.asked.length = 0;
    const input = JSON.stringify({ session_id: "one", cwd: council.cwd, ...event });
    return answerHook(input, council.env, async (cwd, asked) => {
      requests.push(asked);
      const config = { chair: { model: "e/chair" }, retry: { delay: 1 } };
      const workspace = openWorkspace({ cwd, env: council.env, config });
      const whole = { mode: "review", task: "", models: FOUR.slice(0, 2), ...request, ...asked };
      return council.service.start(await council.service.plan(workspace, whole)).done;
    });
  };
  return Object.assign(council, {
    requests,
    prompt: (more = {}) => send({ hook_event_name: "UserPromptSubmit", ...more }),
    stop: (sentBack = false, more = {}) => send({ hook_event_name: "Stop", stop_hook_active: sentBack, ...more }),
    wasSent: (text) => council.asked.some(({ prompt }) => prompt.includes(text)),
  });
}

const warning = (words) => ({ systemMessage: expect.stringContaining(words) });

test("a blocking finding goes back to the agent with its id, and its fix ends the turn", async () => {
  using agent = conversation();
  expect(await agent.prompt()).toEqual({});
  agent.write({ "src/users.js": AFTER });
  const { decision, reason } = await agent.stop();
  expect(decision).toBe("block");
  expect(JSON.parse(reason.split("\n\n")[1])).toEqual({
    id: expect.stringMatching(/^F[\da-f]{6}$/),
    severity: "high",
    at: "src/users.js:2",
    claim: INJECTION.claim,
    fix: INJECTION.fix,
  });
  agent.write({ "src/users.js": `${BEFORE}// Checked\n` });
  expect(await agent.stop(true)).toEqual(warning("Review passed: 1 fixed"));
});

test("the user's own edits cost nothing, also when the agent saves them again or commits them", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER, "notes.txt": "Mine\n" });
  for (const act of [() => {}, () => agent.write({ "src/users.js": AFTER }), () => agent.commit()]) {
    await agent.prompt();
    act();
    expect([await agent.stop(), agent.asked]).toEqual([{}, []]);
  }
});

test("only the files that the agent edited are sent, whatever their names", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER });
  await agent.prompt();
  agent.write({ "app/[id]/é x.js": "first();\n", "-rf": "second();\n" });
  expect(await agent.stop(false, { cwd: join(agent.cwd, "src") })).toEqual(warning("Review passed"));
  expect(["first()", "second()", "average"].map(agent.wasSent)).toEqual([true, true, false]);
});

test("a deleted file is an edit", async () => {
  using agent = conversation();
  await agent.prompt();
  rmSync(join(agent.cwd, "src/users.js"));
  expect(await agent.stop()).toEqual(warning("Review passed"));
  expect(agent.wasSent("assertName")).toBe(true);
});

test("what the agent has had reviewed by itself is not paid for again", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  await agent.review({ context: { change: { kind: "uncommitted" } } });
  expect([(await agent.stop()).decision, agent.asked]).toEqual(["block", []]);
});

test("a finding that the user dismissed does not block a later turn", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER });
  const [id] = /F[\da-f]{6}/.exec((await agent.stop()).reason);
  await dismiss(agent.workspace(), id, "Only tests call it");
  await agent.prompt();
  agent.write({ "src/users.js": `${AFTER}// More\n` });
  expect(await agent.stop()).toEqual(warning("Review passed"));
});

test("the agent's commits are reviewed, but not those that a merge brought in", async () => {
  using agent = conversation();
  agent.git("checkout", "main");
  agent.write({ "theirs.js": "theirs();\n" });
  agent.commit();
  agent.git("checkout", "feature");
  await agent.prompt();
  agent.git("merge", "main");
  agent.write({ "src/users.js": AFTER });
  agent.commit();
  agent.commit();
  agent.commit("--amend");
  expect([(await agent.stop()).decision, agent.wasSent("theirs()")]).toEqual(["block", false]);
});

test("a repository with no commit yet is reviewed", async () => {
  using agent = conversation();
  rmSync(join(agent.cwd, ".git"), { recursive: true });
  expect([await agent.prompt(), await agent.stop()]).toEqual([{}, {}]);
  agent.git("init");
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect((await agent.stop()).decision).toBe("block");
});

test("the edits of an interrupted turn are reviewed with the next", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  await agent.prompt();
  expect((await agent.stop()).decision).toBe("block");
});

test("an agent that changes nothing more is let go at no cost, and the next turn is not held up", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  await agent.stop();
  expect([await agent.stop(true), agent.asked]).toEqual([warning("changed nothing"), []]);
  await agent.prompt();
  expect(await agent.stop()).toEqual({});
});

test.each([
  ["goes straight on", undefined],
  ["starts a sub-task each time", { agent_id: "a1", prompt: "Look at it" }],
  ["is notified of a task each time", { prompt: "<task-notification>Done</task-notification>" }],
])("an agent that never mends a finding and %s is sent back three times, and no more", async (_, between) => {
  using agent = conversation();
  await agent.prompt();
  const replies = [];
  for (let round = 0; round < 5; round++) {
    if (between) await agent.prompt(between);
    agent.write({ "src/users.js": `${AFTER}// ${round}\n` });
    replies.push(await agent.stop(round > 0 && !between));
  }
  const block = expect.objectContaining({ decision: "block" });
  const end = warning("ends with 1 blocking finding");
  expect(replies.slice(0, 4)).toEqual([block, block, block, end]);
  expect(replies[4].decision).toBeUndefined();
  await agent.prompt();
  expect([await agent.stop(), agent.asked]).toEqual([{}, []]);
});

test("edits that a background task makes after the turn are reviewed", async () => {
  using agent = conversation();
  await agent.prompt();
  await agent.stop();
  agent.write({ "src/users.js": AFTER });
  await agent.prompt({ prompt: "<task-notification>Done</task-notification>" });
  expect((await agent.stop()).decision).toBe("block");
});

test("running background tasks put the review off once", async () => {
  using agent = conversation();
  const busy = { background_tasks: [{ id: "b1", type: "shell", status: "running" }] };
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect([await agent.stop(false, busy), agent.asked]).toEqual([warning("still running"), []]);
  await agent.prompt();
  expect((await agent.stop(false, busy)).decision).toBe("block");
});

test("the user's prompt is the intent, and is masked before it is stored", async () => {
  using agent = conversation();
  await agent.prompt({ prompt: "An earlier task" });
  await agent.stop();
  await agent.prompt({ prompt: `Ids never come from the network. Log in with ${TOKEN}` });
  await agent.prompt({ agent_id: "a1", prompt: "A sub-task" });
  const stored = readFileSync(turnFile("one", agent.env), "utf8");
  expect([JSON.parse(stored).version, stored.includes(TOKEN)]).toEqual([2, false]);
  agent.write({ "src/users.js": AFTER });
  await agent.stop();
  expect(["Ids never come from", TOKEN, "earlier task", "sub-task"].map(agent.wasSent)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test("files that no model read are named, also when there are no others", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "logo.png": "\x89PNG\0\0" });
  expect(await agent.stop()).toEqual(warning("Not reviewed: logo.png (binary)."));
});

test("in a file that the user has edited, the change holds the agent's lines alone", async () => {
  using agent = conversation();
  agent.write({ "mine.js": "mine();\nguard();\n", "untouched.js": "untouched();\n" });
  await agent.prompt();
  agent.write({ "mine.js": "mine();\nagents();\n" });
  await agent.stop();
  const lines = agent.asked[0].prompt.match(/[+-].{0,3}\b(?:mine|guard|agents|untouched)\(\)/g);
  expect(lines).toEqual([expect.stringMatching(/^-.*guard/), expect.stringMatching(/^\+.*agents/)]);
});

test.each([
  ["pull --rebase", "commit -am Step", "pull --rebase . main"],
  ["a merge", "commit -am Step", "merge --no-edit main"],
  ["a squashed merge", "commit -am Step", "merge --squash main", "commit -m Squashed"],
  ["a reset", "commit -am Step", "commit --allow-empty -m More", "reset HEAD~1"],
  ["a stash", "stash --include-untracked"],
  ["a checkout of another branch", "commit -am Step", "checkout main"],
])("the turn's work blocks after %s, and nobody else's is sent", async (_, ...commands) => {
  using agent = conversation();
  agent.git("checkout", "main");
  agent.write({ "theirs.js": "theirs();\n" });
  agent.commit();
  agent.git("checkout", "feature");
  agent.write({ "notes.txt": "The user's own\n" });
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  for (const command of commands) agent.git(...command.split(" "));
  const { decision } = await agent.stop();
  expect([decision, agent.wasSent("theirs()"), agent.wasSent("user's own")]).toEqual(["block", false, false]);
});

test("a commit in a worktree that was made during the turn blocks", async () => {
  using agent = conversation();
  const cwd = join(agent.cwd, "linked");
  await agent.prompt();
  agent.git("worktree", "add", cwd);
  agent.write({ "linked/src/users.js": AFTER });
  agent.git("-C", cwd, "commit", "-am", "A step");
  expect((await agent.stop(false, { cwd })).decision).toBe("block");
  expect(agent.requests).toHaveLength(1);
});

test("a turn that ends in a submodule is reviewed there and where it began", async () => {
  using agent = conversation();
  agent.git("-c", "protocol.file.allow=always", "submodule", "add", agent.cwd, "lib");
  agent.commit();
  agent.write({ "lib/mine.js": "mine();\n" });
  utimesSync(join(agent.cwd, "lib/mine.js"), 0, 0);
  await agent.prompt();
  agent.write({ "src/users.js": AFTER, "lib/inner.js": "inner();\n" });
  const { reason } = await agent.stop(false, { cwd: join(agent.cwd, "lib") });
  expect(JSON.parse(reason.split("\n\n")[1])).toMatchObject({ in: agent.cwd, at: "src/users.js:2" });
  expect(["inner()", "mine()"].map(agent.wasSent)).toEqual([true, false]);
});

test("a turn that ends outside any repository is reviewed where it began", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect((await agent.stop(false, { cwd: agent.env.HOME })).decision).toBe("block");
});

test("work is still reviewed after git has pruned the checkpoint", async () => {
  using agent = conversation();
  agent.write({ "notes.txt": "Mine\n" });
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  agent.git("prune");
  expect((await agent.stop()).decision).toBe("block");
});

test("it cannot loop when its count is lost, or cannot be saved", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER });
  expect((await agent.stop()).decision).toBe("block");
  const file = turnFile("one", agent.env);
  writeFileSync(file, "{");
  expect(await agent.stop(true)).toEqual(warning("ends with 1 blocking finding"));

  rmSync(join(file, ".."), { recursive: true });
  writeFileSync(join(file, ".."), "");
  agent.write({ "src/users.js": `${AFTER}// More\n` });
  expect([await agent.stop(), agent.asked]).toEqual([warning("Could not save"), []]);
});

test("an outage ends the turn with its cause, and the next turn has that work reviewed, without the user's", async () => {
  let isDown = true;
  using agent = conversation((asked) => (isDown ? fails("AUTH_FAILED") : findsInjection(asked)));
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect(await agent.stop()).toEqual({ systemMessage: expect.stringMatching(/did not review.*Provider says/s) });
  isDown = false;
  agent.write({ "notes.txt": "The user's own\n", "src/users.js": `${AFTER}// Mine\n` });
  await agent.prompt();
  expect([(await agent.stop()).decision, agent.wasSent("user's own")]).toEqual(["block", false]);
});

test("a lesser finding is told to the user, and does not send the agent back", async () => {
  using agent = conversation(() => reply({ ...DIVISION, severity: "low" }));
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect(await agent.stop()).toEqual(warning("1 lesser finding: consilium runs show"));
});

test("the user gets the review's warnings, and the agent is told of a secret without seeing it", async () => {
  using agent = conversation(findsInjection, { warnings: [{ code: "seating", message: "Free models sit." }] });
  agent.write({ "token.js": `const token = "${TOKEN}";\n` });
  const answer = await agent.stop();
  expect(answer).toMatchObject({
    decision: "block",
    reason: expect.stringContaining("token.js:1"),
    ...warning("Free models sit."),
  });
  expect(JSON.stringify(answer)).not.toContain(TOKEN);
});

test("findings past what a hook may say are counted", async () => {
  const lines = Array.from({ length: 20 }, (_, at) => `callNumber${at}(argument${at});`);
  const findings = lines.map((quote, at) => ({
    ...INJECTION,
    line: at + 1,
    quote,
    claim: `word${at} `.repeat(60),
    fix: "x".repeat(300),
  }));
  using agent = conversation(() => reply(...findings));
  agent.write({ "src/users.js": lines.join("\n") });
  const { reason } = await agent.stop();
  expect(reason.length).toBeLessThan(10_000);
  expect(reason.match(/^\{"id"/gm).length + Number(/For (\d+) more/.exec(reason)[1])).toBe(20);
});

test("inside a member of a council it does nothing", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER });
  agent.env[INSIDE_EXPERT] = "1";
  expect([await agent.stop(), agent.asked]).toEqual([{}, []]);
});

test("conversations are kept apart, and forgotten after a month", async () => {
  using agent = conversation();
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  await agent.prompt({ session_id: "../two" });
  expect(await agent.stop(false, { session_id: "../two" })).toEqual({});
  expect((await agent.stop()).decision).toBe("block");

  const [old, recent] = ["one", "../two"].map((id) => turnFile(id, agent.env));
  utimesSync(old, 0, 0);
  await agent.prompt({ session_id: "three" });
  expect([old, recent].map((file) => existsSync(file))).toEqual([false, true]);
});

test("input that is no hook's gets a warning and never blocks", () =>
  check(
    fc.asyncProperty(fc.oneof(fc.string(), fc.json()), async (input) => {
      expect(await answerHook(input, {}, () => Promise.reject())).toEqual(warning("Stdin is not the JSON"));
    }),
  ));

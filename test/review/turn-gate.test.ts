import { expect, test } from "bun:test";
import { existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { INSIDE_EXPERT } from "../../src/harness/harness.ts";
import { dismiss } from "../../src/review/branch-findings.ts";
import { answerHook, MOST_REVIEWS, turnFile } from "../../src/review/turn-gate.ts";
import { fails } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll, TOKEN } from "../support/reviews.ts";

function findsInjection({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  return prompt.includes("average") ? reply(INJECTION) : reply();
}

function conversation(respond = findsInjection, request = {}) {
  const council = councilInRepository(respond, { "src/users.js": BEFORE });
  const send = (event) => {
    council.asked.length = 0;
    const input = JSON.stringify({ session_id: "one", cwd: council.cwd, ...event });
    return answerHook(input, council.env, (_, context) => council.review({ ...request, context }));
  };
  return Object.assign(council, {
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
  agent.write({ "app/[id]/é x.js": "first();\n", "-rf": "second();\n", "vendor/lib.js": "third();\n" });
  expect(await agent.stop(false, { cwd: join(agent.cwd, "src") })).toEqual(warning("Review passed"));
  expect(["first()", "second()", "third()", "average"].map(agent.wasSent)).toEqual([true, true, false, false]);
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

test("an agent that never mends a finding is sent back twice, even if another hook keeps it going", async () => {
  using agent = conversation();
  await agent.prompt();
  const replies = [];
  for (let round = 0; round <= MOST_REVIEWS; round++) {
    agent.write({ "src/users.js": `${AFTER}// ${round}\n` });
    replies.push(await agent.stop(round > 0));
  }
  const block = expect.objectContaining({ decision: "block" });
  expect(replies).toEqual([block, block, warning("ends with 1 blocking finding"), warning("3 reviews at most")]);
  expect(agent.asked).toEqual([]);

  agent.write({ "src/users.js": `${AFTER}// A turn that a background task began\n` });
  expect(await agent.stop()).toEqual(block);
});

test("it cannot loop when its count is lost, or cannot be saved", async () => {
  using agent = conversation();
  agent.write({ "src/users.js": AFTER });
  expect((await agent.stop()).decision).toBe("block");
  const file = turnFile(agent.cwd, "one", agent.env);
  writeFileSync(file, "{");
  expect(await agent.stop(true)).toEqual(warning("ends with 1 blocking finding"));

  rmSync(join(file, ".."), { recursive: true });
  writeFileSync(join(file, ".."), "");
  agent.write({ "src/users.js": `${AFTER}// More\n` });
  expect([await agent.stop(), agent.asked]).toEqual([warning("Could not save"), []]);
});

test("an outage ends the turn with its cause, and the next turn without edits does not pay for it", async () => {
  using agent = conversation(() => fails("AUTH_FAILED"));
  await agent.prompt();
  agent.write({ "src/users.js": AFTER });
  expect(await agent.stop()).toEqual({ systemMessage: expect.stringMatching(/did not review.*Provider says/s) });
  await agent.prompt();
  expect([await agent.stop(), agent.asked]).toEqual([{}, []]);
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

  const [old, recent] = ["one", "../two"].map((id) => turnFile(agent.cwd, id, agent.env));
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

// Exit 0 means that the work was done and nothing blocks.

import { expect, test } from "bun:test";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createScriptedRepository, SCRIPTED_PAIR } from "../support/scripted.ts";

const FILE = "src/users.js";
const MENDED = AFTER.replace(INJECTION.quote, "db.query(BY_NAME, [name])");

/** An uncommitted change that a review has blocked. `act` is what the model "fixer" does. */
async function blocked(act = (_box) => {}) {
  const box = await createScriptedRepository({ [FILE]: BEFORE });
  box.server.script = ({ prompt, model }) => {
    if (model === "fixer") {
      act(box);
      return "Fixed.";
    }
    if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
    return box.read(FILE) === AFTER ? reply(INJECTION) : reply();
  };
  box.write(FILE, AFTER);
  const review = await box.run(["review", "--json", ...SCRIPTED_PAIR]);
  expect(review.code).toBe(3);
  return Object.assign(box, { review: review.json });
}

const fix = (box) => box.run(["findings", "fix", "--with", "mock:fixer"]);

test("after a blocked review: wait, --fail-on never, show, ask and a follow-up", async () => {
  await using box = await blocked();
  const [{ id }] = box.review.review.findings;
  expect((await box.run(["runs", "wait"])).code).toBe(3);
  const never = await box.run(["review", "--fail-on", "never", ...SCRIPTED_PAIR]);
  expect([never.code, never.stdout]).toEqual([0, expect.stringContaining("Blocked")]);

  const calls = box.server.requests.length;
  const shown = await box.run(["findings", "show", id]);
  for (const part of [id, INJECTION.claim, INJECTION.quote, INJECTION.fix]) expect(shown.stdout).toContain(part);
  for (const words of [
    ["findings", id],
    ["findings", "show", "F000000"],
    ["finding", "show", id],
  ]) {
    expect((await box.run(words)).code).toBe(2);
  }
  expect(box.server.requests).toHaveLength(calls);

  const followUp = await box.run(["--continue", "Why?", "--json"]);
  expect(followUp.json.metadata.followUpOf).toBe(box.review.id);
  const asked = await box.run(["findings", "ask", id, "It is safe", "--json"]);
  expect(asked.json).toMatchObject({ dispute: { ruling: "upheld" }, experts: [{ model: "mock:chair" }] });
});

test("a fix that changes no file of a committed change exits 3", async () => {
  await using box = await blocked();
  box.git("commit", "--all", "--message", "Change");
  expect(await fix(box)).toMatchObject({ code: 3, stderr: expect.stringContaining("changed no file") });
});

test("a fix that stashes the change exits 3, and the finding stays open", async () => {
  await using box = await blocked((box) => box.git("stash"));
  expect(await fix(box)).toMatchObject({ code: 3, stderr: expect.stringContaining("git stash pop") });
  expect((await box.run(["findings", "--json"])).json.findings).toHaveLength(1);
});

test("a fix that the agent commits is read before it passes", async () => {
  await using box = await blocked((box) => box.commit({ [FILE]: MENDED }));
  expect(await fix(box)).toMatchObject({ code: 0, stdout: expect.stringContaining("1 file reviewed") });
});

test("an --output that cannot be written exits 2 before any call, or 1 if it fails later", async () => {
  await using box = await createScriptedRepository({ taken: "" });
  const early = await box.run(["Plan it", "-o", "taken/out.md", ...SCRIPTED_PAIR]);
  expect(early).toMatchObject({ code: 2, stderr: expect.stringContaining("part of the path is a file") });
  await box.run(["review", "-o", "empty.json", ...SCRIPTED_PAIR]);
  expect(JSON.parse(box.read("empty.json")).review.reason).toBe("Nothing to review.");
  expect(box.server.requests).toEqual([]);

  box.server.script = () => {
    box.write("late", "");
    return "A plan.";
  };
  const late = await box.run(["Plan it", "--silent", "-o", "late/out.md", ...SCRIPTED_PAIR]);
  expect(late).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("A plan."),
    stderr: expect.stringContaining("out.md"),
  });
});

test("a detached review reads what was planned, though another branch is checked out as soon as it has an id", async () => {
  await using box = await createScriptedRepository({ [FILE]: BEFORE });
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ [FILE]: AFTER });
  const switched = Promise.withResolvers();
  box.server.script = async ({ prompt }) => {
    await switched.promise;
    const [, lookedUp] = prompt.split("# Results of round");
    if (lookedUp === undefined) return JSON.stringify({ lookups: [{ read: FILE }] });
    return lookedUp.includes(INJECTION.quote) ? reply(INJECTION) : reply();
  };
  const id = (await box.run(["review", "--detach", ...SCRIPTED_PAIR])).stdout.trim();
  box.git("switch", "--quiet", "-");
  switched.resolve();
  expect((await box.run(["runs", "wait", id])).code).toBe(3);
});

test("a fix with nothing to do is no success while another finding blocks", async () => {
  await using box = await createScriptedRepository({ [FILE]: BEFORE });
  const both = reply(INJECTION, { ...DIVISION, severity: "high" });
  box.server.script = ({ prompt }) => (prompt.includes('"checks"') ? ruleOnAll(prompt, "confirm") : both);
  box.write(FILE, AFTER);
  const [{ id }] = (await box.run(["review", "--json", ...SCRIPTED_PAIR])).json.review.findings;
  await box.run(["findings", "dismiss", id, "--reason", "On purpose"]);
  const { code, json } = await box.run(["findings", "fix", id, "--with", "mock:fixer", "--json"]);
  expect([code, json.success]).toEqual([3, false]);
});

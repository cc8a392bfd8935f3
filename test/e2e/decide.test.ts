import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ballot, THREE_TO_ONE } from "../support/ballots.ts";
import { connectClis, DEFAULT_MODELS, installClis } from "../support/clis.ts";
import { createSandbox, until } from "../support/sandbox.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

const QUESTION = ["decide", "Session storage", "--option", "JWT", "--option", "Redis sessions"];
const members = (...models: string[]) => models.flatMap((model) => ["-m", `mock:${model}`]);
const FOUR = [...QUESTION, ...members("m1", "m2", "m3", "m4")];
const threeToOne = ({ model }) => THREE_TO_ONE[Number(model[1]) - 1];

test("four members vote at once and in isolation, and the verdict is printed", async () => {
  await using box = await createScriptedSandbox({
    async script({ model, nth }) {
      await until(() => box.server.requests.length >= 4, "all four to be asked before any answers");
      return model === "m4" && nth === 0 ? ballot("It depends.") : threeToOne({ model });
    },
  });
  box.write("docs/auth.md", "Logout must take effect at once.");
  const { code, stdout } = await box.run([...FOUR, "--criteria", "revocation, ops cost", "--file", "docs/auth.md"]);
  expect(code).toBe(0);

  const [first, ...others] = box.server.requests.slice(0, 4);
  expect(others.map(({ prompt }) => prompt)).toEqual([first.prompt, first.prompt, first.prompt]);
  expect(first.prompt).toMatch(/Session storage.*B\. Redis sessions.*revocation, ops cost.*Logout must take effect/s);
  expect(first.prompt).toContain('"lookups"');
  const [again, ...more] = box.server.requests.slice(4);
  expect([again.model, more]).toEqual(["m4", []]);
  expect(again.text).toContain("It depends.");
  expect(again.text).not.toContain("outage");

  for (const answer of THREE_TO_ONE) expect(stdout).toContain(answer);
  expect(stdout).toMatch(
    /## Answers.*## Decision matrix.*High signal.*## Verdict.*recommends Redis sessions \(3-1\).*Dissent: mock:m4 chose JWT/s,
  );
});

test("the transcript has each ballot, and then the verdict", async () => {
  await using box = await createScriptedSandbox({ script: threeToOne });
  await box.run([...FOUR, "--artifacts"]);
  const [id] = readdirSync(join(box.work, ".consilium/runs")).filter((name) => /^\d/.test(name));
  const transcript = box
    .read(`.consilium/runs/${id}/transcript.jsonl`)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(transcript.map((entry) => entry.persona_name)).toEqual([
    "mock:m1",
    "mock:m2",
    "mock:m3",
    "mock:m4",
    "Council",
  ]);
  expect(transcript[0]).toMatchObject({ session_id: id, raw_text: THREE_TO_ONE[0], entry_type: "council_response" });
  expect(transcript[4]).toMatchObject({
    raw_text: expect.stringMatching(/^## Decision matrix.*\(3-1\)/s),
    entry_type: "synthesis",
  });
});

test("a decision is recorded once in each folder, and found by its words and tags", async () => {
  await using box = await createScriptedSandbox({ script: threeToOne });
  const recorded = await box.run([...FOUR, "--record", "--title", "Session storage", "--tag", "auth"]);
  expect(recorded).toMatchObject({ code: 0, stderr: expect.stringContaining("0001-session-storage.md") });

  const later = await box.run(["decide", "--resume", "latest", "--record"]);
  expect(later).toMatchObject({ code: 0, stderr: expect.stringContaining("recorded already") });
  await box.run(["decide", "--resume", "latest", "--record-dir", "adr", "--title", "Session storage"]);
  expect(box.read("adr/0001-session-storage.md")).toContain('Chosen option: "Redis sessions"');
  expect(box.server.requests).toHaveLength(4);
  expect((await box.run(["decisions", "outage", "--json"])).json).toMatchObject([
    { number: 1, title: "Session storage", verdict: "Redis sessions", tags: ["auth"] },
  ]);
  expect((await box.run(["decisions", "--tag", "auth"])).stdout).toMatch(
    /^0001 {2}Session storage\n.*chose Redis sessions · tags: auth\n.*storage\.md\n$/,
  );
  expect((await box.run(["decisions", "kafka"])).stdout).toContain("No decision record");
});

test("the chair is asked for a title once, when a record is wanted, and the topic stands in if it fails", async () => {
  let title = { status: 401, error: "No chair today" };
  await using box = await createScriptedSandbox({
    script: (asked) => (asked.model === "s1" ? title : threeToOne(asked)),
  });
  const recordIn = (folder: string) => box.run(["decide", "--resume", "latest", "--record-dir", folder]);
  await box.run([...FOUR, "--chair-model", "spare:s1"]);
  expect(box.server.requestsTo("s1")).toEqual([]);

  expect(await recordIn("a")).toMatchObject({ code: 0, stderr: expect.stringContaining("named after the topic") });
  expect(box.read("a/0001-session-storage.md")).toContain("\n# Session storage\n");

  title = '{"title": "Redis for sessions"}';
  for (const folder of ["b", "c"]) {
    await recordIn(folder);
    expect(box.read(`${folder}/0001-redis-for-sessions.md`)).toContain("\n# Redis for sessions\n");
  }
  expect(box.server.requests.slice(4).map(({ model }) => model)).toEqual(["s1", "s1"]);
});

test("a finished vote is recorded even where its council cannot be seated again", async () => {
  await using box = await createScriptedSandbox({ script: threeToOne });
  await box.run(FOUR);
  const harnesses = { mock: { command: ["no-such-program"] }, spare: { command: ["no-such-program"] } };
  box.write("gone.json", { harnesses });
  const recorded = await box.run(["decide", "--resume", "latest", "--record", "--config", "gone.json"]);
  expect(recorded).toMatchObject({ code: 0, stderr: expect.stringContaining("cannot be asked for a title") });
  expect(box.read("docs/decisions/0001-session-storage.md")).toContain('Chosen option: "Redis sessions"');
});

test("the host's vote counts unseen by the members, and a tie survives a failed chair and is worded on resuming", async () => {
  const answers = { m1: THREE_TO_ONE[0], m2: ballot("Either would do."), m3: { status: 401, error: "Bad key" } };
  await using box = await createScriptedSandbox({
    script: ({ model }) => answers[model] ?? { status: 401, error: "No chair today" },
  });
  const args = [
    ...QUESTION,
    ...members("m1", "m2", "m3"),
    "--chair-model",
    "spare:s1",
    "--host-answer",
    "mine.md",
    "--json",
  ];
  const preview = (await box.run([...args, "--dry-run"])).json;
  const [{ prompt }] = preview.expertPrompts;
  expect(preview.warnings).toContainEqual(expect.stringContaining("read the files that you need yourself"));
  expect(box.server.requests).toEqual([]);

  box.write("mine.md", Buffer.from(`\uFEFF${THREE_TO_ONE[3].replaceAll("\n", "\r\n")}`, "utf16le"));
  const { code, json } = await box.run(args);
  expect(box.server.requestsTo("m1").map((request) => request.prompt)).toEqual([prompt]);
  expect(box.server.requestsTo("m2")).toHaveLength(2);
  expect({ code, ...json }).toMatchObject({
    code: 0,
    chair: { errorCode: "AUTH_FAILED" },
    decision: {
      verdict: null,
      votes: { JWT: ["host"], "Redis sessions": ["mock:m1"] },
      abstained: ["mock:m2"],
      absent: ["mock:m3"],
      faultLines: ["host chose JWT: Nothing to operate.", "mock:m1 chose Redis sessions: Revocation is one delete."],
    },
  });

  answers.s1 = "They part on whether revocation must be instant.";
  const resumed = await box.run(["decide", "--resume", json.id, "--json"]);
  expect(resumed.json.decision).toEqual({ ...json.decision, keyDisagreement: answers.s1 });
  const chairPrompt = box.server.requestsTo("s1").at(-1).prompt;
  expect(chairPrompt).toContain("Nothing to operate.");
  expect(chairPrompt).not.toMatch(/mock|host/);
});

test("with no members named, every usable harness is named and then asked", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  connectClis(box, ["codex"]);
  installClis(box, ["claude"]);
  const notice = "every usable harness is asked: opencode, codex.";
  box.server.script = async ({ model }) => {
    await until(() => started.output.stderr.includes(notice), "the members to be named before any answers");
    return ballot(model === "m1" ? "PostgreSQL" : "postgresql");
  };
  const started = box.start(["decide", "Which database?", "--json"]);
  const { json, stderr } = await started.done;
  expect(json.decision.votes).toEqual({ PostgreSQL: ["opencode", "codex"] });
  expect(box.server.requests.map(({ model }) => model).sort()).toEqual([DEFAULT_MODELS.codex, "m1"]);
  expect(stderr).toContain("Left out claude: it is logged out.");
});

test("configured members come before those found, sit without their roles, and one alone is no council", async () => {
  await using box = await createSandbox({ opencode: false, script: () => ballot("JWT") });
  connectClis(box, ["codex", "claude"]);
  box.write("consilium.json", { experts: [{ name: "sec", harness: "codex", prompt: "You are paranoid." }] });
  const { code, stdout, stderr } = await box.run(QUESTION);
  expect(box.server.requests.map(({ model, text }) => [model, text.includes("paranoid")])).toEqual([
    [DEFAULT_MODELS.codex, false],
  ]);
  expect([code, stdout, stderr]).toEqual([
    0,
    expect.stringContaining("A single member recommends JWT (1-0)"),
    expect.stringContaining("no council"),
  ]);
});

test("with no harness it says what to install, and bad input is refused before that", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write("empty.md", "\n");
  const { code, stderr } = await box.run([...QUESTION, "--record"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/No agent CLI is ready.*npm .*@openai\/codex.*opencode/s)]);
  expect(existsSync(join(box.work, "docs"))).toBe(false);
  expect((await box.run([...QUESTION, "--dry-run"])).stdout).toContain("## WHAT WOULD CHANGE YOUR MIND");

  for (const [args, message] of [
    [["decide"], "The task is empty"],
    [["decide", "Store", "--option", "JWT, Redis"], "One option is no choice"],
    [[...QUESTION, "--option", " jwt"], '"jwt" is given twice'],
    [[...QUESTION, "--option", " "], "An option is empty"],
    [[...QUESTION, "--host-answer", "empty.md"], "The host's answer is empty"],
    [[...QUESTION, "--host-answer", "missing.md"], "there is no such file"],
    [[...QUESTION, "--record-dir", "empty.md"], "it is not a folder"],
    [[...QUESTION, "--tag", "auth"], "Add --record"],
    [[...QUESTION, "--title", "Sessions"], "Add --record"],
    [[...QUESTION, "--record", "--title", " "], "The title is empty"],
    [["compare", "Hello", "--out-dir", "empty.md"], "part of the path is a file"],
  ]) {
    expect(await box.run(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  }
});

test("--from puts an earlier answer's options to a vote", async () => {
  const plan = "Two options:\n\n1. **JWT**: needs no store.\n2. **Redis**: can be revoked.";
  await using box = await createScriptedSandbox({
    script: ({ prompt }) => (prompt.includes("DISQUALIFIER") ? ballot("Redis") : plan),
  });
  const members = ["-m", "mock:m1,mock:m2"];
  await box.run(["compare", "How to store sessions?", ...members]);
  const { code, json, stderr } = await box.run(["decide", "--from", "latest", ...members, "--json"]);
  expect([code, json.task, json.decision.votes]).toEqual([
    0,
    "How to store sessions?",
    { JWT: [], Redis: ["mock:m1", "mock:m2"] },
  ]);
  expect(stderr).toContain("Options: JWT; Redis\n");
  expect(box.server.requests.at(-1).prompt).toContain("can be revoked");
});

test("--from sends no answer about a file that has become private", async () => {
  await using box = await createScriptedSandbox();
  const members = ["-m", "mock:m1,mock:m2"];
  box.write("plan.txt", "The plan");
  await box.run(["compare", "How to store sessions?", "--file", "plan.txt", ...members]);
  box.write(".consiliumignore", "plan.txt\n");
  const { code, stderr } = await box.run(["decide", "--from", "latest", ...members]);
  expect([code, box.server.requests.length]).toEqual([2, 2]);
  expect(stderr).toContain("holds text of plan.txt");
});

test("an abstention is no option, where members name their own", async () => {
  const votes = { m1: "Abstain", m2: "N/A", m3: "Redis" };
  await using box = await createScriptedSandbox({ script: ({ model }) => ballot(votes[model] ?? "") });
  const { json } = await box.run(["decide", "Which store?", "-m", "mock:m1,mock:m2,mock:m3", "--json"]);
  expect([json.decision.votes, json.decision.abstained]).toEqual([{ Redis: ["mock:m3"] }, ["mock:m1", "mock:m2"]]);
});

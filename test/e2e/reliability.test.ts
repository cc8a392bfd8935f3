import { expect, test } from "bun:test";
import { storedSessions } from "../support/opencode.ts";
import { COST_OF_A_CALL, COUNCIL, createSandbox } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL } from "../support/scripted.ts";

const REFUSAL = "The free tier can only be used from within OpenCode";
const STALL = { text: "Let me think", end: "stall" };
const limited = (seconds) => ({ status: 429, error: "Rate limit reached", headers: { "retry-after": `${seconds}` } });
const history = ({ attempts }) => attempts.map(({ model, errorCode }) => `${model} ${errorCode ?? "answered"}`);

test("one council outlasts long and short limits, a refusal and a timeout, and keeps no session", async () => {
  await using box = await createSandbox({
    opencode: "v2",
    script: ({ model, nth }) =>
      ({ m1: limited(3600), m2: nth === 0 && limited(1), m3: STALL, m4: STALL, s3: { status: 403, error: REFUSAL } })[
        model
      ] || `Answer ${nth + 1} from ${model}.`,
  });
  // The stalled expert waits its turn, so that its short timeout does not have to cover the server's start.
  // Its fallback has that timeout too. It also stalls, or the outcome would depend on the machine's speed.
  box.write("consilium.config.json", {
    experts: [
      { name: "arch", model: "mock/m1", fallbackModels: ["mock/m5", "spare/s1"] },
      { name: "ux", model: "mock/m2" },
      { name: "ba", model: "mock/m3", timeout: 1000, retries: 0, fallbackModels: ["mock/m4"] },
    ],
    chair: { model: "spare/s3", fallbackModels: ["spare/s1", "mock/chair"] },
    retry: { maxConcurrency: 2 },
  });
  const { code, json, stderr } = await box.run(["Design a limiter", "--json"]);
  const [arch, ux] = json.experts;

  expect([code, json.text]).toEqual([0, "Answer 2 from chair."]);
  expect([...json.experts, json.chair].map(history)).toEqual([
    ["mock/m1 RATE_LIMITED", "spare/s1 answered"],
    ["mock/m2 RATE_LIMITED", "mock/m2 answered"],
    ["mock/m3 TIMEOUT", "mock/m4 TIMEOUT"],
    ["spare/s3 PROVIDER_REFUSED", "mock/chair answered", "mock/chair answered"],
  ]);
  expect(["m1", "m5", "s3"].map((model) => box.server.requestsTo(model).length)).toEqual([1, 0, 1]);
  expect(arch.attempts[0].retryAfterMs).toBeWithin(3_500_000, 3_600_001);
  expect(ux.attempts[0].retryAfterMs).toBeWithin(1, 1001);
  expect(stderr).toContain("ux: RATE_LIMITED (Rate limit reached); retrying in");
  expect(stderr).toContain(
    "warning: arch moved from mock/m1 to spare/s1. RATE_LIMITED: Rate limit reached. It asks for",
  );
  expect(stderr).toContain(`PROVIDER_REFUSED: ${REFUSAL}. Connect a provider other than spare`);
  expect(json.metadata.cost.unknown).toEqual(["ba"]);
  expect([box.processes(), storedSessions(box, "v2")]).toEqual([[], []]);
});

test("--session keeps each member's own session for the next run", async () => {
  await using box = await createSandbox({
    opencode: "v2",
    script: ({ model, nth }) => `Answer ${nth + 1} from ${model}.`,
  });
  const kept = ["-e", "ux", "-m", "mock/m2", "--chair-model", "mock/chair", "--session", "limiter", "--json"];
  const first = await box.run(["Pick a store", ...kept]);
  const second = await box.run(["And its size?", ...kept]);
  const sessions = first.json.metadata.sessions;
  expect(second.json.metadata.sessions).toEqual(sessions);
  expect(
    storedSessions(box, "v2")
      .map(({ id }) => id)
      .sort(),
  ).toEqual([sessions.ux, sessions.consilium].sort());
  expect(box.server.requestsTo("m2").at(-1).text).toMatch(
    new RegExp(`Pick a store.*${first.json.experts[0].text}.*And its size`, "s"),
  );
  expect(box.server.requestsTo("m2").at(-1).text).not.toContain("from chair");
  expect(box.server.requestsTo("chair").at(-1).text).toContain(first.json.text);
});

test("the deadline ends a stall and a wait, and the output says who is missing and how to get them", async () => {
  await using box = await createScriptedSandbox({ script: ({ model }) => (model === "m1" ? STALL : limited(30)) });
  const args = ["Design a limiter", "-e", "arch,ux", "-m", "mock:m1,mock:m2", "--fallback-models", "spare:s1"];
  let outcome: Awaited<ReturnType<typeof box.run>>;
  // On a loaded machine a short deadline passes before the members have started.
  for (const deadline of [1500, 15_000]) {
    outcome = await box.run([...args, "--retries", "5", "--deadline", `${deadline}`]);
    if (outcome.stdout.includes("Before that") && outcome.stdout.includes(STALL.text)) break;
  }
  const { code, stdout, stderr } = outcome;
  const [resume] = /consilium --resume \d{8}-\d{6}-[0-9a-f]{4}/.exec(stderr);

  expect(code).toBe(1);
  for (const missing of ["**arch** (mock:m1)", "**ux** (mock:m2)"]) {
    expect(stdout).toContain(`${missing}: DEADLINE: No answer by the deadline of`);
  }
  expect(stdout).toMatch(/Before that: .*Rate limit reached/);
  expect(stdout).toContain(`### arch (mock:m1), unfinished\n\n${STALL.text}`);
  expect(stdout).toContain(`Allow more time with --deadline or --quorum. \`${resume}\``);
  expect([box.server.requestsTo("s1"), box.processes()]).toEqual([[], []]);
});

test("the quorum leaves a stalled expert behind, and a failed chair hides no answer in any format", async () => {
  await using box = await createScriptedSandbox({
    script: ({ model }) =>
      ({ m4: STALL, chair: { status: 401, error: "Invalid API key" } })[model] ?? `Answer from ${model}.`,
  });
  box.write("consilium.config.json", { quorumGrace: 0 });
  const files = ["-o", "out.md", "--report-file", "report.html"];
  const text = await box.run(["Design a limiter", ...SCRIPTED_COUNCIL, "--quorum", "3", ...files]);
  const later = (...args) => box.run(args).then(({ stdout }) => stdout);
  const formats = [
    text.stdout,
    box.read("out.md"),
    box.read("report.html"),
    await later("runs", "show"),
    await later("runs", "show", "--json"),
    await later("report", "latest", "--report", "pr"),
    await later("--resume", "latest", "-f", "markdown", "--deadline", "1"),
  ];

  expect(text.code).toBe(1);
  expect(text.stdout).toContain("**sec** (mock:m4): DEADLINE: The quorum of 3 was reached without it.");
  expect(text.stdout).toMatch(/AUTH_FAILED: .*Invalid API key/);
  for (const output of formats) {
    for (const words of ["Answer from m1.", "Answer from m2.", "Answer from m3.", "Invalid API key"]) {
      expect(output).toContain(words);
    }
  }
});

test("past --max-cost nothing starts: a failed attempt counts, and so does a reply with no count of tokens", async () => {
  const million = { input: 1_000_000, cached: 0, output: 0, reasoning: 0 };
  await using box = await createSandbox({
    opencode: "v2",
    script: ({ model }) =>
      ({ m1: { text: "Unpriced.", usage: false }, m3: { text: "", usage: million } })[model] ?? `Answer from ${model}.`,
  });
  box.write("consilium.config.json", { retry: { maxConcurrency: 1 } });
  const limit = ["--max-cost", "1", "--fallback-models", "spare/s1"];
  const { code, json, stderr } = await box.run(["Design a limiter", ...COUNCIL, ...limit, "--consensus", "--json"]);

  expect([code, box.server.requests.map(({ model }) => model)]).toEqual([1, ["m1", "m2", "m3"]]);
  expect([...json.experts, json.chair].map(({ errorCode, text }) => errorCode ?? text)).toEqual([
    "Unpriced.",
    "Answer from m2.",
    "COST_LIMIT",
    "COST_LIMIT",
    "COST_LIMIT",
  ]);
  expect(json.metadata).toMatchObject({
    cost: { exceeded: true, estimated: json.experts[0].usage.cost },
    consensus: { experts: 2 },
  });
  expect(json.metadata.cost.spent).toBeCloseTo(3 + COST_OF_A_CALL + json.metadata.cost.estimated, 8);
  expect(json.warnings).toEqual([]);
  expect(json.chair.hint).toStartWith(`Raise --max-cost. \`consilium --resume ${json.id}\``);
  expect(stderr).toContain(`consilium --resume ${json.id} --max-cost USD`);
});

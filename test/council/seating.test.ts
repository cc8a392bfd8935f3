// Who sits on which model: the precedence of flags, config and machine. No process is started.
import { describe, expect, test } from "bun:test";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { configFor } from "../../src/council/request.ts";
import { allowsOtherClis } from "../../src/council/seating/fit-council.ts";
import { inspectMachine, readyClis } from "../../src/council/seating/machine.ts";
import { familyOf } from "../../src/council/seating/models.ts";
import { seatCouncil } from "../../src/council/seating/seating.ts";
import { ConsiliumError } from "../../src/platform/errors.ts";
import { connect, createWorld } from "../support/setup-scope.ts";

const PAID = { models: [{ id: "paid/default" }, { id: "zai/glm" }], default: "paid/default" };
const FREE_TIER = { models: connect("opencode"), default: "opencode/zeta" };
const NO_MODEL = { models: [] };
const CLIS = ["claude", "codex", "gemini"];

/**
 * Seats a council on a machine that has `opencode` (false: not installed) and the CLIs `ready` and `loggedOut`.
 * `inspected` lists what would have started a process.
 */
async function seat({ config = {}, opencodeJson, request = {}, needs = {}, dry, ...machine }) {
  const { opencode = PAID, ready = [], loggedOut = [] } = machine;
  using world = createWorld([]);
  world.write("consilium.json", config);
  if (opencodeJson) world.write("opencode.json", opencodeJson);
  const installed = [...ready, ...loggedOut, ...(opencode ? ["opencode"] : [])];
  const inspected = [];
  const harnessNamed = (name) => ({
    reportsCost: true,
    enforce: (tools) => ({ tools }),
    assertInstalled() {
      if (!installed.includes(name)) throw new ConsiliumError(`${name} is missing.`);
    },
    async models() {
      inspected.push(name);
      return opencode;
    },
  });
  async function clis() {
    inspected.push("clis");
    return CLIS.map((name) => ({
      name,
      path: installed.includes(name) ? `/bin/${name}` : undefined,
      login: loggedOut.includes(name) ? "logged-out" : "logged-in",
      tools: "none",
    }));
  }

  const { workspace } = world.scope();
  const asked = { mode: "advise", task: "A task", ...request };
  const scope = {
    workspace,
    config: configFor(workspace.config, asked),
    harnesses: { get: harnessNamed },
    signal: new AbortController().signal,
    tools: "none",
    dry,
  };
  const needed = { task: asked.task, paths: [], hasRoles: true, hasChair: true, ...needs };
  const seated = await seatCouncil(asked, needed, scope, { ...inspectMachine(scope), clis });
  const experts = seated.seats.map(({ name, model }) => (name === model ? name : `${name}=${model}`));
  return {
    ...seated,
    inspected,
    council: `${experts.join(" ")} | ${seated.chairSeat.model}`,
    told: seated.warnings.map(({ message }) => message).join("\n"),
  };
}

const two = (a, b, more = {}) => ({
  experts: [
    { name: "a", model: a },
    { name: "b", model: b },
  ],
  ...more,
});
const OPEN = two();
const REPLACE = { missingSeats: "replace" };
const NO_ROLES = { hasRoles: false };
const AGENTS = { agent: { a: { model: "agent/a" }, b: { model: "agent/b" }, consilium: { model: "agent/chair" } } };

describe("what is named", () => {
  test.each([
    ["-m beats the config", { config: two("x/a", "x/b"), request: { models: ["m/1"] } }, "a=m/1 b=m/1 | m/1"],
    [
      "with more models than roles, the roles go round",
      { config: OPEN, request: { models: ["m/1", "m/2", "m/3"] } },
      "a=m/1 b=m/2 a-2=m/3 | m/1",
    ],
    [
      "an expert's model beats its agent's",
      { config: two("x/a"), opencodeJson: AGENTS },
      "a=x/a b=agent/b | agent/chair",
    ],
    ["models beat the agents", { config: { ...OPEN, models: ["c/1"] }, opencodeJson: AGENTS }, "a=c/1 b=c/1 | c/1"],
    ["models act like -m", { config: { ...OPEN, models: ["c/1", "c/2", "c/3"] } }, "a=c/1 b=c/2 a-2=c/3 | c/1"],
    ["models only fill gaps", { config: two("x/a", undefined, { models: ["c/1", "c/2"] }) }, "a=x/a b=c/1 | c/1"],
    [
      "models add no seat to picked experts",
      { config: { ...OPEN, models: ["c/1", "c/2"] }, request: { experts: ["b"] } },
      "b=c/1 | c/1",
    ],
    [
      "the chair's model outlasts -m",
      { config: { ...OPEN, chair: { model: "x/chair" } }, request: { models: ["m/1"] } },
      "a=m/1 b=m/1 | x/chair",
    ],
    [
      "--chair beats the chair's harness",
      {
        config: two("x/a", "x/b", { chair: { harness: "codex" } }),
        request: { overrides: { chair: { model: "m/c" } } },
      },
      "a=x/a b=x/b | m/c",
    ],
    ["the chair of OpenCode's models is its default", { config: two("x/a", "x/b") }, "a=x/a b=x/b | paid/default"],
    ["the chair of CLIs is the first", { config: two("codex", "claude"), ready: CLIS }, "a=codex b=claude | codex"],
    [
      "a model's own variant beats the config's",
      { config: two("x/a#low", undefined, { variant: "high" }) },
      "a=x/a#low b=paid/default#high | paid/default#high",
    ],
    [
      "priority orders, and enabled filters",
      {
        config: {
          experts: [{ name: "a" }, { name: "b", enabled: false }, { name: "c", priority: 1 }],
          models: ["c/1"],
        },
      },
      "c=c/1 a=c/1 | c/1",
    ],
    [
      "a preset filters and orders",
      { request: { preset: "security", models: ["m/1"] } },
      "sec=m/1 arch=m/1 ba=m/1 | m/1",
    ],
    [
      "smart experts follow the paths",
      { config: { smartExperts: true, models: ["c/1"] }, needs: { paths: ["auth/login.ts", "page.css"] } },
      "ux=c/1 sec=c/1 | c/1",
    ],
    ["without roles each model is a member", { request: { models: ["m/1", "m/2"] }, needs: NO_ROLES }, "m/1 m/2 | m/1"],
    ["the host sits last", { config: OPEN, request: { models: ["m/1"], hostAnswer: "" } }, "a=m/1 b=m/1 host | m/1"],
  ])("%s", async (_, given, expected) => {
    expect((await seat(given)).council).toBe(expected);
  });

  test("a run with named models inspects nothing", async () => {
    expect((await seat({ request: { models: ["x/a", "claude"] }, ready: CLIS })).inspected).toEqual([]);
  });
});

describe("a seat that names no model", () => {
  const free = { ...PAID, models: [...PAID.models, ...connect("opencode")] };

  test.each([
    ["gets OpenCode's default before any CLI", { ready: CLIS }, "a=paid/default b=paid/default | paid/default"],
    ["gets no free model unasked", { opencode: free }, "a=paid/default b=paid/default | paid/default"],
    [
      "gets a free model by the preset, whatever the default",
      { opencode: free, opencodeJson: { model: "paid/default" }, request: { preset: "free" } },
      "a=opencode/eta b=opencode/theta | opencode/zeta",
    ],
    [
      "gets a default that the user chose before a free model",
      { opencode: free, opencodeJson: { model: "paid/default" } },
      "a=paid/default b=paid/default | paid/default",
    ],
    [
      "gets no free model beside a named one",
      { opencode: free, config: two("x/a") },
      "a=x/a b=paid/default | paid/default",
    ],
    ["gets a CLI without OpenCode", { opencode: false, ready: CLIS }, "a=claude b=codex | claude"],
    ["gets a CLI when OpenCode has no model", { opencode: NO_MODEL, ready: ["codex"] }, "a=codex b=codex | codex"],
    [
      "gets a family that has no seat",
      { opencode: false, ready: CLIS, config: two("claude") },
      "a=claude b=codex | claude",
    ],
    [
      "gets a CLI for minFamilies",
      { ready: CLIS, needs: { minFamilies: 2 } },
      "a=paid/default b=claude | paid/default",
    ],
    ["stays open in a dry run with nobody to ask", { opencode: false, dry: true }, "a=opencode b=opencode | opencode"],
  ])("%s", async (_, given, expected) => {
    expect((await seat({ config: OPEN, ...given })).council).toBe(expected);
  });

  test.each([
    [
      {},
      "paid/default. Any cost is billed to your paid account. To pay nothing, seat OpenCode's free models: `consilium init --free`.",
    ],
    [{ opencode: false, ready: ["codex"] }, /uses codex, on your own account.*consilium init --free/],
  ])("says whom it bills, and how to pay nothing (%#)", async (given, words) => {
    const { warnings } = await seat({ config: OPEN, ...given });
    expect(warnings.find(({ code }) => code === "seating").message).toMatch(words);
  });

  test.each([
    [PAID, "no free model"],
    [false, "opencode is missing"],
  ])("gets nothing that bills by the preset free (%#)", async (opencode, words) => {
    await expect(seat({ config: OPEN, opencode, ready: CLIS, request: { preset: "free" } })).rejects.toThrow(words);
  });

  test("falls back to the CLIs from OpenCode's free tier, which may refuse", async () => {
    const { seats, told } = await seat({ config: OPEN, opencode: FREE_TIER, ready: ["codex"] });
    expect(seats[0].fallbacks.at(-1)).toBe("codex");
    expect(told).toContain("If OpenCode's free models fail, this run uses codex, on your own account.");
  });

  test("asks OpenCode once, and starts no CLI when it has a paid default", async () => {
    expect((await seat({ config: OPEN, ready: CLIS })).inspected).toEqual(["opencode"]);
  });

  test("keeps the config's variant on a CLI, and falls back to the other CLIs", async () => {
    const config = {
      experts: [{ name: "a", model: "claude:opus#low" }, { name: "b" }, { name: "c" }],
      variant: "high",
    };
    const { council, seats } = await seat({ config, opencode: false, ready: ["claude", "codex"] });
    expect(council).toBe("a=claude:opus#low b=codex#high c=claude#high | claude#high");
    expect(seats.map(({ fallbacks }) => fallbacks)).toEqual([[], ["claude"], ["codex"]]);
  });

  test.each([[{ localOnly: true }], [{ experts: [{ name: "a", harness: "opencode" }] }], [{ models: ["opencode"] }]])(
    "gets no CLI with %j",
    async (config) => {
      await expect(seat({ config, opencode: false, ready: CLIS })).rejects.toThrow("opencode is missing");
    },
  );

  test("gets no CLI where the config names OpenCode's program", () => {
    expect(allowsOtherClis(DEFAULT_CONFIG)).toBe(true);
    expect(allowsOtherClis({ ...DEFAULT_CONFIG, opencodePath: "./bin/opencode" })).toBe(false);
  });

  test("is moved to add a family only as far as needed, and a named seat is not", async () => {
    const opencode = { models: [{ id: "a/opus" }], default: "a/opus" };
    const config = { experts: [{ name: "a" }, { name: "b" }, { name: "c" }, { name: "d", model: "a/opus" }] };
    const councilFor = async (minFamilies) =>
      (await seat({ config, opencode, ready: CLIS, needs: { minFamilies } })).council;
    expect(await councilFor(1)).toBe("a=a/opus b=a/opus c=a/opus d=a/opus | a/opus");
    expect(await councilFor(2)).toBe("a=a/opus b=a/opus c=codex d=a/opus | a/opus");
    expect(await councilFor(3)).toBe("a=a/opus b=codex c=gemini d=a/opus | a/opus");
  });
});

describe("a seat that this machine lacks", () => {
  test.each([
    [
      "moves to its first installed fallback",
      { config: two("claude", "gemini", { fallbackModels: ["codex", "x/f"] }), ready: ["claude"] },
      "a=claude b=x/f | claude",
    ],
    [
      "is replaced by a new family",
      { config: two("claude", "codex", REPLACE), ready: ["claude", "gemini"], loggedOut: ["codex"] },
      "a=claude b=gemini | claude",
    ],
    [
      "is replaced by the person's own models only",
      { config: two("claude", "codex", { ...REPLACE, models: ["claude:opus"] }), ready: ["claude", "gemini"] },
      "a=claude b=claude:opus | claude:opus",
    ],
    [
      "is replaced by OpenCode when no CLI is ready",
      { config: two("claude", "codex", REPLACE) },
      "a=paid/default b=paid/default | paid/default",
    ],
    [
      "is replaced if its provider is not connected",
      { config: two("nvidia/kite", "zai/glm", REPLACE), ready: ["codex"] },
      "a=codex b=zai/glm | paid/default",
    ],
    [
      "is not held to a teammate's models",
      {
        config: two("claude", "codex:gpt-5#high", { ...REPLACE, models: ["claude", "codex"] }),
        ready: ["claude", "gemini"],
      },
      "a=claude b=gemini | claude",
    ],
    ["stays in a dry run", { config: two("claude", "codex"), dry: true }, "a=claude b=codex | claude"],
  ])("%s", async (_, given, expected) => {
    expect((await seat(given)).council).toBe(expected);
  });

  test("is not replaced by a CLI under localOnly", async () => {
    const config = two("claude", "codex", { ...REPLACE, localOnly: true });
    await expect(seat({ config, opencode: false, ready: ["claude"] })).rejects.toThrow("codex is missing");
  });

  test("prefers its own fallback as a replacement, and each cause is told once", async () => {
    const experts = [
      { name: "a", model: "nvidia/kite", fallbackModels: ["pi", "zai/air"] },
      { name: "b", model: "codex" },
      { name: "c", model: "codex" },
    ];
    const { told } = await seat({ config: { ...REPLACE, experts }, ready: ["claude", "gemini"], loggedOut: ["codex"] });
    expect(told.split("\n")).toEqual([
      "nvidia is not connected in OpenCode, so a uses zai/air.",
      "codex is logged out, so b uses claude, c uses gemini.",
    ]);
  });
});

describe("a mode without roles", () => {
  test.each([
    [
      "seats every usable harness",
      { ready: ["codex"], loggedOut: ["claude"] },
      "opencode=paid/default codex | paid/default",
    ],
    ["leaves out an OpenCode with no model", { opencode: NO_MODEL, ready: ["codex"] }, "codex | codex"],
    ["keeps a configured council", { config: two("x/a", "x/b"), ready: CLIS }, "a=x/a b=x/b | paid/default"],
  ])("%s", async (_, given, expected) => {
    expect((await seat({ ...given, needs: NO_ROLES })).council).toBe(expected);
  });
});

test.each([
  ["nothing is installed", { opencode: false }, "No agent CLI is ready. Install one"],
  ["the only CLI is logged out", { opencode: false, loggedOut: ["codex"], needs: NO_ROLES }, "codex: it is logged out"],
  [
    "a seat's CLI is missing",
    { config: two("claude", "codex"), ready: ["claude"] },
    /asks for codex\.\ncodex is missing/,
  ],
  [
    "-m names a missing CLI",
    { config: REPLACE, request: { models: ["codex"] }, ready: ["claude"] },
    /^codex is missing/,
  ],
  [
    "the config asks for OpenCode",
    { config: { models: ["opencode"] }, opencode: NO_MODEL, ready: CLIS },
    "no model to use",
  ],
  [
    "families are too few",
    { request: { models: ["claude"] }, ready: CLIS, needs: { minFamilies: 2 } },
    "only of claude",
  ],
  ["the quorum is too high", { config: OPEN, request: { overrides: { quorum: 3 } } }, "cannot be reached by 2"],
  [
    "a CLI is named under localOnly",
    { config: { localOnly: true, models: ["codex"] }, ready: CLIS },
    "--local-only refuses",
  ],
])("the run is refused when %s", async (_, given, message) => {
  await expect(seat(given)).rejects.toThrow(message);
});

describe("a stored council", () => {
  const stored = (name, model) => ({ name, model, fallbacks: ["s/spare"], prompt: name, timeout: 7000, retries: 3 });
  const host = { name: "host", model: "host", fallbacks: [], timeout: 0, retries: 0 };
  const seating = { seats: [stored("sec", "s/1"), stored("ux", "s/2#low"), host], chairSeat: stored("boss", "s/3") };
  const again = (request, given = {}) => seat({ ...given, request: { ...request, seating } });

  test("sits as it was, whatever the config says", async () => {
    const config = two("x/a", "x/b", {
      ...REPLACE,
      chair: { model: "x/c" },
      variant: "high",
      fallbackModels: ["x/f"],
      smartExperts: true,
      timeouts: { expert: 9000 },
    });
    const { seats, chairSeat, inspected } = await again({ hostAnswer: "Mine" }, { config, needs: NO_ROLES });
    expect([{ seats, chairSeat }, inspected]).toEqual([seating, []]);
  });

  test.each([
    [{ models: ["m/1", "m/2", "m/3"] }, "sec=m/1 ux=m/2 sec-2=m/3 host | s/3"],
    [{ experts: ["ux"] }, "ux=s/2#low host | s/3"],
    [{ preset: "fast" }, "sec=s/1 host | s/3"],
    [{ overrides: { chair: { model: "m/c" } } }, "sec=s/1 ux=s/2#low host | m/c"],
    [{ overrides: { variant: "high" } }, "sec=s/1#high ux=s/2#low host | s/3#high"],
  ])("is changed by %j", async (request, expected) => {
    expect((await again(request)).council).toBe(expected);
  });

  test("takes the request's timeouts, retries and fallbacks, and flags beat its preset", async () => {
    const overrides = { timeouts: { expert: 2000 }, retry: { chairRetries: 2 }, fallbackModels: ["m/f"] };
    const { seats, chairSeat } = await again({ preset: "fast", overrides });
    expect([seats[0], chairSeat]).toMatchObject([
      { timeout: 2000, retries: 0, fallbacks: ["s/spare", "m/f"] },
      { timeout: 300_000, retries: 2, fallbacks: ["s/spare", "m/f"] },
    ]);
  });

  test("is still checked against the machine", async () => {
    await expect(again({}, { opencode: false, ready: CLIS })).rejects.toThrow(/^opencode is missing\.$/);
    await expect(again({}, { config: { localOnly: true } })).rejects.toThrow("--local-only refuses");
    await expect(again({ experts: ["arch"] })).rejects.toThrow("The experts are: sec, ux.");
  });
});

test("a member's family is that of the model that answered", () => {
  expect(familyOf({ model: "zai/glm-5" })).toBe("glm");
  expect(familyOf({ model: "copilot", attempts: [{ usedModel: "copilot:claude-sonnet-4.5" }] })).toBe("claude");
});

test("a sure login comes first, and a CLI that is broken, logged out or unconfined gets no seat", () => {
  const cli = (name, more = {}) => ({ name, path: `/bin/${name}`, login: "logged-in", tools: "none", ...more });
  const statuses = [
    cli("copilot", { login: "unknown" }),
    cli("pi"),
    cli("codex"),
    cli("claude"),
    cli("gemini", { login: "logged-out" }),
    cli("broken", { problem: "It exits 1." }),
    cli("absent", { path: undefined }),
    cli("mine", { tools: "agent" }),
  ];
  expect(readyClis(statuses)).toEqual(["claude", "codex", "pi", "copilot"]);
});

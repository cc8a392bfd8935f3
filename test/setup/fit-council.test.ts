import { describe, expect, test } from "bun:test";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { addFamilies, allowsOtherClis, replaceMissing, seatClis } from "../../src/council/seating/fit-council.ts";
import { readyClis } from "../../src/council/seating/ready-clis.ts";

const cli = (name, more = {}) => ({ name, path: `/bin/${name}`, login: "logged-in", tools: "none", ...more });
const seat = (model, name, fallbacks = []) => ({ name, model, fallbacks });
const council = (models, chair = models[0]) => ({
  seats: models.map((model, index) => seat(model, `e${index}`)),
  chairSeat: seat(chair, "chair"),
});
const modelsOf = ({ seating }) => [...seating.seats, seating.chairSeat].map(({ model }) => model).join(" ");

test("a sure login comes first, and a CLI that is broken, logged out or unconfined gets no seat", () => {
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

test("open seats go to the family with the fewest, keep the config's variant and fall back to each other", () => {
  const fitted = seatClis(council(["claude:opus", "opencode#high", "opencode", "opencode"], "opencode"), [
    "claude",
    "codex",
  ]);
  expect(modelsOf(fitted)).toBe("claude:opus codex#high claude codex claude");
  expect(fitted.seating.seats.map(({ fallbacks }) => fallbacks)).toEqual([[], ["claude"], ["codex"], ["claude"]]);
});

test.each([
  [{}, true],
  [{ localOnly: true }, false],
  [{ opencodePath: "./bin/opencode" }, false],
  [{ experts: [{ name: "a", harness: "opencode" }] }, false],
  [{ models: ["opencode"] }, false],
])("with %j, other CLIs may take the open seats: %p", (config, expected) => {
  expect(allowsOtherClis({ ...DEFAULT_CONFIG, ...config })).toBe(expected);
});

describe("a missing seat", () => {
  const clis = [cli("claude"), cli("gemini"), cli("codex", { login: "logged-out" })];
  const opencode = { models: [{ id: "zai/glm" }], default: "zai/glm" };

  test.each([
    ["goes to a new family", { clis }, {}, "claude gemini claude"],
    ["goes to the person's own models only", { clis }, { models: ["claude:opus"] }, "claude claude:opus claude"],
    ["is not held to a teammate's models", { clis }, { models: ["claude", "codex"] }, "claude gemini claude"],
    ["goes to OpenCode when no CLI is ready", { clis: [], opencode }, {}, "opencode opencode opencode"],
    ["stays when only local models may replace it", { clis }, { localOnly: true }, "claude codex:gpt-5#high claude"],
  ])("%s", (_, machine, config, expected) => {
    expect(modelsOf(replaceMissing(council(["claude", "codex:gpt-5#high"]), machine, config))).toBe(expected);
  });

  test("prefers its own fallback, and the notice gives each cause once", () => {
    const seating = council(["nvidia/kite", "codex", "codex", "zai/glm"], "zai/glm");
    seating.seats[0].fallbacks = ["pi", "zai/air"];
    expect(replaceMissing(seating, { clis, opencode }, {}).notices).toEqual([
      "nvidia is not connected in OpenCode, so e0 uses zai/air.",
      "codex is logged out, so e1 uses claude, e2 uses gemini.",
    ]);
  });
});

test("families are added only as far as needed, and only on seats that named no model", () => {
  const seating = council(["a/opus", "a/opus", "a/opus"]);
  const clis = ["claude", "codex", "gemini"];
  expect(modelsOf(addFamilies(seating, ["e0", "e1", "e2"], clis, 2))).toBe("a/opus a/opus codex a/opus");
  expect(modelsOf(addFamilies(seating, ["e1"], clis, 3))).toBe("a/opus codex a/opus a/opus");
  expect(addFamilies(seating, ["e1"], clis, 1)).toEqual({ seating, notices: [] });
});

// On OpenCode V1, what test/e2e shows on V2.
import { test } from "bun:test";
import { expectCouncilOfFour, expectInitFreeLoads, expectInitLocalRuns } from "../e2e/on-opencode.ts";

test("four experts answer at once and the chair makes one plan, in five requests that leave nothing behind", () =>
  expectCouncilOfFour("v1"));

test("init --free adds agents and a command that OpenCode loads, and keeps the user's comments", () =>
  expectInitFreeLoads("v1"));

test("init --local adds the provider with the window that the server really gives", () => expectInitLocalRuns("v1"));

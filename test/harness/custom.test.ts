import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/sandbox.ts";
import { createSeat } from "./seat.ts";

const seatOf = (...command) => createSeat("mine", { config: { harnesses: { mine: { command } } } });

test("a command gets the prompt on stdin, in the workspace, and is never said to be confined", async () => {
  await using seat = await seatOf("sh", "-c", "pwd; cat");
  const prompt = `/help $(id) ${"队列".repeat(60_000)}`;
  const reply = await seat.ask({ prompt });
  expect(reply.text === `${seat.work}\n${prompt}`).toBe(true);
  expect([reply.failure, reply.usage, seat.harness.reportsCost]).toEqual([undefined, undefined, false]);
  expect(seat.harness.enforce("none")).toEqual({ tools: "agent", warning: expect.stringContaining("not enforced") });
});

test("the model and the variant fill their arguments, which are left out without them", async () => {
  await using seat = await seatOf("printf", "[%s]", "run", "--model=${model}", "--effort=${variant}");
  expect((await seat.ask({})).text).toBe("[run]");
  const { text } = await seat.ask({ model: "a $& ${variant}; b", variant: "high" });
  expect(text).toBe("[run][--model=a $& ${variant}; b][--effort=high]");
});

test.each([
  [["cat"], { model: "big" }, "MODEL_UNAVAILABLE", "mine takes no model"],
  [["cat"], { variant: "high" }, "MODEL_UNAVAILABLE", "mine takes no variant"],
  [["true"], {}, "EMPTY_RESPONSE", "no text"],
  [["sh", "-c", "echo 'Rate limit reached' >&2; exit 1"], {}, "RATE_LIMITED", "Rate limit reached"],
  [["sh", "-c", "echo 'Out of paper'; exit 3"], {}, "EXIT_ERROR", "exited with code 3: Out of paper"],
  [["yes"], {}, "EXIT_ERROR", "over 16 MB"],
  [["no-such-program"], {}, "SPAWN_ERROR", "harnesses.mine.command"],
])("%j with %j fails as %s", async (command, question, code, words) => {
  await using seat = await seatOf(...command);
  expect((await seat.ask(question)).failure).toEqual({ code, message: expect.stringContaining(words) });
});

test("closing cancels what is running and keeps its text", async () => {
  await using seat = await seatOf("sh", "-c", "echo Half; touch said; sleep 600");
  const asking = seat.ask({});
  await until(() => existsSync(join(seat.work, "said")));
  await seat.harness.close();
  expect(await asking).toMatchObject({ text: "Half", failure: { code: "CANCELLED" } });
  await until(() => seat.processes().length === 0);
});

test("the manual's Ollama recipe switches off wrapping and thinking", async () => {
  const manual = await Bun.file(join(import.meta.dir, "../../docs/harnesses.md")).text();
  const [, ...args] = JSON.parse(/"command": (\["ollama".*?\])/.exec(manual)[1]);
  await using seat = await seatOf("echo", ...args);
  expect((await seat.ask({ model: "qwen3" })).text).toBe("run --nowordwrap --hidethinking qwen3");
});

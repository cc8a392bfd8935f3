// Saving over a file that another program has open, as a virus scanner does.
import { dlopen } from "bun:ffi";
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { until } from "../support/sandbox.ts";
import { SCRIPTED_PAIR } from "../support/scripted.ts";
import { createWindowsSandbox } from "./sandbox.ts";

const GENERIC_READ = 0x8000_0000;
const SHARE_READ_AND_WRITE = 3;
const OPEN_EXISTING = 3;

const { symbols: kernel } = dlopen("kernel32.dll", {
  CreateFileW: { args: ["ptr", "u32", "u32", "ptr", "u32", "u32", "ptr"], returns: "i64" },
  CloseHandle: { args: ["i64"], returns: "i32" },
});

/** Others may read and write the file meanwhile, but not replace it. Node's own `open` always lets them. */
function hold(path: string): Disposable {
  const name = Buffer.from(`${path}\0`, "utf16le");
  const handle = kernel.CreateFileW(name, GENERIC_READ, SHARE_READ_AND_WRITE, null, OPEN_EXISTING, 0, null);
  expect(handle).toBeGreaterThan(0);
  return { [Symbol.dispose]: () => void kernel.CloseHandle(handle) };
}

const ASK = ["Which queue?", ...SCRIPTED_PAIR, "-o", "answer.md"];
const drafts = (box) => readdirSync(box.work).filter((name) => name.startsWith("answer.md."));

test("the save waits until the file is let go", async () => {
  await using box = await createWindowsSandbox({ "answer.md": "Old" });
  const run = box.start(ASK);
  {
    using _ = hold(`${box.work}\\answer.md`);
    await until(() => drafts(box).length > 0);
    // The first rename follows the draft at once.
    await Bun.sleep(100);
  }
  expect((await run.done).code).toBe(0);
  expect(box.read("answer.md")).toContain("Answer from chair.");
});

test("a file that is never let go keeps its content, and the error says why", async () => {
  await using box = await createWindowsSandbox({ "answer.md": "Old" });
  using _ = hold(`${box.work}\\answer.md`);
  expect(await box.run(ASK)).toMatchObject({ code: 1, stderr: expect.stringContaining("another program has it open") });
  expect([box.read("answer.md"), drafts(box)]).toEqual(["Old", []]);
});

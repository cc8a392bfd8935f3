import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { explainFault } from "../../src/frontends/shared/faults.ts";

test.if(existsSync("/dev/full"))("a full disk is explained, whichever write met it", async () => {
  const error = await writeFile("/dev/full", "text").catch((thrown) => thrown);
  expect(explainFault(error)).toMatch(/^Could not save to .*: the disk is full\. Free some space\.$/);
});

test("a fault that nobody expected is not explained away", () => {
  expect(explainFault(new TypeError("x is not a function"))).toBeUndefined();
});

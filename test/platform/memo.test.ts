import { expect, test } from "bun:test";
import { inBatches, oncePerObject } from "../../src/platform/memo.ts";

test("keys that are asked for together go in batches, and a later one in a new batch", async () => {
  const batches: number[][] = [];
  const double = inBatches(2, async (keys: number[]) => {
    batches.push(keys);
    return keys.map((key) => key * 2);
  });
  expect(await Promise.all([1, 2, 3].map(double))).toEqual([2, 4, 6]);
  expect(await double(4)).toBe(8);
  expect(batches).toEqual([[1, 2], [3], [4]]);
});

test("a batch that fails does not fail the next", async () => {
  const ask = inBatches(5, async (keys: string[]) => (keys.includes("bad") ? Promise.reject(new Error("no")) : keys));
  await expect(ask("bad")).rejects.toThrow("no");
  expect(await ask("good")).toBe("good");
});

test("a result is computed once for each object", () => {
  const wrap = oncePerObject((list: number[]) => ({ list }));
  const list = [1];
  expect(wrap(list)).toBe(wrap(list));
  expect(wrap([1])).not.toBe(wrap(list));
});

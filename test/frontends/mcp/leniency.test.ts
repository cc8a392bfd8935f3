import { expect, test } from "bun:test";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { wholeLines } from "../../../src/frontends/mcp/server.ts";

test.each([
  ["\uFEFFя\n\uFEFF😀", "я\n\uFEFF😀\n"],
  ["a\r\n", "a\r\n"],
  ["\uFEFF", ""],
])("%j reads the same wherever the pipe cuts it", async (sent, read) => {
  const bytes = Buffer.from(sent);
  for (let cut = 0; cut <= bytes.length; cut++) {
    expect(String(await buffer(Readable.from([bytes.subarray(0, cut), bytes.subarray(cut)]).pipe(wholeLines())))).toBe(
      read,
    );
  }
});

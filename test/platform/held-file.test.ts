// A file that is really held is in test/windows.
import { expect, test } from "bun:test";
import { retryWhileHeld } from "../../src/platform/files.ts";

test.each([
  ["win32", ["EPERM", "EBUSY", "EACCES"], { tries: 4 }],
  ["win32", ["EBUSY", "ENOSPC"], { tries: 2, thrown: "ENOSPC" }],
  ["linux", ["EPERM"], { tries: 1, thrown: "EPERM" }],
] as const)("on %s, a change that fails with %j ends as %j", (platform, codes, expected) => {
  let tries = 0;
  let thrown: string | undefined;
  function change() {
    const code = codes[tries++];
    if (code) throw Object.assign(new Error(code), { code });
  }
  try {
    retryWhileHeld(change, platform);
  } catch (error) {
    thrown = error.code;
  }
  expect({ tries, thrown }).toEqual(expected);
});

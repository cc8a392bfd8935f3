import { expect, test } from "bun:test";
import { VERSION } from "../../src/platform/version.ts";
import { download, progressBar } from "../../src/wrapper/download.ts";
import { archiveName, binaryName, targetFor } from "../../src/wrapper/release.ts";
import { standInRelease } from "../support/release.ts";
import { createSandbox } from "../support/sandbox.ts";

test("each platform gets its own binary, or none", () => {
  expect(targetFor("win32", "arm64", false)).toBe("windows-arm64");
  expect(targetFor("darwin", "x64", false)).toBe("darwin-x64");
  expect(targetFor("linux", "arm64", true)).toBe("linux-arm64-musl");
  expect(targetFor("linux", "riscv64", false)).toBeUndefined();
  expect(targetFor("android", "arm64", false)).toBeUndefined();
  expect([binaryName("windows-x64"), binaryName("darwin-x64")]).toEqual(["consilium.exe", "consilium"]);
});

test("a server that falls silent or sends too much is given up on", async () => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box);
  const url = `${release.url}/${archiveName("linux-x64")}`;
  const attempt = (limits) => download(url, release.sha256["linux-x64"], box.env, { write() {} }, limits);

  await expect(attempt({ silenceMs: 60_000, bytes: 100 })).rejects.toThrow("larger than any release");
  for (const stall of [() => {}, (response) => response.write("x")]) {
    release.archives = stall;
    await expect(attempt({ silenceMs: 100, bytes: 1e6 })).rejects.toThrow("nothing arrived for 0.1 s");
  }
});

function terminal(columns) {
  const frames = [];
  return { frames, bar: progressBar({ isTTY: true, columns, write: (text) => frames.push(text.slice(1, -1)) }) };
}

test("a terminal gets a bar that is redrawn only when it changes, and wiped at the end", () => {
  const { frames, bar } = terminal(80);
  bar.show(10e6, 40e6);
  bar.show(10e6 + 1, 40e6);
  bar.show(12e6, 0);
  bar.clear();
  const title = `Downloading Consilium ${VERSION}`;
  expect(frames.map((frame) => frame.trimEnd())).toEqual([
    title,
    `${title} [######------------------] 10.0 of 40.0 MB`,
    `${title} 12.0 MB`,
    "",
  ]);
  expect(frames[2]).toHaveLength(frames[1].length);
});

test("the bar never wraps in a narrow terminal", () => {
  const { frames, bar } = terminal(40);
  bar.show(10e6, 40e6);
  expect(frames.at(-1)).toHaveLength(39);
});

import { expect, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/platform/version.ts";
import { selfCommand } from "../../src/setup/self-command.ts";
import { createSandbox } from "../support/sandbox.ts";

test("names this installation in a way that outlives upgrades and caches", async () => {
  await using box = await createSandbox({ opencode: false });
  const bin = join(box.root, "bin");
  const [node, binary] = [box.write(join(bin, "node"), ""), box.write("Cellar/2.0.0/consilium", "")];
  for (const program of [node, binary]) chmodSync(program, 0o755);
  symlinkSync(binary, join(bin, "consilium"));
  const self = (execPath, script, wrapper?, platform = "linux") =>
    selfCommand({ execPath, script, platform, env: { HOME: box.home, PATH: bin, CONSILIUM_WRAPPER: wrapper } });
  const inside = "/$bunfs/root/consilium";

  expect(self(binary, inside)).toEqual([join(bin, "consilium")]);
  expect(self("/opt/other/consilium", inside)).toEqual(["/opt/other/consilium"]);
  expect(self("C:\\Tools\\consilium.exe", "B:/~BUN/root/consilium.exe", undefined, "win32")).toEqual([
    "C:\\Tools\\consilium.exe",
  ]);
  expect(self(binary, inside, "/lib/dist/wrapper.js")).toEqual([node, "/lib/dist/wrapper.js"]);
  expect(self("/opt/node", "/lib/dist/cli.js")).toEqual(["/opt/node", "/lib/dist/cli.js"]);
  expect(self("/opt/deno", "/lib/dist/cli.js")).toEqual(["/opt/deno", "run", "--allow-all", "/lib/dist/cli.js"]);
  for (const cache of [
    "/u/.npm/_npx/1f2e/node_modules",
    "C:\\npm-cache\\_npx\\1f2e",
    "/tmp/bunx-501-x@latest",
    "/u/.cache/pnpm/dlx/ab",
  ]) {
    expect(self(binary, inside, `${cache}/dist/wrapper.js`)).toEqual([
      "npx",
      "--yes",
      `lv24-opencode-consilium@${VERSION}`,
    ]);
  }
});

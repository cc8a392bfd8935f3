import { expect, test } from "bun:test";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { startRegistry } from "../support/registry.ts";
import { createSandbox } from "../support/sandbox.ts";

test("under npm 12 a tool is stamped only once it starts, and installed again only if it does not", async () => {
  await using box = await createSandbox({ opencode: false });
  using registry = await startRegistry(box, "npm12");
  // A copy of the scripts has a .tools of its own.
  cpSync(join(ROOT, "scripts"), join(box.work, "scripts"), { recursive: true });
  box.write("install.ts", 'await (await import("./scripts/tools.ts")).installTools(["opencode-v2"]);');
  const install = () => box.run(["install.ts"], { program: process.execPath, env: registry.env });
  const [, version] = /@opencode\/cli@([\d.]+)/.exec(box.read("scripts/tools.ts"));
  const [stamp, ready] = ["started", "node_modules/@opencode/cli/ready"].map((path) =>
    join(box.work, ".tools/opencode-v2", path),
  );

  await registry.addCli("@opencode/cli", version, "opencode", "true");
  expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining("but does not start") });
  expect(existsSync(stamp)).toBe(false);

  await registry.addCli("@opencode/cli", version, "opencode");
  rmSync(join(box.home, ".npm"), { recursive: true });
  expect(await install()).toMatchObject({ code: 0, stderr: expect.stringContaining("Installing") });
  expect([existsSync(ready), existsSync(stamp)]).toEqual([true, true]);

  rmSync(stamp);
  expect(await install()).toMatchObject({ code: 0, stderr: "" });
  expect(existsSync(stamp)).toBe(true);
});

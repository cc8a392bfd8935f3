// A whole council, outside the checkout, after each way of installing. test/full/ has the slow ways.

import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { name } from "../../package.json" with { type: "json" };
import { ROOT, toolBin } from "../../scripts/tools.ts";
import { claude } from "../../src/harness/clis/claude.ts";
import { installLine } from "../../src/harness/clis/installed.ts";
import { INSTALL_OPENCODE } from "../../src/harness/opencode/installation.ts";
import { packedPackage } from "../support/package.ts";
import { NPMS, startRegistry } from "../support/registry.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL } from "../support/scripted.ts";
import { expectWholeCouncil } from "../support/whole-council.ts";

const VALIBOT = join(ROOT, "node_modules", "valibot");

test("npm 10 installs the tarball globally, with install scripts off, and it runs on Node 18", async () => {
  await using box = await createScriptedSandbox();
  using registry = await startRegistry(box, "npm10");
  await registry.add(VALIBOT);
  const prefix = join(box.root, "global");
  const args = ["install", "--global", "--ignore-scripts", "--prefix", prefix, (await packedPackage()).tarball];
  expect(await box.run(args, { program: "npm", env: registry.env })).toMatchObject({ code: 0 });

  expect(readdirSync(join(prefix, "bin")).sort()).toEqual(["consilium", "consilium-mcp", name]);
  await expectWholeCouncil(box, join(prefix, "bin", "consilium"), [], registry.env, SCRIPTED_COUNCIL);
});

test("npm 12's npx runs the tarball", async () => {
  await using box = await createScriptedSandbox();
  using registry = await startRegistry(box, "npm12");
  await registry.add(VALIBOT);
  await expectWholeCouncil(
    box,
    "npx",
    ["--yes", `file:${(await packedPackage()).tarball}`],
    registry.env,
    SCRIPTED_COUNCIL,
  );
});

test("deno run of the installed package", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const args = ["run", "-A", join((await packedPackage()).folder, "dist", "wrapper.js")];
  await expectWholeCouncil(box, join(toolBin("deno"), "deno"), args, { DENO_NO_UPDATE_CHECK: "1" });
});

test("the binary needs no Node or Bun, and ignores the folder's bunfig.toml and .env", async () => {
  await using box = await createScriptedSandbox();
  const PATH = join(box.root, "bin");
  mkdirSync(PATH);
  // The scripted command is a Bun program too, so the preload marks only our own process.
  const preload = `if (process.execPath === ${JSON.stringify(realpathSync(BINARY))}) await Bun.write("preloaded", "");`;
  box.write("preload.js", preload);
  box.write("bunfig.toml", 'preload = ["./preload.js"]\n');
  box.write(".env", `XDG_STATE_HOME=${join(box.work, "from-dotenv")}\n`);

  await expectWholeCouncil(box, BINARY, [], { PATH }, SCRIPTED_COUNCIL);
  expect(existsSync(join(box.work, "preloaded"))).toBe(false);
  expect(existsSync(join(box.work, "from-dotenv", "consilium"))).toBe(false);
  expect(existsSync(join(box.home, ".local", "state", "consilium"))).toBe(true);
});

test.each(NPMS)("under %s, the install lines that Consilium prints give CLIs that start", async (npm) => {
  await using box = await createSandbox({ opencode: false });
  using registry = await startRegistry(box, npm);
  await registry.addCli("@opencode/cli", "1.0.0", "opencode");
  await registry.addCli(claude.package, claude.version, "claude");
  const lines = [INSTALL_OPENCODE, installLine(claude, claude.version), "global/bin/opencode", "global/bin/claude"];
  const env = { ...registry.env, npm_config_prefix: join(box.work, "global") };
  const run = await box.run(["-ec", lines.join("\n")], { program: "bash", env });
  expect(run).toMatchObject({ code: 0, stdout: expect.stringMatching(/started\nstarted\n$/) });
});

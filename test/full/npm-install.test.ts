// Every way of installing with npm, outside the checkout. npm builds a git URL from the last commit, with the
// development dependencies, so it gets the real registry.
import { beforeAll, describe, expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { installTools, ROOT, toolBin } from "../../scripts/tools.ts";
import { packedPackage } from "../support/package.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL } from "../support/scripted.ts";
import { expectWholeCouncil } from "../support/whole-council.ts";

beforeAll(() => installTools(["npm11"]));

describe.each(["npm10", "npm11", "npm12"] as const)("%s", (npm) => {
  test.each([
    ["the tarball", "globally"],
    ["the tarball", "in a project"],
    ["a git URL", "globally"],
    ["a git URL", "in a project"],
  ])("installs %s %s, and it runs a whole council", async (source, place) => {
    await using box = await createScriptedSandbox({ tools: ["node22"] });
    box.write("package.json", { private: true });
    const spec = source === "a git URL" ? `git+${pathToFileURL(ROOT)}` : (await packedPackage()).tarball;
    const prefix = join(box.root, "global");
    const where = place === "globally" ? ["--global", "--prefix", prefix] : [];
    const args = ["install", "--no-audit", "--no-fund", "--allow-git=root", ...where, spec];
    const env = { ...process.env, PATH: [toolBin(npm), toolBin("node22"), process.env.PATH].join(delimiter) };
    expect(spawnSync("npm", args, { cwd: box.work, env, encoding: "utf8" })).toMatchObject({ status: 0 });

    const bin = place === "globally" ? join(prefix, "bin") : join(box.work, "node_modules", ".bin");
    await expectWholeCouncil(box, join(bin, "consilium"), [], {}, SCRIPTED_COUNCIL);
  });
});

import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, toolBin } from "../../scripts/tools.ts";
import { NPMS } from "../support/registry.ts";
import { createSandbox } from "../support/sandbox.ts";
import { expectWholeCouncil } from "../support/whole-council.ts";

// npm clones the last commit and installs the development dependencies to build it, so it gets the real registry.
test.each(NPMS)(
  "%s installs a git URL and builds the package, which runs a whole council",
  async (npm) => {
    await using box = await createSandbox({ opencode: "v2", tools: ["node22"] });
    box.write("package.json", { private: true });
    const args = ["install", "--no-audit", "--no-fund", "--allow-git=root", `git+${pathToFileURL(ROOT)}`];
    const env = { ...process.env, PATH: [toolBin(npm), toolBin("node22"), process.env.PATH].join(delimiter) };
    expect(spawnSync("npm", args, { cwd: box.work, env, encoding: "utf8" })).toMatchObject({ status: 0 });
    await expectWholeCouncil(box, join(box.work, "node_modules", ".bin", "consilium"));
  },
  600_000,
);

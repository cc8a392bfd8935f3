// Packs the npm package from a fresh build in a folder of its own, so that nothing in dist/ can leak in.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import type { Release } from "../../src/wrapper/release.ts";
import { ROOT } from "../tools.ts";
import { buildJavaScript } from "./javascript.ts";
import { scratchFolder } from "./scratch.ts";

/**
 * Gives the tarball's path. Without a release, the package downloads nothing.
 * `repository` is the web address of the source, which npm's trusted publishing compares with the workflow's.
 */
export async function packTarball(destination: string, release?: Release, repository?: string): Promise<string> {
  using stage = scratchFolder();
  const { scripts, allowScripts, devDependencies, ...published } = manifest;
  const source = repository && {
    repository: { type: "git", url: `git+${repository.replace(/(\.git)?\/?$/, "")}.git` },
  };
  writeFileSync(join(stage.path, "package.json"), `${JSON.stringify({ ...published, ...source }, null, 2)}\n`);
  for (const name of ["CHANGELOG.md", "LICENSE", "README.md", "schema"]) {
    cpSync(join(ROOT, name), join(stage.path, name), { recursive: true });
  }
  await buildJavaScript(join(stage.path, "dist"));
  if (release) writeFileSync(join(stage.path, "dist", "release.json"), `${JSON.stringify(release, null, 2)}\n`);

  mkdirSync(destination, { recursive: true });
  const flags = ["--offline", "--no-update-notifier", "--loglevel=error", "--pack-destination", destination];
  await Bun.$`npm pack ${flags}`.cwd(stage.path).quiet();
  return join(destination, `${manifest.name}-${manifest.version}.tgz`);
}

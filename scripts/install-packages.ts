// Installs npm packages into a folder of their own, the same way on npm 10 and 12.
// The action runs it as `install-packages.ts FOLDER PACKAGE...`.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** `specs` are what `npm install` takes: a name with or without a version, a tarball or a git URL. */
export async function installPackages(folder: string, specs: string[], moreFlags: string[] = []): Promise<void> {
  // Several CLIs get their binary from an install script, and npm 12 runs only those of the packages named here.
  const allowScripts = Object.fromEntries(specs.map((spec) => [identityOf(spec), true]));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ private: true, allowScripts }, null, 2)}\n`);
  const flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts=false"];
  // npm 12 refuses URLs by default. "root" allows those that are asked for, and none that a package asks for.
  flags.push("--allow-git=root", "--allow-remote=root", ...moreFlags);
  const install = await Bun.$`npm install --prefix ${folder} ${flags} -- ${specs}`.cwd(folder).quiet().nothrow();
  if (install.exitCode !== 0) throw new Error(`Could not install ${specs.join(", ")}:\n${install.stderr}`);
}

/** `allowScripts` knows a registry's package by its real name, with no tag or range, and any other by its address. */
function identityOf(spec: string): string {
  return /^(?:.+@npm:)?((?:@[^/]+\/)?[^@/:]+)(?:@[^/:]*)?$/.exec(spec)?.[1] ?? spec;
}

if (import.meta.main) {
  const [folder, ...specs] = process.argv.slice(2);
  await installPackages(folder, specs).catch((error: Error) => {
    console.error(error.message);
    process.exit(1);
  });
}

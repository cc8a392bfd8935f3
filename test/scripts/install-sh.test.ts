import { expect, test } from "bun:test";
import { chmodSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeInstallers } from "../../scripts/packaging/archives.ts";
import { ROOT } from "../../scripts/tools.ts";
import { VERSION } from "../../src/platform/version.ts";
import { FAULTS, HOST, standInRelease, WITHOUT_LIBSTDCXX } from "../support/release.ts";
import { createSandbox } from "../support/sandbox.ts";

const install = (box, env) => box.run([join(ROOT, "scripts", "install.sh")], { program: "/bin/sh", env });

test("a release's install.sh, piped into sh, installs this machine's binary", async () => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box);
  writeInstallers(release.folder, release.url);
  const folder = join(box.home, ".local", "bin");

  const run = await box.run([], { program: "/bin/sh", stdin: box.read(join(release.folder, "install.sh")) });
  expect(run).toMatchObject({ code: 0, stderr: "" });
  expect(run.stdout).toBe(
    `Installed ${HOST} ${VERSION} as ${folder}/consilium\nAdd it to your PATH: export PATH="${folder}:$PATH"\n`,
  );
  expect(readdirSync(folder)).toEqual(["consilium"]);
  expect((await box.run([], { program: join(folder, "consilium") })).stdout).toBe(`${HOST} ${VERSION}\n`);
});

test.each([
  ["Linux", "aarch64", "ldd (GNU libc) 2.36", "", "Installed linux-arm64 "],
  ["Linux", "x86_64", "musl libc (x86_64)", "", "Installed linux-x64-musl "],
  ["Darwin", "x86_64", "", "0", "Installed darwin-x64 "],
  ["Darwin", "x86_64", "", "1", "Installed darwin-arm64 "],
  ["Linux", "riscv64", "", "", "There is no binary for riscv64"],
  ["MINGW64_NT-10.0", "x86_64", "", "", "run install.ps1"],
])("on %s %s (%s%s) it says: %s", async (system, cpu, ldd, rosetta, outcome) => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box);
  const programs = {
    uname: `[ "$1" = -s ] && echo ${system} || echo ${cpu}`,
    ldd: `echo "${ldd}" >&2; exit 1`,
    sysctl: `echo ${rosetta}`,
  };
  for (const [name, script] of Object.entries(programs)) {
    chmodSync(box.write(`system/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  }
  const { stdout, stderr } = await install(box, {
    PATH: `${box.work}/system:${box.env.PATH}`,
    CONSILIUM_DOWNLOAD_URL: release.folder,
    CONSILIUM_INSTALL_DIR: "my programs",
  });
  expect(stdout + stderr).toContain(outcome);
});

test.each([
  ["a wrong checksum", FAULTS.altered, undefined, "Wrong checksum"],
  ["a cut download", FAULTS.cut, undefined, "Cannot download"],
  ["a missing archive", FAULTS.missing, undefined, "Cannot download"],
  ["a binary that does not start", undefined, WITHOUT_LIBSTDCXX, "apk add libstdc++"],
])("%s leaves the installed version alone", async (_, fault, script, message) => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box, script);
  release.archives = fault ?? release.whole;
  const installed = box.write(join(box.home, ".local/bin/consilium"), "earlier");

  const run = await install(box, { CONSILIUM_DOWNLOAD_URL: release.url });
  expect(run).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
  expect(box.read(installed)).toBe("earlier");
  expect(readdirSync(dirname(installed))).toEqual(["consilium"]);
});

test("with no address it asks for one", async () => {
  await using box = await createSandbox({ opencode: false });
  expect(await install(box)).toMatchObject({ code: 1, stderr: expect.stringContaining("Set CONSILIUM_DOWNLOAD_URL") });
});

// Needs PowerShell 7 (`pwsh`) on PATH. It runs on Linux and macOS, so the edit of the user's PATH is not reached.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { writeInstallers } from "../../scripts/packaging/archives.ts";
import { VERSION } from "../../src/platform/version.ts";
import { requireProgram } from "../support/programs.ts";
import { FAULTS, standInRelease } from "../support/release.ts";
import { createSandbox } from "../support/sandbox.ts";

function install(box, release, env) {
  writeInstallers(release.folder, release.url);
  const command = `try { irm ${release.url}/install.ps1 | iex } catch { "$_"; exit 1 }`;
  return box.run(["-NoProfile", "-NonInteractive", "-Command", command], {
    program: requireProgram("pwsh"),
    env: {
      POWERSHELL_TELEMETRY_OPTOUT: "1",
      POWERSHELL_UPDATECHECK: "Off",
      PROCESSOR_ARCHITECTURE: "AMD64",
      CONSILIUM_INSTALL_DIR: "my programs",
      ...env,
    },
  });
}

test("install.ps1 installs the CPU's binary, and replaces it from a local release", async () => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box);
  const first = await install(box, release);
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining(`Installed windows-x64 ${VERSION} as `) });

  const env = { PROCESSOR_ARCHITECTURE: "x86", PROCESSOR_ARCHITEW6432: "ARM64" };
  expect((await install(box, release, { ...env, CONSILIUM_DOWNLOAD_URL: release.folder })).code).toBe(0);
  expect(box.read("my programs/consilium.exe")).toContain("target=windows-arm64");
  expect(readdirSync(join(box.work, "my programs"))).toEqual(["consilium.exe"]);
});

test.each([
  ["a wrong checksum", FAULTS.altered, undefined, "Wrong checksum"],
  ["a missing archive", FAULTS.missing, undefined, "Cannot download"],
  ["a binary that does not start", undefined, "exit 9", "does not start here (exit code 9)"],
])("%s leaves the installed version alone", async (_, fault, script, message) => {
  await using box = await createSandbox({ opencode: false });
  using release = await standInRelease(box, script);
  release.archives = fault ?? release.whole;
  box.write("my programs/consilium.exe", "earlier");

  expect(await install(box, release)).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });
  expect(box.read("my programs/consilium.exe")).toBe("earlier");
  expect(readdirSync(join(box.work, "my programs"))).toEqual(["consilium.exe"]);
});

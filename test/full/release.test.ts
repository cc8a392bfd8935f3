// Builds and packs a real release. Needs Linux x64 with qemu, and npm's registry for the other platforms' Bun.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { name } from "../../package.json" with { type: "json" };
import { scratchFolder } from "../../scripts/packaging/scratch.ts";
import { ROOT } from "../../scripts/tools.ts";
import { VERSION } from "../../src/platform/version.ts";
import { archiveName, binaryName, TARGETS } from "../../src/wrapper/release.ts";
import { requireProgram } from "../support/programs.ts";
import { serveFolder } from "../support/release.ts";
import { createSandbox } from "../support/sandbox.ts";
import { expectWholeCouncil } from "../support/whole-council.ts";

const out = scratchFolder();
const served = await serveFolder(out.path);

beforeAll(async () => {
  for (const script of ["release", "pack"]) {
    await Bun.$`${process.execPath} scripts/${script}.ts --out ${out.path} --url ${served.url}`.cwd(ROOT);
  }
}, 1_200_000);
afterAll(() => {
  served[Symbol.dispose]();
  out[Symbol.dispose]();
});

async function unpack(target, folder) {
  await Bun.$`tar -xzf ${join(out.path, archiveName(target))} -C ${folder}`;
  return join(folder, binaryName(target));
}

/** The target that an executable's own header declares. */
function declaredTarget(file: Buffer) {
  if (file.toString("latin1", 0, 2) === "MZ") {
    return `windows-${{ 34404: "x64", 43620: "arm64" }[file.readUInt16LE(file.readUInt32LE(0x3c) + 4)]}`;
  }
  if (file.readUInt32LE(0) === 0xfeedfacf) return `darwin-${{ 7: "x64", 12: "arm64" }[file[4]]}`;
  const libc = file.subarray(0, 4096).includes("/ld-musl-") ? "-musl" : "";
  return `linux-${{ 62: "x64", 183: "arm64" }[file.readUInt16LE(18)]}${libc}`;
}

test("sha256sum accepts SHA256SUMS, which lists every target", async () => {
  const report = await Bun.$`sha256sum --check --strict SHA256SUMS`.cwd(out.path).text();
  expect(report).toBe(TARGETS.map((target) => `${archiveName(target)}: OK\n`).join(""));
});

test.each(TARGETS)("the %s archive holds that target's program and the licences", async (target) => {
  using scratch = scratchFolder();
  const binary = readFileSync(await unpack(target, scratch.path));
  expect(declaredTarget(binary)).toBe(target);
  expect(binary.includes("consilium_run")).toBe(true);
  const licences = readFileSync(join(scratch.path, "THIRD-PARTY-LICENSES.txt"), "utf8");
  for (const part of ["JavaScriptCore", "@modelcontextprotocol/sdk", "valibot"]) expect(licences).toContain(part);
});

test("install.sh installs a binary that runs a whole council", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  expect(await box.run([join(out.path, "install.sh")], { program: "/bin/sh" })).toMatchObject({ code: 0 });
  await expectWholeCouncil(box, join(box.home, ".local", "bin", "consilium"));
});

test("the packed wrapper downloads the binary that it pins, and a whole council runs on it", async () => {
  await using box = await createSandbox({ opencode: "v2", tools: ["node18"] });
  await Bun.$`tar -xzf ${join(out.path, `${name}-${VERSION}.tgz`)} -C ${box.root}`;
  // With the JavaScript gone, only the binary can answer.
  await Bun.$`rm ${join(box.root, "package", "dist", "cli.js")}`;
  const { stderr } = await expectWholeCouncil(box, join(box.root, "package", "dist", "wrapper.js"));
  expect(stderr).toContain("Downloading Consilium");
});

test.each([
  ["linux-arm64", "qemu-aarch64-static", ["-L", "/usr/aarch64-linux-gnu"]],
  // Nehalem has no AVX at all.
  ["linux-x64", "qemu-x86_64-static", ["-cpu", "Nehalem"]],
])(
  "the %s binary runs a whole council under %s %j",
  async (target, qemu, flags) => {
    await using box = await createSandbox({ opencode: "v2" });
    await expectWholeCouncil(box, requireProgram(qemu), [...flags, await unpack(target, box.root)]);
  },
  600_000,
);

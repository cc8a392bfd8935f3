import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTar } from "nanotar";
import { digest } from "../../src/platform/text.ts";
import { archiveName, binaryName, type Release, TARGETS, type Target } from "../../src/wrapper/release.ts";
import { ROOT } from "../tools.ts";
import { LICENCES_FILE } from "./licences.ts";

const SUMS_FILE = "SHA256SUMS";
const INSTALLERS = ["install.sh", "install.ps1"];

/** Every target gets a .tar.gz, since each Windows that Bun runs on has tar. Gives the archive's size. */
export function writeArchive(folder: string, target: Target, binary: Uint8Array, licences: string): number {
  const files = [
    { name: binaryName(target), data: binary, attrs: { mode: "755" } },
    { name: "LICENSE", data: readFileSync(join(ROOT, "LICENSE")) },
    { name: LICENCES_FILE, data: licences },
  ];
  // No owner or time of building, so that the same binary gives the same checksum.
  const tar = createTar(files, { attrs: { mode: "644", uid: 0, gid: 0, mtime: Date.UTC(2000, 0) } });
  const archive = Bun.gzipSync(tar, { level: 9, library: "libdeflate" });
  writeFileSync(join(folder, archiveName(target)), archive);
  return archive.length;
}

/** The SHA-256 of each archive of this version in the folder. */
export function checksumsIn(folder: string): Release["sha256"] {
  return Object.fromEntries(
    TARGETS.flatMap((target) => {
      const path = join(folder, archiveName(target));
      return existsSync(path) ? [[target, digest(readFileSync(path))]] : [];
    }),
  );
}

export function writeChecksums(folder: string): void {
  const lines = Object.entries(checksumsIn(folder)).map(
    ([target, sum]) => `${sum}  ${archiveName(target as Target)}\n`,
  );
  writeFileSync(join(folder, SUMS_FILE), lines.join(""));
}

/** Copies the installers, with the release's address filled in if it has one. */
export function writeInstallers(folder: string, url = ""): void {
  for (const name of INSTALLERS) {
    const script = readFileSync(join(ROOT, "scripts", name), "utf8");
    const filled = script.replace(/(release_?url ?= ?)''/i, (_, assignment) => `${assignment}'${url}'`);
    writeFileSync(join(folder, name), filled, { mode: 0o755 });
  }
}

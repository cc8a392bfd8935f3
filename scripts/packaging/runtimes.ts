// Fetches another platform's Bun from npm, to compile that platform's binary with.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import lockfile from "../../package-lock.json" with { type: "json" };
import type { Target } from "../../src/wrapper/release.ts";

/**
 * Gives the path of the executable, written into `folder`. Bun 1.5 has one x64 build a system, which needs only
 * SSE4.2 and picks AVX2 at run time.
 */
export async function fetchRuntime(target: Target, folder: string): Promise<string> {
  const name = `@oven/bun-${target.replace("arm64", "aarch64")}`;
  // The lockfile pins every platform's Bun, though npm installs only this machine's.
  const { version, integrity } = lockfile.packages[`node_modules/${name}`];
  const packed = await Bun.$`npm pack --loglevel=error --prefer-offline ${name}@${version}`.cwd(folder).text();
  const tarball = readFileSync(join(folder, packed.trim()));
  if (`sha512-${createHash("sha512").update(tarball).digest("base64")}` !== integrity) {
    throw new Error(`${name}@${version} does not match its checksum in package-lock.json.`);
  }

  const [executable] = (await new Bun.Archive(tarball).files("package/bin/bun*")).values();
  if (!executable) throw new Error(`${name}@${version} holds no executable.`);
  const path = join(folder, "bun");
  writeFileSync(path, await executable.bytes(), { mode: 0o755 });
  return path;
}

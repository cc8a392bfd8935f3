// Takes the binary out of a checked archive, and puts it in place only once it has been seen to start.
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseTar } from "nanotar";
import { ConsiliumError, systemCode } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { VERSION } from "../platform/version.ts";

export function installBinary(archive: Uint8Array, binary: string, env: Env): void {
  const name = basename(binary);
  // nanotar 0.3 reads the whole underlying buffer, which for a small Buffer is Node's shared pool.
  const content = parseTar(new Uint8Array(gunzipSync(archive))).find((file) => file.name === name)?.data;
  if (!content) throw new ConsiliumError(`The downloaded archive holds no ${name}.`);

  // Two first runs at once each have a draft of their own. The name keeps its .exe, so that Windows will start it.
  const draft = join(dirname(binary), `${randomBytes(4).toString("hex")}-${name}`);
  try {
    writeFileSync(draft, content, { mode: 0o755, flag: "wx", flush: true });
    checkStarts(draft, env);
    renameSync(draft, binary);
  } catch (error) {
    // Windows refuses to replace the file that the other run has already started.
    if (!existsSync(binary)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

function checkStarts(binary: string, env: Env): void {
  const { error, status, signal, stdout, stderr } = spawnSync(binary, ["--version"], {
    env,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 60_000,
  });
  if (status === 0 && stdout.includes(VERSION)) return;
  const cause = systemCode(error) ?? signal ?? ((stderr || stdout).trim().split("\n")[0] || `exit code ${status}`);
  throw new ConsiliumError(`The downloaded binary does not start here (${cause}). ${fixFor(cause)}`);
}

function fixFor(cause: string): string {
  if (/libstdc\+\+|libgcc/.test(cause)) return "Install the C++ runtime; on Alpine: apk add libstdc++ libgcc";
  if (cause === "EACCES") return "Set XDG_CACHE_HOME to a folder where programs may run (not mounted noexec).";
  return "Set CONSILIUM_NO_DOWNLOAD=1 to do without it.";
}

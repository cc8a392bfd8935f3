// Finds the release's binary in the user's cache, and has it downloaded there on first use.
import { accessSync, constants, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, systemCode } from "../platform/errors.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { VERSION } from "../platform/version.ts";
import type { Screen } from "./download.ts";
import { archiveName, binaryName, type Release, type Target } from "./release.ts";

/** Offline or behind a firewall, every run would otherwise begin by waiting for the same failure. */
const PAUSE_AFTER_FAILURE_MS = 60 * 60 * 1000;
const INSTEAD = "Running the bundled JavaScript instead.";

interface BinaryRequest {
  release: Release;
  /** Undefined on a platform that has no binary. */
  target: Target | undefined;
  mayDownload: boolean;
  env: Env;
  stderr: Screen;
}

/** The binary's path, or undefined when there is none to be had. A fault is told on stderr, and never thrown. */
export async function releaseBinary(request: BinaryRequest): Promise<string | undefined> {
  const { release, target, mayDownload, env, stderr } = request;
  const sha256 = target && release.sha256[target];
  if (!target || !sha256) {
    if (mayDownload && env.CONSILIUM_DOWNLOAD_URL) {
      stderr.write(`CONSILIUM_DOWNLOAD_URL is not used: this package pins no binary for this machine. ${INSTEAD}\n`);
    }
    return undefined;
  }

  const binary = join(userFolder("cache", env), "bin", `${VERSION}-${sha256.slice(0, 16)}`, binaryName(target));
  if (existsSync(binary)) return binary;
  const address = env.CONSILIUM_DOWNLOAD_URL || release.url;
  if (!mayDownload || !address) return undefined;

  const url = `${address.replace(/\/+$/, "")}/${archiveName(target)}`;
  const folder = dirname(binary);
  const failure = join(folder, "failed");
  if (failedLately(failure, url)) return undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o755 });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    stderr.write(
      `Cannot keep the Consilium binary in ${folder} (${systemCode(error)}). ` +
        `Set XDG_CACHE_HOME to a folder that you can write to, or CONSILIUM_NO_DOWNLOAD=1. ${INSTEAD}\n`,
    );
    return undefined;
  }

  try {
    // The HTTP client and the unpacker are needed once, so no other start loads them.
    const { download, installBinary } = await import("./download.ts");
    const archive = await download(url, sha256, env, stderr);
    installBinary(archive, binary, env);
    return binary;
  } catch (error) {
    const next = noteFailure(failure, url) ? ` The next try is in an hour, or once you delete ${failure}` : "";
    stderr.write(`${messageOf(error)}\n${INSTEAD}${next}\n`);
    return undefined;
  }
}

function failedLately(note: string, url: string): boolean {
  try {
    const ageMs = Math.abs(Date.now() - statSync(note).mtimeMs);
    return ageMs < PAUSE_AFTER_FAILURE_MS && readFileSync(note, "utf8") === url;
  } catch {
    return false;
  }
}

/** False when the disk is too full even for this. */
function noteFailure(note: string, url: string): boolean {
  try {
    writeFileSync(note, url, { mode: 0o600 });
    return true;
  } catch {
    return false;
  }
}

// Downloads an archive into memory, so that no byte reaches the disk before the checksum is right.

import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseTar } from "nanotar";
import { ConsiliumError, messageOf, systemCode } from "../platform/errors.ts";
import { retryWhileHeld } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import { HttpTimeout, httpRequest } from "../platform/http.ts";
import { digest } from "../platform/text.ts";
import { VERSION } from "../platform/version.ts";

const LIMITS = { silenceMs: 15_000, bytes: 256 * 2 ** 20 };

export async function download(
  url: string,
  sha256: string,
  env: Env,
  screen: Screen,
  limits = LIMITS,
): Promise<Uint8Array> {
  if (!/^https?:\/\//i.test(url)) {
    throw new ConsiliumError(`Cannot download ${url}: CONSILIUM_DOWNLOAD_URL must start with https:// or http://.`);
  }
  const bar = progressBar(screen);
  const archive = await receive(url, env, bar, limits)
    .catch((error: unknown) => {
      const cause =
        error instanceof HttpTimeout ? `nothing arrived for ${limits.silenceMs / 1000} s` : messageOf(error);
      throw new ConsiliumError(`Cannot download ${url}: ${cause}.`);
    })
    .finally(bar.clear);

  const received = digest(archive);
  if (received === sha256) return archive;
  throw new ConsiliumError(
    `Wrong checksum for ${url}: this package pins ${sha256}, but the download has ${received}. ` +
      "It was discarded and not run. Check the address, and any proxy or mirror on the way.",
  );
}

async function receive(url: string, env: Env, bar: ProgressBar, limits: typeof LIMITS): Promise<Uint8Array> {
  const { status, body } = await httpRequest(url, {
    env,
    timeoutMs: limits.silenceMs,
    onProgress(received, total) {
      if (received > limits.bytes) throw new Error("it is larger than any release");
      bar.show(received, total);
    },
  });
  if (status >= 300) throw new Error(`the server answered ${status}`);
  return body;
}

export interface Screen {
  write(text: string): unknown;
  isTTY?: boolean;
  columns?: number;
}

interface ProgressBar {
  /** `total` is 0 when the server does not give it. */
  show(received: number, total: number): void;
  clear(): void;
}

const TITLE = `Downloading Consilium ${VERSION}`;
const BAR_WIDTH = 24;

/** Redraws one line in a terminal. Anywhere else it writes the title once. */
export function progressBar(screen: Screen): ProgressBar {
  if (!screen.isTTY) {
    screen.write(`${TITLE}\n`);
    return { show() {}, clear() {} };
  }
  let drawn = "";
  function draw(text: string): void {
    // A carriage return cannot go back over a line that has wrapped.
    const line = text.slice(0, (screen.columns || 80) - 1);
    if (line !== drawn) screen.write(`\r${line.padEnd(drawn.length)}\r`);
    drawn = line;
  }
  draw(TITLE);
  return { show: (received, total) => draw(`${TITLE} ${amount(received, total)}`), clear: () => draw("") };
}

function amount(received: number, total: number): string {
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(1);
  const isTotalKnown = total > 0 && total >= received;
  if (!isTotalKnown) return `${megabytes(received)} MB`;
  const bar = "#".repeat(Math.floor((BAR_WIDTH * received) / total)).padEnd(BAR_WIDTH, "-");
  return `[${bar}] ${megabytes(received)} of ${megabytes(total)} MB`;
}

/** Takes the binary out of a checked archive, and puts it in place only once it has been seen to start. */
export function installBinary(archive: Uint8Array, binary: string, env: Env): void {
  const name = basename(binary);
  // nanotar 0.3 reads the whole underlying buffer, which for a small Buffer is Node's shared pool.
  const tar = new Uint8Array(gunzipSync(archive));
  const content = parseTar(tar).find((file) => file.name === name)?.data;
  if (!content) throw new ConsiliumError(`The downloaded archive holds no ${name}.`);

  // Two first runs at once each have a draft of their own. The name keeps its .exe, so that Windows will start it.
  const draft = join(dirname(binary), `${randomBytes(4).toString("hex")}-${name}`);
  try {
    writeFileSync(draft, content, { mode: 0o755, flag: "wx", flush: true });
    checkStarts(draft, env);
    retryWhileHeld(() => renameSync(draft, binary));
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
  // A program that could not be started has no output at all.
  const [firstLine] = (stderr || stdout || "").trim().split("\n");
  const cause = systemCode(error) ?? signal ?? (firstLine || `exit code ${status}`);
  throw new ConsiliumError(`The downloaded binary does not start here (${cause}). ${fixFor(cause)}`);
}

function fixFor(cause: string): string {
  if (/libstdc\+\+|libgcc/.test(cause)) return "Install the C++ runtime; on Alpine: apk add libstdc++ libgcc";
  if (cause === "EACCES") return "Set XDG_CACHE_HOME to a folder where programs may run (not mounted noexec).";
  return "Set CONSILIUM_NO_DOWNLOAD=1 to do without it.";
}

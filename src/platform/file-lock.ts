// A lock between processes, also those of several hosts that share a folder. The file holds "<pid> <host> <token>".
import { randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { clearInterval, setInterval } from "node:timers";
import { ConsiliumError, systemCode } from "./errors.ts";
import { retryWhileHeld, sleepSync } from "./files.ts";

/** Another host's processes cannot be seen, so a holder shows that it lives by touching the file. */
const TOUCH_MS = 10_000;
const STALE_MS = 120_000;

const thisHost = (): string => encodeURIComponent(hostname());

export interface Lock {
  /** Never throws, and may be called twice. */
  release(): void;
}

/** Takes the lock, or gives nothing if it is held. Throws if the file cannot be written. */
export function tryLock(path: string, touchMs = TOUCH_MS): Lock | undefined {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const lock = create(path, touchMs);
  if (lock || !isAbandoned(path)) return lock;
  // Two processes may both find it abandoned, and the slower one must not remove the faster one's new lock.
  const takeover = tryLock(`${path}.takeover`);
  if (!takeover) return undefined;
  try {
    if (isAbandoned(path)) retryWhileHeld(() => rmSync(path, { recursive: true, force: true }));
    return create(path, touchMs);
  } finally {
    takeover.release();
  }
}

/**
 * Runs `update`, which reads and rewrites `file`, while no other process does. An update takes about a millisecond,
 * so the wait for a turn blocks.
 */
export function withFileLock<Result>(file: string, update: () => Result, waitMs = 5000): Result {
  const path = `${file}.lock`;
  const giveUpAt = Date.now() + waitMs;
  let lock = tryLock(path);
  while (!lock) {
    if (Date.now() >= giveUpAt) {
      const holder = lockHolder(path) ?? "another process";
      throw new ConsiliumError(`${path} is held by ${holder}. Try again; if that is no Consilium, delete the file.`);
    }
    sleepSync(1 + Math.random() * 10);
    lock = tryLock(path);
  }
  try {
    return update();
  } finally {
    lock.release();
  }
}

/** Who holds the lock, in words for a message: "process 12", or "process 12 on build-3". */
export function lockHolder(path: string): string | undefined {
  const file = read(path);
  return file && liveHolder(file);
}

function create(path: string, touchMs: number): Lock | undefined {
  const content = `${process.pid} ${thisHost()} ${randomBytes(8).toString("hex")}`;
  try {
    retryWhileHeld(() => writeFileSync(path, content, { flag: "wx", mode: 0o644 }));
  } catch (error) {
    if (systemCode(error) === "EEXIST") return undefined;
    // A full disk takes the file but not its content.
    if (systemCode(error) === "ENOSPC" || systemCode(error) === "EDQUOT") rmSync(path, { force: true });
    throw error;
  }
  const ifStillOurs = (act: () => void): void => {
    try {
      if (read(path)?.content === content) act();
    } catch {
      // The lock then ends with this process.
    }
  };
  const touch = (): void => utimesSync(path, new Date(), new Date());
  const timer = setInterval(() => ifStillOurs(touch), touchMs).unref();
  return {
    release() {
      clearInterval(timer);
      ifStillOurs(() => retryWhileHeld(() => rmSync(path)));
    },
  };
}

interface LockFile {
  /** Absent for a link or a folder, which may have come with a repository. */
  content?: string;
  touchedAt: number;
}

function read(path: string): LockFile | undefined {
  try {
    const stats = lstatSync(path);
    return { content: stats.isFile() ? readFileSync(path, "utf8") : undefined, touchedAt: stats.mtimeMs };
  } catch {
    return undefined;
  }
}

function isAbandoned(path: string): boolean {
  const file = read(path);
  // Read twice: the holder may have released it and ended in between, and another have taken it.
  return file !== undefined && liveHolder(file) === undefined && read(path)?.content === file.content;
}

function liveHolder({ content, touchedAt }: LockFile): string | undefined {
  const isFresh = Math.abs(Date.now() - touchedAt) < STALE_MS;
  // The holder has made the file and not yet written to it.
  if (content === "") return isFresh ? "another process" : undefined;
  const [, pid, host] = /^([1-9]\d*) (\S+)/.exec(content ?? "") ?? [];
  if (pid === undefined) return undefined;
  if (host === thisHost()) return isRunning(Number(pid)) ? `process ${pid}` : undefined;
  return isFresh ? `process ${pid} on ${host}` : undefined;
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === "EPERM";
  }
  try {
    // A process that has died answers the signal until its parent collects it, which in a container may be never.
    return !/\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return true;
  }
}

// One process at a time works on a run. The lock also tells a run that is under way from one whose process was killed.
import { basename, join } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { type Lock, lockHolder, tryLock } from "../platform/file-lock.ts";

export const lockFile = (folder: string): string => join(folder, "lock");

/** Throws a UsageError if the run is under way. */
export function lock(folder: string): Lock {
  const taken = tryLock(lockFile(folder));
  if (taken) return taken;
  throw underWay(folder, holderOf(folder) ?? "another process");
}

/** The live process that holds the run, if any does. */
export function holderOf(folder: string): string | undefined {
  return lockHolder(lockFile(folder));
}

export function assertNotRunning(folder: string): void {
  const holder = holderOf(folder);
  if (holder !== undefined) throw underWay(folder, holder);
}

function underWay(folder: string, holder: string): UsageError {
  return new UsageError(
    `Run ${basename(folder)} is still under way in ${holder}. Wait for it or stop it; if that is no Consilium, delete ${lockFile(folder)}.`,
  );
}

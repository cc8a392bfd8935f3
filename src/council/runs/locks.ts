// How processes that share a store tell each other about a run: by small files in the run's folder.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { lockHolder, tryLock } from "../../platform/file-lock.ts";
import { tryWrite, writeAtomically } from "../../platform/files.ts";
import { holderOf, runPlaces, runRoots, type StoreSettings } from "./store.ts";

export const POLL_MS = 200;

const CANCEL = "cancel";
/** A detached process holds this until it exits. It lets go of the run sooner, and then writes reports and posts. */
const DETACHED_LOCK = "detached.lock";
const DETACHED_EXIT = "detached.json";

const ExitSchema = v.object({ version: v.literal(1), code: v.number(), errors: v.array(v.string()) });

/** How a detached process ended, since nobody was there to see it. */
export type DetachedExit = Omit<v.InferOutput<typeof ExitSchema>, "version">;

const ownFolder = (store: StoreSettings, id: string): string => join(runPlaces(store).state, id);

/** The process that is working on the run in `folder`, or still delivering its result. */
export function workerOn(store: StoreSettings, id: string, folder: string): string | undefined {
  return holderOf(folder) ?? lockHolder(join(ownFolder(store, id), DETACHED_LOCK));
}

/** Asks the process that holds a run to stop it. A signal would not do: that may be a server with other runs. */
export function requestCancel(folder: string): { withdraw(): void } {
  const path = join(folder, CANCEL);
  const withdraw = (): void => rmSync(path, { force: true });
  const fault = tryWrite(path, () => {
    withdraw();
    // "wx" follows no link that came with a repository.
    writeFileSync(path, "", { flag: "wx" });
  });
  if (fault) throw new ConsiliumError(fault);
  return { withdraw };
}

/** Calls `cancel` once another process asks for it. Call it as work on the run begins; it gives the function that stops it. */
export function watchForCancel(store: StoreSettings, id: string, cancel: () => void): () => void {
  const requests = runRoots(store).map((root) => join(root, id, CANCEL));
  // What an earlier attempt left says nothing about this one.
  for (const stale of [...requests, join(ownFolder(store, id), DETACHED_EXIT)].filter((path) => existsSync(path))) {
    tryWrite(stale, () => rmSync(stale, { recursive: true }));
  }
  // File events do not cross hosts, and the folder may not exist yet.
  const timer = setInterval(() => requests.some((path) => existsSync(path)) && cancel(), POLL_MS).unref();
  return () => clearInterval(timer);
}

/** Marks this process as the run's detached one. Gives the function to call as it exits. */
export function markDetached(store: StoreSettings, id: string): (exit: DetachedExit) => void {
  const folder = ownFolder(store, id);
  const lock = tryLock(join(folder, DETACHED_LOCK));
  if (!lock) throw new UsageError(`Run ${id} is still under way. Wait for it: consilium runs wait ${id}`);
  return (exit) => {
    const path = join(folder, DETACHED_EXIT);
    tryWrite(path, () => writeAtomically(path, JSON.stringify({ version: 1, ...exit }), { private: true }));
    lock.release();
  };
}

/** Nothing for a run that was not detached, or whose process was killed. */
export function readDetachedExit(store: StoreSettings, id: string): DetachedExit | undefined {
  const path = join(ownFolder(store, id), DETACHED_EXIT);
  if (!existsSync(path)) return undefined;
  const exit = v.safeParse(v.pipe(v.string(), v.parseJson(), ExitSchema), readFileSync(path, "utf8"));
  if (exit.success) return exit.output;
  throw new UsageError(`${path} is damaged, or from a newer Consilium. Delete it; the run itself is not in it.`);
}

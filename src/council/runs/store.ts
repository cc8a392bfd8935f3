// Finding, reading and removing stored runs.

import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import { ConsiliumError, messageOf, UsageError } from "../../platform/errors.ts";
import { type Lock, lockHolder, tryLock } from "../../platform/file-lock.ts";
import { type Env, foldersUpToRoot, isInside, projectRootOf, userFolder } from "../../platform/folders.ts";
import type { Run, RunSummary } from "../plan.ts";
import { holdsRun, type LoadOptions, loadRun, readRunFile } from "./format.ts";
import { RUN_ID, timeOfId } from "./id.ts";

export interface RunPlaces {
  /** The user's own store, which is pruned. */
  state: string;
  /** The project's, which is not. It is searched even when nothing is written to it. */
  artifacts: string;
}

/** A workspace, as far as it tells where runs are. */
export interface StoreSettings {
  config: Config;
  cwd: string;
  env: Env;
}

const PROJECT_STORE = ".consilium/runs";

export function runPlaces({ config, cwd, env }: StoreSettings): RunPlaces {
  return {
    state: join(userFolder("state", env), "runs"),
    artifacts: resolve(cwd, typeof config.artifacts === "string" ? config.artifacts : PROJECT_STORE),
  };
}

/** Every folder in which a run is looked for, the user's own store first. */
export function runRoots(place: StoreSettings): string[] {
  const { state, artifacts } = runPlaces(place);
  return [state, ...(typeof place.config.artifacts === "string" ? [artifacts] : projectStores(place.cwd))];
}

/** The default stores of a folder and of those above it in its repository. */
function projectStores(cwd: string): string[] {
  return foldersUpToRoot(cwd).map((folder) => join(folder, PROJECT_STORE));
}

/** From the user's own store alone. Nothing, if it has been pruned. */
export function loadOwnRun(place: StoreSettings, id: string, options?: LoadOptions): Run | undefined {
  const folder = join(runPlaces(place).state, id);
  return holdsRun(folder) ? loadRun(folder, options) : undefined;
}

/** Newest first. A run that is in several roots is listed once, from the first. */
export function listRuns(roots: string[]): RunSummary[] {
  return [...foldersById(roots).values()].map(summarize).sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}

/**
 * The runs of the workspace's project, newest first. A project is a repository, or else one folder.
 * A run whose folder is gone or unknown belongs to the project whose store holds it.
 */
export function projectRuns(place: StoreSettings, stored = listRuns(runRoots(place))): RunSummary[] {
  const roots = runRoots(place);
  const project = projectRootOf(place.cwd);
  const isKeptHere = (id: string): boolean => roots.slice(1).some((root) => existsSync(join(root, id)));
  return stored.filter(
    ({ id, cwd = "" }) =>
      (cwd !== "" && isSameFolder(projectRootOf(cwd), project)) || (!existsSync(cwd) && isKeptHere(id)),
  );
}

/** The folder of a run's project. Where none was stored, the store tells it, if anything does. */
export function projectOfRun({ cwd, dir }: RunSummary): string | null {
  if (cwd) return projectRootOf(cwd);
  const owner = resolve(dir, "../../..");
  return dirname(dir) === join(owner, PROJECT_STORE) ? projectRootOf(owner) : null;
}

/** The folder of the run that a user names. `latest` is never another project's. */
export function locateRun(place: StoreSettings, ref: string, cwd = place.cwd): string {
  if (ref !== "latest") return findRun(runRoots(place), ref, cwd);
  const [latest] = projectRuns(place);
  if (!latest) {
    throw new UsageError("This project has no stored run. `consilium runs --all` lists those of all projects.");
  }
  return latest.dir;
}

/** The folder of a run in `roots`, by its id, a unique start of it, or a path. */
export function findRun(roots: string[], ref: string, cwd: string): string {
  if (!RUN_ID.test(ref)) return folderAt(roots, ref, cwd);
  const folders = foldersById(roots);
  const matches = folders.has(ref) ? [ref] : [...folders.keys()].filter((id) => id.startsWith(ref));
  const folder = folders.get(matches[0] ?? "");
  if (folder === undefined) throw new UsageError(`There is no run "${ref}". \`consilium runs --all\` lists them.`);
  if (matches.length === 1) return folder;
  const examples = matches.sort().reverse().slice(0, 3).join(", ");
  throw new UsageError(`"${ref}" fits ${matches.length} runs, such as ${examples}. Give more of the id.`);
}

/** The folder of the newest run that sat in the workspace's folder, or else anywhere in its project. */
export function runToContinue(place: StoreSettings): string {
  const runs = projectRuns(place);
  const latest = runs.find(({ cwd }) => !cwd || cwd === place.cwd) ?? runs[0];
  if (!latest) {
    throw new UsageError("This project has no run to continue. Ask a first question, or name a run with --from.");
  }
  return latest.dir;
}

/** The newest run that sat in `cwd`, if its process died. It reads no run unless one has left its lock behind. */
export function interruptedRunIn(root: string, cwd: string): RunSummary | undefined {
  const isAbandoned = (folder: string): boolean => existsSync(lockFile(folder)) && holderOf(folder) === undefined;
  let newestFirst: string[];
  try {
    newestFirst = [...foldersById([root]).values()].sort().reverse();
  } catch {
    // A store that cannot be read must not stop a new run, whose save will name the fault.
    return undefined;
  }
  const abandoned = newestFirst.filter(isAbandoned).map(summarize);
  const run = abandoned.find((each) => each.cwd === cwd && each.status === "interrupted");
  if (!run) return undefined;
  // Ids order runs only to the second.
  const since = newestFirst.filter((folder) => basename(folder).slice(0, 15) >= run.id.slice(0, 15));
  const supersedes = (other: RunSummary): boolean => other.cwd === cwd && other.createdAt > run.createdAt;
  return since.some((folder) => supersedes(summarize(folder))) ? undefined : run;
}

/** Removes every copy of each, or nothing if one is under way. */
export function removeRuns(roots: string[], ids: string[]): void {
  const copies = ids.flatMap((id) => roots.map((root) => join(root, id)));
  for (const folder of copies) assertNotRunning(folder);
  for (const folder of copies) {
    try {
      if (existsSync(folder)) rmSync(folder, { recursive: true, force: true });
    } catch (error) {
      throw new ConsiliumError(`Cannot remove ${folder}: ${messageOf(error)}. Check its permissions.`);
    }
  }
}

/**
 * Removes runs older than `maxAgeDays`, then those over `keep`: first the ones with no answer, then the oldest.
 * None goes while it is under way. Ids tell the age.
 */
export function pruneRuns(root: string, { keep, maxAgeDays }: Config["runs"], now = Date.now()): void {
  const daysOld = (id: string): number => (now - Number(timeOfId(id))) / 86_400_000;
  const ids = readdirSync(root).filter(timeOfId).sort().reverse();
  const recent = ids.filter((id) => daysOld(id) <= maxAgeDays);
  const kept = new Set(recent.length <= keep ? recent : worthKeeping(root, recent, keep, daysOld));
  for (const folder of ids.filter((id) => !kept.has(id)).map((id) => join(root, id))) {
    if (holderOf(folder) === undefined) rmSync(folder, { recursive: true, force: true });
  }
}

function worthKeeping(root: string, ids: string[], keep: number, daysOld: (id: string) => number): string[] {
  const runs = ids.map((id) => ({ id, worth: worthOf(join(root, id)) }));
  const best = runs.sort((a, b) => Number(b.worth === "answered") - Number(a.worth === "answered"));
  // Whoever was given the id of an interrupted run may still come back to finish it.
  return best
    .filter(({ id, worth }, rank) => rank < keep || (worth === "interrupted" && daysOld(id) < 1))
    .map(({ id }) => id);
}

function worthOf(folder: string): "answered" | "interrupted" | "empty" {
  // This spares the reading of most runs.
  if (existsSync(join(folder, "experts"))) return "answered";
  if (!holdsRun(folder)) return "empty";
  try {
    const { experts, status, metadata } = readRunFile(folder);
    if (experts.some(({ text }) => text)) return "answered";
    return status === "running" || metadata.interrupted ? "interrupted" : "empty";
  } catch {
    // A newer version may be able to read it.
    return "answered";
  }
}

function foldersById(roots: string[]): Map<string, string> {
  const folders = new Map<string, string>();
  for (const root of roots.filter((each) => existsSync(each) && statSync(each).isDirectory())) {
    // A link is no directory here, so none can lead out of the store.
    for (const entry of readdirSync(root, { withFileTypes: true })) {
      const folder = join(root, entry.name);
      const isRun = entry.isDirectory() && RUN_ID.test(entry.name) && holdsRun(folder);
      if (isRun && !folders.has(entry.name)) folders.set(entry.name, folder);
    }
  }
  return folders;
}

function isSameFolder(a: string, b: string): boolean {
  return isInside(a, b) && isInside(b, a);
}

function folderAt(roots: string[], ref: string, cwd: string): string {
  const path = resolve(cwd, ref);
  const folder = basename(path) === "run.json" ? dirname(path) : path;
  if (!roots.some((root) => isInside(root, folder))) {
    throw new UsageError(`"${ref}" is outside the run store. Give a run id, or name its store with --artifacts-dir.`);
  }
  const known = roots.flatMap((root) => [...foldersById([root]).values()]);
  const found = known.find((each) => isSameFolder(each, folder));
  if (found === undefined) throw new UsageError(`There is no run at "${ref}". \`consilium runs --all\` lists them.`);
  return found;
}

export function summarize(dir: string): RunSummary {
  const id = basename(dir);
  try {
    const { createdAt, status, success, mode, task, plan, experts, outcome } = readRunFile(dir);
    const died = status === "running" && holderOf(dir) === undefined;
    const answered = experts.filter((expert) => expert.success).length;
    return {
      id,
      dir,
      createdAt,
      status: died ? "interrupted" : status,
      success,
      mode,
      verdict: outcome?.verdict,
      task,
      cwd: plan.cwd,
      answered,
      experts: experts.length,
    };
  } catch (error) {
    const createdAt = (timeOfId(id) ?? new Date(0)).toISOString();
    return { id, dir, createdAt, status: "unreadable", success: false, error: messageOf(error) };
  }
}

/** The absolute paths of the files and folders that a run is saved to. */
export function ownOutputOf(place: StoreSettings): string[] {
  const { config, cwd } = place;
  const files = [config.output.file, config.reportFile].flatMap((path) => (path ? [resolve(cwd, path)] : []));
  return [...files, ...Object.values(runPlaces(place))];
}

/** One process at a time works on a run. The lock also tells a run under way from one whose process was killed. */
const lockFile = (folder: string): string => join(folder, "lock");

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

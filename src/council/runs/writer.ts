// Saving a run as it goes. A save that fails is noted in the run and never stops it.

import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import { UsageError } from "../../platform/errors.ts";
import type { Lock } from "../../platform/file-lock.ts";
import { tryWrite, writeAtomically } from "../../platform/files.ts";
import { entriesOf } from "../log.ts";
import type { Run } from "../plan.ts";
import { addWarnings, type Consensus, warningsOf } from "../result.ts";
import { briefText, FILES, holdsRun, logText, planText, publicRunOf, readRunFile } from "./format.ts";
import { assertNotRunning, lock, pruneRuns, runPlaces, runRoots, type StoreSettings } from "./store.ts";

/** Puts a run into words, which the council does not do itself. */
export interface Publisher {
  /** The files for people that lie beside a stored run, by their paths in its folder. */
  files(run: Run): Map<string, string>;
  /** What `--output` gets. */
  output(run: Run, format: Config["output"]["format"]): string;
  /** What `--consensus` adds to the conclusion. */
  appendix(consensus: Consensus): string;
}

/** Saves a run to the user's store and the project's, and holds its lock in both until `finish`. */
export class RunWriter {
  /** The id that the run is saved under. */
  readonly id: string;
  /** Whether it can be resumed, as far as the last save tells. */
  isKept: boolean;
  readonly #settings: StoreSettings;
  readonly #publisher: Publisher;
  readonly #own: RunFolder | undefined;
  readonly #project: RunFolder | undefined;

  /**
   * Throws a UsageError if another process has the run.
   * A new run whose id is taken gets `-2`, `-3`. A resumed one is written back to wherever it is.
   */
  constructor(run: Run, settings: StoreSettings, publisher: Publisher, resumed: boolean) {
    this.#publisher = publisher;
    this.#settings = settings;
    const { config } = settings;
    const { state, artifacts } = runPlaces(settings);
    const roots = runRoots(settings);
    let { id } = run;
    const taken = (root: string): boolean => existsSync(join(root, id));
    for (let count = 2; !resumed && roots.some(taken); count++) id = `${run.id}-${count}`;
    this.id = id;
    for (const root of roots) assertNotRunning(join(root, id));

    const stored = roots.find((root) => holdsRun(join(root, id)));
    const copiedTo = roots.find((root) => root !== state && taken(root));
    let projectRoot = config.runs.save ? copiedTo : undefined;
    if (config.artifacts !== false) projectRoot = copiedTo ?? artifacts;
    this.#own = config.runs.save ? new RunFolder(join(state, id), { private: true }) : undefined;
    this.#project = projectRoot ? new RunFolder(join(projectRoot, id), { private: false }) : undefined;
    this.isKept = Boolean(this.#own ?? this.#project);
    try {
      this.#own?.lockIfWritable();
      this.#project?.lockIfWritable();
      if (resumed && stored) assertUnchanged(run, stored);
    } catch (error) {
      this.unlock();
      throw error;
    }
  }

  /** Notes in the run where it went. */
  save(run: Run): void {
    const own = this.#own;
    const project = this.#project;
    const { metadata } = run;
    if (!own && !project) return;
    const copies = new Map([
      [FILES.result, `${JSON.stringify(publicRunOf(run), null, 2)}\n`],
      ...this.#publisher.files(run),
    ]);
    metadata.saveError = own && tryWrite(own.folder, () => own.save(run, copies));
    metadata.artifactsError = project && tryWrite(project.folder, () => project.save(run, copies));
    metadata.artifacts = project && !metadata.artifactsError ? { id: run.id, dir: project.folder } : undefined;
    this.isKept = Boolean((own && !metadata.saveError) || metadata.artifacts);
  }

  /** Writes the output file, prunes the store and unlocks the run. */
  finish(run: Run): void {
    const { config } = this.#settings;
    writeOutput(run, this.#settings, this.#publisher);
    // Pruned while this run is still locked, so that it cannot go itself. What cannot be removed goes next time.
    const store = this.#own && dirname(this.#own.folder);
    if (store) tryWrite(store, () => pruneRuns(store, config.runs));
    this.unlock();
    addWarnings(run, warningsOf("not-saved", [run.metadata.artifactsError]));
  }

  /** Takes back a run that never began. */
  remove(): void {
    this.unlock();
    const folder = this.#own?.folder;
    if (folder) tryWrite(folder, () => rmSync(folder, { recursive: true, force: true }));
  }

  unlock(): void {
    this.#own?.unlock();
    this.#project?.unlock();
  }
}

/** Writes what `--output` names, and warns of any save that failed. A run that is not stored has that file too. */
export function writeOutput(run: Run, { config, cwd }: StoreSettings, publisher: Publisher): void {
  const { metadata } = run;
  if (config.output.file !== false) {
    const path = resolve(cwd, config.output.file);
    const fault = tryWrite(path, () => writeAtomically(path, publisher.output(run, config.output.format)));
    metadata.savedFile = fault ? undefined : path;
    metadata.saveError = [metadata.saveError, fault].filter(Boolean).join(" ") || undefined;
  }
  addWarnings(run, warningsOf("not-saved", [metadata.saveError]));
}

/** Planning takes time, in which another process may have added answers that a save would now wipe out. */
function assertUnchanged(run: Run, root: string): void {
  const stored = readRunFile(join(root, run.id));
  if (entriesOf(stored.log, "attempt").length <= entriesOf(run.log, "attempt").length) return;
  throw new UsageError(`Another process has carried run ${run.id} further meanwhile. Resume it once more.`);
}

/** One copy of a run on disk. Lines are added to the log, and any other file is replaced in one step. */
class RunFolder {
  readonly folder: string;
  readonly #options: { private: boolean };
  readonly #written = new Map<string, string>();
  #lock: Lock | undefined;
  #isOpen = false;
  /** How many entries the log file is known to hold. */
  #logged: number | undefined;

  constructor(folder: string, options: { private: boolean }) {
    this.folder = folder;
    this.#options = options;
  }

  /** The log goes before `copies`: on a nearly full disk it is the one worth the space. */
  save(run: Run, copies: Map<string, string>): void {
    if (this.#isOpen) this.#writeLog(run);
    else this.#open(run);
    for (const [name, content] of copies) this.#write(name, content);
  }

  /** A folder that cannot be written must not stop the run. Each save tries again, and names the fault. */
  lockIfWritable(): void {
    try {
      this.#takeLock();
    } catch (error) {
      if (error instanceof UsageError) throw error;
    }
  }

  #takeLock(): void {
    mkdirSync(this.folder, { recursive: true, mode: this.#options.private ? 0o700 : 0o777 });
    this.#lock ??= lock(this.folder);
  }

  unlock(): void {
    this.#lock?.release();
  }

  /** Until plan.json is there, the folder reads as what it held before, such as a run of an earlier release. */
  #open(run: Run): void {
    this.#takeLock();
    removeLinks(this.folder);
    const briefFile = join(this.folder, FILES.brief);
    const isResumed = entriesOf(run.log, "start").length > 1 && existsSync(briefFile);
    if (!isResumed) writeAtomically(briefFile, briefText(run.plan.brief), this.#options);
    this.#writeLog(run);
    writeAtomically(join(this.folder, FILES.plan), planText(run.plan), this.#options);
    this.#isOpen = true;
  }

  #writeLog({ log }: Run): void {
    const path = join(this.folder, FILES.log);
    const logged = this.#logged;
    // A write that fails may leave half a line, so the next one replaces the file.
    this.#logged = undefined;
    if (logged === undefined) writeAtomically(path, logText(log), this.#options);
    else appendFileSync(path, logText(log.slice(logged)));
    this.#logged = log.length;
  }

  #write(name: string, content: string): void {
    if (this.#written.get(name) === content) return;
    writeAtomically(join(this.folder, name), content, this.#options);
    this.#written.set(name, content);
  }
}

/** A run may have come with a cloned repository, and a link in it would lead a save to any file of the user's. */
function removeLinks(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isSymbolicLink()) unlinkSync(join(folder, entry.name));
    else if (entry.isDirectory()) removeLinks(join(folder, entry.name));
  }
}

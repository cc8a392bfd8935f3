// Saving a run as it goes. A save that fails is noted in the run and never stops it.

import { existsSync, mkdirSync, readdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UsageError } from "../../platform/errors.ts";
import type { Lock } from "../../platform/file-lock.ts";
import { writeAtomically, writeFault } from "../../platform/files.ts";
import { renderDocument, renderFile } from "../../report/markdown.ts";
import { transcriptOf } from "../../report/publish.ts";
import type { Run } from "../plan.ts";
import { addWarnings } from "../plan.ts";
import type { AgentResult } from "../result.ts";
import { warningsOf } from "../result.ts";
import { FORMAT_VERSION, toStored } from "./format.ts";
import { assertNotRunning, lock } from "./locks.ts";
import { pruneRuns, readRunFile, runPlaces, runRoots, type StoreSettings } from "./store.ts";

/** Saves a run to the user's store and the project's, and holds its lock in both until `finish`. */
export class RunWriter {
  /** The id that the run is saved under. */
  readonly id: string;
  /** Whether it can be resumed, as far as the last save tells. */
  isKept: boolean;
  readonly #settings: StoreSettings;
  readonly #own: RunFolder | undefined;
  readonly #project: RunFolder | undefined;

  /**
   * Throws a UsageError if another process has the run.
   * A new run whose id is taken gets `-2`, `-3`. A resumed one is written back to wherever it is.
   */
  constructor(run: Run, settings: StoreSettings, resumed: boolean) {
    this.#settings = settings;
    const { config } = settings;
    const { state, artifacts } = runPlaces(settings);
    const roots = runRoots(settings);
    let { id } = run;
    const taken = (root: string): boolean => existsSync(join(root, id));
    for (let count = 2; !resumed && roots.some(taken); count++) id = `${run.id}-${count}`;
    this.id = id;
    for (const root of roots) assertNotRunning(join(root, id));

    const stored = roots.find((root) => existsSync(join(root, id, "run.json")));
    const copiedTo = roots.find((root) => root !== state && taken(root));
    const projectRoot = config.artifacts !== false ? (copiedTo ?? artifacts) : config.runs.save && copiedTo;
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
    const [own, project] = [this.#own, this.#project];
    const { metadata } = run;
    metadata.saveError = undefined;
    metadata.artifactsError = undefined;
    metadata.saveError = own && writeFault(own.folder, () => own.save(run));
    metadata.artifactsError = project && writeFault(project.folder, () => project.save(run));
    metadata.artifacts = project && !metadata.artifactsError ? { id: run.id, dir: project.folder } : undefined;
    this.isKept = Boolean((own && !metadata.saveError) || metadata.artifacts);
  }

  /** Writes the output file, prunes the store and unlocks the run. */
  finish(run: Run): void {
    const { config, cwd } = this.#settings;
    const { metadata } = run;
    if (config.output.file !== false) {
      const path = resolve(cwd, config.output.file);
      const fault = writeFault(path, () => writeAtomically(path, renderFile(run, config.output.format)));
      metadata.savedFile = fault ? undefined : path;
      metadata.saveError = [metadata.saveError, fault].filter(Boolean).join(" ") || undefined;
    }
    // Pruned while this run is still locked, so that it cannot go itself. What cannot be removed goes next time.
    const store = this.#own && dirname(this.#own.folder);
    if (store) writeFault(store, () => pruneRuns(store, config.runs));
    this.unlock();
    addWarnings(run, warningsOf("not-saved", [metadata.saveError, metadata.artifactsError]));
  }

  /** Takes back a run that never began. */
  remove(): void {
    this.unlock();
    const folder = this.#own?.folder;
    if (folder) writeFault(folder, () => rmSync(folder, { recursive: true, force: true }));
  }

  unlock(): void {
    this.#own?.unlock();
    this.#project?.unlock();
  }
}

/** Planning takes time, in which another process may have added answers that a save would now wipe out. */
function assertUnchanged(run: Run, root: string): void {
  const stored = readRunFile(join(root, run.id));
  const grew = (ours: AgentResult, theirs?: AgentResult): boolean =>
    (theirs?.attempts?.length ?? 0) > (ours.attempts?.length ?? 0);
  const theirsOf = ({ agent }: AgentResult): AgentResult | undefined =>
    stored.experts.find((each) => each.agent === agent);
  if (grew(run.chair, stored.chair) || run.experts.some((expert) => grew(expert, theirsOf(expert)))) {
    throw new UsageError(`Another process has carried run ${run.id} further meanwhile. Resume it once more.`);
  }
}

/** One copy of a run on disk. Each file is replaced in one step, so a crash or a full disk leaves the last good one. */
class RunFolder {
  readonly folder: string;
  readonly #options: { private: boolean };
  readonly #written = new Map<string, string>();
  #lock: Lock | undefined;
  #opened = false;

  constructor(folder: string, options: { private: boolean }) {
    this.folder = folder;
    this.#options = options;
  }

  save(run: Run): void {
    if (!this.#opened) this.#open(run);
    // run.json goes first: on a nearly full disk it is the one worth the space.
    this.#write("run.json", `${JSON.stringify(toStored(run), null, 2)}\n`);
    const names = fileNames(run.experts.map(({ agent }) => agent));
    for (const [index, { text }] of run.experts.entries()) {
      if (text) this.#write(join("experts", `${names[index]}.md`), `${text}\n`);
    }
    this.#write("transcript.jsonl", transcriptOf(run));
    if (run.status !== "running") this.#write("report.md", renderDocument(run));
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

  #open({ brief }: Run): void {
    this.#takeLock();
    removeLinks(this.folder);
    const path = join(this.folder, "brief.json");
    writeAtomically(path, `${JSON.stringify({ version: FORMAT_VERSION, ...brief })}\n`, this.#options);
    this.#opened = true;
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

/** Members' names as file names that are safe, and distinct even where case is ignored. */
export function fileNames(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    const safe = name
      .replace(/[^\p{L}\p{N}._-]+/gu, "-")
      .replace(/^(?=\.|$|(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))/i, "_")
      .slice(0, 60);
    let unique = safe;
    for (let count = 2; taken.has(unique.toLowerCase()); count++) unique = `${safe}-${count}`;
    taken.add(unique.toLowerCase());
    return unique;
  });
}

// Tells when the index or a file in the working tree changes, unless it is one whose changes never start a review.
// chokidar 4 will not do: it takes a watch for every file, and cannot wait for git to say which folders are ignored.
import { existsSync, type FSWatcher, fstatSync, lstatSync, readdirSync, readFileSync, watch } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { ConsiliumError, messageOf, systemCode } from "../../../platform/errors.ts";
import { statsOf } from "../../../platform/files.ts";
import { askGit, ignoredByGit, type Repository } from "../../../repo/git.ts";
import { isOwnOutput, pathFrom } from "../../../repo/paths.ts";

interface TreeOptions {
  platform: NodeJS.Platform;
  isNoise(path: string): boolean;
  onChange(): void;
  onError(error: unknown): void;
}

/** Events come in bursts, and git is asked about each burst once. */
const BURST_MS = 10;

/** Watches all that neither git nor `isNoise` ignores. Resolves, once it is watching, to the function that stops it. */
export async function watchTree(repository: Repository, options: TreeOptions): Promise<() => void> {
  const root = repository.cwd;
  // Linux needs a watch for each folder, and a recursive one would spend the user's quota on node_modules.
  const recursive = options.platform === "darwin" || options.platform === "win32";
  const watchers = new Map<string, FSWatcher>();
  const burst = new Set<string>();
  let queue = Promise.resolve();
  let closed = false;

  function watchFolder(folder: string): void {
    const watcher = watch(folder, { recursive }, (_event, name) => notice(join(folder, name ?? "")));
    // The folder is gone, which its parent reports.
    watcher.on("error", () => unwatch(folder));
    watchers.set(folder, watcher);
  }

  function unwatch(folder: string): void {
    watchers.get(folder)?.close();
    watchers.delete(folder);
  }

  function notice(path: string): void {
    if (closed || options.isNoise(path)) return;
    if (burst.size === 0) setTimeout(queueBurst, BURST_MS);
    burst.add(path);
  }

  function queueBurst(): void {
    queue = queue.then(settle).catch((error) => {
      if (!closed) options.onError(error);
    });
  }

  async function settle(): Promise<void> {
    const paths = [...burst];
    burst.clear();
    const changed = await unignored(paths);
    if (closed || changed.length === 0) return;
    if (!recursive) {
      const folders = changed.map((path) => (basename(path) === ".gitignore" ? dirname(path) : path));
      for (const folder of new Set(folders)) {
        if (watchers.has(folder) || statsOf(folder)?.isDirectory()) await watchBelow(folder);
      }
    }
    options.onChange();
  }

  async function unignored(paths: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const names = paths.flatMap((path) => pathFrom(root, path) ?? []);
    const ignored = await ignoredByGit(repository, names);
    return paths.filter((path) => !ignored.has(pathFrom(root, path) ?? ""));
  }

  /** A folder made anew under its old name needs a new watch. The review that follows covers the moment without one. */
  async function watchBelow(top: string): Promise<void> {
    const watchedBelow = [...watchers.keys()].filter((folder) => (folder + sep).startsWith(top + sep));
    for (const folder of watchedBelow) unwatch(folder);
    // Level by level, so that git is asked once for each depth.
    let level = [top];
    while (level.length > 0 && !closed) {
      const subfolders = level.flatMap(watchAndList);
      level = await unignored(subfolders.filter((path) => !options.isNoise(path)));
    }
  }

  function watchAndList(folder: string): string[] {
    try {
      // A submodule's files are no part of the change, and git answers no question about them.
      if (folder !== root && existsSync(join(folder, ".git"))) return [];
      watchFolder(folder);
      const entries = readdirSync(folder, { withFileTypes: true });
      return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
    } catch (error) {
      // Gone meanwhile, or closed to git as well.
      if (["ENOENT", "ENOTDIR", "EACCES"].includes(systemCode(error) ?? "")) return [];
      throw new ConsiliumError(
        `Cannot watch ${folder}: ${messageOf(error)}. Add large folders to .gitignore, or raise fs.inotify.max_user_watches.`,
      );
    }
  }

  if (recursive) watchFolder(root);
  else await watchBelow(root);
  return () => {
    closed = true;
    for (const folder of [...watchers.keys()]) unwatch(folder);
  };
}

/** Git replaces the index file rather than writing to it, so its folder is watched. */
export async function watchIndex(repository: Repository, onChange: () => void): Promise<() => void> {
  const gitPath = await askGit(repository, ["rev-parse", "--git-path", "index"]);
  const index = resolve(repository.cwd, gitPath ?? ".git/index");
  const watcher = watch(dirname(index), (_event, name) => {
    if (name?.startsWith(basename(index))) onChange();
  });
  return () => watcher.close();
}

const IGNORED = /(?:^|\/)(?:\.git|node_modules|dist|\.consilium|coverage)(?:\/|$)|\.(?:tmp|log)$/;
/** What Vim, Emacs, JetBrains' editors and the Finder leave beside a file. */
const SCRATCH = /(?:~|___jb_(?:tmp|old)___)$|(?:^|\/)(?:\.[^/]+\.sw[a-p]|#[^/]+#|\.#[^/]+|\.DS_Store)$/;

/** Larger than any log that a watch has only just begun to write to. */
const LARGEST_SEARCHED = 8 * 2 ** 20;

/**
 * `places` are where runs and reports are saved. A file that the output is redirected to is known by its inode,
 * and one that `tee` fills by `mark`, which only this process prints.
 */
export function noiseFilter(root: string, places: string[], mark: string): (path: string) => boolean {
  const streams = [1, 2].map((descriptor) => fstatSync(descriptor, { bigint: true }));
  const isPiped = streams.some((stream) => stream.isFIFO() || stream.isSocket());
  const logs = new Set<string>();

  function isLog(path: string): boolean {
    try {
      const file = lstatSync(path, { bigint: true });
      if (!file.isFile()) return false;
      if (streams.some((stream) => stream.isFile() && stream.ino === file.ino && stream.dev === file.dev)) return true;
      return isPiped && file.size < LARGEST_SEARCHED && readFileSync(path).includes(mark);
    } catch {
      return false;
    }
  }

  return (path) => {
    const name = pathFrom(root, path) ?? "";
    if (IGNORED.test(name) || SCRATCH.test(name) || isOwnOutput(path, places) || logs.has(path)) return true;
    if (isLog(path)) logs.add(path);
    return logs.has(path);
  };
}

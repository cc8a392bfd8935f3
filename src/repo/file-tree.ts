// The files of one revision as they are stored, unfiltered and unmasked. Only the snapshot may read them.
// Every path counts from the root and is spelt as git spells it.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { isInside } from "../platform/folders.ts";
import type { ChangedFile } from "./brief.ts";
import { describeBlobs, git, ignoredByGit, type Repository, readBlobs, splitAtNul } from "./git.ts";
import { fileTooLarge, MOST_BYTES } from "./limits.ts";
import { foldersAbove, isUnder, pathFrom } from "./paths.ts";
import { runProgram } from "./program.ts";
import { readSourceFile, sourceText } from "./source-text.ts";

export interface FileTree {
  /** Nothing, for a binary file. A link reads as its target's name. Throws a `UsageError` that says why it cannot. */
  read(path: string): Promise<string | undefined>;
  /** Paths under `folder`. Where walking it costs time, only `depth` levels further down. */
  files(folder: string, depth?: number): Promise<string[]>;
  /** The files under `within` that hold `text`. */
  grep(text: string, within: string): Promise<string[]>;
}

export class NoSuchFile extends UsageError {}
export const noSuchFile = (): UsageError => new NoSuchFile("the revision under review has no such file");
const isFolder = (): UsageError => new UsageError("it is a folder or a submodule");
const leadsOutside = (): UsageError => new UsageError("it is a link that leaves the repository");

const literally = (...paths: string[]): string[] => ["--", ...paths.filter(Boolean).map((path) => `:(literal)${path}`)];

/** Each takes room on the command line, of which Windows has 32,000 characters. */
const MOST_OPERANDS = 100;

async function gitGrep(repository: Repository, text: string, operands: string[]): Promise<string[]> {
  const args = ["grep", "-l", "-z", "-F", "--no-color", "--no-recurse-submodules", "-e", text, ...operands];
  const { ok, stdout, stderr } = await runProgram("git", args, repository);
  // With no match, git fails and says nothing.
  if (!ok && stderr.includes("fatal:")) throw new UsageError(`git grep failed: ${stderr}`);
  return splitAtNul(stdout);
}

export function untrackedFiles(repository: Repository): Promise<string[]> {
  return git(repository, ["ls-files", "--others", "--exclude-standard", "-z"]).then(splitAtNul);
}

/** The tracked files on disk, and the untracked ones that git does not ignore. */
export function workingTree(repository: Repository): FileTree {
  const root = repository.cwd;
  let untracked: Promise<string[]> | undefined;
  const searchable = new Set<string>();
  const untrackedUnder = async (folder: string): Promise<string[]> => {
    untracked ??= untrackedFiles(repository);
    return (await untracked).filter((path) => isUnder(folder, path));
  };
  const grepUntracked = async (text: string, within: string): Promise<string[]> => {
    const paths = await untrackedUnder(within);
    if (paths.length === 0) return [];
    return gitGrep(repository, text, [
      "--untracked",
      ...literally(...(paths.length > MOST_OPERANDS ? [within] : paths)),
    ]);
  };
  return {
    async read(path) {
      checkOnDisk(root, path);
      const isIgnored = !searchable.has(path) && (await ignoredByGit(repository, [path])).size > 0;
      if (isIgnored) throw new UsageError("git ignores it");
      return readSourceFile(join(root, path));
    },
    async files(folder) {
      const list = (flag: string) => git(repository, ["ls-files", flag, "-z", ...literally(folder)]).then(splitAtNul);
      const [tracked, deleted, others] = await Promise.all([
        list("--cached"),
        list("--deleted"),
        untrackedUnder(folder),
      ]);
      const gone = new Set(deleted);
      return [...tracked.filter((path) => !gone.has(path)), ...others];
    },
    async grep(text, within) {
      const found = (
        await Promise.all([gitGrep(repository, text, literally(within)), grepUntracked(text, within)])
      ).flat();
      for (const path of found) searchable.add(path);
      return found;
    },
  };
}

/** A folder that is in no repository. */
export function plainFolder(place: Repository): FileTree {
  const root = place.cwd;
  return {
    async read(path) {
      checkOnDisk(root, path);
      return readSourceFile(join(root, path));
    },
    async files(folder, depth = 0) {
      if (!isInside(root, folder) || (folder && isLinkedIn(root, `${folder}/.`))) return [];
      const { glob } = await import("tinyglobby");
      // Never to the bottom, since the folder may be as large as a home.
      const options = { cwd: join(root, folder), dot: true, onlyFiles: false, followSymbolicLinks: false };
      return (await glob(depth > 0 ? "**" : "*", { ...options, deep: depth, expandDirectories: false })).map((name) =>
        posix.join(folder, name),
      );
    },
    grep: (text, within) => gitGrep(place, text, ["--no-index", "--exclude-standard", ...literally(within)]),
  };
}

/** A link among a path's folders would give a file a second name, which no ignore rule knows. */
function isLinkedIn(root: string, path: string): boolean {
  const folder = posix.dirname(path);
  return realpathSync.native(join(root, folder)) !== join(realpathSync.native(root), folder);
}

function checkOnDisk(root: string, path: string): void {
  const onDisk = join(root, path);
  const stats = existsSync(dirname(onDisk)) ? lstatSync(onDisk, { throwIfNoEntry: false }) : undefined;
  if (!stats) throw noSuchFile();
  if (!isInside(root, onDisk)) throw leadsOutside();
  if (isLinkedIn(root, path)) throw new UsageError("one of its folders is a link. Ask for the file by its own path");
  if (stats.isDirectory()) throw isFolder();
  if (foldersAbove(path).some((folder) => folder && existsSync(join(root, folder, ".git")))) {
    throw new UsageError("it belongs to another repository");
  }
}

const LINK_MODE = "120000";

/**
 * A commit or tree, with the `staged` files laid over it. That is the index as it was when the change was read, which
 * outlives both a later `git add` and the temporary index of a hook.
 */
export function storedTree(repository: Repository, tree: string | undefined, staged: ChangedFile[] = []): FileTree {
  const kept = new Map(staged.filter(({ status }) => status !== "deleted").map((file) => [file.path, file]));
  const replaced = new Set(staged.flatMap(pathsTouched));
  const fromTree = (path: string): boolean => !replaced.has(path);
  /** A staged file with no blob has the content that it had, under this name or its old one. */
  const objectOf = ({ blob, path, oldPath = path }: ChangedFile): string => blob ?? `${tree}:${oldPath}`;

  async function findBlob(path: string): Promise<{ id: string; size: number; mode?: string } | undefined> {
    const file = kept.get(path);
    if (file) return (await describeBlobs(repository, [objectOf(file)]))[0];
    if (!tree || !fromTree(path)) return undefined;
    const [entry] = splitAtNul(await git(repository, ["ls-tree", "-l", "-z", tree, ...literally(path)]));
    if (!entry) return undefined;
    const [mode, kind, id = "", size] = entry.split(/\s+/);
    if (kind !== "blob") throw isFolder();
    return { id, size: Number(size), mode };
  }

  async function grepStaged(text: string, within: string): Promise<string[]> {
    const files = [...kept.values()].filter(({ path }) => isUnder(within, path));
    const blobs = await describeBlobs(repository, files.map(objectOf));
    const ids = blobs.flatMap((blob) => blob?.id ?? []);
    const found = new Set<string | undefined>();
    for (let at = 0; at < ids.length; at += MOST_OPERANDS) {
      for (const id of await gitGrep(repository, text, [...ids.slice(at, at + MOST_OPERANDS), "--"])) found.add(id);
    }
    return files.filter((_, at) => found.has(blobs[at]?.id)).map(({ path }) => path);
  }

  return {
    async read(path) {
      const found = await findBlob(path);
      if (!found) throw noSuchFile();
      if (found.size > MOST_BYTES) throw fileTooLarge(path, found.size);
      const [blob] = await readBlobs(repository, [found.id]);
      const text = blob && sourceText(blob);
      const target = found.mode === LINK_MODE && text;
      if (target && (posix.isAbsolute(target) || !pathFrom(repository.cwd, join(dirname(path), target)))) {
        throw leadsOutside();
      }
      return text;
    },
    async files(folder) {
      const args = ["ls-tree", "-r", "--name-only", "-z"];
      const listed = tree ? splitAtNul(await git(repository, [...args, tree, ...literally(folder)])) : [];
      return [...listed.filter(fromTree), ...[...kept.keys()].filter((path) => isUnder(folder, path))];
    },
    async grep(text, within) {
      const [stored, changed] = await Promise.all([
        tree ? gitGrep(repository, text, [tree, ...literally(within)]) : [],
        grepStaged(text, within),
      ]);
      return [...stored.map((name) => name.slice(`${tree}:`.length)).filter(fromTree), ...changed];
    },
  };
}

/** The paths at which a changed file leaves something other than what was there. */
export function pathsTouched({ path, oldPath, status }: ChangedFile): string[] {
  return status === "renamed" && oldPath ? [path, oldPath] : [path];
}

// The files of one revision as they are stored, unfiltered and unmasked. Only the snapshot may read them.
// Every path counts from the root and is spelt as git spells it.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { glob } from "tinyglobby";
import { messageOf, UsageError } from "../platform/errors.ts";
import { homeFolder, isInside } from "../platform/folders.ts";
import { once } from "../platform/memo.ts";
import type { Change } from "./brief.ts";
import {
  git,
  openRepository,
  type Place,
  type Repository,
  repositoryAt,
  runProgram,
  SUBMODULE_MODE,
  splitAtNul,
  untrackedFiles,
} from "./git.ts";
import { patternsOnDisk } from "./ignore-files.ts";
import { foldersAbove, isUnder, realPath } from "./paths.ts";
import { openProject } from "./project-files.ts";
import { readSourceFile } from "./source-text.ts";

export interface FileTree {
  /** Nothing, for a binary file. A link reads as its target's name. Throws a `UsageError` that says why it cannot. */
  read(path: string): Promise<string | undefined>;
  /** Paths under `folder`. Where walking it costs time, only `depth` levels further down. */
  files(folder: string, depth?: number): Promise<string[]>;
  /** The files under `within` that hold `text`. */
  grep(text: string, within: string): Promise<string[]>;
  /** Every path under `within`, and a submodule that `within` lies in. It does not depend on any search text. */
  survey(within: string): Promise<Surveyed[]>;
}

export interface Surveyed {
  path: string;
  /** Why `grep` does not look into it. */
  gap?: string;
}

export const WITHHELD = "withheld";
export const SUBMODULE = "another repository";
/** Whether a search under `within` has to do with the path. */
export const overlaps = (within: string, path: string): boolean => isUnder(within, path) || isUnder(path, within);

export interface Folder {
  /** At the top of the working tree, or in the folder itself if it is in no repository. */
  repository: Repository;
  isRepository: boolean;
  /** The patterns of the paths that are never read. */
  ignore: string;
}

/** The project that a change was read from, or else the one around `place.cwd`. */
export async function openFolder(change: Change | undefined, { cwd, env, signal }: Place): Promise<Folder> {
  if (change?.root !== undefined) {
    const repository = repositoryAt({ cwd: change.root, env, signal });
    return { repository, isRepository: true, ignore: change.ignore ?? "" };
  }
  const around = { cwd: realPath(cwd), env, signal };
  const holdsHome = (folder: string): boolean => isInside(folder, homeFolder(env));
  if (holdsHome(around.cwd)) {
    throw new UsageError("the working folder holds the user's home folder, so it is not read as a project");
  }
  const repository = await openRepository(around).catch((error: unknown) => {
    // Only git can tell what a repository ignores, so one that git cannot use is not read as a plain folder.
    if (!messageOf(error).includes("not in a git repository")) throw error;
  });
  if (repository && !holdsHome(repository.cwd)) {
    return { repository, isRepository: true, ignore: await patternsOnDisk(repository) };
  }
  if (repository) throw new UsageError("the repository is the user's home folder, so it is not read as a project");
  const project = await openProject(around.cwd);
  const [gitignore] = await project.read([".gitignore"]);
  return { repository: around, isRepository: false, ignore: [gitignore, await patternsOnDisk(around)].join("\n") };
}

/** Git has pruned what a run was to read. */
export class ContentGone extends UsageError {}
export class NoSuchFile extends UsageError {}
export const noSuchFile = (): UsageError => new NoSuchFile("the revision under review has no such file");
export const isFolder = (): UsageError => new UsageError("it is a folder or a submodule");
export const leadsOutside = (): UsageError => new UsageError("it is a link that leaves the repository");

export const literally = (...paths: string[]): string[] => [
  "--",
  ...paths.filter(Boolean).map((path) => `:(literal)${path}`),
];

/** Each takes room on the command line, of which Windows has 32,000 characters. */
export const MOST_OPERANDS = 100;

export async function gitGrep(repository: Repository, texts: string[], operands: string[]): Promise<string[]> {
  const patterns = texts.flatMap((text) => ["-e", text]);
  const args = ["grep", "-l", "-z", "-F", "--no-color", "--no-recurse-submodules", ...patterns, ...operands];
  const { ok, stdout, stderr } = await runProgram("git", args, repository);
  // With no match, git fails and says nothing.
  if (!ok && stderr.includes("fatal:")) throw new UsageError(`git grep failed: ${stderr}`);
  return splitAtNul(stdout);
}

/** Throws where git cannot tell, so that a broken repository does not open its ignored files. */
async function isIgnoredByGit(repository: Repository, path: string): Promise<boolean> {
  const inEnglish = { ...repository, env: { ...repository.env, LC_ALL: "C" } };
  const { ok, stderr } = await runProgram("git", ["check-ignore", "--quiet", "--", `./${path}`], inEnglish);
  if (!ok && stderr.includes("fatal:")) throw new UsageError(`git check-ignore failed: ${stderr}`);
  return ok;
}

/** The tracked files on disk, and the untracked ones that git does not ignore. */
export function workingTree(repository: Repository): FileTree {
  const root = repository.cwd;
  let untracked: Promise<string[]> | undefined;
  let tracked: Promise<Surveyed[]> | undefined;
  const untrackedUnder = async (folder: string): Promise<string[]> => {
    untracked ??= untrackedFiles(repository);
    return (await untracked).filter((path) => isUnder(folder, path));
  };
  const grepUntracked = async (text: string, within: string): Promise<string[]> => {
    const paths = await untrackedUnder(within);
    if (paths.length === 0) return [];
    const operands = paths.length > MOST_OPERANDS ? [within] : paths;
    return gitGrep(repository, [text], ["--untracked", ...literally(...operands)]);
  };
  const survey = async (within: string): Promise<Surveyed[]> => {
    tracked ??= surveyIndex(repository);
    const [inIndex, untrackedPaths] = await Promise.all([tracked, untrackedUnder("")]);
    const others = untrackedPaths.map((path) =>
      path.endsWith("/") ? { path: path.slice(0, -1), gap: SUBMODULE } : { path },
    );
    return [...inIndex, ...others].filter(({ path }) => overlaps(within, path));
  };
  const listed = once(async () => new Set((await survey("")).map(({ path }) => path)));
  return {
    survey,
    async read(path) {
      checkOnDisk(root, path);
      // A disk may open a file under other names, such as `ENV~1` and `.env::$DATA`, which no ignore rule knows.
      if ((await listed()).has(path)) return readSourceFile(join(root, path));
      throw (await isIgnoredByGit(repository, path)) ? new UsageError("git ignores it") : noSuchFile();
    },
    async files(folder) {
      const list = (flag: string) => git(repository, ["ls-files", flag, "-z", ...literally(folder)]).then(splitAtNul);
      const [cached, deleted, others] = await Promise.all([
        list("--cached"),
        list("--deleted"),
        untrackedUnder(folder),
      ]);
      const gone = new Set(deleted);
      return [...cached.filter((path) => !gone.has(path)), ...others];
    },
    async grep(text, within) {
      const lists = await Promise.all([gitGrep(repository, [text], literally(within)), grepUntracked(text, within)]);
      return lists.flat();
    },
  };
}

async function surveyIndex(repository: Repository): Promise<Surveyed[]> {
  const rows = splitAtNul(await git(repository, ["ls-files", "--stage", "-t", "-z"]));
  return rows.map((row) => {
    // "tag mode id stage", a tab and the path. The tag S is for a file that git does not look for on disk.
    const [tag, mode] = row.split(" ", 2);
    const path = row.slice(row.indexOf("\t") + 1);
    if (mode === SUBMODULE_MODE) return { path, gap: SUBMODULE };
    return tag === "S" ? { path, gap: "outside the sparse checkout" } : { path };
  });
}

const LONGEST_FOLDER_SEARCH_MS = 10_000;

const HIDDEN = /(?:^|\/)\./;

/** A folder that is in no repository. Hidden files are left out: they may be private settings and histories. */
export function plainFolder(place: Repository): FileTree {
  const root = place.cwd;
  async function grep(text: string, within: string): Promise<string[]> {
    if (!isListedOnDisk(root, within)) return [];
    const timeout = AbortSignal.timeout(LONGEST_FOLDER_SEARCH_MS);
    const signal = AbortSignal.any(place.signal ? [place.signal, timeout] : [timeout]);
    const operands = ["--no-index", "--exclude-standard", ...literally(within)];
    try {
      return await gitGrep({ ...place, signal }, [text], operands);
    } catch (error) {
      if (timeout.aborted) throw new UsageError("the folder is too large. Search in one of its subfolders");
      throw error;
    }
  }
  return {
    grep,
    async survey(within) {
      // Every line holds the empty text.
      const paths = await grep("", within);
      const shown = paths.filter((path) => !HIDDEN.test(path)).map((path) => ({ path }));
      return shown.length < paths.length ? [...shown, { path: posix.join(within, ".*"), gap: "hidden" }] : shown;
    },
    async read(path) {
      if (HIDDEN.test(path)) throw new UsageError("hidden files are read only in a git repository");
      checkOnDisk(root, path);
      if (!isListedOnDisk(root, path)) throw noSuchFile();
      return readSourceFile(join(root, path));
    },
    async files(folder, depth = 0) {
      if (HIDDEN.test(folder) || !isListedOnDisk(root, folder) || isLinkedIn(root, `${folder}/.`)) return [];
      // Never to the bottom, since the folder may be as large as a home.
      const options = { cwd: join(root, folder), onlyFiles: false, followSymbolicLinks: false };
      const names = await glob(depth > 0 ? "**" : "*", { ...options, deep: depth, expandDirectories: false });
      return names.map((name) => posix.join(folder, name));
    },
  };
}

/** Whether each step of the path is a name that its folder lists, and not another that the disk takes for it. */
function isListedOnDisk(root: string, path: string): boolean {
  let folder = root;
  for (const name of path.split("/").filter(Boolean)) {
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return false;
    if (!readdirSync(folder).some((listed) => listed.normalize() === name.normalize())) return false;
    folder = join(folder, name);
  }
  return existsSync(folder);
}

/** A link among a path's folders would give a file a second name, which no ignore rule knows. */
function isLinkedIn(root: string, path: string): boolean {
  const folders = foldersAbove(path).slice(1);
  // With its closing slash, a link would be followed.
  return folders.some((folder) => lstatSync(join(root, folder.slice(0, -1))).isSymbolicLink());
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

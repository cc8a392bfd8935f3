// The files of a commit or of the index, read and searched in git's object database.

import { dirname, join, posix } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { UsageError } from "../platform/errors.ts";
import { inBatches } from "../platform/memo.ts";
import type { ChangedFile } from "./brief.ts";
import {
  ContentGone,
  type FileTree,
  gitGrep,
  isFolder,
  leadsOutside,
  literally,
  MOST_OPERANDS,
  noSuchFile,
  overlaps,
  SUBMODULE,
} from "./file-tree.ts";
import {
  askGit,
  describeBlobs,
  type GitObject,
  git,
  type Repository,
  readBlobs,
  SUBMODULE_MODE,
  splitAtNul,
} from "./git.ts";
import { isUnder, pathFrom } from "./paths.ts";
import { fileTooLarge, MOST_BYTES, sourceText } from "./source-text.ts";

const contentGone = (): UsageError =>
  new ContentGone("the content that this run began with is gone from the repository, as after git gc");

/** In a stored tree, git's threads wait for each other at every blob. In git 2.39 that can triple the CPU time. */
const ONE_THREAD = "--threads=1";

const LINK_MODE = "120000";
/** So that a batch stays under the limit on git's output. */
const LARGEST_IN_A_BATCH = 2 ** 20;

type Overlaid = Pick<ChangedFile, "path" | "oldPath" | "status" | "blob">;

/**
 * A commit or tree, with the `staged` files laid over it. That is the index as it was when the change was read, which
 * outlives both a later `git add` and the temporary index of a hook.
 */
export function storedTree(repository: Repository, tree: string | undefined, staged: Overlaid[] = []): FileTree {
  const kept = new Map(staged.filter(({ status }) => status !== "deleted").map((file) => [file.path, file]));
  const replaced = new Set(staged.flatMap(pathsTouched));
  const fromTree = (path: string): boolean => !replaced.has(path);
  /** A staged file with no blob has the content that it had, under this name or its old one. */
  const objectOf = ({ blob, path, oldPath = path }: Overlaid): string => blob ?? `${tree}:${oldPath}`;

  async function explainFailure(error: unknown): Promise<never> {
    const isGone = tree !== undefined && (await askGit(repository, ["cat-file", "-e", tree])) === undefined;
    throw isGone ? contentGone() : error;
  }

  async function listTree(args: string[]): Promise<string[]> {
    return splitAtNul(await git(repository, ["ls-tree", "-z", ...args]).catch(explainFailure));
  }

  async function describeStaged(files: Overlaid[]): Promise<(GitObject | undefined)[]> {
    const blobs = await describeBlobs(repository, files.map(objectOf));
    if (files.some((file, at) => file.blob && !blobs[at])) throw contentGone();
    return blobs;
  }

  const findStaged = inBatches(MOST_OPERANDS, describeStaged);
  const findEntry = inBatches(MOST_OPERANDS, async (paths: string[]) => {
    // Without -t, a folder is left out when a path inside it is asked for too.
    const entries = tree ? await listTree(["-l", "-t", tree, ...literally(...paths)]) : [];
    const byPath = new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry]));
    return paths.map((path) => byPath.get(path));
  });
  const readSmallBlob = inBatches(MOST_OPERANDS, (ids: string[]) => readBlobs(repository, ids));

  async function readBlob({ id, size }: GitObject): Promise<Buffer | undefined> {
    return size <= LARGEST_IN_A_BATCH ? readSmallBlob(id) : (await readBlobs(repository, [id]))[0];
  }

  async function findBlob(path: string): Promise<(GitObject & { mode?: string }) | undefined> {
    const file = kept.get(path);
    if (file) return findStaged(file);
    const entry = fromTree(path) ? await findEntry(path) : undefined;
    if (!entry) return undefined;
    const [mode, kind, id = "", size] = entry.split(/\s+/);
    if (kind !== "blob") throw isFolder();
    return { id, size: Number(size), mode };
  }

  async function grepTree(texts: string[], paths: string[]): Promise<string[]> {
    if (!tree) return [];
    const names = await gitGrep(repository, texts, [ONE_THREAD, tree, ...literally(...paths)]).catch(explainFailure);
    return names.map((name) => name.slice(`${tree}:`.length));
  }
  const grepWholeTree = sharingPasses(grepTree, MOST_OPERANDS);

  async function grepStaged(text: string, within: string): Promise<string[]> {
    const files = [...kept.values()].filter(({ path }) => isUnder(within, path));
    const blobs = await describeStaged(files);
    const ids = blobs.flatMap((blob) => blob?.id ?? []);
    const found = new Set<string | undefined>();
    for (let at = 0; at < ids.length; at += MOST_OPERANDS) {
      for (const id of await gitGrep(repository, [text], [...ids.slice(at, at + MOST_OPERANDS), "--"])) found.add(id);
    }
    return files.filter((_, at) => found.has(blobs[at]?.id)).map(({ path }) => path);
  }

  let rows: Promise<string[]> | undefined;
  return {
    async survey(within) {
      rows ??= tree ? listTree(["-r", tree]) : Promise.resolve([]);
      const stored = (await rows).map((row) => ({
        path: row.slice(row.indexOf("\t") + 1),
        gap: row.startsWith(SUBMODULE_MODE) ? SUBMODULE : undefined,
      }));
      const files = [...kept.values()];
      const blobs = await describeBlobs(repository, files.map(objectOf));
      const overlaid = files.map(({ path }, at) => ({ path, gap: blobs[at] ? undefined : SUBMODULE }));
      return [...stored.filter(({ path }) => fromTree(path)), ...overlaid].filter(({ path }) => overlaps(within, path));
    },
    async read(path) {
      const found = await findBlob(path);
      if (!found) throw noSuchFile();
      if (found.size > MOST_BYTES) throw fileTooLarge(path, found.size);
      const blob = await readBlob(found);
      const text = blob && sourceText(blob);
      if (found.mode === LINK_MODE && text) {
        const target = pathFrom(repository.cwd, join(dirname(path), text));
        if (posix.isAbsolute(text) || !target) throw leadsOutside();
      }
      return text;
    },
    async files(folder) {
      const listed = tree ? await listTree(["-r", "--name-only", tree, ...literally(folder)]) : [];
      return [...listed.filter(fromTree), ...[...kept.keys()].filter((path) => isUnder(folder, path))];
    },
    async grep(text, within) {
      const inTree = within ? grepTree([text], [within]) : grepWholeTree(text);
      const [stored, changed] = await Promise.all([inTree, grepStaged(text, within)]);
      return [...stored.filter(fromTree), ...changed];
    },
  };
}

/** The paths at which a changed file leaves something other than what was there. */
export function pathsTouched({ path, oldPath, status }: Overlaid): string[] {
  return status === "renamed" && oldPath ? [path, oldPath] : [path];
}

/** The files that hold any of `texts`, among `paths` or, if there are none, in the whole tree. */
type Grep = (texts: string[], paths: string[]) => Promise<string[]>;

interface Pass {
  texts: string[];
  files: Promise<string[]>;
}

/** Each takes room on the command line. */
const MOST_TEXTS = 24;
/** With more files than so many calls can name, one more search of the whole tree is cheaper. */
const MOST_CALLS = 5;

/**
 * Git unpacks every file of a stored tree to search it, which costs the same for one text as for ten. So the searches
 * that are waiting share one pass, and each then looks only at the files that the pass found.
 */
function sharingPasses(grep: Grep, mostPaths: number): (text: string) => Promise<string[]> {
  let waiting: Pass | undefined;
  let latest: Promise<unknown> = Promise.resolve();

  function queuePass(): Pass {
    const texts: string[] = [];
    const turn = latest.then(() => nextTurn());
    const files = turn.then(() => {
      if (waiting?.texts === texts) waiting = undefined;
      return grep(texts, []);
    });
    // A failure belongs to the searches of that pass.
    latest = files.catch(() => {});
    return { texts, files };
  }

  return async (text) => {
    if (!waiting || waiting.texts.length === MOST_TEXTS) waiting = queuePass();
    const pass = waiting;
    pass.texts.push(text);
    const files = await pass.files;
    if (pass.texts.length === 1) return files;
    if (files.length > MOST_CALLS * mostPaths) return grep([text], []);
    const found: string[] = [];
    for (let at = 0; at < files.length; at += mostPaths) {
      found.push(...(await grep([text], files.slice(at, at + mostPaths))));
    }
    return found;
  };
}

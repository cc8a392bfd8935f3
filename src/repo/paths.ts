import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";

/** The one spelling of a path that exists. Unlike the plain `realpathSync`, it mends case, `c:` and short names. */
export function realPath(path: string): string {
  return realpathSync.native(path);
}

/**
 * Gives equal results for the spellings that name one file in the repository at `root`. Git on macOS composes accents
 * that the disk keeps apart. Whether the disk ignores case is probed as git probes it, with a name in the wrong case.
 */
export function spellingRule(root: string): (path: string) => string {
  const ignoresCase = existsSync(join(root, ".GIT"));
  return (path) => (ignoresCase ? path.normalize().toLowerCase() : path.normalize());
}

/** Folders and a name of plain letters, none of them "." or "..". Such a path is spelt alike on every system. */
const PLAIN_PATH = /^(?:\.?[\w-][\w.-]*(?:\/(?!$)|$))+$/;

/** `path` as git spells it: from `root`, with forward slashes. Nothing, if it lies outside. Links are not followed. */
export function pathFrom(root: string, path: string): string | undefined {
  // Resolving is slow, and every path of a repository may come through here.
  if (PLAIN_PATH.test(path)) return path;
  const way = relative(root, resolve(root, path));
  const isOutside = way === "" || way === ".." || way.startsWith(`..${sep}`) || isAbsolute(way);
  return isOutside ? undefined : way.replaceAll(sep, "/");
}

/** The path from `root` that `path` leads to, if it passes through a link. */
export function linkTarget(root: string, path: string): string | undefined {
  if (!existsSync(join(root, path))) return undefined;
  const target = pathFrom(realPath(root), realPath(join(root, path)));
  return target?.normalize() === path.normalize() ? undefined : target;
}

/** Whether `path` is `folder` or lies in it. The empty string is the root. */
export function isUnder(folder: string, path: string): boolean {
  return folder === "" || path === folder || path.startsWith(`${folder}/`);
}

/** The folders that hold `path`, outermost first, each ending in a slash. The root is the empty string. */
export function foldersAbove(path: string): string[] {
  return ["", ...[...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index + 1))];
}

/** Past this, a name in a diff is no path. */
const DEEPEST = 64;

/**
 * The paths from `root` that a name in a diff may stand for. The diff may have been made in a subfolder, between two
 * copies of the project, or with any prefix.
 */
export function pathsMeantBy(name: string, root: string, cwd: string): string[] {
  const isRooted = (path: string): boolean => existsSync(join(root, path.split("/")[0] ?? ""));
  const fromCwd = pathFrom(root, resolve(cwd, name));
  if (pathFrom(root, name) === name && isRooted(name)) {
    return fromCwd && existsSync(join(root, fromCwd)) ? [name, fromCwd] : [name];
  }
  const steps = name
    .split("/")
    .filter((step) => !/^\.{0,2}$/.test(step))
    .slice(-DEEPEST);
  const endings = steps.map((_, at) => steps.slice(at).join("/"));
  const rooted = endings.filter(isRooted);
  const isElsewhere = rooted.length === 0 || (fromCwd !== undefined && existsSync(join(root, fromCwd)));
  return [...(rooted.length > 0 ? rooted : endings), ...(isElsewhere && fromCwd ? [fromCwd] : [])];
}

/** Whether an absolute path lies in a project's folder of runs, or at or under one of `places`. */
export function isOwnOutput(path: string, places: string[] = []): boolean {
  const isInRuns = path.includes(`${sep}.consilium${sep}runs${sep}`);
  return isInRuns || places.some((place) => relative(place, path) === "" || pathFrom(place, path) !== undefined);
}

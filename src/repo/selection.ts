// Narrows a change to the files that the user asked for, with --path and --exclude.
import { existsSync, realpathSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import { UsageError } from "../platform/errors.ts";
import type { ChangedFile, ContextRequest } from "./brief.ts";
import { isUnder, pathFrom } from "./paths.ts";
import { isVendored } from "./skip.ts";

/** Paths count from the root. */
export interface Selection {
  has(path: string): boolean;
  /** Whether a vendored file was asked for by its own folder. */
  namesVendored(path: string): boolean;
  /** Throws on a path that is neither in the change nor on disk, since a slip would pass as an empty change. */
  check(files: ChangedFile[]): void;
}

const GLOB = /[*?[]/;

/** As in git, a pattern counts from `cwd`, and one such as `*.test.ts` matches at any depth below it. */
export async function selectionOf(
  { paths = [], exclude = [] }: ContextRequest,
  root: string,
  cwd: string,
): Promise<Selection | undefined> {
  if (paths.length + exclude.length === 0) return undefined;
  const { default: ignore } = await import("ignore");
  const here = realpathSync(cwd);
  const compile = (typed: string) => {
    const absolute = resolve(here, typed);
    const path = absolute === root ? "" : pathFrom(root, absolute);
    if (path === undefined) throw new UsageError(`${typed} is outside the repository ${root}. Name a path inside it.`);
    const isAnywhere = !/[\\/]/.test(typed) && GLOB.test(typed);
    const folder = relative(root, here)
      .replaceAll(sep, "/")
      .replace(/[*?[\]]/g, "\\$&");
    const glob = ignore({ ignorecase: false, allowRelativePaths: true }).add(
      posix.join("/", ...(isAnywhere ? [folder, "**", typed] : [path])),
    );
    // The path as it stands comes first, so that `app/[id]` needs no escaping.
    return { typed, path, matches: (file: string) => isUnder(path, file) || (GLOB.test(typed) && glob.ignores(file)) };
  };
  const [wanted, unwanted] = [paths.map(compile), exclude.map(compile)];
  return {
    has: (file) =>
      (wanted.length === 0 || wanted.some(({ matches }) => matches(file))) &&
      !unwanted.some(({ matches }) => matches(file)),
    namesVendored: (file) => wanted.some(({ path, matches }) => isVendored(`${path}/`) && matches(file)),
    check(files) {
      const changed = files.flatMap(({ path, oldPath = path }) => [path, oldPath]);
      const slip = wanted.find(
        ({ typed, path, matches }) => !GLOB.test(typed) && !existsSync(join(root, path)) && !changed.some(matches),
      );
      if (slip) throw new UsageError(`There is no ${slip.typed} in ${cwd} or in the change. Check the path.`);
    },
  };
}

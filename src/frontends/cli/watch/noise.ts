// The files whose changes never start a review.
import { fstatSync, lstatSync, readFileSync } from "node:fs";
import { isOwnOutput } from "../../../repo/own-output.ts";
import { pathFrom } from "../../../repo/paths.ts";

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

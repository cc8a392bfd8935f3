import * as v from "valibot";
import { UsageError } from "../platform/errors.ts";

/** Which change to read. `uncommitted` is staged, unstaged and untracked together; `unstaged` has untracked too. */
export type ChangeSource =
  | { kind: "uncommitted" | "unstaged" | "staged" }
  /** As `base`, with a base that is found. */
  | { kind: "branch" }
  /** `from..to`, or with `sinceFork` `from...to`, as `git diff` takes them. */
  | { kind: "range"; from: string; to: string; sinceFork: boolean }
  | { kind: "base"; ref: string }
  | { kind: "commit"; rev: string }
  /** From the tree `before` to the commit `after`, or else to the working tree. Both are ids. */
  | { kind: "trees"; label: string; before: string; after?: string }
  /** The commits up to `tip` that a push sends to `ref`. `bases` are the commits that they were built on. All are ids. */
  | { kind: "push"; ref: string; tip: string; bases: string[] }
  | PullRequestSource;

export interface PullRequestSource {
  kind: "pull-request";
  number: number;
  /** Filled in from the forge, before the change is read. */
  view?: PullRequestView;
}

/** What to put before the council besides the task. */
export interface ContextRequest {
  change?: ChangeSource;
  /** Paths or globs. Changed files outside `paths`, or inside `exclude`, are skipped. */
  paths?: string[];
  exclude?: string[];
  /** Paths or globs to attach. */
  files?: string[];
  /** Text from stdin or a task file. A unified diff in it is read as a change. */
  piped?: string;
  /** Tells, by its absolute path, an untracked file that is no part of the change. */
  isNoise?(path: string): boolean;
}

/** How a flag, a tool argument or a library option names a change. */
export interface ChangeOptions {
  /** The unstaged changes and untracked files, unless another option names a change. */
  diff?: boolean;
  staged?: boolean;
  /** The changes since the merge base with this ref. */
  base?: string;
  /** The changes since this branch left its base, which is found. */
  branch?: boolean;
  /** `A..B` or `A...B`, as `git diff` takes them. */
  range?: string;
  commit?: string;
  pr?: number;
}

/** `staged` wins over `base`. */
export function changeNamedBy(options: ChangeOptions): ChangeSource | undefined {
  const { diff, staged, base, branch, range, commit, pr } = options;
  const exclusive = { staged, base: staged ? undefined : base, branch, range, commit, pr };
  const named = Object.entries(exclusive).flatMap(([name, value]) => (value ? [name] : []));
  if (named.length > 1) throw new UsageError(`${named.join(" and ")} name different changes. Keep one.`);
  if (staged) return { kind: "staged" };
  if (base !== undefined) return { kind: "base", ref: base };
  if (branch) return { kind: "branch" };
  if (range !== undefined) return parseRange(range);
  if (commit !== undefined) return { kind: "commit", rev: commit };
  if (pr !== undefined) return { kind: "pull-request", number: pr };
  return diff ? { kind: "unstaged" } : undefined;
}

function parseRange(range: string): ChangeSource {
  const [from, dots, to, ...rest] = range.split(/(\.{2,3})/);
  if (dots === undefined || rest.length > 0 || !(from || to)) {
    throw new UsageError(`${JSON.stringify(range)} is not a range. Write A..B, or A...B for B since it left A.`);
  }
  return { kind: "range", from: from || "HEAD", to: to || "HEAD", sinceFork: dots === "..." };
}

/** In full. Such ids go into git's arguments and into addresses, so nothing else may pass for one. */
export const CommitIdSchema = v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/));

/** What a forge tells of a pull request. */
export interface PullRequestView {
  /** In the forge's own words: "pull request #7" or "merge request !7". */
  label: string;
  /** Its web page. */
  url: string;
  /** The path of the repository that it asks to be merged into, such as `owner/name`. */
  repository: string;
  cloneUrl: string;
  title: string;
  description: string;
  headSha: string;
  baseBranch: string;
  /** The tip of that branch, where the forge tells it. */
  baseSha?: string;
  /** Where the forge tells it. A shallow clone may be unable to work it out. */
  mergeBase?: string;
}

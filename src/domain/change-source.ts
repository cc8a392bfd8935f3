import { UsageError } from "../platform/errors.ts";
import type { ChangeSource } from "./brief.ts";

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

/** As in 1.4.1, `staged` wins over `base`. */
export function changeNamedBy(options: ChangeOptions): ChangeSource | undefined {
  const { diff, staged, base, branch, range, commit, pr } = options;
  const named = Object.entries({ staged, base: staged ? undefined : base, branch, range, commit, pr }).filter(
    ([, value]) => value,
  );
  if (named.length > 1)
    throw new UsageError(`${named.map(([name]) => name).join(" and ")} name different changes. Keep one.`);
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

import { UsageError } from "../platform/errors.ts";
import type { ChangeSource } from "./brief.ts";

/** How a flag, a tool argument or a library option names a change. */
export interface ChangeOptions {
  /** The unstaged changes and untracked files, unless another option names a change. */
  diff?: boolean;
  staged?: boolean;
  /** The changes since the merge base with this ref. */
  base?: string;
  commit?: string;
  pr?: number;
}

/** As in 1.4.1, `staged` wins over `base`. */
export function changeNamedBy({ diff, staged, base, commit, pr }: ChangeOptions): ChangeSource | undefined {
  const named = Object.entries({ staged, base: staged ? undefined : base, commit, pr }).filter(([, value]) => value);
  if (named.length > 1)
    throw new UsageError(`${named.map(([name]) => name).join(" and ")} name different changes. Keep one.`);
  if (staged) return { kind: "staged" };
  if (base !== undefined) return { kind: "base", ref: base };
  if (commit !== undefined) return { kind: "commit", rev: commit };
  if (pr !== undefined) return { kind: "pull-request", number: pr };
  return diff ? { kind: "unstaged" } : undefined;
}

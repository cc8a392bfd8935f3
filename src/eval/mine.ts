// Finds cases in local history, with no model: fixes that name their cause first, then the blame of small fixes.
import pLimit from "p-limit";
import { UsageError } from "../platform/errors.ts";
import { groupBy } from "../platform/memo.ts";
import { plural } from "../platform/text.ts";
import { askGit, findCommit, git, type Repository, splitAtNul } from "../repo/git.ts";
import type { EvalCase } from "./cases.ts";
import { type CommitSize, editsOfFix, sizesOf } from "./history.ts";

/** A larger commit is an import or a rewrite. Reviewing it costs much and tells little. */
const LARGEST_COMMIT = 1500;
/** In a larger fix, the defect cannot be told from the rest. */
const LARGEST_FIX = 200;
const LARGEST_BLAMED_FIX = 20;
/** These two bound the time that blame takes, however long the history is. */
const MOST_BLAMED = 60;
const BLAME_DEPTH = 2000;
/** Git abbreviates to no fewer digits. */
const SHORT_HASH = 7;

const HASH = /(?<![\w#-])[0-9a-f]{7,64}(?![\w-])/g;
const FIX_WORD =
  /\b(?:fix(?:e[sd])?|bug(?:fix)?|regress\w*|broke\w*|crash\w*|leak\w*|repair\w*|wrong\w*|incorrect\w*)\b/i;
/** The words that end just before a hash which they name as the cause. */
const CAUSE = new RegExp(
  [
    String.raw`\b(?:(?:bug)?fix(?:e[sd])?(?: for)?`,
    String.raw`|(?:regress\w*|broken?|breakage|introduced|caused|bug|mistake)(?: \S+){0,4}? (?:from|in|by|since|with|of)`,
    String.raw`|regressed-by|regression):? (?:(?:the )?(?:commit|change) )?[(\x60'"]?(?:\S+/commit/)?$`,
  ].join(""),
  "i",
);
const REVERT = /\breverts commit $/i;
const NOT_A_BUG =
  /\b(?:typos?|spelling|whitespace|indent\w*|(?:re|code )formatting|reformat\w*|code ?style|lint\w*|prettier|gofmt|rustfmt|clang-format|comments?|warnings?)\b|^(?:style|docs?|format)[:(]/i;
/** It undoes a revert, so the commit that it names had no defect. */
const REAPPLIES = /^(?:Revert "Revert|Reapply) /;

interface Commit {
  sha: string;
  /** 0 for the newest. A commit comes before its parents. */
  position: number;
  isRoot: boolean;
  subject: string;
  message: string;
}

interface Pair {
  cause: Commit;
  fix: Commit;
  source: NonNullable<EvalCase["source"]>;
}

export interface Mined {
  /** Named causes, then reverts, then blame. Of each kind the newest first. Repeats of a commit or a fix come last. */
  cases: EvalCase[];
  commits: number;
  warnings: string[];
}

/** Throws a UsageError that says what to do if there is no case. */
export async function mineCases(repository: Repository, limit = Number.POSITIVE_INFINITY): Promise<Mined> {
  const isShallow = (await askGit(repository, ["rev-parse", "--is-shallow-repository"])) === "true";
  // The edge of a shallow clone looks like a first commit that adds every file.
  const commits = (await readHistory(repository)).filter(({ isRoot }) => !(isShallow && isRoot));
  const { pairs, explained } = await newestNamedPairs(repository, commits, limit);
  // A revert is as often a change of mind as the fix of a defect.
  pairs.sort((a, b) => Number(a.source === "revert") - Number(b.source === "revert"));
  const warnings = isShallow ? [`This clone is shallow, so older cases are missing. ${UNSHALLOW}`] : [];

  if (distinctAmong(pairs).length < limit) {
    const fixes = commits.filter((commit) => !explained.has(commit) && isBugFix(commit));
    const { small, hasMore } = await newestSmallFixes(repository, fixes);
    const blamed = await blamedPairs(repository, small, commits);
    pairs.push(...(await withoutUnfit(repository, blamed)));
    if (hasMore) {
      warnings.push(`Of the fixes that name no cause, only the newest ${MOST_BLAMED} small ones were blamed.`);
    }
  }
  if (pairs.length === 0) throw noCases(commits.length, isShallow);
  const repeatsLast = new Set([...distinctAmong(pairs), ...pairs]);
  const cases = [...repeatsLast]
    .slice(0, limit)
    .map(({ cause, fix, source }) => ({ commit: cause.sha, fix: fix.sha, source, subject: fix.subject }));
  return { cases, commits: commits.length, warnings };
}

/** Pairs that share a commit or a fix are often one defect, which would count twice. */
function distinctAmong(pairs: Pair[]): Pair[] {
  const causes = new Set<Commit>();
  const fixes = new Set<Commit>();
  return pairs.filter(({ cause, fix }) => {
    if (causes.has(cause) || fixes.has(fix)) return false;
    causes.add(cause);
    fixes.add(fix);
    return true;
  });
}

const UNSHALLOW = 'Run "git fetch --unshallow", or in GitHub Actions check out with "fetch-depth: 0".';

function noCases(commits: number, isShallow: boolean): UsageError {
  if (isShallow) return new UsageError(`This clone is shallow, and its history holds no case. ${UNSHALLOW}`);
  return new UsageError(
    `No fix of an earlier commit was found in ${plural(commits, "commit")}. Write the pairs that you know in a file, ` +
      'as {"cases": [{"commit": "FAULTY", "fix": "FIX"}]}, and run `consilium eval --cases FILE`. ' +
      'A line "Fixes: HASH" in the message of a fix makes it a case.',
  );
}

/** The commits of `HEAD` without merges, newest first. */
async function readHistory(repository: Repository): Promise<Commit[]> {
  if (!(await findCommit(repository, "HEAD"))) return [];
  const format = ["--format=%H %P%n%B", "--encoding=UTF-8", "--no-show-signature", "-z"];
  const log = await git(repository, ["log", "--no-merges", "--date-order", ...format, "HEAD", "--"]);
  return splitAtNul(log).map((record, position) => {
    const [hashes = "", subject = ""] = record.split("\n", 2);
    const [sha = "", parent] = hashes.split(" ");
    return { sha, position, isRoot: !parent, subject: subject.trim(), message: record.slice(hashes.length + 1) };
  });
}

/** The hashes that a commit message gives as the cause of what it fixes. */
export function causesNamedIn(message: string): { hash: string; source: "named" | "revert" }[] {
  if (REAPPLIES.test(message) || !/[0-9a-f]{7}/.test(message)) return [];
  const text = message.replace(/\s+/g, " ");
  // "Introduced in" is also said of a feature.
  const isFix = FIX_WORD.test(text);
  return [...text.matchAll(HASH)].flatMap(({ 0: hash, index }) => {
    const before = text.slice(Math.max(0, index - 160), index);
    if (REVERT.test(before)) return { hash, source: "revert" };
    return isFix && CAUSE.test(before) ? { hash, source: "named" } : [];
  });
}

/** Git is asked for the sizes of at least so many pairs at a time. */
const PAIRS_IN_A_BATCH = 30;

/**
 * Goes back in history until `limit` distinct fixes name their cause, since those are taken first.
 * `explained` are the fixes that name one, fit or not.
 */
async function newestNamedPairs(
  repository: Repository,
  commits: Commit[],
  limit: number,
): Promise<{ pairs: Pair[]; explained: Set<Commit> }> {
  const byShortHash = groupBy(commits, ({ sha }) => sha.slice(0, SHORT_HASH));
  const pairs: Pair[] = [];
  const explained = new Set<Commit>();
  let batch: Pair[] = [];
  for (const fix of commits) {
    const named = pairsNamedBy(fix, byShortHash);
    if (named.length > 0) explained.add(fix);
    batch.push(...named);
    if (batch.length < Math.max(PAIRS_IN_A_BATCH, limit)) continue;
    pairs.push(...(await withoutUnfit(repository, batch)));
    batch = [];
    if (distinctAmong(pairs.filter(({ source }) => source === "named")).length >= limit) break;
  }
  pairs.push(...(await withoutUnfit(repository, batch)));
  return { pairs, explained };
}

function pairsNamedBy(fix: Commit, byShortHash: Map<string, Commit[]>): Pair[] {
  const pairs = new Map<Commit, Pair>();
  for (const { hash, source } of causesNamedIn(fix.message)) {
    const alike = byShortHash.get(hash.slice(0, SHORT_HASH)) ?? [];
    const [cause, ...others] = alike.filter(({ sha, position }) => sha.startsWith(hash) && position > fix.position);
    if (cause && others.length === 0) pairs.set(cause, { cause, fix, source });
  }
  return [...pairs.values()];
}

const changesCode = (size: CommitSize | undefined, most: number): boolean =>
  size !== undefined && size.codeLines > 0 && size.codeLines <= most;

/** Leaves out formatting, changes to docs or tests alone, and huge commits. */
async function withoutUnfit(repository: Repository, pairs: Pair[]): Promise<Pair[]> {
  if (pairs.length === 0) return [];
  const hashes = pairs.flatMap(({ cause, fix }) => [cause.sha, fix.sha]);
  const sizes = await sizesOf(repository, hashes);
  return pairs.filter(({ cause, fix }) => {
    const size = sizes.get(cause.sha);
    const isReviewable = size !== undefined && size.codeLines > 0 && size.lines <= LARGEST_COMMIT;
    return isReviewable && changesCode(sizes.get(fix.sha), LARGEST_FIX);
  });
}

function isBugFix({ subject, isRoot }: Commit): boolean {
  return !isRoot && FIX_WORD.test(subject) && !NOT_A_BUG.test(subject) && !/^(?:Revert|Reapply) /.test(subject);
}

async function newestSmallFixes(
  repository: Repository,
  fixes: Commit[],
): Promise<{ small: Commit[]; hasMore: boolean }> {
  const BATCH = 200;
  const small: Commit[] = [];
  for (let at = 0; at < fixes.length && small.length <= MOST_BLAMED; at += BATCH) {
    const batch = fixes.slice(at, at + BATCH);
    const hashes = batch.map(({ sha }) => sha);
    const sizes = await sizesOf(repository, hashes);
    small.push(...batch.filter(({ sha }) => changesCode(sizes.get(sha), LARGEST_BLAMED_FIX)));
  }
  return { small: small.slice(0, MOST_BLAMED), hasMore: small.length > MOST_BLAMED };
}

async function blamedPairs(repository: Repository, fixes: Commit[], commits: Commit[]): Promise<Pair[]> {
  const bySha = new Map(commits.map((commit) => [commit.sha, commit]));
  const inTurn = pLimit(4);
  const blamed = await Promise.all(
    fixes.map(({ sha, position }) => inTurn(blamedCommit, repository, sha, commits[position + BLAME_DEPTH]?.sha)),
  );
  return fixes.flatMap((fix, at) => {
    const cause = bySha.get(blamed[at] ?? "");
    return cause ? { cause, fix, source: "blame" } : [];
  });
}

/** The commit that wrote every line which the fix replaces, if one did. A fix that only adds lines blames none. */
async function blamedCommit(
  repository: Repository,
  fix: string,
  oldest: string | undefined,
): Promise<string | undefined> {
  const span = oldest ? `${oldest}..${fix}^` : `${fix}^`;
  const commits = new Set<string>();
  for (const [path, edits] of await editsOfFix(repository, fix)) {
    const ranges = edits.filter(({ removed }) => removed > 0).map(({ start, removed }) => `-L${start},+${removed}`);
    if (ranges.length === 0) continue;
    const args = ["--porcelain", "--no-textconv", "-w", ...ranges, span, "--", path];
    let blame = await askGit(repository, ["blame", ...args]);
    // Git gives up where a global `blame.ignoreRevsFile` names a file that this repository lacks.
    blame ??= await askGit(repository, ["blame", "--no-ignore-revs-file", ...args]);
    // A line that is older than the span, or from the first commit, is put down to a boundary that did not write it.
    if (blame === undefined || /^boundary$/m.test(blame)) return undefined;
    for (const [sha] of blame.matchAll(/^[0-9a-f]{40,64}(?= \d)/gm)) commits.add(sha);
    if (commits.size > 1) return undefined;
  }
  return [...commits][0];
}

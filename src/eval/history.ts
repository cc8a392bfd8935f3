// What a commit did to the product's code, as opposed to its docs and tests.
import type { Hunk } from "../repo/brief.ts";
import { git, type Repository, splitAtNul } from "../repo/git.ts";
import { parseDiff } from "../repo/parse-diff.ts";
import { hasBinaryName, hasGeneratedName, skipByName } from "../repo/skip.ts";

const DOCS =
  /(?:^|\/)(?:docs?|documentation|man)\/|\.(?:md|mdx|rst|adoc|pod|po|[1-8])$|(?<!CMakeLists)\.txt$|(?:^|\/)(?:README|CHANGELOG|CHANGES|NEWS|RELEASE-NOTES|AUTHORS|CONTRIBUTORS|THANKS|TODO|LICENSE|COPYING)$/;
const TESTS = /(?:^|\/)(?:tests?|__tests__|spec|testdata|fixtures)\/|[._](?:test|spec)\.\w+$|(?:^|\/)test_[^/]+$/;
const VENDORED = /(?:^|\/)(?:vendor|node_modules|third_party)\//;

function isCode(path: string): boolean {
  const isMadeByTool = skipByName(path) || hasGeneratedName(path) || hasBinaryName(path);
  return !isMadeByTool && ![DOCS, TESTS, VENDORED].some((kind) => kind.test(path));
}

export async function commitMessage(repository: Repository, commit: string): Promise<string> {
  const args = ["log", "-1", "--format=%B", "--encoding=UTF-8", "--no-show-signature", commit, "--"];
  return (await git(repository, args)).toString().trim();
}

/** Lines added and removed. A change of white space is not counted. */
export interface CommitSize {
  lines: number;
  codeLines: number;
}

/** One call to git, however many commits there are. */
export async function sizesOf(repository: Repository, commits: string[]): Promise<Map<string, CommitSize>> {
  const ignoringSpace = ["--ignore-blank-lines", "-w"];
  const args = ["diff-tree", "--stdin", "-r", "--root", "--numstat", "--no-renames", ...ignoringSpace, "-z"];
  const input = [...new Set(commits)].map((sha) => `${sha}\n`).join("");
  const sizes = new Map<string, CommitSize>();
  let size = { lines: 0, codeLines: 0 };
  for (const record of splitAtNul(await git(repository, args, input))) {
    const [, added, removed, path] = /^(\d+|-)\t(\d+|-)\t(.*)$/s.exec(record) ?? [];
    // A record without a path is the hash of the next commit.
    if (path === undefined) {
      size = { lines: 0, codeLines: 0 };
      sizes.set(record, size);
      continue;
    }
    // A binary file has "-" for both.
    const lines = Number(added) + Number(removed) || 0;
    size.lines += lines;
    if (isCode(path)) size.codeLines += lines;
  }
  return sizes;
}

/** `removed` lines from line `start` of the old version give way to `added` lines. With none removed, they go before it. */
export interface Edit {
  start: number;
  removed: number;
  added: number;
}

const PATCH = ["diff-tree", "-r", "--patch", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv"];

const literal = (path: string): string => `:(literal)${path}`;

/** The edits from one commit to another, by path. A file that only one of them has is left out. */
export async function editsBetween(
  repository: Repository,
  from: string,
  to: string,
  paths: string[] = [],
): Promise<Map<string, Edit[]>> {
  const args = [...PATCH, "--unified=0", "--diff-filter=M", from, to, "--", ...paths.map(literal)];
  const { files } = parseDiff((await git(repository, args)).toString());
  return new Map(files.map(({ path, hunks }) => [path, hunks.map(editOf)]));
}

function editOf({ oldStart, lines }: Hunk): Edit {
  const removed = lines.filter((line) => line.startsWith("-")).length;
  return { start: oldStart, removed, added: lines.length - removed };
}

/** What a fix changed in code that was there before it. */
export async function editsOfFix(repository: Repository, fix: string): Promise<Map<string, Edit[]>> {
  const all = await editsBetween(repository, `${fix}^`, fix);
  const inCode = [...all].filter(([path]) => isCode(path));
  // A case written by hand may be about a test or a page of the docs.
  return inCode.length > 0 ? new Map(inCode) : all;
}

/** The diff of a fix, with enough lines of context for a judge to tell what it mends. */
export async function diffOfFix(repository: Repository, fix: string, paths: string[]): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  const args = [...PATCH, "--unified=25", `${fix}^`, fix, "--", ...paths.map(literal)];
  return (await git(repository, args)).toString();
}

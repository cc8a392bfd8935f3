// Running git and the other programs that read a repository, with errors that say how to get them.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, UsageError } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import type { Env } from "../platform/folders.ts";
import { groupBy } from "../platform/memo.ts";
import { startForegroundProcess } from "../platform/process.ts";
import { foldersAbove, realPath } from "./paths.ts";

/** Git, run from the top of a working tree. */
export type Repository = Place;

/** `place.cwd` is known to be the top of a working tree, so git is not asked. */
export function repositoryAt(place: Place): Repository {
  // These would overrule our amount of context, and how we name the files to leave out.
  // `GIT_INDEX_FILE` is kept: in a hook it names the index being committed.
  const env = Object.fromEntries(
    Object.entries(place.env).filter(([name]) => !/^GIT_(?:DIFF_OPTS|\w+_PATHSPECS)$/.test(name)),
  );
  env.GIT_TERMINAL_PROMPT = "0";
  env.GIT_OPTIONAL_LOCKS = "0";
  for (const name of ["GIT_DIR", "GIT_WORK_TREE"]) {
    const path = env[name];
    if (path) env[name] = resolve(place.cwd, path);
  }
  return { cwd: place.cwd, env, signal: place.signal };
}

/** The repository around `place.cwd`. */
export async function openRepository(place: Place): Promise<Repository> {
  const { env } = repositoryAt(place);
  const top = await runProgram("git", ["rev-parse", "--show-toplevel"], { ...place, env: { ...env, LC_ALL: "C" } });
  if (top.ok) return { cwd: realPath(top.stdout.toString().replace(/\r?\n$/, "")), env, signal: place.signal };
  throw new UsageError(
    top.stderr.includes("not a git repository")
      ? `${place.cwd} is not in a git repository. Run this inside one.`
      : `Git cannot use ${place.cwd}: ${top.stderr}`,
  );
}

export async function git(repository: Repository, args: string[], input?: string): Promise<Buffer> {
  const { ok, stdout, stderr } = await runProgram("git", args, repository, input);
  if (!ok) throw new UsageError(`git ${args[0]} failed: ${stderr}`);
  return stdout;
}

/** Git's output as it comes, for what may be too large to hold. */
export function streamGit(repository: Repository, args: string[], input?: string): AsyncGenerator<Buffer> {
  const onExit = ({ ok, stderr }: Omit<Finished, "stdout">): void => {
    if (!ok) throw new UsageError(`git ${args[0]} failed: ${stderr}`);
  };
  return streamProgram("git", args, repository, onExit, input);
}

/** Git's one-line answer, or nothing where it fails. */
export async function askGit(repository: Repository, args: string[]): Promise<string | undefined> {
  const { ok, stdout } = await runProgram("git", args, repository);
  return ok ? stdout.toString().replace(/\r?\n$/, "") : undefined;
}

export async function findCommit(repository: Repository, rev: string): Promise<string | undefined> {
  if (/^[-^]|\0/.test(rev)) return undefined;
  const verify = (name: string) => askGit(repository, ["rev-parse", "--quiet", "--verify", name]);
  // After a colon, a suffix would become part of a path or of a search such as ":/fix".
  const object = rev.includes(":") ? await verify(rev) : rev;
  return object ? verify(`${object}^{commit}`) : undefined;
}

/** The commit of each ref or id, from one start of git. */
export async function findCommits(repository: Repository, refs: string[]): Promise<(string | undefined)[]> {
  const commits = await describeObjects(
    repository,
    refs.map((ref) => `${ref}^{commit}`),
    "commit",
  );
  return commits.map((commit) => commit?.id);
}

export async function requireCommit(repository: Repository, rev: string): Promise<string> {
  const sha = await findCommit(repository, rev);
  if (sha) return sha;
  let hint = "Check the name, or fetch it.";
  if (await findCommit(repository, `origin/${rev}`)) hint = `Did you mean "origin/${rev}"?`;
  else if (rev.includes(".."))
    hint = "Name one commit, not a range; --range takes A..B, and --base everything since a ref.";
  throw new UsageError(`Git knows no commit ${JSON.stringify(rev)}. ${hint}`);
}

/** The content of each blob, named by its id or as `commit:path`. */
export async function readBlobs(
  repository: Repository,
  names: (string | undefined)[],
  flags: string[] = [],
): Promise<(Buffer | undefined)[]> {
  const output = await askAboutObjects(repository, names, ["--batch", ...flags]);
  let at = 0;
  return names.map((name) => {
    if (!isAskable(name)) return undefined;
    const start = output.indexOf("\n", at) + 1;
    const [, kind, size] = output.toString("utf8", at, start - 1).match(/^(?:[0-9a-f]+ )?(\w+) (\d+)$/) ?? [];
    at = size === undefined ? start : start + Number(size) + 1;
    return kind === "blob" ? output.subarray(start, at - 1) : undefined;
  });
}

export interface GitObject {
  id: string;
  size: number;
}

/** The id and size of each blob, without reading it. */
export function describeBlobs(
  repository: Repository,
  names: (string | undefined)[],
): Promise<(GitObject | undefined)[]> {
  return describeObjects(repository, names, "blob");
}

async function describeObjects(
  repository: Repository,
  names: (string | undefined)[],
  kind: "blob" | "commit",
): Promise<(GitObject | undefined)[]> {
  const output = await askAboutObjects(repository, names, ["--batch-check"]);
  const answers = output.toString().split("\n");
  let at = 0;
  return names.map((name) => {
    if (!isAskable(name)) return undefined;
    const [, id, found, size] = answers[at++]?.match(/^([0-9a-f]+) (\w+) (\d+)$/) ?? [];
    return id && found === kind ? { id, size: Number(size) } : undefined;
  });
}

const isAskable = (name: string | undefined): boolean => name !== undefined && !/[\r\n\0]/.test(name);

async function askAboutObjects(repository: Repository, names: (string | undefined)[], flags: string[]) {
  const questions = names.filter(isAskable).map((name) => `${name}\n`);
  return questions.length > 0 ? git(repository, ["cat-file", ...flags], questions.join("")) : Buffer.alloc(0);
}

/** At least the first `bytes` of a blob of any size. */
export async function readBlobStart(repository: Repository, id: string, bytes: number): Promise<Buffer> {
  let start = Buffer.alloc(0);
  for await (const chunk of streamGit(repository, ["cat-file", "blob", id])) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= bytes) break;
  }
  return start;
}

/** Those of `paths` that git ignores. Tracked files never are. */
export async function ignoredByGit(repository: Repository, paths: string[]): Promise<Set<string>> {
  // Git gives up on a whole list at a path in a submodule, so each repository is asked about its own paths.
  const tops = new Set(paths.flatMap(foldersAbove));
  for (const folder of tops) if (!folder || !existsSync(resolve(repository.cwd, folder, ".git"))) tops.delete(folder);
  const byTop = groupBy(paths, (path) => foldersAbove(path).find((folder) => tops.has(folder)) ?? "");
  const asked = [...byTop].flatMap(([top, own]) => (top ? [top.slice(0, -1)] : own));
  // "./" keeps a leading colon from being read as pathspec magic.
  const input = asked.map((path) => `./${path}\0`).join("");
  const { stdout } = await runProgram("git", ["check-ignore", "--stdin", "-z"], repository, input);
  const ignored = new Set(splitAtNul(stdout).map((path) => path.slice(2)));

  // In a hook, these name the outer repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_COMMON_DIR, ...env } = repository.env;
  for (const [top, own] of byTop) {
    if (!top) continue;
    const names = own.map((path) => path.slice(top.length));
    const inner = { ...repository, cwd: resolve(repository.cwd, top), env };
    const hidden = ignored.has(top.slice(0, -1)) ? names : await ignoredByGit(inner, names);
    for (const name of hidden) ignored.add(top + name);
  }
  return new Set(paths.filter((path) => ignored.has(path)));
}

/** Those that git does not ignore. A nested repository is one entry, which ends in a slash. */
export async function untrackedFiles(repository: Repository): Promise<string[]> {
  return splitAtNul(await git(repository, ["ls-files", "--others", "--exclude-standard", "-z"]));
}

export function splitAtNul(output: Buffer): string[] {
  return output.toString().split("\0").slice(0, -1);
}

export interface Place {
  cwd: string;
  env: Env;
  signal?: AbortSignal;
}

interface Finished {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Well under the longest string that Node can hold. */
const LARGEST_OUTPUT = 256 * 2 ** 20;

const HOW_TO_INSTALL = {
  git: "Install git, or pipe a diff in.",
  gh: "Install it from https://cli.github.com, or check the branch out and use --base.",
  ssh: "Install OpenSSH.",
};

export type Program = keyof typeof HOW_TO_INSTALL;

/** Runs a program to its end. A failing exit status is a value. */
export async function runProgram(program: Program, args: string[], place: Place, input = ""): Promise<Finished> {
  let exit = { ok: false, stderr: "" };
  const onExit = (ended: typeof exit): void => {
    exit = ended;
  };
  const output = streamProgram(program, args, place, onExit, input);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of output) {
    size += chunk.length;
    if (size > LARGEST_OUTPUT) throw new UsageError(`${program} ${args[0]} wrote more than 256 MB. Ask for less.`);
    chunks.push(chunk);
  }
  return { ...exit, stdout: Buffer.concat(chunks) };
}

/** The program is ended if its reader stops early. */
async function* streamProgram(
  program: Program,
  args: string[],
  place: Place,
  onExit: (exit: Omit<Finished, "stdout">) => void,
  input = "",
): AsyncGenerator<Buffer> {
  const { cwd, env, signal } = place;
  // By its path, since Windows would take a git.exe from the very folder under review.
  const path = findProgram(program, place);
  if (!path)
    throw new UsageError(`Cannot start ${program}: it is not installed, or not on PATH. ${HOW_TO_INSTALL[program]}`);
  const { stdout, exited } = startForegroundProcess({ program: path, args, cwd, env, signal, input });
  try {
    yield* stdout;
    await exited;
  } catch (error) {
    signal?.throwIfAborted();
    if (!existsSync(cwd)) throw new UsageError(`The folder ${cwd} does not exist.`);
    throw new UsageError(`Cannot start ${program}: ${messageOf(error)}`);
  }
  const { code, stderr } = await exited;
  onExit({ ok: code === 0, stderr: stderr.trim() });
}

export const SUBMODULE_MODE = "160000";

export interface ReflogEntry {
  commit: string;
  /** In seconds. */
  time: number;
  /** As in "commit (amend): Fix the parser". Git writes it in English, whatever its language. */
  action: string;
  /** All of the above, as git printed it. */
  text: string;
}

const MOST_REFLOG_ENTRIES = 2000;

/** Newest first. */
export async function readReflog(repository: Repository, ref: string): Promise<ReflogEntry[]> {
  const format = ["--format=%H %gd %gs", "--date=unix", "--no-show-signature"];
  const log = await askGit(repository, ["log", "--walk-reflogs", `-${MOST_REFLOG_ENTRIES}`, ...format, ref, "--"]);
  const rows = [...(log ?? "").matchAll(/^(\w+) \S+@\{(\d+)\} ?(.*)$/gm)];
  return rows.map(([text, commit = "", time, action = ""]) => ({ commit, time: Number(time), action, text }));
}

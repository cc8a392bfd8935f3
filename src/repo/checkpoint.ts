// The state of a working tree at one moment, and what has been edited since. It writes nothing into the repository.
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../platform/text.ts";
import { askGit, findCommit, git, type Repository, splitAtNul, untrackedFiles } from "./git.ts";

export interface Checkpoint {
  /** Absent before the first commit. */
  head?: string;
  /** A path and a digest for each file that may differ from `head`. */
  files: [string, string][];
}

export interface Edits {
  /** The commit before the edits, where some of them have been committed. */
  base?: string;
  /** From the root. */
  paths: string[];
  /** Equal while those files stay as they are. */
  digest: string;
}

/** A larger file is known by its size and time. */
const MOST_BYTES_READ = 1_000_000;

const MOST_COMMITS = 200;

export async function takeCheckpoint(repository: Repository): Promise<Checkpoint> {
  const head = await findCommit(repository, "HEAD");
  return { head, files: await filesDifferingFrom(repository, head) };
}

export async function editsSince(checkpoint: Checkpoint, repository: Repository): Promise<Edits> {
  const head = await findCommit(repository, "HEAD");
  let start = head;
  if (head !== checkpoint.head) start = (await beforeOwnCommits(repository, checkpoint.head)) ?? head;
  const before = new Map(checkpoint.files);
  const files = (await filesDifferingFrom(repository, start)).filter(([path, now]) => before.get(path) !== now);
  return {
    base: start === head ? undefined : start,
    paths: files.map(([path]) => path),
    digest: digest(JSON.stringify(files.sort()), 16),
  };
}

/** Follows the reflog back through commits made here. What a pull or a checkout brought in is somebody else's work. */
async function beforeOwnCommits(repository: Repository, limit: string | undefined): Promise<string | undefined> {
  const format = ["--format=%H %gs", "--no-show-signature"];
  const reflog = await askGit(repository, ["log", "--walk-reflogs", `-${MOST_COMMITS}`, ...format, "HEAD", "--"]);
  const entries = reflog?.split("\n") ?? [];
  const start = entries.find((entry) => entry.startsWith(`${limit} `) || !/^\w+ commit(?: \(amend\))?:/.test(entry));
  return (start ?? entries.at(-1))?.split(" ")[0] || undefined;
}

async function filesDifferingFrom(repository: Repository, commit: string | undefined): Promise<Checkpoint["files"]> {
  const listTracked = commit ? ["diff-index", "--name-only", "-z", commit, "--"] : ["ls-files", "-z"];
  const [tracked, untracked] = await Promise.all([git(repository, listTracked), untrackedFiles(repository)]);
  const paths = new Set([...splitAtNul(tracked), ...untracked]);
  return [...paths].map((path) => [path, contentDigest(join(repository.cwd, path))]);
}

function contentDigest(path: string): string {
  try {
    const stats = lstatSync(path);
    if (stats.isDirectory()) return "folder";
    const isRead = stats.isFile() && stats.size <= MOST_BYTES_READ;
    return isRead ? digest(readFileSync(path), 16) : `${stats.size} ${stats.mtimeMs}`;
  } catch {
    // Deleted or unreadable. The review tells which.
    return "absent";
  }
}

// What a push sends that is new: for each ref, the commits that no remote is known to have.

import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import type { ChangeSource } from "./change-source.ts";
import { findCommits, git, openRepository, type Place, type Repository } from "./git.ts";

export interface PushedRef {
  /** The ref on the remote, in full. */
  name: string;
  /** What is sent: an id, or a local ref. All zeros delete the ref. */
  local: string;
  /** What the remote has there now. This clone may lack it. */
  remote?: string;
}

/** The local ref comes first, as it was typed, so it may hold spaces. */
const PUSH_LINE = /^.+ ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})\r?$/;

/** Reads what git writes to a pre-push hook. */
export function parsePushedRefs(input: string): PushedRef[] {
  const lines = input.split("\n").filter((line) => line.trim() !== "");
  return lines.map((line) => {
    const [, local, name, remote] = PUSH_LINE.exec(line) ?? [];
    if (local && name) return { name, local, remote };
    throw new UsageError(
      `${JSON.stringify(line.slice(0, 100))} is not a line that git gives a pre-push hook. Pass the hook's input on as it is.`,
    );
  });
}

/** pre-commit and prek read the hook's input themselves, and tell of one ref. For a first push they give no ids. */
export function refsInEnvironment(env: Env): PushedRef[] {
  const local = env.PRE_COMMIT_TO_REF || env.PRE_COMMIT_LOCAL_BRANCH;
  return local ? [{ name: env.PRE_COMMIT_REMOTE_BRANCH || local, local, remote: env.PRE_COMMIT_FROM_REF }] : [];
}

/**
 * One change for each ref that brings new commits, and each commit in only one of them. A deletion, a rewind and a tag
 * on a commit that is sent anyway bring none.
 */
export async function changesToPush(refs: PushedRef[], place: Place): Promise<ChangeSource[]> {
  const repository = await openRepository(place);
  // Notes are commits too, but of no code.
  const sent = refs.filter(({ name, local }) => !/^0+$/.test(local) && !name.startsWith("refs/notes/"));
  const [tips, onRemote] = await Promise.all([
    findCommits(
      repository,
      sent.map(({ local }) => local),
    ),
    findCommits(
      repository,
      refs.flatMap(({ remote }) => remote ?? []),
    ),
  ]);
  const known = onRemote.flatMap((id) => id ?? []);
  const commits = sent.flatMap(({ name }, at) => (tips[at] ? [{ name, tip: tips[at] }] : []));
  const oldestFirst = ["--topo-order", "--reverse"];
  const fresh = await listUnpushed(
    repository,
    oldestFirst,
    commits.map(({ tip }) => tip),
    known,
  );
  const ages = new Map(fresh.map((id, at) => [id, at]));
  // A branch that others are stacked on comes before them, and tags last, so that commits go to their own branch.
  const rank = ({ name, tip }: (typeof commits)[number]): number =>
    (ages.get(tip) ?? 0) + (name.startsWith("refs/tags/") ? fresh.length : 0);

  const changes: ChangeSource[] = [];
  for (const { name, tip } of commits.filter(({ tip }) => ages.has(tip)).sort((a, b) => rank(a) - rank(b))) {
    const listed = await listUnpushed(repository, ["--boundary"], [tip], known);
    if (listed.length === 0) continue;
    const bases = listed.filter((line) => line.startsWith("-")).map((line) => line.slice(1));
    changes.push({ kind: "push", ref: name.replace(/^refs\/(?:heads|tags)\//, ""), tip, bases });
    known.push(tip);
  }
  return changes;
}

/** Every remote counts, since what was fetched from one and is pushed to another is others' work. */
async function listUnpushed(repository: Repository, flags: string[], tips: string[], known: string[]) {
  const input = [...tips, ...known.map((id) => `^${id}`)].map((line) => `${line}\n`).join("");
  const output = await git(repository, ["rev-list", ...flags, "--stdin", "--not", "--remotes"], input);
  return output.toString().split("\n").filter(Boolean);
}

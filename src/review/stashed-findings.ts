// A stash takes a finding's code out of the working tree, and fixes nothing.

import type { Brief, Change } from "../repo/brief.ts";
import { askGit, readReflog, repositoryAt } from "../repo/git.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import type { SnapshotPlace } from "../repo/snapshot-source.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { locateFindings } from "./locate-findings.ts";
import type { Finding } from "./standing.ts";

const MOST_STASHES = 5;

/**
 * The ids of those `absent` findings whose code is in a recent stash. The file must still be as the stash left it, since
 * a stash is kept after it is applied. `place.cwd` is the top of the working tree.
 */
export async function stashedAmong(
  absent: Finding[],
  change: Change,
  now: Snapshot,
  place: SnapshotPlace,
): Promise<string[]> {
  if (absent.length === 0) return [];
  const repository = repositoryAt(place);
  const briefAt = (sha: string): Brief => ({
    parts: [],
    skipped: [],
    change: { ...change, files: [], revision: { kind: "commit", sha } },
  });

  const ids = new Set<string>();
  for (const { commit } of (await readReflog(repository, "refs/stash")).slice(0, MOST_STASHES)) {
    const [base, , untracked] = (await askGit(repository, ["rev-parse", `${commit}^@`]))?.split("\n") ?? [];
    if (!base) continue;
    const left = openSnapshot(briefAt(base), place);
    const untouched: Finding[] = [];
    for (const finding of absent) {
      if ((await textIn(left, finding.file)) === (await textIn(now, finding.file))) untouched.push(finding);
    }
    for (const brief of (untracked ? [commit, untracked] : [commit]).map(briefAt)) {
      const located = await locateFindings(untouched, brief, openSnapshot(brief, place));
      for (const { finding, match } of located) if (match) ids.add(finding.id);
    }
  }
  return [...ids];
}

async function textIn(snapshot: Snapshot, path: string): Promise<string | undefined> {
  const read = await snapshot.read(path);
  return "text" in read ? withoutTagNumbers(read.text) : undefined;
}

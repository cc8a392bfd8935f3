import { maskHunks } from "../../src/repo/admit-change.ts";
import { hunkLines } from "../../src/repo/brief.ts";
import { git, type Repository } from "../../src/repo/git.ts";
import { parseDiff } from "../../src/repo/parse-diff.ts";

export interface MaskedLine {
  commit: string;
  place: string;
  /** As it is in the commit, so it may hold a real secret. */
  text: string;
  sent: string;
  blocks: boolean;
}

export interface HistoryScore {
  commits: number;
  addedLines: number;
  /** The added lines that masking changed. */
  masked: MaskedLine[];
}

const COMMITS_AT_ONCE = 100;
const LOCKFILE = /\.lock$|(?:^|\/)(?:go\.sum|package-lock\.json)$/;
const SHOW = ["show", "--format=%x00%h", "--unified=15", "--find-renames", "--no-color", "--no-ext-diff"];

/** Masks the files of each commit, as the hook would have when it was made. Merges are left out. */
export async function scoreHistory(repository: Repository, count: number, skip: number): Promise<HistoryScore> {
  const listed = await git(repository, ["rev-list", "--no-merges", `--max-count=${count}`, `--skip=${skip}`, "HEAD"]);
  const commits = listed.toString().split("\n").filter(Boolean);
  const score: HistoryScore = { commits: commits.length, addedLines: 0, masked: [] };
  for (let at = 0; at < commits.length; at += COMMITS_AT_ONCE) {
    const shown = await git(repository, [...SHOW, ...commits.slice(at, at + COMMITS_AT_ONCE)]);
    for (const patch of shown.toString().split(/^\0/m).slice(1)) await addCommit(score, patch);
  }
  return score;
}

async function addCommit(score: HistoryScore, patch: string): Promise<void> {
  const commit = patch.slice(0, patch.indexOf("\n"));
  for (const file of parseDiff(patch).files) {
    // No model is sent a lockfile.
    if (LOCKFILE.test(file.path)) continue;
    const { hunks, secrets } = await maskHunks(file, {});
    const shown = [...hunkLines(hunks)];
    for (const [at, { kind, line, text }] of [...hunkLines(file.hunks)].entries()) {
      if (kind !== "added") continue;
      score.addedLines++;
      const sent = shown[at]?.text ?? "";
      if (sent === text) continue;
      const blocks = secrets.some((secret) => secret.line === line);
      score.masked.push({ commit, place: `${file.path}:${line}`, text, sent, blocks });
    }
  }
}

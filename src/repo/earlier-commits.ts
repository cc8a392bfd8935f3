// Secrets that one commit of a change adds and a later edit removes. The change's diff lacks them, and a push sends them.

import { type AdmittedChange, admitChange, type FileChange } from "./admit-change.ts";
import { type AddedSecret, type Hunk, hunkLines, withoutSpace } from "./brief.ts";
import type { ContentFilter } from "./content-filter.ts";
import { git, type Repository, streamGit } from "./git.ts";
import { PATCH_FLAGS, splitPatch } from "./git-change.ts";
import { parseDiff } from "./parse-diff.ts";
import { isOutOfScope, SKIP_REASONS } from "./skip.ts";

type Found = Pick<AdmittedChange, "secrets" | "unsearched">;

/** Masking is the slow part, so only hunks with a line that the change's own diff lacks are searched. */
export class EarlierCommits {
  /** The hunks of the change's own diff, unmasked. */
  private readonly ownHunks: Hunk[][] = [];
  /** Their added lines, without space. These are searched as part of that diff. */
  private readonly searchedLines = new Set<string>();

  constructor(
    private readonly repository: Repository,
    private readonly filter: ContentFilter,
  ) {}

  /** Passes on the files of the change's own diff. */
  async *noteAddedLines(changes: AsyncIterable<FileChange>): AsyncGenerator<FileChange> {
    for await (const file of changes) {
      this.ownHunks.push(file.hunks);
      yield file;
    }
  }

  /**
   * The secrets that are not among the `known` ones. `commits` are as `git rev-list` takes them. A secret's line counts
   * in the commit that added it.
   */
  async findRemovedSecrets(commits: string[] | undefined, known: AddedSecret[]): Promise<Found> {
    const files = commits ? await this.readCommits(commits) : [];
    await this.filter.lookUp(files);
    const secrets: AddedSecret[] = [];
    const values = new Set(known.map(({ valueDigest }) => valueDigest));
    const unsearched = new Set<string>();
    for (const file of files) {
      if (isOutOfScope(await this.filter.reasonToSkip(file))) continue;
      const lines = new Set(this.unsearchedLines(file.hunks).map(({ line }) => line));
      const admitted = await admitChange(this.filter, [{ ...file, skip: SKIP_REASONS.earlier }]);
      for (const path of admitted.unsearched) unsearched.add(path);
      for (const secret of admitted.secrets) {
        if (!lines.has(secret.line) || values.has(secret.valueDigest)) continue;
        values.add(secret.valueDigest);
        secrets.push(secret);
      }
    }
    return { secrets, unsearched: [...unsearched] };
  }

  /** Each version of each file, with only the hunks that need a search. */
  private async readCommits(commits: string[]): Promise<FileChange[]> {
    const ids = await git(this.repository, ["rev-list", ...commits, "--"]);
    if (ids.length === 0) return [];
    for (const { lines } of this.ownHunks.flat()) {
      for (const line of lines) if (line[0] === "+") this.searchedLines.add(withoutSpace(line.slice(1)));
    }
    const args = ["diff-tree", "--stdin", "-r", "--root", "--no-commit-id", "--find-renames", ...PATCH_FLAGS];
    const files: FileChange[] = [];
    for await (const { text, isCut } of splitPatch(streamGit(this.repository, args, ids.toString()))) {
      for (const { path, oldPath, status, hunks } of parseDiff(text).files) {
        const wanted = hunks.filter((hunk) =>
          hunk.lines.some((line) => line[0] === "+" && this.isUnsearched(line.slice(1))),
        );
        if (wanted.length > 0) files.push({ path, oldPath, status, hunks: wanted, isStored: true, isCut });
      }
    }
    return files;
  }

  private unsearchedLines(hunks: Hunk[]): { line: number; text: string }[] {
    const added = [...hunkLines(hunks)].filter(({ kind }) => kind === "added");
    return added.filter(({ text }) => this.isUnsearched(text));
  }

  private isUnsearched(text: string): boolean {
    return !this.searchedLines.has(withoutSpace(text));
  }
}

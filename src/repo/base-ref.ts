import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { decodeText, unifyLineEnds } from "../platform/files.ts";
import { requireBranchBase } from "./branch.ts";
import type { ChangeSource } from "./brief.ts";
import { openRepository, type Repository, readBlobs, requireCommit } from "./git.ts";
import { pathFrom } from "./paths.ts";
import type { Place } from "./program.ts";
import { fetchPullRequest } from "./pull-request.ts";

/** The files of the branch that a change is to be merged into, which the change's author cannot have edited. */
export interface BaseFiles {
  root: string;
  sha: string;
  /** Unmasked, with line feeds. `path` is absolute or from the root. Nothing, if the base has no such file. */
  read(path: string): Promise<string | undefined>;
}

/** Nothing, unless the change has a base ref: `--base`, `--branch`, `--range` or `--pr`. */
export async function readAtBase(source: ChangeSource | undefined, place: Place): Promise<BaseFiles | undefined> {
  if (!source || !["base", "branch", "range", "pull-request"].includes(source.kind)) return undefined;
  const repository = await openRepository(place);
  const sha = await baseCommit(source, repository);
  return {
    root: repository.cwd,
    sha,
    async read(path) {
      // Git resolves the links above the root. Those below it are the change's own, and must not be followed.
      const viaCwd = isAbsolute(path) ? resolve(realpathSync(place.cwd), relative(place.cwd, path)) : path;
      const inside = pathFrom(repository.cwd, path) ?? pathFrom(repository.cwd, viaCwd);
      return inside === undefined ? undefined : (await readAtCommit(repository, sha, [inside]))[0];
    },
  };
}

async function baseCommit(source: ChangeSource, repository: Repository): Promise<string> {
  if (source.kind === "pull-request") return (await fetchPullRequest(repository, source)).baseSha;
  if (source.kind === "range") return requireCommit(repository, source.from);
  return requireCommit(repository, source.kind === "base" ? source.ref : await requireBranchBase(repository));
}

export async function readAtCommit(
  repository: Repository,
  sha: string,
  paths: string[],
): Promise<(string | undefined)[]> {
  const names = paths.map((path) => `${sha}:${path}`);
  const blobs = await readBlobs(repository, names, ["--follow-symlinks"]);
  return blobs.map((blob) => blob && unifyLineEnds(decodeText(blob)));
}

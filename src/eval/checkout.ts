// A scratch repository that holds one faulty commit and its parent, so that a review of it can read nothing later.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { firstParent } from "../repo/comparison.ts";
import { ContentFilter } from "../repo/content-filter.ts";
import { git, type Repository, splitAtNul } from "../repo/git.ts";
import { mayHoldRules, openProject } from "../repo/project-files.ts";
import { isPrivate } from "../repo/skip.ts";
import { commitMessage } from "./history.ts";

/** What a review reads from the working tree besides rules. Code comes from git. */
const SETTINGS = /(?:^|\/)\.(?:gitattributes|consiliumignore|consilium-baseline\.json)$/i;
/** A rules file may import or link to any of these. */
const MARKDOWN = /\.md$/i;

/** In a git hook, these variables point at the user's repository. */
const NAMES_A_REPOSITORY = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/;

/** The author and date are fixed, so that a copy has the same hash each time and a stopped review of it can be resumed. */
const SIGNATURE = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Consilium"],
    [`GIT_${role}_EMAIL`, "eval@consilium.invalid"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

export class Checkout {
  readonly scratch: Repository;
  private current?: { commit: string; ready: Promise<void> };
  private initialized?: Promise<void>;
  private filter?: ContentFilter;
  /** By path. Most paths are in every commit. */
  private readonly isPrivate = new Map<string, boolean>();

  constructor(
    private readonly source: Repository,
    folder: string,
  ) {
    const env = Object.fromEntries(Object.entries(source.env).filter(([name]) => !NAMES_A_REPOSITORY.test(name)));
    this.scratch = { ...source, cwd: folder, env };
  }

  /** Makes `HEAD` a copy of the commit. The members of a case all call this, and share one copy. */
  moveTo(commit: string): Promise<void> {
    if (this.current?.commit !== commit) this.current = { commit, ready: this.create(commit) };
    return this.current.ready;
  }

  /** `paths` without those that the user keeps from models today. They were no less private when the commit was made. */
  async withoutPrivate(paths: string[]): Promise<string[]> {
    this.filter ??= new ContentFilter({ ...this.source, ...(await openProject(this.source.cwd)) });
    const { filter } = this;
    const files = paths.filter((path) => !this.isPrivate.has(path)).map((path) => ({ path }));
    await filter.lookUp(files);
    for (const file of files) this.isPrivate.set(file.path, isPrivate(await filter.reasonToSkip(file)));
    return paths.filter((path) => !this.isPrivate.get(path));
  }

  remove(): void {
    rmSync(this.scratch.cwd, { recursive: true, force: true, maxRetries: 3 });
  }

  /** The scratch repository borrows the user's objects, and writes nothing to their repository. */
  private async initialize(commit: string): Promise<void> {
    const { source, scratch } = this;
    const objects = await gitText(source, ["rev-parse", "--git-path", "objects"]);
    this.remove();
    mkdirSync(scratch.cwd, { recursive: true, mode: 0o700 });
    // Variables, since git 2.25 refuses the flags for them. With reftable, HEAD would be no file to write.
    const formats = { GIT_DEFAULT_HASH: commit.length === 40 ? "sha1" : "sha256", GIT_DEFAULT_REF_FORMAT: "files" };
    await git({ ...scratch, env: { ...scratch.env, ...formats } }, ["init", "--quiet", "--template="]);
    writeFileSync(join(scratch.cwd, ".git/objects/info/alternates"), `${resolve(source.cwd, objects)}\n`);
  }

  private async create(commit: string): Promise<void> {
    const { source, scratch } = this;
    this.initialized ??= this.initialize(commit);
    await this.initialized;
    for (const name of readdirSync(scratch.cwd)) {
      if (name !== ".git") rmSync(join(scratch.cwd, name), { recursive: true, force: true, maxRetries: 3 });
    }

    const parent = await this.copy(await firstParent(source, commit), "Base", []);
    const { sha, paths } = await this.copy(commit, await commitMessage(source, commit), ["-p", parent.sha]);
    // The copy cannot fetch an object that is missing, so look-ups would quietly find less.
    const listed = await gitText(scratch, ["rev-list", "--objects", "--missing=print", sha]);
    if (/^\?/m.test(listed)) {
      throw new UsageError('This partial clone lacks some of its files. Run "git fetch --refetch --no-filter".');
    }
    writeFileSync(join(scratch.cwd, ".git/HEAD"), `${sha}\n`);
    const hasRules = paths.some(mayHoldRules);
    const onDisk = paths.filter((path) => SETTINGS.test(path) || (hasRules && MARKDOWN.test(path)));
    if (onDisk.length > 0) await git(scratch, ["checkout-index", "-z", "--stdin"], withNuls(onDisk));
  }

  /** Commits the files of `rev` without the private ones, and leaves them in the index. */
  private async copy(rev: string, message: string, parents: string[]): Promise<{ sha: string; paths: string[] }> {
    const scratch = { ...this.scratch, env: { ...this.scratch.env, ...SIGNATURE } };
    await git(scratch, ["read-tree", rev]);
    const all = splitAtNul(await git(scratch, ["ls-files", "-z"]));
    const shown = new Set(await this.withoutPrivate(all));
    const hidden = all.filter((path) => !shown.has(path));
    if (hidden.length > 0) await git(scratch, ["update-index", "--force-remove", "-z", "--stdin"], withNuls(hidden));
    const tree = await gitText(scratch, ["write-tree"]);
    const sha = await gitText(scratch, ["commit-tree", "--no-gpg-sign", ...parents, tree], message);
    return { sha, paths: [...shown] };
  }
}

async function gitText(repository: Repository, args: string[], input?: string): Promise<string> {
  const output = await git(repository, args, input);
  return output.toString().trim();
}

function withNuls(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

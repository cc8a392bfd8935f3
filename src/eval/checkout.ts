// A scratch repository that holds one faulty commit and its parent, so that a review of it can read nothing later.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { firstParent } from "../repo/comparison.ts";
import { ContentFilter } from "../repo/content-filter.ts";
import { git, type Repository, splitAtNul } from "../repo/git.ts";
import { openProject } from "../repo/project-files.ts";
import { isPrivate } from "../repo/skip.ts";
import { commitMessage } from "./history.ts";

/** What a review reads from the working tree: rules, the ignore file, the baseline and attributes. Code comes from git. */
const READ_FROM_DISK = /\.md$|(?:^|\/)\.(?:gitattributes|consiliumignore|consilium-baseline\.json)$/i;

/** In a hook these name the user's repository. */
const NAMES_A_REPOSITORY = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/;

/** Fixed, so that a copy has the same hash each time and a stopped review of it can be resumed. */
const SIGNATURE = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Consilium"],
    [`GIT_${role}_EMAIL`, "eval@consilium.invalid"],
    [`GIT_${role}_DATE`, "2000-01-01T00:00:00Z"],
  ]),
);

export class Checkout {
  readonly scratch: Repository;

  constructor(
    private readonly source: Repository,
    folder: string,
  ) {
    const env = Object.fromEntries(Object.entries(source.env).filter(([name]) => !NAMES_A_REPOSITORY.test(name)));
    this.scratch = { ...source, cwd: folder, env };
  }

  /** Makes `HEAD` a copy of the commit. It borrows the user's objects, and writes nothing to their repository. */
  async moveTo(commit: string): Promise<void> {
    const { source, scratch } = this;
    const facts = await git(source, ["rev-parse", "--show-object-format", "--git-path", "objects"]);
    const [format, objects = ""] = facts.toString().trim().split("\n");
    this.remove();
    mkdirSync(scratch.cwd, { recursive: true, mode: 0o700 });
    await git(scratch, ["init", "--quiet", "--template=", `--object-format=${format}`]);
    writeFileSync(join(scratch.cwd, ".git/objects/info/alternates"), `${resolve(source.cwd, objects)}\n`);

    const parent = await this.copy(await firstParent(source, commit), "Base", []);
    const { sha, paths } = await this.copy(commit, await commitMessage(source, commit), ["-p", parent.sha]);
    // The copy cannot fetch them, and look-ups would quietly find less.
    if (/^\?/m.test((await git(scratch, ["rev-list", "--objects", "--missing=print", sha])).toString())) {
      throw new UsageError('This partial clone lacks some of its files. Run "git fetch --refetch --no-filter".');
    }
    writeFileSync(join(scratch.cwd, ".git/HEAD"), `${sha}\n`);
    await git(
      scratch,
      ["checkout-index", "-z", "--stdin"],
      withNuls(paths.filter((path) => READ_FROM_DISK.test(path))),
    );
  }

  /** Those of `paths` that the user keeps from models today. They were no less private when the commit was made. */
  async privateAmong(paths: string[]): Promise<Set<string>> {
    const filter = new ContentFilter({ ...this.source, ...(await openProject(this.source.cwd)) });
    await filter.lookUp(paths.map((path) => ({ path })));
    const reasons = await Promise.all(paths.map((path) => filter.reasonToSkip({ path })));
    return new Set(paths.filter((_, at) => isPrivate(reasons[at])));
  }

  remove(): void {
    rmSync(this.scratch.cwd, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Commits the files of `rev` without the private ones, and leaves them in the index. */
  private async copy(rev: string, message: string, parents: string[]): Promise<{ sha: string; paths: string[] }> {
    const scratch = { ...this.scratch, env: { ...this.scratch.env, ...SIGNATURE } };
    const ask = async (...args: string[]): Promise<string> => (await git(scratch, args)).toString().trim();
    await ask("read-tree", rev);
    const paths = splitAtNul(await git(scratch, ["ls-files", "-z"]));
    const hidden = await this.privateAmong(paths);
    if (hidden.size > 0) await git(scratch, ["update-index", "--force-remove", "-z", "--stdin"], withNuls([...hidden]));
    const sha = await git(scratch, ["commit-tree", "--no-gpg-sign", ...parents, await ask("write-tree")], message);
    return { sha: sha.toString().trim(), paths: paths.filter((path) => !hidden.has(path)) };
  }
}

function withNuls(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

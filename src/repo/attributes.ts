// What a repository says about its files: which it keeps encrypted, and which it marks as generated.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { inScratchFolder, readUserFile } from "../platform/files.ts";
import { askGit, describeBlobs, git, type Repository, readBlobs, runProgram, splitAtNul } from "./git.ts";
import { foldersAbove } from "./paths.ts";
import { isInstalledCopy } from "./skip.ts";
import { MOST_BYTES } from "./source-text.ts";

export interface Attributes {
  /** The git filter that the file in the working tree passes through. */
  filter?: string;
  /** With `linguist-generated`, `-diff` or `binary`. */
  isMarked?: boolean;
  /** `linguist-vendored`, if it is set either way. Else whether a package manager's marker says so. */
  isVendored?: boolean;
  /** In the working tree, or on either side of the change. */
  isEncrypted?: boolean;
  /** Before the change, so the change's author cannot have said so. */
  wasEncrypted?: boolean;
}

/** The commits or trees on each side of a change. */
export interface Sides {
  before: string[];
  after?: string;
}

/** The names that git-crypt, transcrypt, git-agecrypt, strongbox, SOPS, Ansible Vault and Rails give their drivers. */
const ENCRYPTING = /crypt|cipher|secret|vault|sops|strongbox|credentials|gpg|pgp|openssl|(?<![a-z])age(?![a-z])/i;
/** These keep what they are given, so they are not tried out. */
const STORING = /^(?:lfs|annex|fat|media|bigstore|xet)$/;
/** Where git-secret and BlackBox, which use no filter, list the files that they encrypt. */
const LISTS = [".gitsecret/paths/mapping.cfg", ".blackbox/blackbox-files.txt", "keyrings/live/blackbox-files.txt"];

const SAMPLE_WORD = "consilium_sample";
/** A notebook, since the commonest harmless filter takes nothing else. */
const SAMPLE = `{"cells":[{"cell_type":"raw","metadata":{},"source":["${SAMPLE_WORD}"]}],"metadata":{},"nbformat":4,"nbformat_minor":4}\n`;

type Values = Partial<Record<"filter" | "diff" | "linguist-generated" | "linguist-vendored", string>>;

type ValuesByPath = Map<string, Values>;

/** A commit that has no attributes file for the paths has no values. */
interface ValuesOfSides {
  now: ValuesByPath;
  afterwards?: ValuesByPath;
  earlier: (ValuesByPath | undefined)[];
}

export class AttributeReader {
  private readonly known = new Map<string, Attributes>();
  private readonly hidingFilters = new Map<string, boolean>();
  private listed?: Set<string>;
  private asking?: Promise<void>;

  constructor(
    private readonly repository: Repository,
    private readonly sides: Sides,
  ) {}

  /** Of a path that was looked up. */
  of(path: string): Attributes {
    const known = this.known.get(path);
    return { ...known, isVendored: known?.isVendored ?? isInstalledCopy(this.repository.cwd, path) };
  }

  /** Asks git once about all of `paths`, which count from the root. */
  async lookUp(paths: string[]): Promise<void> {
    const isUnknown = (path: string): boolean => !this.known.has(path) && !path.includes("\0");
    // The answer that is on its way may hold these paths. Its failure is its own caller's.
    while (this.asking && paths.some(isUnknown)) await this.asking.catch(() => {});
    const unknown = paths.filter(isUnknown);
    if (unknown.length === 0) return;
    const isRepository = this.repository.env.GIT_DIR || existsSync(join(this.repository.cwd, ".git"));
    if (!isRepository) return;
    this.asking = this.learn([...new Set(unknown)]).finally(() => {
      this.asking = undefined;
    });
    await this.asking;
  }

  private async learn(unknown: string[]): Promise<void> {
    const { now, afterwards, earlier } = await this.checkEverySide(unknown);
    this.listed ??= new Set(LISTS.flatMap((list) => this.readFile(list).split("\n")).map(withoutHash));
    for (const [path, { filter }] of now) {
      if (filter === undefined || ENCRYPTING.test(filter) || STORING.test(filter)) continue;
      if (!this.hidingFilters.has(filter)) this.hidingFilters.set(filter, await hidesText(this.repository, path));
    }
    for (const path of unknown) {
      const { filter, diff, "linguist-generated": generated, "linguist-vendored": vendored } = now.get(path) ?? {};
      const isEncryptedIn = (side: ValuesByPath | undefined): boolean => this.encrypts(side?.get(path));
      this.known.set(path, {
        filter,
        isMarked: diff === "unset" || generated === "set" || generated === "true",
        isVendored: vendored === undefined ? undefined : vendored === "set" || vendored === "true",
        isEncrypted: this.listed.has(path) || [now, afterwards, ...earlier].some(isEncryptedIn),
        wasEncrypted: earlier.some(isEncryptedIn),
      });
    }
  }

  private async checkEverySide(paths: string[]): Promise<ValuesOfSides> {
    const { before, after } = this.sides;
    try {
      const [now, stored] = await Promise.all([
        checkAttributes(this.repository, paths),
        this.checkAt(after ? [...before, after] : before, paths),
      ]);
      return { now, afterwards: stored[before.length], earlier: stored.slice(0, before.length) };
    } catch (error) {
      // Attached files and piped text need no git that works, unless there is something that only git can tell.
      if (this.repository.signal?.aborted || this.mentionsEncryption(paths)) throw error;
      return { now: new Map(), earlier: [] };
    }
  }

  private encrypts({ filter = "", diff = "" }: Values = {}): boolean {
    return ENCRYPTING.test(`${filter} ${diff}`) || this.hidingFilters.get(filter) === true;
  }

  /** The values in each tree. Trees mostly have the same attributes files, and git is asked once for those. */
  private async checkAt(trees: string[], paths: string[]): Promise<(ValuesByPath | undefined)[]> {
    const files = attributeFiles(paths);
    const names = trees.flatMap((tree) => files.map((file) => `${tree}:${file}`));
    const blobs = await describeBlobs(this.repository, names);
    const indexes = trees.map((_, side) => {
      const own = blobs.slice(side * files.length);
      return files.map((file, at) => (own[at] ? `100644 ${own[at].id}\t${file}\0` : "")).join("");
    });
    const values = new Map([...new Set(indexes)].map((entries) => [entries, this.checkInIndex(entries, paths)]));
    return Promise.all(indexes.map((entries) => values.get(entries)));
  }

  /** Git before 2.40 reads attributes only from the working tree or an index, so it gets an index of those files. */
  private async checkInIndex(entries: string, paths: string[]): Promise<ValuesByPath | undefined> {
    if (entries === "") return undefined;
    return inScratchFolder(async (folder) => {
      const scratch = { ...this.repository, env: { ...this.repository.env, GIT_INDEX_FILE: join(folder, "index") } };
      const settings = [
        "core.splitIndex=false",
        "core.fsmonitor=",
        "core.sparseCheckout=false",
        `core.hooksPath=${folder}`,
      ];
      const quiet = settings.flatMap((setting) => ["-c", setting]);
      await git(scratch, [...quiet, "update-index", "-z", "--index-info"], entries);
      return checkAttributes(scratch, paths, ["--cached"]);
    });
  }

  private mentionsEncryption(paths: string[]): boolean {
    return attributeFiles(paths).some((file) =>
      (this.readFile(file).match(/\b(?:filter|diff)=\S+/g) ?? []).some((driver) => ENCRYPTING.test(driver)),
    );
  }

  private readFile(path: string): string {
    const onDisk = join(this.repository.cwd, path);
    const isSmallFile = existsSync(onDisk) && statSync(onDisk).isFile() && statSync(onDisk).size <= MOST_BYTES;
    return isSmallFile ? readUserFile(onDisk, "the file") : "";
  }
}

const withoutHash = (entry: string): string => entry.replace(/:[0-9a-f]*$/, "");

function attributeFiles(paths: string[]): string[] {
  return [...new Set(paths.flatMap(foldersAbove))].map((folder) => `${folder}.gitattributes`);
}

async function checkAttributes(repository: Repository, paths: string[], flags: string[] = []) {
  const args = ["check-attr", ...flags, "--stdin", "-z", "filter", "diff", "linguist-generated", "linguist-vendored"];
  const fields = splitAtNul(await git(repository, args, paths.map((path) => `${path}\0`).join("")));
  const found = new Map<string, Values>();
  for (let at = 0; at < fields.length; at += 3) {
    const [path = "", name = "", value] = fields.slice(at, at + 3);
    const isOff = value === "unspecified" || (name === "filter" && (value === "unset" || value === ""));
    if (!isOff) found.set(path, { ...found.get(path), [name]: value });
  }
  return found;
}

/** Whether the filter of `path` makes text unreadable. Git runs it on a sample, and stores that outside the repository. */
async function hidesText(repository: Repository, path: string): Promise<boolean> {
  return inScratchFolder(async (folder) => {
    const objects = await askGit(repository, ["rev-parse", "--git-path", "objects"]);
    const env = { ...repository.env, GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: objects };
    const scratch = { ...repository, env };
    const stored = await runProgram("git", ["hash-object", "-w", "--stdin", `--path=${path}`], scratch, SAMPLE);
    const [blob] = stored.ok ? await readBlobs(scratch, [stored.stdout.toString().trim()]) : [];
    return !blob?.includes(SAMPLE_WORD);
  });
}

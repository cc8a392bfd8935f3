// Which files are left out: by the ignore file, by --path and --exclude, or as not worth a model's time.

import { existsSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import ignore from "ignore";
import { BASELINE_FILE } from "../config/load.ts";
import { UsageError } from "../platform/errors.ts";
import { LOST_LETTER } from "../platform/files.ts";
import type { ChangedFile, SkippedFile } from "./brief.ts";
import type { ContextRequest } from "./change-source.ts";
import { foldersAbove, isUnder, pathFrom, realPath, spellingRule } from "./paths.ts";

export const IGNORE_FILE = ".consiliumignore";

export type IsIgnored = (path: string) => boolean;

/**
 * `patterns` are in the syntax of `.gitignore`. A line that matched nothing by a slip would be a leak, so each counts
 * both as git reads it and as it was plainly meant.
 */
export function ignoreMatcher(patterns: string | undefined): IsIgnored {
  if (!patterns) return () => false;
  const matcher = ignore({ allowRelativePaths: true }).add(patternsIn(patterns, IGNORE_FILE));
  return (path) => matcher.ignores(path.normalize());
}

/** Both readings of each line of the ignore file at `path`. */
export function patternsIn(patterns: string, path: string): string[] {
  // macOS may spell an accent in a file's name as a character of its own.
  const lines = patterns.normalize().split("\n");
  const garbled = lines.findIndex(isGarbled);
  if (garbled !== -1) {
    throw new UsageError(
      `${path}:${garbled + 1} is not UTF-8, so the files it names would be sent. Save the file as UTF-8.`,
    );
  }
  return lines.flatMap((line) => [...new Set([line, asMeant(line)])]);
}

/** Zero bytes are what `>>` in Windows PowerShell adds to a UTF-8 file. */
function isGarbled(line: string): boolean {
  return line.includes("\0") || asMeant(line).includes(LOST_LETTER);
}

/** Without an indent, a comment or a leading "./", and with slashes for the backslashes that escape nothing. */
function asMeant(line: string): string {
  return line
    .replace(/^\s*#.*|\s#\s.*/, "")
    .replace(/\\(?![ #!?[\]])/g, "/")
    .trim()
    .replace(/^(!?)\.\//, "$1/");
}

/** The files that --path and --exclude leave in a change. Paths count from the root. */
export interface Selection {
  has(path: string): boolean;
  /** Whether a vendored file was asked for by its own folder. */
  namesVendored(path: string): boolean;
  /** Throws on a path that is neither in the change nor on disk, since a slip would pass as an empty change. */
  check(files: ChangedFile[]): void;
}

export const GLOB = /[*?[]/;

interface Pattern {
  typed: string;
  /** From the root. */
  path: string;
  matches(file: string): boolean;
}

export function selectionOf(
  { paths = [], exclude = [] }: ContextRequest,
  root: string,
  cwd: string,
): Selection | undefined {
  if (paths.length + exclude.length === 0) return undefined;
  const here = realPath(cwd);
  const wanted = paths.map((typed) => compilePattern(typed, root, here));
  const unwanted = exclude.map((typed) => compilePattern(typed, root, here));
  return {
    has(file) {
      // A submodule is one entry of a change, and stands for every path in it.
      const isWanted = wanted.length === 0 || wanted.some(({ path, matches }) => matches(file) || isUnder(file, path));
      return isWanted && !unwanted.some(({ matches }) => matches(file));
    },
    namesVendored: (file) => wanted.some(({ path, matches }) => isVendored(`${path}/`) && matches(file)),
    check(files) {
      const changed = files.flatMap(({ path, oldPath = path }) => [path, oldPath]);
      for (const { typed, path, matches } of wanted) {
        if (GLOB.test(typed) || existsSync(join(root, path)) || changed.some(matches)) continue;
        throw new UsageError(`There is no ${typed} in ${cwd} or in the change. Check the path.`);
      }
    },
  };
}

/** As in git, a pattern counts from `cwd`, and one such as `*.test.ts` matches at any depth below it. */
export function compilePattern(typed: string, root: string, cwd: string): Pattern {
  const absolute = resolve(cwd, typed);
  const path = relative(root, absolute) === "" ? "" : pathFrom(root, absolute);
  if (path === undefined) throw new UsageError(`${typed} is outside the repository ${root}. Name a path inside it.`);
  const isGlob = GLOB.test(typed);
  const isAtAnyDepth = isGlob && !/[\\/]/.test(typed);
  const folder = relative(root, cwd).replaceAll(sep, "/");
  const escapedFolder = folder.replace(/[*?[\]]/g, "\\$&");
  const rule = isAtAnyDepth ? posix.join("/", escapedFolder, "**", typed) : posix.join("/", path);
  const spell = spellingRule(root);
  const glob = ignore({ ignorecase: false, allowRelativePaths: true }).add(spell(rule));
  // The path as it stands comes first, so that `app/[id]` needs no escaping.
  const matches = (file: string): boolean => isUnder(spell(path), spell(file)) || (isGlob && glob.ignores(spell(file)));
  return { typed, path, matches };
}

export const SKIP_REASONS = {
  ignored: `matches ${IGNORE_FILE}`,
  encrypted: "stored encrypted",
  secretFile: "a file of secrets",
  privateDiff: "holds a diff of a file that may not be sent",
  lockfile: "lockfile",
  generated: "generated",
  vendored: "vendored",
  unselected: "not among the paths asked for",
  binary: "binary",
  submodule: "submodule",
  innerWork: "another repository with work of its own: review it in that folder, and leave it out here with --exclude",
  earlier: "only in an earlier commit",
  attributes: "marked as generated or binary in .gitattributes",
  lfs: "stand-in for data kept in Git LFS",
  outputs: "notebook with no change to its cells' source",
  tooLarge: "too large to show",
} as const;

/** Whether the reason is that the file is not meant for a model, and not only that it is of no use to one. */
export function isPrivate(reason: string | undefined): boolean {
  const { ignored, encrypted, secretFile, privateDiff } = SKIP_REASONS;
  return reason === ignored || reason === encrypted || reason === secretFile || reason === privateDiff;
}

/** Such a file is not even searched for secrets: it holds them by right, or the user has left it out. */
export function isOutOfScope(reason: string | undefined): boolean {
  return reason === SKIP_REASONS.encrypted || reason === SKIP_REASONS.unselected;
}

const SOURCE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|astro|html?|s?css|py|rb|php|pl|lua|go|rs|zig|[ch](?:pp|xx)?|cc|mm?|cs|fs|vb|java|kts?|scala|groovy|gradle|clj|swift|dart|exs?|erl|hs|ml|r|jl|sol|sql|tf|(?:ba|z)?sh|psm?1|bat|cmd|json|ya?ml|toml)$|(?:^|\/)(?:Dockerfile|Makefile)$/i;

/** Whether a skipped file may hold somebody's code that nobody read. A review with such a file cannot pass. */
export function isUnreviewed({ file, reason }: SkippedFile): boolean {
  if (reason === SKIP_REASONS.innerWork) return true;
  return (reason === SKIP_REASONS.binary || reason === SKIP_REASONS.tooLarge) && SOURCE.test(file);
}

/** Each is a package manager's own name for its lockfile. Any other `.lock` file is read. */
const LOCKFILES = new Set([
  ...["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "deno.lock"],
  ...["poetry.lock", "Pipfile.lock", "uv.lock", "pdm.lock", "pixi.lock", "conda-lock.yml", "renv.lock"],
  ...["Cargo.lock", "go.sum", "go.work.sum", "Gopkg.lock", "glide.lock", "conan.lock", "MODULE.bazel.lock"],
  ...["Gemfile.lock", "gems.locked", "composer.lock", "symfony.lock", "mix.lock", "rebar.lock", "shard.lock"],
  ...["Podfile.lock", "Package.resolved", "pubspec.lock", "packages.lock.json", "paket.lock", "stack.yaml.lock"],
  ...["gradle.lockfile", "buildscript-gradle.lockfile", "flake.lock", "devbox.lock", "devenv.lock", "mise.lock"],
  ...["Chart.lock", "buf.lock", "dvc.lock", ".terraform.lock.hcl"],
]);
const MINIFIED = /\.min\.(?:[cm]?js|css)$|\.(?:[cm]?[jt]s|css)\.map$/;
const COMPILED = /\.pb\.(?:go|cc|h)$|_pb2(?:_grpc)?\.pyi?$|\.(?:g|freezed)\.dart$/;
const BINARY =
  /\.(?:png|jpe?g|gif|webp|avif|ico|pdf|zip|gz|tgz|xz|zst|7z|jar|woff2?|ttf|otf|mp[34]|mov|webm|wav|wasm|exe|dll|so|dylib|pyc)$/i;
const GENERATED_MARK =
  /^\s{0,8}(?:\/\/|#|\/?\*|<!--|--)[\s*]{0,8}(?:@generated\b|(?:Code generated|Generated by) .{0,200}DO NOT EDIT|GENERATED CODE - DO NOT MODIFY|<auto-generated)/;

/** Only names that one tool has made its own. */
export function skipByName(path: string): string | undefined {
  if (LOCKFILES.has(posix.basename(path))) return SKIP_REASONS.lockfile;
  return path === BASELINE_FILE ? SKIP_REASONS.generated : undefined;
}

/** Such a name is a reason to look at the file's start, and never enough to skip it. */
export function hasGeneratedName(path: string): boolean {
  return MINIFIED.test(path) || COMPILED.test(path);
}

const LONGEST_WRITTEN_LINE = 400;

/** Whether the name says so, and most of the text is in lines too long to be written by hand. */
export function isMinified(path: string, lines: string[]): boolean {
  if (!MINIFIED.test(path)) return false;
  const longLines = lines.filter((line) => line.length > LONGEST_WRITTEN_LINE);
  return longLines.join("").length > lines.join("").length / 2;
}

const VENDORED =
  /(?:^|\/)(?:vendor|vendored|_vendor|third[_-]?party|3rdparty|node_modules|bower_components|Pods|\.yarn\/(?:releases|plugins|sdks))\//;

/** Whether the file is in a folder that by custom holds copies of other people's code. */
export function isVendored(path: string): boolean {
  return VENDORED.test(path);
}

/** A folder that a package manager fills, and a file that it leaves there, counted from that folder. */
const PACKAGE_FOLDERS: [folder: RegExp, marker: string][] = [
  [/(?:^|\/)vendor\/$/, "modules.txt"],
  [/(?:^|\/)vendor\/$/, "composer/installed.json"],
  [/(?:^|\/)vendor\/bundle\/\w+\/[^/]+\/$/, "specifications"],
  [/(?:^|\/)_vendor\/$/, "vendor.txt"],
  [/(?:^|\/)Pods\/$/, "Manifest.lock"],
  [/(?:^|\/)node_modules\/(?:@[^/]+\/)?[^/]+\/$/, "package.json"],
  [/(?:^|\/)bower_components\/[^/]+\/$/, ".bower.json"],
  [/(?:^|\/)\.yarn\/(?:releases|plugins|sdks)\/$/, "../../.yarnrc.yml"],
  [/./, ".cargo-checksum.json"],
  [/./, "README.chromium"],
];

/** Whether the file is in a folder of that custom, and a package manager's marker shows that it put the file there. */
export function isInstalledCopy(root: string, path: string): boolean {
  if (!isVendored(path)) return false;
  return foldersAbove(path).some((folder) =>
    PACKAGE_FOLDERS.some(([name, marker]) => name.test(folder) && existsSync(join(root, folder, marker))),
  );
}

/** Spares reading a file to learn that it is binary. */
export function hasBinaryName(path: string): boolean {
  return BINARY.test(path);
}

/** Whether one of a file's first lines is a comment that generators leave. */
export function hasGeneratedMark(firstLines: string[]): boolean {
  return firstLines.slice(0, 5).some((line) => GENERATED_MARK.test(line));
}

interface StandIn {
  reason: string;
  /** One line must match this. */
  mark: RegExp;
  /** And every other line this, so that no code can hide behind the mark. */
  other?: RegExp;
  path?: RegExp;
}

const keptIn = (place: string): string => `stand-in for data kept in ${place}`;
const BASE64 = /^[\w+/=]*$/;

const STAND_INS: StandIn[] = [
  {
    reason: SKIP_REASONS.lfs,
    mark: /^oid sha256:[0-9a-f]+$/,
    other: /^(?:version https?:\/\/[\w./-]+|size \d+|ext-\d+-\w+ sha256:[0-9a-f]+)$/,
  },
  // The target of a locked file's link, or the content of an unlocked one.
  { reason: keptIn("git-annex"), mark: /^(?:(?:\.\.\/)*\.git(?:\/[\w.-]+)*)?\/annex\/objects\/[^\s;|`]+$/ },
  { reason: keptIn("git-fat"), mark: /^#\$# git-fat [0-9a-f]{40}(?: +\d+)?$/ },
  { reason: keptIn("git-bigstore"), mark: /^bigstore$/, other: /^(?:md5|sha\d+|[0-9a-f]{32,})$/ },
  { reason: keptIn("Xet"), mark: /^# xet version \d+$/, other: /^(?:filesize = \d+|hash = '[0-9a-f]+')$/ },
  {
    reason: keptIn("DVC"),
    path: /\.dvc$/,
    mark: /^[ -]*(?:md5|etag|checksum): \S+$/,
    other: /^[ -]*(?!cmd:)\w+:(?: .*)?$/,
  },
  { reason: SKIP_REASONS.submodule, mark: /^Subproject commit [0-9a-f]+(?:-dirty)?$/ },
  // OpenSSL's "Salted__" in base64, as transcrypt stores it.
  { reason: SKIP_REASONS.encrypted, mark: /^U2FsdGVk[\w+/=]+$/, other: BASE64 },
  { reason: SKIP_REASONS.encrypted, mark: /^\$ANSIBLE_VAULT;[\w.;-]+$/, other: BASE64 },
  {
    reason: SKIP_REASONS.encrypted,
    mark: /^-----(?:BEGIN|END) (?:PGP MESSAGE|AGE ENCRYPTED FILE)-----$/,
    other: BASE64,
  },
];

/** Why a file of these lines says nothing itself: it points to data kept elsewhere, or it is ciphertext. */
export function skipAsStandIn(path: string, lines: Iterable<string>): string | undefined {
  let possible = STAND_INS.filter((each) => each.path?.test(path) ?? true);
  const marked = new Set<StandIn>();
  for (const line of lines) {
    if (line === "") continue;
    possible = possible.filter(({ mark, other }) => mark.test(line) || other?.test(line));
    if (possible.length === 0) return undefined;
    for (const each of possible) if (each.mark.test(line)) marked.add(each);
  }
  return possible.find((each) => marked.has(each))?.reason;
}

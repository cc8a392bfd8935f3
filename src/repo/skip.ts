// Which files are left out: by the ignore file, by --path and --exclude, or as not worth a model's time.

import { existsSync, realpathSync } from "node:fs";
import { join, posix, relative, resolve, sep } from "node:path";
import ignore from "ignore";
import { BASELINE_FILE } from "../config/load.ts";
import { UsageError } from "../platform/errors.ts";
import { LOST_LETTER } from "../platform/files.ts";
import type { ChangedFile } from "./brief.ts";
import type { ContextRequest } from "./change-source.ts";
import { isUnder, pathFrom } from "./paths.ts";

export const IGNORE_FILE = ".consiliumignore";

export type IsIgnored = (path: string) => boolean;

/**
 * `patterns` are in the syntax of `.gitignore`. A line that matched nothing by a slip would be a leak, so each counts
 * both as git reads it and as it was plainly meant.
 */
export function ignoreMatcher(patterns: string | undefined): IsIgnored {
  if (!patterns) return () => false;
  // macOS may spell an accent in a file's name as a character of its own.
  const lines = patterns.normalize().split("\n");
  const garbled = lines.findIndex(isGarbled);
  if (garbled !== -1) {
    throw new UsageError(
      `${IGNORE_FILE}:${garbled + 1} is not UTF-8, so the files it names would be sent. Save the file as UTF-8.`,
    );
  }
  const readings = lines.flatMap((line) => [...new Set([line, asMeant(line)])]);
  const matcher = ignore({ allowRelativePaths: true }).add(readings);
  return (path) => matcher.ignores(path.normalize());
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

const GLOB = /[*?[]/;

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
  const here = realpathSync(cwd);
  const wanted = paths.map((typed) => compilePattern(typed, root, here));
  const unwanted = exclude.map((typed) => compilePattern(typed, root, here));
  return {
    has(file) {
      const isWanted = wanted.length === 0 || wanted.some(({ matches }) => matches(file));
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
function compilePattern(typed: string, root: string, cwd: string): Pattern {
  const absolute = resolve(cwd, typed);
  const path = absolute === root ? "" : pathFrom(root, absolute);
  if (path === undefined) throw new UsageError(`${typed} is outside the repository ${root}. Name a path inside it.`);
  const isGlob = GLOB.test(typed);
  const isAtAnyDepth = isGlob && !/[\\/]/.test(typed);
  const folder = relative(root, cwd).replaceAll(sep, "/");
  const escapedFolder = folder.replace(/[*?[\]]/g, "\\$&");
  const rule = isAtAnyDepth ? posix.join("/", escapedFolder, "**", typed) : posix.join("/", path);
  const glob = ignore({ ignorecase: false, allowRelativePaths: true }).add(rule);
  // The path as it stands comes first, so that `app/[id]` needs no escaping.
  return { typed, path, matches: (file) => isUnder(path, file) || (isGlob && glob.ignores(file)) };
}

export const SKIP_REASONS = {
  ignored: `matches ${IGNORE_FILE}`,
  encrypted: "stored encrypted",
  privateDiff: "holds a diff of a file that may not be sent",
  lockfile: "lockfile",
  generated: "generated",
  vendored: "vendored",
  unselected: "not among the paths asked for",
  binary: "binary",
  submodule: "submodule",
  attributes: "marked as generated or binary in .gitattributes",
  lfs: "stand-in for data kept in Git LFS",
  outputs: "notebook with no change to its cells' source",
  tooLarge: "too large to show",
} as const;

/** Whether the reason is that the file is not meant for a model, and not only that it is of no use to one. */
export function isPrivate(reason: string | undefined): boolean {
  return reason === SKIP_REASONS.ignored || reason === SKIP_REASONS.encrypted || reason === SKIP_REASONS.privateDiff;
}

/** Such a file is not even searched for secrets: it holds them by right, or the user has left it out. */
export function isOutOfScope(reason: string | undefined): boolean {
  return reason === SKIP_REASONS.encrypted || reason === SKIP_REASONS.unselected;
}

const LOCKFILE =
  /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go(?:\.work)?\.sum|Package\.resolved|\.terraform\.lock\.hcl)$|\.lock(?:b|file)?$/;
const GENERATED =
  /\.min\.(?:[cm]?js|css)$|\.(?:[cm]?[jt]s|css)\.map$|\.pb\.(?:go|cc|h)$|_pb2(?:_grpc)?\.pyi?$|\.(?:g|freezed)\.dart$/;
const BINARY =
  /\.(?:png|jpe?g|gif|webp|avif|ico|pdf|zip|gz|tgz|xz|zst|7z|jar|woff2?|ttf|otf|mp[34]|mov|webm|wav|wasm|exe|dll|so|dylib|pyc)$/i;
const GENERATED_MARK =
  /^\s{0,8}(?:\/\/|#|\/?\*|<!--|--)[\s*]{0,8}(?:@generated\b|Code generated .{0,200}DO NOT EDIT|<auto-generated)/;

export function skipByName(path: string): string | undefined {
  if (LOCKFILE.test(path)) return SKIP_REASONS.lockfile;
  if (GENERATED.test(path) || path === BASELINE_FILE) return SKIP_REASONS.generated;
  return undefined;
}

const VENDORED =
  /(?:^|\/)(?:vendor|vendored|_vendor|third[_-]?party|3rdparty|node_modules|bower_components|Pods|\.yarn\/(?:releases|plugins|sdks))\//;

/** Whether the file is in a folder that by custom holds copies of other people's code. */
export function isVendored(path: string): boolean {
  return VENDORED.test(path);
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
export function skipAsStandIn(path: string, lines: string[]): string | undefined {
  return STAND_INS.find(
    ({ mark, other, path: named }) =>
      (named?.test(path) ?? true) &&
      lines.every((line) => line === "" || mark.test(line) || other?.test(line)) &&
      lines.some((line) => mark.test(line)),
  )?.reason;
}

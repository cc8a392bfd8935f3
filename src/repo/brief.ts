import * as v from "valibot";
import { digest } from "../platform/text.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { CommitIdSchema } from "./change-source.ts";

/** The name of piped text, where a file's would stand. */
export const STDIN = "stdin";

export const SkippedFileSchema = v.object({
  file: v.string(),
  reason: v.string(),
});
export type SkippedFile = v.InferOutput<typeof SkippedFileSchema>;

/** Walk it with `hunkLines`. */
const HunkSchema = v.object({
  /** The number that the hunk's first line has, or would have, in each version. From 1. */
  oldStart: v.number(),
  newStart: v.number(),
  /** The enclosing function, as git guessed it. */
  heading: v.optional(v.string()),
  /** Masked and without line ends. Each starts with "+", "-" or a space. */
  lines: v.array(v.string()),
});

const ChangedFileSchema = v.object({
  /** From the repository root, with forward slashes. A deleted file keeps the path it had. */
  path: v.string(),
  /** Only where it was renamed or copied. */
  oldPath: v.optional(v.string()),
  status: v.picklist(["added", "modified", "deleted", "renamed", "copied"]),
  /** What the hunks do not show, such as a new mode. */
  notes: v.optional(v.array(v.string())),
  /** The staged content, by its id in git. It outlives the temporary index that a hook is given. */
  blob: v.optional(v.string()),
  /** None for a skipped file, or one whose content is unchanged. */
  hunks: v.array(HunkSchema),
});

/** Where the files of the reviewed version are. */
const RevisionSchema = v.variant("kind", [
  v.object({ kind: v.literal("working-tree") }),
  /** The files' `blob`s over the commit `head`, which a repository with no commit lacks. */
  v.object({ kind: v.literal("index"), head: v.optional(v.string()) }),
  /** A commit, or the head of a pull request. */
  v.object({ kind: v.literal("commit"), sha: v.string() }),
  /** A piped diff: there is nothing but its hunks. */
  v.object({ kind: v.literal("patch") }),
]);

const PullRequestSchema = v.object({
  number: v.number(),
  headSha: v.string(),
  /** `owner/name` of the repository that it asks to be merged into. */
  repository: v.string(),
  /** Its web page, which also tells the host. */
  url: v.string(),
});

const ChangeSchema = v.object({
  /** Reads after "Review of", as in "staged changes" or "pull request #7". */
  label: v.string(),
  /** The top of the working tree. A piped diff has none. */
  root: v.optional(v.string()),
  revision: RevisionSchema,
  pullRequest: v.optional(PullRequestSchema),
  /** Every changed file, the skipped ones too. */
  files: v.array(ChangedFileSchema),
  /** The patterns of every `.consiliumignore`, from the root. What they match is never read, whoever cites it. */
  ignore: v.optional(v.string()),
});

/** `line` counts in the new version; `rule` names the kind of secret. */
const AddedSecretSchema = v.object({
  file: v.string(),
  line: v.number(),
  rule: v.string(),
  /** Only where its line is not in the brief, as in a skipped file. */
  fingerprint: v.optional(v.string()),
  /** A slow hash of the line's secrets, salted by `file`. It may be stored and posted. Released runs lack it. */
  valueDigest: v.optional(v.string()),
});

/** The task's context, masked and fitted to the models. It holds all that a resumed run needs. */
export const BriefSchema = v.object({
  /**
   * One for each call that an expert gets. Empty when the task stands alone. `text` is ready for a prompt;
   * `files` are the changed and attached files in it. A large file is in several parts.
   */
  parts: v.array(v.object({ text: v.string(), files: v.array(v.string()) })),
  skipped: v.array(SkippedFileSchema),
  change: v.optional(ChangeSchema),
  /** Masked, with line feeds. */
  attached: v.optional(v.array(v.object({ path: v.string(), text: v.string() }))),
  /** The piped text that was not a diff, masked. */
  piped: v.optional(v.string()),
  /** The rules and the author's stated intent, as each part has them. */
  background: v.optional(v.string()),
  /** The commit messages and the description, or in a turn the user's prompt. Masked. */
  intent: v.optional(v.array(v.object({ path: v.string(), text: v.string() }))),
  /** Stands for the rules as they were sent. Commit messages are no part of it. */
  rulesDigest: v.optional(v.string()),
  /** The secrets that the change adds, or that the files of an audit hold. */
  secrets: v.optional(v.array(AddedSecretSchema)),
  warnings: v.optional(v.array(v.string())),
  /** The highest number in a mask's tag, the task's included. Look-ups go on from it. */
  lastTag: v.optional(v.number()),
  /** In a follow-up: the files that the earlier turns show, or may quote. */
  threadFiles: v.optional(v.array(v.string())),
});

export type Hunk = v.InferOutput<typeof HunkSchema>;
export type ChangedFile = v.InferOutput<typeof ChangedFileSchema>;
export type PullRequest = v.InferOutput<typeof PullRequestSchema>;
export type Change = v.InferOutput<typeof ChangeSchema>;
export type AddedSecret = v.InferOutput<typeof AddedSecretSchema>;
export type Brief = v.InferOutput<typeof BriefSchema>;
export type Attachment = NonNullable<Brief["attached"]>[number];

export interface HunkLine {
  kind: "added" | "removed" | "context";
  text: string;
  /** The line's number: in the old version if it is removed, else in the new one. */
  line: number;
  /** Our hunks are wider than a pull request's. This line is in those too, so it can take a comment. */
  inDiff: boolean;
}

const PULL_REQUEST_CONTEXT = 3;

/** The lines of a file's hunks, in order. */
export function* hunkLines(hunks: readonly Hunk[]): Generator<HunkLine> {
  for (const { oldStart, newStart, lines } of hunks) {
    let oldLine = oldStart;
    let newLine = newStart;
    for (let at = 0; at < lines.length; at++) {
      const marked = lines[at] ?? "";
      const text = marked.slice(1);
      if (marked[0] === "+") yield { kind: "added", text, line: newLine++, inDiff: true };
      else if (marked[0] === "-") yield { kind: "removed", text, line: oldLine++, inDiff: true };
      else {
        oldLine++;
        yield { kind: "context", text, line: newLine++, inDiff: isNearEdit(lines, at) };
      }
    }
  }
}

function isNearEdit(lines: string[], at: number): boolean {
  const end = Math.min(lines.length, at + PULL_REQUEST_CONTEXT + 1);
  for (let near = Math.max(0, at - PULL_REQUEST_CONTEXT); near < end; near++) {
    if (lines[near]?.[0] !== " ") return true;
  }
  return false;
}

// Baselines store these hashes: a change to what goes into them needs a new baseline version.

export function fingerprintOf(...marks: (string | number)[]): string {
  return digest(JSON.stringify(marks), 16);
}

/** `masked` is the line as models see it. The secret itself stays out, as a hash of a weak one can be reversed. */
export function secretFingerprint(file: string, masked: string): string {
  return fingerprintOf(file, "secret", withoutSpace(withoutTagNumbers(masked)));
}

export const withoutSpace = (text: string): string => text.replace(/\s+/g, "");

const PinnedFileSchema = v.variant("kind", [
  v.object({ kind: v.literal("deleted"), path: v.string() }),
  v.object({ kind: v.literal("copied"), path: v.string(), blob: CommitIdSchema }),
  /** Read from the disk for as long as its size and time stay as in `stamp`. */
  v.object({ kind: v.literal("on-disk"), path: v.string(), stamp: v.string() }),
  /** No model may read it, so it is not copied. */
  v.object({ kind: v.literal("withheld"), path: v.string(), reason: v.string() }),
]);

/** `ignore` holds the patterns of the paths that are never read. */
export const PinSchema = v.variant("kind", [
  v.object({
    kind: v.literal("repository"),
    root: v.string(),
    ignore: v.string(),
    /** Absent before the first commit. */
    head: v.optional(CommitIdSchema),
    /** Those that differ from `head`. */
    files: v.array(PinnedFileSchema),
  }),
  /** A folder in no repository has nowhere to keep copies. Files that change after `time` are refused. */
  v.object({ kind: v.literal("folder"), root: v.string(), ignore: v.string(), time: v.number() }),
]);

export type Pin = v.InferOutput<typeof PinSchema>;
export type PinnedFile = v.InferOutput<typeof PinnedFileSchema>;

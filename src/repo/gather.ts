import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { LOST_LETTER, unifyLineEnds } from "../platform/files.ts";
import { foldersUpToRoot } from "../platform/folders.ts";
import { plural } from "../platform/quantities.ts";
import { digest } from "../platform/text.ts";
import { type AttachOptions, attachFiles } from "./attach.ts";
import type { AddedSecret, Attachment, Brief, Change, ContextRequest, SkippedFile } from "./brief.ts";
import { type Admitted, ContentFilter, withoutColour } from "./content-filter.ts";
import { hasDiffSign } from "./diff-signs.ts";
import { InputTotal } from "./limits.ts";
import type { Place } from "./program.ts";
import { openProject, type Project, type ReviewRule, readRules } from "./project-files.ts";
import type { ReadChange } from "./read-change.ts";
import { selectionOf } from "./selection.ts";

export interface GatherOptions extends AttachOptions {
  /** The change may not say what is skipped. The rules come from its base, and so does `.consiliumignore` if that is a ref. */
  untrusted?: boolean;
  /** Absolute paths that Consilium writes to. Untracked files there are no part of a change. */
  ownOutput?: string[];
  /** Given for a review, even if empty. It also brings in `REVIEW.md`. */
  reviewRules?: ReviewRule[];
}

/** Everything that was asked for, read and masked but not yet split. */
export interface Gathered {
  /** There is nothing to show a model. Files may still have been skipped. */
  isEmpty: boolean;
  /** The changed and attached files, without the skipped ones. */
  paths: string[];
  change?: Change;
  attached: Attachment[];
  /** The piped text, without the diff in it. */
  piped?: string;
  rules: Attachment[];
  /** What the author says about the change. Each `path` names the source, as in "commit 3f9a61c07b". */
  intent?: Attachment[];
  skipped: SkippedFile[];
  secrets: AddedSecret[];
  warnings: string[];
}

export async function gatherContext(request: ContextRequest, options: GatherOptions): Promise<Gathered> {
  // Before it is taken apart into lines.
  new InputTotal().add("the piped text", request.piped ?? "");
  const { read, text, project, filter } = await readChange(request, options);
  filter.options.selection?.check(read?.change.files ?? []);
  const files = await attachFiles(request.files ?? [], filter, options);
  const piped = text.trim() ? await filter.admitText(unifyLineEnds(text), "the piped text") : undefined;

  const unread = new Set(read?.skipped.map(({ file }) => file));
  const changed = (read?.change.files ?? []).map(({ path }) => path).filter((path) => !unread.has(path));
  const { attached } = files;
  const paths = [...new Set([...changed, ...attached.map(({ path }) => path)])];
  const isEmpty = paths.length === 0 && !piped;
  if (isEmpty && files.skipped.length > 0 && unread.size === 0) {
    throw new UsageError(
      `No attached file can be sent: ${withReasons(files.skipped)}. Attach a text file that is not skipped.`,
    );
  }
  const inProject = paths.filter((path) => !isAbsolute(path));
  const { rules, skipped: unsentRules } = await readRules(project, filter, inProject, options.reviewRules);
  const masked = (piped?.masked ?? 0) + files.masked;
  const unsearched = read?.unsearched ?? [];
  return {
    isEmpty,
    paths,
    change: read?.change,
    attached,
    piped: piped?.text,
    rules,
    intent: read?.intent,
    skipped: [...(read?.skipped ?? []), ...files.skipped.filter(({ file }) => !unread.has(file))],
    secrets: read?.secrets ?? [],
    warnings: [
      ...(read?.warnings ?? []),
      ...(piped?.warnings ?? []),
      ...files.warnings,
      unsearched.length > 0 && `Too large or unreadable, so not searched for secrets: ${firstFew(unsearched)}.`,
      files.skipped.length > 0 && `Not attached: ${withReasons(files.skipped)}.`,
      unsentRules.length > 0 && `Rules not sent: ${withReasons(unsentRules)}.`,
      ...lostLetters(read?.change, [...attached, ...rules]),
      masked > 0 && `Masked ${plural(masked, "possible secret")} in the piped text and attached files.`,
    ].filter((warning) => warning !== false),
  };
}

/** A task may be piped in or pasted, so it may hold a diff or a notebook like any other text. */
export async function admitTask(task: string, place: Place): Promise<Admitted> {
  const project = hasDiffSign(withoutColour(task))
    ? await projectAround(place.cwd)
    : { root: place.cwd, isIgnored: () => false };
  return new ContentFilter({ ...place, ...project, total: new InputTotal() }).admitText(task, "the task");
}

/** The change, from git or else from the piped text, and what is left of that text. */
async function readChange(
  request: ContextRequest,
  options: GatherOptions,
): Promise<{ read?: ReadChange; text: string; project: Project; filter: ContentFilter }> {
  const text = asWritten(request.piped ?? "");
  const { readGitChange, readPipedChange } = await import("./read-change.ts");
  if (request.change) return { ...(await readGitChange(request.change, options, request)), text };
  const project = await projectAround(options.cwd);
  const selection = await selectionOf(request, project.root, options.cwd);
  const filter = new ContentFilter({ ...options, ...project, selection, total: new InputTotal() });
  const isDiff = /^diff --(?:git|cc|combined) /m.test(text) || hasDiffSign(text);
  const { read, rest } = isDiff ? await readPipedChange(text, filter) : { read: undefined, rest: text };
  return { read, text: rest, project, filter };
}

/** Undoes what a pipe or an editor did to the text, which would hide a diff, its paths or a secret's first letters. */
function asWritten(piped: string): string {
  const text = withoutColour(piped);
  // Text mode on Windows puts a second carriage return before a line end that has one.
  return text.includes("\n") ? text.replaceAll("\r\r\n", "\r\n") : unifyLineEnds(text);
}

function projectAround(cwd: string): Promise<Project> {
  return openProject(foldersUpToRoot(realpathSync(cwd)).at(-1) ?? cwd);
}

function withReasons(skipped: SkippedFile[]): string {
  return firstFew(skipped.map(({ file, reason }) => `${file} (${reason})`));
}

/** Which legacy code page a file is in cannot be told, so its letters beyond ASCII reach no model. */
function lostLetters(change: Change | undefined, texts: Attachment[]): string[] {
  const isLossy = (text: string): boolean => text.includes(LOST_LETTER);
  // Whoever reads a pipe has its bytes, and warns of those.
  const changed = change?.root === undefined ? [] : change.files;
  const lossy = [
    ...changed.filter(({ hunks }) => hunks.some(({ lines }) => lines.some(isLossy))),
    ...texts.filter(({ text }) => isLossy(text)),
  ];
  if (lossy.length === 0) return [];
  const names = firstFew([...new Set(lossy.map(({ path }) => path))]);
  return [`The models see ${LOST_LETTER} for some letters of ${names}. If that is not UTF-8, save it as UTF-8.`];
}

function firstFew(names: string[]): string {
  return `${names.slice(0, 5).join(", ")}${names.length > 5 ? ` and ${names.length - 5} more` : ""}`;
}

export function briefWithoutParts({ change, attached, piped, skipped, secrets, rules, warnings }: Gathered): Brief {
  const rulesDigest = rules.length > 0 ? digest(JSON.stringify(rules), 16) : undefined;
  return {
    parts: [],
    skipped,
    ...(change && { change }),
    attached,
    ...(piped && { piped }),
    secrets,
    rulesDigest,
    warnings,
  };
}

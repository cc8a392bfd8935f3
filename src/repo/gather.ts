// Reads all that a request names (a change from git or a pipe, files, rules) and masks it.

import { isAbsolute } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { LOST_LETTER, unifyLineEnds } from "../platform/files.ts";
import { digest, firstFew, plural } from "../platform/text.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import type { TagNumbers } from "../secrets/tags.ts";
import { secretsInTexts } from "./admit-change.ts";
import { attachFiles } from "./attach.ts";
import {
  type AddedSecret,
  type Attachment,
  type Brief,
  type Change,
  type Hunk,
  type SkippedFile,
  STDIN,
} from "./brief.ts";
import type { ContextRequest } from "./change-source.ts";
import { type Admitted, ContentFilter, withoutColour } from "./content-filter.ts";
import { hasDiffSign } from "./diff-headers.ts";
import type { Place } from "./git.ts";
import { readRules } from "./project-files.ts";
import { type GatherOptions, projectAround, readChange } from "./read-change.ts";
import { InputTotal } from "./source-text.ts";

/** Everything that was asked for, read and masked but not yet split. */
export interface Gathered {
  /** There is nothing to show a model. Files may still have been skipped. */
  isEmpty: boolean;
  /** The changed and attached files, without the skipped ones. */
  paths: string[];
  change?: Change;
  /** By path, the hunks that are shown in place of a changed file's own. */
  shownHunks?: Map<string, Hunk[]>;
  attached: Attachment[];
  /** The piped text, without the diff in it. */
  piped?: string;
  rules: Attachment[];
  /** What the author says about the change. Each `path` names the source, as in "commit 3f9a61c07b". */
  intent?: Attachment[];
  skipped: SkippedFile[];
  secrets: AddedSecret[];
  lastTag?: number;
  warnings: string[];
}

export async function gatherContext(request: ContextRequest, options: GatherOptions): Promise<Gathered> {
  // Refuses a piped text that is over the limit, before it is taken apart into lines.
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
  const unmasked = [...files.withSecrets, ...(piped?.masked ? [{ path: STDIN, text: unifyLineEnds(text) }] : [])];
  // Beside a change, or in a question, these texts are only background. In an audit they are the code under review.
  const isAudit = !read && options.reviewRules !== undefined;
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
    secrets: isAudit ? await secretsInTexts(unmasked) : (read?.secrets ?? []),
    lastTag: filter.tagNumbers.last,
    warnings: [
      ...(read?.warnings ?? []),
      ...(piped?.warnings ?? []),
      ...files.warnings,
      unsearched.length > 0 && `Too large or unreadable, so not searched for secrets: ${firstFew(unsearched)}.`,
      files.skipped.length > 0 && `Not attached: ${withReasons(files.skipped)}.`,
      unsentRules.length > 0 && `Rules not sent: ${withReasons(unsentRules)}.`,
      ...lostLetters(read?.change, [...attached, ...rules]),
      masked > 0 && `Masked ${plural(masked, "possible secret")} in ${firstFew(unmasked.map(({ path }) => path))}.`,
    ].filter((warning) => warning !== false),
  };
}

/** A task may be piped in or pasted, so it may hold a diff or a notebook like any other text. */
export async function admitTask(task: string, place: Place & { tagNumbers?: TagNumbers }): Promise<Admitted> {
  const project = hasDiffSign(withoutColour(task))
    ? await projectAround(place.cwd)
    : { root: place.cwd, isIgnored: () => false };
  return new ContentFilter({ ...place, ...project, total: new InputTotal() }).admitText(task, "the task");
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

export function briefWithoutParts(gathered: Gathered): Brief {
  const { change, attached, piped, skipped, secrets, rules, warnings, lastTag } = gathered;
  const rulesDigest = rules.length > 0 ? digest(withoutTagNumbers(JSON.stringify(rules)), 16) : undefined;
  return {
    parts: [],
    skipped,
    ...(change && { change }),
    attached,
    ...(piped && { piped }),
    secrets,
    rulesDigest,
    lastTag,
    warnings,
  };
}

// Reads the change that a request names, from git or from piped text, with what its author says of it.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { unifyLineEnds } from "../platform/files.ts";
import { projectRootOf } from "../platform/folders.ts";
import { firstFew } from "../platform/text.ts";
import type { TagNumbers } from "../secrets/tags.ts";
import { type AdmittedChange, admitChange, type FileChange } from "./admit-change.ts";
import type { AttachOptions } from "./attach.ts";
import type { Attachment, Change, ChangedFile } from "./brief.ts";
import type { ChangeSource, ContextRequest } from "./change-source.ts";
import { listChangedFiles } from "./changed-files.ts";
import { type Comparison, comparisonFor } from "./comparison.ts";
import { ContentFilter, unreadableDiff, withoutColour } from "./content-filter.ts";
import { hasDiffSign } from "./diff-headers.ts";
import { EarlierCommits } from "./earlier-commits.ts";
import { git, ignoredByGit, openRepository, type Repository, splitAtNul } from "./git.ts";
import { readChangedFiles } from "./git-change.ts";
import { patternsOnDisk } from "./ignore-files.ts";
import { foldersAbove, isOwnOutput, isUnder, pathFrom, realPath } from "./paths.ts";
import { openProject, type Project, projectAtCommit, type ReviewRule } from "./project-files.ts";
import type { ShownSize, ShownSizes } from "./sections.ts";
import { isMinified, SKIP_REASONS, selectionOf } from "./skip.ts";
import { InputTotal } from "./source-text.ts";

export interface GatherOptions extends AttachOptions {
  /** The change may not say what is skipped. The rules come from its base, and so does `.consiliumignore` if that is a ref. */
  untrusted?: boolean;
  /** Absolute paths that Consilium writes to. Untracked files there are no part of a change. */
  ownOutput?: string[];
  /** Given for a review, even if empty. It also brings in `REVIEW.md`. */
  reviewRules?: ReviewRule[];
  tagNumbers?: TagNumbers;
  /** Called while a large change from git is read, and before it is masked, which takes far longer. It may refuse it. */
  checkSize?(change: SizedChange): Promise<void>;
}

export interface SizedChange extends Pick<Change, "revision" | "pullRequest">, ShownSizes {
  root: string;
}

/** The change, from git or else from the piped text, and what is left of that text. */
export async function readChange(
  request: ContextRequest,
  options: GatherOptions,
): Promise<{ read?: ReadChange; text: string; project: Project; filter: ContentFilter }> {
  const text = asWritten(request.piped ?? "");
  if (request.change) {
    const fromGit = await readGitChange(request.change, options, request);
    return { ...fromGit, text };
  }
  const project = await projectAround(options.cwd);
  const selection = selectionOf(request, project.root, options.cwd);
  const filter = new ContentFilter({ ...options, ...project, selection, total: new InputTotal() });
  const isDiff = /^diff --(?:git|cc|combined) /m.test(text) || hasDiffSign(text);
  if (!isDiff) return { text, project, filter };
  const { read, rest } = await readPipedChange(text, filter);
  return { read, text: rest, project, filter };
}

/** Undoes what a pipe or an editor did to the text, which would hide a diff, its paths or a secret's first letters. */
function asWritten(piped: string): string {
  const text = withoutColour(piped);
  // Text mode on Windows puts a second carriage return before a line end that has one.
  return text.includes("\n") ? text.replaceAll("\r\r\n", "\r\n") : unifyLineEnds(text);
}

export function projectAround(cwd: string): Promise<Project> {
  return openProject(projectRootOf(realPath(cwd)));
}

interface ReadChange extends Omit<AdmittedChange, "files"> {
  change: Change;
  intent?: Attachment[];
  warnings: string[];
}

async function readGitChange(
  source: ChangeSource,
  options: GatherOptions,
  request: ContextRequest,
): Promise<{ read: ReadChange; project: Project; filter: ContentFilter }> {
  const repository = await openRepository(options);
  const folder = pathFrom(repository.cwd, realPath(options.cwd));
  const comparison = await comparisonFor(source, repository);
  if (comparison.revision.kind !== "commit") refuseOtherCheckout(repository, folder);
  const { command, baseSha, sides, only, commits, proposal, warnings = [], ...description } = comparison;
  const [before = "HEAD"] = sides.before;
  const checkout = await openProject(repository.cwd);
  const trusted = options.untrusted ? await projectAtCommit(repository, baseSha ?? before) : checkout;
  // With no base ref the ignore file stays the checkout's: the user may just have listed a private file in it.
  const project = baseSha ? trusted : { ...checkout, read: trusted.read, list: trusted.list };
  const selection = selectionOf(request, repository.cwd, options.cwd);
  const total = new InputTotal();
  const filter = new ContentFilter({ ...options, ...project, env: repository.env, sides, selection, total });
  const isLeftOut = (path: string) => isOwnOutput(path, options.ownOutput) || Boolean(request.isNoise?.(path));
  const earlier = new EarlierCommits(repository, filter);
  const listed = await listChangedFiles(repository, comparison, filter, isLeftOut);
  const changes = readChangedFiles(repository, comparison, filter, listed);
  const checkSize = async (sizes: ShownSize[], filesRead?: number): Promise<void> => {
    const read = filesRead === undefined ? undefined : { files: filesRead, of: listed.length };
    await options.checkSize?.({ ...description, root: repository.cwd, sizes, read });
  };
  const { files, skipped, secrets, unsearched } = await admitChange(filter, earlier.noteAddedLines(changes), checkSize);
  if (comparison.revision.kind === "working-tree") {
    const meant = request.paths?.length ? request.paths : ["."];
    const absolute = meant.map((path) => resolve(realPath(options.cwd), path));
    // With no --path, the change is the whole repository's, wherever the command runs.
    if (request.paths?.length || files.length === 0) await refuseIgnored(repository, absolute, files);
  }

  const removed = await earlier.findRemovedSecrets(source.kind === "commit" ? undefined : commits, secrets);
  secrets.push(...removed.secrets);
  unsearched.push(...removed.unsearched);
  if (removed.secrets.length > 0) {
    const names = firstFew([...new Set(removed.secrets.map(({ file }) => file))]);
    warnings.push(
      `An earlier commit of this change has a secret in ${names}, and a push sends every commit. Take it out with "git rebase -i".`,
    );
  }

  const inOrder = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
  files.sort((a, b) => inOrder(a.path, b.path));
  for (const list of [skipped, secrets]) list.sort((a, b) => inOrder(a.file, b.file));
  const change: Change = { ...description, root: repository.cwd, files };
  const ignore = project.ignore ?? (await patternsOnDisk(repository));
  if (ignore) change.ignore = ignore;
  if (change.revision.kind !== "index") for (const file of files) delete file.blob;
  const intent = await readIntent(repository, comparison, filter, warnings);
  return { read: { change, intent, skipped, secrets, unsearched, warnings }, project, filter };
}

/** The folder that each of these systems keeps at the top of a checkout, and its command for a diff. */
const OTHER_SYSTEMS = { ".jj": "jj diff --git", ".hg": "hg diff --git", ".sl": "sl diff --git", ".svn": "svn diff" };

/** Inside another system's checkout, git answers for the repository around it, whose change is not the one meant. */
function refuseOtherCheckout({ cwd: root }: Repository, folder: string | undefined): void {
  if (folder === undefined) return;
  for (const above of foldersAbove(`${folder}/`).slice(1)) {
    for (const [marker, command] of Object.entries(OTHER_SYSTEMS)) {
      if (!existsSync(join(root, above, marker))) continue;
      throw new UsageError(
        `${above} is a checkout of its own (it has ${marker}), so git cannot tell what changed there. Pipe the change in: ${command} | consilium review`,
      );
    }
  }
}

/** Git sees no edit in what it ignores, so "no changes" there would be a guess. */
async function refuseIgnored(repository: Repository, absolute: string[], files: ChangedFile[]): Promise<void> {
  const paths = absolute.flatMap((path) => pathFrom(repository.cwd, path) ?? []);
  const unchanged = paths.filter((path) => !files.some((file) => isUnder(path, file.path)));
  if (unchanged.length === 0) return;
  const [ignored] = await ignoredByGit(repository, unchanged);
  if (ignored === undefined) return;
  throw new UsageError(
    `The repository ${repository.cwd} ignores ${ignored}, so git cannot tell what changed there. Pipe a diff in, or attach files with --file.`,
  );
}

const MOST_COMMITS = 50;

/** The pull request's title and description, then the commit messages, oldest first. Masked. */
async function readIntent(
  repository: Repository,
  { commits, proposal }: Comparison,
  filter: ContentFilter,
  warnings: string[],
): Promise<Attachment[]> {
  const format = ["-z", "--format=%H %B", "--no-show-signature", "--no-notes", "--encoding=UTF-8"];
  const log = commits ? await git(repository, ["log", ...format, `-${MOST_COMMITS + 1}`, ...commits, "--"]) : undefined;
  const entries = log ? splitAtNul(log) : [];
  if (entries.length > MOST_COMMITS) warnings.push(`Only the last ${MOST_COMMITS} commit messages are sent.`);
  const messages = entries
    .slice(0, MOST_COMMITS)
    .map((entry) => ({ path: `commit ${entry.slice(0, 10)}`, text: entry.slice(entry.indexOf(" ") + 1) }));

  const intent: Attachment[] = [];
  for (const { path, text } of [{ path: "pull request", text: proposal ?? "" }, ...messages.reverse()]) {
    if (!text.trim()) continue;
    try {
      const admitted = await filter.admitText(unifyLineEnds(text).trim(), `the text of ${path}`);
      intent.push({ path, text: admitted.text });
    } catch (error) {
      // Nobody can rewrite a message for the sake of a review.
      if (!(error instanceof UsageError)) throw error;
      warnings.push(`The text of ${path} is not sent: it is too large, or quotes a file that may not be sent.`);
    }
  }
  return intent;
}

/** A text with a diff's sign in so many first lines is a diff. Further down it may be a log that quotes one. */
const OPENING_LINES = 8;

/** `rest` is the unmasked text around the diff, or all of it if there is none. */
async function readPipedChange(text: string, filter: ContentFilter): Promise<{ read?: ReadChange; rest: string }> {
  const { files: found, rest, warnings, exposed } = await filter.findDiff(text);
  const isOtherForm = found.length === 0 && hasDiffSign(text.split("\n", OPENING_LINES).join("\n"));
  if (exposed || isOtherForm || found.some(({ isDamaged }) => isDamaged))
    throw unreadableDiff("the piped text", exposed);
  if (found.length === 0) return { rest: text };
  const changes: FileChange[] = [];
  for (const { blob, ...file } of found) {
    const lines = file.hunks.flatMap((hunk) => hunk.lines);
    const isGenerated = isMinified(file.path, lines) && !(await filter.reasonToSkip(file));
    changes.push(isGenerated ? { ...file, skip: SKIP_REASONS.generated } : file);
  }
  const { files, ...admitted } = await admitChange(filter, changes);
  const change: Change = { label: "the piped diff", revision: { kind: "patch" }, files };
  return { read: { change, ...admitted, warnings }, rest };
}

// From git or from a piped diff to a masked change, with what was skipped and why.

import { isOwnOutput } from "../council/runs/store.ts";
import { UsageError } from "../platform/errors.ts";
import { unifyLineEnds } from "../platform/files.ts";
import { type AdmittedChange, admitChange } from "./admit-change.ts";
import { readAtCommit } from "./base-ref.ts";
import type { Attachment, Change, ChangeSource, ContextRequest } from "./brief.ts";
import { type Comparison, comparisonFor } from "./comparison.ts";
import { ContentFilter, unreadableDiff } from "./content-filter.ts";
import { hasDiffSign } from "./diff-signs.ts";
import { git, openRepository, type Repository, splitAtNul } from "./git.ts";
import { readChangedFiles } from "./git-change.ts";
import { InputTotal } from "./limits.ts";
import type { Place } from "./program.ts";
import { openProject, type Project } from "./project-files.ts";
import { selectionOf } from "./selection.ts";

export interface ReadChange extends Omit<AdmittedChange, "files"> {
  change: Change;
  intent?: Attachment[];
  warnings: string[];
}

export async function readGitChange(
  source: ChangeSource,
  options: Place & { untrusted?: boolean; ownOutput?: string[] },
  request: ContextRequest,
): Promise<{ read: ReadChange; project: Project; filter: ContentFilter }> {
  const repository = await openRepository(options);
  const comparison = await comparisonFor(source, repository);
  const { command, baseSha, sides, only, commits, proposal, warnings = [], ...description } = comparison;
  const [before = "HEAD"] = sides.before;
  const fromBase = (paths: string[]) => readAtCommit(repository, baseSha ?? before, paths);
  // With no base ref the ignore file stays the checkout's: the user may just have listed a private file in it.
  const opened = await openProject(repository.cwd, options.untrusted && baseSha ? fromBase : undefined);
  const project = options.untrusted ? { ...opened, read: fromBase } : opened;
  const selection = await selectionOf(request, repository.cwd, options.cwd);
  const total = new InputTotal();
  const filter = new ContentFilter({ ...options, ...project, env: repository.env, sides, selection, total });
  const isLeftOut = (path: string) => isOwnOutput(path, options.ownOutput) || Boolean(request.isNoise?.(path));
  const admitted = await admitChange(filter, readChangedFiles(repository, comparison, filter, isLeftOut));

  const { files, skipped, secrets, unsearched } = admitted;
  const inOrder = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
  files.sort((a, b) => inOrder(a.path, b.path));
  for (const list of [skipped, secrets]) list.sort((a, b) => inOrder(a.file, b.file));
  const change: Change = { ...description, root: repository.cwd, files };
  if (project.ignore) change.ignore = project.ignore;
  if (change.revision.kind !== "index") for (const file of files) delete file.blob;
  const intent = await readIntent(repository, comparison, filter, warnings);
  return { read: { change, intent, skipped, secrets, unsearched, warnings }, project, filter };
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
      intent.push({ path, text: (await filter.admitText(unifyLineEnds(text).trim(), `the text of ${path}`)).text });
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
export async function readPipedChange(
  text: string,
  filter: ContentFilter,
): Promise<{ read?: ReadChange; rest: string }> {
  const { files: found, rest, warnings, exposed } = await filter.findDiff(text);
  const isOtherForm = found.length === 0 && hasDiffSign(text.split("\n", OPENING_LINES).join("\n"));
  if (exposed || isOtherForm || found.some(({ isDamaged }) => isDamaged))
    throw unreadableDiff("the piped text", exposed);
  if (found.length === 0) return { rest: text };
  const { files, ...admitted } = await admitChange(
    filter,
    found.map(({ blob, ...file }) => file),
  );
  const change: Change = { label: "the piped diff", revision: { kind: "patch" }, files };
  return { read: { change, ...admitted, warnings }, rest };
}

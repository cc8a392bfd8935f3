// From git or from a piped diff to a masked change, with what was skipped and why.
import type { Change, ChangeSource, ContextRequest } from "../domain/brief.ts";
import { type AdmittedChange, admitChange } from "./admit-change.ts";
import { readAtCommit } from "./base-ref.ts";
import { comparisonFor } from "./comparison.ts";
import type { GatherOptions } from "./content-filter.ts";
import { ContentFilter, unreadableDiff } from "./content-filter.ts";
import { hasDiffSign } from "./diff-signs.ts";
import { openRepository } from "./git.ts";
import { readChangedFiles } from "./git-change.ts";
import { InputTotal } from "./limits.ts";
import { isOwnOutput } from "./own-output.ts";
import { openProject, type Project } from "./project-files.ts";

export interface ReadChange extends Omit<AdmittedChange, "files"> {
  change: Change;
  warnings: string[];
}

export async function readGitChange(
  source: ChangeSource,
  options: GatherOptions,
  isNoise: ContextRequest["isNoise"],
): Promise<{ read: ReadChange; project: Project; filter: ContentFilter }> {
  const repository = await openRepository(options);
  const comparison = await comparisonFor(source, repository);
  const { command, baseSha, sides, only, warnings = [], ...description } = comparison;
  const fromBase =
    options.untrusted && baseSha ? (paths: string[]) => readAtCommit(repository, baseSha, paths) : undefined;
  const project = await openProject(repository.cwd, fromBase);
  const filter = new ContentFilter({ ...options, ...project, env: repository.env, sides, total: new InputTotal() });
  const isLeftOut = (path: string) => isOwnOutput(path, options.ownOutput) || Boolean(isNoise?.(path));
  const admitted = await admitChange(filter, readChangedFiles(repository, comparison, filter, isLeftOut));

  const { files, skipped, secrets, unsearched } = admitted;
  const inOrder = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
  files.sort((a, b) => inOrder(a.path, b.path));
  for (const list of [skipped, secrets]) list.sort((a, b) => inOrder(a.file, b.file));
  const change: Change = { ...description, root: repository.cwd, files };
  if (project.ignore) change.ignore = project.ignore;
  if (change.revision.kind !== "index") for (const file of files) delete file.blob;
  return { read: { change, skipped, secrets, unsearched, warnings }, project, filter };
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

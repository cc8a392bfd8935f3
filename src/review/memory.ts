// Which files need no second review. remember.ts writes what this reads, and follow-findings.ts follows the findings.
//
// Memory saves calls and never changes a verdict. A file's review is reused only while all that it rested on is the
// same: its hunks, the lines of the change that they are linked with, what was looked up for it, and its findings.
// No file that was beside it may have left the change, since no diff would show what went with that file.

import { seenDigest } from "../council/engine/lookups.ts";
import type { Material, Planner } from "../council/mode.ts";
import { harnessTools, type Seat } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { UsageError } from "../platform/errors.ts";
import { groupBy } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import { branchAt, branchScope } from "../repo/branch.ts";
import type { Change } from "../repo/brief.ts";
import type { Place } from "../repo/git.ts";
import type { SizedChange } from "../repo/read-change.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { readersNeeded } from "./coverage.ts";
import { withSharedDecisions } from "./dismissals.ts";
import { changeDigest, type FilesNow, filesNow, nameDigest, pathDigests } from "./file-digests.ts";
import { isAtLeast } from "./finding.ts";
import {
  emptyHistory,
  findingsIn,
  gateOf,
  historyFile,
  type ReviewedFile,
  type ReviewHistory,
  readHistory,
  toStored,
} from "./history.ts";
import type { Recalled, ReviewInput, ReviewRequest } from "./input.ts";
import { locateFindings, locateOnDisk } from "./locate-findings.ts";
import { type Finding, filesOf, isOpen, rulingOf } from "./standing.ts";
import { stashedAmong } from "./stashed-findings.ts";

/** Another commit than the one checked out has a history of its own, or it would seem to fix this branch's findings. */
async function scopeOf(
  { revision, pullRequest }: Pick<Change, "revision" | "pullRequest">,
  place: Place,
): Promise<{ scope: string; isCheckedOut: boolean }> {
  const { scope, head } = await branchScope(place);
  // A CI runner checks every pull request out on no branch.
  const isCheckedOut = revision.kind !== "commit" || (revision.sha === head && !(pullRequest && scope === "HEAD"));
  if (isCheckedOut) return { scope, isCheckedOut };
  if (pullRequest) return { scope: `pull request ${pullRequest.number}`, isCheckedOut };
  return { scope: (await branchAt(revision.sha, place)) ?? `commit ${revision.sha}`, isCheckedOut };
}

/** A review that is being planned. */
interface Planned {
  request: ReviewRequest;
  material: Material;
  seats: Seat[];
  gate: ReviewInput;
}

/** What the review builds on. Nothing for a piped diff, which belongs to no branch, or when runs are not saved. */
export async function recall(planned: Planned, planner: Planner): Promise<Recalled | undefined> {
  const { request, material } = planned;
  const { workspace, config, signal } = planner;
  const { brief } = material;
  const { change } = brief;
  if (change?.root === undefined || request.history === false) return undefined;
  if (!request.history && !config.runs.save) return undefined;
  const place = { cwd: workspace.cwd, env: workspace.env, untrusted: workspace.untrusted, signal };
  const { scope, isCheckedOut } = request.history ? {} : await scopeOf(change, place);
  const council = councilDigest(planned, planner);
  const again = askingAgain(request, change, material.task);
  let history: ReviewHistory;
  try {
    history = request.history ?? readHistory(historyFile(change.root, scope ?? "", workspace.env));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    planner.warn("history", `${error.message} Everything is reviewed again.`);
    return { history: emptyHistory(), scope, council, changed: [], reused: [], again };
  }
  const snapshot = openSnapshot(brief, place);
  const locate = (findings: Finding[]) => locateFindings(findings, brief, snapshot);
  const located =
    scope === undefined
      ? await locate(findingsIn(history))
      : await withSharedDecisions(history, { root: change.root, env: workspace.env }, locate);
  const findings = located.map(({ finding }) => finding);

  const open = located.filter(({ finding }) => isOpen(finding) && !finding.audit);
  const absent = open.filter(({ match }) => !match).map(({ finding }) => finding);
  // The index or a commit may never have held code that is still on disk, so it cannot have fixed that.
  const isStored = isCheckedOut && change.revision.kind !== "working-tree";
  const onDisk = isStored ? await locateOnDisk(absent, { ...place, cwd: change.root }) : [];
  const onDiskOnly = onDisk.filter(({ match }) => match).map(({ finding }) => finding.id);
  // All work on a detached HEAD has one history, so only a change at a finding's own place can have fixed it.
  const ofOtherWork = scope === "HEAD" ? absent.filter((each) => !isChangedAt(each, change)).map(({ id }) => id) : [];
  const stashed = isCheckedOut ? await stashedAmong(absent, change, snapshot, { ...place, cwd: change.root }) : [];
  const unrelated = [...ofOtherWork, ...stashed];
  const changed = absent.filter(({ id }) => !onDiskOnly.includes(id) && !unrelated.includes(id));

  const files = filesNow(brief, council);
  const reusable = request.fresh ? [] : await reusableFiles(history, files, findings, planned, snapshot);
  // A finding is called fixed only after the experts have seen the new code.
  let reused = withoutFilesOf(changed, reusable);
  // Files that were reviewed apart may meet for the first time, and one may mend a finding in another.
  if (reused.length === files.size && history.change !== changeDigest(files)) {
    const present = open.filter(({ match }) => match).map(({ finding }) => finding);
    reused = withoutFilesOf(present, reused);
  }

  const lastGate = gateOf(history);
  return {
    history: { ...history, findings: findings.map((finding) => toStored(finding, lastGate)) },
    scope,
    council,
    changed: changed.map(({ id }) => id),
    onDiskOnly,
    unrelated,
    ...(!request.fresh && removalsSince(history, change, files)),
    reused,
    again,
  };
}

/** Every file that `recall` could reuse, and more. */
export async function rememberedPaths(
  change: SizedChange,
  { history, fresh }: ReviewRequest,
  { workspace, signal }: Planner,
): Promise<Set<string>> {
  if (fresh || history === false) return new Set();
  const { scope } = await scopeOf(change, { ...workspace, signal });
  try {
    const { files } = history ?? readHistory(historyFile(change.root, scope, workspace.env));
    return new Set(files.map(({ path }) => path));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return new Set();
  }
}

function isChangedAt({ file, line, secret }: Finding, { files }: Change): boolean {
  const changed = files.find(({ path }) => path === file);
  if (!changed) return false;
  if (secret || line === null || changed.status !== "modified") return true;
  return changed.hunks.some(({ newStart, lines }) => line >= newStart && line <= newStart + lines.length);
}

/** The scanner finds secrets anew in every review, so they need no file to be sent. */
function withoutFilesOf(findings: Finding[], paths: string[]): string[] {
  const theirs = new Set(findings.filter(({ secret }) => !secret).flatMap(filesOf));
  return paths.filter((path) => !theirs.has(path));
}

/** What the change had at its last review and has lost. No diff shows that. */
function removalsSince(history: ReviewHistory, change: Change, files: FilesNow): Pick<Recalled, "left" | "gone"> {
  const paths = pathDigests(change.files);
  const stillHere = history.files.filter(({ path }) => files.has(path));
  const lost = new Set(stillHere.flatMap((file) => lostBeside(file, history, paths)));
  const left = history.files.filter(({ path }) => lost.has(nameDigest(path)));
  const gone: Recalled["gone"] = [];
  for (const { path, reliesOn } of history.files) {
    const links = files.get(path)?.links;
    if (!links || !reliesOn) continue;
    // Hashing every name is slow, and most files still have all that they relied on.
    const stillReliesOn = new Set(links.reliesOn.map(nameDigest));
    if (reliesOn.every((name) => stillReliesOn.has(name))) continue;
    const then = links.names.filter((name) => reliesOn.includes(nameDigest(name)));
    for (const name of then) if (!links.declared.includes(name)) gone.push({ name, usedIn: path });
  }
  return { left: left.map(({ path }) => path), gone };
}

/** The digests of the paths that were in the change when the file was reviewed, and are not among `paths`. */
function lostBeside({ partOf = -1 }: ReviewedFile, { changes = [] }: ReviewHistory, paths: Set<string>): string[] {
  return (changes[partOf] ?? []).filter((path) => !paths.has(path));
}

/** `task` is the focus as it was masked. */
function askingAgain({ task: focus, context = {} }: RunRequest, { revision }: Change, task: string): Recalled["again"] {
  const { change: source, paths, exclude } = context;
  const again = { focus: focus.trim() && task, paths, exclude };
  if (source?.kind === "base") return { ...again, base: source.ref };
  if (source?.kind === "range") return { ...again, base: source.from };
  if (source?.kind === "push") return { ...again, base: source.bases[0] };
  if (source?.kind === "commit" && revision.kind === "commit") return { ...again, base: `${revision.sha}^` };
  return { ...again, branch: source?.kind === "branch" || source?.kind === "pull-request" };
}

function councilDigest(
  { request, material: { brief }, seats, gate }: Planned,
  { workspace, config, tools }: Planner,
): string {
  const members = seats.map(({ model, prompt, lookups }) => [model, prompt, lookups]);
  const asked = [request.task.trim(), brief.rulesDigest, brief.attached, brief.piped];
  const settings = [harnessTools(tools), workspace.untrusted, config.language, gate.minFamilies];
  return digest(withoutTagNumbers(JSON.stringify([members, asked, ...settings])), 16);
}

/** For a path, the ids of the findings that its review would give again, if only to have a check reject them. */
export function indexByFile(findings: Finding[]): (path: string) => string[] {
  const holds = ({ standing }: Finding): boolean => standing.kind !== "fixed" || rulingOf(standing).kind === "rejected";
  const held = findings.filter((each) => !each.secret && !each.audit && holds(each));
  const pairs = held.flatMap((each) => [...new Set(filesOf(each))].map((path) => ({ path, id: each.id })));
  const byFile = groupBy(pairs, ({ path }) => path);
  return (path) => byFile.get(path)?.map(({ id }) => id) ?? [];
}

async function reusableFiles(
  history: ReviewHistory,
  files: FilesNow,
  findings: Finding[],
  { material, seats, gate }: Planned,
  snapshot: Snapshot,
): Promise<string[]> {
  const paths = pathDigests(material.brief.change?.files);
  const findingsOn = indexByFile(findings);
  const same = history.files.filter((file) => {
    const { path, readers, onlyAt, findings: ids = [] } = file;
    if (files.get(path)?.digest !== file.digest || lostBeside(file, history, paths).length > 0) return false;
    if (readers < readersNeeded(seats.length, gate) || (onlyAt && !isAtLeast(gate.severity, onlyAt))) return false;
    const held = new Set(findingsOn(path));
    return ids.every((id) => held.has(id));
  });
  const unchanged = new Set<number>();
  for (const at of new Set(same.flatMap(({ lookedUp }) => lookedUp))) {
    const file = history.lookedUp[at];
    if (file && (await seenDigest(snapshot, file.path)) === file.digest) unchanged.add(at);
  }
  return same.filter(({ lookedUp }) => lookedUp.every((at) => unchanged.has(at))).map(({ path }) => path);
}

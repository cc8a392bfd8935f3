// Which files need no second review, and what to remember of this one. Findings are followed in follow-findings.ts.
//
// Memory saves calls and never changes a verdict. A file's review is reused only while all that it rested on is the
// same: its hunks, the lines of the change that they are linked with, what was looked up for it, and its findings.
// No file that was beside it may have left the change, since no diff would show what went with that file.

import { seenDigest } from "../council/engine/lookups.ts";
import type { Answer, Material, Planner } from "../council/mode.ts";
import { harnessTools, type Seat } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { UsageError } from "../platform/errors.ts";
import { tryWrite } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import { groupBy, oncePerObject } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import { branchAt, branchScope } from "../repo/branch.ts";
import type { Brief, Change, ChangedFile } from "../repo/brief.ts";
import type { SizedChange } from "../repo/gather.ts";
import type { Place } from "../repo/git.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { readersByFile, readersNeeded } from "./coverage.ts";
import { shareDecisions, withSharedDecisions } from "./dismissals.ts";
import { isAtLeast } from "./finding.ts";
import { locateFindings, locateOnDisk } from "./follow-findings.ts";
import { type Evidence, isInDoubt } from "./gate.ts";
import {
  emptyHistory,
  findingsIn,
  gateOf,
  HISTORY_VERSION,
  historyFile,
  type ReviewedFile,
  type ReviewHistory,
  readHistory,
  type StoredFinding,
  toStored,
  updateHistory,
} from "./history.ts";
import type { Recalled, ReviewInput, ReviewPlan, ReviewRequest } from "./input.ts";
import { type FileLinks, linkFiles } from "./links.ts";
import { type Finding, filesOf, isOpen, rulingOf } from "./standing.ts";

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
  const unrelated = scope === "HEAD" ? absent.filter((each) => !isChangedAt(each, change)).map(({ id }) => id) : [];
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
    const then = links.names.filter((name) => reliesOn.includes(nameDigest(name)));
    for (const name of then) if (!links.declared.includes(name)) gone.push({ name, usedIn: path });
  }
  return { left: left.map(({ path }) => path), gone };
}

/** The digests of the paths that were in the change when the file was reviewed, and are not among `paths`. */
function lostBeside({ partOf = -1 }: ReviewedFile, { changes = [] }: ReviewHistory, paths: Set<string>): string[] {
  return (changes[partOf] ?? []).filter((path) => !paths.has(path));
}

function pathDigests(files: { path: string }[] = []): Set<string> {
  return new Set(files.map(({ path }) => nameDigest(path)));
}

/** A history may be posted, and these names may be from work that was never pushed. */
function nameDigest(name: string): string {
  return digest(name, 6);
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

/** The files of the change that a model may read, by path. */
type FilesNow = Map<string, { digest: string; links: FileLinks }>;

/** A review needs them when it is planned and when it ends. A change keeps its skipped files, so it is the key. */
const filesByCouncil = oncePerObject((_: Change) => new Map<string, FilesNow>());

function filesNow({ change, skipped }: Brief, council: string): FilesNow {
  if (!change) return new Map();
  const known = filesByCouncil(change);
  const unread = new Set(skipped.map(({ file }) => file));
  const readable = change.files.filter(({ path }) => !unread.has(path));
  const files = known.get(council) ?? digestFiles(readable, council);
  known.set(council, files);
  return files;
}

/** A digest has no line numbers, so it survives an amend, a rebase and a commit. */
function digestFiles(readable: ChangedFile[], council: string): FilesNow {
  const linked = linkFiles(readable);
  const files: FilesNow = new Map();
  for (const { path, oldPath, status, notes, hunks } of readable) {
    const links = linked.of(path);
    const own = [oldPath, status, notes, hunks.map(({ lines }) => lines)];
    const content = JSON.stringify([files.get(path)?.digest ?? council, own, links.digest]);
    files.set(path, { digest: digest(withoutTagNumbers(content), 16), links });
  }
  return files;
}

function changeDigest(files: FilesNow): string {
  return digest(JSON.stringify([...files].map(([path, file]) => [path, file.digest])), 16);
}

/** For a path, the ids of the findings that its review would give again, if only to have a check reject them. */
function indexByFile(findings: Finding[]): (path: string) => string[] {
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

/** A file that this review read conclusively. */
interface FileReview extends Pick<ReviewedFile, "path" | "readers" | "onlyAt"> {
  /** Digests of the other files that were looked up for it. */
  seen: Record<string, string>;
}

/** The files that leave no doubt, each with what was looked up for it. `seenByCheckers` is keyed by a finding's id. */
export function filesToRemember(
  plan: ReviewPlan,
  evidence: Evidence,
  experts: Answer[],
  seenByCheckers?: Map<string, Record<string, string>>,
): FileReview[] {
  const gate = plan.input;
  const isDoubted = isInDoubt(evidence, gate);
  const isDoubtedAtStrictest = isInDoubt(evidence, { severity: "info", minAgree: 1 });
  const files = new Map<string, FileReview>();
  for (const [path, readers] of readersByFile(evidence.coverage)) {
    if (isDoubted(path)) continue;
    files.set(path, { path, readers, onlyAt: isDoubtedAtStrictest(path) ? gate.severity : undefined, seen: {} });
  }

  const addSeen = (paths: string[], seen: Record<string, string> | undefined): void => {
    for (const path of paths) {
      const file = files.get(path);
      if (file) file.seen = { ...file.seen, ...seen };
    }
  };
  for (const [part, { files: paths }] of plan.brief.parts.entries()) {
    // A file in the same part is sent again by itself when it changes, with the files that are linked to that edit.
    const inPart = new Set(paths);
    const lookedUp = experts.flatMap((expert) => Object.entries(expert.seen[part] ?? {}));
    addSeen(paths, Object.fromEntries(lookedUp.filter(([path]) => !inPart.has(path))));
  }
  for (const finding of evidence.findings) {
    if (finding.id) addSeen(filesOf(finding), seenByCheckers?.get(finding.id));
  }
  return [...files.values()];
}

/** The history after this review. A file that was sent and is not in `reviewed` is forgotten, so it is sent again. */
export function nextHistory(
  plan: ReviewPlan,
  { history, council }: Recalled,
  reviewed: FileReview[],
  findings: Finding[],
): ReviewHistory {
  const sent = new Set(plan.brief.parts.flatMap(({ files }) => files));
  const files = filesNow(plan.brief, council);
  const findingsOn = indexByFile(findings);
  const places = new Map<string, number>();
  const lookedUp: ReviewHistory["lookedUp"] = [];
  const placeOfFile = (file: ReviewHistory["lookedUp"][number]): number => {
    const key = `${file.digest} ${file.path}`;
    const place = places.get(key) ?? lookedUp.push(file) - 1;
    places.set(key, place);
    return place;
  };
  const changes = [[...new Set([...files.keys()].map(nameDigest))]];
  const placeOfChange = (paths: string[]): number =>
    changes.includes(paths) ? changes.indexOf(paths) : changes.push(paths) - 1;

  const remembered: ReviewedFile[] = [];
  for (const file of history.files.filter(({ path }) => !sent.has(path))) {
    const before = history.changes?.[file.partOf ?? -1];
    if (!before) continue;
    const seen = file.lookedUp.flatMap((at) => history.lookedUp[at] ?? []);
    // A reused file counts as part of this change, and a finding may have been raised in it.
    const isReused = files.has(file.path);
    const ids = new Set([...(file.findings ?? []), ...(isReused ? findingsOn(file.path) : [])]);
    const partOf = isReused ? 0 : placeOfChange(before);
    remembered.push({ ...file, lookedUp: seen.map(placeOfFile), findings: [...ids], partOf });
  }
  for (const { seen, ...file } of reviewed) {
    const now = files.get(file.path);
    if (!now) continue;
    remembered.push({
      ...file,
      digest: now.digest,
      partOf: 0,
      lookedUp: Object.entries(seen).map(([path, each]) => placeOfFile({ path, digest: each })),
      findings: findingsOn(file.path),
      reliesOn: now.links.reliesOn.map(nameDigest),
    });
  }
  const gate = { severity: plan.input.severity, minAgree: plan.input.minAgree };
  const stored = findings.map((finding) => toStored(finding, gate));
  return {
    version: HISTORY_VERSION,
    run: plan.id,
    lastAudit: history.lastAudit,
    gate,
    change: changeDigest(files),
    files: remembered,
    changes,
    lookedUp,
    findings: stored,
  };
}

/** Saves the history, if the run store keeps it. Returns why it could not. */
export function saveHistory(
  { brief, input, mayRemember }: ReviewPlan,
  next: ReviewHistory,
  env: Env,
): string | undefined {
  const { recalled } = input;
  const root = brief.change?.root ?? recalled?.audit?.root;
  if (recalled?.scope === undefined || root === undefined || !mayRemember) return undefined;
  const file = historyFile(root, recalled.scope, env);
  return tryWrite(file, () => {
    const saved = updateHistory(file, (stored) => withLaterEdits(next, recalled.history, stored));
    shareDecisions(saved, root, env);
  });
}

/** While this review ran, the user may have dismissed a finding, and another review may have raised one. */
function withLaterEdits(next: ReviewHistory, before: ReviewHistory, stored: ReviewHistory): ReviewHistory {
  const decision = ({ status, dismissReason, rejected }: StoredFinding): string =>
    JSON.stringify([status === "dismissed", dismissReason, rejected]);
  const then = new Map(before.findings.map((finding) => [finding.id, decision(finding)]));
  const findings = new Map(next.findings.map((finding) => [finding.id, finding]));
  for (const finding of stored.findings) {
    // A later decision came from another branch.
    if ((finding.decidedAt ?? 0) < (findings.get(finding.id)?.decidedAt ?? 0)) continue;
    const isEdited = then.has(finding.id)
      ? then.get(finding.id) !== decision(finding)
      : !findings.has(finding.id) || finding.status === "dismissed";
    if (isEdited) findings.set(finding.id, finding);
  }
  return { ...next, findings: [...findings.values()] };
}

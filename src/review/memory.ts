// Which files need no second review, and what to remember of this one. Findings are followed in follow-findings.ts.

import { seenDigest } from "../council/engine/lookups.ts";
import type { Answer, Material, Planner } from "../council/mode.ts";
import { harnessTools, type Seat } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { UsageError } from "../platform/errors.ts";
import { tryWrite } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import { digest } from "../platform/text.ts";
import { branchAt, branchScope } from "../repo/branch.ts";
import type { Brief, Change } from "../repo/brief.ts";
import type { Place } from "../repo/git.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import { readersByFile, readersNeeded } from "./coverage.ts";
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
import { type Finding, filesOf, isOpen } from "./standing.ts";

/** Another commit than the one checked out has a history of its own, or it would seem to fix this branch's findings. */
async function scopeOf(
  { revision, pullRequest }: Change,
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
  const located = await locateFindings(findingsIn(history), brief, snapshot);
  const reusable = request.fresh ? [] : await reusableFiles(history, council, planned, snapshot);
  // A finding is called fixed only after the experts have seen the new code.
  const absent = located.filter((each) => !each.match && isOpen(each.finding)).map(({ finding }) => finding);
  // The index or a commit may never have held code that is still on disk, so it cannot have fixed that.
  const isStored = isCheckedOut && change.revision.kind !== "working-tree";
  const onDisk = isStored ? await locateOnDisk(absent, { ...place, cwd: change.root }) : [];
  const onDiskOnly = onDisk.filter(({ match }) => match).map(({ finding }) => finding.id);
  const changed = absent.filter(({ id }) => !onDiskOnly.includes(id));
  const unsettled = new Set(changed.filter(({ secret }) => !secret).flatMap(filesOf));
  const lastGate = gateOf(history);
  return {
    history: { ...history, findings: located.map(({ finding }) => toStored(finding, lastGate)) },
    scope,
    council,
    changed: changed.map(({ id }) => id),
    onDiskOnly,
    reused: reusable.filter((path) => !unsettled.has(path)),
    again,
  };
}

/** `task` is the focus as it was masked. */
function askingAgain({ task: focus, context = {} }: RunRequest, { revision }: Change, task: string): Recalled["again"] {
  const { change: source, paths, exclude } = context;
  const again = { focus: focus.trim() && task, paths, exclude };
  if (source?.kind === "base") return { ...again, base: source.ref };
  if (source?.kind === "range") return { ...again, base: source.from };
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
  return digest(JSON.stringify([members, asked, ...settings]), 16);
}

/** A digest for each changed file. It has no line numbers, so it survives an amend, a rebase and a commit. */
function fileDigests({ change, skipped }: Brief, council: string): Map<string, string> {
  const unread = new Set(skipped.map(({ file }) => file));
  const digests = new Map<string, string>();
  for (const { path, oldPath, status, notes, hunks } of change?.files ?? []) {
    const content = [digests.get(path) ?? council, oldPath, status, notes, hunks.map(({ lines }) => lines)];
    if (!unread.has(path)) digests.set(path, digest(JSON.stringify(content), 16));
  }
  return digests;
}

async function reusableFiles(
  history: ReviewHistory,
  council: string,
  { material, seats, gate }: Planned,
  snapshot: Snapshot,
): Promise<string[]> {
  const digests = fileDigests(material.brief, council);
  const same = history.files.filter(
    ({ path, digest: then, readers, onlyAt }) =>
      digests.get(path) === then &&
      readers >= readersNeeded(seats.length, gate) &&
      (!onlyAt || isAtLeast(gate.severity, onlyAt)),
  );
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
    // A file that was read in the same part is sent again by itself when it changes.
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
  const digests = fileDigests(plan.brief, council);
  const places = new Map<string, number>();
  const lookedUp: ReviewHistory["lookedUp"] = [];
  const placeOfFile = (file: ReviewHistory["lookedUp"][number]): number => {
    const key = `${file.digest} ${file.path}`;
    const place = places.get(key) ?? lookedUp.push(file) - 1;
    places.set(key, place);
    return place;
  };
  const kept = history.files
    .filter(({ path }) => !sent.has(path))
    .map((file) => ({ ...file, lookedUp: file.lookedUp.flatMap((at) => history.lookedUp[at] ?? []).map(placeOfFile) }));
  const added = reviewed.flatMap(({ seen, ...file }) => {
    const own = digests.get(file.path);
    return own
      ? {
          ...file,
          digest: own,
          lookedUp: Object.entries(seen).map(([path, each]) => placeOfFile({ path, digest: each })),
        }
      : [];
  });
  const gate = { severity: plan.input.severity, minAgree: plan.input.minAgree };
  const stored = findings.map((finding) => toStored(finding, gate));
  return { version: HISTORY_VERSION, run: plan.id, gate, files: [...kept, ...added], lookedUp, findings: stored };
}

/** Saves the history, if the run store keeps it. Returns why it could not. */
export function saveHistory(
  { brief, input, mayRemember }: ReviewPlan,
  next: ReviewHistory,
  env: Env,
): string | undefined {
  const { change } = brief;
  const { recalled } = input;
  if (recalled?.scope === undefined || change?.root === undefined || !mayRemember) return undefined;
  const file = historyFile(change.root, recalled.scope, env);
  return tryWrite(file, () => void updateHistory(file, (stored) => withLaterEdits(next, recalled.history, stored)));
}

/** While this review ran, the user may have dismissed a finding, and another review may have raised one. */
function withLaterEdits(next: ReviewHistory, before: ReviewHistory, stored: ReviewHistory): ReviewHistory {
  const decision = ({ status, dismissReason, rejected }: StoredFinding): string =>
    JSON.stringify([status === "dismissed", dismissReason, rejected]);
  const then = new Map(before.findings.map((finding) => [finding.id, decision(finding)]));
  const findings = new Map(next.findings.map((finding) => [finding.id, finding]));
  for (const finding of stored.findings) {
    const isEdited = then.has(finding.id)
      ? then.get(finding.id) !== decision(finding)
      : !findings.has(finding.id) || finding.status === "dismissed";
    if (isEdited) findings.set(finding.id, finding);
  }
  return { ...next, findings: [...findings.values()] };
}

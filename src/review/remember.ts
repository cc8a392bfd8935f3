// What a review leaves for the next one: the files that it read conclusively, and its findings.

import type { Answer } from "../council/mode.ts";
import { tryWrite } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import { readersByFile } from "./coverage.ts";
import { shareDecisions } from "./dismissals.ts";
import { changeDigest, filesNow, nameDigest } from "./file-digests.ts";
import { asFixed, type Followed } from "./follow-findings.ts";
import { type Evidence, isInDoubt } from "./gate.ts";
import {
  HISTORY_VERSION,
  historyFile,
  type ReviewedFile,
  type ReviewHistory,
  type StoredFinding,
  toStored,
  updateHistory,
} from "./history.ts";
import type { Recalled, ReviewPlan } from "./input.ts";
import { indexByFile } from "./memory.ts";
import { type Finding, filesOf } from "./standing.ts";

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

/** Fixed findings are kept so that one which comes back has its id again. */
const FIXED_KEPT = 50;

/** The findings to remember. One whose quote was never found cannot be followed. */
export function toRemember(
  current: Finding[],
  { fixed, others }: Pick<Followed, "fixed" | "others">,
  run: string,
): Finding[] {
  const followable = current
    .filter(({ standing, isNew }) => standing.kind !== "unverified" || !isNew)
    .map(({ excerpt, ...finding }) => ({ ...finding, run: finding.run ?? run }));
  const isClosed = ({ standing }: Finding): boolean => standing.kind === "fixed" || standing.kind === "rejected";
  const closed = [...fixed.map(asFixed), ...others.filter(isClosed)].slice(0, Math.max(FIXED_KEPT, fixed.length));
  return [...followable, ...others.filter((each) => !isClosed(each)), ...closed];
}

// What a user does with the findings of the checked-out branch between two reviews: list, dismiss and reopen.
// The command line, the MCP server and the library share it.

import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import { branchScope } from "../repo/branch.ts";
import type { Brief } from "../repo/brief.ts";
import type { Place } from "../repo/git.ts";
import { openSnapshot, type Snapshot } from "../repo/snapshot.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { baselinePath, readBaseline } from "./baseline.ts";
import { shareDecisions, withSharedDecisions } from "./dismissals.ts";
import { excerptOf } from "./find-quote.ts";
import type { FindingList, ListedFinding } from "./findings-text.ts";
import { bySeriousness } from "./gate.ts";
import {
  dismissFinding,
  findingById,
  findingsIn,
  gateOf,
  historyFile,
  type ReviewHistory,
  readHistory,
  reopenFinding,
  toStored,
  updateHistory,
} from "./history.ts";
import { locateFindings } from "./locate-findings.ts";
import { type Finding, type Gate, isOpen, publicFinding } from "./standing.ts";

export interface BranchFindings {
  branch: string;
  /** The top of the working tree. */
  root: string;
  head?: string;
  /** Files with findings that no model may see any more, as after a change to `.consiliumignore`. */
  withheld: Set<string>;
  /** Where the history is stored. */
  file: string;
  /**
   * The history, brought up to date with the working tree and the baseline.
   * Each finding has the line where its code is, and that code as its `excerpt`, unless the code has changed.
   */
  history: ReviewHistory;
}

/** Throws a UsageError outside a repository, and for a damaged history. */
export async function readBranchFindings(place: Place): Promise<BranchFindings> {
  const { root, scope, head } = await branchScope(place);
  const brief: Brief = { parts: [], skipped: [] };
  const snapshot = openSnapshot(brief, { ...place, cwd: root });
  const file = historyFile(root, scope, place.env);
  const stored = readHistory(file);
  const gate = gateOf(stored);
  const baseline = readBaseline(baselinePath(root));
  const located = await withSharedDecisions(stored, { root, env: place.env }, (each) =>
    locateFindings(each, brief, snapshot),
  );
  const findings = located.map(({ finding, match }): Finding => {
    const accepted = Object.hasOwn(baseline, finding.fingerprint) ? true : undefined;
    return { ...finding, accepted, excerpt: match && excerptOf(match) };
  });
  const history = { ...stored, gate, findings: findings.map((finding) => toStored(finding, gate)) };
  return { branch: scope, root, head, withheld: await withheldFiles(findings, snapshot), file, history };
}

/** A finding whose code was not found is in a file that has changed, or in one that may not be read. */
async function withheldFiles(findings: Finding[], snapshot: Snapshot): Promise<Set<string>> {
  const withheld = new Set<string>();
  for (const { file, excerpt, secret } of findings) {
    if (excerpt !== undefined || secret) continue;
    const read = await snapshot.read(file);
    if ("refused" in read && !read.isMissing) withheld.add(file);
  }
  return withheld;
}

export function needsFixing(finding: Finding): boolean {
  return isOpen(finding) && !finding.accepted;
}

function listed(finding: Finding, gate: Gate): ListedFinding {
  const shown = { ...publicFinding(finding, gate), id: finding.id };
  // A secret in a skipped file has no quote to look for.
  const hasChanged = isOpen(finding) && finding.quote !== undefined && finding.excerpt === undefined;
  return hasChanged ? { ...shown, codeChanged: true } : shown;
}

/** The open findings of the branch, most serious first. With `all`, the others follow. */
export async function listFindings(workspace: Workspace, all = false): Promise<FindingList> {
  const { branch, history } = await readBranchFindings(workspace);
  const known = findingsIn(history);
  const open = known.filter(needsFixing).sort(bySeriousness);
  const others = known.filter((finding) => !needsFixing(finding));
  const shown = all ? [...open, ...others] : open;
  const findings = shown.map((finding) => listed(finding, gateOf(history)));
  return { branch, review: history.run ?? history.lastAudit, findings, closed: known.length - shown.length };
}

export async function dismiss(workspace: Workspace, id: string, reason: string): Promise<ListedFinding> {
  return findingById(await dismissAll(workspace, [id], reason), id);
}

export async function reopen(workspace: Workspace, id: string): Promise<ListedFinding> {
  return findingById(await reopenAll(workspace, [id]), id);
}

export async function dismissAll(workspace: Workspace, ids: string[], reason: string): Promise<ListedFinding[]> {
  // Later reviews send the reason to models.
  const { text } = await maskSecrets(reason);
  return edit(workspace, ids, (history, id) => dismissFinding(history, id, text));
}

export function reopenAll(workspace: Workspace, ids: string[]): Promise<ListedFinding[]> {
  return edit(workspace, ids, reopenFinding);
}

/** Saves the change to all of the findings or to none, and returns them as a list would show them. */
async function edit(
  workspace: Workspace,
  ids: string[],
  change: (history: ReviewHistory, id: string) => ReviewHistory,
): Promise<ListedFinding[]> {
  const { root, file, history } = await readBranchFindings(workspace);
  const known = findingsIn(history);
  const named = [...new Set(ids.map((id) => findingById(known, id)))];
  const fixed = named.find(({ standing }) => standing.kind === "fixed");
  if (fixed) throw new UsageError(`${fixed.id} is fixed. It opens again by itself if its code comes back.`);

  const gate = gateOf(history);
  const changeAll = (before: ReviewHistory): ReviewHistory => named.reduce((each, { id }) => change(each, id), before);
  const saved = updateHistory(file, (stored) => {
    const complete = named.reduce((each, finding) => withKnown(each, finding, gate), stored);
    return changeAll(complete);
  });
  shareDecisions(saved, root, workspace.env);
  const edited = findingsIn(changeAll(history));
  return named.map(({ id }) => listed(findingById(edited, id), gate));
}

/** A finding that was dismissed on another branch may not be in this one's file yet, or not with that decision's time. */
function withKnown(stored: ReviewHistory, finding: Finding, gate: Gate): ReviewHistory {
  const isStored = stored.findings.some(({ id }) => id === finding.id);
  const added = isStored ? [] : [toStored({ ...finding, excerpt: undefined }, gate)];
  const findings = stored.findings.map((each) =>
    each.id === finding.id ? { ...each, decidedAt: finding.decidedAt } : each,
  );
  return { ...stored, findings: [...findings, ...added] };
}

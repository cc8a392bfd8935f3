// What a user does with the findings of the checked-out branch between two reviews: list, dismiss, reopen and fix.
// The command line, the MCP server and the library share it.

import type { Run } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import type { AgentResult } from "../council/result.ts";
import { loadOwnRun } from "../council/runs/store.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import { branchScope } from "../repo/branch.ts";
import { changeNamedBy } from "../repo/change-source.ts";
import type { Place } from "../repo/program.ts";
import { openSnapshot } from "../repo/snapshot.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { baselinePath, readBaseline } from "./baseline-file.ts";
import { excerptOf } from "./find-quote.ts";
import { type FindingList, type FindingToFix, type ListedFinding, renderFixBrief } from "./findings-text.ts";
import { locateOnDisk } from "./follow-findings.ts";
import { bySeriousness } from "./gate.ts";
import {
  dismissFinding,
  findingById,
  findingsIn,
  fromStored,
  gateOf,
  historyFile,
  type ReviewHistory,
  readHistory,
  reopenFinding,
  toStored,
  updateHistory,
} from "./history.ts";
import { reviewInputOf } from "./input.ts";
import { type Finding, type Gate, isOpen, publicFinding, rulingOf } from "./standing.ts";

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
  const atRoot = { ...place, cwd: root };
  const file = historyFile(root, scope, place.env);
  const stored = readHistory(file);
  const gate = gateOf(stored);
  const baseline = readBaseline(baselinePath(root));
  const located = await locateOnDisk(findingsIn(stored), atRoot);
  const findings = located.map(({ finding, match }): Finding => {
    const accepted = Object.hasOwn(baseline, finding.fingerprint) ? true : undefined;
    return { ...finding, accepted, excerpt: match && excerptOf(match) };
  });
  const history = { ...stored, gate, findings: findings.map((finding) => toStored(finding, gate)) };
  return { branch: scope, root, head, withheld: await withheldFiles(findings, atRoot), file, history };
}

/** A finding whose code was not found is in a file that has changed, or in one that may not be read. */
async function withheldFiles(findings: Finding[], place: Place): Promise<Set<string>> {
  const snapshot = openSnapshot({ parts: [], skipped: [] }, place);
  const withheld = new Set<string>();
  for (const { file, excerpt, secret } of findings) {
    if (excerpt !== undefined || secret) continue;
    const read = await snapshot.read(file);
    if ("refused" in read && !read.isMissing) withheld.add(file);
  }
  return withheld;
}

function needsFixing(finding: Finding): boolean {
  return isOpen(finding) && !finding.accepted;
}

function listed(finding: Finding, gate: Gate): ListedFinding {
  const shown = { ...publicFinding(finding, gate), id: finding.id };
  const hasChanged = isOpen(finding) && finding.excerpt === undefined;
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
  return { branch, review: history.run, findings, closed: known.length - shown.length };
}

export async function dismiss(workspace: Workspace, id: string, reason: string): Promise<ListedFinding> {
  // Later reviews send the reason to models.
  const { text } = await maskSecrets(reason);
  return edit(workspace, id, (history) => dismissFinding(history, id, text));
}

export function reopen(workspace: Workspace, id: string): Promise<ListedFinding> {
  return edit(workspace, id, (history) => reopenFinding(history, id));
}

/** Saves the change, and returns the finding as a list would show it. */
async function edit(
  workspace: Workspace,
  id: string,
  change: (history: ReviewHistory) => ReviewHistory,
): Promise<ListedFinding> {
  const { file, history } = await readBranchFindings(workspace);
  const finding = findingById(findingsIn(history), id);
  if (finding.standing.kind === "fixed") {
    throw new UsageError(`${finding.id} is fixed. It opens again by itself if its code comes back.`);
  }
  updateHistory(file, change);
  const edited = findingById(change(history).findings, id);
  return listed(fromStored(edited), gateOf(history));
}

export interface FixBrief {
  text: string;
  ids: string[];
  /** The top of the working tree, from which its paths count. */
  root: string;
  /** The commit that is checked out. */
  head?: string;
  /** The last review, and then those that raised the findings. */
  reviews: Run[];
}

/** A brief on the findings with these ids, or on all that are open. Nothing, if none of them is. */
export async function fixBrief(workspace: Workspace, ids: string[]): Promise<FixBrief | undefined> {
  const { history, root, head, withheld } = await readBranchFindings(workspace);
  const known = findingsIn(history);
  const named = ids.length > 0 ? [...new Set(ids.map((id) => findingById(known, id)))] : known;
  const findings = named.filter((finding) => needsFixing(finding) && !withheld.has(finding.file)).sort(bySeriousness);
  if (findings.length === 0) return undefined;

  const reviews = new Map<string | undefined, Run>();
  for (const id of new Set([history.run, ...findings.map(({ run }) => run)])) {
    const run = id === undefined ? undefined : loadOwnRun(workspace, id);
    if (run) reviews.set(id, run);
  }
  const toFix = findings.map(
    (finding): FindingToFix => ({
      finding: publicFinding(finding, gateOf(history)),
      excerpt: finding.excerpt,
      raisedBy: membersBehind(finding, reviews.get(finding.run)),
    }),
  );
  return { text: renderFixBrief(toFix), ids: findings.map(({ id }) => id), root, head, reviews: [...reviews.values()] };
}

/** The experts of `run` who raised the finding, and its chair if the finding was confirmed. */
function membersBehind({ agents, standing }: Finding, run: Run | undefined): AgentResult[] {
  if (!run) return [];
  const raisers = run.experts.filter(({ agent }) => agents.includes(agent));
  return rulingOf(standing).kind === "confirmed" ? [...raisers, run.chair] : raisers;
}

/** Editing takes longer than answering. */
const FIX_TIMEOUT_MS = 30 * 60_000;

/** It is tried once, on one model: a second attempt would start from files that the first has half edited. */
export function fixRequest({ text }: FixBrief, harness: string): RunRequest {
  const overrides: RunRequest["overrides"] = {
    tools: "agent",
    fallbackModels: [],
    timeouts: { expert: FIX_TIMEOUT_MS },
    retry: { expertRetries: 0 },
    consensus: false,
  };
  return { mode: "fix", task: text, models: [harness], overrides };
}

/** The last review once more, on the working tree: the same work, council, focus and gate. */
export function reviewAgain(_workspace: Workspace, { reviews }: FixBrief): RunRequest {
  const [last] = reviews;
  const input = last && reviewInputOf(last.plan);
  if (!last || !input?.recalled?.again) {
    throw new UsageError("The last review of this branch is no longer stored. Run `consilium review` first.");
  }
  const { focus, base, branch, paths, exclude } = input.recalled.again;
  const { severity: failOn, minAgree, lookups } = input;
  // A review that found everything unchanged had no seats.
  const seated = reviews.find(({ plan }) => plan.seats.length > 0)?.plan;
  const { language, maxCost, deadline, quorum } = seated?.settings ?? {};
  return {
    mode: "review",
    task: focus,
    context: { change: changeNamedBy({ base, branch }) ?? { kind: "uncommitted" }, paths, exclude },
    seating: seated && { seats: seated.seats, chairSeat: seated.chairSeat },
    overrides: { language, maxCost, deadline, quorum, review: { failOn, minAgree, lookups } },
  };
}

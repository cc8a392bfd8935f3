// The findings of the branch that is checked out, as they stand in the working tree now.

import type { Run } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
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
import type { FindingList, ListedFinding } from "./findings-text.ts";
import { renderFixBrief } from "./findings-text.ts";
import { isOpen, locateOnDisk } from "./follow-findings.ts";
import { bySeriousness } from "./gate.ts";
import type { RememberedFinding, ReviewHistory } from "./history.ts";
import {
  dismissFinding,
  findingById,
  historyFile,
  publicFinding,
  readHistory,
  reopenFinding,
  updateHistory,
} from "./history.ts";
import { reviewInputOf } from "./input.ts";

export interface BranchFindings {
  branch: string;
  /** The top of the working tree. */
  root: string;
  head?: string;
  /** Files with findings that no model may see any more, as after a change to `.consiliumignore`. */
  withheld: Set<string>;
  /** Where the history is stored. */
  file: string;
  /** Each finding has the line where its code is now, and that code as its `excerpt`, unless the code has changed. */
  history: ReviewHistory;
}

/** Throws a UsageError outside a repository, and for a damaged history. */
export async function readBranchFindings(place: Place): Promise<BranchFindings> {
  const { root, scope, head } = await branchScope(place);
  const file = historyFile(root, scope, place.env);
  const stored = readHistory(file);
  const baseline = readBaseline(baselinePath(root));
  const located = await locateOnDisk(stored.findings, { ...place, cwd: root });
  const findings = located.map(({ finding, match }): RememberedFinding => {
    const accepted = Object.hasOwn(baseline, finding.fingerprint) || undefined;
    return { ...finding, accepted, blocking: finding.blocking && !accepted, excerpt: match && excerptOf(match) };
  });
  const snapshot = openSnapshot({ parts: [], skipped: [] }, { ...place, cwd: root });
  const withheld = new Set<string>();
  for (const { file: path } of findings.filter(({ excerpt, secret }) => excerpt === undefined && !secret)) {
    const read = await snapshot.read(path);
    if ("refused" in read && !read.isMissing) withheld.add(path);
  }
  return { branch: scope, withheld, root, head, file, history: { ...stored, findings } };
}

// What a user does with findings between two reviews. The command line, the MCP server and the library share it.

const needsFixing = (finding: RememberedFinding): boolean => isOpen(finding) && !finding.accepted;

function listed(finding: RememberedFinding): ListedFinding {
  const hasChanged = isOpen(finding) && finding.excerpt === undefined;
  return { ...publicFinding(finding), id: finding.id, ...(hasChanged && { codeChanged: true }) };
}

/** The open findings of the branch, most serious first. With `all`, the others follow. */
export async function listFindings(workspace: Workspace, all = false): Promise<FindingList> {
  const { branch, history } = await readBranchFindings(workspace);
  const open = history.findings.filter(needsFixing).sort(bySeriousness);
  const others = history.findings.filter((finding) => !needsFixing(finding));
  const findings = [...open, ...(all ? others : [])].map(listed);
  return { branch, review: history.run, findings, closed: all ? 0 : others.length };
}

export async function dismiss(workspace: Workspace, id: string, reason: string): Promise<ListedFinding> {
  // Later reviews send the reason to models.
  const { text } = await maskSecrets(reason);
  return edit(workspace, id, (history) => dismissFinding(history, id, text));
}

export function reopen(workspace: Workspace, id: string): Promise<ListedFinding> {
  return edit(workspace, id, (history) => reopenFinding(history, id));
}

async function edit(
  workspace: Workspace,
  id: string,
  change: (history: ReviewHistory) => ReviewHistory,
): Promise<ListedFinding> {
  const { file, history } = await readBranchFindings(workspace);
  const finding = findingById(history, id);
  if (finding.status === "fixed")
    throw new UsageError(`${finding.id} is fixed. It opens again by itself if its code comes back.`);
  updateHistory(file, change);
  return listed(findingById(change(history), id));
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
  const named = ids.length > 0 ? [...new Set(ids.map((id) => findingById(history, id)))] : history.findings;
  const findings = named.filter((finding) => needsFixing(finding) && !withheld.has(finding.file)).sort(bySeriousness);
  if (findings.length === 0) return undefined;
  const runIds = new Set([history.run, ...findings.map(({ run }) => run)]);
  const runs = new Map([...runIds].map((id) => [id, id === undefined ? undefined : loadOwnRun(workspace, id)]));
  const text = renderFixBrief(
    findings.map((finding) => {
      const run = runs.get(finding.run);
      const raisers = run?.experts.filter(({ agent }) => finding.agents.includes(agent)) ?? [];
      return { finding, raisedBy: run && finding.confirmed ? [...raisers, run.chair] : raisers };
    }),
  );
  return {
    text,
    ids: findings.map(({ id }) => id),
    root,
    head,
    reviews: [...runs.values()].filter((run) => run !== undefined),
  };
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

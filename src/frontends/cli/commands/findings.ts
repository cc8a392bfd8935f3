// `findings` and `baseline`: what is done about findings between two reviews.

import { resultOf } from "../../../council/plan.ts";
import type { RunRequest } from "../../../council/request.ts";
import type { PlannedRun } from "../../../council/runs/planner.ts";
import { locateRun, projectRuns } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { oneLine, plural } from "../../../platform/text.ts";
import { acceptFindings, baselinePath, pruneBaseline } from "../../../review/baseline.ts";
import { dismiss, listFindings, readBranchFindings, reopen } from "../../../review/branch-findings.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { placeOf } from "../../../review/finding-facts.ts";
import { renderFindingList, renderFindings } from "../../../review/findings-text.ts";
import { fixBrief, fixRequest, reviewAgain, workStateOf } from "../../../review/fix.ts";
import { findingById } from "../../../review/history.ts";
import { openRun } from "../../shared/modes.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { defineGroup, defineSubCommand, type Invocation } from "../command.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, JSON_FLAG, STORE_FLAGS } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { councilOf, workspaceOf } from "../request.ts";
import {
  BLOCKED,
  type CommandContext,
  exitCodeOf,
  printMarkdown,
  printRun,
  runCouncil,
  runWithProgress,
  withService,
} from "../run-council.ts";

const SHARED_FLAGS = { ...JSON_FLAG, ...CONFIG_FLAGS } as const;
const MAX_COST = { ...COUNCIL_FLAGS["max-cost"], description: "US dollars for each run; no call starts past it" };
const NOTHING_TO_FIX = "There is no open finding to fix.";

const list = defineSubCommand({
  summary: "List the open findings (the default)",
  flags: {
    all: { type: "boolean", description: "List the fixed, dismissed and rejected findings too" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { all, json } = invocation.flags;
    const findings = await listFindings(await workspaceOf(invocation), all);
    if (json) printJson(findings);
    else printMarkdown(renderFindingList(findings));
    return 0;
  },
});

const show = defineSubCommand({
  summary: "Show all that is known of findings",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const known = await listFindings(await workspaceOf(invocation), true);
    const findings = invocation.words.map((id) => findingById(known.findings, id));
    if (invocation.flags.json) printJson({ findings });
    else printMarkdown(renderFindings(findings));
    return 0;
  },
});

const ask = defineSubCommand({
  summary: "Object to a finding, and have a checker rule on it",
  words: "ID TEXT",
  wordCount: [2, Number.POSITIVE_INFINITY],
  flags: {
    model: { ...COUNCIL_FLAGS.model, description: "The checker to ask" },
    "max-cost": MAX_COST,
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    const [finding, ...text] = invocation.words;
    const request = { ...councilOf(invocation), mode: "dispute", task: text.join(" "), finding };
    return exitCodeOf(await runCouncil(workspace, invocation.flags, request));
  },
});

const dismissOne = defineSubCommand({
  summary: "Set a finding aside on this branch, with a reason",
  words: "ID",
  wordCount: [1, 1],
  flags: {
    reason: { type: "string", hint: "TEXT", description: "Why it is dismissed; later reviews are told" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { reason, json } = invocation.flags;
    const [id = ""] = invocation.words;
    if (reason === undefined) throw new UsageError(`Say why: consilium findings dismiss ${id} --reason "TEXT"`);
    const finding = await dismiss(await workspaceOf(invocation), id, reason);
    const toShare = `To share that with your team: consilium baseline accept ${finding.id}`;
    if (json) printJson({ finding });
    else print(`Dismissed ${finding.id} on this branch. ${toShare}`);
    return 0;
  },
});

const reopenOne = defineSubCommand({
  summary: "Undo a dismissal",
  words: "ID",
  wordCount: [1, 1],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const [id = ""] = invocation.words;
    const finding = await reopen(await workspaceOf(invocation), id);
    const note = finding.accepted ? " It does not block while the baseline accepts it." : "";
    if (invocation.flags.json) printJson({ finding });
    else print(`${finding.id} is open.${note}`);
    return 0;
  },
});

const FIX_FLAGS = {
  with: { type: "string", hint: "HARNESS", description: "Have this CLI edit the files, and then review again" },
  rounds: {
    type: "number",
    hint: "N",
    schema: POSITIVE,
    description: "The most times to fix and review; 1 by default",
  },
  "max-cost": MAX_COST,
  ...SHARED_FLAGS,
} as const;

const fix = defineSubCommand({
  summary: "Print findings as a brief for an agent, or have one fix them",
  words: "[ID...]",
  flags: FIX_FLAGS,
  async run(invocation) {
    const { flags, words } = invocation;
    const harness = flags.with;
    if (harness === undefined && (flags.rounds !== undefined || flags["max-cost"] !== undefined)) {
      throw new UsageError("--rounds and --max-cost limit an agent's fixes. Add --with HARNESS.");
    }
    const workspace = await workspaceOf(invocation);
    if (harness !== undefined) {
      return withService(workspace, flags, (context) => fixAndReview(context, harness, invocation));
    }
    const brief = await fixBrief(workspace, words);
    if (flags.json) printJson({ ids: brief?.ids ?? [], brief: brief?.text ?? "" });
    else if (brief) print(brief.text);
    else log.info(NOTHING_TO_FIX);
    return 0;
  },
});

export const findingsCommand = defineGroup({
  subCommands: { list, show, ask, dismiss: dismissOne, reopen: reopenOne, fix },
  default: list,
  examples: [
    "consilium findings",
    "consilium findings show F3fa9c1",
    'consilium findings ask F3fa9c1 "The caller checks this"',
    'consilium findings dismiss F3fa9c1 --reason "Only tests call it"',
    "consilium findings fix --with claude",
  ],
});

/** Resolves to the exit code of a gate: 0 once the review passes, 3 while any finding of the branch blocks. */
async function fixAndReview(
  context: CommandContext,
  harness: string,
  { words: ids, flags }: Invocation<typeof FIX_FLAGS>,
): Promise<number> {
  const { workspace, service, signal } = context;
  if (workspace.untrusted) {
    throw new UsageError("--with runs an agent with your permissions, so it cannot be used with --untrusted.");
  }
  const plan = (request: RunRequest, cwd: string): Promise<PlannedRun> => {
    const overrides = { ...request.overrides, maxCost: flags["max-cost"] };
    return service.plan({ ...workspace, cwd }, { ...request, overrides }, { signal });
  };

  let review: ConsiliumRun | undefined;
  for (let round = 0; round < (flags.rounds ?? 1); round++) {
    const brief = await fixBrief(workspace, ids);
    if (!brief) break;
    // Without the last review the fix could not be judged, so this throws before the agent starts.
    let reviewRequest = reviewAgain(brief);
    const place = { ...workspace, cwd: brief.root, signal };
    const before = await workStateOf(place);

    const plannedFix = await plan(fixRequest(brief, harness), brief.root);
    const findings = plural(brief.ids.length, "finding");
    log.warn(`${harness} will now edit files in ${brief.root}, to fix ${findings}. Nothing is committed.`);
    const fixed = await runWithProgress(context, plannedFix);
    if (!fixed.success) {
      printRun(fixed, flags);
      log.fail(`${harness} did not finish, and may have left edits: git diff`);
      return 1;
    }
    for (const line of fixed.text.split("\n")) log.info(`${harness}: ${oneLine(line)}`);
    const after = await workStateOf(place);
    if (after.stashes > before.stashes) {
      // A review would call every finding in the stash fixed.
      const text = `${harness} put changes into git's stash, which fixes nothing. To get them back: git stash pop`;
      if (flags.json) printJson({ text, success: false });
      log.fail(text);
      return BLOCKED;
    }
    if (after.head !== before.head) {
      log.warn(`${harness} made a commit, though it was told not to.`);
      reviewRequest = reviewAgain(brief, before.head);
    }
    const changedNothing = after.files !== undefined && after.files === before.files;
    if (changedNothing) log.warn(`${harness} changed no file.`);

    const plannedReview = await plan(reviewRequest, brief.reviews[0]?.plan.cwd ?? workspace.cwd);
    review = await runWithProgress(context, plannedReview);
    if (!flags.json) printRun(review, flags);
    if (changedNothing || (await blockingIds(workspace)).length === 0) break;
  }
  if (flags.json) printJson(review ? resultOf(review) : { text: NOTHING_TO_FIX, success: true });
  else if (!review) log.info(NOTHING_TO_FIX);
  if (review?.review?.verdict === "fail") return BLOCKED;
  // A review passes over findings outside its change, such as those in code that has been committed since.
  const blocking = await blockingIds(workspace);
  if (blocking.length === 0) return exitCodeOf(review);
  log.fail(`Still blocked by ${blocking.join(", ")}. To see why: consilium findings`);
  return BLOCKED;
}

async function blockingIds(workspace: Workspace): Promise<string[]> {
  const { findings } = await listFindings(workspace);
  return findings.filter(({ blocking }) => blocking).map(({ id }) => id);
}

const FINDING_ID = /^F[\da-f]{6}$/i;

const accept = defineSubCommand({
  summary: "Accept findings, by default all of the latest review",
  words: "[FINDING... | RUN]",
  flags: {
    only: { type: "list", hint: "FILE[:LINE]", description: "Accept only the findings there; repeatable" },
    reason: { type: "string", hint: "TEXT", description: "Why they are accepted; it is written beside each" },
    ...STORE_FLAGS,
    ...CONFIG_FLAGS,
  },
  async run(invocation) {
    const { flags, words, cwd } = invocation;
    const ids = words.filter((word) => FINDING_ID.test(word)).map((id) => `F${id.slice(1).toLowerCase()}`);
    const [ref, ...otherRefs] = words.filter((word) => !FINDING_ID.test(word));
    if (otherRefs.length > 0)
      throw new UsageError("`consilium baseline accept` takes findings' ids, and one run at most.");

    const workspace = await workspaceOf(invocation);
    const { findings, source } = await findingsToAcceptFrom(workspace, ids, ref, cwd);
    const path = baselinePath(workspace.cwd);
    const places = [...ids, ...(flags.only ?? [])];
    const added = await acceptFindings(path, findings, { places, cwd, reason: flags.reason });
    print(describeAccepted(added, path, source));
    return 0;
  },
});

const prune = defineSubCommand({
  summary: "Remove the accepted findings whose code is gone",
  flags: { ...STORE_FLAGS, ...CONFIG_FLAGS },
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    const path = baselinePath(workspace.cwd);
    const latestFindings = latestReview(workspace)?.review?.findings ?? [];
    const { removed, kept } = await pruneBaseline(path, latestFindings, invocation.env);
    print(`Removed ${plural(removed, "finding")} whose code is gone from ${path}, and kept ${kept}.`);
    return 0;
  },
});

export const baselineCommand = defineGroup({
  subCommands: { accept, prune },
  examples: [
    "consilium baseline accept",
    'consilium baseline accept F3fa9c1 --reason "Only tests call it"',
    "consilium baseline accept --only src/db.ts:42",
    "consilium baseline prune",
  ],
});

/**
 * The branch's findings if it has one of `ids`, or else a run's.
 * A finding on another commit, or from a review without memory, is only in its run.
 */
async function findingsToAcceptFrom(
  workspace: Workspace,
  ids: string[],
  ref: string | undefined,
  cwd: string,
): Promise<{ findings: ReviewFinding[]; source: string }> {
  if (ids.length > 0 && ref === undefined) {
    const { findings } = (await readBranchFindings(workspace)).history;
    if (findings.some(({ id }) => ids.includes(id))) return { findings, source: "this branch" };
  }
  const isLatest = ref === undefined || ref === "latest";
  const run: ConsiliumRun | undefined = isLatest ? latestReview(workspace) : openRun(locateRun(workspace, ref, cwd));
  if (!run) throw new UsageError("This repository has no stored review. Run `consilium review` first.");
  if (!run.review) throw new UsageError(`Run ${run.id} is not a finished review. \`consilium runs\` lists the others.`);
  return { findings: run.review.findings, source: `run ${run.id}` };
}

/** The project's newest finished review. */
function latestReview(workspace: Workspace): ConsiliumRun | undefined {
  const latest = projectRuns(workspace).find(
    ({ verdict, status }) => verdict !== undefined && (status === "completed" || status === "failed"),
  );
  return latest && openRun(latest.dir);
}

function describeAccepted(added: ReviewFinding[], path: string, source: string): string {
  if (added.length === 0) return `There is no new finding to accept in ${source}.`;
  return [
    `Accepted ${plural(added.length, "finding")} of ${source} into ${path}. Commit it to share them.`,
    ...added.map((finding) => oneLine(`- ${finding.severity} ${placeOf(finding)} ${finding.claim}`)),
  ].join("\n");
}

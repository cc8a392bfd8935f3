// `findings` and `baseline`: what is done about findings between two reviews.

import { resultOf } from "../../../council/plan.ts";
import type { RunRequest } from "../../../council/request.ts";
import type { PlannedRun } from "../../../council/runs/planner.ts";
import { locateRun, projectRuns } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { oneLine, plural } from "../../../platform/text.ts";
import { branchScope } from "../../../repo/branch.ts";
import { acceptFindings, baselinePath, pruneBaseline } from "../../../review/baseline.ts";
import { dismissAll, listFindings, readBranchFindings, reopenAll } from "../../../review/branch-findings.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { placeOf } from "../../../review/finding-facts.ts";
import { renderFindingList, renderFindings } from "../../../review/findings-text.ts";
import { fixBrief, fixRequest, reviewsAgain, workStateOf } from "../../../review/fix.ts";
import { findingLines } from "../../../review/lines.ts";
import { idsToRead } from "../../../review/screen.ts";
import { openRun } from "../../shared/modes.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { findFindings } from "../../shared/stored-runs.ts";
import { defineGroup, defineSubCommand, type Invocation } from "../command.ts";
import { pathsFromHere } from "../deliver-report.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, JSON_FLAG, STORE_FLAGS } from "../flags.ts";
import { log, print, printJson, printPainted, readingWidth } from "../output.ts";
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
const FINDING_ID = /^F[\da-f]{6}$/i;
const NOTHING_TO_FIX = "There is no open finding to fix.";

const list = defineSubCommand({
  summary: "List the open findings (the default)",
  flags: {
    all: { type: "boolean", description: "List the fixed, dismissed and rejected findings too" },
    report: { type: "enum", options: ["lines"], description: "Print a line for each open finding, for an editor" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { all, json, report } = invocation.flags;
    if (report && (all || json)) throw new UsageError("--report lines goes with neither --all nor --json.");
    const workspace = await workspaceOf(invocation);
    const list = await listFindings(workspace, all);
    if (json) {
      printJson(list);
    } else if (report) {
      const { root } = await branchScope(workspace);
      for (const line of findingLines(list.findings, pathsFromHere(root))) print(line);
      if (list.review === undefined) log.warn(renderFindingList(list));
    } else if (process.stdout.isTTY) {
      printPainted(renderFindingList(list, readingWidth()));
      const ids = idsToRead(list.findings);
      if (ids.length > 0) print(`Next: consilium findings show ${ids.join(" ")}`);
    } else {
      print(renderFindingList(list));
    }
    return 0;
  },
});

const show = defineSubCommand({
  summary: "Show all that is known of findings",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const findings = await findFindings(await workspaceOf(invocation), invocation.words);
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

const dismissSome = defineSubCommand({
  summary: "Set findings aside on this branch, with a reason",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: {
    reason: { type: "string", hint: "TEXT", description: "Why they are dismissed; later reviews are told" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { words, flags } = invocation;
    if (flags.reason === undefined) {
      const named = words.filter((word) => FINDING_ID.test(word)).join(" ") || "ID";
      throw new UsageError(`Say why: consilium findings dismiss ${named} --reason "TEXT"`);
    }
    const findings = await dismissAll(await workspaceOf(invocation), words, flags.reason);
    const ids = findings.map(({ id }) => id);
    const toShare = `To share that with your team: consilium baseline accept ${ids.join(" ")}`;
    if (flags.json) printEdited(findings);
    else print(`Dismissed ${ids.join(", ")} on this branch.\n${toShare}`);
    return 0;
  },
});

const reopenSome = defineSubCommand({
  summary: "Undo dismissals",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const findings = await reopenAll(await workspaceOf(invocation), invocation.words);
    if (invocation.flags.json) printEdited(findings);
    else print(findings.map(describeReopened).join("\n"));
    return 0;
  },
});

function describeReopened({ id, accepted }: ReviewFinding): string {
  return accepted ? `${id} is open. It does not block while the baseline accepts it.` : `${id} is open.`;
}

/** `finding` is the first of them, for a script that names one. */
function printEdited(findings: ReviewFinding[]): void {
  printJson({ finding: findings[0], findings });
}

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
  subCommands: { list, show, ask, dismiss: dismissSome, reopen: reopenSome, fix },
  default: list,
  examples: [
    "consilium findings",
    "consilium findings show F3fa9c1",
    'consilium findings ask F3fa9c1 "The caller checks this"',
    'consilium findings dismiss F3fa9c1 F77b0e2 --reason "Only tests call it"',
    "consilium findings --report lines",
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
    let reviews = reviewsAgain(brief);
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
      reviews = reviewsAgain(brief, before.head);
    }
    const changedNothing = after.files !== undefined && after.files === before.files;
    if (changedNothing) log.warn(`${harness} changed no file.`);

    const judged: ConsiliumRun[] = [];
    for (const { request, cwd } of reviews) {
      const run = await runWithProgress(context, await plan(request, cwd));
      if (!flags.json) printRun(run, flags);
      judged.push(run);
    }
    review = judged.find((run) => run.review?.verdict !== "pass") ?? judged[0];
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

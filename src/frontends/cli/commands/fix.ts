// `findings fix`: the findings as a brief for an agent, or rounds of fixing and reviewing.

import { resultOf } from "../../../council/plan.ts";
import type { RunRequest } from "../../../council/request.ts";
import type { PlannedRun } from "../../../council/runs/planner.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { oneLine, plural } from "../../../platform/text.ts";
import { listFindings } from "../../../review/branch-findings.ts";
import { fixBrief, fixRequest, reviewsAgain, workStateOf } from "../../../review/fix.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { defineSubCommand, type Invocation } from "../command.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, JSON_FLAG } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { printRun } from "../print-run.ts";
import { workspaceOf } from "../request.ts";
import { BLOCKED, type CommandContext, exitCodeOf, runWithProgress, withService } from "../run-council.ts";

export const MAX_COST = {
  ...COUNCIL_FLAGS["max-cost"],
  description: "US dollars for each run; no call starts past it",
};
const NOTHING_TO_FIX = "There is no open finding to fix.";

const FIX_FLAGS = {
  with: { type: "string", hint: "HARNESS", description: "Have this CLI edit the files, and then review again" },
  rounds: {
    type: "number",
    hint: "N",
    schema: POSITIVE,
    description: "The most times to fix and review; 1 by default",
  },
  "max-cost": MAX_COST,
  ...JSON_FLAG,
  ...CONFIG_FLAGS,
} as const;

export const fix = defineSubCommand({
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
      // A review would pass, since the stashed code is no part of its change.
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
  // A review passes over findings outside its change, such as those in code that has been committed since.
  const blocking = await blockingIds(workspace);
  if (flags.json) printJson(review ? resultOf(review) : { text: NOTHING_TO_FIX, success: blocking.length === 0 });
  else if (!review) log.info(NOTHING_TO_FIX);
  if (review?.review?.verdict === "fail") return BLOCKED;
  if (blocking.length === 0) return exitCodeOf(review);
  log.fail(`Still blocked by ${blocking.join(", ")}. To see why: consilium findings`);
  return BLOCKED;
}

async function blockingIds(workspace: Workspace): Promise<string[]> {
  const { findings } = await listFindings(workspace);
  return findings.filter(({ blocking }) => blocking).map(({ id }) => id);
}

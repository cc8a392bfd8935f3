import { resultOf } from "../../../council/plan.ts";
import type { RunRequest } from "../../../council/request.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { plural } from "../../../platform/quantities.ts";
import { oneLine } from "../../../platform/text.ts";
import { branchScope } from "../../../repo/branch.ts";
import { dismiss, fixBrief, fixRequest, listFindings, reopen, reviewAgain } from "../../../review/branch-findings.ts";
import { renderFindingList } from "../../../review/findings-text.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineCommand, type Flags, type Invocation } from "../command.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, OUTPUT_FLAGS, POSITIVE } from "../flags.ts";
import { log, print, printJson, printMarkdown } from "../output.ts";
import { councilOf, workspaceOf } from "../request.ts";
import {
  BLOCKED,
  type CommandContext,
  exitCodeOf,
  printRun,
  runCouncil,
  runWithProgress,
  withService,
} from "../run-council.ts";

const FLAGS = {
  all: { type: "boolean", description: "List the fixed, dismissed and rejected findings too" },
  reason: { type: "string", hint: "TEXT", description: "Why it is dismissed; later reviews are told" },
  with: { type: "string", hint: "HARNESS", description: "Have this CLI edit the files, and then review again" },
  rounds: {
    type: "number",
    hint: "N",
    schema: POSITIVE,
    description: "The most times to fix and review; 1 by default",
  },
  model: { ...COUNCIL_FLAGS.model, description: "The checker to ask" },
  "max-cost": { ...COUNCIL_FLAGS["max-cost"], description: "US dollars for each run; no call starts past it" },
  json: OUTPUT_FLAGS.json,
  ...CONFIG_FLAGS,
} satisfies Flags;

type Asked = Invocation<typeof FLAGS>;

interface Action {
  usage: string;
  /** Its own flags. */
  flags: (keyof typeof FLAGS)[];
  accepts(asked: Asked): boolean;
  run(workspace: Workspace, asked: Asked): Promise<number>;
}

const ACTIONS: Record<string, Action> = {
  list: {
    usage: "[--all]",
    flags: ["all"],
    accepts: ({ words }) => words.length === 0,
    async run(workspace, { flags }) {
      const list = await listFindings(workspace, flags.all);
      if (flags.json) printJson(list);
      else await printMarkdown(renderFindingList(list));
      return 0;
    },
  },
  ask: {
    usage: 'ask ID "TEXT"',
    flags: ["model", "max-cost"],
    accepts: ({ words }) => words.length >= 2,
    async run(workspace, asked) {
      const [finding, ...text] = asked.words;
      const request = { ...councilOf(asked), mode: "dispute", task: text.join(" "), finding };
      return exitCodeOf(await runCouncil(workspace, asked.flags, request));
    },
  },
  dismiss: {
    usage: 'dismiss ID --reason "TEXT"',
    flags: ["reason"],
    accepts: ({ words, flags }) => words.length === 1 && flags.reason !== undefined,
    async run(workspace, { words: [id = ""], flags }) {
      const finding = await dismiss(workspace, id, flags.reason ?? "");
      if (flags.json) printJson({ finding });
      else
        print(
          `Dismissed ${finding.id} on this branch. To share that with your team: consilium baseline accept ${finding.id}`,
        );
      return 0;
    },
  },
  reopen: {
    usage: "reopen ID",
    flags: [],
    accepts: ({ words }) => words.length === 1,
    async run(workspace, { words: [id = ""], flags }) {
      const finding = await reopen(workspace, id);
      if (flags.json) printJson({ finding });
      else
        print(`${finding.id} is open.${finding.accepted ? " It does not block while the baseline accepts it." : ""}`);
      return 0;
    },
  },
  fix: {
    usage: "fix [ID...] [--with HARNESS [--rounds N]]",
    flags: ["with", "rounds", "max-cost"],
    accepts: ({ flags }) => flags.with !== undefined || (flags.rounds ?? flags["max-cost"]) === undefined,
    async run(workspace, asked) {
      const { flags, words } = asked;
      const { with: harness } = flags;
      if (harness !== undefined)
        return withService(workspace, flags, (context) => fixAndReview(context, harness, asked));
      const brief = await fixBrief(workspace, words);
      if (flags.json) printJson({ ids: brief?.ids ?? [], brief: brief?.text ?? "" });
      else if (brief) print(brief.text);
      else log.info(NOTHING_TO_FIX);
      return 0;
    },
  },
};

const NOTHING_TO_FIX = "There is no open finding to fix.";

export const command = defineCommand({
  words: "[ask ID TEXT | dismiss ID | reopen ID | fix [ID...]]",
  flags: FLAGS,
  examples: [
    "consilium findings",
    'consilium findings ask F3fa9c1 "The caller checks this"',
    'consilium findings dismiss F3fa9c1 --reason "Only tests call it"',
    "consilium findings fix --with claude",
  ],
  async run(invocation) {
    const [name = "list", ...words] = invocation.words;
    const asked = { ...invocation, words };
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    const ownFlags = Object.values(ACTIONS).flatMap(({ flags }) => flags);
    const stray = ownFlags.find((flag) => asked.flags[flag] !== undefined && !action?.flags.includes(flag));
    if (!action?.accepts(asked) || stray) {
      const usages = (action ? [action] : Object.values(ACTIONS)).map(({ usage }) => `\n  consilium findings ${usage}`);
      throw new UsageError(`${stray && action ? `--${stray} does not belong here. ` : ""}Use:${usages.join("")}`);
    }
    return action.run(await workspaceOf(invocation), asked);
  },
});

/** Resolves to the exit code of a gate: 0 once the review passes, 3 while it blocks. */
async function fixAndReview(context: CommandContext, harness: string, { words: ids, flags }: Asked): Promise<number> {
  const { workspace, service, signal } = context;
  if (workspace.untrusted)
    throw new UsageError("--with runs an agent with your permissions, so it cannot be used with --untrusted.");
  const run = async (request: RunRequest, cwd: string, before?: () => void): Promise<ConsiliumRun> => {
    const overrides = { ...request.overrides, maxCost: flags["max-cost"] };
    const planned = await service.plan({ ...workspace, cwd }, { ...request, overrides }, { signal });
    before?.();
    return runWithProgress(context, planned);
  };

  let review: ConsiliumRun | undefined;
  for (let round = 0; round < (flags.rounds ?? 1); round++) {
    const brief = await fixBrief(workspace, ids);
    if (!brief) break;
    const again = reviewAgain(workspace, brief);
    const fix = await run(fixRequest(brief, harness), brief.root, () =>
      log.warn(
        `${harness} will now edit files in ${brief.root}, to fix ${plural(brief.ids.length, "finding")}. Nothing is committed.`,
      ),
    );
    if (!fix.success) {
      await printRun(fix, flags);
      log.fail(`${harness} did not finish, and may have left edits: git diff`);
      return 1;
    }
    for (const line of fix.text.split("\n")) log.info(`${harness}: ${oneLine(line)}`);
    if ((await branchScope(workspace)).head !== brief.head)
      log.warn(`${harness} made a commit, though it was told not to.`);
    review = await run(again, brief.reviews[0]?.cwd ?? workspace.cwd);
    if (!flags.json) await printRun(review, flags);
    const changedNothing = review.experts.length === 0;
    if (review.review?.verdict !== "fail" || changedNothing) break;
  }
  if (flags.json) printJson(review ? resultOf(review) : { text: NOTHING_TO_FIX, success: true });
  else if (!review) log.info(NOTHING_TO_FIX);
  return review?.review?.verdict === "fail" ? BLOCKED : exitCodeOf(review);
}

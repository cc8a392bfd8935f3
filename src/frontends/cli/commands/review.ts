// `review` and `watch`.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { ConfigSchema, FAIL_ON } from "../../../config/schema.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { withPostedHistory } from "../../../forge/posted-history.ts";
import { UsageError } from "../../../platform/errors.ts";
import { isClean, unmergedBranch } from "../../../repo/branch.ts";
import { changeNamedBy } from "../../../repo/change-source.ts";
import { readHistory } from "../../../review/history.ts";
import type { ConsiliumRequest } from "../../shared/result.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { detachable } from "../detach.ts";
import {
  CONFIG_FLAGS,
  COUNCIL_FLAGS,
  COUNT,
  flagFor,
  INPUT_FLAGS,
  OUTPUT_FLAGS,
  RUN_FLAGS,
  type RunFlags,
  SWITCH,
  without,
} from "../flags.ts";
import { log } from "../output.ts";
import { optionsSetBy, requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil, withService } from "../run-council.ts";
import { watchAndReview } from "../watch/loop.ts";

const REVIEW_FLAGS = {
  "fail-on": flagFor("failOn", {
    type: "enum",
    options: FAIL_ON,
    description: "The least severity that blocks and exits 3; high by default",
  }),
  "min-agree": flagFor("minAgree", COUNT),
  lookups: flagFor("lookups", COUNT),
  fresh: flagFor("fresh", SWITCH),
  history: { type: "string", hint: "FILE", description: "Build on a history that `report --save-history` wrote" },
} as const;

export const reviewCommand = defineCommand({
  words: "[focus] [@file] [-]",
  flags: { ...REVIEW_FLAGS, ...RUN_FLAGS },
  examples: [
    "consilium review",
    "consilium review --branch --path src",
    "consilium review --base main --fail-on medium",
    'consilium review --staged "Look hardest at the locking"',
    "git diff HEAD~3 | consilium review -",
  ],
  run: detachable(async (typed) => {
    const base = await baseInPlaceOfNothing(typed);
    const invocation = base ? { ...typed, flags: { ...typed.flags, branch: true as const } } : typed;
    const { flags } = invocation;
    const workspace = await workspaceOf(invocation);
    if (base) log.info(`Nothing is uncommitted, so this reviews the branch since ${base}, as --branch does.`);
    const asked = await requestOf("review", invocation, optionsSetBy(REVIEW_FLAGS, flags), "material");
    const request = await withHistory(asked, workspace, invocation);
    return exitCodeOf(await runCouncil(workspace, flags, request));
  }),
});

/** Without a file or a pull request to take it from, the branch's own history is used. */
async function withHistory(
  request: ConsiliumRequest,
  workspace: Workspace,
  { flags, cwd }: Invocation<RunFlags & typeof REVIEW_FLAGS>,
): Promise<ConsiliumRequest> {
  if (flags.history !== undefined) {
    const file = resolve(cwd, flags.history);
    if (!existsSync(file)) throw new UsageError(`--history names ${file}, which does not exist.`);
    return { ...request, history: readHistory(file) };
  }
  if (!flags.post || flags["dry-run"] || flags["no-save"]) return request;
  return withPostedHistory(request, workspace, log.warn);
}

/** A person who names no change on a clean feature branch means the branch. A script's meaning never shifts. */
async function baseInPlaceOfNothing({ flags, words, cwd, env }: Invocation<RunFlags>): Promise<string | undefined> {
  const hasInput = changeNamedBy(flags) || flags.file || words.some((word) => word === "-" || word.startsWith("@"));
  const isPerson = !env.CI && process.stdin.isTTY && process.stdout.isTTY;
  if (hasInput || !isPerson || !(await isClean({ cwd, env }))) return undefined;
  const base = await unmergedBranch({ cwd, env });
  return base?.ref;
}

export const watchCommand = defineCommand({
  words: "[task] [@file]",
  flags: {
    debounce: {
      type: "number",
      hint: "TIME",
      schema: ConfigSchema.entries.debounceMs,
      description: "Quiet time before a review starts",
    },
    ...COUNCIL_FLAGS,
    // A commit, a range or a pull request does not change as files are saved.
    ...without(INPUT_FLAGS, "commit", "range", "pr"),
    ...without(OUTPUT_FLAGS, "dry-run"),
    ...CONFIG_FLAGS,
  },
  examples: [
    "consilium watch",
    'consilium watch --debounce 5s --preset fast "Look for races"',
    "consilium watch --base main",
  ],
  async run(invocation) {
    const { flags, words } = invocation;
    if (words.includes("-")) {
      throw new UsageError("Piped text does not change, so it cannot be watched. Use `consilium review -`.");
    }
    const workspace = await workspaceOf(invocation);
    const asked = await requestOf("review", invocation);
    const debounceMs = flags.debounce ?? workspace.config.debounceMs;
    await withService(workspace, flags, (command) => watchAndReview(command, asked, debounceMs));
    return 0;
  },
});

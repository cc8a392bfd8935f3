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
import { watchAndReview } from "../watch/rounds.ts";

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
    "consilium review @src/auth",
    "consilium review --report lines",
    "git diff HEAD~3 | consilium review -",
  ],
  run: detachable(async (invocation) => {
    const { flags } = invocation;
    const workspace = await workspaceToReview(invocation);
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

/** Under --untrusted the config comes from the change's base, which a clean feature branch has even if none is named. */
async function workspaceToReview(invocation: Invocation<RunFlags>): Promise<Workspace> {
  const { flags, words, cwd, env } = invocation;
  const hasInput = changeNamedBy(flags) || flags.file || words.some((word) => word === "-" || word.startsWith("@"));
  if (hasInput || !flags.untrusted) return workspaceOf(invocation);
  const isBranch = (await isClean({ cwd, env })) && (await unmergedBranch({ cwd, env }));
  return workspaceOf(isBranch ? { ...invocation, flags: { ...flags, branch: true } } : invocation);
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

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { LOOKUP_ROUNDS, SEVERITIES } from "../../../config/schema.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { changeNamedBy } from "../../../repo/change-source.ts";
import { readHistory } from "../../../review/history.ts";
import type { ConsiliumRequest } from "../../shared/request.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { POSITIVE, RUN_FLAGS, type RunFlags } from "../flags.ts";
import { log } from "../output.ts";
import { requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";

export const command = defineCommand({
  words: "[focus] [@file] [-]",
  flags: {
    "fail-on": { type: "enum", options: SEVERITIES, description: "Exit 3 on a blocking finding this severe or worse" },
    "min-agree": {
      type: "number",
      hint: "N",
      schema: POSITIVE,
      description: "Experts who must raise a finding for it to block",
    },
    lookups: {
      type: "number",
      hint: "N",
      schema: LOOKUP_ROUNDS,
      description: "The most rounds of look-ups for each member; 3 by default, 0 for none",
    },
    fresh: { type: "boolean", description: "Review everything again; ids and dismissals are kept" },
    history: { type: "string", hint: "FILE", description: "Build on a history that `report --save-history` wrote" },
    ...RUN_FLAGS,
  },
  examples: [
    "consilium review",
    "consilium review --branch --path src",
    "consilium review --base main --fail-on high",
    'consilium review --staged "Look hardest at the locking"',
    "git diff HEAD~3 | consilium review -",
  ],
  async run(typed) {
    const base = await baseInPlaceOfNothing(typed);
    const invocation = base ? { ...typed, flags: { ...typed.flags, branch: true as const } } : typed;
    const { flags } = invocation;
    const workspace = await workspaceOf(invocation);
    if (base) log.info(`Nothing is uncommitted, so this reviews the branch since ${base}, as --branch does.`);
    const asked = await requestOf("review", invocation, "material");
    const review = { failOn: flags["fail-on"], minAgree: flags["min-agree"], lookups: flags.lookups };
    const request = { ...asked, fresh: flags.fresh, overrides: { ...asked.overrides, review } };
    return exitCodeOf(await runCouncil(workspace, flags, await withHistory(request, workspace, invocation)));
  },
});

/** Without a file or a pull request to take it from, the branch's own history is used. */
async function withHistory(
  request: ConsiliumRequest,
  workspace: Workspace,
  { flags, cwd }: Invocation<RunFlags> & { flags: { history?: string } },
): Promise<ConsiliumRequest> {
  if (flags.history !== undefined) {
    const file = resolve(cwd, flags.history);
    if (!existsSync(file)) throw new UsageError(`--history names ${file}, which does not exist.`);
    return { ...request, history: readHistory(file) };
  }
  if (!flags.post || flags["dry-run"] || flags["no-save"]) return request;
  return (await import("../../../forge/posted-history.ts")).withPostedHistory(request, workspace, log.warn);
}

/** A person who names no change on a clean feature branch means the branch. A script's meaning never shifts. */
async function baseInPlaceOfNothing({ flags, words, cwd, env }: Invocation<RunFlags>): Promise<string | undefined> {
  const hasInput = changeNamedBy(flags) || flags.file || words.some((word) => word === "-" || word.startsWith("@"));
  if (hasInput || env.CI || !(process.stdin.isTTY && process.stdout.isTTY)) return undefined;
  const { isClean, unmergedBranch } = await import("../../../repo/branch.ts");
  return (await isClean({ cwd, env })) ? (await unmergedBranch({ cwd, env }))?.ref : undefined;
}

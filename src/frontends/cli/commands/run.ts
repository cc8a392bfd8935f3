import { loadRun, locateRun } from "../../../council/runs/store.ts";
import { describeCouncil } from "../../../council/seating/seats.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { renderRoster } from "../../../report/roster.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { ADVISE_FLAGS } from "../flags.ts";
import { log, printJson, printMarkdown } from "../output.ts";
import { withPreviousRun } from "../previous-run.ts";
import { councilOf, formatOf, requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";

export const command = defineCommand({
  words: "<task> [@file] [-]",
  flags: ADVISE_FLAGS,
  examples: [
    'consilium "Design a rate limiter for a public API"',
    'consilium -m openai/gpt-5 -m claude:opus -m gemini "Split this module?" @src/billing.ts',
    'consilium --continue "And with ten times the traffic?"',
    "consilium --resume latest",
  ],
  async run(invocation) {
    const { flags } = invocation;
    const here = await workspaceOf(invocation);
    if (flags.apply) log.warn("--apply has no effect: experts do not change your files.");
    if (flags["diff-runs"]) return diffRuns(here, invocation);
    if (flags["list-agents"]) return listAgents(here, invocation);

    const asked = await requestOf("advise", invocation);

    return exitCodeOf(await runCouncil(here, flags, withPreviousRun(invocation, here, asked)));
  },
});

async function diffRuns(workspace: Workspace, { words, cwd, flags }: Invocation<typeof ADVISE_FLAGS>): Promise<number> {
  const [before, after] = words.length === 2 ? words.map((ref) => loadRun(locateRun(workspace, ref, cwd))) : [];
  if (!before || !after)
    throw new UsageError("--diff-runs takes two runs, as in: consilium --diff-runs 20260102 latest");
  const { renderRunDiff } = await import("../../../report/run-diff.ts");
  const diff = renderRunDiff(
    { ...before, models: before.metadata.models },
    { ...after, models: after.metadata.models },
  );
  if (formatOf(flags) === "json") printJson({ before: before.id, after: after.id, text: diff });
  else await printMarkdown(diff);
  return 0;
}

async function listAgents(workspace: Workspace, invocation: Invocation<typeof ADVISE_FLAGS>): Promise<number> {
  const roster = describeCouncil(workspace, councilOf(invocation));
  if (formatOf(invocation.flags) === "json") printJson(roster);
  else await printMarkdown(renderRoster(roster));
  return 0;
}

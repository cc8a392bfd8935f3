// `run` and `compare`: the commands that put a question in the user's own words.

import { mkdirSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { comparedText, renderComparisonColumns } from "../../../advise/comparison.ts";
import type { Run } from "../../../council/plan.ts";
import { locateRun } from "../../../council/runs/store.ts";
import { describeCouncil } from "../../../council/seating/seats.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { ansi } from "../../../document/terminal.ts";
import { UsageError } from "../../../platform/errors.ts";
import { rehearseWrite, tryWrite } from "../../../platform/files.ts";
import { renderConsensus } from "../../../report/markdown.ts";
import { fileNames, saveReport } from "../../../report/publish.ts";
import { diffRuns } from "../../../report/run-diff.ts";
import { renderRoster } from "../../../setup/models-text.ts";
import { openRun } from "../../shared/modes.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { detachable } from "../detach.ts";
import { ADVISE_FLAGS, RUN_FLAGS, without } from "../flags.ts";
import { log, printJson, printPainted } from "../output.ts";
import { printMarkdown, printOutcome } from "../print-run.ts";
import { councilOf, formatOf, requestOf, withPreviousRun, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";

export const runCommand = defineCommand({
  words: "<task> [@file] [-]",
  flags: ADVISE_FLAGS,
  examples: [
    'consilium "Design a rate limiter for a public API"',
    'consilium -m openai/gpt-5 -m claude:opus -m gemini "Split this module?" @src/billing.ts',
    'consilium --continue "And with ten times the traffic?"',
    "consilium --resume latest",
  ],
  run: detachable(async (invocation) => {
    const { flags } = invocation;
    const here = await workspaceOf(invocation);
    if (flags["diff-runs"]) return printDiff(here, invocation);
    if (flags["list-agents"]) return listAgents(here, invocation);

    const asked = await requestOf("advise", invocation);
    return exitCodeOf(await runCouncil(here, flags, withPreviousRun(invocation, here, asked)));
  }),
});

function printDiff(workspace: Workspace, { words, cwd, flags }: Invocation<typeof ADVISE_FLAGS>): number {
  const [first, second, ...more] = words;
  if (first === undefined || second === undefined || more.length > 0) {
    throw new UsageError("--diff-runs takes two runs, as in: consilium --diff-runs 20260102 latest");
  }
  const before = openRun(locateRun(workspace, first, cwd));
  const after = openRun(locateRun(workspace, second, cwd));
  const diff = diffRuns(before, after);
  if (formatOf(flags) === "json") printJson({ before: before.id, after: after.id, text: diff });
  else printMarkdown(diff);
  return 0;
}

function listAgents(workspace: Workspace, invocation: Invocation<typeof ADVISE_FLAGS>): number {
  const roster = describeCouncil(workspace, councilOf(invocation));
  if (formatOf(invocation.flags) === "json") printJson(roster);
  else printMarkdown(renderRoster(roster));
  return 0;
}

const COMPARE_FLAGS = {
  "out-dir": { type: "string", hint: "DIR", description: "Write each answer to a file there" },
  // A comparison has no chair and no roles.
  ...without(RUN_FLAGS, "chair", "chair-model", "chair-timeout", "smart-experts"),
} as const;

export const compareCommand = defineCommand({
  words: "<prompt> [@file] [-]",
  flags: COMPARE_FLAGS,
  examples: [
    'consilium compare -m codex -m claude:opus -m openai/gpt-5 "Find the bug" --file x.py',
    'consilium compare -m codex -m gemini "Write a README for this" @src/main.ts --out-dir drafts',
  ],
  run: detachable(async (invocation) => {
    const { flags, env } = invocation;
    const workspace = await workspaceOf(invocation);
    const request = await requestOf("compare", invocation);
    const folder = makeOutDir(invocation);
    const width = process.stdout.columns || Number(env.COLUMNS);

    const run = await runCouncil(workspace, flags, request, (done) => printAnswers(done, width));
    if (run && folder !== undefined) writeAnswers(run, folder);
    return exitCodeOf(run);
  }),
});

/** Made first, so that a folder which cannot be used is refused while nothing has been spent. */
function makeOutDir({ flags, cwd }: Invocation<typeof COMPARE_FLAGS>): string | undefined {
  if (flags["out-dir"] === undefined || flags["dry-run"]) return undefined;
  if (flags["no-save"]) {
    log.warn("--no-save writes nothing, so --out-dir has no effect.");
    return undefined;
  }
  const folder = resolve(cwd, flags["out-dir"]);
  const fault = tryWrite(folder, () => {
    mkdirSync(folder, { recursive: true });
    rehearseWrite(join(folder, "answer.md"));
  });
  if (fault) throw new UsageError(`${fault} --out-dir names another folder.`);
  return folder;
}

/** Columns need a width. Without one the reader is a program or a file, which is better served by whole lines. */
function printAnswers(run: ConsiliumRun, width: number): void {
  const hasColumns = width > 0 && run.experts.length > 0;
  if (!hasColumns) {
    printOutcome(run);
    return;
  }
  printPainted(renderComparisonColumns(run.experts, width, ansi.bold));
  if (run.metadata.consensus) printMarkdown(`---\n\n${renderConsensus(run.metadata.consensus)}`);
}

/** A member that failed gets a file too, or its answer from an earlier run would pass for this one's. */
function writeAnswers({ experts }: Run, folder: string): void {
  const members = experts.map(({ agent }) => agent);
  const usual = fileNames(members);
  // Where case is ignored, claude.md would replace a project's CLAUDE.md.
  const others = readdirSync(folder)
    .map((name) => name.replace(/\.md$/, ""))
    .filter((name) => !usual.includes(name) && usual.some((own) => own.toLowerCase() === name.toLowerCase()));
  const names = fileNames([...others, ...members]).slice(others.length);
  for (const [index, expert] of experts.entries()) {
    const path = join(folder, `${names[index]}.md`);
    saveReport(path, comparedText(expert).replace(/\n$/, ""));
    log.info(`Wrote ${path}`);
  }
}

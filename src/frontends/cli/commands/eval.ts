// `eval`: measuring a council on past regressions.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { CASES_VERSION, type EvalCase, parseCases, resolveCases } from "../../../eval/cases.ts";
import { type EvalOptions, estimateEval, evaluate } from "../../../eval/evaluate.ts";
import { mineCases } from "../../../eval/mine.ts";
import { renderEvalPage } from "../../../eval/page.ts";
import { describeCase, describeOutcome, describeStop, renderEstimate, renderEval } from "../../../eval/report.ts";
import type { EvalResult } from "../../../eval/summary.ts";
import { UsageError } from "../../../platform/errors.ts";
import { readUserFile } from "../../../platform/files.ts";
import { oneLine, plural, toJson } from "../../../platform/text.ts";
import { openRepository, type Repository } from "../../../repo/git.ts";
import { assertWritable, saveReport } from "../../../report/publish.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { defineGroup, defineSubCommand, type Flags, type Invocation } from "../command.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, JSON_FLAG, OUTPUT_FLAGS } from "../flags.ts";
import { log, printJson } from "../output.ts";
import { printMarkdown } from "../print-run.ts";
import { councilOf, workspaceOf } from "../request.ts";
import { withService } from "../run-council.ts";

const DEFAULT_CASES = 20;

const FLAGS = {
  cases: { type: "string", hint: "FILE", description: "Take the cases from this file, not from history" },
  limit: { type: "number", hint: "N", schema: POSITIVE, description: `The most cases; ${DEFAULT_CASES} for an eval` },
  model: { ...COUNCIL_FLAGS.model, description: "A candidate to measure too; repeatable" },
  experts: COUNCIL_FLAGS.experts,
  preset: COUNCIL_FLAGS.preset,
  "chair-model": COUNCIL_FLAGS["chair-model"],
  judge: { type: "string", hint: "MODEL", description: "Compares findings with the fix; by default the chair" },
  retries: COUNCIL_FLAGS.retries,
  "expert-timeout": COUNCIL_FLAGS["expert-timeout"],
  "max-cost": COUNCIL_FLAGS["max-cost"],
  "local-only": COUNCIL_FLAGS["local-only"],
  "dry-run": { type: "boolean", description: "Show the calls and their cost; call no model" },
  ...JSON_FLAG,
  output: { ...OUTPUT_FLAGS.output, description: "Write the cases, or the report as .html, .json or .md" },
  silent: OUTPUT_FLAGS.silent,
  ...CONFIG_FLAGS,
} as const satisfies Flags;

const MINE_FLAGS = { limit: FLAGS.limit, output: FLAGS.output, json: FLAGS.json, silent: FLAGS.silent } as const;

export const evalCommand = defineGroup({
  subCommands: {
    mine: defineSubCommand({ summary: "Only list the cases in history; call no model", flags: MINE_FLAGS, run: mine }),
  },
  default: defineSubCommand({ summary: "Measure the council", flags: FLAGS, run: measure }),
  examples: [
    "consilium eval --dry-run",
    "consilium eval --max-cost 5 -o eval.html",
    "consilium eval -m claude:haiku",
    "consilium eval mine -o cases.json",
  ],
});

/** The file that --output names. One that cannot be written is refused before any work is done. */
function outputFileOf({ flags, cwd }: Invocation<typeof MINE_FLAGS>): string | undefined {
  if (flags.output === undefined) return undefined;
  const file = resolve(cwd, flags.output);
  assertWritable(file);
  return file;
}

async function mine(invocation: Invocation<typeof MINE_FLAGS>): Promise<number> {
  const { flags, cwd, env } = invocation;
  const output = outputFileOf(invocation);
  if (output && existsSync(output)) {
    throw new UsageError(`${flags.output} exists, and may hold your edits. Delete it, or give --output another name.`);
  }
  if (flags.silent) log.setLevel("silent");
  const cases = await mineAndTell(await openRepository({ cwd, env }), flags.limit);
  const file = { version: CASES_VERSION, cases };
  if (!output || flags.json) printJson(file);
  if (output) {
    saveReport(output, toJson(file));
    log.info(`Saved to ${output}. Next: consilium eval --cases ${flags.output} --dry-run`);
  }
  return 0;
}

async function mineAndTell(repository: Repository, limit: number | undefined): Promise<EvalCase[]> {
  const { cases, commits, warnings } = await mineCases(repository, limit);
  for (const warning of warnings) log.warn(warning);
  const guessed = cases.filter(({ source }) => source === "blame").length;
  const guesses = guessed > 0 ? `, ${guessed} of them by blame and less certain` : "";
  const more = cases.length === limit ? " A higher --limit may give more." : "";
  log.info(`Took ${plural(cases.length, "case")} from ${plural(commits, "commit")}${guesses}.${more}`);
  return cases;
}

async function casesFor({ flags, cwd }: Invocation<typeof FLAGS>, repository: Repository): Promise<EvalCase[]> {
  const { cases: file, limit = DEFAULT_CASES } = flags;
  if (file === undefined) return mineAndTell(repository, limit);
  const all = parseCases(readUserFile(resolve(cwd, file), "the case file"), file);
  if (all.length > limit) log.info(`Taking the first ${limit} of ${plural(all.length, "case")}. --limit takes more.`);
  return resolveCases(repository, all.slice(0, limit));
}

async function measure(invocation: Invocation<typeof FLAGS>): Promise<number> {
  const { flags, cwd } = invocation;
  if (flags.output && flags["dry-run"]) throw new UsageError("--dry-run writes no report. Leave out --output.");
  const output = outputFileOf(invocation);
  if (flags.cases !== undefined && output === resolve(cwd, flags.cases)) {
    throw new UsageError("The report would replace the case file. Give --output another name.");
  }
  const workspace = await workspaceOf(invocation);
  return withService(workspace, flags, async ({ service, signal }) => {
    const repository = await openRepository({ cwd: workspace.cwd, env: workspace.env, signal });
    const cases = await casesFor(invocation, repository);
    const council = councilOf(invocation);
    const options: EvalOptions = {
      service,
      workspace,
      repository,
      cases,
      council,
      judge: flags.judge,
      signal,
      onWarning: log.warn,
    };
    if (flags["dry-run"]) {
      const estimate = await estimateEval(options);
      if (flags.json) printJson(estimate);
      else printMarkdown(renderEstimate(estimate));
      return 0;
    }

    const result = await evaluate({
      ...options,
      onCase: (each, index) =>
        log.info(`[${index + 1}/${cases.length}] ${describeCase(each)} ${oneLine(each.subject ?? "")}`.trimEnd()),
      onOutcome: (outcome) => log.info(`  ${outcome.agent}: ${describeOutcome(outcome)}`),
    });
    const hasScores = result.cases.length > 0;
    if (flags.json) printJson(result);
    else if (hasScores) printMarkdown(renderEval(result));
    if (output && hasScores) {
      saveReport(output, renderForFile(output, result));
      log.info(`Saved to ${output}`);
    }
    const hasReviews = result.cases.some(({ outcomes }) => outcomes.some(({ failure }) => !failure));
    if (result.stopped) log.fail(describeStop(result.stopped));
    else if (!hasReviews) log.fail("No member reviewed any case, so nothing was measured.");
    return result.stopped || !hasReviews ? 1 : 0;
  });
}

function renderForFile(file: string, result: EvalResult): string {
  if (/\.html?$/i.test(file)) return renderEvalPage(result);
  if (/\.json$/i.test(file)) return toJson(result);
  return renderEval(result);
}

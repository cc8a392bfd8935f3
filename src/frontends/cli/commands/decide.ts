// `decide` and `decisions`.

import { join, relative, resolve } from "node:path";
import { warningsOf } from "../../../council/result.ts";
import { resolvePrevious } from "../../../council/runs/previous-run.ts";
import { assertStillSendable } from "../../../council/runs/private-since.ts";
import { locateRun } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { decideInputOf, withTitleWanted } from "../../../decide/decision.ts";
import { withEarlierAnswer } from "../../../decide/earlier-answer.ts";
import {
  type DecisionRecord,
  existingRecord,
  findRecords,
  recordDecision,
  recordFiles,
  recordFolder,
} from "../../../decide/records.ts";
import { toTerminal } from "../../../document/terminal.ts";
import { ConsiliumError, UsageError } from "../../../platform/errors.ts";
import { readUserFile, rehearseWrite, tryWrite } from "../../../platform/files.ts";
import { paragraphs } from "../../../platform/prompt.ts";
import { clip, oneLine } from "../../../platform/text.ts";
import { renderConsensus, renderOutcome } from "../../../report/markdown.ts";
import { documentOf } from "../../shared/reports.ts";
import type { ConsiliumRequest, ConsiliumRun } from "../../shared/result.ts";
import { loadIdleRun } from "../../shared/stored-runs.ts";
import { defineCommand, type FlagValues, type Invocation } from "../command.ts";
import { detachable } from "../detach.ts";
import { flagFor, JSON_FLAG, PREVIOUS_RUN_FLAGS, RUN_FLAGS, without } from "../flags.ts";
import { isRich, log, print, printJson, printPainted, readingWidth } from "../output.ts";
import { printMarkdown, printOutcome } from "../print-run.ts";
import { requestOf, withPreviousRun, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil, withService } from "../run-council.ts";

const FLAGS = {
  option: flagFor("options", {
    type: "list",
    hint: "TEXT",
    description: "An option to vote on; repeatable. Without it, members name theirs",
  }),
  criteria: flagFor("criteria", { type: "list", hint: "TEXT" }),
  "host-answer": { type: "string", hint: "FILE", description: "The calling agent's own answer, counted as a vote" },
  record: { type: "boolean", description: "Write a decision record to docs/decisions" },
  "record-dir": { type: "string", hint: "DIR", description: "Write it to this folder instead" },
  title: { type: "string", hint: "TEXT", description: "The record's title. Without it, the chair words one" },
  tag: { type: "list", commas: true, hint: "TAG", description: "A tag for the record; repeatable" },
  from: { type: "string", hint: "ID", description: "Vote on this run's topic and options, knowing its answer" },
  resume: PREVIOUS_RUN_FLAGS.resume,
  // Members have no roles to choose among.
  ...without(RUN_FLAGS, "smart-experts"),
} as const;

const HOW_THE_HOST_VOTES =
  "To vote as the host, answer under the prompt's four headings. Look-ups are for the members only: read the files that you need yourself.";

export const decideCommand = defineCommand({
  words: "<topic> [@file] [-]",
  flags: FLAGS,
  examples: [
    'consilium decide "Session storage" --option JWT --option "Redis sessions" --criteria "revocation, ops cost"',
    'consilium decide -m codex -m claude:opus -m gemini "Which job queue?" --file docs/load.md --record --tag infra',
    "consilium decide --from latest",
    "consilium decide --resume latest --record",
  ],
  run: detachable(async (invocation) => {
    const { flags } = invocation;
    const here = await workspaceOf(invocation);
    if (flags.resume !== undefined && (flags.option || flags.criteria || flags["host-answer"] || flags.from)) {
      throw new UsageError("--resume takes the options, the criteria and the host's answer from the stored run.");
    }
    const question = await requestOf("decide", invocation, {
      options: flags.option ?? [],
      criteria: flags.criteria?.join(", "),
      hostAnswer: hostAnswerOf(invocation),
    });
    if (flags["dry-run"] && flags["host-answer"] !== undefined) {
      question.warnings = warningsOf("input", [HOW_THE_HOST_VOTES]);
    }
    const request =
      flags.from === undefined ? withPreviousRun(invocation, here, question) : fromRun(here, flags.from, question);
    if (request.previous && !decideInputOf(request.previous.run.plan)) {
      throw new UsageError(`That run is no decision. Finish it with: consilium --resume ${flags.resume}`);
    }
    const folder = folderForRecord(invocation, resolvePrevious(here, request).workspace.cwd);
    const needsTitle = folder !== undefined && flags.title === undefined && !flags["dry-run"];
    const asked = needsTitle ? await askingForTitle(here, flags, request, folder) : request;

    const run = await runCouncil(here, flags, asked, printDecision);
    if (run && folder !== undefined) record(run, folder, flags);
    return exitCodeOf(run);
  }),
});

function fromRun(here: Workspace, ref: string, asked: ConsiliumRequest): ConsiliumRequest {
  const run = loadIdleRun(locateRun(here, ref), here);
  // Of an earlier decision only the options are sent.
  if (!run.decision) assertStillSendable({ use: "follow-up", run }, here.cwd);
  const request: ConsiliumRequest = withEarlierAnswer(asked, run);
  const options = request.decide?.options ?? [];
  log.info(`Deciding on run ${run.id}: ${clip(oneLine(request.task), 60)}`);
  if (options.length > 0) log.info(`Options: ${options.join("; ")}`);
  return request;
}

function hostAnswerOf({ flags, cwd }: Invocation<typeof FLAGS>): string | undefined {
  const path = flags["host-answer"];
  // A dry run is how the host gets the questions, so its answer need not exist yet.
  return path === undefined || flags["dry-run"] ? undefined : readUserFile(resolve(cwd, path), "the host's answer");
}

function folderForRecord({ flags, cwd }: Invocation<typeof FLAGS>, project: string): string | undefined {
  const given = flags["record-dir"];
  if (flags.title !== undefined && oneLine(flags.title) === "") {
    throw new UsageError("The title is empty. Leave out --title, and the chair words one.");
  }
  if (!flags.record && given === undefined) {
    if (flags.tag) throw new UsageError("--tag labels a record. Add --record.");
    if (flags.title !== undefined) throw new UsageError("--title names a record. Add --record.");
    return undefined;
  }
  if (flags["no-save"]) {
    log.warn("--no-save writes nothing, so --record has no effect.");
    return undefined;
  }
  const folder = recordFolder(project, given && resolve(cwd, given));
  // A folder that cannot be listed or written is refused while nothing has been spent.
  recordFiles(folder);
  const fault = tryWrite(folder, () => rehearseWrite(join(folder, "record.md")));
  if (fault) throw new UsageError(`${fault} --record-dir names another folder.`);
  return folder;
}

/** Adds the chair's title to what is asked for. A run that has ended without one is taken up again for it. */
async function askingForTitle(
  here: Workspace,
  flags: FlagValues<typeof FLAGS>,
  request: ConsiliumRequest,
  folder: string,
): Promise<ConsiliumRequest> {
  const { previous } = request;
  if (previous?.run.status !== "completed") return withTitleWanted(request);
  const run: ConsiliumRun = previous.run;
  const lacksTitle = run.decision && run.decision.title === undefined && !existingRecord(run, run.decision, folder);
  if (!lacksTitle) return withTitleWanted(request);

  const unfinished: ConsiliumRun = { ...run, status: "running" };
  const reopened = withTitleWanted({ ...request, previous: { ...previous, run: unfinished } });
  try {
    // A finished vote can be recorded even where its council can no longer be seated.
    await withService(here, flags, ({ service, signal }) => service.plan(here, reopened, { signal }));
    return reopened;
  } catch (error) {
    if (!(error instanceof ConsiliumError)) throw error;
    log.warn(`The chair cannot be asked for a title. ${error.message}`);
    return request;
  }
}

function record(run: ConsiliumRun, folder: string, flags: FlagValues<typeof FLAGS>): void {
  if (!run.success || !run.decision) {
    log.warn("There is no decision, so no record was written.");
    return;
  }
  const title = flags.title === undefined ? run.decision.title : oneLine(flags.title);
  const { path, isNew } = recordDecision(run, { ...run.decision, title }, folder, flags.tag ?? []);
  if (!isNew) {
    const hint = flags.tag || flags.title ? " Edit its title and tags there." : "";
    log.warn(`This vote is recorded already, in ${path}.${hint}`);
    return;
  }
  if (title === undefined) log.warn("The chair gave no title, so the record is named after the topic.");
  log.info(`Recorded in ${path}`);
}

/** A terminal does not wrap code, so it gets the document, in which the answers are quoted instead of fenced. */
function printDecision(run: ConsiliumRun): void {
  if (!isRich(process.stdout) || !run.decision) {
    printOutcome(run);
    return;
  }
  const { consensus } = run.metadata;
  printPainted(toTerminal(documentOf(run), readingWidth()));
  const rest = renderOutcome({ ...run, text: consensus ? renderConsensus(consensus) : "" });
  if (!rest) return;
  print("");
  printMarkdown(rest);
}

export const decisionsCommand = defineCommand({
  words: "[query]",
  flags: {
    tag: { type: "list", commas: true, hint: "TAG", description: "Only records with this tag; repeatable" },
    "record-dir": { type: "string", hint: "DIR", description: "The folder of records, if not docs/decisions" },
    ...JSON_FLAG,
  },
  examples: ["consilium decisions", "consilium decisions redis outage", "consilium decisions --tag auth --json"],
  run({ flags, words, cwd }) {
    const folder = recordFolder(cwd, flags["record-dir"]);
    const { records, warnings } = findRecords(folder, words.join(" "), flags.tag);
    for (const warning of warnings) log.warn(warning);
    if (flags.json) printJson(records);
    else if (records.length > 0) print(paragraphs(...records.map((record) => describeRecord(record, cwd))));
    else if (words.length > 0 || flags.tag) print(`No decision record in ${folder} matches.`);
    else print(`There are no decision records in ${folder}. \`consilium decide --record\` writes one.`);
    return 0;
  },
});

function describeRecord({ number, title, verdict, status, date, tags, path }: DecisionRecord, cwd: string): string {
  const facts = [date, status, verdict && `chose ${verdict}`, tags.length > 0 && `tags: ${tags.join(", ")}`];
  const lines = [title, facts.filter(Boolean).join(" · "), relative(cwd, path)].filter(Boolean).map(oneLine);
  return `${String(number).padStart(4, "0")}  ${lines.join("\n      ")}`;
}

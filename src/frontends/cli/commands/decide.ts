import { join, resolve } from "node:path";
import { assertNotRunning } from "../../../council/runs/locks.ts";
import { resolvePrevious } from "../../../council/runs/previous-run.ts";
import { loadRun, locateRun } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { renderFirstStage } from "../../../decide/document.ts";
import { withEarlierAnswer } from "../../../decide/earlier-answer.ts";
import { decideInputOf } from "../../../decide/input.ts";
import { recordFiles, recordFolder } from "../../../decide/records.ts";
import { UsageError } from "../../../platform/errors.ts";
import { readUserFile, rehearseWrite, writeFault } from "../../../platform/files.ts";
import { clip, oneLine } from "../../../platform/text.ts";
import { renderOutcome } from "../../../report/markdown.ts";
import type { ConsiliumRequest } from "../../shared/request.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { PREVIOUS_RUN_FLAGS, RUN_FLAGS } from "../flags.ts";
import { isRich, log, printMarkdown } from "../output.ts";
import { withPreviousRun } from "../previous-run.ts";
import { requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";

const { "smart-experts": _needsRoles, ...SHARED_FLAGS } = RUN_FLAGS;

const FLAGS = {
  option: {
    type: "list",
    hint: "TEXT",
    description: "An option to vote on; repeatable. Without it, members name theirs",
  },
  criteria: { type: "list", hint: "TEXT", description: "What the options are judged by" },
  "host-answer": { type: "string", hint: "FILE", description: "The calling agent's own answer, counted as a vote" },
  record: { type: "boolean", description: "Write a decision record to docs/decisions" },
  "record-dir": { type: "string", hint: "DIR", description: "Write it to this folder instead" },
  tag: { type: "list", commas: true, hint: "TAG", description: "A tag for the record; repeatable" },
  from: { type: "string", hint: "ID", description: "Take the topic and the options from this run's answer" },
  resume: PREVIOUS_RUN_FLAGS.resume,
  ...SHARED_FLAGS,
} as const;

export const command = defineCommand({
  words: "<topic> [@file] [-]",
  flags: FLAGS,
  examples: [
    'consilium decide "Session storage" --option JWT --option "Redis sessions" --criteria "revocation, ops cost"',
    'consilium decide -m codex -m claude:opus -m gemini "Which job queue?" --file docs/load.md --record --tag infra',
    "consilium decide --from latest",
    "consilium decide --resume latest --record",
  ],
  async run(invocation) {
    const { flags } = invocation;
    const here = await workspaceOf(invocation);
    const asked = await requestOf("decide", invocation);
    const decide = { options: flags.option ?? [], criteria: flags.criteria?.join(", ") };
    if (flags.resume !== undefined && (flags.option || flags.criteria || flags["host-answer"] || flags.from)) {
      throw new UsageError("--resume takes the options, the criteria and the host's answer from the stored run.");
    }
    const hostAnswer = hostAnswerOf(invocation);
    const question = { ...asked, decide, hostAnswer };
    const request =
      flags.from === undefined ? withPreviousRun(invocation, here, question) : fromRun(here, flags.from, question);
    if (request.previous && !decideInputOf(request.previous.run.plan)) {
      throw new UsageError(`That run is no decision. Finish it with: consilium --resume ${flags.resume}`);
    }
    const folder = folderForRecord(invocation, resolvePrevious(here, request).workspace.cwd);

    const run = await runCouncil(here, flags, request, printStages);
    if (run && folder !== undefined) await record(run, folder, flags.tag ?? []);
    return exitCodeOf(run);
  },
});

function fromRun(here: Workspace, ref: string, asked: ConsiliumRequest): ConsiliumRequest {
  const folder = locateRun(here, ref);
  assertNotRunning(folder);
  const run = loadRun(folder);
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
  if (!flags.record && given === undefined) {
    if (flags.tag) throw new UsageError("--tag labels a record. Add --record.");
    return undefined;
  }
  if (flags["no-save"]) {
    log.warn("--no-save writes nothing, so --record has no effect.");
    return undefined;
  }
  const folder = recordFolder(project, given && resolve(cwd, given));
  // A folder that cannot be listed or written is refused while nothing has been spent.
  recordFiles(folder);
  const fault = writeFault(folder, () => rehearseWrite(join(folder, "record.md")));
  if (fault) throw new UsageError(`${fault} --record-dir names another folder.`);
  return folder;
}

async function record(run: ConsiliumRun, folder: string, tags: string[]): Promise<void> {
  if (!run.success || !run.decision) return log.warn("There is no decision, so no record was written.");
  const { recordDecision } = await import("../../../decide/records.ts");
  const { path, isNew } = recordDecision(run, run.decision, folder, tags);
  if (isNew) log.info(`Recorded in ${path}`);
  else log.warn(`This vote is recorded already, in ${path}.${tags.length > 0 ? " Edit its tags there." : ""}`);
}

/** A terminal does not wrap code, so there the answers are quoted instead of fenced. */
function printStages(run: ConsiliumRun): Promise<void> {
  const stage = (form: "fenced" | "quoted"): string => renderFirstStage(run.experts, form);
  const text = isRich(process.stdout) ? run.text.replace(stage("fenced"), () => stage("quoted")) : run.text;
  return printMarkdown(renderOutcome({ ...run, text }));
}

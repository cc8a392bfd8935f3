// The path that every command which runs a council takes.

import type { Config } from "../../config/schema.ts";
import { configFor, type RunRequest } from "../../council/request.ts";
import type { PlannedRun } from "../../council/runs/planner.ts";
import { previewOf } from "../../council/runs/preview.ts";
import type { CouncilService } from "../../council/runs/service.ts";
import { interruptedRunIn, runPlaces } from "../../council/runs/store.ts";
import type { Workspace } from "../../council/workspace.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { renderPreview } from "../../report/preview.ts";
import { reviewInputOf } from "../../review/input.ts";
import { createService } from "../shared/modes.ts";
import { warningsToSay } from "../shared/notices.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import { isStored } from "../shared/stored-runs.ts";
import type { FlagValues } from "./command.ts";
import { type Delivery, prepareDelivery } from "./deliver-report.ts";
import { announceDetached } from "./detach.ts";
import type { RunFlags } from "./flags.ts";
import { log, print, printJson } from "./output.ts";
import { adviceOn, isOnScreen, lacksSomeone, printRun, resumeCommand, type ShowText } from "./print-run.ts";
import { showProgress } from "./progress.ts";
import { formatOf } from "./request.ts";
import { abortOnSignals } from "./signals.ts";

export interface CommandContext {
  workspace: Workspace;
  flags: FlagValues<RunFlags>;
  service: CouncilService;
  signal: AbortSignal;
}

/** Gives `work` the service and a signal that Ctrl+C aborts, and leaves no process behind. */
export async function withService<Result>(
  workspace: Workspace,
  flags: CommandContext["flags"],
  work: (context: CommandContext) => Promise<Result>,
): Promise<Result> {
  const signal = abortOnSignals(workspace.config.timeouts.shutdown);
  const service = createService();
  try {
    return await work({ workspace, flags, service, signal });
  } finally {
    await service.close();
  }
}

/** Plans, runs and prints. Under --dry-run it prints the prompts and resolves to nothing. */
export function runCouncil(
  workspace: Workspace,
  flags: CommandContext["flags"],
  request: RunRequest,
  showText?: ShowText,
): Promise<ConsiliumRun | undefined> {
  return withService(workspace, flags, async (context) => {
    if (flags.detach && !flags["dry-run"]) return runDetached(context, request);
    const planned = await context.service.plan(workspace, request, { signal: context.signal, dry: flags["dry-run"] });
    return runAndPrint(context, planned, showText);
  });
}

export async function runAndPrint(
  context: CommandContext,
  plan: PlannedRun,
  showText?: ShowText,
): Promise<ConsiliumRun | undefined> {
  const { flags } = context;
  if (flags["dry-run"]) {
    printPreview(plan, formatOf(flags) === "json");
    return undefined;
  }
  const delivery = await deliveryFor(context, plan);
  adviseBefore(plan);
  const run = await runWithProgress(context, plan);
  const isKept = isStored(run, plan.config);
  if (isOnScreen(run, flags) && !delivery.takesStdout) {
    // The screen names the next command itself, and nothing may follow it.
    await delivery.deliver(run, { isStored: isKept });
    tellWhereSaved(run);
    printRun(run, flags, { isStored: isKept });
    return run;
  }
  if (!delivery.takesStdout) printRun(run, flags, { showText });
  await delivery.deliver(run, { isStored: isKept });
  tellWhereSaved(run);
  adviseAfter(run, isKept);
  return run;
}

function deliveryFor({ flags, signal }: CommandContext, { run, config, workspace }: PlannedRun): Promise<Delivery> {
  const { cwd, env } = workspace;
  const pullRequest = run.plan.brief.change?.pullRequest;
  return prepareDelivery({ flags, config, cwd, env, signal, pullRequest, mode: run.plan.mode });
}

/** Runs in the detached process. It prints the id instead of the result, which `runs wait` reads from the store. */
async function runDetached(context: CommandContext, request: RunRequest): Promise<ConsiliumRun> {
  const { workspace, flags, service, signal } = context;
  const config = configFor(workspace.config, request);
  if (!config.runs.save) {
    throw new UsageError("--detach needs the run to be stored. Leave out --no-save, and keep runs.save on.");
  }
  let delivery: Delivery | undefined;
  const onPlanned = async (plan: PlannedRun): Promise<void> => {
    delivery = await deliveryFor(context, plan);
    if (delivery.takesStdout && flags.report) {
      throw new UsageError("--detach leaves no stdout for --report. Add --report-file FILE.");
    }
  };
  const job = service.start({ workspace, request }, { signal, onPlanned, alwaysStore: true });
  const started = new Promise((resolve) => job.listeners.add(resolve));
  // The id waits for the plan, which fixes the revision: the user may check out another branch as soon as it is out.
  await Promise.race([started, job.done]);
  const saveError = job.run?.metadata.saveError;
  if (saveError) throw new ConsiliumError(`--detach needs the run to be stored. ${saveError}`);
  announceDetached(workspace, job.run?.id ?? job.id, formatOf(flags) === "json");
  const run = await job.done;
  failIfOutputLost(run, config);
  await delivery?.deliver(run, { isStored: isStored(run, config) });
  return run;
}

/** The exit code of a review that fails its gate. */
export const BLOCKED = 3;

export function exitCodeOf(run: ConsiliumRun | undefined): number {
  if (run === undefined) return 0;
  const isGate = reviewInputOf(run.plan)?.gate;
  if (isGate && run.review?.verdict === "fail" && run.status !== "cancelled") return BLOCKED;
  return run.success ? 0 : 1;
}

/** Runs a plan with its progress and warnings on stderr, and prints no result. */
export async function runWithProgress(
  { flags, service, signal }: CommandContext,
  plan: PlannedRun,
): Promise<ConsiliumRun> {
  const early = [...plan.run.warnings];
  sayWarnings(plan);
  const progress = showProgress(plan.config.output, flags.verbose);
  const job = service.start(plan, { signal, onEvent: progress.onEvent });
  try {
    return await job.done;
  } finally {
    progress.stop();
    const late = job.run?.warnings.filter((warning) => !early.includes(warning)) ?? [];
    for (const warning of late) log.warn(warning);
    if (job.run) failIfOutputLost(job.run, plan.config);
  }
}

function sayWarnings({ run, config, workspace }: PlannedRun): void {
  const remember = config.runs.save && log.showsWarnings();
  for (const warning of warningsToSay(run, { reader: "terminal", env: workspace.env, remember })) log.warn(warning);
}

/** A script goes on to read the file that --output names, so it must not get 0 without one. */
function failIfOutputLost({ metadata }: ConsiliumRun, { output }: Config): void {
  if (output.file === false || metadata.savedFile || !metadata.saveError) return;
  log.fail(`The result is not in ${output.file}, since it could not be written.`);
  process.exitCode = 1;
}

function printPreview(plan: PlannedRun, json: boolean): void {
  const preview = previewOf(plan);
  for (const warning of preview.warnings) log.warn(warning);
  if (json) printJson(preview);
  else print(plan.run.status === "running" ? renderPreview(preview) : plan.run.text);
}

function tellWhereSaved({ metadata }: ConsiliumRun): void {
  if (metadata.savedFile) log.info(`Saved to ${metadata.savedFile}`);
  if (metadata.artifacts) log.info(`Artifacts: ${metadata.artifacts.dir}`);
}

/** A killed process says nothing, so how to resume is said first: for this run, and for an earlier one that was killed. */
function adviseBefore({ run, config, workspace, resumed }: PlannedRun): void {
  if (run.status !== "running" || run.plan.seats.length === 0 || resumed || !config.runs.save) return;
  const before = interruptedRunIn(runPlaces(workspace).state, workspace.cwd);
  if (before) log.info(adviceOn(before));
  if (config.output.progress) log.info(`If this run is cut short: consilium --resume ${run.id}`);
}

function adviseAfter(run: ConsiliumRun, isKept: boolean): void {
  const { id, experts, metadata } = run;
  if (isKept && experts.some(({ text }) => text)) log.info(`Every answer in full: consilium runs show ${id}`);
  const canResume = isKept || metadata.artifacts;
  if (canResume && lacksSomeone(run)) log.info(`To ask only those who have not answered: ${resumeCommand(run)}`);
}

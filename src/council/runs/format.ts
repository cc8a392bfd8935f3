// The files of a stored run. plan.json and brief.json are fixed, and replies.jsonl only grows.
// run.json is the public result, written for other programs. It is read only from a run of an earlier release.

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as v from "valibot";
import { formatKeyPath } from "../../config/jsonc.ts";
import { explainIssue, pathOf } from "../../config/validate.ts";
import { UsageError } from "../../platform/errors.ts";
import { readUserFile } from "../../platform/files.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { type Brief, BriefSchema } from "../../repo/brief.ts";
import { type Entry, EntrySchema, entriesOf } from "../log.ts";
import { findMode, type Mode } from "../mode.ts";
import { PlanSchema, type Run, type RunPlan, resultOf } from "../plan.ts";
import { runOf } from "../projection.ts";
import type { RunResult } from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { upgradeVersion1, upgradeVersion2, Version1Schema, Version2Schema } from "./upgrade.ts";

const FORMAT_VERSION = 3;

export const FILES = { plan: "plan.json", brief: "brief.json", log: "replies.jsonl", result: "run.json" };

export function planText({ brief, ...plan }: RunPlan): string {
  return `${JSON.stringify({ version: FORMAT_VERSION, ...plan }, null, 2)}\n`;
}

export function briefText(brief: Brief): string {
  return `${JSON.stringify({ version: FORMAT_VERSION, ...brief })}\n`;
}

export function logText(entries: Entry[]): string {
  return entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

export type PublicRun = RunResult &
  Pick<Run, "status"> &
  Pick<RunPlan, "cwd" | "seats" | "settings"> & { version: number };

/** What run.json holds and `runs show --json` prints. */
export function publicRunOf(run: Run): PublicRun {
  const { cwd, seats, settings } = run.plan;
  const { artifacts, ...metadata } = run.metadata;
  return { version: FORMAT_VERSION, ...resultOf(run), metadata, status: run.status, cwd, seats, settings };
}

export function holdsRun(folder: string): boolean {
  return existsSync(join(folder, FILES.plan)) || existsSync(join(folder, FILES.result));
}

export interface LoadOptions {
  /** The run's input and outcome are checked against its mode. */
  modes?: readonly Mode[];
  /** Has the roles that a run of format 1 did not store. */
  workspace?: Workspace;
}

/** Throws a UsageError for a run that is damaged, or from a newer release. */
export function loadRun(folder: string, options: LoadOptions = {}): Run {
  const file = join(folder, FILES.brief);
  const brief = existsSync(file) ? checked(BriefSchema, readVersioned(file).data, file) : undefined;
  const run = readRunFile(folder, options, brief);
  if (options.modes) assertFitsMode(run, findMode(options.modes, run.mode), folder);
  return run;
}

/** The run without its brief, which is large. The folder names it, so that a copy is never written back over another. */
export function readRunFile(
  folder: string,
  { workspace }: LoadOptions = {},
  brief: Brief = { parts: [], skipped: [] },
): Run {
  const { plan, log } = existsSync(join(folder, FILES.plan))
    ? readCurrent(folder, brief)
    : readEarlier(folder, brief, workspace);
  return runOf({ ...plan, id: basename(folder) }, log);
}

interface PlanAndLog {
  plan: RunPlan;
  log: Entry[];
}

function readCurrent(folder: string, brief: Brief): PlanAndLog {
  const planFile = join(folder, FILES.plan);
  const plan = checked(PlanSchema, readVersioned(planFile).data, planFile);
  const logFile = join(folder, FILES.log);
  // A crash or a full disk can leave half a line at the end. It was never saved.
  const lines = readUserFile(logFile, "the run").split("\n").slice(0, -1);
  const log = lines.map((line, at) => checked(EntrySchema, parseJson(line), logFile, `line ${at + 1}: `));
  return { plan: { ...plan, input: plan.input, brief }, log };
}

function readEarlier(folder: string, brief: Brief, workspace: Workspace | undefined): PlanAndLog {
  const file = join(folder, FILES.result);
  const { version, data } = readVersioned(file);
  if (version === 1) return upgradeVersion1(checked(Version1Schema, data, file), workspace);
  if (version === 2) return upgradeVersion2(checked(Version2Schema, data, file), brief);
  throw damaged(join(folder, FILES.plan), "it is missing");
}

function assertFitsMode({ plan, log }: Run, mode: Mode, folder: string): void {
  if (plan.pendingRequest !== undefined) return;
  const isCurrent = existsSync(join(folder, FILES.plan));
  checked(mode.input, plan.input, join(folder, isCurrent ? FILES.plan : FILES.result));
  for (const { outcome } of entriesOf(log, "end")) {
    checked(mode.outcome, outcome, join(folder, isCurrent ? FILES.log : FILES.result));
  }
}

function readVersioned(file: string): { version: number; data: object } {
  const parsed = parseJson(readUserFile(file, "the run"));
  if (parsed === undefined) throw damaged(file, "it is cut short or is not JSON");
  const { version, ...data } = checked(
    v.object({ version: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
    parsed,
    file,
  );
  if (version <= FORMAT_VERSION) return { version, data };
  throw new UsageError(
    `${file} has format version ${version}, from a newer Consilium; this one reads up to ${FORMAT_VERSION}. Upgrade to open it.`,
  );
}

/** Returns the data itself, not valibot's copy, so that fields it does not know are kept. */
function checked<Schema extends v.GenericSchema>(
  schema: Schema,
  data: unknown,
  file: string,
  place = "",
): v.InferOutput<Schema> {
  const [issue] = v.safeParse(schema, data, { abortEarly: true }).issues ?? [];
  if (issue) throw damaged(file, `${place}${formatKeyPath(pathOf(issue)) || "its content"} ${explainIssue(issue)}`);
  return data;
}

function damaged(file: string, fault: string): UsageError {
  const id = basename(dirname(file));
  return new UsageError(
    `${file} is damaged: ${fault}. The answers may still be in the experts folder beside it; \`consilium runs rm ${id}\` removes the run.`,
  );
}

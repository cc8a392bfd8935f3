// --report, --report-file and --post.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { relative, resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { Run } from "../../council/plan.ts";
import { findPullRequest } from "../../forge/index.ts";
import { postResult } from "../../forge/post.ts";
import { historyToPost } from "../../forge/posted-history.ts";
import { messageOf, UsageError } from "../../platform/errors.ts";
import { windowsProgram } from "../../platform/find-program.ts";
import { type Env, projectRootOf } from "../../platform/folders.ts";
import { within } from "../../platform/time-limit.ts";
import type { PullRequest } from "../../repo/brief.ts";
import type { Place } from "../../repo/git.ts";
import { assertWritable, privateCopy, saveReport } from "../../report/publish.ts";
import { documentOf, formatOfFile, type ReportFormat, renderReport } from "../shared/reports.ts";
import type { FlagValues } from "./command.ts";
import type { RunFlags } from "./flags.ts";
import { log, print } from "./output.ts";
import { formatOf } from "./request.ts";

interface DeliveryRequest extends Place {
  flags: FlagValues<RunFlags>;
  /** With --report-file already applied. */
  config: Pick<Config, "report" | "reportFile" | "gitlabHost">;
  /** The pull request that the run read, if it read one. */
  pullRequest?: PullRequest;
  /** The run's mode. */
  mode: string;
}

export interface Delivery {
  /** The report takes the result's place. */
  takesStdout: boolean;
  /** Never throws for a file or a post that fails: it says so and sets a failing exit code. */
  deliver(run: Run, options: { isStored: boolean }): Promise<void>;
}

/** Without a format there is no report, and without a file it goes to stdout. */
interface Destination {
  format?: ReportFormat;
  file?: string;
}

/** Refuses at once, while no model has been paid, whatever could not be delivered later. */
export async function prepareDelivery(order: DeliveryRequest): Promise<Delivery> {
  const destination = suitingMode(destinationOf(order), order);
  if (destination.file) assertWritable(destination.file);
  const post = order.flags.post ? await preparePost(order) : undefined;
  return {
    takesStdout: destination.format !== undefined && destination.file === undefined,
    async deliver(run, { isStored }) {
      const savedFile = emitReport(run, destination, isStored);
      try {
        await post?.(run);
      } catch (error) {
        const pr = order.flags.pr ? ` --pr ${order.flags.pr}` : "";
        const retry = isStored ? ` To try again: consilium report ${run.id} --post${pr}` : "";
        fail(explainFailedPost(error, run, order, savedFile) + retry);
      }
    },
  };
}

function destinationOf({ flags, config, cwd }: DeliveryRequest): Destination {
  const named = flags["report-file"];
  if (named !== undefined) {
    if (/(^|[\\/])$/.test(named)) throw new UsageError("--report-file must name a file, as in report.html.");
    return toFile(cwd, config.reportFile ?? named, flags.report ?? formatOfFile(named) ?? config.report);
  }
  if (config.reportFile === undefined) return toStdout(flags, config.report);
  if (flags["no-save"]) return toStdout(flags);

  // The config's file is only for the config's format.
  const configured = config.report ?? formatOfFile(config.reportFile);
  const asksForAnother = flags.report && configured && flags.report !== configured;
  if (asksForAnother) return toStdout(flags);
  return toFile(cwd, config.reportFile, flags.report ?? configured);
}

/** Only a review has lines for an editor. A config that asks for them holds for reviews alone. */
function suitingMode(destination: Destination, { mode, flags }: DeliveryRequest): Destination {
  if (destination.format !== "lines" || mode === "review") return destination;
  if (flags.report === undefined && flags["report-file"] === undefined) return {};
  throw new UsageError('The report "lines" lists the findings of a review. Give this run another --report.');
}

function toFile(cwd: string, path: string, format: ReportFormat | undefined): Destination {
  if (format) return { format, file: resolve(cwd, path) };
  throw new UsageError(`The name ${path} implies no report format. End it in .html, .md or .sarif, or add --report.`);
}

/** Under --json, stdout must stay one JSON document. */
function toStdout(flags: DeliveryRequest["flags"], configured?: ReportFormat): Destination {
  if (formatOf(flags) !== "json") return { format: flags.report ?? configured };
  if (flags.report) throw new UsageError("--report and --json both need stdout. Add --report-file FILE.");
  if (configured) log.warn('The config\'s "report" has no "reportFile", so --json leaves no place for it.');
  return {};
}

async function preparePost(order: DeliveryRequest): Promise<(run: Run) => Promise<void>> {
  const { flags, config, pullRequest, cwd, env, signal } = order;
  const number = flags.pr ?? pullRequest?.number;
  const page = number === pullRequest?.number ? pullRequest?.url : undefined;
  const pull = await findPullRequest(number, { cwd, env, signal, config, page, onWait: log.warn });
  return (run) => postResult({ ...run, history: historyToPost(run, env) }, pull, log.info, documentOf(run));
}

/** Prints or saves the report, if there is one. Returns the file that it was saved to. */
function emitReport(run: Run, { format, file }: Destination, isStored: boolean): string | undefined {
  if (format === undefined) return undefined;
  const report = renderReport(run, format, { pathOf: pathsFromHere(rootOf(run)) });
  if (file === undefined) {
    if (report) print(report);
    return undefined;
  }
  try {
    saveReport(file, report);
  } catch (error) {
    fail(messageOf(error) + (isStored ? ` \`consilium report ${run.id}\` renders it again.` : ""));
    return undefined;
  }
  log.info(`Report: ${file}`);
  return file;
}

function rootOf({ plan }: Run): string {
  return plan.brief.change?.root ?? plan.pin?.root ?? projectRootOf(plan.cwd);
}

/** An editor opens a path from the folder in which it started the command. */
export function pathsFromHere(root: string): (file: string) => string {
  return (file) => relative(process.cwd(), resolve(root, file));
}

function explainFailedPost(error: unknown, run: Run, order: DeliveryRequest, savedFile: string | undefined): string {
  const cause = order.signal?.aborted ? "The run was cancelled." : messageOf(error);
  const whereKept = savedFile ? `The report is in ${savedFile}.` : keepCopy(run, order);
  return `Could not post. ${cause}\n${whereKept}`;
}

/** Saves a report that could not be posted, and returns the sentence that says where. */
function keepCopy(run: Run, { flags, env }: DeliveryRequest): string {
  if (flags["no-save"]) return "With --no-save, no copy was kept.";
  try {
    return `The report is in ${privateCopy(run.id, ".md", renderReport(run, "pr"), env)}.`;
  } catch (error) {
    return `No copy could be kept either: ${messageOf(error)}.`;
  }
}

/** A command's own code, such as the 3 of a failed review, still wins. */
function fail(message: string): void {
  log.fail(message);
  process.exitCode = 1;
}

/** An opener that has no browser to start says so at once; a browser itself stays until it is closed. */
const FAILS_WITHIN_MS = 2000;

/** Whether a browser seems to have taken the file. */
export async function openInBrowser(file: string, env: Env, platform: NodeJS.Platform): Promise<boolean> {
  const [program, ...args] = openerOf(env, platform);
  try {
    const child = spawn(program, [...args, file], { env, detached: true, stdio: "ignore" });
    child.unref();
    const exit = await within(FAILS_WITHIN_MS, once(child, "exit"));
    if (!exit) return true;
    const [code] = exit;
    return code === 0;
  } catch {
    return false;
  }
}

/** No shell is involved. The package `open` 10 puts the path in a PowerShell string, where `$(…)` would run. */
function openerOf(env: Env, platform: NodeJS.Platform): [string, ...string[]] {
  if (env.BROWSER) return [env.BROWSER];
  if (platform === "win32") return [windowsProgram("rundll32.exe", env), "url.dll,FileProtocolHandler"];
  return [platform === "darwin" ? "open" : "xdg-open"];
}

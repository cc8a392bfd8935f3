// --report, --report-file and --post. Every command loads this file, so the rest is loaded only when asked for.
import { resolve } from "node:path";
import { type Config, REPORT_FORMATS } from "../../config/schema.ts";
import type { Run } from "../../council/plan.ts";
import { messageOf, UsageError } from "../../platform/errors.ts";
import type { PullRequest } from "../../repo/brief.ts";
import type { Place } from "../../repo/program.ts";
import type { ReportFormat } from "../shared/reports.ts";
import type { Flags, FlagValues } from "./command.ts";
import { log, print } from "./output.ts";

export const REPORT_FLAGS = {
  report: { type: "enum", options: REPORT_FORMATS, description: "Render a report, to stdout unless a file is named" },
  "report-file": {
    type: "string",
    hint: "FILE",
    description: "Write the report here; .html, .md or .sarif implies the format",
  },
  post: { type: "boolean", description: "Post the result to the pull request on GitHub or GitLab" },
} as const satisfies Flags;

const loadFiles = () => import("../../report/publish.ts");

interface DeliveryRequest extends Place {
  flags: FlagValues<typeof REPORT_FLAGS> & { pr?: number; "no-save"?: true };
  /** With --report-file already applied. */
  config: Pick<Config, "report" | "reportFile" | "gitlabHost">;
  /** Stdout must stay one JSON document. */
  json?: boolean;
  /** The one that the run read, if it read one. */
  pullRequest?: PullRequest;
}

export interface Delivery {
  /** The report takes the result's place. */
  takesStdout: boolean;
  /** Never throws for a file or a post that fails: it says so and sets a failing exit code. */
  deliver(run: Run): Promise<void>;
}

/** Refuses now, while no model has been paid, whatever could not be delivered later. */
export async function prepareDelivery(order: DeliveryRequest): Promise<Delivery> {
  const { format, file } = await destinationOf(order);
  if (file) (await loadFiles()).assertWritable(file);
  const post = order.flags.post && (await preparePost(order));
  return {
    takesStdout: format !== undefined && file === undefined,
    async deliver(run) {
      const report = format && (await render(run, format));
      const written = report !== undefined && file !== undefined && (await write(file, report, run));
      if (report !== undefined && file === undefined) print(report);
      if (!post) return;
      try {
        await post(run);
      } catch (error) {
        const kept = written ? `The report is in ${file}.` : await rescue(run, order);
        const again = order.flags["no-save"]
          ? ""
          : ` To try again: consilium report ${run.id} --post${order.flags.pr ? ` --pr ${order.flags.pr}` : ""}`;
        fail(`Could not post. ${order.signal?.aborted ? "The run was cancelled." : messageOf(error)}\n${kept}${again}`);
      }
    },
  };
}

async function destinationOf({
  flags,
  config,
  cwd,
  json,
}: DeliveryRequest): Promise<{ format?: ReportFormat; file?: string }> {
  const named = flags["report-file"];
  if (named !== undefined && /(^|[\\/])$/.test(named))
    throw new UsageError("--report-file must name a file, as in report.html.");
  const path = named === undefined && flags["no-save"] ? undefined : config.reportFile;
  if (path === undefined) return toStdout(flags.report, config.reportFile ? undefined : config.report, json);
  const { formatOfFile } = await import("../shared/reports.ts");
  const usual = named === undefined ? (config.report ?? formatOfFile(path)) : (formatOfFile(path) ?? config.report);
  // The config's file is for the config's format.
  if (named === undefined && flags.report && usual && flags.report !== usual)
    return toStdout(flags.report, undefined, json);
  const format = flags.report ?? usual;
  if (format) return { format, file: resolve(cwd, path) };
  throw new UsageError(`The name ${path} implies no report format. End it in .html, .md or .sarif, or add --report.`);
}

function toStdout(
  asked: ReportFormat | undefined,
  configured: ReportFormat | undefined,
  json = false,
): { format?: ReportFormat } {
  if (!json) return { format: asked ?? configured };
  if (asked) throw new UsageError("--report and --json both need stdout. Add --report-file FILE.");
  if (configured) log.warn('The config\'s "report" has no "reportFile", so --json leaves no place for it.');
  return {};
}

async function preparePost({
  flags,
  config,
  pullRequest,
  cwd,
  env,
  signal,
}: DeliveryRequest): Promise<(run: Run) => Promise<void>> {
  const { findPullRequest } = await import("../../forge/index.ts");
  const { postResult } = await import("../../forge/post.ts");
  const number = flags.pr ?? pullRequest?.number;
  const page = number === pullRequest?.number ? pullRequest?.url : undefined;
  const pull = await findPullRequest(number, { cwd, env, signal, config, page, onWait: log.warn });
  const { historyToPost } = await import("../../forge/posted-history.ts");
  return (run) => postResult({ ...run, history: historyToPost(run, env) }, pull, log.info);
}

async function render(run: Run, format: ReportFormat): Promise<string> {
  return (await import("../shared/reports.ts")).renderReport(run, format);
}

async function write(file: string, report: string, run: Run): Promise<boolean> {
  const fault = (await loadFiles()).saveReport(file, report);
  if (fault) fail(`${fault} If the run was kept, \`consilium report ${run.id}\` renders it again.`);
  else log.info(`Report: ${file}`);
  return fault === undefined;
}

async function rescue(run: Run, { flags, env }: DeliveryRequest): Promise<string> {
  if (flags["no-save"]) return "With --no-save, no copy was kept.";
  try {
    const { privateCopy } = await loadFiles();
    return `The report is in ${privateCopy(run.id, ".md", await render(run, "pr"), env)}.`;
  } catch (error) {
    return `No copy could be kept either: ${messageOf(error)}.`;
  }
}

/** A command's own code, such as the 3 of a failed review, still wins. */
function fail(message: string): void {
  log.fail(message);
  process.exitCode = 1;
}

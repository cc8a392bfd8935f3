// `report`: a stored run rendered, opened or posted.

import { resolve } from "node:path";
import { locateRun } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { readPostedHistory } from "../../../forge/posted-history.ts";
import { ConsiliumError, UsageError } from "../../../platform/errors.ts";
import { assertWritable, privateCopy, saveReport } from "../../../report/publish.ts";
import { openRun } from "../../shared/modes.ts";
import { formatOfFile, renderHtmlReport } from "../../shared/reports.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { defineCommand } from "../command.ts";
import { openInBrowser, prepareDelivery } from "../deliver-report.ts";
import { CONFIG_FLAGS, REPORT_FLAGS, STORE_FLAGS } from "../flags.ts";
import { log } from "../output.ts";
import { workspaceOf } from "../request.ts";

export const reportCommand = defineCommand({
  words: "[ID]",
  wordCount: [0, 1],
  flags: {
    ...REPORT_FLAGS,
    open: { type: "boolean", description: "Open the HTML report in a browser" },
    "save-history": {
      type: "string",
      hint: "FILE",
      description: "Write the pull request's review history here, for `review --history`",
    },
    pr: { type: "number", hint: "N", schema: POSITIVE, description: "The pull request for --post or --save-history" },
    ...STORE_FLAGS,
    ...CONFIG_FLAGS,
  },
  examples: [
    "consilium report --open",
    "consilium report 20260102-0304 --report-file review.sarif",
    "consilium report --post --pr 12",
  ],
  async run(invocation) {
    const { flags, words, cwd, env } = invocation;
    if (flags["save-history"] !== undefined) {
      const namesRun = words.length > 0 || flags.post || flags.open || flags.report || flags["report-file"];
      if (namesRun) {
        throw new UsageError(
          "--save-history reads the pull request and no run. Render or post in a command of its own.",
        );
      }
      await saveHistory(resolve(cwd, flags["save-history"]), flags.pr, await workspaceOf(invocation));
      return 0;
    }
    if (flags.pr && !flags.post) throw new UsageError("--pr names where --post goes. Add --post, or leave it out.");
    const workspace = await workspaceOf(invocation);
    const [ref = "latest"] = words;
    const run = openRun(locateRun(workspace, ref, cwd));
    if (run.status === "running") run.warnings.push("This run has not finished.");

    const file = flags["report-file"];
    const printsByDefault = !flags.open && !flags.post && file === undefined;
    // The config's "report" and "reportFile" are about the end of a run, and must not be overwritten by an old one.
    const config = {
      report: printsByDefault ? ("pr" as const) : undefined,
      reportFile: file,
      gitlabHost: workspace.config.gitlabHost,
    };
    const pullRequest = run.plan.brief.change?.pullRequest;
    const delivery = await prepareDelivery({ flags, config, cwd, env, pullRequest, mode: run.plan.mode });
    await delivery.deliver(run, { isStored: true });

    if (flags.open) {
      const isPage = file !== undefined && formatOfFile(file) === "html" && (flags.report ?? "html") === "html";
      const page = isPage ? resolve(cwd, file) : privateCopy(run.id, ".html", renderHtmlReport(run), env);
      if (!(await openInBrowser(page, env, process.platform))) {
        throw new ConsiliumError(`No browser could be started. Open ${page} yourself, or set BROWSER to a program.`);
      }
      log.info(`Opened ${page}`);
    }
    return 0;
  },
});

async function saveHistory(file: string, number: number | undefined, workspace: Workspace): Promise<void> {
  assertWritable(file);
  const { history, warnings } = await readPostedHistory(number, { ...workspace, onWait: log.warn });
  for (const warning of warnings) log.warn(warning);
  saveReport(file, JSON.stringify(history));
}

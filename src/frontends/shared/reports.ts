// The table of report formats. Each is a pure function of a result.
import type { REPORT_FORMATS } from "../../config/schema.ts";
import type { ConsiliumResult } from "../../council/result.ts";
import { toJira } from "../../document/jira.ts";
import { toMarkdown } from "../../document/markdown.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import type { ReportOptions } from "../../report/outline.ts";
import { renderHtmlReport } from "../../report/page.ts";
import { renderPrMarkdown } from "../../report/pr.ts";
import { ticketOf } from "../../report/ticket.ts";
import { renderCodeQuality, renderSarif } from "../../review/sarif.ts";

export { type ReportOptions, renderHtmlReport, renderPrMarkdown };

export type ReportFormat = (typeof REPORT_FORMATS)[number];

interface Format {
  render(result: ConsiliumResult, options?: ReportOptions): string;
  /** The file names that imply the format. */
  files?: RegExp;
}

const FORMATS: Record<ReportFormat, Format> = {
  html: { render: renderHtmlReport, files: /\.html?$/i },
  pr: { render: renderPrMarkdown, files: /\.(md|markdown)$/i },
  markdown: { render: renderPrMarkdown },
  sarif: { render: renderSarif, files: /\.sarif(\.json)?$/i },
  codequality: { render: renderCodeQuality, files: /code-?quality[^/\\]*\.json$/i },
  jira: { render: (result, options) => toJira(ticketOf(result, options)), files: /\.jira$/i },
  linear: { render: (result, options) => toMarkdown(ticketOf(result, options)) },
};

const NAMES = Object.keys(FORMATS) as ReportFormat[];

export function renderReport(result: ConsiliumResult, format: ReportFormat, options?: ReportOptions): string {
  // Callers in plain JavaScript can pass anything.
  if (!NAMES.includes(format)) {
    throw new UsageError(
      `Unknown report format "${format}".${didYouMean(String(format), NAMES)} Use one of ${NAMES.join(", ")}.`,
    );
  }
  return FORMATS[format].render(result, options);
}

export function formatOfFile(path: string): ReportFormat | undefined {
  return NAMES.find((name) => FORMATS[name].files?.test(path));
}

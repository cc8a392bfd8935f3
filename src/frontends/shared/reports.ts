// The table of report formats, and the choice of a mode's document. Each format is a pure function of a result.

import { adviceDocument } from "../../advise/document.ts";
import type { REPORT_FORMATS } from "../../config/schema.ts";
import type { Block } from "../../document/blocks.ts";
import { toJira } from "../../document/jira.ts";
import { toMarkdown } from "../../document/markdown.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import type { ReportOptions } from "../../report/outline.ts";
import { renderPage } from "../../report/page.ts";
import { renderComment } from "../../report/pr.ts";
import { ticketOf } from "../../report/ticket.ts";
import { renderCodeQuality } from "../../review/code-quality.ts";
import { renderLines } from "../../review/lines.ts";
import { renderSarif } from "../../review/sarif.ts";
import { MODES } from "./modes.ts";
import type { ConsiliumResult } from "./result.ts";

export type ReportFormat = (typeof REPORT_FORMATS)[number];

interface Format {
  render(result: ConsiliumResult, document: Block[], options?: ReportOptions): string;
  /** The file names that imply the format. */
  files?: RegExp;
}

const FORMATS: Record<ReportFormat, Format> = {
  html: { render: renderPage, files: /\.html?$/i },
  pr: { render: renderComment, files: /\.(md|markdown)$/i },
  markdown: { render: renderComment },
  sarif: { render: renderSarif, files: /\.sarif(\.json)?$/i },
  codequality: { render: renderCodeQuality, files: /code-?quality[^/\\]*\.json$/i },
  jira: { render: (...args) => toJira(ticketOf(...args)), files: /\.jira$/i },
  linear: { render: (...args) => toMarkdown(ticketOf(...args)) },
  lines: { render: (result, _document, options) => renderLines(result, options) },
};

const NAMES = Object.keys(FORMATS) as ReportFormat[];

/** A run that ended early has its mode but not its outcome, and is shown as advice with no conclusion. */
export function documentOf(result: ConsiliumResult): Block[] {
  for (const mode of MODES) {
    const document = mode.document(result);
    if (document) return document;
  }
  return adviceDocument(result);
}

export function renderReport(result: ConsiliumResult, format: ReportFormat, options?: ReportOptions): string {
  // Callers in plain JavaScript can pass anything.
  if (!NAMES.includes(format)) {
    const guess = didYouMean(String(format), NAMES);
    throw new UsageError(`Unknown report format "${format}".${guess} Use one of ${NAMES.join(", ")}.`);
  }
  return FORMATS[format].render(result, documentOf(result), options);
}

export function renderHtmlReport(result: ConsiliumResult, options?: ReportOptions): string {
  return renderReport(result, "html", options);
}

export function renderPrMarkdown(result: ConsiliumResult, options?: ReportOptions): string {
  return renderReport(result, "pr", options);
}

export function formatOfFile(path: string): ReportFormat | undefined {
  return NAMES.find((name) => FORMATS[name].files?.test(path));
}

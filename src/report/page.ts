// The HTML report: one file with no script and no request. Filters and folding are plain HTML and CSS.
import type { RunResult } from "../council/result.ts";
import type { Block, Part } from "../document/blocks.ts";
import { type Html, html, prose, sectionBody, sentence } from "../document/html.ts";
import { STYLES } from "../document/styles.ts";
import { VERSION } from "../platform/version.ts";
import { type Outline, outlineOf, type ReportOptions } from "./outline.ts";
import { answersSection, type Section, timelineSection, usageSection } from "./page-members.ts";

// A second lock, should anything ever get past the escaping.
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
const MARKS = {
  good: "M7 12.5l3.5 3.5L17 8.5",
  bad: "M8 8l8 8M16 8l-8 8",
  unsure: "M12 7v6M12 17v.1",
  plain: undefined,
};

export function renderPage(result: RunResult, document: Block[], options: ReportOptions = {}): string {
  const outline = outlineOf(result, document, "page", options);
  const sections = [
    ...sectionsOf(outline.parts),
    answersSection(result, outline),
    timelineSection(result),
    usageSection(result),
    taskSection(result.task, outline.title),
  ].filter((section) => section !== undefined);
  const about = [result.mode, formatDate(options.generatedAt ?? result.createdAt), result.id].filter(Boolean);
  const figures = outline.parts.flatMap(({ blocks }) => blocks).filter((block) => block.kind === "figure");
  const styles = figures.map((figure) => figure.styles).join("");
  return htmlPage({ title: outline.title, about, styles, lead: verdictCard(outline), sections });
}

function sectionsOf(parts: Part[]): Section[] {
  return parts
    .filter(({ continues }) => continues === undefined)
    .map(({ id, title, note, blocks }) => {
      const sequels = parts.filter(({ continues }) => continues === id).flatMap((sequel) => sequel.blocks);
      return { id, title, note, body: sectionBody(title, [...blocks, ...sequels]) };
    });
}

interface Page {
  title: string;
  /** Short facts for the top line. */
  about: (string | undefined)[];
  /** Added to the report's own. It is not escaped. */
  styles?: string;
  lead: Html;
  sections: Section[];
}

export function htmlPage({ title, about, styles = "", lead, sections }: Page): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Consilium ${VERSION}">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${{ source: STYLES + styles }}</style>
</head>
<body>
<header class="masthead"><b>Consilium</b>${about.map((fact) => html`<span>${fact}</span>`)}</header>
<main>
${lead}
<nav aria-label="Sections">${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
${sections.map(writeSection)}
</main>
<footer>Made by Consilium ${VERSION}. Models wrote the answers and can be wrong; code did the counting.</footer>
</body>
</html>`.source;
}

export function verdictCard(outline: Omit<Outline, "parts" | "mustRead">): Html {
  const { title, tone, headline, reason, conclusion, notices, facts } = outline;
  const mark = MARKS[tone];
  const icon =
    mark && html`<svg viewBox="0 0 24 24" aria-hidden="true"><circle cx="12" cy="12" r="11"/><path d="${mark}"/></svg>`;
  const warnings = notices.map((notice) => html`<li>${sentence(notice)}</li>`);
  return html`<section class="verdict ${tone}" id="verdict" aria-labelledby="headline">
<h1 dir="auto">${sentence(title)}</h1>
<h2 id="headline">${icon}<span>${headline}</span></h2>
${reason && html`<p class="reason">${sentence(reason)}</p>`}
<ul class="facts">${facts.map((fact) => html`<li>${fact}</li>`)}</ul>
${warnings.length > 0 && html`<ul class="notices" aria-label="Warnings">${warnings}</ul>`}
${conclusion.length > 0 && prose(conclusion)}
</section>`;
}

function writeSection({ id, title, note, body }: Section): Html {
  return html`<section id="${id}" aria-labelledby="${id}-title">
<header><h2 id="${id}-title">${title}</h2>${note && html`<p>${note}</p>`}</header>
${body}
</section>
`;
}

function taskSection(task: string | undefined, title: string): Section | undefined {
  if (!task?.trim() || task.trim() === title) return undefined;
  const body = html`<details class="card"><summary>The whole task</summary><pre dir="auto">${task}</pre></details>`;
  return { id: "task", title: "Task", body };
}

function formatDate(when: Date | string | undefined): string | undefined {
  const date = new Date(when ?? Number.NaN);
  return Number.isNaN(date.getTime()) ? undefined : `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

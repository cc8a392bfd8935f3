// The figures of a review that only the page can show: the filters, and the grid of who raised what.

import { SEVERITIES } from "../config/schema.ts";
import type { AgentResult } from "../council/result.ts";
import type { Block } from "../document/blocks.ts";
import { type Html, html, scrollingTable, sentence, tableHead } from "../document/html.ts";
import { plural } from "../platform/text.ts";
import { nameWithModel } from "../report/outline.ts";
import type { Review, ReviewFinding } from "./finding.ts";
import { severityLabel, stands } from "./finding-facts.ts";

const AGREEMENTS = { several: "Several experts", one: "One expert" };

const HIDING_RULES = [...SEVERITIES, ...Object.keys(AGREEMENTS)].map(
  (value) => `#findings:has([value=${value}]:checked) .claim:not(.${value}) { display: none }`,
);

const FILTER_STYLES = `
.critical { --tone: var(--bad) } .high { --tone: #ad4508 } .medium { --tone: var(--unsure) }
.low { --tone: #2562ad } .info { --tone: var(--muted) }
@media screen and (prefers-color-scheme: dark) { .high { --tone: #ffa366 } .low { --tone: #82b8ff } }
#findings { counter-reset: shown }
#findings .claim { counter-increment: shown }
#findings::after { display: block; margin-top: 0.6rem; color: var(--muted); font-size: 0.8125rem }
.filters { display: flex; flex-wrap: wrap; gap: 0.5rem 2rem; margin-bottom: 0.9rem; font-size: 0.8125rem }
fieldset { display: flex; flex-wrap: wrap; gap: 0.3rem; align-items: center; min-width: 0; margin: 0; padding: 0; border: 0 }
legend { float: left; padding: 0 0.3rem 0 0; color: var(--muted) }
label { position: relative; padding: 0.2rem 0.7rem; border: 1px solid var(--line); border-radius: 1rem; background: var(--card); cursor: pointer }
label small { font-size: inherit }
label:has(:checked) { border-color: var(--ink); background: var(--ink); color: var(--card) }
label:has(:checked) small { color: inherit }
label input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: inherit }
@media screen {
${HIDING_RULES.join("\n")}
}
@supports not selector(:has(a)) { .filters { display: none } }
@media (forced-colors: active) { label:has(:checked) { border-width: 3px } }
@media screen and (max-width: 40rem) { legend { width: 100% } }
@media print { .filters, #findings::after { display: none } }`;

const GRID_STYLES = `
#grid tr > :not(:first-child) { padding-inline: 0.6rem; text-align: center; vertical-align: middle }
#grid td { white-space: nowrap }
#grid td { width: 5.5rem; font-size: 1.125rem; line-height: 1 }
#grid td.muted { font-size: 0.75rem }
#grid tbody th { min-width: 11rem; padding-left: 6rem; font-weight: 400 }
#grid .badge { float: left; margin: 1px 0 0 -5rem }
#grid a { color: inherit; text-decoration: none }
#grid a:hover { text-decoration: underline }
@media screen and (max-width: 40rem) {
  #grid tbody th { min-width: 9rem; padding-left: 0.7rem }
  #grid .badge { display: block; width: fit-content; float: none; margin: 0 0 0.2rem }
  #grid tr > :not(:first-child) { width: auto; padding-inline: 0.4rem; white-space: normal }
}`;

/** The class by which the filter "Raised by" knows a finding's card. */
export function agreementOf({ agents, secret }: ReviewFinding): "several" | "one" | "scanner" {
  if (agents.length > 1) return "several";
  return secret ? "scanner" : "one";
}

/** The id of the card of the review's finding at that index. */
export function anchorAt(index: number): string {
  return `finding-${index + 1}`;
}

/** Radio buttons for the values that occur. The style sheet does the filtering and the counting. */
export function filterFigure(findings: ReviewFinding[]): Block {
  const labels = Object.fromEntries(SEVERITIES.map((severity) => [severity, severityLabel({ severity })]));
  const severities = findings.map(({ severity }) => severity);
  const filters = [filter("Severity", labels, severities), filter("Raised by", AGREEMENTS, findings.map(agreementOf))];
  const counter = `\n#findings::after { content: "Showing " counter(shown) " of ${plural(findings.length, "finding")}" }`;
  return { kind: "figure", html: html`<div class="filters">${filters}</div>`, styles: FILTER_STYLES + counter };
}

function filter(legend: string, labels: Record<string, string>, values: string[]): Html {
  const buttons = Object.entries(labels).map(([value, label]) => {
    const count = values.filter((other) => other === value).length;
    const input = html`<input type="radio" name="${legend}" value="${value}">`;
    return count > 0 && html`<label>${input}${label} <small>${count}</small></label>`;
  });
  const all = html`<label><input type="radio" name="${legend}" value="all" checked>All</label>`;
  return html`<fieldset><legend>${legend}</legend>${all}${buttons}</fieldset>`;
}

/** Nothing, where there is no finding or no expert. */
export function gridFigure({ findings, unreadable }: Review, experts: AgentResult[]): Block[] {
  if (findings.length === 0 || experts.length === 0) return [];
  const rows = findings.map(
    (finding, index) => html`<tr class="${finding.severity}${!stands(finding) && " aside"}">
<th scope="row"><span class="badge">${severityLabel(finding)}</span><a href="#${anchorAt(index)}">${sentence(finding.claim)}</a></th>
${experts.map((expert) => gridCell(finding, expert, unreadable))}</tr>`,
  );
  const head = tableHead(["Finding", ...experts.map(nameWithModel)]);
  const table = scrollingTable("Findings by expert", html`${head}<tbody>${rows}</tbody>`);
  return [{ kind: "figure", html: table, styles: GRID_STYLES }];
}

function gridCell(
  { agents, dissent, secret }: ReviewFinding,
  { agent, success }: AgentResult,
  unreadable: string[],
): Html {
  if (agents.includes(agent)) return html`<td><i class="dot on" role="img" aria-label="raised"></i></td>`;
  if (unreadable.includes(agent)) return html`<td class="muted">unreadable</td>`;
  if (!success) return html`<td class="muted">no answer</td>`;
  if (secret) return html`<td class="muted">masked</td>`;
  if (dissent && !dissent.includes(agent)) return html`<td class="muted">not read</td>`;
  return html`<td><i class="dot" role="img" aria-label="not raised"></i></td>`;
}

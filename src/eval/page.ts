// An eval as one HTML file: the scores, a plot of regressions found against cost, and a grid of cases by members.

import { type Html, html } from "../document/html.ts";
import { formatCost, formatDuration, plural } from "../platform/quantities.ts";
import { htmlPage } from "../report/page.ts";
import {
  caveats,
  describeCase,
  describeOutcome,
  facts,
  headline,
  LEGEND,
  recommendation,
  scoreTable,
} from "./report.ts";
import { type EvalResult, isUnpriced, type Outcome, type Score } from "./summary.ts";

const STYLES = `
#scores td { font-variant-numeric: tabular-nums; white-space: nowrap }
#scores tbody tr:last-child { font-weight: 600 }
#scores .muted, #cheapest pre { margin-top: 0.75rem }
#plot svg { display: block; width: 100%; min-width: 36rem; font-size: 12px }
#plot text { fill: var(--muted) }
#plot .rule { stroke: var(--line) }
#plot .point line { stroke: var(--tone); stroke-width: 2; opacity: 0.3 }
#plot .point circle { fill: var(--tone); stroke: var(--card); stroke-width: 1.5 }
#plot .point text { fill: var(--tone); font-weight: 600; paint-order: stroke; stroke: var(--card); stroke-width: 3 }
#cases tbody th { min-width: 16rem; font-weight: 400 }
#cases td { min-width: 7rem }
#cases summary { font-weight: inherit }
#cases details p { min-width: 12rem; color: var(--ink) }
#cases td:not(.aside) { background: color-mix(in srgb, var(--tone) 11%, var(--card)) }
#cases td { color: var(--tone) }`;

export function renderEvalPage(result: EvalResult): string {
  const notices = caveats(result);
  const { header, rows } = scoreTable(result);
  const { text, snippet } = recommendation(result);
  const scores = html`<div class="scroll" role="group" aria-label="Scores" tabindex="0"><table>
<thead><tr>${header.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
<tbody>${rows.map(([name, ...cells]) => html`<tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
</table></div><p class="muted">${LEGEND}</p>`;
  const cheapest = html`<div class="card"><p>${text}</p>${snippet && html`<pre>${snippet}</pre>`}</div>`;
  return htmlPage({
    title: "Council eval",
    about: ["eval", plural(result.cases.length, "case")],
    styles: STYLES,
    lead: html`<section class="verdict plain" aria-labelledby="headline">
<h1>The council on past regressions</h1>
<h2 id="headline">${headline(result)}</h2>
<ul class="facts">${facts(result).map((fact) => html`<li>${fact}</li>`)}</ul>
${notices.length > 0 && html`<ul class="notices" aria-label="Warnings">${notices.map((notice) => html`<li>${notice}</li>`)}</ul>`}
</section>`,
    sections: [
      { id: "scores", title: "Scores", body: scores },
      { id: "plot", ...plot(result) },
      { id: "cheapest", title: "Cheapest council", body: cheapest },
      { id: "cases", title: "Cases", note: "Open a cell for the member's words.", body: grid(result) },
    ],
  });
}

const PLOT = { width: 860, height: 360, left: 56, right: 700, top: 20, bottom: 320, lineHeight: 15 };

function plot({ members, council, recommended, cases }: EvalResult): { title: string; note: string; body: Html } {
  const isSmaller = recommended.experts.length > 1 && recommended.experts.length < members.length;
  const all = [
    // One that failed on every case was not measured.
    ...members
      .filter(({ failures }) => failures < cases.length)
      .map((member) => ({ ...member, label: member.agent, tone: "plain" })),
    ...(isSmaller ? [{ ...recommended, label: "Cheapest council", tone: "good" }] : []),
    ...(members.length > 1 ? [{ ...council, label: "Council", tone: "unsure" }] : []),
  ];
  // Free and local models all cost the same, and differ in time.
  const byCost = council.reportedCost > 0;
  const amountOf = (score: Score): number => (byCost ? score.reportedCost : score.time);
  const left = all.filter((point) => byCost && isUnpriced(point));
  const points = all.filter((point) => !left.includes(point)).sort((a, b) => amountOf(a) - amountOf(b));

  const most = Math.max(...points.map(amountOf)) || 1;
  const x = (amount: number): number => Math.round(PLOT.left + (amount / most) * (PLOT.right - PLOT.left));
  const y = (share: number): number => Math.round(PLOT.bottom - share * (PLOT.bottom - PLOT.top));
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const labels: { x: number; y: number }[] = [];
  const marks = points.map((point) => {
    const at = { x: x(amountOf(point)), y: y(point.found / cases.length) };
    const label = { x: at.x + 10, y: at.y + 4 };
    const step = at.y > PLOT.height / 2 ? -PLOT.lineHeight : PLOT.lineHeight;
    const overlaps = (other: typeof label): boolean =>
      label.x - other.x < 110 && Math.abs(label.y - other.y) < PLOT.lineHeight;
    while (labels.some(overlaps)) label.y += step;
    labels.push(label);
    return html`<g class="point ${point.tone}"><title>${point.label}: ${point.found} found</title>
<line x1="${at.x}" x2="${at.x}" y1="${y(point.interval[0])}" y2="${y(point.interval[1])}"/>
<circle cx="${at.x}" cy="${at.y}" r="6"/><text x="${label.x}" y="${label.y}">${point.label}</text></g>`;
  });
  const title = `Found against ${byCost ? "cost" : "time"}`;
  const omitted = left.length > 0 ? ` Left out, with no known cost: ${left.map(({ label }) => label).join(", ")}.` : "";
  return {
    title,
    note: `Higher and further left is better. A line is the 95% interval.${omitted}`,
    body: html`<div class="scroll" role="group" aria-label="Plot" tabindex="0"><svg viewBox="0 0 ${PLOT.width} ${PLOT.height}" role="img" aria-label="${title}. The table of scores has the same figures.">
${quarters.map(
  (share) => html`<line class="rule" x1="${PLOT.left}" x2="${PLOT.width - 20}" y1="${y(share)}" y2="${y(share)}"/>
<text x="${PLOT.left - 12}" y="${y(share) + 4}" text-anchor="end">${share * 100}%</text>
<text x="${x(share * most)}" y="${PLOT.bottom + 24}" text-anchor="middle">${(byCost ? formatCost : formatDuration)(share * most)}</text>`,
)}${marks}</svg></div>`,
  };
}

function grid({ members, cases }: EvalResult): Html {
  const rows = cases.map(
    ({
      commit,
      fix,
      subject,
      source,
      outcomes,
    }) => html`<tr><th scope="row" dir="auto">${subject && html`${subject}<br>`}
<span class="place">${describeCase({ commit, fix })}</span> ${source === "blame" && html`<span class="tag">less certain</span>`}</th>
${outcomes.map(cell)}</tr>`,
  );
  return html`<div class="scroll" role="group" aria-label="Cases" tabindex="0"><table>
<thead><tr><th scope="col">Fix</th>${members.map(({ agent }) => html`<th scope="col">${agent}</th>`)}</tr></thead>
<tbody>${rows}</tbody></table></div>`;
}

function cell(outcome: Outcome): Html {
  const { found, failure, judgeFailure, claim } = outcome;
  const tone = found ? "good" : failure ? "bad" : judgeFailure ? "unsure" : "aside";
  const [words, detail] = [describeOutcome(outcome), claim ?? failure ?? judgeFailure];
  return html`<td class="${tone}">${detail ? html`<details><summary>${words}</summary><p dir="auto">${detail}</p></details>` : words}</td>`;
}

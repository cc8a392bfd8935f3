// An eval as one HTML file: the scores, a plot of regressions found against cost, and a grid of cases by members.

import { type Html, html, scrollingTable, tableHead } from "../document/html.ts";
import { formatCost, formatDuration, plural } from "../platform/text.ts";
import { htmlPage, verdictCard } from "../report/page.ts";
import {
  caveats,
  councilScores,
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
  const { header, rows } = scoreTable(result);
  const { text, snippet } = recommendation(result);
  const body = rows.map(([name, ...cells]) => {
    const data = cells.map((cell) => html`<td>${cell}</td>`);
    return html`<tr><th scope="row">${name}</th>${data}</tr>`;
  });
  const table = scrollingTable("Scores", html`${tableHead(header)}<tbody>${body}</tbody>`);
  const scores = html`${table}<p class="muted">${LEGEND}</p>`;
  const cheapest = html`<div class="card"><p>${text}</p>${snippet && html`<pre>${snippet}</pre>`}</div>`;
  return htmlPage({
    title: "Council eval",
    about: ["eval", plural(result.cases.length, "case")],
    styles: STYLES,
    lead: verdictCard({
      title: "The council on past regressions",
      tone: "plain",
      headline: headline(result),
      facts: facts(result),
      notices: caveats(result),
      conclusion: [],
    }),
    sections: [
      { id: "scores", title: "Scores", body: scores },
      { id: "plot", ...plot(result) },
      { id: "cheapest", title: "Cheapest council", body: cheapest },
      { id: "cases", title: "Cases", note: "Open a cell for the member's words.", body: grid(result) },
    ],
  });
}

const PLOT = { width: 860, height: 360, left: 56, right: 700, top: 20, bottom: 320, lineHeight: 15, labelWidth: 110 };

interface Point extends Score {
  label: string;
  tone: "plain" | "good" | "unsure";
}

interface Position {
  x: number;
  y: number;
}

function pointsOf(result: EvalResult): Point[] {
  const { members, recommended, cases } = result;
  const measured = members.filter(({ failures }) => failures < cases.length);
  const points = measured.map((member): Point => ({ ...member, label: member.agent, tone: "plain" }));
  const isSmaller = recommended.experts.length > 1 && recommended.experts.length < members.length;
  if (isSmaller) points.push({ ...recommended, label: "Cheapest council", tone: "good" });
  const councils = members.length > 1 ? councilScores(result) : [];
  for (const { label, score } of councils) points.push({ ...score, label, tone: "unsure" });
  return points;
}

/** Beside the point, and moved towards the middle of the plot until it covers none of the labels so far. */
function placeLabel(point: Position, placed: Position[]): Position {
  const label = { x: point.x + 10, y: point.y + 4 };
  const step = point.y > PLOT.height / 2 ? -PLOT.lineHeight : PLOT.lineHeight;
  const overlaps = (other: Position): boolean =>
    label.x - other.x < PLOT.labelWidth && Math.abs(label.y - other.y) < PLOT.lineHeight;
  while (placed.some(overlaps)) label.y += step;
  return label;
}

function plot(result: EvalResult): { title: string; note: string; body: Html } {
  const all = pointsOf(result);
  // Free and local models all cost the same, and differ in time.
  const byCost = result.council.reportedCost > 0;
  const amountOf = (score: Score): number => (byCost ? score.reportedCost : score.time);
  const formatAmount = byCost ? formatCost : formatDuration;
  const unpriced = byCost ? all.filter(isUnpriced) : [];
  const points = all.filter((point) => !unpriced.includes(point)).sort((a, b) => amountOf(a) - amountOf(b));

  const most = Math.max(...points.map(amountOf)) || 1;
  const x = (amount: number): number => Math.round(PLOT.left + (amount / most) * (PLOT.right - PLOT.left));
  const y = (share: number): number => Math.round(PLOT.bottom - share * (PLOT.bottom - PLOT.top));
  const axes = [0, 0.25, 0.5, 0.75, 1].map(
    (share) => html`<line class="rule" x1="${PLOT.left}" x2="${PLOT.width - 20}" y1="${y(share)}" y2="${y(share)}"/>
<text x="${PLOT.left - 12}" y="${y(share) + 4}" text-anchor="end">${share * 100}%</text>
<text x="${x(share * most)}" y="${PLOT.bottom + 24}" text-anchor="middle">${formatAmount(share * most)}</text>`,
  );
  const labels: Position[] = [];
  const marks = points.map((point) => {
    const at = { x: x(amountOf(point)), y: y(point.found / result.cases.length) };
    const label = placeLabel(at, labels);
    labels.push(label);
    return html`<g class="point ${point.tone}"><title>${point.label}: ${point.found} found</title>
<line x1="${at.x}" x2="${at.x}" y1="${y(point.interval[0])}" y2="${y(point.interval[1])}"/>
<circle cx="${at.x}" cy="${at.y}" r="6"/><text x="${label.x}" y="${label.y}">${point.label}</text></g>`;
  });
  const title = `Found against ${byCost ? "cost" : "time"}`;
  const names = unpriced.map(({ label }) => label).join(", ");
  const omitted = names ? ` Left out, with no known cost: ${names}.` : "";
  return {
    title,
    note: `Higher and further left is better. A line is the 95% interval.${omitted}`,
    body: html`<div class="scroll" role="group" aria-label="Plot" tabindex="0"><svg viewBox="0 0 ${PLOT.width} ${PLOT.height}" role="img" aria-label="${title}. The table of scores has the same figures.">
${axes}${marks}</svg></div>`,
  };
}

function grid({ members, cases }: EvalResult): Html {
  const rows = cases.map(({ commit, fix, subject, source, outcomes }) => {
    const doubt = source === "blame" && html`<span class="tag">less certain</span>`;
    return html`<tr><th scope="row" dir="auto">${subject && html`${subject}<br>`}
<span class="place">${describeCase({ commit, fix })}</span> ${doubt}</th>
${outcomes.map(cell)}</tr>`;
  });
  const head = tableHead(["Fix", ...members.map(({ agent }) => agent)]);
  return scrollingTable("Cases", html`${head}<tbody>${rows}</tbody>`);
}

function cell(outcome: Outcome): Html {
  const words = describeOutcome(outcome);
  const detail = outcome.claim ?? outcome.failure ?? outcome.judgeFailure;
  const content = detail ? html`<details><summary>${words}</summary><p dir="auto">${detail}</p></details>` : words;
  return html`<td class="${toneOf(outcome)}">${content}</td>`;
}

function toneOf({ found, failure, judgeFailure }: Outcome): string {
  if (found) return "good";
  if (failure) return "bad";
  return judgeFailure ? "unsure" : "aside";
}

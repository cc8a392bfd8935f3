import { SEVERITIES } from "../config/schema.ts";
import type { AgentResult, ConsiliumResult } from "../council/result.ts";
import { type Html, html, prose, type Section, scrollingTable, sentence } from "../document/html.ts";
import { plural } from "../platform/quantities.ts";
import { consulted, findingFix, findingGrounds, fixedFindings, withLookups } from "../report/sections.ts";
import type { Review, ReviewFinding } from "./finding.ts";
import { placeOf, rulingsOf, severityOf, stands, statusLabel, supportOf } from "./finding-facts.ts";

export const AGREEMENTS = { several: "Several experts", one: "One expert" };

export function reviewSections(result: ConsiliumResult): (Section | undefined)[] {
  const { review, experts } = result;
  if (!review) return [];
  const findings = [...review.findings.filter(stands), ...review.findings.filter((finding) => !stands(finding))];
  return [
    findingsSection(findings, review, experts),
    fixedSection(review),
    findings.length > 0 && experts.length > 0 ? gridSection(findings, review, experts) : undefined,
    coverageSection(review),
    lookupsSection(withLookups(result)),
  ];
}

function agreementOf({ agents, secret }: ReviewFinding): string {
  return agents.length > 1 ? "several" : secret ? "scanner" : "one";
}

function findingsSection(findings: ReviewFinding[], { verdict, previous }: Review, experts: AgentResult[]): Section {
  const section = { id: "findings", title: "Findings" };
  if (findings.length === 0) {
    const words = verdict === "pass" ? "No findings." : "Nothing was reported, which is not an approval.";
    return { ...section, body: html`<p class="card empty">${words}</p>` };
  }
  const counts = {
    blocking: findings.filter(({ blocking }) => blocking).length,
    "not blocking": findings.filter((finding) => stands(finding) && !finding.blocking).length,
    dismissed: findings.filter((finding) => !stands(finding) && finding.status === "dismissed").length,
    "set aside": findings.filter((finding) => !stands(finding) && finding.status !== "dismissed").length,
  };
  const severities = SEVERITIES.map((severity): [string, string] => [severity, severityOf({ severity })]);
  return {
    ...section,
    note: Object.entries(counts)
      .flatMap(([kind, count]) => (count > 0 ? `${count} ${kind}` : []))
      .join(", "),
    body: html`<div class="filters">
${filter(
  "Severity",
  severities,
  findings.map(({ severity }) => severity),
)}
${filter("Raised by", Object.entries(AGREEMENTS), findings.map(agreementOf))}
</div>
${findings.map((finding, index) => card(finding, index + 1, experts, previous !== undefined))}
<p class="shown" data-of="${plural(findings.length, "finding")}"></p>`,
  };
}

/** Radio buttons for the values that occur. The style sheet does the filtering. */
function filter(legend: string, choices: [value: string, label: string][], values: string[]): Html {
  const buttons = choices.map(([value, label]) => {
    const count = values.filter((other) => other === value).length;
    return (
      count > 0 &&
      html`<label><input type="radio" name="${legend}" value="${value}">${label} <small>${count}</small></label>`
    );
  });
  return html`<fieldset><legend>${legend}</legend><label><input type="radio" name="${legend}" value="all" checked>All</label>${buttons}</fieldset>`;
}

function card(finding: ReviewFinding, number: number, experts: AgentResult[], isLaterReview: boolean): Html {
  const {
    id,
    severity,
    blocking,
    claim,
    agents,
    quote,
    trigger,
    evidence,
    fix,
    replacement,
    removed,
    opinions = [],
  } = finding;
  const label = stands(finding) || finding.status === "dismissed" ? statusLabel(finding, isLaterReview) : "Set aside";
  const dots = experts.map((_, index) => html`<i class="dot${index < agents.length && " on"}"></i>`);
  return html`<article class="card finding ${severity} ${agreementOf(finding)}${!stands(finding) && " aside"}" id="finding-${number}">
<header><span class="severity">${severityOf(finding)}</span>${blocking && html`<span class="tag blocking">Blocking</span>`}${label && html`<span class="tag">${label}</span>`}<span class="place">${placeOf(finding)}</span>${id && html`<code class="id">${id}</code>`}</header>
<h3 dir="auto">${sentence(claim)}</h3>
${quote && html`<pre class="quote${removed && " removed"}"><code>${withoutMargin(quote)}</code></pre>`}
${trigger && prose(findingGrounds({ ...finding, evidence: undefined }))}
${fix && prose(findingFix(finding))}
${replacement && html`<pre class="quote added" role="group" aria-label="Suggested code"><code>${withoutMargin(replacement.lines.join("\n"))}</code></pre>`}
${rulingsOf(finding).map((ruling) => html`<p class="ruling">${sentence(ruling)}</p>`)}
${evidence && prose(findingGrounds({ ...finding, trigger: undefined }))}
${opinions.length > 0 && html`<details class="opinions"><summary>How the others put it</summary>${opinions.map(({ agent, claim }) => html`<p><b>${agent}</b> ${sentence(claim)}</p>`)}</details>`}
<p class="support">${agreementOf(finding) !== "scanner" && html`<span class="dots" aria-hidden="true">${dots}</span>`}${supportOf(finding, experts)}</p>
</article>
`;
}

function withoutMargin(code: string): string {
  const margin = Math.min(...(code.match(/^[ \t]*(?=\S)/gm) ?? [""]).map(({ length }) => length));
  return code.replace(new RegExp(`^[ \\t]{${margin}}`, "gm"), "");
}

function fixedSection({ fixed = [] }: Review): Section | undefined {
  if (fixed.length === 0) return undefined;
  const body = html`<div class="card">${prose(fixedFindings(fixed))}</div>`;
  return { id: "fixed", title: "Fixed", note: "Since the last review", body };
}

function lookupsSection(members: AgentResult[]): Section | undefined {
  if (members.length === 0) return undefined;
  return { id: "lookups", title: "Looked up", body: html`<div class="card">${prose(consulted(members))}</div>` };
}

function gridSection(findings: ReviewFinding[], { unreadable }: Review, experts: AgentResult[]): Section {
  const cell = ({ agents, dissent, secret }: ReviewFinding, { agent, success }: AgentResult): Html => {
    if (agents.includes(agent)) return html`<td><i class="dot on" role="img" aria-label="raised"></i></td>`;
    if (unreadable.includes(agent)) return html`<td class="muted">unreadable</td>`;
    if (!success) return html`<td class="muted">no answer</td>`;
    if (secret) return html`<td class="muted">masked</td>`;
    if (dissent && !dissent.includes(agent)) return html`<td class="muted">not read</td>`;
    return html`<td><i class="dot" role="img" aria-label="not raised"></i></td>`;
  };
  const rows = findings.map(
    (finding, index) => html`<tr class="${finding.severity}${!stands(finding) && " aside"}">
<th scope="row"><span class="severity">${severityOf(finding)}</span><a href="#finding-${index + 1}">${sentence(finding.claim)}</a></th>
${experts.map((expert) => cell(finding, expert))}</tr>`,
  );
  const header = experts.map(({ agent }) => html`<th scope="col">${agent}</th>`);
  const table = html`<thead><tr><th scope="col">Finding</th>${header}</tr></thead><tbody>${rows}</tbody>`;
  return { id: "grid", title: "Who raised what", body: scrollingTable("Findings by expert", table) };
}

function coverageSection({ coverage: { reviewed, skipped, reused = [] } }: Review): Section {
  const rows = skipped.map(({ file, reason }) => html`<tr><td class="place">${file}</td><td>${reason}</td></tr>`);
  const table = html`<thead><tr><th scope="col">Not reviewed</th><th scope="col">Why</th></tr></thead><tbody>${rows}</tbody>`;
  const files = reviewed.map((file) => html`<li class="place">${file}</li>`);
  return {
    id: "coverage",
    title: "Coverage",
    note: `${plural(reviewed.length, "file")} reviewed${reused.length > 0 ? ` (${reused.length} unchanged since the last review)` : ""}, ${skipped.length} not`,
    body: html`${skipped.length > 0 && scrollingTable("Files that were not reviewed", table)}
${reviewed.length > 0 && html`<details class="card"><summary>Reviewed files</summary><ul class="files">${files}</ul></details>`}`,
  };
}

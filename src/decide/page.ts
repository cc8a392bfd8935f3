import type { ConsiliumResult } from "../council/result.ts";
import { html, type Section, scrollingTable, sentence } from "../document/html.ts";
import { plural } from "../platform/quantities.ts";
import { BALLOT_QUESTIONS, votersByOption } from "../report/sections.ts";
import { fromFamilies } from "../review/finding-facts.ts";
import type { Decision } from "./decision.ts";

export function decisionSections(result: ConsiliumResult): Section[] {
  const { decision } = result;
  if (!decision) return [];
  return [
    votesSection(decision, result),
    ...(decision.ballots.length > 0 ? [matrixSection(decision)] : []),
    ...(decision.risks.length > 0 ? [risksSection(decision)] : []),
  ];
}

function votesSection(decision: Decision, { experts }: ConsiliumResult): Section {
  const rows = votersByOption(decision).map(({ option, members }) => {
    const voters = experts.filter(({ agent }) => members.includes(agent));
    const seats = experts.map(
      (_, index) => html`<span${index < members.length && html` class="cast"`}>${members[index]}</span>`,
    );
    return html`<li class="${option === null ? "abstained" : option === decision.verdict && "winner"}">
<div><b dir="auto">${option ?? "Abstained"}</b><small>${members.length} of ${plural(experts.length, "member")}${fromFamilies(voters)}</small></div>
<div class="seats">${seats}</div></li>`;
  });
  const { faultLines } = decision;
  const dissent = html`<div class="prose"><h3>Where the members part</h3><ul>${faultLines.map((line) => html`<li>${sentence(line)}</li>`)}</ul></div>`;
  return {
    id: "votes",
    title: "Votes",
    body: html`<div class="card"><ul class="votes">${rows}</ul>${faultLines.length > 0 && dissent}</div>`,
  };
}

function matrixSection({ ballots, verdict }: Decision): Section {
  const header = BALLOT_QUESTIONS.map(([, label]) => html`<th scope="col">${label}</th>`);
  const rows = ballots.map((ballot) => {
    const won = ballot.option !== null && ballot.option === verdict;
    const cells = BALLOT_QUESTIONS.map(
      ([question, label]) => html`<td data-label="${label}">${sentence(ballot[question])}</td>`,
    );
    return html`<tr><th scope="row">${ballot.member} <span class="tag${won && " winner"}">${ballot.option ?? "Abstained"}</span></th>${cells}</tr>`;
  });
  const table = html`<thead><tr><th scope="col">Member</th>${header}</tr></thead><tbody>${rows}</tbody>`;
  return { id: "matrix", title: "Decision matrix", body: scrollingTable("Each member's ballot", table) };
}

function risksSection({ risks }: Decision): Section {
  const rows = risks.map(
    ({ risk, members, signal }) =>
      html`<tr><td>${sentence(risk)}${signal === "high" && html` <span class="tag blocking">High signal</span>`}</td><td class="muted">${members.join(", ")}</td></tr>`,
  );
  const table = html`<thead><tr><th scope="col">Risk</th><th scope="col">Named by</th></tr></thead><tbody>${rows}</tbody>`;
  return {
    id: "risks",
    title: "Risks",
    note: "Most cited first",
    body: scrollingTable("Risks and who named them", table),
  };
}

// A decision as a document: the answers, what code made of them, and the verdict.

import type { AgentResult, RunResult } from "../council/result.ts";
import {
  type Block,
  bullets,
  em,
  heading,
  type Inline,
  only,
  paragraph,
  part,
  REPORTS,
  RUNNING_TEXT,
  section,
  strong,
} from "../document/blocks.ts";
import { html } from "../document/html.ts";
import { toText } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { gistOf, plural } from "../platform/text.ts";
import { fromFamilies, nameWithModel } from "../report/outline.ts";
import type { Decision, Risk } from "./decision.ts";

/** What the document needs of a decision's result. */
export interface DecidedResult extends Pick<RunResult, "experts"> {
  decision: Decision;
}

const SIGNALS = [
  ["high", "High signal (three or more members)"],
  ["notable", "Notable (one or two members)"],
] as const;

const VOTE_STYLES = `
.votes { display: grid; gap: 0.9rem; padding: 0; list-style: none }
.votes li { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 0.3rem 1rem; align-items: center }
.votes small { display: block; font-size: 0.8125rem }
.seats { display: flex; gap: 4px; font-size: 0.8125rem; font-weight: 600; text-align: center }
.seats span { flex: 1; min-width: 0; min-height: 2rem; padding: 0.35rem 0.25rem; border-radius: 5px; background: var(--sunk) }
.seats .cast { background: var(--tone); color: var(--card) }
@media screen and (max-width: 40rem) { .votes li { grid-template-columns: minmax(0, 1fr) } }
@media print { #votes { break-inside: avoid } }`;

export function decisionDocument({ decision, experts }: DecidedResult): Block[] {
  const { verdict, headline } = decision;
  const votes = [only(["page"], [votesFigure(decision, experts)]), only(["comment", "ticket"], votesTable(decision))];
  const risks = SIGNALS.flatMap(([signal, title]) => {
    const lines = decision.risks.filter((risk) => risk.signal === signal).map(riskLine);
    return section(3, title, bullets(lines));
  });
  return [
    { kind: "verdict", tone: verdict === null ? "unsure" : "good", headline },
    only(RUNNING_TEXT, enclosedAnswers(experts)),
    only(REPORTS, part({ id: "votes", title: "Votes", unit: "option" }, votes)),
    ...part({ id: "matrix", title: "Decision matrix", role: "details", unit: "ballot" }, matrixOf(decision)),
    ...part({ id: "risks", title: "Risks", note: "Most cited first", role: "risks", unit: "risk" }, risks),
    only(["ticket"], part({ id: "steps", title: "Next steps", role: "actions" }, nextSteps(decision))),
    only(RUNNING_TEXT, [heading(2, "Verdict"), paragraph(strong(headline))]),
    ...(verdict === null ? disagreementOf(decision) : caveatsOf(decision)),
    // A report has its own notice for each member who gave no answer.
    only(RUNNING_TEXT, [{ kind: "notices", lines: notesOn(decision) }]),
    only(REPORTS, [{ kind: "notices", lines: notesOn({ ...decision, absent: [] }) }]),
  ];
}

/** All but the answers. */
export function renderDecision(decision: Decision): string {
  return toText(decisionDocument({ decision, experts: [] }));
}

/** Each answer unedited, and enclosed, so that none can swallow the verdict or pass for it. */
function enclosedAnswers(members: AgentResult[]): Block[] {
  const answers = members
    .filter(({ text }) => text !== "")
    .flatMap((member) => [
      heading(3, nameWithModel(member)),
      only(["text"], [{ kind: "code", text: member.text }]),
      // A terminal does not wrap code.
      only(["terminal"], [{ kind: "quote", blocks: [{ kind: "markdown", text: member.text, level: 4 }] }]),
    ]);
  return section(2, "Answers", answers);
}

/** Each option with its voters, most votes first, and then those who abstained. */
function votersByOption({ votes, abstained }: Decision): { option: string | null; members: string[] }[] {
  const options = Object.entries(votes)
    .map(([option, members]) => ({ option, members }))
    .sort((a, b) => b.members.length - a.members.length);
  return abstained.length > 0 ? [...options, { option: null, members: abstained }] : options;
}

export function votesTable(decision: Decision): Block[] {
  const rows = votersByOption(decision).map(({ option, members }) => [
    [option ?? em("Abstained")],
    [String(members.length)],
    [members.join(", ")],
  ]);
  return rows.length > 0 ? [{ kind: "table", header: [["Option"], ["Votes"], ["Members"]], rows }] : [];
}

/** A row of seats for each option, with its voters in them. */
function votesFigure(decision: Decision, experts: AgentResult[]): Block {
  const rows = votersByOption(decision).map(({ option, members }) => {
    const voters = experts.filter(({ agent }) => members.includes(agent));
    const count = `${members.length} of ${plural(experts.length, "member")}${fromFamilies(voters)}`;
    const seats = experts.map((_, index) =>
      index < members.length ? html`<span class="cast">${members[index]}</span>` : html`<span></span>`,
    );
    return html`<li class="${option === null ? "aside" : toneOf(option, decision)}">
<div><b dir="auto">${option ?? "Abstained"}</b><small>${count}</small></div>
<div class="seats">${seats}</div></li>`;
  });
  return { kind: "figure", html: html`<div class="card"><ul class="votes">${rows}</ul></div>`, styles: VOTE_STYLES };
}

function toneOf(option: string | null, { verdict }: Decision): "good" | "plain" {
  return option !== null && option === verdict ? "good" : "plain";
}

/** Running text has the whole answers just above, so there the matrix gives only their gist. */
function matrixOf(decision: Decision): Block[] {
  const { ballots } = decision;
  if (ballots.length === 0) return [];
  const table = (header: string[], rows: Inline[][][]): Block[] => [
    { kind: "table", header: header.map((label) => [label]), rows },
  ];
  const gist = (text: string): Inline[] => (text === "" ? [em("not given")] : parseSentence(gistOf(text)));
  const short = ballots.map(({ member, option, topRisk, disqualifier }) => [
    [member],
    [option ?? em("abstained")],
    gist(topRisk),
    gist(disqualifier),
  ]);
  const whole = ballots.map(({ member, option, recommendation, topRisk, wouldChangeMind, disqualifier }) => {
    const vote: Inline = { kind: "strong", content: [option ?? "Abstained"], tone: toneOf(option, decision) };
    return [[member], [vote], ...[recommendation, topRisk, wouldChangeMind, disqualifier].map(parseSentence)];
  });
  return [
    only(RUNNING_TEXT, table(["Member", "Recommendation", "Top risk", "Disqualifier"], short)),
    only(
      REPORTS,
      table(["Member", "Vote", "Recommendation", "Top risk", "Would change its mind", "Disqualifier"], whole),
    ),
  ];
}

function riskLine({ risk, members }: Risk): Inline[] {
  return [...parseSentence(risk), ` (${members.length}: ${members.join(", ")})`];
}

function nextSteps({ verdict, votes, ballots }: Decision): Block[] {
  const checks = ballots
    .filter(({ wouldChangeMind }) => wouldChangeMind.trim())
    .map(({ member, wouldChangeMind }) => [
      `Check what would change the vote of ${member}: `,
      ...parseSentence(wouldChangeMind),
    ]);
  const options = Object.keys(votes).join(", ") || "the options";
  const last = verdict === null ? `Choose between ${options}` : `Go ahead with ${verdict}`;
  return bullets([...checks, [last]]);
}

/** What speaks against the verdict. */
function caveatsOf({ risks, faultLines }: Decision): Block[] {
  // The first camp is the one that won.
  const dissent = faultLines.slice(1).map((line) => paragraph("Dissent: ", ...parseSentence(line)));
  const caveats = dissent.length > 0 ? dissent : [paragraph("No dissent.")];
  const [risk] = risks;
  if (!risk) return caveats;
  const label = risk.members.length > 1 ? "Most cited risk: " : "Most cited risk (none was named twice): ";
  return [paragraph(label, ...riskLine(risk)), ...caveats];
}

function disagreementOf({ faultLines, keyDisagreement = "" }: Decision): Block[] {
  return [
    ...section(3, "Fault lines", bullets(faultLines.map(parseSentence))),
    ...section(3, "Key disagreement", parseMarkdown(keyDisagreement, 4)),
  ];
}

/** What a reader must know to weigh the count. */
export function notesOn({ abstained, absent = [], sharedFamilies = [], grouping }: Decision): string[] {
  const notes: string[] = [];
  if (grouping === null) {
    notes.push("The chair did not say which names mean the same option, so each is counted apart.");
  }
  for (const { option, names } of grouping ?? []) {
    const others = names.filter((name) => name !== option).map((name) => `"${name}"`);
    notes.push(`Votes for ${others.join(" and ")} count for "${option}": the chair took them for the same option.`);
  }
  if (abstained.length > 0) notes.push(`Abstained, with no clear vote: ${abstained.join(", ")}.`);
  if (absent.length > 0) notes.push(`Gave no answer: ${absent.join(", ")}.`);
  for (const { family, members } of sharedFamilies) {
    notes.push(`${members.join(", ")} share a model family (${family}), so they may err together.`);
  }
  return notes;
}

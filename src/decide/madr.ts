// A decision as a Markdown Architectural Decision Record, with the headings of MADR 4.
import { stringify } from "yaml";
import type { Run } from "../council/plan.ts";
import { type Block, bullets, code, heading, type ListItem, paragraph, section, strong } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { plural, saysNothing, ZERO_WIDTH_SPACE } from "../platform/text.ts";
import { nameWithModel, titleOf } from "../report/outline.ts";
import { reasonsOf } from "./ballots.ts";
import { type Ballot, type Decision, decideInputOf } from "./decision.ts";
import { notesOn, votesTable } from "./document.ts";

/** Of the front matter, which `consilium decisions` reads. */
export const RECORD_VERSION = 1;

/** A comma or the like, unless it is inside brackets or a number such as 10,000. */
const BETWEEN_CRITERIA = /[,;\n，、]\s*(?![^()]*\)|\d{3})/;

/** The chair's title, or else the topic. */
export function recordTitle(run: Run, decision: Decision): string {
  return decision.title ?? titleOf(run.task);
}

export function renderRecord(run: Run, decision: Decision, tags: string[]): string {
  const frontMatter = {
    // A council advises. Accepting is left to people.
    status: "proposed",
    date: run.createdAt.slice(0, 10),
    consulted: decision.ballots.map(({ member }) => {
      const model = run.experts.find(({ agent }) => agent === member)?.model;
      return nameWithModel({ agent: member, model });
    }),
    tags,
    consilium: { version: RECORD_VERSION, run: run.id },
  };
  const input = decideInputOf(run.plan);
  const reasonsIn = (ballots: Ballot[]): Block[] =>
    statements(ballots, (ballot) => reasonsOf(ballot, input?.options ?? []));
  const criteria = input?.criteria?.split(BETWEEN_CRITERIA).filter(Boolean) ?? [];
  const options = Object.keys(decision.votes);
  const disqualifiers = statements(decision.ballots, ({ disqualifier }) => disqualifier);

  const body = toSearchableMarkdown([
    heading(1, recordTitle(run, decision)),
    heading(2, "Context and Problem Statement"),
    ...parseMarkdown(run.task, 3),
    ...section(2, "Decision Drivers", bullets(criteria.map(parseSentence))),
    ...section(2, "Considered Options", bullets(options.map((option) => [option]))),
    heading(2, "Decision Outcome"),
    ...outcomeOf(decision),
    ...section(2, "Pros and Cons of the Options", [
      ...options.flatMap((option) => section(3, option, caseFor(option, decision, reasonsIn))),
      ...section(3, "Abstentions", reasonsIn(ballotsFor(null, decision))),
      ...section(3, "Ruled out by a member", disqualifiers),
    ]),
    ...section(2, "More Information", originOf(run)),
  ]);
  return `---\n${stringify(frontMatter)}---\n\n${body}\n`;
}

/** The count, exactly as a record holds it. */
export function renderVotes(decision: Decision): string {
  return toSearchableMarkdown(votesCast(decision));
}

/** In a repository's file "@scope/name" mentions nobody, and must be found by a search. */
function toSearchableMarkdown(blocks: Block[]): string {
  return toMarkdown(blocks).replace(new RegExp(`(?<=[@#])${ZERO_WIDTH_SPACE}`, "g"), "");
}

/** A note names those who abstained. */
function votesCast(decision: Decision): Block[] {
  return votesTable({ ...decision, abstained: [] });
}

function outcomeOf(decision: Decision): Block[] {
  const { verdict, headline, ballots, keyDisagreement = "" } = decision;
  const count = [...votesCast(decision), ...notesOn(decision).map((note) => paragraph(note))];
  if (verdict === null) {
    return [
      paragraph(`No option was chosen. ${headline}.`),
      ...count,
      ...section(3, "Key disagreement", parseMarkdown(keyDisagreement, 4)),
    ];
  }
  const winners = ballotsFor(verdict, decision);
  const cast = ballots.filter(({ option }) => option !== null);
  return [
    paragraph(`Chosen option: "${verdict}", because it got ${winners.length} of ${plural(cast.length, "vote")}.`),
    ...count,
    // A member speaks of its own choice, so only these are about the chosen option.
    ...section(3, "Consequences", labelled("The main risk, as each of its voters sees it:", risksIn(winners))),
    ...section(3, "What would reverse it", reversalsIn(winners)),
  ];
}

function caseFor(option: string, decision: Decision, reasonsIn: (ballots: Ballot[]) => Block[]): Block[] {
  const voters = ballotsFor(option, decision);
  if (voters.length === 0) return [paragraph("No member chose it.")];
  const reasons = reasonsIn(voters);
  const pros = reasons.length > 0 ? reasons : [paragraph("Its voters gave no reasons.")];
  // The rest stands under the outcome.
  if (option === decision.verdict) return pros;
  return [
    ...pros,
    ...labelled("Main risk:", risksIn(voters)),
    ...labelled("What would change the vote:", reversalsIn(voters)),
  ];
}

function originOf({ id, plan }: Run): Block[] {
  const files = [...new Set(plan.brief.parts.flatMap((part) => part.files))];
  return [
    paragraph(
      "The members are AI models, and each voted without seeing another's vote, in Consilium run ",
      code(id),
      ".",
    ),
    ...labelled("They were given these files:", bullets(files.map((file) => [code(file)]))),
  ];
}

function ballotsFor(option: string | null, { ballots }: Decision): Ballot[] {
  return ballots.filter((ballot) => ballot.option === option);
}

function risksIn(ballots: Ballot[]): Block[] {
  return statements(ballots, ({ topRisk }) => topRisk);
}

function reversalsIn(ballots: Ballot[]): Block[] {
  return statements(ballots, ({ wouldChangeMind }) => wouldChangeMind);
}

/** Nothing, if there are no blocks. */
function labelled(label: string, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [paragraph(label), ...blocks] : [];
}

/** Each member's words under its name, and in full, since a record outlives the run that it came from. */
function statements(ballots: Ballot[], wordsOf: (ballot: Ballot) => string): Block[] {
  const items = ballots
    .filter((ballot) => !saysNothing(wordsOf(ballot)))
    .map((ballot): ListItem => {
      const blocks = parseMarkdown(wordsOf(ballot), 5);
      const [first, ...rest] = blocks;
      const name = strong(ballot.member);
      if (first?.kind === "paragraph") return { blocks: [paragraph(name, ": ", ...first.content), ...rest] };
      return { blocks: [paragraph(name, ":"), ...blocks] };
    });
  return items.length > 0 ? [{ kind: "list", items }] : [];
}

// A decision as a Markdown Architectural Decision Record, with the headings of MADR 4.
import { stringify } from "yaml";
import type { Run } from "../council/plan.ts";
import { type Block, bullets, code, heading, type ListItem, paragraph, section, strong } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { saysNothing, ZERO_WIDTH_SPACE } from "../platform/text.ts";
import { nameWithModel, titleOf } from "../report/outline.ts";
import type { Decision } from "./decision.ts";
import { decideInputOf } from "./decision.ts";
import { disagreementOf, notesOn, riskLine, votesTable } from "./document.ts";

/** Of the front matter, which `consilium decisions` reads. */
export const RECORD_VERSION = 1;

/** A comma or the like, unless it is inside brackets or a number such as 10,000. */
const BETWEEN_CRITERIA = /[,;\n，、]\s*(?![^()]*\)|\d{3})/;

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
  const criteria = decideInputOf(run.plan)?.criteria?.split(BETWEEN_CRITERIA).filter(Boolean) ?? [];
  const files = [...new Set(run.plan.brief.parts.flatMap((part) => part.files))];
  const risks = (shared: boolean): Block[] =>
    bullets(decision.risks.filter(({ members }) => members.length > 1 === shared).map(riskLine));

  const body = toMarkdown([
    heading(1, titleOf(run.task)),
    heading(2, "Context and Problem Statement"),
    ...parseMarkdown(run.task, 3),
    ...(files.length > 0 ? [paragraph("The council was shown:"), ...bullets(files.map((file) => [code(file)]))] : []),
    ...section(2, "Decision Drivers", bullets(criteria.map(parseSentence))),
    ...section(2, "Considered Options", bullets(Object.keys(decision.votes).map((option) => [option]))),
    heading(2, "Decision Outcome"),
    ...outcomeOf(decision),
    ...section(3, "Votes", votesOf(decision)),
    ...section(3, "Consequences", [
      ...section(4, "Shared risks", risks(true)),
      ...section(4, "Unique risks", risks(false)),
    ]),
    ...section(3, "What would reverse it", answersTo("wouldChangeMind", decision)),
    ...section(2, "Pros and Cons of the Options", [
      ...reasonsByOption(decision),
      ...section(3, "Ruled out by a member", answersTo("disqualifier", decision)),
    ]),
  ]);
  // In a repository's file "@scope/name" mentions nobody, and must be found by a search.
  const searchable = body.replace(new RegExp(`(?<=[@#])${ZERO_WIDTH_SPACE}`, "g"), "");
  return `---\n${stringify(frontMatter)}---\n\n${searchable}\n`;
}

function outcomeOf(decision: Decision): Block[] {
  const { verdict, headline, faultLines } = decision;
  if (verdict === null) return [paragraph(`No option was chosen. ${headline}.`), ...disagreementOf(decision)];
  return [
    paragraph(`Chosen option: "${verdict}", because it has more than half of the votes. ${headline}.`),
    ...section(3, "Dissent", bullets(faultLines.slice(1).map(parseSentence))),
  ];
}

function votesOf(decision: Decision): Block[] {
  // A note names those who abstained.
  const table = votesTable({ ...decision, abstained: [] });
  return [...table, ...notesOn(decision).map((note) => paragraph(note))];
}

function reasonsByOption(decision: Decision): Block[] {
  return Object.keys(decision.votes).flatMap((option) => {
    const voters = { ...decision, ballots: decision.ballots.filter((ballot) => ballot.option === option) };
    return section(3, option, answersTo("recommendation", voters));
  });
}

/** Each member's words in full, since a record outlives the run that it came from. */
function answersTo(question: "recommendation" | "wouldChangeMind" | "disqualifier", { ballots }: Decision): Block[] {
  const items = ballots
    .filter((ballot) => !saysNothing(ballot[question]))
    .map((ballot): ListItem => {
      // The option's name has the first line to itself, which Markdown would run into the next.
      const words = ballot[question].replace(/^(.*[^\s.])\n(?=\S)/, "$1  \n");
      const blocks = parseMarkdown(words, 5);
      const [first, ...rest] = blocks;
      const label = [strong(ballot.member), ` (${ballot.option ?? "abstained"}): `];
      if (first?.kind === "paragraph") return { blocks: [paragraph(...label, ...first.content), ...rest] };
      return { blocks: [paragraph(...label), ...blocks] };
    });
  return items.length > 0 ? [{ kind: "list", items }] : [];
}

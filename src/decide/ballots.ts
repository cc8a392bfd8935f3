// From the members' answers to their ballots: the four sections, and the vote.
//
// The vote is the first line under RECOMMENDATION, and nothing is read into a sentence. A member that writes anything
// else there is asked once more, and then abstains.

import { withoutThoughts } from "../council/engine/read-reply.ts";
import { type AgentResult, type AnswerPart, partsOf } from "../council/result.ts";
import { unifyLineEnds } from "../platform/files.ts";
import { stripControls } from "../platform/text.ts";
import { foldText } from "../platform/words.ts";
import type { Ballot } from "./decision.ts";

type Sections = Omit<Ballot, "member" | "option">;
type Section = keyof Sections;

/** What a member that cannot choose is told to write. */
export const ABSTENTION = "I abstain";

const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
/** The prompt asks for five words at most. Twice as many are a sentence, not a name. */
const MOST_WORDS_IN_NAME = 10;
const LONGEST_NAME = 80;

const HEADINGS: Record<Section, string> = {
  recommendation: "(?:my |final )?recommendation",
  topRisk: "top risk",
  wouldChangeMind: "what would change (?:your|my) mind",
  disqualifier: "disqualifiers?",
};

const SECTIONS = Object.keys(HEADINGS) as Section[];
const ANY_HEADING = SECTIONS.map((section) => `(?<${section}>${HEADINGS[section]})`).join("|");
/** Markdown, a number or an emoji. */
const BEFORE_HEADING = "[^\\p{L}]{0,12}";
/** A colon, a dash, the line's end, or the space after emphasis. */
const AFTER_HEADING = "\\??[*_]{0,3}(?: ?[:：—–](?:[*_]{1,3}(?= |$))?| - |\\s*$|(?<=[*_]) )";
const HEADING = new RegExp(`^${BEFORE_HEADING}(?:${ANY_HEADING})${AFTER_HEADING}`, "iu");
const RULE_OR_FENCE = /^\s*(?:([-=*_])\1{2,}|```\w*)\s*$/;

/** "B", "(B)" or "Option B", perhaps with a name after it, in a plain line. */
const LETTERED = /^(?:option )?\(?(?<letter>[a-z])(?:\)?|(?:[.):]| [-–—]) (?<name>.+)| \((?<bracketed>.+)\))$/;

/** A ballot for each member that answered. */
export function readBallots(members: AgentResult[], options: string[]): Ballot[] {
  const ballots = members.flatMap((member) => {
    const [answer] = partsOf(member);
    return answer ? [ballotOf(member.agent, answer, options)] : [];
  });
  return options.length > 0 ? ballots : withOneSpelling(ballots);
}

/** The options that were voted for, each once. */
export function namesIn(ballots: Ballot[]): string[] {
  return [...new Set(ballots.flatMap(({ option }) => option ?? []))];
}

/** The recommendation without its first line, where that holds nothing but a vote or an abstention. */
export function reasonsOf({ recommendation }: Ballot, options: string[]): string {
  const [firstLine = "", ...rest] = recommendation.split("\n");
  const isBare = voteIn(firstLine, options) !== undefined || isAbstention(firstLine);
  return isBare ? rest.join("\n").trim() : recommendation;
}

/** A second answer replaces the first, except in the sections that it leaves out. */
function ballotOf(member: string, { text, correction }: AnswerPart, options: string[]): Ballot {
  const sections = splitSections(text);
  const restated = splitSections(correction ?? "");
  for (const section of SECTIONS) sections[section] = restated[section] || sections[section];
  const option = voteOf(text, options) ?? voteOf(correction ?? "", options) ?? null;
  return { member, option, ...sections };
}

/** Members' own options are one when they differ only in case, spaces, hyphens or the dot of "Node.js". */
function withOneSpelling(ballots: Ballot[]): Ballot[] {
  const firstSpellings = new Map<string, string>();
  return ballots.map((ballot) => {
    if (ballot.option === null) return ballot;
    const key = foldText(ballot.option).replace(/(?<=\p{L})[ .-]|[ -](?=\p{L})/gu, "");
    const option = firstSpellings.get(key) ?? ballot.option;
    firstSpellings.set(key, option);
    return { ...ballot, option };
  });
}

/** A section that is missing is empty. Without its heading, the recommendation is whatever comes first. */
export function splitSections(answer: string): Sections {
  const blocks = blocksOf(answer);
  return {
    recommendation: textsUnder("recommendation", blocks).join("\n") || textsUnder(undefined, blocks).join("\n"),
    topRisk: textsUnder("topRisk", blocks).join("\n"),
    wouldChangeMind: textsUnder("wouldChangeMind", blocks).join("\n"),
    disqualifier: textsUnder("disqualifier", blocks).join("\n"),
  };
}

/** The lines under one heading, or before the first. */
interface Block {
  section: Section | undefined;
  lines: string[];
}

function blocksOf(answer: string): Block[] {
  const text = withoutThoughts(stripControls(unifyLineEnds(answer))).replace(/\p{Zs}/gu, " ");
  const blocks: Block[] = [{ section: undefined, lines: [] }];
  for (const line of text.split("\n")) {
    const heading = HEADING.exec(line);
    if (heading) {
      const section = SECTIONS.find((each) => heading.groups?.[each] !== undefined);
      blocks.push({ section, lines: [line.slice(heading[0].length)] });
    } else if (!RULE_OR_FENCE.test(line)) {
      blocks.at(-1)?.lines.push(line);
    }
  }
  return blocks;
}

function textsUnder(section: Section | undefined, blocks: Block[]): string[] {
  return blocks
    .filter((block) => block.section === section)
    .map(({ lines }) => lines.join("\n").trim())
    .filter((text) => text !== "");
}

/** What the answer votes for: one of the options or, where there are none, the member's own. */
export function voteOf(answer: string, options: string[]): string | undefined {
  const blocks = blocksOf(answer);
  // A member that is asked again may send the option and nothing else.
  if (blocks.length === 1) return optionNamed(textsUnder(undefined, blocks).join(""), options);
  const votes = textsUnder("recommendation", blocks).map((text) => {
    const [firstLine = ""] = text.split("\n", 1);
    return voteIn(firstLine, options);
  });
  return new Set(votes).size === 1 ? votes[0] : undefined;
}

function voteIn(line: string, options: string[]): string | undefined {
  return options.length > 0 ? optionNamed(line, options) : ownOption(line);
}

function isAbstention(line: string): boolean {
  return /^(?:(?:i )?abstain|abstention|n\/a)$/.test(foldText(plainLine(line)));
}

/** The letters under which the prompt lists the options. None, if a letter could be taken for a name, as in "Plan B". */
export function optionLetters(options: string[]): string[] {
  if (options.length > LETTERS.length) return [];
  const letters = LETTERS.slice(0, options.length);
  const words = options.flatMap((option) => option.split(/[^\p{L}\d]+/u));
  const names = options.map((option) => plainLine(option).toUpperCase());
  const clashes = letters.some((letter) => words.includes(letter) || names.includes(letter));
  return clashes ? [] : letters;
}

function optionNamed(line: string, options: string[]): string | undefined {
  // An exact copy counts even where the name is made of Markdown's signs, as "C*" is.
  if (options.includes(line.trim())) return line.trim();
  const written = foldText(plainLine(line));
  const withName = (name: string): string[] => options.filter((option) => foldText(plainLine(option)) === name);
  const named = written === "" ? [] : withName(written);
  if (named.length > 0) return named.length === 1 ? named[0] : undefined;

  const { letter = "", name, bracketed } = LETTERED.exec(written)?.groups ?? {};
  const lettered = options[optionLetters(options).indexOf(letter.toUpperCase())];
  const alsoNamed = name ?? bracketed;
  if (lettered === undefined || alsoNamed === undefined) return lettered;
  return withName(alsoNamed).includes(lettered) ? lettered : undefined;
}

/** The line itself, unless it abstains, asks, leads into something else or is too long for a name. */
function ownOption(line: string): string | undefined {
  const name = plainLine(line);
  const isShort = name.length <= LONGEST_NAME && name.split(" ").length <= MOST_WORDS_IN_NAME;
  const isName = isShort && /[\p{L}\d]/u.test(name) && !/[?？:：]$/.test(name);
  return isName && !isAbstention(line) ? name : undefined;
}

/** Without Markdown's emphasis, a bullet or title mark, and a final full stop. */
function plainLine(line: string): string {
  return line
    .trim()
    .replace(/^(?:[-+]|#{1,6}) /, "")
    .replace(/[*`]|(?<![\p{L}\d])_|_(?![\p{L}\d])/gu, "")
    .replace(/[.。]$/, "")
    .replace(/[^\S\n]+/g, " ")
    .trim();
}

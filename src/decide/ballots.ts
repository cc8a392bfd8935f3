// From the members' answers to their ballots: the four sections, however a model wrote their headings, and the vote.

import { type AgentResult, partsOf } from "../council/result.ts";
import { unifyLineEnds } from "../platform/files.ts";
import { stripControls } from "../platform/text.ts";
import type { Ballot } from "./decision.ts";
import { groupOwnOptions, readOwnOption } from "./own-options.ts";
import { readVote } from "./read-vote.ts";

type Sections = Omit<Ballot, "member" | "option">;

type Section = keyof Sections;

const HEADINGS: Record<Section, string> = {
  recommendation:
    "(?:my |final )?recommendations?|рекомендация|推荐|推薦|建议|推奨|recomendación|recomendação|recommandation|empfehlung",
  topRisk:
    "(?:top|main|biggest|key)[ _]?risks?|(?:главный|основной) риск|(?:最大|主要|首要)(?:风险|の?リスク)|riesgo principal|" +
    "principal (?:riesgo|risco)|risque principal|hauptrisiko|größtes risiko",
  wouldChangeMind:
    "(?:what[ _]?)?would[ _]?change[ _]?(?:your|my)?[ _]?mind|что (?:бы )?(?:изменит|изменило|заставит|заставило)[^:\\n*]{0,40}|" +
    "什么[^:：\\n*]{0,8}改变[^:：\\n*]{0,8}|qué (?:me |te )?haría cambiar de opinión|ce qui (?:me |vous )?ferait changer d.avis|" +
    "was (?:meine|ihre|deine) meinung ändern würde",
  disqualifier:
    "disqualifiers?|дисквалифика(?:тор|ция)|неприемлемый вариант|(?:排除|否决|淘汰)(?:项|选项|因素)|descalificador|" +
    "disqualification|ausschlusskriterium",
};

const SECTIONS = Object.keys(HEADINGS) as Section[];
const ANY_HEADING = SECTIONS.map((section) => `(?<${section}>${HEADINGS[section]})`).join("|");

// Marks, a number or an emoji; the heading; the question repeated in brackets; then a colon, a dash or the line's end.
const HEADING_LINE = new RegExp(
  `^(?:[^\\p{L}\\n]{0,12})(?:${ANY_HEADING})[*_]{0,3}(?: ?[(（][^()（）\\n]{0,80}[)）])?[?？]?(?:[*_]{0,3})` +
    "(?:[ \\t]{0,3}(?:[:：—–|]|-(?= )|\\.?#*[ \\t]*$)|(?<=[*_]) )",
  "iu",
);

// A heading within a line, with its number, which left behind would read as a vote for that option.
const RUN_IN_HEADING =
  /(?<=\p{L}[^\p{L}\n]{0,12})(?<!FINAL|MY) (?:(?<=[.!?] )\**\d[.)] )?(?=\**(?:RECOMMENDATION|TOP RISK|WHAT WOULD CHANGE (?:YOUR|MY) MIND|DISQUALIFIER)\**:)/gu;

/** What the answer votes for: one of the options or, where there are none, the member's own. */
export function voteOf(answer: string, options: string[]): string | undefined {
  if (options.length > 0) return readVote(splitSections(answer).recommendation, options);
  // With no list to check it against, a line outside its heading could be anything.
  return readOwnOption(splitAtHeadings(answer).recommendation);
}

/** A ballot for each member that answered, from what `ownWords` leaves of its answer. */
export function readBallots(
  members: AgentResult[],
  options: string[],
  topic: string,
  ownWords: (answer: string) => string,
): Ballot[] {
  const ballots = members.flatMap((member) => {
    const [answer] = partsOf(member);
    if (!answer) return [];
    const { text, correction } = answer;
    return [ballotOf(member.agent, ownWords(text), correction && ownWords(correction), options)];
  });
  if (options.length > 0) return ballots;
  const groups = groupOwnOptions(
    ballots.flatMap(({ option }) => option ?? []),
    topic,
  );
  return ballots.map((ballot) => ({ ...ballot, option: groups.get(ballot.option ?? "") ?? null }));
}

/** A second answer replaces the first, except in the sections that it leaves out. */
function ballotOf(member: string, first: string, second: string | undefined, options: string[]): Ballot {
  const restated = Object.entries(splitSections(second ?? "")).filter(([, text]) => text !== "");
  return {
    member,
    option: voteOf(second ?? first, options) ?? null,
    ...splitSections(first),
    ...Object.fromEntries(restated),
  };
}

/** A section that is missing is empty. Without its heading, the recommendation is whatever comes first. */
export function splitSections(answer: string): Sections {
  const { opening, ...sections } = splitAtHeadings(answer);
  return { ...sections, recommendation: sections.recommendation || opening };
}

/** `opening` is what stands before the first heading. */
function splitAtHeadings(answer: string): Sections & { opening: string } {
  const found: Record<Section | "opening", string[]> = {
    opening: [],
    recommendation: [],
    topRisk: [],
    wouldChangeMind: [],
    disqualifier: [],
  };
  let lines = found.opening;
  for (const line of linesOf(answer)) {
    const heading = HEADING_LINE.exec(line);
    const section = SECTIONS.find((each) => heading?.groups?.[each] !== undefined);
    if (heading && section) {
      lines = found[section];
      lines.push(
        line
          .slice(heading[0].length)
          .replace(/^[*_]{1,3}(?= |$)/, "")
          .replace(/\|\s?$/, ""),
      );
    } else if (!/^\s*(?:([-=*_])\1{2,}|```\w*)\s*$/.test(line)) lines.push(line);
  }
  const textOf = (part: string[]): string => part.join("\n").trim();
  return {
    opening: textOf(found.opening),
    recommendation: textOf(found.recommendation),
    topRisk: textOf(found.topRisk),
    wouldChangeMind: textOf(found.wouldChangeMind),
    disqualifier: textOf(found.disqualifier),
  };
}

export function hasHeadings(answer: string): boolean {
  return linesOf(answer).some((line) => HEADING_LINE.test(line));
}

function linesOf(answer: string): string[] {
  const text = withoutThinking(stripControls(unifyLineEnds(answer)).replace(/\p{Zs}/gu, " "));
  return (jsonAsLines(text) ?? text).replace(RUN_IN_HEADING, "\n").split("\n");
}

// Local reasoning models put their drafts into the answer. One that was cut off while thinking has not answered.
function withoutThinking(text: string): string {
  return (text.split(/<\/think(?:ing)?>/).at(-1) ?? "").split(/^\s?<think(?:ing)?>/, 1).join("");
}

/** Some models answer any form with JSON. */
function jsonAsLines(text: string): string | undefined {
  const body = text.trim().replace(/^```\w*\n|\n```$/g, "");
  if (!body.startsWith("{")) return undefined;
  const flat = (value: unknown): string =>
    typeof value === "object" && value !== null ? Object.values(value).map(flat).join("\n") : String(value ?? "");
  try {
    return Object.entries(JSON.parse(body) as object)
      .map(([key, value]) => `${key}: ${flat(value)}`)
      .join("\n");
  } catch {
    return undefined;
  }
}

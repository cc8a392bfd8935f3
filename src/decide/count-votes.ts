// The verdict, by counting alone, and the risks that the members share.

import { mergeFindings } from "../council/merge-claims.ts";
import { HOST } from "../council/plan.ts";
import type { AgentResult } from "../council/result.ts";
import { familyOf } from "../council/seating/models.ts";
import { groupBy } from "../platform/memo.ts";
import { gistOf, saysNothing } from "../platform/text.ts";
import { foldText, stemOf, type Word, wordsOf } from "../platform/words.ts";
import { namesIn, readBallots, reasonsOf } from "./ballots.ts";
import type { Ballot, Decision, Group, Risk } from "./decision.ts";

const HIGH_SIGNAL = 3;

/** The question's own words, which an answer repeats whatever its risk is. */
const QUESTION_WORDS =
  /\b(?:(?:biggest|main|top|key|primary|greatest) )?risks?\b(?: (?:in|of|with) (?:this|that) (?:choice|option|approach))?|(?:(?:главный|основной|самый большой) )?риск\p{L}*|(?:最大|主要)?的?风险(?:是|在于)?/giu;

/** An option, and the members that chose it. */
interface Camp {
  option: string;
  voters: string[];
}

/** Abstentions and missing answers are not votes, so the majority is that of the votes cast. */
export function countVotes(members: AgentResult[], options: string[], groups: Group[] = []): Decision {
  const asNamed = readBallots(members, options);
  const ballots = asNamed.map((ballot) => inItsGroup(ballot, groups));
  const votersOf = (option: string | null): string[] =>
    ballots.filter((ballot) => ballot.option === option).map(({ member }) => member);
  const named = [...new Set([...options, ...namesIn(ballots)])];
  const camps = named
    .map((option): Camp => ({ option, voters: votersOf(option) }))
    .filter(({ voters }) => voters.length > 0)
    .sort((a, b) => b.voters.length - a.voters.length);
  const cast = ballots.filter(({ option }) => option !== null);
  const verdict = camps.find(({ voters }) => voters.length > cast.length / 2)?.option ?? null;
  const abstained = votersOf(null);
  const answered = (member: AgentResult): boolean => ballots.some((ballot) => ballot.member === member.agent);

  return {
    verdict,
    headline: headlineOf(verdict, camps, abstained.length),
    votes: Object.fromEntries(named.map((option) => [option, votersOf(option)])),
    abstained,
    // A risk is that of a choice. What stands there in a ballot without one is often the question, copied.
    risks: mergeRisks(cast, [...options, ...namesIn(asNamed)], verdict),
    faultLines: camps.length > 1 ? camps.map((camp) => faultLineOf(camp, ballots, options)) : [],
    ballots,
    absent: members.filter((member) => !answered(member)).map(({ agent }) => agent),
    sharedFamilies: sharedFamiliesOf(members.filter(answered)),
  };
}

function inItsGroup(ballot: Ballot, groups: Group[]): Ballot {
  const group = groups.find(({ names }) => names.some((name) => name === ballot.option));
  return group ? { ...ballot, option: group.option } : ballot;
}

function headlineOf(verdict: string | null, camps: Camp[], abstentions: number): string {
  if (camps.length === 0) {
    return abstentions > 0 ? "No consensus: every member abstained" : "No verdict: no member answered";
  }
  const counts = camps.map(({ voters }) => voters.length);
  if (counts.length === 1) counts.push(0);
  const score = counts.join("-");
  const aside = abstentions > 0 ? `, with ${abstentions} abstaining` : "";
  if (verdict === null) return `No consensus (${score})${aside}`;
  const who = score === "1-0" ? "A single member" : "The council";
  return `${who} recommends ${verdict} (${score})${aside}`;
}

/** A camp with the reasons of one of its voters, who is named if there are several. */
function faultLineOf({ option, voters }: Camp, ballots: Ballot[], options: string[]): string {
  const choice = `${voters.join(", ")} chose ${option}`;
  const gist = (ballot: Ballot): string => gistOf(reasonsOf(ballot, options));
  const speaker = ballots.find((ballot) => ballot.option === option && !saysNothing(gist(ballot)));
  if (!speaker) return `${choice}.`;
  const line = `${choice}: ${gist(speaker)}`;
  return voters.length > 1 ? `${line} (${speaker.member})` : line;
}

function sharedFamiliesOf(members: AgentResult[]): Decision["sharedFamilies"] {
  const models = members.filter(({ model }) => model !== undefined && model !== HOST);
  return [...groupBy(models, familyOf)]
    .filter(([, group]) => group.length > 1)
    .map(([family, group]) => ({ family, members: group.map(({ agent }) => agent) }));
}

/** The members' top risks, equal ones as one. Most cited first; among equals, those of the option that won. */
export function mergeRisks(ballots: Ballot[], options: string[], verdict: string | null): Risk[] {
  // Every risk of an option names that option, which would make "Redis fails" and "Redis costs" look alike.
  const optionWords = new Set(options.flatMap(wordsOf).map(stemOfWord));
  const stated = ballots
    .filter(({ topRisk }) => !saysNothing(topRisk))
    .map(({ member, topRisk }) => {
      const risk = gistOf(topRisk);
      return { agent: member, risk, claim: withoutSharedWords(risk, optionWords) };
    });
  const risks = mergeFindings(stated).map(
    ({ agents, findings }): Risk => ({
      risk: findings[0]?.risk ?? "",
      members: agents,
      signal: agents.length >= HIGH_SIGNAL ? "high" : "notable",
    }),
  );
  const winners = ballots.filter(({ option }) => option !== null && option === verdict).map(({ member }) => member);
  const isOfWinner = ({ members }: Risk): boolean => members.some((member) => winners.includes(member));
  return risks.sort((a, b) => b.members.length - a.members.length || Number(isOfWinner(b)) - Number(isOfWinner(a)));
}

function withoutSharedWords(risk: string, optionWords: Set<string>): string {
  const own = wordsOf(risk.replace(QUESTION_WORDS, " ")).filter((word) => !optionWords.has(stemOfWord(word)));
  return own.map(({ text }) => text).join(" ") || risk;
}

function stemOfWord({ text }: Word): string {
  return stemOf(foldText(text));
}

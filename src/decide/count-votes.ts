// The verdict, by counting alone, and the risks that the members share.

import { modelFamily } from "../config/model-names.ts";
import { mergeFindings } from "../council/merge-claims.ts";
import { HOST } from "../council/plan.ts";
import type { AgentResult } from "../council/result.ts";
import { gistOf, saysNothing } from "../platform/text.ts";
import { readBallots } from "./ballots.ts";
import type { Ballot, Decision, Risk } from "./decision.ts";
import { isMark, tokenize } from "./vote-words.ts";

const HIGH_SIGNAL = 3;

/** The question's own words, which an answer repeats whatever its risk is. */
const QUESTION_WORDS =
  /\b(?:(?:biggest|main|top|key|primary|greatest) )?risks?\b(?: (?:in|of|with) (?:this|that) (?:choice|option|approach))?|(?:(?:главный|основной|самый большой) )?риск\p{L}*|(?:最大|主要)?的?风险(?:是|在于)?/giu;

type Camp = [option: string, members: string[]];

/** Abstentions and missing answers are not votes, so the majority is that of the votes cast. */
export function countVotes(
  members: AgentResult[],
  options: string[],
  topic: string,
  ownWords: (answer: string) => string,
): Decision {
  const ballots = readBallots(members, options, topic, ownWords);
  const votersOf = (option: string | null): string[] =>
    ballots.filter((ballot) => ballot.option === option).map(({ member }) => member);
  const named = [...new Set([...options, ...ballots.flatMap(({ option }) => option ?? [])])];
  const all = named.map((option): Camp => [option, votersOf(option)]);
  const camps = all.filter(([, voters]) => voters.length > 0).sort(([, a], [, b]) => b.length - a.length);
  const abstained = votersOf(null);
  const [leader] = camps;
  const verdict = leader && leader[1].length > (ballots.length - abstained.length) / 2 ? leader[0] : null;
  const answered = (member: AgentResult): boolean => ballots.some((ballot) => ballot.member === member.agent);

  return {
    verdict,
    headline: headlineOf(verdict, camps, abstained.length),
    votes: Object.fromEntries(all),
    abstained,
    risks: mergeRisks(ballots, named, verdict),
    faultLines: camps.length > 1 ? camps.map((camp) => faultLineOf(camp, ballots)) : [],
    ballots,
    absent: members.filter((member) => !answered(member)).map(({ agent }) => agent),
    sharedFamilies: sharedFamiliesOf(members.filter(answered)),
  };
}

function headlineOf(verdict: string | null, camps: Camp[], abstentions: number): string {
  if (camps.length === 0)
    return abstentions > 0 ? "No consensus: every member abstained" : "No verdict: no member answered";
  const counts = camps.map(([, voters]) => voters.length);
  const score = (counts.length > 1 ? counts : [...counts, 0]).join("-");
  const aside = abstentions > 0 ? `, with ${abstentions} abstaining` : "";
  if (verdict === null) return `No consensus (${score})${aside}`;
  return `${score === "1-0" ? "A single member" : "The council"} recommends ${verdict} (${score})${aside}`;
}

function faultLineOf([option, voters]: Camp, ballots: Ballot[]): string {
  const reasons = ballots
    .filter((ballot) => ballot.option === option)
    .map(({ recommendation }) => reasonsIn(recommendation, option))
    .find((text) => !saysNothing(text));
  return `${voters.join(", ")} chose ${option}${reasons ? `: ${reasons}` : "."}`;
}

/** The recommendation less the name that opens it, which the sentence has just given. */
function reasonsIn(recommendation: string, option: string): string {
  const gist = gistOf(recommendation);
  const rest = gist.slice(option.length);
  const opensWithName = gist.toLowerCase().startsWith(option.toLowerCase()) && /^(?:$|\s?[.,:;—–。，-])/.test(rest);
  return opensWithName ? rest.replace(/^[\s.,:;—–。，-]+/, "") : gist;
}

function sharedFamiliesOf(members: AgentResult[]): Decision["sharedFamilies"] {
  const families = new Map<string, string[]>();
  for (const { agent, model, attempts } of members) {
    if (model === undefined || model === HOST) continue;
    // A CLI that picks its own model is known by what it reports having used.
    const used = attempts?.at(-1)?.usedModel;
    const family = modelFamily(used && !/[/:]/.test(model) ? `used/${used}` : model);
    families.set(family, [...(families.get(family) ?? []), agent]);
  }
  return [...families].filter(([, names]) => names.length > 1).map(([family, names]) => ({ family, members: names }));
}

/** The members' top risks, equal ones as one. Most cited first; among equals, those of the option that won. */
export function mergeRisks(ballots: Ballot[], options: string[], verdict: string | null): Risk[] {
  // Every risk of an option names that option, which would make "Redis fails" and "Redis costs" look alike.
  const optionWords = new Set(options.flatMap((option) => tokenize(option).map(({ stem }) => stem)));
  const stated = ballots
    .filter(({ topRisk }) => !saysNothing(topRisk))
    .map(({ member, topRisk }) => ({ agent: member, risk: gistOf(topRisk) }))
    .map((each) => ({ ...each, claim: withoutSharedWords(each.risk, optionWords) }));
  const winners = ballots.filter(({ option }) => option !== null && option === verdict).map(({ member }) => member);
  const ofWinner = ({ members }: Risk): number => Number(members.some((member) => winners.includes(member)));
  return mergeFindings(stated)
    .map(
      ({ agents, findings }): Risk => ({
        risk: findings[0]?.risk ?? "",
        members: agents,
        signal: agents.length >= HIGH_SIGNAL ? "high" : "notable",
      }),
    )
    .sort((a, b) => b.members.length - a.members.length || ofWinner(b) - ofWinner(a));
}

function withoutSharedWords(risk: string, optionWords: Set<string>): string {
  const rest = tokenize(risk)
    .filter((token) => !isMark(token) && optionWords.has(token.stem))
    .reduceRight((kept, { start, end }) => `${kept.slice(0, start)} ${kept.slice(end)}`, risk)
    .replace(QUESTION_WORDS, " ");
  return saysNothing(rest) ? risk : rest;
}

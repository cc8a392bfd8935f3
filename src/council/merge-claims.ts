// Groups the findings of several experts by place and wording, with no model. docs/measurements.md has the scores.

import { foldText, stemOf } from "../platform/words.ts";

export interface MergeableFinding {
  agent: string;
  claim: string;
  file?: string;
  line?: number | null;
  severity?: string;
  /** The code that it is about. */
  quote?: string;
}

export interface FindingGroup<Finding extends MergeableFinding = MergeableFinding> {
  /** The fullest of its members' claims. */
  claim: string;
  agents: string[];
  /** The objects that were passed in, the one that gave `claim` first. */
  findings: Finding[];
}

interface Member<Finding extends MergeableFinding = MergeableFinding> {
  finding: Finding;
  /** Its place in the input. */
  at: number;
  file: string | undefined;
  weights: Map<string, number>;
  phrases: Set<string>;
  length: number;
}

/** The likeness at which two groups become one. */
const ALIKE = 0.19;
/** Short claims share a word or two by chance, so they count as this long, unless they are mostly the same. */
const FEWEST_WORDS = 12;
const MOSTLY_THE_SAME = 0.6;
/** Words that a phrase in common is worth, beyond its own. */
const SHARED_PHRASE = 1;
/** An expert seldom says one thing twice, so joining two of its own findings takes more likeness. */
const SAME_EXPERT = 0.6;
/** Any two claims about a line name what is on it, so such words are weak evidence of one bug. */
const QUOTED_WORD = 0.5;
const NEARBY_LINES = 3;

// These keep the work for each finding bounded. A review of ordinary size reaches none of them.
const NEIGHBOURS_FOR_A_WORD = 32;
const MOST_CANDIDATES = 64;
const MOST_PAIRS = 16;
const COMPARED_MEMBERS = 8;

interface Cluster {
  members: Member[];
  /** Of any member that names one. */
  file: string | undefined;
  /** The line on which each expert places it. */
  lines: Map<string, number>;
}

/** Every finding lands in exactly one group. Groups that more experts raised come first. */
export function mergeFindings<Finding extends MergeableFinding>(findings: readonly Finding[]): FindingGroup<Finding>[] {
  const members = weigh(findings);
  const clusters = members.map(clusterOf);
  for (const [a, b] of likelyPairs(members)) {
    const [left, right] = [clusters[a.at], clusters[b.at]];
    if (!left || !right || left === right || !belongTogether(left, right)) continue;
    const [small, large] = left.members.length < right.members.length ? [left, right] : [right, left];
    large.file ??= small.file;
    for (const [agent, line] of small.lines) large.lines.set(agent, line);
    for (const member of small.members) {
      large.members.push(member);
      clusters[member.at] = large;
    }
  }
  const groups = new Map<Cluster | undefined, Member<Finding>[]>(clusters.map((cluster) => [cluster, []]));
  for (const member of members) groups.get(clusters[member.at])?.push(member);
  return [...groups.values()]
    .map((inOrder) => {
      const agents = [...new Set(inOrder.map(({ finding }) => finding.agent))];
      const fullestFirst = inOrder.sort((a, b) => b.weights.size - a.weights.size).map(({ finding }) => finding);
      return { claim: fullestFirst[0]?.claim ?? "", agents, findings: fullestFirst };
    })
    .sort((a, b) => b.agents.length - a.agents.length);
}

type Claim = Pick<MergeableFinding, "claim" | "quote">;

/** Whether two claims about one place would merge. */
export function isSameClaim(a: Claim, b: Claim): boolean {
  const onOneLine = [a, b].map(({ claim, quote }, at) => ({ agent: `${at}`, file: "f", line: 1, claim, quote }));
  return mergeFindings(onOneLine).length === 1;
}

function clusterOf(member: Member): Cluster {
  const { agent, line } = member.finding;
  return { members: [member], file: member.file, lines: new Map(member.file && line ? [[agent, line]] : []) };
}

/**
 * A word weighs less the more of one expert's findings at one place hold it, since it then fails to tell bugs apart.
 * Counting across experts, as TF-IDF does, would punish just the words on which they agree.
 */
function weigh<Finding extends MergeableFinding>(findings: readonly Finding[]): Member<Finding>[] {
  const worded = findings.map((finding) => ({ finding, ...claimTerms(finding.claim) }));
  const uses = new Map<string, Set<string>>();
  const mostUses = new Map<string, number>();
  for (const { finding, words } of worded) {
    for (const term of words.keys()) {
      const key = [term, finding.agent, finding.file, finding.line].join("\0");
      const claims = (uses.get(key) ?? new Set<string>()).add(finding.claim);
      uses.set(key, claims);
      mostUses.set(term, Math.max(claims.size, mostUses.get(term) ?? 0));
    }
  }
  return worded.map(({ finding, words, phrases }, at) => {
    const quoted = claimTerms(finding.quote ?? "").words;
    const weights = new Map<string, number>();
    let squares = 0;
    for (const [term, worth] of words) {
      const weight = (worth * (quoted.has(term) ? QUOTED_WORD : 1)) / Math.sqrt(mostUses.get(term) ?? 1);
      weights.set(term, weight);
      squares += weight ** 2;
    }
    const file = finding.file?.replaceAll("\\", "/").replace(/^\.\//, "") || undefined;
    return { finding, at, file, weights, phrases, length: Math.sqrt(squares) };
  });
}

/** The pairs that could join two groups, most alike first. Only findings that share a word are compared. */
function likelyPairs(members: Member[]): [Member, Member, number][] {
  const byPlace = [...members].sort(
    (a, b) =>
      Number((a.file ?? "") > (b.file ?? "")) - Number((a.file ?? "") < (b.file ?? "")) ||
      (a.finding.line ?? 0) - (b.finding.line ?? 0),
  );
  const usersOf = new Map<string, Member[]>();
  const pairs = byPlace.flatMap((member) => {
    const lists = [`\0${member.finding.claim}`, ...member.weights.keys()].map((word) => {
      const users = usersOf.get(word) ?? [];
      usersOf.set(word, users);
      return users;
    });
    const candidates = new Set<Member>();
    // A rare word is the best lead, and of its users the last ones are the nearest.
    for (const users of lists.sort((a, b) => a.length - b.length)) {
      if (candidates.size < MOST_CANDIDATES)
        for (const user of users.slice(-NEIGHBOURS_FOR_A_WORD)) candidates.add(user);
      users.push(member);
    }
    return [...candidates]
      .flatMap((other): [Member, Member, number][] => {
        const [a, b] = other.at < member.at ? [other, member] : [member, other];
        const value = likeness(a, b);
        return value >= ALIKE ? [[a, b, value * (a.finding.agent === b.finding.agent ? SAME_EXPERT : 1)]] : [];
      })
      .sort((x, y) => y[2] - x[2])
      .slice(0, MOST_PAIRS);
  });
  return pairs.sort((x, y) => y[2] - x[2] || x[1].at - y[1].at || x[0].at - y[0].at);
}

/** Halfway between the best pair and the average one: the best alone would chain unrelated findings together. */
function belongTogether(one: Cluster, other: Cluster): boolean {
  if (one.file && other.file && one.file !== other.file) return false;
  if ([...one.lines].some(([agent, line]) => (other.lines.get(agent) ?? line) !== line)) return false;
  const [left, right] = [one.members.slice(0, COMPARED_MEMBERS), other.members.slice(0, COMPARED_MEMBERS)];
  let [best, sum, repeats] = [0, 0, false];
  for (const a of left) {
    for (const b of right) {
      const value = likeness(a, b);
      best = Math.max(best, value);
      sum += value;
      repeats ||= a.finding.agent === b.finding.agent;
    }
  }
  return ((best + sum / (left.length * right.length)) / 2) * (repeats ? SAME_EXPERT : 1) >= ALIKE;
}

function likeness(a: Member, b: Member): number {
  const near = nearness(a, b);
  if (near === 0 || a.finding.claim === b.finding.claim) return near;
  let shared = 0;
  for (const [term, weight] of a.weights) shared += weight * (b.weights.get(term) ?? 0);
  if (shared === 0) return 0;
  const lengths = a.length * b.length;
  if (shared >= lengths * MOSTLY_THE_SAME) return (near * shared) / lengths;
  if ([...a.phrases].some((phrase) => b.phrases.has(phrase))) shared += SHARED_PHRASE;
  return (near * shared) / Math.max(lengths, FEWEST_WORDS);
}

/** What the places say: 0 rules a match out, and 1 says nothing. A shared line helps, but is never enough. */
function nearness(a: Member, b: Member): number {
  if (a.file === undefined || b.file === undefined) return 1;
  if (a.file !== b.file) return 0;
  if (!a.finding.line || !b.finding.line) return 1;
  const apart = Math.abs(a.finding.line - b.finding.line);
  if (apart > 0 && a.finding.agent === b.finding.agent) return 0;
  return apart <= NEARBY_LINES ? 1.1 - 0.02 * apart : Math.min(1, 5 / apart);
}

// The words of a claim, reduced so that two ways of saying one thing share as many as possible.

/** Function words. In other languages they lose weight only by being repeated. */
const STOP_WORDS = new Set(
  `a an the and or but nor so if then than that this these those it its is are was were be been being am has have had
  having do does did doing can could may might must shall should will would to of in on at by for from with into onto
  as about over under up out which who whose what when where while why how there here they them their we you your
  also just any some such each both either other very more most not no s t e g
  и в во на с со к по о об от до из за у для при не ни но а или что это как если то же бы ли он она оно они его ее их
  может быть будет есть так там здесь который которая которое которые`.split(/\s+/),
);

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}ー]+/gu;
const WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const NAME_BREAK = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

/** Cutting words short stands in for a stemmer in any language that inflects at the end. */
const STEM_LENGTH = 5;

function stem(word: string): string {
  const bare = stemOf(word).replace(/(?:(?<=([bgmnprt]))\1)?(?:ing|ed)$|e$/, "");
  return (bare.length < 3 ? word : bare).slice(0, STEM_LENGTH);
}

export interface ClaimTerms {
  /** Each with its worth. A name such as `maxAge` counts whole and by its words; unspaced scripts by letter pairs. */
  words: Map<string, number>;
  /** Neighbouring words, such as "SQL injection". */
  phrases: Set<string>;
}

export function claimTerms(claim: string): ClaimTerms {
  const words = new Map<string, number>();
  const phrases = new Set<string>();
  const text = claim.normalize("NFKC");
  for (const [run] of text.matchAll(UNSPACED)) {
    for (let at = 0; at < Math.max(1, run.length - 1); at++) words.set(run.slice(at, at + 2), 1);
  }
  let previous: string | undefined;
  for (const [name] of text.replace(UNSPACED, " ").matchAll(WORD)) {
    const pieces = name.split(NAME_BREAK).filter(Boolean).map(foldText);
    const stems = pieces.filter((piece) => !STOP_WORDS.has(piece)).map(stem);
    for (const each of stems) words.set(each, 1);
    if (pieces.length > 1) words.set(pieces.join("_"), 0.5);
    const plain = pieces.length === 1 ? stems[0] : undefined;
    if (previous && plain) phrases.add(`${previous} ${plain}`);
    previous = plain;
  }
  return { words, phrases };
}

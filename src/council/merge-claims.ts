// Groups the findings of several experts by place and wording, with no model. docs/measurements.md has the scores.

import { isFunctionWord, stemOf, wordsOf } from "../platform/words.ts";

export interface MergeableFinding {
  agent: string;
  claim: string;
  file?: string;
  line?: number | null;
  severity?: string;
  /** The code that it is about. */
  quote?: string;
  /** Names the lines that it is known to be on. Two findings that have this are joined only if they share one. */
  spans?: string[];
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
  /** Of `weights`, taken as a vector. */
  length: number;
}

interface Pair {
  earlier: Member;
  later: Member;
  likeness: number;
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
/** The worth of a name such as `maxAge` as a whole, beside that of its parts. */
const WHOLE_NAME = 0.5;
const NEARBY_LINES = 3;
const STEM_LENGTH = 5;
/** "-ing" or "-ed" with the consonant that it doubles, or a silent "e". */
const VERB_ENDING = /(?:(?<=([bgmnprt]))\1)?(?:ing|ed)$|e$/;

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
  for (const { earlier, later } of likelyPairs(members)) {
    const left = clusters[earlier.at];
    const right = clusters[later.at];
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
  return [...groups.values()].map(groupOf).sort((a, b) => b.agents.length - a.agents.length);
}

function groupOf<Finding extends MergeableFinding>(members: Member<Finding>[]): FindingGroup<Finding> {
  const agents = [...new Set(members.map(({ finding }) => finding.agent))];
  const fullestFirst = members.sort((a, b) => b.weights.size - a.weights.size).map(({ finding }) => finding);
  return { claim: fullestFirst[0]?.claim ?? "", agents, findings: fullestFirst };
}

type Claim = Pick<MergeableFinding, "claim" | "quote">;

/** Whether two claims about one place would merge. */
export function isSameClaim(a: Claim, b: Claim): boolean {
  const onOneLine = [a, b].map(({ claim, quote }, at) => ({ agent: `${at}`, file: "f", line: 1, claim, quote }));
  return mergeFindings(onOneLine).length === 1;
}

/** Groups the findings of each file by their words alone. Those in a group may be one defect, wherever they are. */
export function groupsInLikeWords<Finding extends Claim & { file: string }>(findings: Finding[]): Finding[][] {
  const claims = findings.map((of, at) => ({ agent: `${at}`, file: of.file, claim: of.claim, quote: of.quote, of }));
  return mergeFindings(claims).map((group) => group.findings.map(({ of }) => of));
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
function likelyPairs(members: Member[]): Pair[] {
  const usersByWord = new Map<string, Member[]>();
  const pairs: Pair[] = [];
  for (const member of [...members].sort(byPlace)) {
    // The whole claim counts as a word, so that equal claims meet even if they have no words.
    const words = [`\0${member.finding.claim}`, ...member.weights.keys()];
    const userLists = words.map((word) => {
      const users = usersByWord.get(word) ?? [];
      usersByWord.set(word, users);
      return users;
    });
    const candidates = new Set<Member>();
    // A rare word is the best lead, and of its users the last ones are the nearest.
    for (const users of userLists.sort((a, b) => a.length - b.length)) {
      const nearest = candidates.size < MOST_CANDIDATES ? users.slice(-NEIGHBOURS_FOR_A_WORD) : [];
      for (const user of nearest) candidates.add(user);
      users.push(member);
    }
    const alike = [...candidates].flatMap((other) => pairIfAlike(member, other) ?? []);
    pairs.push(...alike.sort((a, b) => b.likeness - a.likeness).slice(0, MOST_PAIRS));
  }
  return pairs.sort((a, b) => b.likeness - a.likeness || a.later.at - b.later.at || a.earlier.at - b.earlier.at);
}

function byPlace(a: Member, b: Member): number {
  if (a.file !== b.file) return (a.file ?? "") < (b.file ?? "") ? -1 : 1;
  return (a.finding.line ?? 0) - (b.finding.line ?? 0);
}

function pairIfAlike(one: Member, other: Member): Pair | undefined {
  const [earlier, later] = one.at < other.at ? [one, other] : [other, one];
  const value = likeness(earlier, later);
  if (value < ALIKE) return undefined;
  const isOneExpert = earlier.finding.agent === later.finding.agent;
  return { earlier, later, likeness: isOneExpert ? value * SAME_EXPERT : value };
}

/** Halfway between the best pair and the average one: the best alone would chain unrelated findings together. */
function belongTogether(one: Cluster, other: Cluster): boolean {
  if (one.file && other.file && one.file !== other.file) return false;
  // An expert that names two lines means two defects.
  for (const [agent, line] of one.lines) {
    if (other.lines.has(agent) && other.lines.get(agent) !== line) return false;
  }
  const values: number[] = [];
  let sharesExpert = false;
  for (const a of one.members.slice(0, COMPARED_MEMBERS)) {
    for (const b of other.members.slice(0, COMPARED_MEMBERS)) {
      if (areApart(a.finding, b.finding)) return false;
      values.push(likeness(a, b));
      if (a.finding.agent === b.finding.agent) sharesExpert = true;
    }
  }
  const average = values.reduce((sum, value) => sum + value, 0) / values.length;
  const halfway = (Math.max(...values) + average) / 2;
  return (sharesExpert ? halfway * SAME_EXPERT : halfway) >= ALIKE;
}

/** The cosine of two claims' words, scaled by how near their places are. */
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
  if (a.file !== b.file || areApart(a.finding, b.finding)) return 0;
  if (!a.finding.line || !b.finding.line) return 1;
  const apart = Math.abs(a.finding.line - b.finding.line);
  if (apart > 0 && a.finding.agent === b.finding.agent) return 0;
  return apart <= NEARBY_LINES ? 1.1 - 0.02 * apart : Math.min(1, 5 / apart);
}

function areApart({ spans: one }: MergeableFinding, { spans: other }: MergeableFinding): boolean {
  return one !== undefined && other !== undefined && !one.some((line) => other.includes(line));
}

interface ClaimTerms {
  /** Each with its worth. A name such as `maxAge` counts whole and by its parts. */
  words: Map<string, number>;
  /** Neighbouring words, such as "SQL injection". */
  phrases: Set<string>;
}

/** The words of a claim, reduced so that two ways of saying one thing share as many as possible. */
function claimTerms(claim: string): ClaimTerms {
  const words = new Map<string, number>();
  const phrases = new Set<string>();
  let previous: string | undefined;
  for (const { parts, isPair } of wordsOf(claim)) {
    const stems = parts.filter((part) => !isFunctionWord(part)).map(shortStem);
    for (const stem of stems) words.set(stem, 1);
    if (parts.length > 1) words.set(parts.join("_"), WHOLE_NAME);
    const plainWord = parts.length === 1 && !isPair ? stems[0] : undefined;
    if (previous && plainWord) phrases.add(`${previous} ${plainWord}`);
    previous = plainWord;
  }
  return { words, phrases };
}

/** Cutting words short stands in for a stemmer in any language that inflects at the end. */
function shortStem(word: string): string {
  const bare = stemOf(word).replace(VERB_ENDING, "");
  return (bare.length < 3 ? word : bare).slice(0, STEM_LENGTH);
}

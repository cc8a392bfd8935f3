// `--consensus`: how much wording the answers share.

import { type Term, termsOf } from "../platform/words.ts";
import type { AgentResult, Consensus } from "./result.ts";

const HIGH = 0.5;
const MEDIUM = 0.25;
const SHARED_TERMS = 15;
const UNIQUE_TERMS = 8;

interface Vocabulary {
  agent: string;
  terms: Map<string, Term>;
}

/** How much wording the answers share: the mean Jaccard index of their terms, pair by pair. */
export function analyzeConsensus(results: AgentResult[]): Consensus {
  const answers = results
    .filter(({ success, text }) => success && text.trim() !== "")
    .map(({ agent, text }) => ({ agent, terms: termsOf(text) }));
  if (answers.length < 2) {
    return {
      experts: answers.length,
      averageSimilarity: null,
      agreement: null,
      pairs: [],
      sharedTerms: [],
      uniqueTerms: {},
      summary: "Shared wording was not measured: that takes at least two answers.",
    };
  }

  const pairs = answers.flatMap((left, index) =>
    answers
      .slice(index + 1)
      .map((right) => ({ left: left.agent, right: right.agent, similarity: jaccard(left, right) })),
  );
  const averageSimilarity = rounded(pairs.reduce((sum, { similarity }) => sum + similarity, 0) / pairs.length);
  const agreement = levelOf(averageSimilarity);
  const pooled = pool(answers);
  const sharedTerms = pooled
    .filter(({ agents }) => agents.length > answers.length / 2)
    .slice(0, SHARED_TERMS)
    .map(({ word }) => word);
  const onlyBy = (agent: string): string[] =>
    pooled
      .filter(({ agents }) => agents.length === 1 && agents[0] === agent)
      .slice(0, UNIQUE_TERMS)
      .map(({ word }) => word);

  return {
    experts: answers.length,
    averageSimilarity,
    agreement,
    pairs: pairs.map((pair) => ({ ...pair, similarity: rounded(pair.similarity) })),
    sharedTerms,
    uniqueTerms: Object.fromEntries(answers.map(({ agent }) => [agent, onlyBy(agent)])),
    summary:
      `Shared wording across ${answers.length} answers is ${agreement} (${averageSimilarity.toFixed(2)} of 1). ` +
      "This measures the words that they have in common, not whether they agree or are right.",
  };
}

function levelOf(similarity: number): Consensus["agreement"] {
  if (similarity >= HIGH) return "high";
  return similarity >= MEDIUM ? "medium" : "low";
}

function jaccard({ terms: left }: Vocabulary, { terms: right }: Vocabulary): number {
  const common = [...left.keys()].filter((stem) => right.has(stem)).length;
  return common === 0 ? 0 : common / (left.size + right.size - common);
}

/** Every term with those who used it: the most widely used first, then the most often. */
function pool(answers: Vocabulary[]): (Term & { agents: string[] })[] {
  const pooled = new Map<string, Term & { agents: string[] }>();
  for (const { agent, terms } of answers) {
    for (const [stem, { word, count }] of terms) {
      const term = pooled.get(stem) ?? { word, count: 0, agents: [] };
      term.count += count;
      term.agents.push(agent);
      pooled.set(stem, term);
    }
  }
  return [...pooled.values()].sort((a, b) => b.agents.length - a.agents.length || b.count - a.count);
}

function rounded(share: number): number {
  return Number(share.toFixed(4));
}

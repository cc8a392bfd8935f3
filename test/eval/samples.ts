import { summarize } from "../../src/eval/summary.ts";

const priced = (cost) => ({ cost, reportedCost: cost ?? 0 });

/** Each member has its cost for a case, and a string with an "x" for each case that it found. */
export function sampleEval(members: Record<string, [number | null, string]>, { review = {}, text = "" } = {}) {
  const entries = Object.entries(members);
  const cases = [...entries[0][1][1]].map((_, at) => {
    const outcomes = entries.map(([agent, [cost, marks]]) => {
      const found = marks[at] === "x";
      return {
        agent,
        found,
        decidedBy: "lines",
        severe: found,
        confirmed: false,
        claim: found ? `It drops a row${text}` : undefined,
        failure: marks[at] === "!" ? `No answer in time${text}` : undefined,
        otherFindings: 1,
        unverified: 0,
        duration: 1000,
        ...priced(cost),
        checks: priced(0),
        judging: priced(0),
      };
    });
    const foundBy = outcomes.filter(({ found }) => found).map(({ agent }) => agent);
    return { commit: `c0ffee${at}`, fix: `f00d${at}`, subject: `Mend the cache${text}`, foundBy, outcomes };
  });
  const seats = entries.map(([name]) => ({ name, model: `mock/${name}`, prompt: "", isCandidate: false }));
  return {
    ...summarize({ members: seats, chairModel: "mock/chair", config: { review } }, cases),
    skipped: [],
    judge: "mock/chair",
    spent: 0,
  };
}

import { replay } from "./council.ts";
import { answer, sampleRun } from "./runs.ts";

export const STORES = ["JWT", "Redis sessions"];

export function ballot(recommendation: string, risk = "None", mind = "A load test.", disqualifier = "None") {
  return `## RECOMMENDATION\n${recommendation}\n\n## TOP RISK\n${risk}\n\n## WHAT WOULD CHANGE YOUR MIND\n${mind}\n\n## DISQUALIFIER\n${disqualifier}`;
}

/** Three for Redis, who fear the same, and one for JWT. */
export const THREE_TO_ONE = [
  ballot("Redis sessions\nRevocation is one delete.", "A Redis outage logs every user out.", "A second region."),
  ballot("B\nIt is simple.", "An outage of Redis logs out all users.", undefined, "JWT: it cannot be revoked."),
  ballot("B. Redis sessions", "Any Redis outage logs users out."),
  ballot("**JWT**\nNothing to operate.", "A stolen token stays valid until it expires.", "A legal duty to revoke."),
];

/** A run that is ready to be counted. Texts become the answers of members m1, m2 and so on. */
export function decideRun(answers, more = {}, options = STORES) {
  return sampleRun({
    mode: "decide",
    task: "Session storage",
    experts: answers.map((each, at) => (typeof each === "string" ? answer(`m${at + 1}`, each) : each)),
    chair: answer("consilium", "", { success: false, skipped: true }),
    settings: { tools: "none", consensus: false, decide: { options, criteria: "revocation, ops cost" } },
    ...more,
  });
}

export async function decided(answers, { chair, window, ...more } = {}, options = STORES) {
  const { run, prompts } = await replay(decideRun(answers, more, options), { later: () => chair, window });
  return {
    ...run,
    chairPrompt: prompts.later[0]?.prompt,
    secondAsk: prompts.answers.filter(({ agent }) => agent === run.plan.seats[0].name)[1]?.prompt,
  };
}

// One round of votes, counted by code. The chair is asked only to word why no option won.

import * as v from "valibot";
import { withLookups } from "../council/engine/lookups.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Council, Draft, Mode, Planner, Recap } from "../council/mode.ts";
import type { Run } from "../council/plan.ts";
import { HOST } from "../council/plan.ts";
import { askChair } from "../council/prompts.ts";
import type { RunResult } from "../council/result.ts";
import { toText } from "../document/markdown.ts";
import { UsageError } from "../platform/errors.ts";
import { paragraphs } from "../platform/prompt.ts";
import { oneLine } from "../platform/text.ts";
import { foldText } from "../platform/words.ts";
import { concludeIfEmpty } from "../report/preview.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { TagNumbers } from "../secrets/tags.ts";
import { voteOf } from "./ballots.ts";
import { countVotes } from "./count-votes.ts";
import type { Decision } from "./decision.ts";
import {
  type DecideInput,
  DecideInputSchema,
  type DecidePlan,
  type DecideRequest,
  DecisionSchema,
  decideInputOf,
} from "./decision.ts";
import { decisionDocument } from "./document.ts";
import { ASK_AGAIN, disagreementPrompt, scaffold } from "./prompts.ts";

const OutcomeSchema = v.object({
  ...ConclusionSchema.entries,
  fields: v.optional(v.object({ decision: v.optional(DecisionSchema) })),
});

type Outcome = v.InferOutput<typeof OutcomeSchema>;

export const decide: Mode<DecideInput, Outcome> = {
  name: "decide",
  input: DecideInputSchema,
  outcome: OutcomeSchema,
  tools: "none",
  hasChair: true,
  followUp: "advise",
  plan,
  prompts,
  recap,
  run,
  document: ({ experts, decision }: RunResult & { decision?: Decision }) =>
    decision && decisionDocument({ experts, decision }),
};

async function plan(request: DecideRequest, planner: Planner): Promise<Draft<DecideInput, Outcome>> {
  const example = 'consilium decide "Session storage" --option JWT --option Redis';
  const material = await planner.read(request, { example });
  const input = await checkQuestion(request, planner, material.brief.lastTag);
  const { seats, chairSeat } = await planner.seat(material, { hasRoles: false });
  return { material, input, seats: withLookups(seats, planner.tools), chairSeat, outcome: concludeIfEmpty(material) };
}

/** The decision without the ballots, which its text quotes. */
function recap({ plan, decision }: Run & { decision?: Decision }): Recap {
  const options = decideInputOf(plan)?.options ?? [];
  const question = paragraphs(plan.task, options.length > 0 && `Options: ${options.join("; ")}`);
  return { question, conclusion: decision?.headline ?? "" };
}

function prompts(plan: DecidePlan): string[] {
  if (plan.brief.parts.length > 1) {
    throw new UsageError(
      "The context does not fit the smallest member's window, and a vote on a part of it could not be counted. " +
        "Attach less, or seat models with larger windows.",
    );
  }
  return [scaffold(plan)];
}

async function run(council: Council<DecideInput>): Promise<Outcome> {
  const { plan } = council;
  const { options } = plan.input;
  const hasVote = (answer: string): boolean => voteOf(answer, options) !== undefined;
  const experts = await council.askExperts((answer) => (hasVote(answer) ? undefined : ASK_AGAIN));

  const decision = countVotes(experts, options);
  const { verdict, faultLines, ballots, abstained } = decision;
  if (verdict === null && faultLines.length > 0) {
    const chair = await askChair(council, "explain", (room) => disagreementPrompt(plan, ballots, room));
    if (chair.success) decision.keyDisagreement = chair.text.trim();
  }
  if (ballots.length - abstained.length === 1) {
    council.warn("weak-council", "Only one member cast a vote, so this is no council.");
  }
  const isHost = (member: string): boolean => plan.seats.some(({ name, model }) => name === member && model === HOST);
  return {
    fields: { decision },
    text: toText(decisionDocument({ experts, decision })),
    success: ballots.some(({ member }) => !isHost(member)),
  };
}

/** Masks the options and criteria, and refuses options that could not be told apart. */
async function checkQuestion(request: DecideRequest, { warn }: Planner, lastTag?: number): Promise<DecideInput> {
  const { decide, hostAnswer } = request;
  const typed = [decide?.criteria?.trim() ?? "", ...(decide?.options ?? []).map(oneLine)];
  // Numbered tags keep apart two options that differ only in a hash or an id.
  const numbers = new TagNumbers(lastTag);
  const masked = await Promise.all(typed.map((text) => maskSecrets(text, undefined, numbers)));
  const [criteria, ...options] = masked.map(({ text }) => text);

  if (options.includes("")) throw new UsageError("An option is empty. Give it a name or leave it out.");
  if (options.length === 1) {
    throw new UsageError(
      "One option is no choice. Give two or more, each on its own, or none to let members name theirs.",
    );
  }
  const twice = options.find(
    (option, place) => options.findIndex((each) => foldText(each) === foldText(option)) < place,
  );
  if (twice !== undefined) throw new UsageError(`The option "${twice}" is given twice. Keep one.`);
  if (hostAnswer?.trim() === "")
    throw new UsageError("The host's answer is empty. Answer the prompt that a dry run prints.");

  warn(
    "input",
    masked.some(({ secrets }) => secrets.length > 0) && "A secret in the options or criteria will be sent masked.",
    hostAnswer !== undefined &&
      voteOf(hostAnswer, options) === undefined &&
      "The host's answer holds no clear vote, so it abstains. Put one option alone on the line under RECOMMENDATION.",
  );
  return { options, criteria: criteria || undefined };
}

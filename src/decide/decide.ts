// One round of votes, counted by code. The chair has no vote: it groups names, words why no option won, and gives a title.

import * as v from "valibot";
import { readLookupRequest } from "../council/engine/lookup-request.ts";
import { withLookups } from "../council/engine/lookups.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Council, Draft, Mode, Planner, Recap } from "../council/mode.ts";
import { HOST, type Run } from "../council/plan.ts";
import { askChair } from "../council/prompts.ts";
import type { AgentResult, RunResult } from "../council/result.ts";
import { toText } from "../document/markdown.ts";
import { UsageError } from "../platform/errors.ts";
import { paragraphs } from "../platform/prompt.ts";
import { oneLine } from "../platform/text.ts";
import { foldText } from "../platform/words.ts";
import { concludeIfEmpty } from "../report/preview.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { TagNumbers } from "../secrets/tags.ts";
import { namesIn, readBallots, voteOf } from "./ballots.ts";
import { askForGrouping, askForTitle } from "./chair.ts";
import { countVotes } from "./count-votes.ts";
import {
  type DecideInput,
  DecideInputSchema,
  type DecidePlan,
  type DecideRequest,
  type Decision,
  DecisionSchema,
  decideInputOf,
  isTitleWanted,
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
  tools: "read",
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
  const settled = settledDecision(council);
  const isCounted = (answer: string): boolean => settled !== undefined || voteOf(answer, options) !== undefined;
  const experts = await council.askExperts((answer) => (isCounted(answer) ? undefined : ASK_AGAIN));

  const { decision, hasChairFailed } = settled ?? (await countWithChair(council, experts));
  const { ballots, abstained } = decision;
  const isHost = (member: string): boolean => plan.seats.some(({ name, model }) => name === member && model === HOST);
  // Without the chair's grouping, a split may be two names for one option.
  const isUncounted = hasChairFailed && decision.grouping === null && decision.verdict === null;
  const success = !isUncounted && ballots.some(({ member }) => !isHost(member));
  if (success && isTitleWanted(plan) && !hasChairFailed) {
    const title = await askForTitle(council, decision);
    decision.title = title.value;
  }
  if (ballots.length - abstained.length === 1) {
    council.warn("weak-council", "Only one member cast a vote, so this is no council.");
  }
  return { fields: { decision }, text: toText(decisionDocument({ experts, decision })), success };
}

interface Count {
  decision: Decision;
  /** The chair is asked nothing after a failure, since a resume goes by its last call. */
  hasChairFailed: boolean;
}

/** The decision of a resumed run that lacks at most its title. Asking for that must not change the count. */
function settledDecision({ plan, earlier }: Council<DecideInput>): Count | undefined {
  const decision = earlier?.fields?.decision;
  if (!v.is(DecisionSchema, decision)) return undefined;
  const hasEveryBallot = plan.seats.every(({ name }) => decision.ballots.some(({ member }) => member === name));
  const lacksChair = decision.grouping === null || (isSplit(decision) && decision.keyDisagreement === undefined);
  return hasEveryBallot && !lacksChair ? { decision: { ...decision }, hasChairFailed: false } : undefined;
}

async function countWithChair(council: Council<DecideInput>, experts: AgentResult[]): Promise<Count> {
  const { plan } = council;
  const { options } = plan.input;
  const names = namesIn(readBallots(experts, options));
  const grouping = options.length === 0 && names.length > 1 ? await askForGrouping(council, names) : undefined;
  const decision = countVotes(experts, options, grouping?.value);
  if (grouping) decision.grouping = grouping.value ?? null;
  if (grouping && !grouping.hasReplied) return { decision, hasChairFailed: true };
  if (!isSplit(decision)) return { decision, hasChairFailed: false };

  const chair = await askChair(council, "explain", (room) => disagreementPrompt(plan, decision.ballots, room));
  if (chair.success) decision.keyDisagreement = chair.text.trim();
  return { decision, hasChairFailed: !chair.success };
}

function isSplit({ verdict, faultLines }: Decision): boolean {
  return verdict === null && faultLines.length > 0;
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
  const folded = options.map(foldText);
  const twice = options.find((option, place) => folded.indexOf(foldText(option)) < place);
  if (twice !== undefined) throw new UsageError(`The option "${twice}" is given twice. Keep one.`);
  if (hostAnswer?.trim() === "") {
    throw new UsageError("The host's answer is empty. Answer the prompt that a dry run prints.");
  }
  const hostAbstains = hostAnswer !== undefined && voteOf(hostAnswer, options) === undefined;
  if (hostAbstains && readLookupRequest(hostAnswer)) {
    throw new UsageError(
      "The host's answer asks for look-ups, which only members get. Read those files yourself, and answer under the four headings.",
    );
  }

  warn(
    "input",
    masked.some(({ secrets }) => secrets.length > 0) && "A secret in the options or criteria will be sent masked.",
    hostAbstains &&
      "The host's answer holds no clear vote, so it abstains. Put one option alone on the line under RECOMMENDATION.",
  );
  return { options, criteria: criteria || undefined };
}

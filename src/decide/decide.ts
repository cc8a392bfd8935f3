// One round of votes, counted by code. The chair is asked only to word why no option won.

import type { Correction, StageContext } from "../council/mode.ts";
import { defineMode, defineStage } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { HOST } from "../council/plan.ts";
import { askChair, askExperts } from "../council/prompts.ts";
import type { RunRequest } from "../council/request.ts";
import type { AgentResult } from "../council/result.ts";
import { warningsOf } from "../council/result.ts";
import { UsageError } from "../platform/errors.ts";
import { paragraphs } from "../platform/prompt.ts";
import { oneLine } from "../platform/text.ts";
import { foldText } from "../platform/words.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { voteOf } from "./ballots.ts";
import { countVotes } from "./count-votes.ts";
import type { Decision } from "./decision.ts";
import { renderDecision, renderFirstStage } from "./document.ts";
import { askAgain, disagreementPrompt, ownWords, scaffold } from "./prompts.ts";

const askAgainForVote =
  ({ plan }: StageContext): Correction =>
  (prompt, answer) =>
    voteOf(ownWords(plan)(answer), optionsOf(plan)) === undefined ? askAgain(prompt, answer) : undefined;

const count = defineStage("count", ({ plan }, experts: AgentResult[]) => ({
  experts,
  decision: countVotes(experts, optionsOf(plan), plan.task, ownWords(plan)),
}));

const explain = defineStage(
  "explain",
  async (context, { experts, decision: counted }: { experts: AgentResult[]; decision: Decision }) => {
    const { plan, warn } = context;
    const { verdict, faultLines, ballots, abstained } = counted;
    const isSplit = verdict === null && faultLines.length > 0;
    const chair = isSplit ? await askChair(context, (room) => disagreementPrompt(plan, ballots, room)) : undefined;
    const decision = chair?.success ? { ...counted, keyDisagreement: chair.text.trim() } : counted;
    if (ballots.length - abstained.length === 1)
      warn("weak-council", "Only one member cast a vote, so this is no council.");
    return {
      decision,
      text: paragraphs(renderFirstStage(experts), renderDecision(decision)),
      success: ballots.some(({ member }) => plan.seats.find(({ name }) => name === member)?.model !== HOST),
    };
  },
);

export const decide = defineMode({
  name: "decide",
  tools: "none",
  hasRoles: false,
  hasChair: true,
  example: 'consilium decide "Session storage" --option JWT --option Redis',
  followUp: "advise",
  prepare: checkQuestion,
  prompts,
  stages: [askExperts(prompts, askAgainForVote), count, explain],
});

function prompts(plan: RunPlan): string[] {
  if (plan.brief.parts.length > 1) {
    throw new UsageError(
      "The context does not fit the smallest member's window, and a vote on a part of it could not be counted. " +
        "Attach less, or seat models with larger windows.",
    );
  }
  return [scaffold(plan)];
}

function optionsOf({ settings }: RunPlan): string[] {
  return settings.decide?.options ?? [];
}

/** Masks the options and criteria, and refuses options that could not be told apart. */
async function checkQuestion(request: RunRequest): Promise<RunRequest> {
  const { decide, hostAnswer } = request;
  const typed = [decide?.criteria?.trim() ?? "", ...(decide?.options ?? []).map(oneLine)];
  const masked = await Promise.all(typed.map((text) => maskSecrets(text)));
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

  const notices = [
    masked.some(({ secrets }) => secrets.length > 0) && "A secret in the options or criteria will be sent masked.",
    hostAnswer !== undefined &&
      voteOf(hostAnswer, options) === undefined &&
      "The host's answer holds no clear vote, so it abstains. Put one option alone on the line under RECOMMENDATION.",
  ];
  const warnings = [...(request.warnings ?? []), ...warningsOf("input", notices)];
  return { ...request, decide: { options, criteria: criteria || undefined }, warnings };
}

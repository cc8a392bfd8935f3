// The pieces of prompts and conversations that the modes share.

import { flatten, fromModel, fromUser, type Message } from "../harness/conversation.ts";
import { estimateTokens, fence, paragraphs } from "../platform/prompt.ts";
import { digest } from "../platform/text.ts";
import type { Answer, Council, Mode } from "./mode.ts";
import type { RunPlan, Seat, Turn } from "./plan.ts";

/** How each of an expert's conversations opens. */
export function openingsOf(mode: Mode, plan: RunPlan, seat: Seat): Message[][] {
  return mode.prompts(plan, seat).map((prompt) => afterEarlierTurns(plan, prompt, seat.name));
}

/** A follow-up's conversation. An expert is shown only its own earlier answers, and the chair its conclusions. */
export function afterEarlierTurns({ thread }: RunPlan, prompt: string, expert?: string): Message[] {
  if (thread.length === 0) return [fromUser(prompt)];
  const earlier = thread.flatMap((turn) => {
    const question = fromUser(`# An earlier question\n${fence("earlier-question", turn.task)}`);
    const reply = replyIn(turn, expert);
    return reply ? [question, fromModel(reply)] : [question];
  });
  return [...earlier, fromUser(paragraphs("Now comes the new question.", prompt))];
}

function replyIn({ answers, conclusion }: Turn, expert: string | undefined): string | undefined {
  if (expert === undefined) return conclusion;
  return Object.hasOwn(answers, expert) ? answers[expert] : undefined;
}

export interface FittedPrompt {
  prompt: string;
  /** Each cut that was needed. */
  warnings?: string[];
}

/** Asks the chair what `fit` writes for the room that its window has, in tokens. */
export async function askChair(council: Council, stage: string, fit: (room: number) => FittedPrompt): Promise<Answer> {
  const { plan } = council;
  const earlier = estimateTokens(flatten(afterEarlierTurns(plan, "")));
  const wanted = earlier + estimateTokens(fit(Number.MAX_SAFE_INTEGER).prompt);
  const room = await council.promptRoom(plan.chairSeat, wanted);
  const { prompt, warnings = [] } = fit(room - earlier);
  council.warn("cut", ...warnings);
  return council.ask(plan.chairSeat, stage, afterEarlierTurns(plan, prompt));
}

/** The context of each call. A task that stands alone is one call. */
export function contextsOf({ brief }: RunPlan): string[] {
  return brief.parts.length > 0 ? brief.parts.map(({ text }) => text) : [""];
}

/** It is also the title of the reports, so it names the change. */
export function reviewTask(subject = "this"): string {
  return `Review ${subject} for bugs and security problems.`;
}

/** Items in an order that follows from the run id alone, because a judge favours some positions. */
export function shuffled<Item>({ id }: RunPlan, items: Item[], keyOf: (item: Item) => string): Item[] {
  return items
    .map((item) => ({ item, place: digest(`${id}\0${keyOf(item)}`) }))
    .sort((a, b) => (a.place < b.place ? -1 : 1))
    .map(({ item }) => item);
}

const VENDORS =
  /claude|anthropic|opus|sonnet|haiku|gpt|openai|codex|gemini|gemma|google|copilot|deepseek|qwen|llama|mistral|grok|kimi|glm/i;

/**
 * What the chair may call an expert: its role. A seat without one is named after its model,
 * and a judge favours its own kind, so that seat gets a number instead.
 */
export function blindName(plan: RunPlan, agent: string): string {
  const seats = shuffled(plan, plan.seats, (seat) => seat.name);
  const place = seats.findIndex((seat) => seat.name === agent);
  const hasRole = seats[place]?.prompt !== undefined;
  return hasRole && !VENDORS.test(agent) ? agent : `member ${place + 1}`;
}

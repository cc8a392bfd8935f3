// The pieces of prompts and conversations that the modes share.

import { flatten, fromModel, fromUser, type Message } from "../harness/conversation.ts";
import { estimateTokens, fence, paragraphs } from "../platform/prompt.ts";
import { digest } from "../platform/text.ts";
import { withLookupOffer } from "./engine/lookups.ts";
import type { Answer, Council, Mode } from "./mode.ts";
import type { RunPlan, Seat, Turn } from "./plan.ts";

/** How each of an expert's conversations opens. */
export function openingsOf(mode: Mode, plan: RunPlan, seat: Seat): Message[][] {
  return mode.prompts(plan, seat).map((prompt) => afterEarlierTurns(plan, prompt, seat.name));
}

/** A follow-up's conversation. An expert is shown its own answers and the conclusions, but no other expert's answer. */
export function afterEarlierTurns({ thread }: RunPlan, prompt: string, expert?: string): Message[] {
  if (thread.length === 0) return [fromUser(prompt)];
  const earlier = thread.flatMap((turn) => messagesOfTurn(turn, expert));
  return [...earlier, fromUser(paragraphs("Now comes the new question.", prompt))];
}

function messagesOfTurn({ task, answers, conclusion, isForAll }: Turn, expert: string | undefined): Message[] {
  const messages = [fromUser(`# An earlier question\n${fence("earlier-question", task)}`)];
  if (expert === undefined) return conclusion ? [...messages, fromModel(conclusion)] : messages;
  if (Object.hasOwn(answers, expert)) messages.push(fromModel(answers[expert] ?? ""));
  if (isForAll && conclusion) {
    messages.push(fromUser(`# The answer that the user got\n${fence("final-answer", conclusion)}`));
  }
  return messages;
}

export interface FittedPrompt {
  prompt: string;
  /** Each cut that was needed. */
  warnings?: string[];
}

/** Asks the chair what `fit` writes for the room that its window has, in tokens. It may go on `after` a conversation. */
export async function askChair(
  council: Council,
  stage: string,
  fit: (room: number) => FittedPrompt,
  after?: Message[],
): Promise<Answer> {
  const { plan } = council;
  const endingIn = (prompt: string): Message[] =>
    after ? [...after, fromUser(prompt)] : afterEarlierTurns(plan, prompt);
  const used = estimateTokens(flatten(withLookupOffer(endingIn(""), plan.chairSeat.lookups)));
  const room = await council.promptRoom(plan.chairSeat, used + estimateTokens(fit(Number.MAX_SAFE_INTEGER).prompt));
  const { prompt, warnings = [] } = fit(room - used);
  council.warn("cut", ...warnings);
  return council.ask(plan.chairSeat, stage, endingIn(prompt));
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

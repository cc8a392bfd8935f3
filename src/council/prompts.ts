// Stages and prompt pieces that the modes share.

import { estimateTokens, fence, paragraphs } from "../platform/prompt.ts";
import { digest } from "../platform/text.ts";
import type { Answer, Correction, Mode, Stage, StageContext } from "./mode.ts";
import { ANSWERS, defineStage } from "./mode.ts";
import type { RunPlan, Seat } from "./plan.ts";
import type { AgentResult } from "./result.ts";

/** The first stage of a mode: every expert gets its prompts, all at once and each alone. */
export function askExperts(
  prompts: Mode["prompts"],
  correction?: (context: StageContext) => Correction,
): Stage<undefined, Answer[]> {
  return defineStage(ANSWERS, (context) => {
    const { plan, ask } = context;
    return Promise.all(plan.seats.map((seat) => ask(seat, expertPrompts(prompts, plan, seat), correction?.(context))));
  });
}

/** Exactly what a seat is asked first. */
export function expertPrompts(prompts: Mode["prompts"], plan: RunPlan, seat: Seat): string[] {
  return prompts(plan, seat).map((prompt) => withHistory(plan, prompt, seat.name));
}

export interface FittedPrompt {
  prompt: string;
  /** Each cut that was needed. */
  warnings?: string[];
}

/** Asks the chair what `fit` writes for the room that its window has, in tokens. Nothing, where that writes nothing. */
export async function askChair(
  { plan, ask, warn, promptRoom }: StageContext,
  fit: (room: number) => FittedPrompt | undefined,
  correction?: Correction,
): Promise<AgentResult | undefined> {
  const whole = fit(Number.MAX_SAFE_INTEGER);
  if (!whole) return undefined;
  const history = estimateTokens(withHistory(plan, ""));
  const fitted = fit((await promptRoom(plan.chairSeat, history + estimateTokens(whole.prompt))) - history);
  if (!fitted) return undefined;
  warn("cut", ...(fitted.warnings ?? []));
  return ask(plan.chairSeat, [withHistory(plan, fitted.prompt)], correction);
}

/** Puts the earlier turns before a prompt. An expert is shown only its own answers, and the chair its conclusions. */
export function withHistory({ thread }: RunPlan, prompt: string, expert?: string): string {
  if (thread.length === 0) return prompt;
  const turns = thread.map(({ task, answers, conclusion }) => {
    const reply = expert === undefined ? conclusion : Object.hasOwn(answers, expert) ? answers[expert] : undefined;
    return paragraphs(fence("earlier-question", task), reply && fence("your-earlier-answer", reply));
  });
  return paragraphs("This continues a conversation. So far:", ...turns, "Now comes the new question.", prompt);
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
  return seats[place]?.prompt === undefined || VENDORS.test(agent) ? `member ${place + 1}` : agent;
}

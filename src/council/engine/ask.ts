// One member's conversations on one question: its look-ups, its answer, and a second ask where that cannot be counted.

import { flatten, fromModel, fromUser, type Message } from "../../harness/conversation.ts";
import type { Failure } from "../../platform/errors.ts";
import { estimateTokens } from "../../platform/prompt.ts";
import { clip, plural } from "../../platform/text.ts";
import { type EntryOf, type Exchange, exchangeOf, type Round } from "../log.ts";
import type { Answer, SecondAsk } from "../mode.ts";
import { HOST } from "../plan.ts";
import { memberResult } from "../projection.ts";
import { type Asking, askWithRetries, attempt, currentModel, emit, reasonNotToAsk, type Turn } from "./attempts.ts";
import { readLookupRequest } from "./lookup-request.ts";
import { answerLookups, LEAST_ROUND_TOKENS, ROUND_TOKENS, resultsMessage, withLookupOffer } from "./lookups.ts";

/** A runaway reply must not push the question out of the window. */
const LONGEST_REPLY_SHOWN = 12_000;
/** A member that cannot write a request will not learn to by trying again and again. */
const MOST_MALFORMED = 2;

interface Conversation {
  asking: Asking;
  key: string;
  part: number;
  opening: Message[];
  secondAsk?: SecondAsk;
  /** Aborts when this question has no more to say in it. */
  over: AbortController;
}

/** Asks for what the member has not given yet, and saves each reply as it arrives. */
export async function askMember(asking: Asking, openings: Message[][], secondAsk?: SecondAsk): Promise<Answer> {
  const { sitting, seat, id, stage, keys } = asking;
  let failure: Failure | undefined;
  let startedAt: number | undefined;
  const conversations = keys.map((key, part): Conversation => {
    return { asking, key, part, opening: openings[part] ?? [], secondAsk, over: new AbortController() };
  });
  // A member whose replies are all stored is not shown as working.
  const onWork = (): void => {
    if (startedAt === undefined) emit(asking, { type: "member_start" });
    startedAt ??= Date.now();
  };
  const toHold = seat.model === HOST ? [] : conversations;
  for (const conversation of toHold) {
    failure = await converse(conversation, onWork).finally(() => conversation.over.abort());
    if (failure) break;
  }

  const work = startedAt === undefined ? {} : { model: currentModel(asking), duration: Date.now() - startedAt };
  sitting.record({ type: "done", ...id, stage, keys, failure, ...work });
  const result = memberResult(sitting.log, seat, id, { stage, keys, failure });
  if (startedAt !== undefined) {
    sitting.save();
    emit(asking, { type: "member_end", result });
  }
  const seen = conversations.map((conversation) => filesSeen(stored(conversation)));
  const last = conversations.at(-1);
  return { ...result, seen, messages: last ? wholeConversation(last) : [] };
}

function wholeConversation(conversation: Conversation): Message[] {
  const { rounds, answer } = stored(conversation);
  return answer === undefined ? [] : [...messagesOf(conversation, rounds), fromModel(answer)];
}

function filesSeen({ rounds }: Exchange): Record<string, string> {
  return Object.fromEntries(rounds.flatMap(({ answered }) => Object.entries(answered?.seen ?? {})));
}

/** Takes the conversation on from wherever the log has it. */
async function converse(conversation: Conversation, onWork: () => void): Promise<Failure | undefined> {
  const { asking, secondAsk } = conversation;
  let exchange = stored(conversation);
  while (exchange.answer === undefined) {
    onWork();
    const failure = await nextReply(conversation, exchange.rounds);
    if (failure) return failure;
    exchange = stored(conversation);
  }

  if (exchange.correction !== undefined) return undefined;
  const request = await secondAsk?.(exchange.answer);
  if (request === undefined || reasonNotToAsk(asking)) return undefined;
  onWork();
  const messages = await withSecondAsk(asking, messagesOf(conversation, exchange.rounds), exchange.answer, request);
  // The first answer stands if this fails, so it is neither retried nor a failure of the member.
  const second = await attempt(asking, turnOf(conversation, messages));
  if (!second.failure) keepReply(conversation, "correction", second.text);
  return undefined;
}

/** A clipped answer is not what the session holds and takes a new one, so it is clipped only if the window needs that. */
async function withSecondAsk(
  { sitting, seat }: Asking,
  before: Message[],
  answer: string,
  request: string,
): Promise<Message[]> {
  const whole = [...before, fromModel(answer), fromUser(request)];
  const size = estimateTokens(flatten(whole));
  if (size <= (await sitting.promptRoom(seat, size))) return whole;
  return [...before, shownAgain(answer), fromUser(request)];
}

/** Answers the look-ups that are open, or else asks the member and keeps what it says. */
async function nextReply(conversation: Conversation, rounds: Round[]): Promise<Failure | undefined> {
  const { asking, secondAsk } = conversation;
  const open = rounds.find(({ answered }) => !answered);
  if (open) {
    await answerRound(conversation, rounds, open.request);
    return undefined;
  }

  const reply = await askWithRetries(asking, turnOf(conversation, messagesOf(conversation, rounds)));
  if (reply.failure) return reply.failure;
  const wasOffered = Boolean(asking.seat.lookups) || rounds.length > 0;
  const isRequest = wasOffered && readLookupRequest(reply.text) !== undefined;
  if (isRequest && roundsLeft(conversation, rounds) > 0) {
    keepReply(conversation, "request", reply.text);
  } else if (isRequest && !secondAsk) {
    const message = `It still asked for look-ups after ${plural(rounds.length, "round")}, and gave no answer.`;
    return { code: "EMPTY_RESPONSE", message };
  } else {
    keepReply(conversation, "answer", reply.text);
  }
  return undefined;
}

async function answerRound(conversation: Conversation, rounds: Round[], request: string): Promise<void> {
  const { asking, key } = conversation;
  const { sitting, seat, id, stage } = asking;
  const used = estimateTokens(flatten(messagesOf(conversation, rounds)));
  const room = (await sitting.promptRoom(seat, used + ROUND_TOKENS)) - used;
  // A resume may have taken the look-ups away after the request was made.
  const answered = seat.lookups
    ? await answerLookups(readLookupRequest(request)?.lookups ?? [], sitting.snapshot, Math.min(room, ROUND_TOKENS))
    : { lookups: [], seen: {}, results: "Look-ups are turned off." };

  const malformed = rounds.filter(isMalformed).length + (answered.lookups.length === 0 ? 1 : 0);
  const canGoOn = malformed < MOST_MALFORMED && room - estimateTokens(answered.results) >= LEAST_ROUND_TOKENS;
  const left = canGoOn ? Math.max(0, (seat.lookups ?? 0) - rounds.length) : 0;
  sitting.record({ type: "lookups", ...id, stage, key, ...answered, roundsLeft: left });
  sitting.save();
  emit(asking, { type: "lookup", round: rounds.length, lookups: answered.lookups });
}

function turnOf({ asking, part, over }: Conversation, messages: Message[]): Turn {
  return { messages, part, keepUntil: asking.keepUntil ?? over.signal };
}

function messagesOf(conversation: Conversation, rounds: Round[]): Message[] {
  const { opening, asking } = conversation;
  // A small model mixes the two forms, and copies whatever it is shown of its own attempts. It starts anew.
  if (rounds.every(isMalformed) && roundsLeft(conversation, rounds) === 0) return opening;
  const messages = [...withLookupOffer(opening, asking.seat.lookups)];
  for (const [at, { request, answered }] of rounds.entries()) {
    messages.push(shownAgain(request));
    if (!answered) break;
    const left = asking.seat.lookups ? answered.roundsLeft : 0;
    messages.push(resultsMessage(at + 1, answered.results, left));
  }
  return messages;
}

function roundsLeft({ asking }: Conversation, rounds: Round[]): number {
  const offered = asking.seat.lookups ?? 0;
  return Math.min(offered, rounds.at(-1)?.answered?.roundsLeft ?? offered);
}

function isMalformed({ answered }: Round): boolean {
  return answered?.lookups.length === 0;
}

function shownAgain(reply: string): Message {
  return fromModel(clip(reply, LONGEST_REPLY_SHOWN));
}

function stored({ asking: { sitting, id, stage }, key }: Conversation): Exchange {
  return exchangeOf(sitting.log, id, stage, key);
}

function keepReply({ asking, key }: Conversation, kind: EntryOf<"reply">["kind"], text: string): void {
  const { sitting, id, stage } = asking;
  sitting.record({ type: "reply", ...id, stage, key, kind, text });
  sitting.save();
}

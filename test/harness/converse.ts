// A conversation of several messages with a seat, and what the provider must see of it.
import { expect } from "bun:test";
import { fromModel, fromUser } from "../../src/harness/conversation.ts";
import type { ModelRequest, Script } from "../support/model-server.ts";
import { cacheKeyOf, piecesOf } from "../support/wire/cache.ts";

export function converse(seat, question = {}) {
  const over = new AbortController();
  const messages = [];
  const requests: ModelRequest[] = [];
  /** A message whose reply fails is left out of the conversation. */
  async function say(text: string, script?: Script) {
    const asked = { ...question, messages: [...messages, fromUser(text)], keepUntil: over.signal };
    const reply = await seat.ask(asked, script);
    if (!reply.failure) messages.push(fromUser(text), fromModel(reply.text));
    requests.push(...reply.requests);
    return reply;
  }
  return { say, messages, requests, end: () => over.abort() };
}

/** Each of the `count` requests begins with the whole of the one before, and has its cache key. */
export function expectOneSession(requests: ModelRequest[], count: number) {
  expect(requests).toHaveLength(count);
  for (const [index, later] of requests.slice(1).entries()) {
    const before = piecesOf(requests[index]);
    expect(piecesOf(later).slice(0, before.length)).toEqual(before);
    expect(piecesOf(later).length).toBeGreaterThan(before.length);
    expect(cacheKeyOf(later)).toBe(cacheKeyOf(requests[index]));
  }
}

// Keeps a CLI's session alive between the messages of a conversation. A provider's cache matches only whole messages,
// so a conversation that is sent again as one longer prompt is paid for again in full.

import { digest } from "../platform/text.ts";
import type { Answer } from "./answer.ts";
import { flatten, fromModel, type Message } from "./conversation.ts";
import type { FlatQuestion, Question, Reply } from "./harness.ts";

/** A session that has answered, and can take one more message. */
export interface LiveSession {
  /** Stops when `answer.signal` aborts. Gives nothing if the session had died, so that no model was asked. */
  send(text: string, answer: Answer): Promise<Reply | undefined>;
  /** Called once, and never during `send`. */
  close(): Promise<void>;
}

/** With `live`, closing the session is left to the caller, also after a failure. */
export type FirstReply = Reply & { live?: LiveSession };

/**
 * Puts one prompt to a CLI in a new session, and stops it when `answer.signal` aborts.
 * It may reject, and must then leave nothing running.
 */
export type Send = (question: FlatQuestion, answer: Answer) => Promise<FirstReply>;

interface Waiting {
  /** Stands for the seat and for all that the session has seen. */
  key: string;
  live: LiveSession;
  /** Some CLIs name the model only when the session starts. */
  model?: string;
  stopWaiting(): void;
}

export class Sessions {
  private readonly waiting = new Set<Waiting>();
  private readonly closing = new Set<Promise<void>>();

  constructor(private readonly sendFirst: Send) {}

  /** Goes on in the session that has seen all but the last message. Without one, a new session gets them all. */
  async ask(question: Question, answer: Answer): Promise<Reply> {
    const { messages } = question;
    const earlier = this.take(keyOf(question, messages.slice(0, -1)));
    const next = earlier && (await this.sendNext(earlier, question, answer));
    if (next) return next;

    answer.signal.throwIfAborted();
    const { live, ...reply } = await this.sendFirst({ ...question, prompt: flatten(messages) }, answer);
    if (live) await this.keepOrEnd(live, question, answer, reply);
    return reply;
  }

  /** Call it once no question is running. */
  async close(): Promise<void> {
    for (const session of this.waiting) this.dismiss(session);
    await Promise.all(this.closing);
  }

  private async sendNext({ live, model }: Waiting, question: Question, answer: Answer): Promise<Reply | undefined> {
    answer.model = model;
    let reply: Reply | undefined;
    try {
      reply = await live.send(flatten(question.messages.slice(-1)), answer);
      return reply;
    } finally {
      await this.keepOrEnd(live, question, answer, reply);
    }
  }

  /** After a failed or cut-off turn nobody knows what the session holds, so the stored messages take its place. */
  private async keepOrEnd(live: LiveSession, question: Question, answer: Answer, reply?: Reply): Promise<void> {
    const { messages, keepUntil } = question;
    const isWhole = reply && !reply.failure && !reply.truncated && !answer.signal.aborted;
    if (!isWhole || !keepUntil || keepUntil.aborted) return this.end(live);

    const onAbort = (): void => this.dismiss(session);
    const session: Waiting = {
      key: keyOf(question, [...messages, fromModel(reply.text)]),
      live,
      model: reply.model,
      stopWaiting: () => keepUntil.removeEventListener("abort", onAbort),
    };
    keepUntil.addEventListener("abort", onAbort);
    this.waiting.add(session);
  }

  private take(key: string): Waiting | undefined {
    const session = [...this.waiting].find((each) => each.key === key);
    if (session) this.forget(session);
    return session;
  }

  private dismiss(session: Waiting): void {
    this.forget(session);
    void this.end(session.live);
  }

  private forget(session: Waiting): void {
    this.waiting.delete(session);
    session.stopWaiting();
  }

  private async end(live: LiveSession): Promise<void> {
    // A session that cannot be removed must not cost the answer.
    const closed = live.close().catch(() => {});
    this.closing.add(closed);
    await closed;
    this.closing.delete(closed);
  }
}

function keyOf({ agent, model, variant, tools, mayEdit, session }: Question, messages: Message[]): string {
  const said = messages.map(({ role, text }) => [role, text]);
  return digest(JSON.stringify([agent, model, variant, tools, mayEdit, session, said]));
}

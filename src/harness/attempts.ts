// What `Harness.ask` guarantees on every harness: it keeps to the harness's tool level, never rejects, and can be cancelled.

import { ConsiliumError, messageOf } from "../platform/errors.ts";
import { untilAborted } from "../platform/time-limit.ts";
import { Answer, ENDLESS } from "./answer.ts";
import { CANCELLED } from "./classify.ts";
import type { Harness, Listener, Question, Reply } from "./harness.ts";
import { type Send, Sessions } from "./sessions.ts";

interface Attempts {
  /** Never rejects, and resolves soon after an abort even if the CLI hangs. */
  ask: Harness["ask"];
  /** Aborts when `close` is called. */
  lifetime: AbortSignal;
  /** Cancels every question, ends every session, and resolves once the work behind them has ended. */
  close(): Promise<void>;
}

/** After an abort, how long the harness has to give its own reply, which also names the session. */
const CANCEL_MS = 250;

export function trackAttempts(send: Send, enforce: Harness["enforce"]): Attempts {
  const lifetime = new AbortController();
  const sessions = new Sessions(send);
  /** The questions that are running, each with the kept session that it holds. */
  const running = new Map<Promise<Reply>, string | undefined>();

  async function sendInTurn(question: Question, answer: Answer): Promise<Reply> {
    // A session holds one turn at a time.
    const earlier = [...running].filter(([, session]) => session && session === question.session);
    await Promise.all(earlier.map(([reply]) => reply));
    try {
      answer.signal.throwIfAborted();
      return await sessions.ask(question, answer);
    } catch (error) {
      if (answer.signal.aborted) return answer.fail(CANCELLED);
      const code = error instanceof ConsiliumError ? "SPAWN_ERROR" : "EXIT_ERROR";
      return answer.fail({ code, message: messageOf(error) });
    }
  }

  async function ask(asked: Question, listener: Listener): Promise<Reply> {
    const question = { ...asked, tools: enforce(asked.tools).tools };
    const answer = new Answer(listener, lifetime.signal);
    const sent = sendInTurn(question, answer);
    running.set(sent, question.session);
    sent.then(() => running.delete(sent));

    const reply = await untilAborted(sent, answer.signal, CANCEL_MS).catch(() => answer.fail(CANCELLED));
    return answer.isEndless ? { ...reply, text: "", failure: ENDLESS } : reply;
  }

  return {
    ask,
    lifetime: lifetime.signal,
    async close() {
      lifetime.abort();
      await Promise.all(running.keys());
      await sessions.close();
    },
  };
}

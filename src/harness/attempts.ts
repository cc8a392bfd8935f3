// What `Harness.ask` guarantees on every harness: it never rejects, it can be cancelled, and an answer has a size limit.

import { ConsiliumError, type Failure, messageOf } from "../platform/errors.ts";
import { untilAborted } from "../platform/time-limit.ts";
import { CANCELLED } from "./classify.ts";
import type { Harness, Reply } from "./harness.ts";
import type { Usage } from "./usage.ts";

interface Attempts {
  /** Never rejects, and resolves soon after an abort even if the CLI hangs. */
  ask: Harness["ask"];
  /** Resolves once the work behind every question has ended. */
  ended(): Promise<unknown>;
}

/** After an abort, how long the harness has to give its own reply, which also names the model and the session. */
const CANCEL_MS = 250;

/** In characters, far past any answer. A model that writes without end must not fill the memory. */
export const LONGEST_ANSWER = 16 * 1024 * 1024;
const ENDLESS: Failure = { code: "EXIT_ERROR", message: "The answer grew to over 16 MB and was stopped." };

export function trackAttempts(send: Harness["ask"], lifetime: AbortSignal): Attempts {
  /** What each running question can be stopped by, and the kept session that it holds. */
  const running = new Map<Promise<Reply>, { abort(): void; session?: string }>();
  lifetime.addEventListener("abort", () => {
    for (const { abort } of running.values()) abort();
  });

  return {
    ended: () => Promise.all(running.keys()),
    async ask(question, listener) {
      const controller = new AbortController();
      const { signal } = controller;
      const abort = (): void => controller.abort();
      if (lifetime.aborted || listener.signal.aborted) return { text: "", failure: CANCELLED };
      listener.signal.addEventListener("abort", abort);

      const seen: { text: string; usage?: Usage } = { text: "" };
      const isEndless = (): boolean => seen.text.length > LONGEST_ANSWER;
      const onText = (delta: string): void => {
        if (isEndless()) return;
        seen.text += delta;
        if (isEndless()) abort();
        if (!signal.aborted) listener.onText(delta);
      };
      const onUsage = (usage: Usage): void => {
        seen.usage = usage;
        if (!signal.aborted) listener.onUsage(usage);
      };

      // A session holds one turn at a time.
      const { session } = question;
      const before = [...running].filter(([, other]) => session && other.session === session).map(([reply]) => reply);
      const reply: Promise<Reply> = Promise.all(before)
        .then(() => signal.throwIfAborted())
        .then(() => send(question, { signal, onText, onUsage }))
        .catch((error: unknown): Reply => {
          const code = error instanceof ConsiliumError ? "SPAWN_ERROR" : "EXIT_ERROR";
          return { ...seen, failure: signal.aborted ? CANCELLED : { code, message: messageOf(error) } };
        })
        .finally(() => running.delete(reply));
      running.set(reply, { abort, session });

      const outcome = await untilAborted(reply, signal, CANCEL_MS).catch(() => ({ ...seen, failure: CANCELLED }));
      listener.signal.removeEventListener("abort", abort);
      return isEndless() ? { ...outcome, text: "", failure: ENDLESS } : outcome;
    },
  };
}

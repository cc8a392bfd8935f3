// From a CLI's events to a reply, and the point at which its hidden retries are cut short.

import * as v from "valibot";
import { sumUsage, totalTokens, type Usage } from "../../domain/usage.ts";
import type { Failure } from "../../platform/errors.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { type Complaint, classify, EMPTY_RESPONSE } from "../classify.ts";
import type { Listener, Reply } from "../harness.ts";
import type { CliEvent } from "./adapter.ts";

const SHORT_WAIT_MS = 2500;

/**
 * A CLI gets one quick retry of its own, since that is when it renews a token or mends a connection.
 * Left alone, each would go on for up to minutes while the council could be asking a fallback.
 */
export function mayRetry({ code, retryAfterMs }: Failure, setbacks: number): boolean {
  if (setbacks > 1 || (retryAfterMs ?? 0) > SHORT_WAIT_MS) return false;
  return code === "EXIT_ERROR" || code === "AUTH_FAILED" || (code === "RATE_LIMITED" && retryAfterMs !== undefined);
}

const Words = v.object({ message: v.pipe(v.string(), v.nonEmpty()) });

/** Codex, Pi and Copilot pass on a provider's JSON as the message. The user is shown the words in it. */
function unwrapped(complaint: Complaint): Complaint {
  const [, status = "", json = ""] = /^(\d{3}:? )?(\{.*\})$/s.exec(complaint.message) ?? [];
  const body = parseJson(json);
  const words = v.is(v.object({ error: Words }), body) ? body.error : body;
  if (!v.is(Words, words)) return complaint;
  return { ...complaint, message: status + words.message, detail: `${complaint.detail ?? ""}\n${json}` };
}

export class Answer {
  /** The CLI has said its last word, or is not worth waiting for. Later events are ignored. */
  ended = false;
  private text = "";
  /** Text from before a step or a setback. It is all that a failure has to show. */
  private earlier = "";
  private setbacks = 0;
  private setback?: Failure;
  private complaint?: Complaint;
  private readonly facts: Pick<Reply, "usage" | "model" | "truncated"> = {};

  constructor(private readonly listener: Pick<Listener, "onText" | "onUsage">) {}

  get succeeded(): boolean {
    return this.ended && !this.complaint && this.text.trim() !== "";
  }

  take(event: CliEvent): void {
    if (this.ended) return;
    switch (event.type) {
      case "delta":
        this.text += event.text;
        this.listener.onText(event.text);
        break;
      case "message":
        // After an output limit Claude Code and Copilot go on in a new message, and then name only that one.
        if (this.text.trimEnd().endsWith(event.text.trim())) break;
        if (!this.text) this.listener.onText(event.text);
        this.text = event.text;
        break;
      case "step":
        this.startOver();
        this.setbacks = 0;
        this.setback = undefined;
        break;
      case "usage":
        this.addUsage(event.usage);
        break;
      case "model":
        this.facts.model = event.model;
        break;
      case "truncated":
        this.facts.truncated = true;
        break;
      case "setback":
        this.startOver();
        this.setback = classify(unwrapped(event.complaint));
        this.ended = !mayRetry(this.setback, ++this.setbacks);
        break;
      case "end":
        this.complaint = event.complaint && unwrapped(event.complaint);
        this.ended = true;
    }
  }

  addUsage(usage: Usage | undefined): void {
    // Where the provider reports nothing, every CLI reports zeros.
    if (!totalTokens(usage)) return;
    this.facts.usage = sumUsage([this.facts.usage, usage]);
    if (this.facts.usage) this.listener.onUsage(this.facts.usage);
  }

  /** `cutOff` is the failure if the CLI never said its last word; `status` is for a last word that has none. */
  reply(cutOff: Failure, status?: number): Reply {
    if (this.succeeded) return { ...this.facts, text: this.text };
    const stated = this.complaint && classify({ ...this.complaint, status: this.complaint.status ?? status });
    const failure = this.ended ? (stated ?? this.setback ?? EMPTY_RESPONSE) : cutOff;
    return { ...this.facts, text: this.text || this.earlier, failure };
  }

  private startOver(): void {
    this.earlier = this.text || this.earlier;
    this.text = "";
  }
}

// One turn of a CLI: its events become an answer or a failure.

import * as v from "valibot";
import type { Failure } from "../../platform/errors.ts";
import { parseJson } from "../../platform/outside-json.ts";
import type { Answer } from "../answer.ts";
import { classify, type ProviderError } from "../classify.ts";
import type { Reply } from "../harness.ts";
import type { CliEvent, Evidence } from "./adapter.ts";

const SHORT_WAIT_MS = 2500;

/**
 * A CLI gets one quick retry of its own, since that is when it renews a token or reconnects.
 * Left alone, each would go on for up to minutes while the council could be asking a fallback.
 */
export function mayRetry({ code, retryAfterMs }: Failure, failedRequests: number): boolean {
  if (failedRequests > 1 || (retryAfterMs ?? 0) > SHORT_WAIT_MS) return false;
  return code === "EXIT_ERROR" || code === "AUTH_FAILED" || (code === "RATE_LIMITED" && retryAfterMs !== undefined);
}

const Words = v.object({ message: v.pipe(v.string(), v.nonEmpty()) });

/** Codex, Pi and Copilot pass on a provider's JSON as the message. The user is shown the words in it. */
function unwrapped(error: ProviderError): ProviderError {
  const [, status = "", json = ""] = /^(\d{3}:? )?(\{.*\})$/s.exec(error.message) ?? [];
  const body = parseJson(json);
  const words = v.is(v.object({ error: Words }), body) ? body.error : body;
  if (!v.is(Words, words)) return error;
  return { ...error, message: status + words.message, detail: `${error.detail ?? ""}\n${json}` };
}

/** Feeds a CLI's events to an answer, and cuts the CLI's hidden retries short. */
export class CliTurn {
  /** The CLI has sent its final event, or is not worth waiting for. Later events are ignored. */
  ended = false;
  private isRequestDone = false;
  private failedRequests = 0;
  private lastFailedRequest?: ProviderError;
  private evidence: Evidence = {};
  private error?: ProviderError;

  constructor(private readonly answer: Answer) {}

  get succeeded(): boolean {
    const lastRequestFailed = this.lastFailedRequest !== undefined && this.answer.latest.trim() === "";
    return this.ended && !this.error && !lastRequestFailed && !this.answer.isEmpty;
  }

  take(event: CliEvent): void {
    if (this.ended) return;
    const { answer } = this;
    switch (event.type) {
      case "delta":
        if (this.isRequestDone) answer.endStep();
        this.isRequestDone = false;
        answer.write(event.text);
        break;
      case "request-done":
        this.isRequestDone = true;
        break;
      case "message":
        this.takeMessage(event.text);
        break;
      case "step":
        answer.endStep();
        this.failedRequests = 0;
        this.lastFailedRequest = undefined;
        break;
      case "model":
        answer.model = event.model;
        break;
      case "truncated":
        answer.truncated = true;
        break;
      case "request-failed":
        answer.dropLatest();
        this.failedRequests++;
        this.lastFailedRequest = unwrapped(event.error);
        this.ended = !mayRetry(classify(this.lastFailedRequest), this.failedRequests);
        break;
      case "evidence":
        this.evidence = event.evidence;
        break;
      case "end":
        this.error = event.error && unwrapped(event.error);
        this.ended = true;
    }
  }

  /** `cutOff` is the failure if the CLI never sent its final event. */
  reply(cutOff: Failure, fromStderr?: Evidence): Reply {
    const { answer } = this;
    if (!this.ended) return answer.fail(cutOff);
    const error = this.error ?? (this.succeeded ? undefined : this.lastFailedRequest);
    if (!error) return answer.finish();
    const evidence = { ...this.evidence, ...fromStderr };
    const status = error.status ?? evidence.status;
    const detail = [error.detail, evidence.detail].join("\n");
    return answer.fail(classify({ ...evidence, ...error, status, detail }));
  }

  private takeMessage(text: string): void {
    const { answer } = this;
    // After an output limit Claude Code and Copilot go on in a new message, and then name only that one.
    if (answer.text.trimEnd().endsWith(text.trim())) return;
    if (answer.latest) answer.latest = text;
    else answer.write(text);
  }
}

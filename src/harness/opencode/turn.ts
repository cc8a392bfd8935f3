// Feeds the events of one question to its answer, whether they come from a server or from `opencode run`.

import type { Failure } from "../../platform/errors.ts";
import type { Answer } from "../answer.ts";
import { classify, EMPTY_RESPONSE, type ProviderError } from "../classify.ts";
import type { HarnessTools, Reply } from "../harness.ts";
import { LOCKED_AGENT, type SessionEvent } from "./api.ts";

/** OpenCode 2.2 has a model continue twice, and then fails the session. */
const CONTINUATION_FAILED = /still truncated after/i;

const NO_ANSWER_BEFORE_LIMIT: Failure = {
  code: "EMPTY_RESPONSE",
  message: "The model reached its output limit before it wrote any answer.",
};

export class OpencodeTurn {
  /** Why each step so far ended. A step is one model call. */
  private readonly finishes: string[] = [];
  private isInStep = false;

  constructor(
    readonly answer: Answer,
    private readonly tools: HarnessTools,
  ) {}

  /** Returns the reply if this event ends the answer. */
  take(event: SessionEvent): Reply | undefined {
    const { answer } = this;
    switch (event.type) {
      case "step-started":
        this.isInStep = true;
        answer.model = event.model ?? answer.model;
        return undefined;
      case "answered-by":
        answer.model = event.model;
        return undefined;
      case "text":
        this.isInStep = true;
        answer.write(event.text);
        return undefined;
      case "step-ended":
        answer.addUsage(event.usage);
        return this.endStep(event.finish);
      case "failed":
        answer.addUsage(event.usage);
        return this.fail(event.error);
      case "idle": {
        // A kept session may still be reporting the end of an earlier attempt.
        const hasStarted = this.isInStep || this.finishes.length > 0;
        return hasStarted ? this.finish() : undefined;
      }
      default:
        return undefined;
    }
  }

  finish(): Reply {
    const { answer, finishes } = this;
    if (this.isInStep) {
      return answer.fail({ code: "EXIT_ERROR", message: "OpenCode stopped before the answer was complete." });
    }
    switch (finishes.at(-1)) {
      case "content-filter":
        return answer.fail({ code: "PROVIDER_REFUSED", message: "The provider's content filter stopped the answer." });
      case "tool-calls":
        return answer.finish({
          ...EMPTY_RESPONSE,
          message: `The model called tools for ${finishes.length} steps and never answered.`,
        });
      case "length":
        return this.finishTruncated();
      default:
        return answer.finish();
    }
  }

  /** After a step that met the output limit, V2 has the model continue the same text, perhaps within a word. */
  private endStep(finish: string): Reply | undefined {
    this.isInStep = false;
    this.finishes.push(finish);
    if (finish === "tool-calls") this.answer.endStep();
    // At its step limit, OpenCode 1.19 only asks the model to stop.
    const isOverLimit = this.tools === "none" && this.finishes.length > LOCKED_AGENT.steps;
    return isOverLimit ? this.finish() : undefined;
  }

  /** If V2 fails to continue after an output limit, the text so far counts as a truncated answer, as on V1. */
  private fail(error: ProviderError): Reply {
    const failure = classify(error);
    const windowIsFull = failure.code === "CONTEXT_OVERFLOW" && this.finishes.includes("length");
    if (windowIsFull || CONTINUATION_FAILED.test(failure.message)) return this.finishTruncated();
    return this.answer.fail(failure);
  }

  private finishTruncated(): Reply {
    this.answer.truncated = true;
    return this.answer.finish(NO_ANSWER_BEFORE_LIMIT);
  }
}

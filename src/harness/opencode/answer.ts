// Builds a reply from the events of one question, on any path.

import type { ToolLevel } from "../../config/schema.ts";
import type { Failure } from "../../platform/errors.ts";
import { classify, EMPTY_RESPONSE, type ProviderError } from "../classify.ts";
import type { Listener, Question, Reply } from "../harness.ts";
import { sumUsage, type Usage } from "../usage.ts";
import type { ModelChoice, SessionEvent } from "./api.ts";
import { STEPS } from "./levels.ts";

/** Text before a tool call that is no longer than this, such as "Let me look", is not part of the answer. */
const LONGEST_NARRATION = 300;

/** OpenCode 2.2 has a model continue twice, and then fails the session. */
const CONTINUATION_FAILED = /still truncated after/i;

const NO_ANSWER_BEFORE_LIMIT: Failure = {
  code: "EMPTY_RESPONSE",
  message: "The model reached its output limit before it wrote any answer.",
};

interface Step {
  text: string;
  finish?: string;
}

export interface Answer {
  /** Returns the reply if this event ends the answer. */
  take(event: SessionEvent): Reply | undefined;
  addUsage(usage: Usage | undefined): void;
  /** What has arrived so far. */
  fail(failure: Failure): Reply;
}

export function collectAnswer(tools: ToolLevel, { onText, onUsage }: Listener): Answer {
  const steps: Step[] = [];
  let usage: Usage | undefined;
  let model: string | undefined;

  function openStep(): Step {
    const last = steps.at(-1);
    if (last && !last.finish) return last;
    const step = { text: "" };
    steps.push(step);
    return step;
  }

  function addUsage(more: Usage | undefined): void {
    usage = sumUsage([usage, more]);
    if (more && usage) onUsage(usage);
  }

  const fail = (failure: Failure): Reply => ({ text: joinSteps(steps), failure, usage, model });

  function finish(): Reply {
    const text = joinSteps(steps);
    const reason = steps.at(-1)?.finish;
    if (!reason) return fail({ code: "EXIT_ERROR", message: "OpenCode stopped before the answer was complete." });
    if (reason === "content-filter") {
      return fail({ code: "PROVIDER_REFUSED", message: "The provider's content filter stopped the answer." });
    }
    if (reason === "tool-calls" && steps.every((step) => step.text.length <= LONGEST_NARRATION)) {
      return fail({
        code: "EMPTY_RESPONSE",
        message: `The model called tools for ${steps.length} steps and never answered.`,
      });
    }
    if (!text.trim()) return fail(reason === "length" ? NO_ANSWER_BEFORE_LIMIT : EMPTY_RESPONSE);
    return { text, usage, model, ...(reason === "length" && { truncated: true }) };
  }

  /** If V2 fails to continue after an output limit, the text so far counts as a truncated answer, as on V1. */
  function failed(error: ProviderError): Reply {
    const failure = classify(error);
    const windowIsFull = failure.code === "CONTEXT_OVERFLOW" && steps.some((step) => step.finish === "length");
    if (!windowIsFull && !CONTINUATION_FAILED.test(failure.message)) return fail(failure);
    const text = joinSteps(steps);
    return text.trim() ? { text, usage, model, truncated: true } : fail(NO_ANSWER_BEFORE_LIMIT);
  }

  function take(event: SessionEvent): Reply | undefined {
    switch (event.type) {
      case "step-started":
        openStep();
        model = event.model ?? model;
        return undefined;
      case "answered-by":
        model = event.model;
        return undefined;
      case "text": {
        const step = openStep();
        const startsParagraph = !step.text && steps.at(-2)?.finish !== "length" && steps.some(({ text }) => text);
        onText(startsParagraph ? `\n\n${event.text}` : event.text);
        step.text += event.text;
        return undefined;
      }
      case "step-ended":
        openStep().finish = event.finish;
        addUsage(event.usage);
        // At its step limit, OpenCode 1.19 only asks the model to stop.
        return tools !== "agent" && steps.length > STEPS[tools] ? finish() : undefined;
      case "failed":
        addUsage(event.usage);
        return failed(event.error);
      case "idle":
        // A kept session may still be reporting the end of an earlier attempt.
        return steps.length > 0 ? finish() : undefined;
      default:
        return undefined;
    }
  }

  return { take, addUsage, fail };
}

/** V2 has a model continue where its output limit cut it off, perhaps within a word. */
function joinSteps(steps: Step[]): string {
  const isNarration = ({ text, finish }: Step): boolean => finish === "tool-calls" && text.length <= LONGEST_NARRATION;
  const spoken = steps.filter(({ text }) => text);
  return (spoken.every(isNarration) ? spoken : spoken.filter((step) => !isNarration(step)))
    .map(({ text }, index, all) => (index > 0 && all[index - 1]?.finish !== "length" ? `\n\n${text}` : text))
    .join("");
}

/** A malformed model name fails here, without asking OpenCode. */
export function chooseModel({
  model,
  variant,
}: Pick<Question, "model" | "variant">): ModelChoice | Failure | undefined {
  if (model === undefined) return undefined;
  const [, providerID, id] = /^([^\s/-][^\s/]*)\/([^\r\n#]+)$/.exec(model) ?? [];
  if (providerID && id) return { providerID, id, ...(variant && { variant }) };
  return { code: "PARSE_ERROR", message: `"${model}" is not a model of OpenCode. Write it as provider/model.` };
}

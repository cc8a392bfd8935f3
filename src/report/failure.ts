// Why a member has no answer, in the same words in every output.
import type { AgentResult } from "../domain/result.ts";
import { oneLine } from "./controls.ts";

type Failed = Pick<AgentResult, "errorCode" | "errorMessage" | "hint">;

/** The code and the provider's words. */
export function causeOf({ errorCode, errorMessage = "" }: Failed): string {
  return [errorCode, oneLine(errorMessage)].filter(Boolean).join(": ") || "No answer had come when the run was saved";
}

/** The cause as a sentence, and what to do. */
export function describeFailure(failed: Failed): string {
  return [causeOf(failed).replace(/(?<![.!?])$/, "."), failed.hint].filter(Boolean).join(" ");
}

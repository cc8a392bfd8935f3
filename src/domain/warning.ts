/** What a warning is about. Code decides on this, never on the words. */
export type WarningCode =
  | "config"
  | "input"
  | "seating"
  | "weak-council"
  | "harness"
  | "fallback"
  | "cost-unknown"
  | "cut"
  | "unreadable-answer"
  | "lookup"
  | "citation"
  | "resume"
  | "history"
  | "not-saved"
  | "hook";

export interface Warning {
  code: WarningCode;
  message: string;
}

export function warningsOf(code: WarningCode, messages: readonly (string | false | undefined)[]): Warning[] {
  return messages.flatMap((message) => (message ? [{ code, message }] : []));
}

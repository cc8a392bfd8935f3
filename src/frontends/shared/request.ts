import type { RunRequest } from "../../council/request.ts";
import type { ReviewHistory } from "../../review/history.ts";

/** A request for a run of any mode. */
export type ConsiliumRequest = RunRequest & {
  history?: ReviewHistory | false;
  fresh?: boolean;
  finding?: string;
  decide?: { options: string[]; criteria?: string };
};

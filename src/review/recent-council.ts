// The council that a review lately seated where the config names no models. To fill such seats, every agent CLI may have
// to be started. That takes seconds, which a review that turns out to need no expert should not spend.

import * as v from "valibot";
import type { Planner } from "../council/mode.ts";
import { SeatSchema } from "../council/plan.ts";
import { allSeats, draftSeating, lacksModel, type Seating } from "../council/seating/seats.ts";
import { configFingerprint } from "../harness/opencode/launch.ts";
import { type Cached, cached } from "../platform/cached.ts";
import type { ReviewRequest } from "./input.ts";

/** A login or a new default model may change who would sit, and no file that we read need show it. */
const KEPT_MS = 60 * 60 * 1000;

const SeatingSchema = v.object({ seats: v.array(SeatSchema), chairSeat: SeatSchema });

/** Nothing, where seating is quick or nothing may be remembered. */
export function recentCouncil(
  request: ReviewRequest,
  paths: string[],
  { workspace, config, tools }: Planner,
): Cached<Seating> | undefined {
  if (request.fresh || !config.runs.save || paths.length === 0) return undefined;
  const draft = draftSeating(request, { task: request.task, paths, hasRoles: true, hasChair: true }, workspace, config);
  if (!allSeats(draft).some(lacksModel)) return undefined;
  return cached(workspace.env, {
    kind: "councils",
    key: workspace.cwd,
    restsOn: [draft, config, request.preset, tools, workspace.untrusted, configFingerprint(workspace)],
    schema: SeatingSchema,
    maxAgeMs: KEPT_MS,
  });
}

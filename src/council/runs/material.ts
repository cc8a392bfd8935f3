// From a request's task and context to the brief that the experts read.

import type { Config } from "../../config/schema.ts";
import { flatten } from "../../harness/conversation.ts";
import { UsageError } from "../../platform/errors.ts";
import {
  ASSUMED_CONTEXT_WINDOW,
  estimateTokens,
  FITS_ANY_WINDOW,
  fewestTokens,
  promptRoom,
} from "../../platform/prompt.ts";
import { plural } from "../../platform/text.ts";
import { unmergedBranch } from "../../repo/branch.ts";
import type { Brief } from "../../repo/brief.ts";
import { BYTES_A_TOKEN, fitBrief, withBackground } from "../../repo/fit.ts";
import { admitTask, briefWithoutParts, type Gathered, gatherContext } from "../../repo/gather.ts";
import type { Place } from "../../repo/git.ts";
import type { ShownSizes } from "../../repo/sections.ts";
import { TagNumbers } from "../../secrets/tags.ts";
import { roomBesideLookups } from "../engine/lookups.ts";
import type { Draft, Material, Mode, Planner, ReadOptions } from "../mode.ts";
import { type RunPlan, type Seat, withoutHost } from "../plan.ts";
import { openingsOf } from "../prompts.ts";
import type { RunRequest } from "../request.ts";
import { smallestWindow } from "../seating/models.ts";
import type { SeatingScope } from "../seating/seating.ts";
import { ownOutputOf } from "./store.ts";

/** Below this a part would hold a few lines each, and the run would take hundreds of calls. */
const LEAST_ROOM = 500;

export function hasContext({ context = {} }: Pick<RunRequest, "context">): boolean {
  return context.change !== undefined || context.piped !== undefined || Boolean(context.files?.length);
}

export async function readMaterial(request: RunRequest, options: ReadOptions, planner: Planner): Promise<Material> {
  const { workspace, config, signal } = planner;
  const { cwd, env, untrusted } = workspace;
  const { context = {}, confined } = request;
  // A follow-up's thread holds the tags of the run before it.
  const tagNumbers = new TagNumbers(request.previous?.run.plan.brief.lastTag);
  const place = { cwd, env, signal, tagNumbers };
  const isTyped = request.task.trim() !== "";
  const defaultTask = hasContext(request) && !request.previous ? options.defaultTask : undefined;
  if (!isTyped && !defaultTask) throw new UsageError(`The task is empty. Give one, as in: ${options.example}`);

  const typed = await admitTask(request.task, place);
  planner.warn("input", ...typed.warnings);
  if (typed.masked > 0) {
    planner.warn("input", `${plural(typed.masked, "possible secret")} in the task will be sent masked.`);
  }
  if (!hasContext(request)) {
    if (!context.paths?.length && !context.exclude?.length) {
      return { task: typed.text, brief: { parts: [], skipped: [], lastTag: tagNumbers.last } };
    }
    throw new UsageError("--path and --exclude narrow a change, and none is named. Add --diff, --staged or --branch.");
  }

  const ownOutput = ownOutputOf({ config, cwd, env });
  const { reviewRules, checkSize } = options;
  const gathered = await gatherContext(context, { ...place, untrusted, confined, ownOutput, reviewRules, checkSize });
  const task = isTyped || !defaultTask ? typed.text : defaultTask(subjectOf(gathered));
  const material = { task, gathered, brief: briefWithoutParts(gathered) };
  if (!gathered.isEmpty) return material;
  const isClean = context.change?.kind === "uncommitted" && gathered.skipped.length === 0;
  return { ...material, empty: { advice: isClean ? await adviseBranch(place, request) : undefined } };
}

/** The name of the change, if that is all there is. */
function subjectOf({ attached, piped, change }: Gathered): string | undefined {
  return attached.length > 0 || piped ? undefined : change?.label;
}

async function adviseBranch(place: Place, { confined }: RunRequest): Promise<string | undefined> {
  const base = await unmergedBranch(place);
  if (!base) return undefined;
  const how = confined ? 'set "branch" to true' : "add --branch";
  return `This branch has ${plural(base.ahead, "commit")} that ${base.ref} lacks. To review the branch, ${how}.`;
}

/** Splits the context to fit the smallest window on the council. Refuses past `maxCalls`. */
export async function splitBrief(
  mode: Mode,
  plan: RunPlan,
  { material: { gathered }, unsent = [] }: Draft<unknown, unknown>,
  scope: SeatingScope,
): Promise<Brief> {
  const { config } = scope;
  const seats = withoutHost(plan.seats);
  if (seats.length === 0) {
    // No expert is asked, but a remembered finding may still be checked.
    const room = promptRoom(config.contextWindow ?? ASSUMED_CONTEXT_WINDOW);
    return gathered ? withBackground(plan.brief, gathered, room) : plan.brief;
  }
  // The brief has no parts yet, so these hold all but the context.
  const prompts = seats.flatMap((seat) => openingsOf(mode, plan, seat).map(flatten));
  const framing = Math.max(...prompts.map(estimateTokens));
  if (!gathered && framing <= FITS_ANY_WINDOW && config.contextWindow === undefined) return plan.brief;

  const window = config.contextWindow ?? (await smallestWindow(seats, scope));
  const least = Math.max(...prompts.map(fewestTokens));
  if (least > window) {
    throw new UsageError(
      `The task takes about ${plural(least, "token")}, and the smallest window on the council is ${plural(window, "token")}. ` +
        'Shorten it, attach long text with --file so that it is split, or choose larger models. "contextWindow" in the config corrects the window.',
    );
  }
  if (!gathered) return plan.brief;
  const room = roomOf(window, seats) - framing;
  if (room < LEAST_ROOM) {
    throw new UsageError(
      `A window of ${plural(window, "token")} leaves no room for context beside the task. Shorten it, or choose larger models.`,
    );
  }

  const { skipped } = plan.brief;
  const fitted = fitBrief({ ...gathered, skipped: [...skipped, ...unsent] }, room);
  const { parts } = fitted;
  if (isTooMany(parts.length, seats, config)) {
    const tokens = parts.reduce((sum, part) => sum + framing + estimateTokens(part.text), 0);
    throw tooManyCalls({ parts: parts.length, tokens }, seats, config);
  }
  return { ...fitted, skipped };
}

/** Refuses early what `splitBrief` would. It leaves out the instructions, so it errs on the side of going on. */
export async function assertMayFit({ sizes, read }: ShownSizes, seated: Seat[], scope: SeatingScope): Promise<void> {
  const { config } = scope;
  const seats = withoutHost(seated);
  if (seats.length === 0) return;
  const room = roomOf(config.contextWindow ?? (await smallestWindow(seats, scope)), seats);
  if (room < LEAST_ROOM) return;
  const tokensOf = (key: "least" | "likely"): number =>
    Math.ceil(sizes.reduce((sum, size) => sum + size[key], 0) / BYTES_A_TOKEN);
  if (!isTooMany(Math.ceil(tokensOf("least") / room), seats, config)) return;
  const tokens = tokensOf("likely");
  throw tooManyCalls({ parts: Math.ceil(tokens / room), tokens, isEstimate: true, read }, seats, config);
}

/** In tokens, for the instructions and one part. */
function roomOf(window: number, seats: Seat[]): number {
  return Math.min(...seats.map((seat) => roomBesideLookups(promptRoom(window), seat)));
}

function isTooMany(parts: number, seats: Seat[], { maxCalls }: Config): boolean {
  return parts > 1 && parts * seats.length > maxCalls;
}

/** `parts` and `tokens` are those of one expert. */
interface Need extends Pick<ShownSizes, "read"> {
  parts: number;
  tokens: number;
  isEstimate?: boolean;
}

function tooManyCalls(
  { parts, tokens, isEstimate, read }: Need,
  { length: experts }: Seat[],
  { maxCalls }: Config,
): UsageError {
  const calls = isEstimate ? `some ${parts * experts} calls or more` : `${parts * experts} calls`;
  const extent = read ? ` for the first ${plural(read.files, "file")} of ${read.of.toLocaleString("en-US")}` : "";
  return new UsageError(
    `This needs ${calls}${extent} (${parts} parts for each of ${plural(experts, "expert")}, ` +
      `about ${plural(tokens * experts, "token")}), and the limit is ${maxCalls}. Send less, list files in .consiliumignore, or raise "maxCalls".`,
  );
}

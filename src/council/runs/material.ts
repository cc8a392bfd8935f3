// From a request's task and context to the brief that the experts read.

import type { Config } from "../../config/schema.ts";
import { bullets, paragraph } from "../../document/blocks.ts";
import { toMarkdown } from "../../document/markdown.ts";
import { UsageError } from "../../platform/errors.ts";
import { estimateTokens, FITS_ANY_WINDOW, fewestTokens, promptRoom } from "../../platform/prompt.ts";
import { plural } from "../../platform/quantities.ts";
import type { Brief } from "../../repo/brief.ts";
import type { Gathered } from "../../repo/gather.ts";
import type { Place } from "../../repo/program.ts";
import { roomBesideLookups } from "../engine/lookups.ts";
import type { Mode } from "../mode.ts";
import type { RunPlan } from "../plan.ts";
import { HOST } from "../plan.ts";
import { expertPrompts } from "../prompts.ts";
import type { RunRequest } from "../request.ts";
import type { ModelLookup } from "../seating/models.ts";
import { smallestWindow } from "../seating/models.ts";
import type { Workspace } from "../workspace.ts";
import { ownOutputOf } from "./store.ts";

/** Below this a part would hold a few lines each, and the run would take hundreds of calls. */
const LEAST_ROOM = 500;

export interface Input {
  /** Masked. */
  task: string;
  /** Changed and attached files. */
  paths: string[];
  warnings: string[];
  gathered?: Gathered;
  /** All but its parts, which are yet to be made of `gathered`. A stored run's is whole, and is sent again as it is. */
  brief: Brief;
  /** Set, as Markdown, when a change was asked for and there is none. */
  nothingToRead?: string;
}

export function emptyTask({ example = 'consilium "Design a rate limiter"' }: Mode): UsageError {
  return new UsageError(`The task is empty. Give one, as in: ${example}`);
}

export async function readInput(
  mode: Mode,
  workspace: Workspace,
  config: Config,
  request: RunRequest,
  signal: AbortSignal,
): Promise<Input> {
  const { previous, context = {} } = request;
  if (previous && previous.use !== "follow-up") {
    const { task, brief } = previous.run;
    return { task, brief, paths: [], warnings: [] };
  }
  const hasContext = context.change !== undefined || context.piped !== undefined || Boolean(context.files?.length);
  const typed = request.task.trim() ? request.task : !previous && mode.defaultTask?.(request);
  if (!typed) throw emptyTask(mode);

  const { admitTask, briefWithoutParts, gatherContext } = await import("../../repo/gather.ts");
  const { cwd, env, untrusted } = workspace;
  const { text: task, masked, warnings } = await admitTask(typed, { cwd, env, signal });
  if (masked > 0) warnings.push(`${plural(masked, "secret")} in the task will be sent masked.`);
  if (!hasContext && (context.paths?.length || context.exclude?.length)) {
    throw new UsageError("--path and --exclude narrow a change, and none is named. Add --diff, --staged or --branch.");
  }
  if (!hasContext) return { task, paths: [], warnings, brief: { parts: [], skipped: [] } };

  const ownOutput = ownOutputOf({ config, cwd, env });
  const reviewRules = request.review && (config.review?.rules ?? []);
  const options = { cwd, env, signal, untrusted, confined: request.confined, ownOutput, reviewRules };
  const gathered = await gatherContext(context, options);
  if (request.review && context.change?.kind === "uncommitted" && request.task.trim()) {
    const { mistakenFocus } = await import("../../repo/mistaken-focus.ts");
    const warning = await mistakenFocus(task, { cwd, env, signal });
    if (warning) warnings.push(warning);
  }
  const isClean = context.change?.kind === "uncommitted" && gathered.isEmpty && gathered.skipped.length === 0;
  const advice = isClean ? await adviseBranch({ cwd, env, signal }, request) : undefined;
  return {
    task: request.task.trim()
      ? task
      : (mode.defaultTask?.(
          request,
          gathered.attached.length > 0 || gathered.piped ? undefined : gathered.change?.label,
        ) ?? task),
    paths: gathered.paths,
    warnings,
    gathered,
    nothingToRead: gathered.isEmpty ? describeEmpty(gathered, advice) : undefined,
    brief: briefWithoutParts(gathered),
  };
}

async function adviseBranch(place: Place, { confined }: RunRequest): Promise<string | undefined> {
  const base = await (await import("../../repo/branch.ts")).unmergedBranch(place);
  const how = confined ? 'set "branch" to true' : "add --branch";
  return (
    base && `This branch has ${plural(base.ahead, "commit")} that ${base.ref} lacks. To review the branch, ${how}.`
  );
}

function describeEmpty({ change, skipped }: Gathered, advice?: string): string {
  const what = `no changes${skipped.length > 0 ? " that a model could read" : ""}${change ? ` (${change.label})` : ""}`;
  return toMarkdown([
    paragraph(`Nothing to review: ${what}. No model was called.`),
    ...(advice ? [paragraph(advice)] : []),
    ...bullets(skipped.map(({ file, reason }) => [`Skipped ${file}: ${reason}`])),
  ]);
}

/** Splits the context to fit the smallest window on the council. Refuses past `maxCalls`. */
export async function splitBrief(
  mode: Mode,
  plan: RunPlan,
  { gathered }: Input,
  config: Config,
  lookup: ModelLookup,
): Promise<Brief> {
  const seats = plan.seats.filter((seat) => seat.model !== HOST);
  if (seats.length === 0) return plan.brief;
  const prompts = seats.flatMap((seat) => expertPrompts(mode.prompts, plan, seat));
  const framing = Math.max(...prompts.map(estimateTokens));
  if (!gathered && framing <= FITS_ANY_WINDOW && config.contextWindow === undefined) return plan.brief;
  const window = config.contextWindow ?? (await smallestWindow(seats, lookup));
  const least = Math.max(...prompts.map(fewestTokens));
  if (least > window) {
    throw new UsageError(
      `The task takes about ${plural(least, "token")}, and the smallest window on the council is ${plural(window, "token")}. ` +
        'Shorten it, attach long text with --file so that it is split, or choose larger models. "contextWindow" in the config corrects the window.',
    );
  }
  if (!gathered) return plan.brief;
  const room = Math.min(...seats.map((seat) => roomBesideLookups(promptRoom(window), seat))) - framing;
  if (room < LEAST_ROOM) {
    throw new UsageError(
      `A window of ${plural(window, "token")} leaves no room for context beside the task. Shorten it, or choose larger models.`,
    );
  }

  const { fitBrief } = await import("../../repo/fit.ts");
  const { recalled, skipped } = plan.brief;
  const unchanged = (recalled?.reused ?? []).map((file) => ({ file, reason: "reviewed before, and unchanged since" }));
  const fitted = { ...fitBrief({ ...gathered, skipped: [...skipped, ...unchanged] }, room), skipped, recalled };
  const { parts } = fitted;
  if (parts.length > 1 && parts.length * seats.length > config.maxCalls) {
    const tokens = seats.length * parts.reduce((sum, part) => sum + framing + estimateTokens(part.text), 0);
    throw new UsageError(
      `This needs ${parts.length * seats.length} calls (${parts.length} parts for each of ${plural(seats.length, "expert")}, ` +
        `about ${plural(tokens, "token")}), and the limit is ${config.maxCalls}. Send less, list files in .consiliumignore, or raise "maxCalls".`,
    );
  }
  return fitted;
}

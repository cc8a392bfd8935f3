// From a request's task and context to the brief that the experts read.
import type { Config } from "../config/schema.ts";
import type { Workspace } from "../config/workspace.ts";
import type { Gathered } from "../context/gather.ts";
import { ownOutputOf } from "../context/own-output.ts";
import type { Brief } from "../core/brief.ts";
import { UsageError } from "../core/errors.ts";
import { HOST, type Run } from "../core/run.ts";
import { estimateTokens, promptRoom } from "../core/tokens.ts";
import { bullets, paragraph } from "../report/markup/document.ts";
import { toMarkdown } from "../report/markup/markdown.ts";
import { plural } from "../report/quantities.ts";
import { promptsFor } from "./experts.ts";
import { type ModelLookup, smallestWindow } from "./models.ts";
import type { Request } from "./request.ts";

/** It is also the title of the reports, so it names the change. */
const defaultTask = (what = "this"): string => `Review ${what} for bugs and security problems.`;

/** Below this a part would hold a few lines each, and the run would take hundreds of calls. */
const LEAST_ROOM = 500;

export interface Input {
  /** Masked. */
  task: string;
  /** Changed and attached files. */
  paths: string[];
  warnings: string[];
  gathered?: Gathered;
  /** A stored run's, to be sent again as it is. */
  brief?: Brief;
  /** Set, as Markdown, when a change was asked for and there is none. */
  nothingToRead?: string;
}

export async function readInput(
  workspace: Workspace,
  config: Config,
  request: Request,
  signal: AbortSignal,
): Promise<Input> {
  const { earlier, context = {} } = request;
  if (earlier && earlier.use !== "follow-up") {
    const { task, brief } = earlier.run;
    return { task, brief, paths: [], warnings: [] };
  }
  const hasContext = context.change !== undefined || context.piped !== undefined || Boolean(context.files?.length);
  const mayOmitTask = request.mode === "review" || (request.mode === "advise" && hasContext && !earlier);
  const typed = request.task.trim() ? request.task : mayOmitTask ? defaultTask() : "";
  if (!typed) throw new UsageError('The task is empty. Give one, as in: consilium "Design a rate limiter"');

  const { admitTask, gatherContext } = await import("../context/gather.ts");
  const { cwd, env, untrusted } = workspace;
  const { text: task, masked, warnings } = await admitTask(typed, { cwd, env, signal });
  if (masked > 0) warnings.push(`${plural(masked, "secret")} in the task will be sent masked.`);
  if (!hasContext) return { task, paths: [], warnings };

  const ownOutput = ownOutputOf({ config, cwd, env });
  const gathered = await gatherContext(context, { cwd, env, signal, untrusted, confined: request.confined, ownOutput });
  if (request.mode === "review" && context.change?.kind === "uncommitted" && request.task.trim()) {
    const { mistakenFocus } = await import("../context/mistaken-focus.ts");
    const warning = await mistakenFocus(task, { cwd, env, signal });
    if (warning) warnings.push(warning);
  }
  return {
    task: request.task.trim()
      ? task
      : defaultTask(gathered.attached.length > 0 || gathered.piped ? undefined : gathered.change?.label),
    paths: gathered.paths,
    warnings,
    gathered,
    nothingToRead: gathered.isEmpty ? describeEmpty(gathered) : undefined,
  };
}

function describeEmpty({ change, skipped }: Gathered): string {
  const what = `no changes${skipped.length > 0 ? " that a model could read" : ""}${change ? ` (${change.label})` : ""}`;
  return toMarkdown([
    paragraph(`Nothing to review: ${what}. No model was called.`),
    ...bullets(skipped.map(({ file, reason }) => [`Skipped ${file}: ${reason}`])),
  ]);
}

/** Splits the context to fit the smallest window on the council. Refuses past `maxCalls`. */
export async function briefFor(
  run: Run,
  { brief, gathered }: Input,
  config: Config,
  lookup: ModelLookup,
): Promise<Brief> {
  if (!gathered) return brief ?? run.brief;
  assertCanAgree(run);
  const seats = run.seats.filter((seat) => seat.model !== HOST);
  const window = config.contextWindow ?? (await smallestWindow(seats, lookup));
  const framing = Math.max(...seats.flatMap((seat) => promptsFor(run, seat)).map(estimateTokens));
  const room = promptRoom(window) - framing;
  if (room < LEAST_ROOM) {
    throw new UsageError(
      `A window of ${plural(window, "token")} leaves no room for context beside the task. Shorten it, or choose larger models.`,
    );
  }

  const { fitBrief } = await import("../context/fit.ts");
  const fitted = fitBrief(gathered, room);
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

/** Otherwise every expert would be paid for a review that can only be inconclusive. */
function assertCanAgree({ settings, seats }: Run): void {
  const needed = settings.review?.minAgree ?? 0;
  if (needed <= seats.length) return;
  throw new UsageError(
    `${needed} experts must agree, but the council has ${seats.length}. Seat more, or lower --min-agree ("review.minAgree" in the config).`,
  );
}

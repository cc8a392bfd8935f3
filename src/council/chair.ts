import type { Config } from "../config/schema.ts";
import { type Failure, messageOf } from "../core/errors.ts";
import { partsOf } from "../core/result.ts";
import type { Run } from "../core/run.ts";
import { estimateTokens, promptRoom } from "../core/tokens.ts";
import { withHistory } from "./earlier.ts";
import { hintFor } from "./hints.ts";
import { askMember } from "./member.ts";
import { smallestWindow } from "./models.ts";
import { MODES } from "./modes/index.ts";
import type { ChairPrompt } from "./modes/mode.ts";
import { type Sitting, storedId, warn } from "./sitting.ts";
import { Stop } from "./stop.ts";

/** A prompt this short fits any model, so its window need not be looked up. */
const FITS_ANY_WINDOW = 3000;

export async function askChair(sitting: Sitting): Promise<void> {
  const { run } = sitting;
  const seat = run.chairSeat;
  // A resumed run may have new answers, so the chair starts afresh; what it has cost stays on its account.
  const { attempts, usage, duration } = run.chair;
  run.chair = { agent: seat.name, text: "", success: false, attempts, usage, duration };

  const stop = new Stop(sitting.signal);
  try {
    const anyAnswer = run.experts.some((expert) => partsOf(expert).length > 0);
    const fitted = anyAnswer ? await fittedPrompt(sitting) : undefined;
    if (fitted) {
      warn(sitting, ...(fitted.warnings ?? []));
      await askMember(
        { sitting, seat, role: "chair", result: run.chair, stop },
        [withHistory(run, fitted.prompt)],
        (prompt, answer) => MODES[run.mode].chairCorrection?.(run, prompt, answer),
      );
    } else if (anyAnswer || !MODES[run.mode].chairPrompt) {
      Object.assign(run.chair, { success: true, skipped: true });
    } else {
      const failure: Failure = stop.why ?? {
        code: "EXIT_ERROR",
        message: "No expert answered, so the chair was not asked.",
      };
      const hint = stop.why && hintFor(seat.model, failure, storedId(sitting));
      Object.assign(run.chair, { errorCode: failure.code, errorMessage: failure.message, hint });
    }
  } finally {
    stop.release();
  }
}

/** What a program's `promptTemplate` writes. Its fault is only reported, since the answers have been paid for. */
export function ownChairPrompt(run: Run, { chair }: Config, onFault: (warning: string) => void): string | undefined {
  if (!chair.promptTemplate || run.mode !== "advise") return undefined;
  try {
    const prompt: unknown = chair.promptTemplate(run.task, run.experts);
    if (typeof prompt === "string" && prompt.trim()) return prompt;
    throw new Error("it must return text, and cannot be async");
  } catch (error) {
    onFault(`chair.promptTemplate failed, so the chair gets its usual prompt: ${messageOf(error)}`);
    return undefined;
  }
}

async function fittedPrompt(sitting: Sitting): Promise<ChairPrompt | undefined> {
  const { run, config, harnesses, signal } = sitting;
  const own = ownChairPrompt(run, config, (warning) => warn(sitting, warning));
  if (own !== undefined) return { prompt: own };
  const { chairPrompt } = MODES[run.mode];
  const whole = chairPrompt?.(run, Number.MAX_SAFE_INTEGER);
  if (whole === undefined) return undefined;
  const history = estimateTokens(withHistory(run, ""));
  if (config.contextWindow === undefined && history + estimateTokens(whole.prompt) <= FITS_ANY_WINDOW) return whole;
  const window =
    config.contextWindow ?? (await smallestWindow([run.chairSeat], { harnesses, signal, tools: run.settings.tools }));
  return chairPrompt?.(run, promptRoom(window) - history);
}

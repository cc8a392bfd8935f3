// Runs a mode's stages in order, and bounds what they ask: concurrency, the deadline and the quorum.

import pLimit from "p-limit";
import { FITS_ANY_WINDOW, promptRoom } from "../../platform/prompt.ts";
import { formatDuration } from "../../platform/quantities.ts";
import { digest } from "../../platform/text.ts";
import { TimeLimit } from "../../platform/time-limit.ts";
import { openSnapshot } from "../../repo/snapshot.ts";
import type { Conclusion, Mode, Stage, StageContext } from "../mode.ts";
import { ANSWERS } from "../mode.ts";
import type { RunPlan, Seat } from "../plan.ts";
import { warningsOf } from "../result.ts";
import { smallestWindow } from "../seating/models.ts";
import { askMember } from "./ask.ts";
import { abortReason, type ExecuteOptions, type RunContext } from "./attempts.ts";
import { memberResult } from "./result.ts";
import type { RunState } from "./state.ts";

/** Fills in `state`. A member's failure or a cancellation is in the state; neither rejects. */
export async function executeStages(
  mode: Mode,
  plan: RunPlan,
  state: RunState,
  options: ExecuteOptions,
): Promise<void> {
  const startedAt = Date.now() - state.totalTime;
  const save = (): void => {
    state.totalTime = Date.now() - startedAt;
    options.save();
  };
  const { config, env, harnesses, signal } = options;
  const windows = new Map<Seat, number | Promise<number>>();
  const run: RunContext = {
    ...options,
    plan,
    mayEdit: mode.mayEdit,
    state,
    save,
    models: new Map(),
    liveUsage: new Map(),
    failures: [],
    wasCancelled: false,
    snapshot: openSnapshot(plan.brief, { cwd: plan.cwd, env, untrusted: plan.settings.untrusted }),
    async promptRoom(seat, wanted) {
      if (config.contextWindow === undefined && wanted <= FITS_ANY_WINDOW) return FITS_ANY_WINDOW;
      const window =
        windows.get(seat) ??
        config.contextWindow ??
        smallestWindow([seat], { harnesses, signal, tools: plan.settings.tools });
      windows.set(seat, window);
      return promptRoom(await window);
    },
  };

  let value: unknown;
  for (const stage of mode.stages) value = await executeStage(run, stage, value);
  // `defineMode` has checked that each stage takes what the last gave, and that they end in a conclusion.
  const conclusion = value as Conclusion;

  const isUnanswered =
    state.experts.length > 0 && state.experts.every(({ replies }) => replies.every(({ text }) => !text));
  if (mode.hasChair && isUnanswered && !state.chair.answer) {
    const failure = abortReason(options.signal) ?? {
      code: "EXIT_ERROR",
      message: "No expert answered, so the chair was not asked.",
    };
    state.chair.answer = { stage: "", keys: [], failure };
  }
  if (!conclusion.text && state.earlierText) {
    const message = "The chair did not answer this time, so the plan is the one from before the run was resumed.";
    state.warnings.push({ code: "resume", message });
  }
  state.outcome = { ...conclusion, cancelled: options.signal.aborted && run.wasCancelled };
  save();
}

async function executeStage(run: RunContext, stage: Stage<never, unknown>, input: unknown): Promise<unknown> {
  const { plan, state, config, env, signal, snapshot } = run;
  const { deadline, quorum = Number.POSITIVE_INFINITY } = plan.settings;
  const isAnswers = stage.name === ANSWERS;
  const startedAt = Date.now();

  // The chair is not bound by it: the deadline is there to get a conclusion from the answers that have come.
  const expertLimit = new TimeLimit(signal);
  if (deadline !== undefined) {
    expertLimit.abortAfter(deadline, {
      code: "DEADLINE",
      message: `No answer by the deadline of ${formatDuration(deadline)}.`,
    });
  }
  const hasQuorum = (): boolean =>
    state.experts.filter((each) => memberResult(each, each.answer).success).length >= quorum;
  // A run that is resumed with its quorum already met is resumed for the sake of the others.
  const stopsAtQuorum = isAnswers && !hasQuorum();
  const inTurn = pLimit(config.retry.maxConcurrency);
  const timesAsked = new Map<string, number>();

  /** Answers are known by their part, so that those of an earlier release still count. Any other reply by its prompt. */
  function keyOf(seat: Seat, prompt: string): string {
    const key = digest(`${seat.name}\n${prompt}`, 16);
    timesAsked.set(key, (timesAsked.get(key) ?? 0) + 1);
    return `${key}-${timesAsked.get(key)}`;
  }

  const context: StageContext = {
    plan,
    config,
    env,
    signal,
    warn: (code, ...messages) => void state.warnings.push(...warningsOf(code, messages)),
    snapshot,
    promptRoom: run.promptRoom,
    async ask(seat, prompts, correction) {
      const member = seat === plan.chairSeat ? state.chair : state.experts.find((each) => each.seat === seat);
      if (!member) throw new Error(`${seat.name} is not a seat of this plan.`);
      const isChair = member === state.chair;
      const question = {
        stage: stage.name,
        keys: prompts.map((prompt, part) => (isAnswers ? `${part}` : keyOf(seat, prompt))),
      };
      if (isAnswers || isChair) member.answer = question;
      const result = await inTurn(() =>
        askMember({ run, member, question, signal: isChair ? signal : expertLimit.signal }, prompts, correction),
      );
      if (stopsAtQuorum && hasQuorum()) {
        expertLimit.abortAfter(config.quorumGrace, {
          code: "DEADLINE",
          message: `The quorum of ${quorum} was reached without it.`,
        });
      }
      return result;
    },
  };

  try {
    return await stage.run(context, input as never);
  } finally {
    expertLimit.release();
    if (isAnswers) state.parallelTime += Date.now() - startedAt;
  }
}

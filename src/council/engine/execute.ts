// Runs a mode, and bounds what it asks: concurrency, the deadline and the quorum.

import pLimit from "p-limit";
import { flatten, type Message } from "../../harness/conversation.ts";
import { FITS_ANY_WINDOW, promptRoom } from "../../platform/prompt.ts";
import { digest, formatDuration } from "../../platform/text.ts";
import { openSnapshot } from "../../repo/snapshot.ts";
import { ANSWERS, type Conclusion, entriesOf, FIRST_ANSWER, lastSitting, type NewEntry } from "../log.ts";
import type { Answer, Council, Mode, SecondAsk } from "../mode.ts";
import { harnessTools, type Seat } from "../plan.ts";
import { openPriceList } from "../pricing.ts";
import { answerKeys, expertResult } from "../projection.ts";
import { openingsOf } from "../prompts.ts";
import { warningsOf } from "../result.ts";
import { smallestWindow } from "../seating/models.ts";
import { askMember } from "./ask.ts";
import { abortReason, type Sitting } from "./attempts.ts";

export type ExecuteOptions = Pick<Sitting, "plan" | "log" | "config" | "harnesses" | "save" | "onEvent"> &
  Pick<Council, "env" | "signal">;

export interface Executed {
  outcome: Conclusion;
  /** The signal cost some member a reply. */
  wasCancelled: boolean;
  /** Of work on the run, over all its sittings. */
  elapsed: number;
}

/** Adds to `options.log`. A member's failure or a cancellation is in the log; neither rejects. */
export async function execute(mode: Mode, options: ExecuteOptions): Promise<Executed> {
  const { plan, log, signal } = options;
  const startedAt = Date.now() - (log.at(-1)?.elapsed ?? 0);
  const sitting = openSitting(mode, options, (entry) => log.push({ ...entry, elapsed: Date.now() - startedAt }));
  const timers: NodeJS.Timeout[] = [];
  const abortAfter: AbortAfter = (ms, controller, message) => {
    timers.push(setTimeout(() => controller.abort({ code: "DEADLINE", message }), ms));
  };

  let outcome: Conclusion;
  try {
    outcome = await mode.run(convene(mode, sitting, options, abortAfter));
  } finally {
    for (const timer of timers) clearTimeout(timer);
    sitting.prices.close();
    sitting.over.abort();
  }

  const hasAnswer = entriesOf(log, "reply").some(({ kind }) => kind === "answer");
  const wasChairAsked = entriesOf(lastSitting(log), "done").some(({ role }) => role === "chair");
  if (plan.hasChair && plan.seats.length > 0 && !hasAnswer && !wasChairAsked) {
    const message = "No expert answered, so the chair was not asked.";
    const failure = abortReason(signal) ?? { code: "EXIT_ERROR", message };
    sitting.record({ type: "done", role: "chair", seat: plan.chairSeat.name, stage: "", keys: [], failure });
  }
  return { outcome, wasCancelled: signal.aborted && sitting.wasCancelled, elapsed: Date.now() - startedAt };
}

type AbortAfter = (ms: number, controller: AbortController, message: string) => void;

function openSitting(mode: Mode, options: ExecuteOptions, record: (entry: NewEntry) => void): Sitting {
  const { plan, config, env, harnesses, signal } = options;
  const windows = new Map<Seat, Promise<number>>();
  function windowOf(seat: Seat): Promise<number> {
    const tools = harnessTools(plan.settings.tools);
    const window = windows.get(seat) ?? smallestWindow([seat], { harnesses, signal, tools });
    windows.set(seat, window);
    return window;
  }
  return {
    ...options,
    mayEdit: mode.mayEdit,
    snapshot: openSnapshot(plan.brief, { cwd: plan.cwd, env, untrusted: plan.settings.untrusted }, plan.pin),
    prices: openPriceList(plan, options),
    models: new Map(),
    liveUsage: new Map(),
    failures: [],
    wasCancelled: false,
    over: new AbortController(),
    record,
    warn(code, ...messages) {
      for (const warning of warningsOf(code, messages)) record({ type: "warning", ...warning });
    },
    async promptRoom(seat, wanted) {
      if (config.contextWindow !== undefined) return promptRoom(config.contextWindow);
      return wanted <= FITS_ANY_WINDOW ? FITS_ANY_WINDOW : promptRoom(await windowOf(seat));
    },
  };
}

function convene(mode: Mode, sitting: Sitting, { env, signal }: ExecuteOptions, abortAfter: AbortAfter): Council {
  const { plan, log, config, snapshot, warn } = sitting;
  const { deadline, quorum = Number.POSITIVE_INFINITY } = plan.settings;
  const inTurn = pLimit(config.retry.maxConcurrency);

  // The conclusion is not bound by it: the deadline is there to get one from the answers that have come.
  const overtime = new AbortController();
  if (deadline !== undefined) {
    abortAfter(deadline, overtime, `No answer by the deadline of ${formatDuration(deadline)}.`);
  }
  const untilDeadline = AbortSignal.any([signal, overtime.signal]);

  function askExperts(secondAsk?: SecondAsk): Promise<Answer[]> {
    const hasQuorum = (): boolean =>
      plan.seats.filter((seat) => expertResult(plan, log, seat).success).length >= quorum;
    // A run that is resumed with its quorum already met is resumed for the sake of the others.
    const stopsAtQuorum = !hasQuorum();
    const notNeeded = new AbortController();
    const untilQuorum = AbortSignal.any([untilDeadline, notNeeded.signal]);
    const answers = plan.seats.map(async (seat) => {
      const id = { role: "expert", seat: seat.name } as const;
      const asking = { sitting, seat, id, stage: ANSWERS, keys: answerKeys(plan, seat), signal: untilQuorum };
      const answer = await inTurn(askMember, asking, openingsOf(mode, plan, seat), secondAsk);
      if (stopsAtQuorum && hasQuorum()) {
        abortAfter(config.quorumGrace, notNeeded, `The quorum of ${quorum} was reached without it.`);
      }
      return answer;
    });
    return Promise.all(answers);
  }

  function ask(seat: Seat, stage: string, messages: Message[], secondAsk?: SecondAsk): Promise<Answer> {
    const isChair = seat === plan.chairSeat;
    const id = { role: isChair ? "chair" : "expert", seat: seat.name } as const;
    // A stored reply counts only for the very same question.
    const keys = [digest(`${seat.name}\n${flatten(messages)}`, 16)];
    // The chair revises its first answer in the same conversation, once the experts have answered.
    const keepUntil = stage === FIRST_ANSWER ? sitting.over.signal : undefined;
    const concludes = isChair && stage !== FIRST_ANSWER;
    const asking = { sitting, seat, id, stage, keys, signal: concludes ? signal : untilDeadline, keepUntil };
    return inTurn(askMember, asking, [messages], secondAsk);
  }

  const conclusions = entriesOf(log, "end").filter(({ outcome, stopped }) => outcome.success && !stopped);
  const earlier = conclusions.at(-1)?.outcome;
  return { plan, config, env, signal, snapshot, earlier, warn, promptRoom: sitting.promptRoom, askExperts, ask };
}

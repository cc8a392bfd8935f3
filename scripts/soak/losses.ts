// Which answers count as lost. Every answer that the model server sent whole is owed to the user, in the store and
// in the output, unless the soak itself cut its way there. One that the binary reported is owed whatever happened.
import type { AgentResult } from "../../src/council/result.ts";
import type { ConsiliumResult } from "../../src/frontends/shared/result.ts";
import { SEAT_NAMES, type SeatName } from "./plan.ts";
import type { SentAnswer } from "./provider.ts";
import type { Sitting } from "./sitting.ts";

/** How long an answer may take from the model server to the disk, on a loaded machine. */
export const IN_FLIGHT_MS = 10_000;

type Members = Pick<ConsiliumResult, "experts" | "chair">;

function memberOf(result: Members | undefined, seat: SeatName): AgentResult | undefined {
  return seat === "chair" ? result?.chair : result?.experts.find(({ agent }) => agent === seat);
}

export function holds(result: Members | undefined, { seat, text }: SentAnswer): boolean {
  const member = memberOf(result, seat);
  return member?.firstAnswer === text || (member?.success === true && member.text === text);
}

/** `impatient` seats have a short timeout, since a stall is planned for them. */
export function lostAnswers(sitting: Sitting, stored: Members | undefined, impatient: SeatName[]): SentAnswer[] {
  const { sent, reported, stalled, killed, printed, startedAt } = sitting;
  const couldPrint = killed?.fault !== "run killed";
  const isKept = (answer: SentAnswer): boolean => holds(stored, answer) && (!couldPrint || holds(printed, answer));

  return SEAT_NAMES.flatMap((seat) => {
    const answers = sent.filter((answer) => answer.seat === seat);
    const missing = answers.filter((answer) => !isKept(answer));
    if (reported.includes(seat) && missing.length === answers.length) return missing.slice(-1);

    // A kill excuses one answer in flight, and so does each short timeout that no stall accounts for.
    const inFlight = killed && missing.some(({ sentAt }) => Math.abs(sentAt - killed.at) < IN_FLIGHT_MS);
    const attempts = impatient.includes(seat) ? (memberOf(stored, seat)?.attempts ?? []) : [];
    const timeouts = attempts.filter((each) => each.errorCode === "TIMEOUT" && each.startedAt >= startedAt).length;
    const excused = Number(Boolean(inFlight)) + Math.max(0, timeouts - Number(stalled.includes(seat)));
    return missing.slice(excused);
  });
}

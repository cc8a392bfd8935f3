// One council from its start to its audit. A run that was killed is audited, resumed and audited again.
import { join } from "node:path";
import type { RunSummary } from "../../src/council/plan.ts";
import type { ConsiliumResult } from "../../src/frontends/shared/result.ts";
import { holds, lostAnswers } from "./losses.ts";
import { type CouncilPlan, SEAT_NAMES, SEATS, type SeatName } from "./plan.ts";
import type { Provider, SentAnswer } from "./provider.ts";
import { parsed, type Sitting, type Stage, sit } from "./sitting.ts";
import type { Counter, Tally } from "./tally.ts";

type StoredRun = ConsiliumResult & { id: string; status: string };

export interface Audit extends Stage {
  tally: Tally;
  find(counter: Counter, what: string): void;
}

/** Ends a stall. Other seats get longer than the hang limit, so that no timeout covers up for one that is stuck. */
const SHORT_TIMEOUT_MS = 5000;

/** Resolves to a last check, for when all other councils have had their chance to harm this one's run. */
export async function holdCouncil(audit: Audit, plan: CouncilPlan, provider: Provider): Promise<() => Promise<void>> {
  const { box, binary, tally } = audit;
  const impatient = SEAT_NAMES.filter((seat) => plan.faults[seat].includes("stall"));
  const config = box.write(join(box.root, `council-${plan.number}.json`), configOf(impatient, audit.hangMs));
  const find = (counter: Counter, what: string): void => audit.find(counter, `council ${plan.number}: ${what}`);
  const ask = async <Value>(...words: string[]): Promise<Value | undefined> =>
    parsed((await box.run(["runs", ...words, "--json"], { program: binary })).stdout);
  let kept: SentAnswer[] = [];
  let id: string | undefined;
  let unreadable = false;

  async function readBack(): Promise<StoredRun | undefined> {
    const listed = (await ask<RunSummary[]>("list"))?.find((run) => run.id === id || run.task === provider.task);
    id ??= listed?.id;
    const stored = listed && (await ask<StoredRun>("show", listed.id));
    // A run that was killed before it asked anyone may have stored nothing.
    const mustExist = listed !== undefined || provider.answers.length + provider.dealt.length > 0;
    if (!unreadable && ((mustExist && !stored) || listed?.status === "running")) {
      unreadable = true;
      find("Unreadable runs", listed ? `its run is listed as ${listed.status}` : "its run is not listed");
    }
    return stored;
  }

  function checkStillKept(places: (Sitting["printed"] | StoredRun)[]): void {
    const gone = kept.filter((answer) => !places.every((place) => holds(place, answer)));
    for (const { seat } of gone) find("Answers lost", `the answer of ${seat} was stored once, and is gone`);
    kept = kept.filter((answer) => !gone.includes(answer));
    tally.answersKept -= gone.length;
  }

  async function examine(sitting: Sitting): Promise<StoredRun | undefined> {
    const stored = await readBack();
    if (sitting.hung)
      find("Hangs", `still running after ${audit.hangMs} ms. It last said: ${sitting.stderr.slice(-300)}`);
    // A chair that is asked again, with more answers before it, replaces its revision but not its first answer.
    const replaced = sitting.reported.includes("chair") || !stored?.chair.success;
    const [firstAnswer] = kept.filter(({ seat }) => seat === "chair");
    kept = kept.filter((answer) => answer.seat !== "chair" || answer === firstAnswer || !replaced);
    checkStillKept(sitting.killed?.fault === "run killed" ? [stored] : [stored, sitting.printed]);

    const lost = lostAnswers(sitting, stored, impatient);
    for (const { seat } of lost) find("Answers lost", `${seat}, after ${plan.faults[seat].join("; ") || "no fault"}`);
    const fresh = sitting.sent.filter((answer) => holds(stored, answer) && !lost.includes(answer));
    kept.push(...fresh);
    tally.answersKept += fresh.length;
    tally.answersSent += sitting.sent.length;
    if (sitting.killed && !sitting.hung) tally.faults.push(sitting.killed.fault);
    return stored;
  }

  const first = await sit(audit, provider, [provider.task, "-c", config], plan.kill);
  let stored = await examine(first);
  if (stored && first.killed?.fault === "run killed" && !first.hung) {
    tally.resumed++;
    stored = await examine(await sit(audit, provider, ["--resume", stored.id, "-c", config]));
  }
  tally.faults.push(...provider.dealt.map(({ fault }) => fault));
  if (stored?.status === "completed") tally.completed++;
  return async () => checkStillKept([await readBack()]);
}

function configOf(impatient: SeatName[], hangMs: number): object {
  const seatOf = (name: SeatName): object => ({
    model: SEATS[name][0],
    fallbackModels: [SEATS[name][1]],
    timeout: impatient.includes(name) ? SHORT_TIMEOUT_MS : 2 * hangMs,
  });
  return {
    experts: SEAT_NAMES.filter((name) => name !== "chair").map((name) => ({ name, ...seatOf(name) })),
    chair: seatOf("chair"),
    retry: { delay: 100 },
    runs: { keep: 1_000_000 },
  };
}

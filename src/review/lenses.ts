// What reviewers look for, and who sits on a review when the user has named no experts.
import type { Seat } from "../council/plan.ts";
import { withUniqueNames } from "../council/seating/seats.ts";

const LENSES = {
  regressions:
    "What worked before and no longer does. For each removed or rewritten line, ask what it guaranteed, for which inputs and platforms, and whether the new code still does.",
  contracts:
    "Callers and contracts. Whoever uses a changed function, type, default, format or message must still get what it expects, and a change made in one place must be made in its twins.",
  failures:
    "Failure paths and concurrency: errors, empty and extreme values, clean-up on every exit, state that outlives a call, ordering and races.",
  security:
    "Security: untrusted input on its way to a query, shell, path or page; missing checks of who may do what; leaks.",
};

/** Every reviewer gets all of them. */
export const WHAT_TO_LOOK_FOR = `# What to look for\n${Object.entries(LENSES)
  .map(([name, text]) => `- ${name}: ${text}`)
  .join("\n")}`;

/**
 * Roles on one model are one opinion at several times the price, so each model sits once. A lone model sits twice,
 * and `least` seats more where the gate needs them. The seats divide the lenses.
 */
export function seatEachModelOnce(seats: Seat[], least: number): Seat[] {
  const distinct = seats.filter((seat, at) => seats.findIndex(({ model }) => model === seat.model) === at);
  const count = Math.max(distinct.length, 2, least);
  const names = Object.keys(LENSES);
  const lensesOf = (at: number): string[] =>
    count <= names.length
      ? names.filter((_, lens) => Math.floor((lens * count) / names.length) === at)
      : names.slice(at % names.length).slice(0, 1);
  const dealt = Array.from({ length: count }, () => distinct)
    .flat()
    .slice(0, count);
  return withUniqueNames(
    dealt.map((seat, at) => ({
      ...seat,
      name: lensesOf(at)[0] ?? seat.name,
      prompt: `You are one of several code reviewers, each working alone. Look hardest at: ${lensesOf(at).join(" and ")}.`,
    })),
  );
}

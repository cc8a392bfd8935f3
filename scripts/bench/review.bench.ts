// What it costs to offer look-ups to reviewers who use none.
import { createRepository } from "../../test/repo/repository.ts";
import { AFTER, BEFORE, reply } from "../../test/support/reviews.ts";
import { COUNCIL } from "../../test/support/sandbox.ts";
import { type Figure, inTurns, median, succeeding, timed } from "./measure.ts";

export default async function review(): Promise<Figure[]> {
  await using sandbox = await createRepository({ "src/users.js": BEFORE }, { script: () => reply() });
  sandbox.write("src/users.js", AFTER);
  const reviewWith = (flags: string[]) => () =>
    timed(() => succeeding(sandbox.run(["review", "--fresh", "--fail-on", "high", ...COUNCIL, ...flags])));
  const { offered, off } = await inTurns({ offered: reviewWith([]), off: reviewWith(["--lookups", "0"]) });
  const what = "A review in which nobody looks anything up, against `--lookups 0`";
  return [{ what, measured: median(offered), against: median(off), unit: "ms", atMost: 1.1 }];
}

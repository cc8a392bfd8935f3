import { expect, test } from "bun:test";
import { exitCodeOf } from "../../src/frontends/cli/run-council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, INJECTION, reply } from "../support/reviews.ts";

function withCommittedDefect(finding = INJECTION) {
  const council = councilInRepository(() => reply(finding), { "src/users.js": BEFORE });
  council.write({ "src/users.js": AFTER });
  council.commit();
  return council;
}

test.each([
  [undefined, "high", "fail", 3],
  [undefined, "medium", "pass", 0],
  ["medium", "medium", "fail", 3],
  ["never", "high", "fail", 0],
])("with failOn %s, a %s finding gives the verdict %s and exit code %d", async (failOn, severity, verdict, code) => {
  using council = withCommittedDefect({ ...INJECTION, severity });
  const run = await council.review({ overrides: { review: { failOn } } });
  expect([run.review.verdict, exitCodeOf(run)]).toEqual([verdict, code]);
});

test.each([
  ["nothing is uncommitted", {}],
  ["only the empty file that the shell made for the output is", { "review.txt": "" }],
])("a review that names no change reads the branch when %s", async (_, files) => {
  using council = withCommittedDefect();
  council.write(files);
  const run = await council.review({ context: {} });
  expect(run.review.verdict).toBe("fail");
  expect(run.warnings).toContain("Nothing uncommitted is left to read, so this reviews the branch since main.");
});

test("a review that names no change reads only what is uncommitted, if there is any", async () => {
  using council = withCommittedDefect();
  council.respond = () => reply();
  council.write({ "other.js": "run();\n" });
  const run = await council.review({ context: {} });
  expect(run.review.coverage.reviewed).toEqual(["other.js"]);
});

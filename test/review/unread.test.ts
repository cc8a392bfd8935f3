import { expect, test } from "bun:test";
import { GITHUB_TOKEN } from "../repo/samples.ts";
import { councilInRepository } from "../support/council-in-repository.ts";

const findsNothing = () => '{"findings": []}';

test("a review with source that nobody read does not pass, alone or beside other files", async () => {
  using council = councilInRepository(findsNothing, { "a.js": "a();\n" });
  const inconclusive = { verdict: "inconclusive", reason: expect.stringContaining("hidden.js") };
  council.write({ "hidden.js": `run();//${"\0".repeat(200)}` });
  expect((await council.review()).review).toMatchObject(inconclusive);
  council.write({ "a.js": "b();\n" });
  expect((await council.review()).review).toMatchObject(inconclusive);
  expect((await council.review()).review).toMatchObject(inconclusive);
  const context = { change: { kind: "base", ref: "main" }, exclude: ["hidden.js"] };
  expect((await council.review({ context })).review.verdict).toBe("pass");
});

test("a secret blocks until no commit of the branch has it", async () => {
  using council = councilInRepository(findsNothing, { "a.js": "a();\n" });
  council.write({ "a.js": `use("${GITHUB_TOKEN}");\n` });
  council.commit();
  const [first] = (await council.review()).review.findings;
  council.write({ "a.js": "use(token);\n" });
  council.commit();
  const { review } = await council.review();
  expect(review).toMatchObject({ verdict: "fail", findings: [{ id: first.id, blocking: true, inDiff: false }] });
  expect(review.fixed ?? []).toEqual([]);
  council.git("reset", "--soft", "main");
  council.commit();
  expect((await council.review()).review.verdict).toBe("pass");
});

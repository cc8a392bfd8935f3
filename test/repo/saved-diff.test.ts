import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply } from "../support/reviews.ts";

function withPrivateEdit() {
  const council = councilInRepository(() => reply(), { ".consiliumignore": "private/\n", "private/a.txt": "OLD\n" });
  council.write({ "private/a.txt": "HIDDEN\n", "a.js": "run();\n" });
  return Object.assign(council, { sent: () => council.asked.map(({ prompt }) => prompt).join() });
}

test.each(["changes.txt", "notes.md", "out"])(
  "a diff of an ignored file is withheld when it is saved as %s",
  async (name) => {
    using council = withPrivateEdit();
    council.write({ [name]: `${council.git("diff")}\n` });
    const { review } = await council.review();
    expect([review.coverage.reviewed, council.sent().includes("HIDDEN")]).toEqual([["a.js"], false]);
  },
);

test("a piped diff does not show an ignored file under the name of a link to it", async () => {
  using council = withPrivateEdit();
  symlinkSync("private/a.txt", join(council.cwd, "link.txt"));
  const diffOf = (name, line) => `--- ../old/${name}\n+++ ${name}\n@@ -1 +1 @@\n-OLD\n+${line}\n`;
  const { review } = await council.review({
    context: { piped: diffOf("link.txt", "HIDDEN") + diffOf("a.js", "run();") },
  });
  expect([review.coverage.reviewed, council.sent().includes("HIDDEN")]).toEqual([["a.js"], false]);
});

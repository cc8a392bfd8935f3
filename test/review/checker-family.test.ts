// A checker is chosen by the family of the model that answers, whatever its seat is called.
import { expect, test } from "bun:test";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, DIVISION, reply, ruleOnAll } from "../support/reviews.ts";

const isCheck = (prompt) => prompt.includes('"checks"');

/** Copilot answers on Claude, and the first seat alone raises a finding. */
function councilWithChair(chair) {
  function respond({ agent, model = "claude-sonnet-4.5", prompt }) {
    if (isCheck(prompt)) return { text: ruleOnAll(prompt, "confirm", `Says ${model}.`), model };
    return { text: agent === "regressions" ? reply(DIVISION) : reply(), model };
  }
  const council = councilInRepository(respond, { "src/users.js": BEFORE }, { chair: { model: chair } });
  council.write({ "src/users.js": AFTER });
  return council;
}

test.each([
  ["an expert has shown its family", ["copilot", "claude", "z/glm"], ["z/glm"]],
  ["only its own answer shows its family", ["claude", "claude:opus", "z/glm"], [undefined, "z/glm"]],
])("a chair on Copilot does not rule on Claude's finding where %s", async (_, models, checkers) => {
  using council = councilWithChair("copilot");
  const { review, text, experts } = await council.review({ models });
  expect(council.asked.filter(({ prompt }) => isCheck(prompt)).map(({ model }) => model)).toEqual(checkers);
  expect(review.findings).toMatchObject([{ checkedBy: experts[2].agent, chairReason: "Says z/glm." }]);
  expect(text).toContain("from 2 model families");
});

test("an objection goes to a model that is known to be of another family", async () => {
  using council = councilWithChair("copilot");
  const models = ["copilot", "claude", "z/glm"];
  const { review } = await council.review({ models });
  const { dispute } = await council.run({
    mode: "dispute",
    task: "Never empty",
    finding: review.findings[0].id,
    models,
  });
  expect(dispute.finding.checkedBy).toBe("z/glm");
});

// A review in a real terminal of 80 columns.

import { expect, test } from "bun:test";
import { stripControls } from "../../src/platform/text.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { BINARY, until } from "../support/sandbox.ts";
import { createScriptedRepository } from "../support/scripted.ts";

const REVIEW = ["review", "-m", "mock:a/gpt-5,mock:b/opus", "--chair-model", "mock:c/gemini"];

async function project() {
  const script = ({ prompt, model }) => {
    if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
    const raised = model.includes("gpt")
      ? { ...INJECTION, trigger: "A name with a quote" }
      : { ...DIVISION, severity: "low" };
    return reply(raised);
  };
  const box = await createScriptedRepository({ "src/users.js": BEFORE }, { script });
  box.write("src/users.js", AFTER);
  return box;
}

/** What stdout and stderr together leave on the screen. */
async function atTerminal(box, args: string[], end: RegExp) {
  let screen = "";
  await using terminal = new Bun.Terminal({ cols: 80, rows: 24, data: (_, bytes) => (screen += Buffer.from(bytes)) });
  await Bun.spawn([BINARY, ...args], { cwd: box.work, env: box.env, terminal }).exited;
  await until(() => end.test(screen));
  return stripControls(screen);
}

test("a review ends with its verdict and a command that shows the rest", async () => {
  await using box = await project();
  const screen = await atTerminal(box, REVIEW, /Next: .*\r\n/);
  const [, id] = /Next: consilium findings show (\w+)\n$/.exec(screen);
  const steady = screen.replace(/F[\da-f]{6}/g, "ID").replace(/[\d.]+ s\b/g, "TIME");
  expect(steady.slice(steady.indexOf("Not blocking"))).toBe(`Not blocking (1)
ID low src/users.js:6 An empty list gives NaN

Blocking (1)
ID high src/users.js:2 by gpt-5; confirmed by gemini
  SQL injection: name is concatenated into the statement
  │ return db.query("SELECT * FROM users WHERE name = '" + name + "'");
  Trigger: A name with a quote

1 file reviewed (uncommitted changes)
2 of 2 answered · TIME · tokens unknown · cost unknown
Blocked. 1 blocking finding of high severity or above.
Next: consilium findings show ID
`);
  expect((await box.run(["findings", "show", id])).stdout).toContain(INJECTION.fix);
});

test("a review that is not stored is shown whole, since no command could show the rest", async () => {
  await using box = await project();
  const screen = await atTerminal(box, [...REVIEW, "--no-save"], /or above\.\r\n/);
  expect(screen).toContain(INJECTION.fix);
  expect(screen).toEndWith("Blocked. 1 blocking finding of high severity or above.\n");
});

// The README's transcript is what a terminal shows, with real Claude Code and Codex on a scripted model.
import { expect, test } from "bun:test";
import { stripVTControlCharacters } from "node:util";
import { connectClis } from "../support/clis.ts";
import { tokensOf } from "../support/manual.ts";
import { reply } from "../support/reviews.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";

const lines = (last: string) =>
  `export function findUser(id: string) {\n  const rows = query(BY_ID, [id]);\n  ${last}\n}\n`;
const FINDING = {
  file: "src/users.ts",
  line: 3,
  quote: "return toUser(rows[0]);",
  severity: "high",
  claim: "An unknown id now throws, but login() expects null.",
  trigger: "Logging in with an id that has no row.",
};

test("the README's transcript is current", async () => {
  await using box = await createSandbox({ opencode: false });
  connectClis(box, ["claude", "codex"]);
  box.server.script = ({ prompt }) => {
    if (!box.read(FINDING.file).includes(FINDING.quote)) return reply();
    return prompt.includes("Results of round")
      ? reply(FINDING)
      : JSON.stringify({ lookups: [{ search: "findUser(" }] });
  };
  box.write(FINDING.file, lines("return rows.length > 0 ? rows[0] : null;"));
  box.write("src/login.ts", "export const login = (id: string) => findUser(id) ?? signUp(id);\n");
  box.git("init");
  box.git("add", ".");
  box.git("commit", "-m", "Start");

  let screen = "";
  for (const last of [FINDING.quote, "return rows[0] ? toUser(rows[0]) : null;"]) {
    box.write(FINDING.file, lines(last));
    screen += "\n$ consilium review\n";
    const closed = Promise.withResolvers();
    const terminal = { cols: 100, rows: 40, data: (_, bytes) => (screen += Buffer.from(bytes)), exit: closed.resolve };
    const env = { ...box.env, TERM: "xterm" };
    await Bun.spawn(["sh", "-c", '"$0" review 2>/dev/null', BINARY], { cwd: box.work, env, terminal }).exited;
    await closed.promise;
  }
  const settled = (text: string) =>
    stripVTControlCharacters(text)
      .replace(/^\d of \d answered.*| +# .*/gm, "")
      .split(/\s+/)
      .join(" ")
      .trim();
  const { text } = tokensOf("README.md", "code").find(({ lang }) => lang === "console");
  expect(settled(text)).toBe(settled(screen));
});

// The README's transcripts are what a terminal shows, with real Claude Code and Codex on a scripted model.
import { expect, test } from "bun:test";
import { stripVTControlCharacters } from "node:util";
import { connectClis } from "../support/clis.ts";
import { tokensOf } from "../support/manual.ts";
import { reply } from "../support/reviews.ts";
import { BINARY, createSandbox, type Sandbox } from "../support/sandbox.ts";

const [ADVICE, REVIEW] = tokensOf("README.md", "code")
  .filter(({ lang }) => lang === "console")
  .map(({ text }) => text);

const TIME_AND_COST = /^\d of \d answered · .*\n/m;

/** Runs the command on a transcript's first line in a terminal. The lines on progress and cost are left out. */
async function replay(box: Sandbox, transcript: string): Promise<string> {
  const [typed = ""] = transcript.split("\n");
  const command = typed.replace("$ consilium", '"$0"');
  let screen = `${typed}\n`;
  const closed = Promise.withResolvers();
  const terminal = { cols: 80, rows: 40, data: (_, bytes) => (screen += Buffer.from(bytes)), exit: closed.resolve };
  const env = { ...box.env, TERM: "xterm" };
  await Bun.spawn(["sh", "-c", `${command} 2>/dev/null`, BINARY], { cwd: box.work, env, terminal }).exited;
  await closed.promise;
  const text = stripVTControlCharacters(screen).replaceAll("\r", "");
  return text.replace(TIME_AND_COST, "").trimEnd();
}

/** Each expert's opening sentence, by words of its role. */
const POSITIONS = {
  "software architect": "Yes, with an idempotency key.",
  "people who will use this": "Yes, and show the payment as pending meanwhile.",
  "business analyst": "Not yet: first count how often it happens.",
  "security engineer": "Only if the key is tied to the order.",
};
const ANSWER = `Yes, but only with an idempotency key for each order [a1, b1]. \
A call that timed out may have gone through, so a plain retry can charge twice.`;

test("the README's advice is current", async () => {
  await using box = await createSandbox({ opencode: false });
  connectClis(box, ["claude", "codex"]);
  box.server.script = ({ prompt }) => {
    if (prompt.includes("# Your final answer")) return ANSWER;
    const position = Object.entries(POSITIONS).find(([role]) => prompt.includes(role));
    return position?.[1] ?? "Yes.";
  };
  expect(ADVICE).toBe(await replay(box, ADVICE));
});

const FINDING = {
  file: "src/users.ts",
  line: 3,
  quote: "return toUser(rows[0]);",
  severity: "high",
  claim: "An unknown id now throws, but login() expects null.",
  trigger: "Logging in with an id that has no row.",
};

const findUser = (last: string) =>
  `export function findUser(id: string) {\n  const rows = query(BY_ID, [id]);\n  ${last}\n}\n`;

test("the README's review is current", async () => {
  await using box = await createSandbox({ opencode: false, script: () => reply(FINDING) });
  connectClis(box, ["claude", "codex"]);
  box.write(FINDING.file, findUser("return rows.length > 0 ? rows[0] : null;"));
  box.git("init");
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  box.write(FINDING.file, findUser(FINDING.quote));
  expect(REVIEW).toBe(await replay(box, REVIEW));
});

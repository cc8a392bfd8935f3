// How a model copes with look-ups: how many of its replies are a valid look-up or a valid answer, and how its reviews end.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { entriesOf } from "../../src/council/log.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import { createService } from "../../src/frontends/shared/modes.ts";
import type { ReviewRun } from "../../src/review/input.ts";
import { isReview, readFindings } from "../../src/review/read-findings.ts";

/** Each changes `main.js`. The defects of the first two show only in `other.js`. */
const CHANGES = {
  "broken caller": {
    before: "export function findUser(id) {\n  return users.get(id) ?? null;\n}\n",
    after: "export function findUser(id) {\n  return users.get(id);\n}\n",
    other: 'import { findUser } from "./main.js";\nexport const exists = (id) => findUser(id) !== null;\n',
  },
  "wrong unit": {
    before: 'import { wait } from "./other.js";\nexport const pause = () => wait(2);\n',
    after: 'import { wait } from "./other.js";\nexport const pause = (ms = 2000) => wait(ms);\n',
    other: "export const wait = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));\n",
  },
  injection: {
    before: 'export const byName = (db, name) => db.query("SELECT * FROM users WHERE name = ?", [name]);\n',
    after: 'export const byName = (db, name) => db.query("SELECT * FROM users WHERE name = " + name);\n',
    other: "export const PAGE_SIZE = 20;\n",
  },
  "no defect": {
    before: "export const area = (w, h) => w * h;\n",
    after: "export const area = (width, height) => width * height;\n",
    other: 'import { area } from "./main.js";\nexport const square = (side) => area(side, side);\n',
  },
};

const [model, rounds = "3"] = process.argv.slice(2);
if (!model) {
  console.error("Give a model, and the rounds of look-ups if not 3, as in: ollama/qwen3 0");
  process.exit(2);
}

const service = createService();
const cwd = mkdtempSync(join(tmpdir(), "consilium-lookups-"));
const git = (...args: string[]): Buffer =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd });
const config = {
  experts: [{ name: "reviewer", model, prompt: "" }],
  chair: { model },
  review: { lookups: Number(rounds) },
  // A small model on a processor takes minutes.
  timeouts: { expert: 1_800_000, chair: 1_800_000 },
  runs: { save: false },
};

function score({ experts: [expert], log, review }: ReviewRun) {
  const own = log.filter((entry) => "role" in entry && entry.role === "expert");
  const replies = entriesOf(own, "reply");
  for (const { text } of replies) console.error(JSON.stringify(text));
  const lookups = entriesOf(own, "lookups").filter((round) => round.lookups.some(({ refused }) => !refused)).length;
  const answers = replies.filter(({ kind }) => kind !== "request");
  const valid = answers.filter(({ text }) => isReview(readFindings(text))).length;
  return {
    "valid look-ups": lookups,
    "valid answers": valid,
    neither: replies.length - lookups - valid,
    "verified findings": review?.findings.filter(({ grounded }) => grounded).length,
    verdict: expert?.errorMessage ?? review?.verdict,
  };
}

try {
  git("init", "--quiet");
  const rows: Record<string, object> = {};
  for (const [name, { before, after, other }] of Object.entries(CHANGES)) {
    writeFileSync(join(cwd, "main.js"), before);
    writeFileSync(join(cwd, "other.js"), other);
    git("add", "--all");
    git("commit", "--quiet", "--no-verify", "--no-gpg-sign", "-m", "Before");
    writeFileSync(join(cwd, "main.js"), after);
    const workspace = openWorkspace({ cwd, env: process.env, config });
    console.error(name);
    rows[name] = score(await service.start({ workspace, request: { mode: "review", task: "" } }).done);
  }
  console.table(rows);
} finally {
  await service.close();
  rmSync(cwd, { recursive: true });
}

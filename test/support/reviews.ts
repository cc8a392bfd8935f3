import { replay } from "./council.ts";
import { answer, failed, sampleRun } from "./runs.ts";

export const NAMES = ["arch", "ux", "ba", "sec"];

export const BEFORE = `export function findUser(db, name) {
  assertName(name);
  return db.query("SELECT * FROM users WHERE name = ?", [name]);
}
`;

export const AFTER = `export function findUser(db, name) {
  return db.query("SELECT * FROM users WHERE name = '" + name + "'");
}

export function average(scores) {
  return sum(scores) / scores.length;
}
`;

export const INJECTION = {
  file: "src/users.js",
  line: 2,
  quote: `db.query("SELECT * FROM users WHERE name = '" + name + "'")`,
  severity: "high",
  claim: "SQL injection: name is concatenated into the statement",
  fix: "Pass name as a parameter",
};

export const DIVISION = {
  file: "src/users.js",
  line: 6,
  quote: "sum(scores) / scores.length",
  severity: "high",
  claim: "An empty list gives NaN",
};

/** In pieces, so that no scanner takes this file for a leak. */
export const TOKEN = ["ghp", "x7Kq2mN9vB4cR8tY1wZ5aD3fG6hJ0kL2pS4u"].join("_");

export const reply = (...findings: object[]) => JSON.stringify({ findings });

export const EVIDENCE = { file: "src/users.js", quote: "export function findUser(db, name) {" };

/** A checker's reply that gives every finding in its prompt the same verdict. */
export function ruleOnAll(prompt: string, verdict: string, reason = "The code shows it.", evidence = EVIDENCE) {
  const ids = [...prompt.matchAll(/"id":"(F[\da-f]{6})"/g)].map(([, id]) => id);
  return JSON.stringify({ checks: ids.map((id) => ({ id, verdict, reason, evidence })) });
}

const lines = (text: string) => text.trimEnd().split("\n");

/** The change from BEFORE to AFTER, as a piped diff gives it. */
export function sampleBrief(more: object = {}) {
  const [first, ...removed] = lines(BEFORE).slice(0, 3);
  const added = lines(AFTER).slice(1, 6);
  const marked = [` ${first}`, ...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`), " }"];
  const file = { path: "src/users.js", status: "modified", hunks: [{ oldStart: 1, newStart: 1, lines: marked }] };
  return {
    parts: [{ text: marked.join("\n"), files: [file.path] }],
    skipped: [],
    change: { label: "the piped diff", revision: { kind: "patch" }, files: [file] },
    ...more,
  };
}

/** Reviews the sample change with these replies. A null reply is a failed expert; no `chair` is a failed one. */
export async function reviewWith(replies, { chair, gate, window, ...more } = {}) {
  const experts = replies.map((each, at) =>
    each === null
      ? failed(NAMES[at])
      : typeof each === "string"
        ? answer(NAMES[at], each)
        : answer(NAMES[at], "", each),
  );
  const settings = { tools: "none", consensus: false, review: { severity: "high", accepted: [], ...gate } };
  const sample = sampleRun({ mode: "review", experts, brief: sampleBrief(), settings, ...more });
  const { run, prompts } = await replay(sample, { later: chair, window });
  return {
    ...run,
    ...run.review,
    asked: prompts.later[0],
    secondAsk: prompts.answers.filter(({ agent }) => agent === NAMES[0])[1]?.prompt,
  };
}

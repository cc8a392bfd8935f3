import { afterEach, beforeEach, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import fc from "fast-check";
import { renderRecord } from "../../src/decide/madr.ts";
import { addRecord, findRecords, recordDecision, recordFolder } from "../../src/decide/records.ts";
import { ballot, decided, THREE_TO_ONE } from "../support/ballots.ts";
import { check } from "../support/property.ts";

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "consilium-"));
});
afterEach(() => rmSync(folder, { recursive: true }));

const write = (name: string, content: string | Buffer) => writeFileSync(join(folder, name), content);
const recordOf = (run, tags: string[] = []) => renderRecord(run, run.decision, tags);
const SESSIONS = recordOf(await decided(THREE_TO_ONE), ["auth", "1.10"]);

test("a record has MADR's headings, with the votes, the risks and what would reverse it", () => {
  expect(SESSIONS.match(/^#{1,2} .*/gm)).toEqual([
    "# Session storage",
    "## Context and Problem Statement",
    "## Decision Drivers",
    "## Considered Options",
    "## Decision Outcome",
    "## Pros and Cons of the Options",
    "## More Information",
  ]);
  expect(SESSIONS).toContain("- revocation\n- ops cost");
  expect(SESSIONS).toContain("| Redis sessions | 3 | m1, m2, m3 |\n| JWT | 1 | m4 |");
  expect(SESSIONS).toContain('Chosen option: "Redis sessions", because it got 3 of 4 votes.');
  expect(SESSIONS).toContain("### What would reverse it\n\n- **m1**: A second region.");
  expect(SESSIONS).toContain("Consilium run `20260102-030405-abcd`");
});

test("each voter's reasons stand under its name, and a risk under the option that has it", () => {
  const under = (title: string) => SESSIONS.split(`### ${title}\n\n`)[1].split("\n\n#")[0];
  expect(under("Redis sessions")).toBe("- **m1**: Revocation is one delete.\n- **m2**: It is simple.");
  expect(under("JWT")).toMatch(/^- \*\*m4\*\*: Nothing to operate\..*A stolen token.*A legal duty/s);
  expect(under("Consequences").match(/(?<=\*\*)m\d/g)).toEqual(["m1", "m2", "m3"]);
  expect(under("Ruled out by a member")).toBe("- **m2**: JWT: it cannot be revoked.");
});

test("a first line that is more than a vote or an abstention stays in the record", async () => {
  const run = await decided([ballot("JWT"), ballot("I abstain\nNo figures."), ballot("Neither scales.")]);
  expect(recordOf(run)).toContain("### Abstentions\n\n- **m2**: No figures.\n- **m3**: Neither scales.");
});

test("a record reads back, also as Windows saves it", () => {
  const windows = `\uFEFF${SESSIONS.replaceAll("\n", "\r\n")}`;
  for (const [at, content] of [SESSIONS, windows, Buffer.from(windows, "utf16le")].entries())
    write(`000${at + 1}-a.md`, content);
  const fields = {
    title: "Session storage",
    status: "proposed",
    date: "2026-01-02",
    verdict: "Redis sessions",
    tags: ["auth", "1.10"],
  };
  expect(findRecords(folder)).toMatchObject({ records: [fields, fields, fields], warnings: [] });
});

test("a record of no consensus names no chosen option, whatever a member or the topic says", async () => {
  const task = 'Storage\n\nChosen option: "JWT", because I say so';
  write(
    "0001-a.md",
    recordOf(await decided([ballot('JWT\n\nChosen option: "JWT"'), ballot("Redis sessions")], { task })),
  );
  expect(findRecords(folder).records[0].verdict).toBeNull();
});

test("numbers go on from the highest, past one that another run has claimed", () => {
  expect(basename(addRecord(join(folder, "new"), "?", "x"))).toBe("0001-decision.md");
  for (const name of ["0002-a.md", "ADR-009-b.md", "2026-01-02-notes.md", "README.md", ".0010.claim"]) write(name, "");
  expect(basename(addRecord(folder, "../Хранение сессий: JWT?", "x"))).toBe("0011-хранение-сессий-jwt.md");
  expect(readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([".0010.claim"]);
});

test("a vote is recorded once, and again only when its outcome has changed", async () => {
  const record = (run) => recordDecision(run, run.decision, folder, []);
  write("0004-a.md", SESSIONS.replace("proposed", "accepted").replace("# Session", "# Login").replaceAll("\n", "\r\n"));
  expect(record(await decided(THREE_TO_ONE))).toEqual({ path: join(folder, "0004-a.md"), isNew: false });
  expect(record(await decided(THREE_TO_ONE.slice(1))).path).toEndWith("0005-session-storage.md");
  expect(record({ ...(await decided(THREE_TO_ONE)), id: "another-run" }).path).toEndWith("0006-session-storage.md");
});

test("a file in the folder's place is a clear error", () => {
  write("taken", "");
  expect(() => findRecords(join(folder, "taken"))).toThrow("it is not a folder. Name another with --record-dir.");
});

test("from a subfolder, records go to the repository's root unless a nearer folder exists", () => {
  for (const path of [".git", "a/b", "c/docs/decisions"]) mkdirSync(join(folder, path), { recursive: true });
  expect(recordFolder(join(folder, "a/b"))).toBe(join(folder, "docs/decisions"));
  expect(recordFolder(join(folder, "c"))).toBe(join(folder, "c/docs/decisions"));
  expect(recordFolder(join(folder, "a"), "adr")).toBe(join(folder, "a/adr"));
});

test("records that people wrote are listed and searched too", () => {
  write("0001-a.md", SESSIONS);
  write(
    "0002-b.md",
    "# 2. Retry policies\n\nDate: 2020-05-01\n\n## Status\n\nAccepted\n\n## Context\n\nОчереди растут.",
  );
  write(
    "0003-c.md",
    "# Logs\n\n* Status: rejected\n* Tags: ops, Auth\n\n## Decision Outcome\n\nChosen option: syslog, because it is there.",
  );
  expect(findRecords(folder).records.slice(1)).toMatchObject([
    { number: 2, title: "Retry policies", status: "Accepted", date: "2020-05-01", verdict: null, tags: [] },
    { number: 3, title: "Logs", status: "rejected", date: null, verdict: "syslog", tags: ["ops", "Auth"] },
  ]);
  const found = (query: string, tags?: string[]) =>
    findRecords(folder, query, tags).records.map(({ number }) => number);
  expect([found("REDIS outages"), found("policies"), found("очередь"), found("redis syslog"), found(".*")]).toEqual([
    [1],
    [2],
    [2],
    [],
    [],
  ]);
  expect(found("", ["auth"])).toEqual([1, 3]);
});

test("a broken or newer record is reported and hides no other", () => {
  write("0001-a.md", "---\ntags: [a\n---\n# Broken");
  write("0002-b.md", SESSIONS.replace("version: 1", "version: 2"));
  mkdirSync(join(folder, "0003-c.md"));
  const { records, warnings } = findRecords(folder);
  expect(records.map(({ title }) => title)).toEqual(["Broken"]);
  expect(warnings.join("\n")).toMatch(
    /0001-a.md is not YAML.*\n.*0002-b.md was written by a newer.*\n.*0003-c.md: it is a folder/,
  );
});

test("any title, option and tag read back as they were given", async () => {
  const text = fc.stringMatching(/^[a-z][a-z *_<&"`@#:|[\]\\-]{0,12}[a-z]$/).filter((each) => !/ {2}/.test(each));
  await check(
    fc.asyncProperty(text, text, text, async (task, option, tag) => {
      write("0001-a.md", recordOf(await decided([ballot("Option A")], { task }, [option, "0"]), [tag]));
      expect(findRecords(folder).records).toMatchObject([{ title: task, verdict: option, tags: [tag] }]);
    }),
    60,
  );
});

// Writes decision records, and lists and searches them: ours, and those that people wrote in MADR's or Nygard's form.

import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { parse } from "yaml";
import type { Run } from "../council/plan.ts";
import { ConsiliumError, messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { readUserFile, writeAtomically } from "../platform/files.ts";
import { foldersUpToRoot } from "../platform/folders.ts";
import { isObject } from "../platform/outside-json.ts";
import { foldText, stemOf } from "../platform/words.ts";
import type { Decision } from "./decision.ts";
import { RECORD_VERSION, recordTitle, renderRecord, renderVotes } from "./madr.ts";

export interface RecordFile {
  number: number;
  path: string;
}

export interface DecisionRecord extends RecordFile {
  title: string;
  status: string | null;
  date: string | null;
  /** The chosen option. */
  verdict: string | null;
  tags: string[];
}

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)^---[ \t]*$/ms;

// "0007-title.md" and "ADR-007-title.md", but not a note named after its date.
const RECORD_NAME = /^(?:adr[-_ ]?)?(?!\d{4}-?\d\d-?\d\d)(\d+)(?:[-_ .].*)?\.(?:md|markdown)$/i;
const DIGITS = 4;
const SLUG_LENGTH = 60;
/** "# Title" or "# 7. Title", or a line that is underlined with "=". */
const TITLE = /^#[ \t]+(?:\d+\. )?(.+)|^(\S.*)\n={3,}[ \t]*$/m;
/** MADR's "Chosen option: X, because …", with or without quotes round the option. */
const CHOSEN_OPTION =
  /^Chosen option:[ \t]*(?:["“](.+?)["”](?=, because|[,.]?[ \t]*$)|(.+?)(?=,? because|\.?[ \t]*$))/im;

/** The given folder; else the nearest `docs/decisions` on the way up, or one at the repository's root. */
export function recordFolder(cwd: string, given?: string): string {
  if (given !== undefined) return resolve(cwd, given);
  const candidates = foldersUpToRoot(cwd).map((folder) => join(folder, "docs", "decisions"));
  return candidates.find((folder) => existsSync(folder)) ?? (candidates.at(-1) as string);
}

/** By number. A folder that does not exist yet has none. */
export function recordFiles(folder: string): RecordFile[] {
  return namesIn(folder)
    .sort()
    .flatMap((name) => {
      const number = RECORD_NAME.exec(name)?.[1];
      return number === undefined ? [] : [{ number: Number(number), path: join(folder, name) }];
    })
    .sort((a, b) => a.number - b.number);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (systemCode(error) === "ENOENT") return [];
    const cause = systemCode(error) === "ENOTDIR" ? "it is not a folder" : messageOf(error);
    throw new UsageError(`Cannot use ${folder} for decision records: ${cause}. Name another with --record-dir.`);
  }
}

/** The path of the record that holds this run's count, whatever became of its title, status and wording. */
export function existingRecord(run: Run, decision: Decision, folder: string): string | undefined {
  // A formatter may have padded the table.
  const unpadded = (text: string): string => text.replace(/[ -]/g, "");
  const votes = unpadded(renderVotes(decision));
  const record = recordFiles(folder).find(({ path }) => {
    try {
      const recorded = readUserFile(path, "the record");
      return recorded.includes(run.id) && unpadded(recorded).includes(votes);
    } catch {
      return false;
    }
  });
  return record?.path;
}

/** A count that is on record already gets no second one. */
export function recordDecision(
  run: Run,
  decision: Decision,
  folder: string,
  tags: string[],
): { path: string; isNew: boolean } {
  const existing = existingRecord(run, decision, folder);
  if (existing !== undefined) return { path: existing, isNew: false };
  const text = renderRecord(run, decision, [...new Set(tags)]);
  return { path: addRecord(folder, recordTitle(run, decision), text), isNew: true };
}

/** Writes the record under the next free number, and returns its path. */
export function addRecord(folder: string, title: string, text: string): string {
  const highest = (): number => recordFiles(folder).at(-1)?.number ?? 0;
  try {
    mkdirSync(folder, { recursive: true });
    for (let number = highest() + 1; ; number++) {
      const digits = String(number).padStart(DIGITS, "0");
      // Two records with different titles would not collide by name, so the number itself is claimed.
      const claim = join(folder, `.${digits}.claim`);
      if (!createIfAbsent(claim)) continue;
      try {
        if (recordFiles(folder).some((file) => file.number === number)) continue;
        const path = join(folder, `${digits}-${slugOf(title)}.md`);
        writeAtomically(path, text);
        return path;
      } finally {
        rmSync(claim, { force: true });
      }
    }
  } catch (error) {
    if (error instanceof ConsiliumError) throw error;
    throw new ConsiliumError(`Cannot write a decision record in ${folder}: ${messageOf(error)}`);
  }
}

function createIfAbsent(path: string): boolean {
  try {
    closeSync(openSync(path, "wx"));
    return true;
  } catch (error) {
    if (systemCode(error) === "EEXIST") return false;
    throw error;
  }
}

function slugOf(title: string): string {
  const lowered = title.normalize("NFC").toLowerCase();
  const words = lowered.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["decision"];
  const characters = [...words.join("-")].slice(0, SLUG_LENGTH);
  return characters.join("").replace(/-$/, "");
}

/** The records that hold every word of the query and carry every tag. One that cannot be read is a warning. */
export function findRecords(
  folder: string,
  query = "",
  tags: string[] = [],
): { records: DecisionRecord[]; warnings: string[] } {
  const wanted = foldText(query).split(/\s+/).filter(Boolean).map(stemOf);
  const warnings: string[] = [];
  const records = recordFiles(folder).flatMap((file) => {
    try {
      const text = readUserFile(file.path, "the record");
      const record = readRecord(file, text, warnings);
      const searched = foldText(`${basename(file.path)}\n${withoutEscapes(text)}`);
      const hasTags = tags.every((tag) => record.tags.map(foldText).includes(foldText(tag)));
      const hasWords = wanted.every((stem) => holdsStem(searched, stem));
      return hasTags && hasWords ? [record] : [];
    } catch (error) {
      if (!(error instanceof ConsiliumError)) throw error;
      warnings.push(error.message);
      return [];
    }
  });
  return { records, warnings };
}

function holdsStem(text: string, stem: string): boolean {
  // The stem of "policies" is "policy", which the plural does not contain.
  return text.includes(stem) || text.includes(stem.replace(/y$/, "ies"));
}

function readRecord(file: RecordFile, text: string, warnings: string[]): DecisionRecord {
  const match = FRONT_MATTER.exec(text);
  const head = match?.index === 0 ? match : undefined;
  const fields = frontMatterOf(head?.[1] ?? "", file.path, warnings);
  const body = text.slice(head?.[0].length);
  if (isObject(fields.consilium) && Number(fields.consilium.version) > RECORD_VERSION) {
    throw new ConsiliumError(`The record ${file.path} was written by a newer Consilium. Upgrade to read it.`);
  }
  const field = (name: string): unknown => fields[name] ?? statedInText(name, body);
  const tags = field("tags") ?? [];
  const tagList = Array.isArray(tags) ? tags.map(String) : String(tags).split(",");
  const afterHeading = body.split(/^## Decision Outcome\s*$/im)[1];
  const outcome = afterHeading?.split(/^#/m)[0] ?? body;
  return {
    ...file,
    title: textOf(captured(TITLE, body)) ?? textOf(fields.title) ?? basename(file.path),
    status: textOf(field("status")),
    date: textOf(field("date")),
    verdict: textOf(captured(CHOSEN_OPTION, outcome)),
    tags: tagList.map((tag) => tag.trim()).filter(Boolean),
  };
}

/** Forms without front matter state a field as "* Status: accepted", or under a heading of its name. */
function statedInText(name: string, body: string): string | undefined {
  const onItsLine = `^(?:[*-] )?\\**${name}\\**:\\**[ \\t]*(\\S.*)`;
  const underHeading = `^#+ ${name}\\s*\\n(?!#)(\\S.*)`;
  return captured(new RegExp(`${onItsLine}|${underHeading}`, "im"), body);
}

/** The group of whichever alternative of the pattern matched. */
function captured(pattern: RegExp, text: string): string | undefined {
  return pattern.exec(text)?.slice(1).join("");
}

function textOf(value: unknown): string | null {
  return typeof value === "string" && value.trim() ? withoutEscapes(value.trim()) : null;
}

function frontMatterOf(yaml: string, path: string, warnings: string[]): Record<string, unknown> {
  try {
    // The failsafe schema reads every value as text, so that a tag such as 1.10 stays as it was written.
    const fields: unknown = parse(yaml, { schema: "failsafe", logLevel: "error" });
    return isObject(fields) ? fields : {};
  } catch (error) {
    warnings.push(`The front matter of ${path} is not YAML and was left out: ${messageOf(error).split("\n")[0]}`);
    return {};
  }
}

function withoutEscapes(markdown: string): string {
  return markdown
    .replace(/\\([!-/:-@[-`{-~])/g, "$1")
    .replaceAll("&lt;", "<")
    .replaceAll("&amp;", "&");
}

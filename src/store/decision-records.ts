// Writes decision records, and lists and searches them: ours, and those that people wrote in MADR's or Nygard's form.
import { basename } from "node:path";
import { parse } from "yaml";
import { isSection } from "../config/defaults.ts";
import type { Decision } from "../domain/decision.ts";
import type { Run } from "../domain/run.ts";
import { foldText, stemOf } from "../domain/terms.ts";
import { ConsiliumError, messageOf } from "../platform/errors.ts";
import { readUserFile } from "../platform/text-file.ts";
import { RECORD_VERSION, renderRecord } from "../report/madr.ts";
import { outlineOf } from "../report/outline.ts";
import { addRecord, type RecordFile, recordFiles } from "./record-files.ts";

export interface DecisionRecord extends RecordFile {
  title: string;
  status: string | null;
  date: string | null;
  /** The chosen option. */
  verdict: string | null;
  tags: string[];
}

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)^---[ \t]*$/ms;

/** A run whose outcome is on record already gets no second one, whatever became of that record's status and tags. */
export function recordDecision(
  run: Run,
  decision: Decision,
  folder: string,
  tags: string[],
): { path: string; isNew: boolean } {
  const text = renderRecord(run, decision, [...new Set(tags)]);
  const body = text.replace(FRONT_MATTER, "").trim();
  const earlier = recordFiles(folder).find(({ path }) => {
    try {
      const recorded = readUserFile(path, "the record");
      return recorded.includes(run.id) && recorded.includes(body);
    } catch {
      return false;
    }
  });
  return { path: earlier?.path ?? addRecord(folder, outlineOf(run).title, text), isNew: !earlier };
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
      // The stem of "policies" is "policy", which the plural does not contain.
      return hasTags && wanted.every((stem) => searched.includes(stem) || searched.includes(stem.replace(/y$/, "ies")))
        ? [record]
        : [];
    } catch (error) {
      if (!(error instanceof ConsiliumError)) throw error;
      warnings.push(error.message);
      return [];
    }
  });
  return { records, warnings };
}

function readRecord(file: RecordFile, text: string, warnings: string[]): DecisionRecord {
  const match = FRONT_MATTER.exec(text);
  const head = match?.index === 0 ? match : undefined;
  const fields = frontMatterOf(head?.[1] ?? "", file.path, warnings);
  const body = text.slice(head?.[0].length);
  if (isSection(fields.consilium) && Number(fields.consilium.version) > RECORD_VERSION) {
    throw new ConsiliumError(`The record ${file.path} was written by a newer Consilium. Upgrade to read it.`);
  }
  // Older forms state these in the text, as "* Status: accepted" or under a heading of that name.
  const field = (name: string): unknown =>
    fields[name] ??
    new RegExp(`^(?:[*-] )?\\**${name}\\**:\\**[ \\t]*(\\S.*)|^#+ ${name}\\s*\\n(?!#)(\\S.*)`, "im")
      .exec(body)
      ?.slice(1)
      .join("");
  const textOf = (value: unknown): string | null =>
    typeof value === "string" && value.trim() ? withoutEscapes(value.trim()) : null;
  const tags = field("tags") ?? [];
  const outcome = body.split(/^## Decision Outcome\s*$/im)[1]?.split(/^#/m)[0] ?? body;
  return {
    ...file,
    title:
      textOf(/^#[ \t]+(?:\d+\. )?(.+)|^(\S.*)\n={3,}[ \t]*$/m.exec(body)?.slice(1).join("")) ??
      textOf(fields.title) ??
      basename(file.path),
    status: textOf(field("status")),
    date: textOf(field("date")),
    verdict: textOf(
      /^Chosen option:[ \t]*(?:["“](.+?)["”](?=, because|[,.]?[ \t]*$)|(.+?)(?=,? because|\.?[ \t]*$))/im
        .exec(outcome)
        ?.slice(1)
        .join(""),
    ),
    tags: (Array.isArray(tags) ? tags.map(String) : String(tags).split(",")).map((tag) => tag.trim()).filter(Boolean),
  };
}

function frontMatterOf(yaml: string, path: string, warnings: string[]): Record<string, unknown> {
  try {
    // The failsafe schema reads every value as text, so that a tag such as 1.10 stays as it was written.
    const fields: unknown = parse(yaml, { schema: "failsafe", logLevel: "error" });
    return isSection(fields) ? fields : {};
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

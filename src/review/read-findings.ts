// Reads an expert's reply as findings, and says how much of it could be read.

import { SEVERITIES, type Severity } from "../config/schema.ts";
import { type LooseRecord, looseRecords, textOf, withoutThoughts } from "../council/engine/read-reply.ts";
import { saysNothing } from "../platform/text.ts";
import { isCopiedClaim, isPlaceholder, isSamplePath, PLACEHOLDERS } from "./form.ts";
import { admitsNotLooking, isHarmless } from "./remarks.ts";

/** A finding as an expert states it, before any check. */
export interface StatedFinding {
  file: string;
  line: number | null;
  quote: string;
  severity: Severity;
  claim: string;
  trigger?: string;
  fix?: string;
  replacement?: string;
  /** Of the earlier finding that it raises again. */
  id?: string;
}

export interface Reading {
  findings: StatedFinding[];
  /**
   * - `unreadable`: some or all of the reply is not in `findings`, or no finding has both a file and a quote.
   * - `declined`: it says that the change was not read.
   * - `unclear`: an empty list, beside words that are not plainly an all-clear.
   * - `cut-off`: it ends early, after at least one finding.
   * - `unrated`: a finding has no known severity.
   * - `too-many`: it has more than MOST_FINDINGS, and the most severe are kept.
   */
  fault?: "unreadable" | "declined" | "unclear" | "cut-off" | "unrated" | "too-many";
  /** What it wrote in the field for a review that it could not do. */
  unable?: string;
  /** The highest severity that the reply gives to something that is not in `findings`. */
  lost?: Severity;
}

/** For one reply. No reader works through more, and a model that sends more is caught in a loop. */
export const MOST_FINDINGS = 100;

/** Whether the reply vouches for the code that it has no finding on. */
export function isReview({ fault }: Reading): boolean {
  return fault === undefined || fault === "unrated" || fault === "too-many";
}

const OTHER_SEVERITIES: Record<Severity, string[]> = {
  critical: ["blocker", "fatal", "crit", "p0"],
  high: ["major", "error", "severe", "important", "p1"],
  medium: ["moderate", "warning", "warn", "med", "p2"],
  low: ["minor", "p3"],
  info: ["information", "informational", "note", "nit", "nitpick", "suggestion", "style", "trivial"],
};

const CLAIM_KEYS = ["claim", "description", "message", "issue", "problem", "title", "comment"];
const FINDING_KEY = /["'](?:claim|severity|quote)["']\s*:|[{,]\s*(?:claim|severity)\s*:/i;
/** Prose past this length may hold findings of its own, and mention an empty list only in passing. */
const SHORT_REMARK = 80;
/** The prompt's own words about the empty list, or a model's retelling of them. */
const INSTRUCTION = /\b(?:reply|respond|answer|return|output|send|if)\b[^\n.:]*$/i;

const UNABLE = /(?:^|[{,])\s*["']?unable["']?\s*:\s*(?:["']((?:[^"\\]|\\.){0,500})|(true))/i;
/** Any but the sample's. */
const RATING = /severity["':][\s"':]{0,8}(\w+)(?!\w|"?,\s*"claim":\s*"what goes wrong)/gi;
/** The list itself, and fields that say nothing. */
const EMPTY_FIELD =
  /["']?\b(?:findings["']?\s*:\s*\[\s*\]|unable["']?\s*:\s*(?:false|["'][^"']*["'])|\w{1,40}["']?\s*:\s*(?:null|""|\[\s*\]))/gi;

export function readFindings(reply: string): Reading {
  const text = withoutThoughts(reply);
  const { records, gaps } = looseRecords(text);
  const entries = records.filter((record) => isEntry(record) && !isCopiedClaim(textOf(record, "claim")));
  const stated = entries.flatMap((entry) => statedFinding(entry) ?? []);
  const distinct = [...new Map(stated.map((finding) => [JSON.stringify(finding), finding])).values()];
  const { findings, dropped } = withinCap(distinct);
  const reading = (fault: Reading["fault"]): Reading => {
    const read = { findings, ...(fault && { fault }) };
    const lost = dropped[0]?.severity ?? (isReview(read) ? undefined : unreadRating(text, records));
    return lost ? { ...read, lost } : read;
  };

  const unable = unableField(text);
  if (unable) return { ...reading("declined"), unable };
  // With findings, only the words that are about no line of code can be about the review itself.
  const unplaced = findings.filter(({ quote }) => !quote.trim()).map(({ claim }) => claim);
  if (admitsNotLooking(findings.length === 0 ? reply : [...gaps, ...unplaced].join("\n"))) return reading("declined");

  const last = entries.at(-1);
  const tail = gaps.slice(last ? records.indexOf(last) + 1 : 0).join("");
  const cutOff = gaps.some((gap) => gap.trimEnd().endsWith("[")) && !/^[\s,]*\]|\][\s,]{0,200}\}/.test(tail);
  // The entry in which a reply breaks off is expected to be incomplete.
  const whole = cutOff && tail === "" ? entries.slice(0, -1) : entries;
  const isDamaged =
    whole.some((entry) => !statedFinding(entry)) ||
    (cutOff ? gaps.slice(0, -1) : gaps).some((gap) => FINDING_KEY.test(gap));
  if (isDamaged) return reading("unreadable");
  if (findings.length === 0) {
    if (!hasEmptyList(text, records, gaps)) return reading("unreadable");
    return reading(isHarmless(text.replace(EMPTY_FIELD, " ")) ? undefined : "unclear");
  }
  if (!findings.some(({ file, quote }) => file && !isSamplePath(file) && quote.trim())) return reading("unreadable");
  if (cutOff) return reading("cut-off");
  return reading(dropped.length > 0 ? "too-many" : entries.every(severityOf) ? undefined : "unrated");
}

function withinCap(all: StatedFinding[]): { findings: StatedFinding[]; dropped: StatedFinding[] } {
  if (all.length <= MOST_FINDINGS) return { findings: all, dropped: [] };
  const ranked = SEVERITIES.flatMap((severity) => all.filter((finding) => finding.severity === severity));
  return { findings: ranked.slice(0, MOST_FINDINGS), dropped: ranked.slice(MOST_FINDINGS) };
}

/** The highest severity that the text gives more often than its whole entries do. */
function unreadRating(text: string, records: LooseRecord[]): Severity | undefined {
  const written = [...text.matchAll(RATING)].map(([, word]) => severityNamed(word));
  const read = records
    .filter((record) => statedFinding(record) && !isPlaceholder(textOf(record, "claim")))
    .map(severityOf);
  const count = (all: unknown[], severity: Severity): number => all.filter((each) => each === severity).length;
  return SEVERITIES.find((severity) => count(written, severity) > count(read, severity));
}

/** Read from the text, since an object that holds a list of findings is no record. */
function unableField(text: string): string | undefined {
  const [, reason, flag] = UNABLE.exec(text) ?? [];
  if (flag) return "It gave no reason.";
  return reason && !saysNothing(reason) && reason !== "false" && !isPlaceholder(reason) ? reason : undefined;
}

function repeatsSample(text: string): boolean {
  return PLACEHOLDERS.some((placeholder) => text.includes(placeholder));
}

function isEntry(record: LooseRecord): boolean {
  if (Array.isArray(record.get("findings"))) return false;
  const described = CLAIM_KEYS.some((key) => record.has(key));
  return ["claim", "severity", "quote"].some((key) => record.has(key)) || (described && fileOf(record) !== undefined);
}

/** A field that still holds the sample's words has not been filled in. */
function filledIn(entry: LooseRecord, ...keys: string[]): string | undefined {
  const text = textOf(entry, ...keys);
  return isPlaceholder(text) ? undefined : text;
}

function statedFinding(entry: LooseRecord): StatedFinding | undefined {
  const claim = textOf(entry, ...CLAIM_KEYS)?.trim();
  if (claim === undefined) return undefined;
  const [, file = "", lineInPath] = /^(.*?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/s.exec(fileOf(entry)?.trim() ?? "") ?? [];
  const line = Number(/\d+/.exec(textOf(entry, "line", "linenumber", "startline", "lines") ?? lineInPath ?? "")?.[0]);
  const fix = filledIn(entry, "fix", "suggestion", "suggestedfix", "recommendation")?.trim();
  const trigger = filledIn(entry, "trigger")?.trim();
  const replacement = filledIn(entry, "replacement");
  const id = /^F[\da-f]{6}$/i.exec(textOf(entry, "id")?.trim() ?? "")?.[0];
  return {
    file,
    line: Number.isSafeInteger(line) && line > 0 ? line : null,
    quote: filledIn(entry, "quote", "code", "snippet", "evidence") ?? "",
    // Guessing low could wave a real bug through the gate.
    severity: severityOf(entry) ?? "high",
    claim,
    ...(trigger ? { trigger } : {}),
    ...(fix ? { fix } : {}),
    ...(replacement ? { replacement } : {}),
    ...(id ? { id } : {}),
  };
}

function fileOf(entry: LooseRecord): string | undefined {
  return filledIn(entry, "file", "path", "filepath", "filename", "location");
}

function severityOf(entry: LooseRecord): Severity | undefined {
  return severityNamed(textOf(entry, "severity", "level", "priority"));
}

function severityNamed(text = ""): Severity | undefined {
  const [word = ""] = /[a-z]+\d?/.exec(text.toLowerCase()) ?? [];
  return SEVERITIES.find((severity) => severity === word || OTHER_SEVERITIES[severity].includes(word));
}

/** Only an empty list can be a clean review. Prose cannot, since code cannot tell "looks fine" from a refusal. */
function hasEmptyList(text: string, records: LooseRecord[], gaps: string[]): boolean {
  if (/^(?:\[\]|\{"findings":\[\])$/i.test(text.replace(/```(?:json)?|\s/gi, ""))) return true;
  // Whoever repeats the sample may as well be repeating the empty list that follows it in the prompt.
  if (repeatsSample(text)) return false;
  const isLong = gaps.join("").length > SHORT_REMARK;
  const lists = records.flatMap((record, at) => {
    const list = record.get("findings");
    if (list === undefined) return [];
    const [before = "", after = ""] = gaps.slice(at, at + 2);
    const lineSoFar = before.slice(before.lastIndexOf("\n") + 1).slice(-SHORT_REMARK);
    const midSentence = /\w.{0,3}$/.test(lineSoFar) && /^[^\n]{0,3}\w/.test(after);
    const aside = (midSentence && isLong) || INSTRUCTION.test(lineSoFar);
    return [Array.isArray(list) && list.length === 0 && !aside];
  });
  const openList = gaps.some((gap) => /findings["']?\s*:\s*\[/i.test(gap));
  return lists.length > 0 && lists.every(Boolean) && !openList;
}

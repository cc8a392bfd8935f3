// Reads an expert's reply as findings, and says whether it counts as a review.

import * as v from "valibot";
import { SEVERITIES, type Severity } from "../config/schema.ts";
import { type JsonObject, readReply, withoutThoughts } from "../council/engine/read-reply.ts";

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

/**
 * - `unreadable`: it is not the object that was asked for.
 * - `incomplete`: it has entries, but one has no claim or copies the sample, or none has both a file and a quote.
 * - `declined`: it gives a reason under `unable`.
 * - `unclear`: it has an empty list, beside other words.
 * - `cut-off`: it ends inside its object or its thoughts.
 * - `unrated`: a finding has no known severity.
 * - `too-many`: it has more than MOST_FINDINGS, and the most severe are kept.
 */
export type Fault = "unreadable" | "incomplete" | "declined" | "unclear" | "cut-off" | "unrated" | "too-many";

export interface Reading {
  /** All that could be read, whatever the fault. */
  findings: StatedFinding[];
  fault?: Fault;
  /** The highest severity that the reply gives to something that is not in `findings`. */
  lost?: Severity;
}

/** For one reply. No reader works through more, and a model that sends more is caught in a loop. */
export const MOST_FINDINGS = 100;

/** The form that the prompt shows. */
export const SAMPLE_FINDING = {
  file: "path/as/shown",
  line: 12,
  quote: "that line of code, copied exactly",
  severity: "high",
  claim: "what goes wrong, and when",
  trigger: "the input or state that brings it out",
  fix: "the smallest change that mends it",
  replacement: "optional: code to put in place of the quoted lines",
};

export const SAMPLE_REFUSAL = { findings: [], unable: "why you could not" };

/** A field that is missing, or is not text, is empty. */
const TextSchema = v.fallback(v.string(), "");

const ENTRY_FIELDS = {
  file: TextSchema,
  line: v.fallback(v.union([v.number(), v.string()]), ""),
  quote: TextSchema,
  severity: TextSchema,
  claim: TextSchema,
  trigger: TextSchema,
  fix: TextSchema,
  replacement: TextSchema,
  id: TextSchema,
};

const EntrySchema = v.object(ENTRY_FIELDS);
type Entry = v.InferOutput<typeof EntrySchema>;

const FormSchema = v.strictObject({
  findings: v.array(v.strictObject(ENTRY_FIELDS)),
  unable: v.optional(v.unknown()),
});

/** Whether the reply vouches for the code that it has no finding on. */
export function isReview({ fault }: Reading): boolean {
  return fault === undefined || fault === "unrated" || fault === "too-many";
}

/** Whether one more message could mend the reply's form. */
export function needsSecondAsk({ fault }: Reading): boolean {
  return fault !== undefined && fault !== "declined" && fault !== "too-many";
}

export function readFindings(text: string): Reading {
  const { value: form, objects, before, after, isCutOff } = readReply(text, FormSchema);
  // Entries are taken from any place, so that a reply in the wrong form keeps its findings.
  const nested = objects.flatMap(objectsIn);
  const written = nested.filter(isEntry).map((object) => v.parse(EntrySchema, object));
  const entries = written.filter(({ claim }) => !isCopy(claim, SAMPLE_FINDING.claim));
  const stated = entries.filter(hasClaim).map(statedFinding);
  const { findings, dropped } = withinCap(withoutRepeats(stated));
  const claimless = written.filter((entry) => !hasClaim(entry) && !copiesSample(entry));

  function faultOf(): Fault | undefined {
    if (nested.some(({ unable }) => unable && !isCopy(unable, SAMPLE_REFUSAL.unable))) return "declined";
    if (isCutOff) return "cut-off";
    if (written.some((entry) => !hasClaim(entry) || copiesSample(entry))) return "incomplete";
    if (written.length > 0 && !findings.some(isCheckable)) return "incomplete";
    if (!form || form.unable || form.findings.length !== written.length) return "unreadable";
    const isAlone = objects.length === 1 && before === "" && after === "";
    if (findings.length === 0) return isAlone ? undefined : "unclear";
    if (dropped.length > 0) return "too-many";
    return entries.every(knownSeverity) ? undefined : "unrated";
  }

  const fault = faultOf();
  const unread = isReview({ findings, fault }) ? undefined : gravestUnread(text, objects);
  const lost = gravest([unread, ...[...dropped, ...claimless].map(knownSeverity)]);
  return { findings, ...(fault && { fault }), ...(lost && { lost }) };
}

/**
 * The highest rating in the parts of a reply that could not be read as JSON. A rating is there if the text has it more
 * often than the objects do. Words inside a string that was read are in both, and so do not count.
 */
function gravestUnread(text: string, objects: JsonObject[]): Severity | undefined {
  const written = withoutThoughts(text);
  const read = JSON.stringify(objects);
  return SEVERITIES.find((severity) => {
    const rating = new RegExp(`severity\\W{1,8}${severity}`, "gi");
    const countIn = (each: string): number => each.match(rating)?.length ?? 0;
    return countIn(written) > countIn(read);
  });
}

export function isCheckable({ file, quote }: StatedFinding): boolean {
  return file !== "" && quote.trim() !== "";
}

export function gravest(severities: (Severity | undefined)[]): Severity | undefined {
  return SEVERITIES.find((severity) => severities.includes(severity));
}

/** The objects that a JSON value holds at any depth, itself included. */
function objectsIn(value: unknown): JsonObject[] {
  if (typeof value !== "object" || value === null) return [];
  const inner = Object.values(value).flatMap(objectsIn);
  return Array.isArray(value) ? inner : [value as JsonObject, ...inner];
}

function isEntry(object: JsonObject): boolean {
  return "claim" in object || "severity" in object;
}

function hasClaim({ claim }: Entry): boolean {
  return claim.trim() !== "";
}

/** Weak models send the sample back, with at most its case and its full stop changed. */
function isCopy(value: unknown, sample: string): boolean {
  return typeof value === "string" && value.trim().toLowerCase().replace(/\.$/, "") === sample;
}

const SAMPLE_TEXTS = ["file", "quote", "claim", "trigger", "fix", "replacement"] as const;

function copiesSample(entry: Entry): boolean {
  return SAMPLE_TEXTS.some((field) => isCopy(entry[field], SAMPLE_FINDING[field]));
}

const LINE_IN_PATH = /(?::|#L)(\d+)(?:[-:]L?\d+)?$/;

function statedFinding(entry: Entry): StatedFinding {
  const own = (field: (typeof SAMPLE_TEXTS)[number]): string =>
    isCopy(entry[field], SAMPLE_FINDING[field]) ? "" : entry[field];
  const path = own("file").trim();
  const digits = /\d+/.exec(String(entry.line))?.[0] ?? LINE_IN_PATH.exec(path)?.[1];
  const line = Number(digits);
  const trigger = own("trigger").trim();
  const fix = own("fix").trim();
  const replacement = own("replacement");
  const id = /^F[\da-f]{6}$/i.exec(entry.id.trim())?.[0];
  return {
    file: path.replace(LINE_IN_PATH, ""),
    line: Number.isSafeInteger(line) && line > 0 ? line : null,
    quote: own("quote"),
    // Guessing low could wave a real bug through the gate.
    severity: knownSeverity(entry) ?? "high",
    claim: entry.claim.trim(),
    ...(trigger && { trigger }),
    ...(fix && { fix }),
    ...(replacement.trim() && { replacement }),
    ...(id && { id }),
  };
}

function knownSeverity({ severity }: { severity: string }): Severity | undefined {
  const firstWord = /[a-z]+/.exec(severity.toLowerCase())?.[0];
  return SEVERITIES.find((each) => each === firstWord);
}

function withoutRepeats(findings: StatedFinding[]): StatedFinding[] {
  const byContent = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...byContent.values()];
}

function withinCap(all: StatedFinding[]): { findings: StatedFinding[]; dropped: StatedFinding[] } {
  if (all.length <= MOST_FINDINGS) return { findings: all, dropped: [] };
  const ranked = SEVERITIES.flatMap((severity) => all.filter((finding) => finding.severity === severity));
  return { findings: ranked.slice(0, MOST_FINDINGS), dropped: ranked.slice(MOST_FINDINGS) };
}

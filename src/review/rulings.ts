// Reads a checker's reply as rulings. A rejection counts only with evidence, which code then finds.

import * as v from "valibot";
import { SEVERITIES, type Severity } from "../config/schema.ts";
import { readReply } from "../council/engine/read-reply.ts";
import type { Council, SecondAsk } from "../council/mode.ts";
import { type AgentResult, partsOf } from "../council/result.ts";
import { paragraphs } from "../platform/prompt.ts";
import { type Brief, withoutSpace } from "../repo/brief.ts";
import { type QuoteMatch, quotedLines } from "./find-quote.ts";
import { isAtLeast } from "./finding.ts";
import { createGrounder, type Grounder } from "./ground.ts";
import { checkersRating, type Finding, type Ruling } from "./standing.ts";

/** One finding to rule on. */
export interface Case {
  finding: Finding;
  /** An earlier review raised it, and this one did not. */
  isUnraised?: boolean;
  /** The user objects to it. */
  isDisputed?: boolean;
}

export interface Rulings {
  /** By the id of the finding. */
  rulings: Map<string, Ruling>;
  /** The ids of findings that the checker takes for one defect. */
  same: [string, string][];
}

/** The form that the prompt shows. */
export const SAMPLE_RULING = {
  id: "the finding's id",
  reason: "one sentence that points to the code",
  verdict: "confirm or reject",
  severity: "your own rating",
  same: "optional: another finding's id",
  evidence: { file: "path/as/shown", quote: "the line that decides it, copied exactly" },
};

/** A field that is missing, or is not text, is empty. It then voids its own ruling and no other. */
const TextSchema = v.fallback(v.pipe(v.string(), v.trim()), "");
const KeywordSchema = v.fallback(v.pipe(v.string(), v.trim(), v.toLowerCase()), "");

const CheckSchema = v.strictObject({
  id: KeywordSchema,
  reason: TextSchema,
  verdict: KeywordSchema,
  severity: v.fallback(v.optional(v.pipe(KeywordSchema, v.picklist(SEVERITIES))), undefined),
  same: KeywordSchema,
  evidence: v.fallback(v.optional(v.object({ file: TextSchema, quote: v.string() })), undefined),
});
type Check = v.InferOutput<typeof CheckSchema>;

const FormSchema = v.strictObject({ checks: v.array(CheckSchema) });

/** What a reply is judged against. */
interface Context {
  brief: Brief;
  ground: Grounder;
  untrusted: boolean;
}

function contextOf({ plan: { brief, settings }, snapshot }: Council): Context {
  return { brief, ground: createGrounder(brief, snapshot), untrusted: settings.untrusted === true };
}

export function isDecided(ruling: Ruling | undefined): boolean {
  return ruling !== undefined && ruling.kind !== "unchecked";
}

/** Asks once more for the rulings that are missing or lack evidence. */
export function secondAskForRulings(council: Council, cases: Case[]): SecondAsk {
  return async (reply) => {
    const context = contextOf(council);
    const checks = checksIn(reply);
    const open: Case[] = [];
    for (const each of cases) {
      if (!isDecided(await rulingOn(each, checks, context))) open.push(each);
    }
    if (open.length === 0) return undefined;
    const rateable = open.filter((each) => !needsEvidenceToMarkDown(each, context));
    return paragraphs(
      `That has no usable ruling on ${idsOf(open)}. Rule on each now: \
send only the JSON object, with no keys but those of the form. \
A rejection needs a reason, and evidence that is copied letter for letter from other code: \
no line that the finding quotes, and no removed line.`,
      rateable.length > 0 &&
        `If you doubt ${idsOf(rateable)} and have no such evidence, give the "severity" that you think is right.`,
    );
  };
}

function idsOf(cases: Case[]): string {
  return cases.map(({ finding }) => finding.id).join(", ");
}

/**
 * The first ruling on each case that decides it, from the reply or its correction. `shown` are all the findings in the
 * prompt. One that is no case can only be joined, and an id that was not shown is ignored.
 */
export async function rulingsIn(
  answer: AgentResult,
  council: Council,
  cases: Case[],
  shown: Finding[] = [],
): Promise<Rulings> {
  const context = contextOf(council);
  const [{ text = "", correction = "" } = {}] = partsOf(answer);
  const first = checksIn(text);
  const second = checksIn(correction);

  const rulings = new Map<string, Ruling>();
  for (const each of cases) {
    let ruling = await rulingOn(each, first, context);
    if (!isDecided(ruling)) ruling = (await rulingOn(each, second, context)) ?? ruling;
    if (!isDecided(ruling)) ruling = lowerRating(each, second, context, ruling?.reason) ?? ruling;
    if (ruling) rulings.set(each.finding.id, ruling);
  }

  const ids = new Map(shown.map(({ id }) => [id.toLowerCase(), id]));
  const same: Rulings["same"] = [];
  for (const check of [...first, ...second]) {
    const one = ids.get(check.id);
    const other = ids.get(check.same);
    if (one && other) same.push([one, other]);
  }
  return { rulings, same };
}

function checksIn(reply: string): Check[] {
  return readReply(reply, FormSchema).value?.checks ?? [];
}

/** The last entry on the finding. Where its entries contradict each other, it has no verdict and no rating. */
function checkOn({ id }: Finding, checks: Check[]): Check | undefined {
  const own = checks.filter((check) => check.id === id.toLowerCase());
  const last = own.at(-1);
  if (!last) return undefined;
  const isCopiedFromForm = last.reason.toLowerCase().includes(SAMPLE_RULING.reason);
  const check = { ...last, reason: isCopiedFromForm ? "" : last.reason };
  const isConsistent = own.every(({ verdict }) => verdict === last.verdict);
  return isConsistent ? check : { ...check, verdict: "", severity: undefined };
}

async function rulingOn(each: Case, checks: Check[], context: Context): Promise<Ruling | undefined> {
  const check = checkOn(each.finding, checks);
  if (!check) return undefined;
  const { verdict, reason } = check;
  const { evidence, refutes = false } = await weighEvidence(check, each.finding, context);
  if (verdict === "reject" && reason && refutes) return { kind: "rejected", reason, evidence };
  if (verdict !== "confirm") return reason ? { kind: "unchecked", reason } : undefined;

  const held = ratingSoFar(each);
  const { severity = held } = check;
  const isAllowed = isAtLeast(severity, held) || refutes || !needsEvidenceToMarkDown(each, context);
  return { kind: "confirmed", reason, evidence, severity: isAllowed ? severity : held };
}

/** A checker that doubts a finding, and has twice given no evidence, still has its vote. */
function lowerRating(each: Case, checks: Check[], context: Context, firstReason?: string): Ruling | undefined {
  const { severity, reason } = checkOn(each.finding, checks) ?? {};
  if (!severity || isAtLeast(severity, ratingSoFar(each)) || needsEvidenceToMarkDown(each, context)) return undefined;
  return { kind: "confirmed", reason: reason || firstReason, severity };
}

function ratingSoFar({ finding }: Case): Severity {
  return checkersRating(finding) ?? finding.severity;
}

/**
 * A stranger's change may talk a checker round, and a critical finding is too grave for an opinion to settle.
 * Nor does an objection, or the experts' silence, close a finding whose code is unchanged.
 */
function needsEvidenceToMarkDown({ finding, isUnraised, isDisputed }: Case, { untrusted }: Context): boolean {
  return Boolean(untrusted || finding.severity === "critical" || isUnraised || isDisputed);
}

/** The checker's quote as it was found, and whether it is of a kind that can refute the finding. */
async function weighEvidence(
  check: Check,
  finding: Finding,
  { brief, ground, untrusted }: Context,
): Promise<{ evidence?: Ruling["evidence"]; refutes?: boolean }> {
  if (!check.evidence) return {};
  const { quote } = check.evidence;
  const named = check.evidence.file.replace(/:\d+(?:-\d+)?$/, "");
  const found = named ? await ground({ file: named, quote, line: null }) : undefined;
  if (found && "match" in found) {
    const { file, match } = found;
    const { line, kind } = match.anchor;
    const evidence = { file, line, quote: quotedLines(match) ?? quote, ...(kind === "removed" && { removed: true }) };
    return { evidence, refutes: await isOtherCode({ file, quote, match }, finding, ground) };
  }
  const source = sourceOfIntent(quote, brief);
  if (source === undefined) return {};
  const evidence = { file: source, line: 1, quote, intent: true };
  return { evidence, refutes: !untrusted && finding.severity !== "critical" };
}

/** A word or two is in any message, and states nothing. */
const SHORTEST_INTENT = 12;

/** The commit message, description or prompt that has these words, however its lines are wrapped. */
export function sourceOfIntent(quote: string, { intent = [] }: Brief): string | undefined {
  const words = withoutSpace(quote);
  if (Buffer.byteLength(words) < SHORTEST_INTENT) return undefined;
  return intent.find(({ text }) => withoutSpace(text).includes(words))?.path;
}

/** Only other code can refute a finding: its own lines are what is in doubt, and a removed line guards nothing. */
async function isOtherCode(
  { file, quote, match }: { file: string; quote: string; match: QuoteMatch },
  finding: Finding,
  ground: Grounder,
): Promise<boolean> {
  if (match.lines.some(({ kind }) => kind === "removed")) return false;
  // A finding that a line is gone is refuted by that very line, if it has only moved.
  if (finding.removed) return true;
  const { quote: accused = "", opinions = [] } = finding;
  // The accused words prove nothing in another place either.
  const allAccused = [accused, ...opinions.flatMap((opinion) => (opinion.removed ? [] : (opinion.quote ?? [])))];
  if (allAccused.some((each) => withoutSpace(each).includes(withoutSpace(quote)))) return false;
  const own = await ground({ ...finding, quote: accused });
  if (!("match" in own) || own.file !== file) return true;
  const ownLines = new Set(own.match.lines.map(({ line }) => line));
  return !match.lines.some(({ line }) => ownLines.has(line));
}

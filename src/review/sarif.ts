// SARIF 2.1.0, for code scanning and editors.

import type { Severity } from "../config/schema.ts";
import { type AgentResult, formatRunCost, type RunResult, writtenBy } from "../council/result.ts";
import type { Block } from "../document/blocks.ts";
import { toText } from "../document/markdown.ts";
import { collapseSpaces, visible } from "../platform/text.ts";
import { VERSION } from "../platform/version.ts";
import { outlineOf } from "../report/outline.ts";
import type { Review, ReviewFinding } from "./finding.ts";
import { placeOf, rulingsOf, stands, statusLabel, supportOf } from "./finding-facts.ts";

/** The result of any mode. Only a review has SARIF results. A decision goes into the properties as it is. */
type ScannedResult = RunResult & { review?: Review };

const LEVELS: Record<Severity, string> = {
  critical: "error",
  high: "error",
  medium: "warning",
  low: "note",
  info: "note",
};

// Code scanning matches alerts by rule, and models grade the same fault differently from run to run,
// so the severity is the result's level and no part of its rule.
const RULES = [
  ruleOf("finding", "Council finding", "A fault that the council raised. Its quote was found in the reviewed code."),
  ruleOf("secret", "Secret in the change", "The change holds what looks like a credential. Remove it and revoke it."),
];

export function renderSarif(result: ScannedResult, document: Block[]): string {
  const outline = outlineOf(result, document, "page");
  const run = {
    tool: { driver: { name: "Consilium", semanticVersion: VERSION, rules: RULES } },
    invocations: [invocationOf(result, outline)],
    results: resultsOf(result),
    properties: propertiesOf(result, outline),
  };
  const log = { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
  return JSON.stringify(log, null, 2);
}

type Outline = ReturnType<typeof outlineOf>;

function invocationOf({ review, experts, success }: ScannedResult, { headline, notices }: Outline) {
  const notes = review ? notesOn(review, headline, experts) : [];
  return {
    executionSuccessful: review ? review.verdict !== "inconclusive" : success,
    toolExecutionNotifications: [
      ...notices.map((text) => ({ level: "warning", message: message(text) })),
      ...notes.map((text) => ({ level: "note", message: message(text) })),
    ],
  };
}

/** To SARIF an empty list means "analysed, and clean". So a run that reviewed nothing has no list. */
function resultsOf({ review, experts }: ScannedResult) {
  if (!review) return undefined;
  const standing = review.findings.filter(stands);
  if (review.verdict === "inconclusive" && standing.length === 0) return undefined;
  return standing.map((finding) => resultOf(finding, experts));
}

function propertiesOf(result: ScannedResult, { headline, reason, conclusion }: Outline) {
  const { review, experts } = result;
  return {
    runId: result.id,
    mode: result.mode ?? "advise",
    verdict: review?.verdict,
    headline,
    reason,
    conclusion: toText(conclusion) || undefined,
    decision: "decision" in result ? result.decision : undefined,
    previous: review?.previous,
    chairLookups: result.chair.lookups,
    cost: formatRunCost(result),
    answers: experts.map((expert) => ({
      agent: expert.agent,
      model: expert.model,
      success: expert.success,
      text: writtenBy(expert),
      lookups: expert.lookups,
    })),
  };
}

function ruleOf(name: string, title: string, text: string) {
  return { id: `consilium/${name}`, shortDescription: { text: title }, fullDescription: { text }, help: { text } };
}

/**
 * Code scanning shows every result as an alert, even one with `suppressions`.
 * So what is unverified, rejected, dismissed, fixed or in the baseline is only a notification.
 */
function notesOn(
  { previous, findings, fixed = [], coverage }: Review,
  headline: string,
  experts: AgentResult[],
): string[] {
  const setAside = findings.filter((finding) => !stands(finding));
  return [
    ...(previous ? [`${headline}.`] : []),
    ...fixed.map((finding) => `Fixed: ${placeOf(finding)}: ${collapseSpaces(finding.claim)} (${finding.id})`),
    ...coverage.skipped.map(({ file, reason }) => `Not reviewed: ${file}: ${reason}`),
    ...setAside.map((finding) => `Set aside: ${placeOf(finding)}: ${describe(finding, experts)}`),
  ];
}

/** A finding as a scanner files it. `removal` is a sentence to append, and is empty unless the code is removed. */
export function scannerEntry(finding: ReviewFinding): { rule: string; line: number; removal: string } {
  const rule = `consilium/${finding.secret ? "secret" : "finding"}`;
  if (!finding.removed) return { rule, line: Math.max(1, finding.line ?? 1), removal: "" };
  // A scanner needs a line, and that of removed code counts in a file that is gone.
  return { rule, line: 1, removal: ` The change removes this code, at ${placeOf({ ...finding, removed: false })}.` };
}

function locationAt(file: string, startLine: number) {
  return { physicalLocation: { artifactLocation: artifactAt(file), region: { startLine } } };
}

function resultOf(finding: ReviewFinding, experts: AgentResult[]) {
  const { id, status, file, severity, agents, blocking, trigger, evidence } = finding;
  const { rule, line, removal } = scannerEntry(finding);
  const evidenceAt =
    evidence && !evidence.removed && !evidence.intent ? locationAt(evidence.file, evidence.line) : undefined;
  return {
    ruleId: rule,
    level: LEVELS[severity],
    message: message(describe(finding, experts) + removal),
    locations: [locationAt(file, line)],
    relatedLocations: evidenceAt && [{ message: message("The check's evidence"), ...evidenceAt }],
    fixes: fixesOf(finding),
    baselineState: status && (status === "new" ? "new" : "unchanged"),
    partialFingerprints: { "consilium/v1": finding.fingerprint },
    properties: { id, status, severity, agents, blocking, trigger },
  };
}

function fixesOf({ file, fix, replacement }: ReviewFinding) {
  const text = replacement?.lines.join("\n");
  // A tool applies it unread, so it must hold no character that a reader would miss.
  if (!replacement || text === undefined || visible(text) !== text) return undefined;
  // A region with no columns is whole lines, up to the last one's line break (3.30.2).
  const deletedRegion = { startLine: replacement.from, endLine: replacement.to };
  const change = { artifactLocation: artifactAt(file), replacements: [{ deletedRegion, insertedContent: { text } }] };
  return [{ description: message(fix ?? "Replace the quoted lines."), artifactChanges: [change] }];
}

function describe(finding: ReviewFinding, experts: AgentResult[]): string {
  const { id, claim, trigger, evidence, fix } = finding;
  const status = stands(finding) ? statusLabel(finding, true)?.toLowerCase() : undefined;
  const label = status ? `${id}, ${status}` : id;
  return [
    collapseSpaces(claim),
    trigger && `Trigger: ${collapseSpaces(trigger)}`,
    fix && `Fix: ${fix}`,
    `${supportOf(finding, experts)}.`,
    ...rulingsOf(finding),
    evidence && `Evidence: ${placeOf(evidence)}: ${collapseSpaces(evidence.quote)}`,
    id && `Finding ${label}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** In a SARIF message, brackets make a link (3.11.6) and braces a placeholder (3.11.5). */
function message(text: string): { text: string } {
  return { text: visible(text).replace(/\]\(/g, "] (").replace(/[{}]/g, "$&$&") };
}

function artifactAt(file: string): { uri: string; uriBaseId: string } {
  // The round trip mends half a surrogate pair, which encodeURIComponent throws on.
  const uri = Buffer.from(file).toString().split("/").map(encodeURIComponent).join("/");
  return { uri, uriBaseId: "%SRCROOT%" };
}

// SARIF 2.1.0, for code scanning and editors.

import type { Severity } from "../config/schema.ts";
import type { AgentResult, ConsiliumResult } from "../council/result.ts";
import { formatRunCost, writtenBy } from "../council/result.ts";
import { collapseSpaces, digest, visible } from "../platform/text.ts";
import { VERSION } from "../platform/version.ts";
import { outlineOf, type ReportOptions } from "../report/outline.ts";
import type { ReviewFinding } from "./finding.ts";
import { placeOf, rulingsOf, stands, statusLabel, supportOf } from "./finding-facts.ts";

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
  rule("finding", "Council finding", "A fault that the council raised. Its quote was found in the reviewed code."),
  rule("secret", "Secret in the change", "The change holds what looks like a credential. Remove it and revoke it."),
];

export function renderSarif(result: ConsiliumResult, options?: ReportOptions): string {
  const { headline, reason, conclusion, notices } = outlineOf(result, options);
  const { review, decision, experts } = result;
  const findings = review?.findings ?? [];
  // Code scanning shows every result as an alert, even one with `suppressions`.
  // So what is unverified, rejected, dismissed, fixed or in the baseline is only a notification.
  const notes = [
    ...(review?.previous ? [`${headline}.`] : []),
    ...(review?.fixed ?? []).map(
      ({ id, claim, ...place }) => `Fixed: ${placeOf(place)}: ${collapseSpaces(claim)} (${id})`,
    ),
    ...(review?.coverage.skipped ?? []).map(({ file, reason }) => `Not reviewed: ${file}: ${reason}`),
    ...findings
      .filter((finding) => !stands(finding))
      .map((finding) => `Set aside: ${placeOf(finding)}: ${describe(finding, experts)}`),
  ];
  const run = {
    tool: { driver: { name: "Consilium", semanticVersion: VERSION, rules: RULES } },
    invocations: [
      {
        executionSuccessful: review ? review.verdict !== "inconclusive" : result.success,
        toolExecutionNotifications: [
          ...notices.map((text) => ({ level: "warning", message: message(text) })),
          ...notes.map((text) => ({ level: "note", message: message(text) })),
        ],
      },
    ],
    // To SARIF an empty list means "analysed, and clean". A run that reviewed nothing has no list.
    results:
      review && (review.verdict !== "inconclusive" || findings.some(stands))
        ? findings.filter(stands).map((finding) => resultOf(finding, experts))
        : undefined,
    properties: {
      runId: result.id,
      mode: result.mode ?? "advise",
      verdict: review?.verdict,
      headline,
      reason,
      conclusion: conclusion || undefined,
      decision,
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
    },
  };
  const log = { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
  return JSON.stringify(log, null, 2);
}

function rule(name: string, title: string, text: string) {
  return { id: `consilium/${name}`, shortDescription: { text: title }, fullDescription: { text }, help: { text } };
}

function resultOf(finding: ReviewFinding, experts: AgentResult[]) {
  const { id, status, file, line, removed, severity, agents, blocking, trigger, evidence } = finding;
  // Code scanning needs a line, and that of removed code counts in a file that is gone.
  const region = { startLine: removed ? 1 : Math.max(1, line ?? 1) };
  return {
    ruleId: `consilium/${finding.secret ? "secret" : "finding"}`,
    level: LEVELS[severity],
    message: message(
      `${describe(finding, experts)}${removed ? ` The change removes this code, at ${placeOf({ ...finding, removed: false })}.` : ""}`,
    ),
    locations: [{ physicalLocation: { artifactLocation: artifactAt(file), region } }],
    relatedLocations:
      evidence && !evidence.removed
        ? [
            {
              message: message("The check's evidence"),
              physicalLocation: { artifactLocation: artifactAt(evidence.file), region: { startLine: evidence.line } },
            },
          ]
        : undefined,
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
  const status = stands(finding) && statusLabel(finding, true)?.toLowerCase();
  return [
    collapseSpaces(claim),
    trigger && `Trigger: ${collapseSpaces(trigger)}`,
    fix && `Fix: ${fix}`,
    `${supportOf(finding, experts)}.`,
    ...rulingsOf(finding),
    evidence && `Evidence: ${placeOf(evidence)}: ${collapseSpaces(evidence.quote)}`,
    id && `Finding ${id}${status ? `, ${status}` : ""}.`,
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

// GitLab's Code Quality report, which a merge request shows without any token.

const SEVERITY_NAMES: Record<Severity, string> = {
  critical: "blocker",
  high: "critical",
  medium: "major",
  low: "minor",
  info: "info",
};

export function renderCodeQuality({ review, experts }: ConsiliumResult): string {
  const seen = new Map<string, number>();
  const entries = (review?.findings ?? []).filter(stands).map((finding) => {
    const { file, line, removed, claim, fingerprint } = finding;
    // GitLab drops entries that share a fingerprint, as two findings on one line do.
    const earlier = seen.get(fingerprint) ?? 0;
    seen.set(fingerprint, earlier + 1);
    const removal = removed ? ` The change removes this code, at ${placeOf({ ...finding, removed: false })}.` : "";
    return {
      description: visible(collapseSpaces(`${claim}${removal} (${supportOf(finding, experts)})`)),
      check_name: `consilium/${finding.secret ? "secret" : "finding"}`,
      fingerprint: digest(`${fingerprint} ${earlier}`, 32),
      severity: SEVERITY_NAMES[finding.severity],
      location: { path: file, lines: { begin: removed ? 1 : Math.max(1, line ?? 1) } },
    };
  });
  // To GitLab an empty list means "analysed, and clean".
  const unfinished = review?.verdict === "inconclusive" && {
    description: visible(collapseSpaces(`The review is inconclusive. ${review.reason}`)),
    check_name: "consilium/inconclusive",
    fingerprint: digest("inconclusive", 32),
    severity: "major",
    location: { path: ".", lines: { begin: 1 } },
  };
  return JSON.stringify(unfinished ? [unfinished, ...entries] : entries, null, 2);
}

// Joins the findings that a checker takes for one defect. Their votes add up, and every claim and place is kept.

import type { Severity } from "../config/schema.ts";
import { isAtLeast, type Opinion } from "./finding.ts";
import { bySeriousness } from "./gate.ts";
import { gravest } from "./read-findings.ts";
import { checkersRating, counts, type Finding, filesOf } from "./standing.ts";

/** `same` has pairs of ids. A finding that no longer stands joins nothing, so a rejection takes no other with it. */
export function joinFindings(findings: Finding[], same: [string, string][]): Finding[] {
  const groups = new Map(findings.filter(counts).map((finding) => [finding.id, [finding]]));
  for (const [one, other] of same) {
    const left = groups.get(one);
    const right = groups.get(other);
    if (!left || !right || left === right) continue;
    left.push(...right);
    for (const { id } of right) groups.set(id, left);
  }
  const joined = [...new Set(groups.values())].map((group) => group.sort(byRightToLead).reduce(join));
  return [...joined, ...findings.filter((finding) => !counts(finding))];
}

/** A finding that the user already knows keeps its id. */
function byRightToLead(a: Finding, b: Finding): number {
  return Number(a.isNew) - Number(b.isNew) || bySeriousness(a, b);
}

function join(lead: Finding, other: Finding): Finding {
  const severity = gravest([lead.severity, other.severity]) ?? lead.severity;
  const agents = [...new Set([...lead.agents, ...other.agents])];
  const ratings: Record<string, Severity> = {};
  for (const agent of agents) ratings[agent] = gravest([ratingBy(agent, lead), ratingBy(agent, other)]) ?? severity;
  const dissent = lead.dissent?.filter((agent) => !agents.includes(agent));
  const elsewhere = [...new Set([...filesOf(lead), ...filesOf(other)])].filter((file) => file !== lead.file);
  return {
    ...lead,
    severity,
    agents,
    families: { ...lead.families, ...other.families },
    models: { ...other.models, ...lead.models },
    standing: standingOfBoth(lead, other),
    ratings: Object.values(ratings).some((rating) => rating !== severity) ? ratings : undefined,
    dissent: dissent?.length ? dissent : undefined,
    opinions: withPlacesOf(other, lead.opinions ?? []),
    // It is called fixed only after every file that it is in has been read again.
    raisedFor: elsewhere.length > 0 ? elsewhere : undefined,
  };
}

function ratingBy(agent: string, { agents, ratings, severity }: Finding): Severity | undefined {
  return agents.includes(agent) ? (ratings?.[agent] ?? severity) : undefined;
}

/** The ruling on the graver finding, or else the sterner ruling. So a join marks nothing down. */
function standingOfBoth(one: Finding, other: Finding): Finding["standing"] {
  if (one.severity !== other.severity) return isAtLeast(one.severity, other.severity) ? one.standing : other.standing;
  const ofOne = checkersRating(one) ?? one.severity;
  const ofOther = checkersRating(other) ?? other.severity;
  if (ofOne !== ofOther) return isAtLeast(ofOne, ofOther) ? one.standing : other.standing;
  return one.standing.kind === "confirmed" ? one.standing : other.standing;
}

/** `opinions`, and all that was said of `other`. What an earlier review joined from the same code is replaced. */
function withPlacesOf(other: Finding, opinions: Opinion[]): Opinion[] {
  const { agents, severity, claim, file, line, removed, quote, trigger, fix } = other;
  const own = { agent: agents[0] ?? "", severity, claim, file, line, removed, quote, trigger, fix };
  const merged = (other.opinions ?? []).map((opinion) => ({ file, line, removed, quote, ...opinion }));
  const added = [own, ...merged];
  const isRepeated = (earlier: Opinion): boolean =>
    added.some((each) => each.file === earlier.file && each.quote === earlier.quote && each.claim === earlier.claim);
  return [...opinions.filter((each) => !isRepeated(each)), ...added];
}

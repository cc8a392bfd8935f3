// `runs stats`: what stored runs cost, and what each seat has given.

import { HOST, type RunPlan } from "../council/plan.ts";
import { type Attempt, mayHaveCost, type RunResult } from "../council/result.ts";
import { type Block, paragraph, section, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { formatSpend, promptTokens, sumUsage, totalTokens } from "../harness/usage.ts";
import { median } from "../platform/median.ts";
import { groupBy } from "../platform/memo.ts";
import { formatDuration, plural } from "../platform/text.ts";

/** A finding as the review history has it now. A person may have dismissed or reopened it since its last run. */
export interface CurrentFinding {
  id?: string;
  status?: string;
  rejected?: boolean;
  /** The id of the last run that showed it. */
  run?: string;
}

/** A finding as a run showed it. One from before ids has only its fingerprint. */
interface ShownFinding extends CurrentFinding {
  fingerprint: string;
  agents: string[];
}

interface StoredRun extends RunResult {
  id: string;
  createdAt: string;
  plan: Pick<RunPlan, "seats" | "chairSeat">;
  review?: { findings: ShownFinding[]; fixed?: ShownFinding[] };
}

export interface CountedRun {
  run: StoredRun;
  project: string | null;
}

interface Spend {
  /** The sum of what was reported or estimated, in US dollars. Null where no call has a cost. */
  cost: number | null;
  /** The part of `cost` that is an estimate from tokens, at API prices. */
  estimatedCost: number;
  /** Input and output. Null where no call reported any. */
  tokens: number | null;
  /** The share of the input that was read from cache, from 0 to 1, in the calls that tell. */
  cacheShare: number | null;
  calls: number;
  /** Calls with no reported cost and no price. */
  unknownCalls: number;
}

/** A name on one model. With another model it is another seat. */
interface SeatStats {
  agent: string;
  model: string;
  role: "expert" | "chair";
  /** The runs in which it answered or failed. Being cancelled is neither. */
  runs: number;
  failures: number;
  /** Of its answers, in milliseconds. */
  medianTime: number | null;
  /** Each counts once, however many reviews show it. */
  findings: Record<(typeof FINDING_COUNTS)[number], number>;
}

export interface Stats {
  runs: number;
  spend: Spend & {
    byDay: ({ day: string } & Spend)[];
    byProject: ({ project: string | null } & Spend)[];
    byModel: ({ model: string } & Spend)[];
  };
  seats: SeatStats[];
}

const FINDING_COUNTS = ["raised", "alone", "fixed", "dismissed", "refuted"] as const;
const UNKNOWN = "unknown";

export function statsOf(stored: CountedRun[], current: CurrentFinding[]): Stats {
  const runs = [...stored].sort((a, b) => a.run.createdAt.localeCompare(b.run.createdAt));
  const calls = runs.flatMap(callsOf);
  const spendBy = <Key>(keyOf: (call: Call) => Key): [Key, Spend][] =>
    [...groupBy(calls, keyOf)].map(([key, group]) => [key, spendOf(group)]);
  const dearestFirst = (a: Spend, b: Spend): number => (b.cost ?? 0) - (a.cost ?? 0);
  return {
    runs: runs.length,
    spend: {
      ...spendOf(calls),
      byDay: spendBy(({ day }) => day)
        .map(([day, spend]) => ({ day, ...spend }))
        .sort((a, b) => b.day.localeCompare(a.day)),
      byProject: spendBy(({ project }) => project)
        .map(([project, spend]) => ({ project, ...spend }))
        .sort(dearestFirst),
      byModel: spendBy(({ model }) => model)
        .map(([model, spend]) => ({ model, ...spend }))
        .sort(dearestFirst),
    },
    seats: seatsOf(runs, followFindings(runs, current)),
  };
}

interface Call extends Pick<Attempt, "model" | "usage"> {
  /** In UTC, as run ids are. */
  day: string;
  project: string | null;
}

function callsOf({ run, project }: CountedRun): Call[] {
  return [...run.experts, run.chair]
    .flatMap((member) => member.attempts ?? [])
    .filter(mayHaveCost)
    .map(({ model, usedModel = model, usage, startedAt }) => ({
      model: usedModel,
      usage,
      project,
      day: new Date(startedAt).toJSON()?.slice(0, 10) ?? UNKNOWN,
    }));
}

function spendOf(calls: Call[]): Spend {
  const usages = calls.map(({ usage }) => usage);
  const total = sumUsage(usages);
  const withCache = sumUsage(usages.filter((usage) => usage?.cacheReadTokens !== undefined));
  const input = promptTokens(withCache);
  const ifNone = calls.length > 0 ? null : 0;
  return {
    cost: total?.cost ?? ifNone,
    estimatedCost: total?.estimatedCost ?? 0,
    tokens: totalTokens(total) ?? ifNone,
    cacheShare: input ? (withCache?.cacheReadTokens ?? 0) / input : null,
    calls: calls.length,
    unknownCalls: calls.filter(({ usage }) => usage?.cost === undefined).length,
  };
}

/** The seat's own model, also where a fallback answered for it. */
function modelOf({ plan }: StoredRun, agent: string): string {
  return [...plan.seats, plan.chairSeat].find(({ name }) => name === agent)?.model ?? UNKNOWN;
}

const seatKey = (run: StoredRun, agent: string): string => JSON.stringify([agent, modelOf(run, agent)]);

interface FollowedFinding {
  latest: CurrentFinding;
  /** The seat of each agent, in the run in which that agent first raised it. */
  raisedBy: Map<string, string>;
}

function followFindings(oldestFirst: CountedRun[], current: CurrentFinding[]): FollowedFinding[] {
  const remembered = new Map(current.map((finding) => [`${finding.run} ${finding.id}`, finding]));
  const sightings = oldestFirst.flatMap(({ run, project }) =>
    [...(run.review?.findings ?? []), ...(run.review?.fixed ?? [])].map((finding) => ({ run, project, finding })),
  );
  const byFinding = groupBy(sightings, ({ project, finding }) => `${project} ${finding.id ?? finding.fingerprint}`);
  return [...byFinding.values()].map((seen) => {
    const raisedBy = new Map<string, string>();
    let shown: CurrentFinding = seen[0].finding;
    let inHistory: CurrentFinding | undefined;
    for (const { run, finding } of seen) {
      shown = finding;
      inHistory = remembered.get(`${run.id} ${finding.id}`) ?? inHistory;
      for (const agent of finding.agents) {
        if (!raisedBy.has(agent)) raisedBy.set(agent, seatKey(run, agent));
      }
    }
    return { latest: inHistory ?? shown, raisedBy };
  });
}

function seatsOf(runs: CountedRun[], findings: FollowedFinding[]): SeatStats[] {
  const turns = runs.flatMap(({ run }) =>
    [...run.experts, run.chair]
      .filter(({ skipped, success, errorCode }) => !skipped && (success || (errorCode && errorCode !== "CANCELLED")))
      .map((member) => ({ run, member }))
      .filter(({ member }) => modelOf(run, member.agent) !== HOST),
  );
  const seats = [...groupBy(turns, ({ run, member }) => seatKey(run, member.agent))].map(([key, all]): SeatStats => {
    const [{ run, member }] = all;
    const answers = all.filter(({ member }) => member.success);
    const raised = findings.filter(({ raisedBy }) => raisedBy.get(member.agent) === key);
    const count = (test: (finding: FollowedFinding) => unknown): number => raised.filter(test).length;
    return {
      agent: member.agent,
      model: modelOf(run, member.agent),
      role: member === run.chair ? "chair" : "expert",
      runs: all.length,
      failures: all.length - answers.length,
      medianTime: median(answers.flatMap(({ member }) => member.duration ?? [])) ?? null,
      findings: {
        raised: raised.length,
        alone: count(({ raisedBy }) => raisedBy.size === 1),
        fixed: count(({ latest }) => latest.status === "fixed"),
        dismissed: count(({ latest }) => latest.status === "dismissed"),
        refuted: count(({ latest }) => latest.rejected),
      },
    };
  });
  return seats.sort((a, b) => b.role.localeCompare(a.role) || b.runs - a.runs);
}

export function renderStats({ runs, spend, seats }: Stats): string {
  const spendTable = <Row extends Spend>(name: string, rows: Row[], label: (row: Row) => string): Block[] =>
    table(
      `Spend by ${name.toLowerCase()}`,
      [name, "Calls", "Tokens", "From cache", "Cost"],
      rows.map((row) => [label(row), String(row.calls), ...describeTokens(row), describeSpend(row)]),
    );
  const seatRows = seats.map(({ agent, model, role, runs, failures, medianTime, findings }) => [
    role === "chair" ? `${agent} (chair)` : agent,
    model,
    `${failures} of ${runs}`,
    medianTime === null ? "" : formatDuration(medianTime),
    ...FINDING_COUNTS.map((name) => (role === "chair" ? "" : String(findings[name]))),
  ]);
  return toMarkdown([
    paragraph(`${plural(runs, "stored run")}, ${plural(spend.calls, "call")}: ${describeSpend(spend)}.`),
    ...spendTable("Day", spend.byDay, ({ day }) => day),
    ...spendTable("Project", spend.byProject, ({ project }) => project ?? UNKNOWN),
    ...spendTable("Model", spend.byModel, ({ model }) => model),
    ...table(
      "Seats and their findings",
      ["Seat", "Model", "Failed", "Median time", "Raised", "Alone", "Fixed", "Dismissed", "Refuted"],
      seatRows,
    ),
  ]);
}

function table(title: string, header: string[], rows: string[][]): Block[] {
  return section(2, title, rows.length > 0 ? [textTable(header, rows)] : []);
}

function describeTokens({ tokens, cacheShare }: Spend): string[] {
  const share = cacheShare === null ? UNKNOWN : `${Math.round(cacheShare * 100)}%`;
  return [tokens?.toLocaleString("en-US") ?? UNKNOWN, share];
}

function describeSpend({ cost, estimatedCost, unknownCalls }: Spend): string {
  const known = formatSpend({ cost: cost ?? undefined, estimatedCost });
  return cost !== null && unknownCalls > 0 ? `${known} plus ${plural(unknownCalls, "call")} of unknown cost` : known;
}

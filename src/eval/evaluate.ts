// Has each member review each faulty commit alone, and tells which findings are the known regression.

import { join } from "node:path";
import pLimit from "p-limit";
import { parseModel } from "../config/model-names.ts";
import type { Run } from "../council/plan.ts";
import { type AgentResult, partsOf } from "../council/result.ts";
import type { CouncilService } from "../council/runs/service.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import { tryLock } from "../platform/file-lock.ts";
import { userFolder } from "../platform/folders.ts";
import { once } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import type { Repository } from "../repo/git.ts";
import { gateOfFailOn } from "../review/defaults.ts";
import { isAtLeast, type ReviewFinding } from "../review/finding.ts";
import type { EvalCase } from "./cases.ts";
import { Checkout } from "./checkout.ts";
import { commitMessage, diffOfFix, editsOfFix } from "./history.ts";
import { createMatcher, judgeTask, type Matcher, readRuling } from "./match.ts";
import { type CouncilChoice, type EvalCouncil, type Member, seatMembers } from "./members.ts";
import { type Estimate, type KeyedRequest, Stopped, StoredRuns } from "./stored-runs.ts";
import { type CaseResult, type Cost, type EvalResult, type Outcome, summarize, sumOf, totalCost } from "./summary.ts";

export interface EvalOptions {
  service: CouncilService;
  workspace: Workspace;
  repository: Repository;
  /** With full hashes. */
  cases: EvalCase[];
  council: CouncilChoice;
  judge?: string;
  signal: AbortSignal;
  onWarning?(message: string): void;
  onCase?(each: EvalCase, index: number): void;
  onOutcome?(outcome: Outcome): void;
}

export interface EvalEstimate extends Estimate {
  cases: number;
  members: (Estimate & { agent: string; model: string })[];
  skipped: EvalResult["skipped"];
}

/** A case counts once every member is done with it. After a stop, the result holds the cases before it. */
export function evaluate(options: EvalOptions): Promise<EvalResult> {
  return withEvaluation(options, { dry: false }, async (evaluation) => {
    const { results, ...unscored } = await evaluation.forEachCase((each) => evaluation.score(each));
    const { council, judgeModel, runs } = evaluation;
    return { ...summarize(council, results), ...unscored, judge: judgeModel, spent: runs.spent };
  });
}

/** What an eval would still have to ask. It calls no model. */
export function estimateEval(options: EvalOptions): Promise<EvalEstimate> {
  return withEvaluation(options, { dry: true }, async (evaluation) => {
    const seen = new Set<string>();
    const { results, skipped } = await evaluation.forEachCase(async (each) => {
      // A commit that has several fixes is reviewed once.
      const estimates = seen.has(each.commit) ? [] : await evaluation.estimate(each);
      seen.add(each.commit);
      return estimates;
    });
    options.signal.throwIfAborted();
    const members = evaluation.council.members.map(({ name, model }, index) => {
      const own = results.flatMap((estimates) => estimates[index] ?? []);
      return { agent: name, model, ...totalEstimate(own) };
    });
    return { cases: results.length, ...totalEstimate(members), members, skipped };
  });
}

function totalEstimate(all: Estimate[]): Estimate {
  const sum = (field: keyof Estimate): number => sumOf(all, (each) => each[field] ?? 0);
  const isPriced = all.every(({ inputCost }) => inputCost !== null);
  return {
    calls: sum("calls"),
    checks: sum("checks"),
    mostCalls: sum("mostCalls"),
    mostTokens: sum("mostTokens"),
    inputTokens: sum("inputTokens"),
    inputCost: isPriced ? sum("inputCost") : null,
  };
}

async function withEvaluation<Result>(
  options: EvalOptions,
  { dry }: { dry: boolean },
  work: (evaluation: Evaluation) => Promise<Result>,
): Promise<Result> {
  const { service, workspace, repository, signal } = options;
  const council = await service.withHarnesses(workspace, (harnesses) =>
    seatMembers(options.council, options.judge, { workspace, harnesses, signal, dry }),
  );
  for (const warning of council.warnings) options.onWarning?.(warning);
  const folder = join(userFolder("state", workspace.env), "evals", digest(repository.cwd, 12));
  const lock = tryLock(join(folder, "lock"));
  if (!lock) throw new UsageError("Another eval of this repository is running. Wait for it, or stop it.");
  const checkout = new Checkout(repository, join(folder, "checkout"));
  try {
    return await work(new Evaluation(options, council, checkout, folder));
  } finally {
    checkout.remove();
    lock.release();
  }
}

class Evaluation {
  readonly runs: StoredRuns;
  readonly judgeModel: string;

  constructor(
    private readonly options: EvalOptions,
    readonly council: EvalCouncil,
    private readonly checkout: Checkout,
    folder: string,
  ) {
    const { service, workspace, signal, onWarning } = options;
    this.judgeModel = options.judge ?? council.chairModel;
    const { config } = council;
    const { cwd, env } = checkout.scratch;
    // The CLIs start in the project, whose own config may name their providers.
    const scratch = { ...workspace, config, cwd, env, membersCwd: workspace.cwd, expertsConfigured: true };
    this.runs = new StoredRuns({ service, checkout, workspace: scratch, folder, signal, onWarning });
  }

  async forEachCase<Result>(
    work: (each: EvalCase) => Promise<Result>,
  ): Promise<{ results: Result[] } & Pick<EvalResult, "skipped" | "stopped">> {
    const { cases, signal, onCase, onWarning } = this.options;
    const results: Result[] = [];
    const skipped: EvalResult["skipped"] = [];
    for (const [index, each] of cases.entries()) {
      onCase?.(each, index);
      try {
        signal.throwIfAborted();
        results.push(await work(each));
      } catch (error) {
        if (signal.aborted) return { results, skipped, stopped: "cancelled" };
        if (error instanceof Stopped) return { results, skipped, stopped: error.reason };
        if (!(error instanceof UsageError)) throw error;
        skipped.push({ commit: each.commit, fix: each.fix, reason: error.message });
        onWarning?.(`Skipped ${each.commit.slice(0, 10)}: ${error.message}`);
      }
    }
    return { results, skipped };
  }

  estimate(each: EvalCase): Promise<Estimate[]> {
    return this.forEachMember((member) => this.runs.estimate(this.reviewRequest(each, member)));
  }

  async score(each: EvalCase): Promise<CaseResult> {
    const matcher = once(() => createMatcher(this.options.repository, each));
    const outcomes = await this.forEachMember(async (member) => {
      const outcome = await this.outcomeOf(each, member, matcher);
      this.options.onOutcome?.(outcome);
      return outcome;
    });
    const foundBy = outcomes.filter(({ found }) => found).map(({ agent }) => agent);
    return { ...each, foundBy, outcomes };
  }

  /** Under a limit on cost the members go one at a time, so that only one call can pass it. */
  private async forEachMember<Result>(work: (member: Member) => Promise<Result>): Promise<Result[]> {
    const { members, config } = this.council;
    const inTurn = pLimit(config.maxCost === undefined ? members.length : 1);
    const all = members.map((member) => inTurn(work, member));
    // The checkout must stand until the last of them is done with it.
    await Promise.allSettled(all);
    return Promise.all(all);
  }

  private reviewRequest({ commit }: EvalCase, member: Member): KeyedRequest {
    const { members, chairModel, config } = this.council;
    const { name, model, prompt = "", timeout, retries, lookups = 0 } = member;
    // Two seats with the same model and role are still two opinions, so each has a key of its own.
    const twins = members.filter((other) => other.model === model && other.prompt === member.prompt);
    const twin = twins.indexOf(member);
    const custom = config.harnesses?.[parseModel(model).harness];
    return {
      key: ["review", commit, model, prompt, twin, lookups, config.language, custom],
      commit,
      request: {
        mode: "review",
        task: "",
        history: false,
        context: { change: { kind: "commit", rev: "HEAD" } },
        overrides: {
          experts: [{ name, model, prompt, timeout, retries }],
          chair: { model: chairModel, fallbackModels: [] },
          // A lone member cannot reach a `minAgree` above 1. `summarize` applies the real one to the votes.
          review: { minAgree: config.review?.minAgree === undefined ? undefined : 1 },
        },
      },
    };
  }

  private async outcomeOf(each: EvalCase, member: Member, matcher: () => Promise<Matcher>): Promise<Outcome> {
    const request = this.reviewRequest(each, member);
    const run = await this.runs.run(request);
    const [expert] = run.experts;
    if (!expert) throw new UsageError("It changes nothing that a model may read.");
    const raised = (run.review?.findings ?? []).filter(({ secret }) => !secret);
    const findings = raised.filter(({ grounded }) => grounded);
    // A review tells its reader that a rejected claim is wrong, so that claim finds nothing.
    const upheld = findings.filter(({ rejected }) => !rejected);
    const { same, decidedBy, failure: judgeFailure, cost } = await this.findRegression(each, upheld, matcher);

    const gate = gateOfFailOn(this.council.config.review?.failOn).severity;
    const severe = same.filter(({ severity, accepted }) => isAtLeast(severity, gate) && !accepted);
    const unreadable = run.review?.unreadable.length ? "Its answer could not be read as a review." : undefined;
    return {
      agent: member.name,
      found: same.length > 0,
      decidedBy,
      claim: same[0]?.claim,
      severe: severe.length > 0,
      confirmed: severe.some(({ confirmed, checkSeverity = gate }) => confirmed && isAtLeast(checkSeverity, gate)),
      otherFindings: findings.length - same.length,
      unverified: raised.length - findings.length,
      failure: expert.success ? unreadable : (expert.errorMessage ?? "It gave no answer."),
      judgeFailure,
      ...costOf(run, expert),
      checks: costOf(run, run.chair),
      judging: cost ?? totalCost([]),
      duration: expert.duration ?? 0,
      run: join(this.runs.folderOf(request), run.id),
    };
  }

  /** The fixed lines decide where they can. The judge is asked only if they point at no finding for sure. */
  private async findRegression(
    each: EvalCase,
    findings: ReviewFinding[],
    matcher: () => Promise<Matcher>,
  ): Promise<Ruling> {
    const matches = findings.length > 0 ? (await matcher())(findings) : [];
    const same = findings.filter((_, index) => matches[index] === "match");
    const unsure = findings.filter((_, index) => matches[index] === "unsure");
    if (same.length > 0 || unsure.length === 0) return { same, decidedBy: "lines" };

    const request = await this.judgeRequest(each, unsure);
    try {
      return rulingIn(await this.runs.run(request), unsure);
    } catch (error) {
      if (error instanceof UsageError) return noRuling(error.message);
      throw error;
    }
  }

  private async judgeRequest({ commit, fix }: EvalCase, findings: ReviewFinding[]): Promise<KeyedRequest> {
    const { repository } = this.options;
    const edits = await editsOfFix(repository, fix);
    const paths = await this.checkout.withoutPrivate([...edits.keys()]);
    const diff = await diffOfFix(repository, fix, paths);
    const task = judgeTask(await commitMessage(repository, fix), findings);
    return {
      key: ["judge", fix, this.judgeModel, task],
      commit,
      request: { mode: "compare", task, models: [this.judgeModel], context: { piped: diff } },
    };
  }
}

/** Which of a member's findings are the known regression. `failure` and `cost` are the judge's. */
interface Ruling {
  same: ReviewFinding[];
  decidedBy: Outcome["decidedBy"];
  failure?: string;
  cost?: Cost;
}

function rulingIn(run: Run, findings: ReviewFinding[]): Ruling {
  const [answer] = run.experts;
  if (!answer) return noRuling("The fix holds nothing that a model may read.");
  const cost = costOf(run, answer);
  if (!answer.success) return noRuling(answer.errorMessage, cost);
  // A long fix is judged in parts.
  const rulings = partsOf(answer).map(({ text }) => readRuling(text, findings.length));
  if (rulings.includes(undefined)) return noRuling("Its answer could not be read as a ruling.", cost);
  const named = rulings.flat();
  return { same: findings.filter((_, index) => named.includes(index)), decidedBy: "judge", cost };
}

function noRuling(failure: string | undefined, cost?: Cost): Ruling {
  return { same: [], decidedBy: "nobody", failure, cost };
}

function costOf({ metadata }: Run, { agent, usage }: AgentResult): Cost {
  const reportedCost = usage?.cost ?? 0;
  const isUnknown = metadata.cost?.unknown?.includes(agent);
  return { cost: isUnknown ? null : reportedCost, reportedCost, estimatedCost: usage?.estimatedCost };
}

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
import { digest } from "../platform/text.ts";
import type { Repository } from "../repo/git.ts";
import { DEFAULT_SEVERITY, isAtLeast, type ReviewFinding } from "../review/finding.ts";
import type { EvalCase } from "./cases.ts";
import { Checkout } from "./checkout.ts";
import { commitMessage, diffOfFix, editsOfFix } from "./history.ts";
import { judgeTask, readRuling } from "./judge.ts";
import { createMatcher, type Match } from "./match.ts";
import { type CouncilChoice, type EvalCouncil, type Member, seatCouncil } from "./members.ts";
import { type Estimate, type KeyedRequest, Stopped, StoredRuns } from "./stored-runs.ts";
import { type CaseResult, type Cost, type EvalResult, type Outcome, summarize, totalCost } from "./summary.ts";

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
  return withEvaluation(options, false, async (evaluation) => {
    const { results, ...rest } = await evaluation.forEachCase((each) => evaluation.score(each));
    const { council, judgeModel, runs } = evaluation;
    return { ...summarize(council, results), ...rest, judge: judgeModel, spent: runs.spent };
  });
}

/** What an eval would still have to ask. It calls no model. */
export function estimateEval(options: EvalOptions): Promise<EvalEstimate> {
  return withEvaluation(options, true, async (evaluation) => {
    const seen = new Set<string>();
    const { results, skipped } = await evaluation.forEachCase(async (each) => {
      // A commit that has several fixes is reviewed once.
      const estimates = seen.has(each.commit) ? [] : await evaluation.estimate(each);
      seen.add(each.commit);
      return estimates;
    });
    options.signal.throwIfAborted();
    const members = evaluation.council.members.map(({ name, model }, at) => ({
      agent: name,
      model,
      ...totalEstimate(results.flatMap((estimates) => estimates[at] ?? [])),
    }));
    return { cases: results.length, ...totalEstimate(members), members, skipped };
  });
}

function totalEstimate(all: Estimate[]): Estimate {
  const sum = (field: keyof Estimate): number => all.reduce((total, each) => total + (each[field] ?? 0), 0);
  const isPriced = all.every(({ inputCost }) => inputCost !== null);
  return {
    calls: sum("calls"),
    mostCalls: sum("mostCalls"),
    mostTokens: sum("mostTokens"),
    inputTokens: sum("inputTokens"),
    inputCost: isPriced ? sum("inputCost") : null,
  };
}

async function withEvaluation<Result>(
  options: EvalOptions,
  dry: boolean,
  work: (evaluation: Evaluation) => Promise<Result>,
): Promise<Result> {
  const { service, workspace, repository, signal } = options;
  const council = await seatCouncil(service, workspace, options.council, { signal, dry });
  // A judge that cannot be asked is refused before the reviews are paid for.
  if (options.judge) {
    await service.plan(
      { ...workspace, config: council.config },
      { mode: "compare", task: "-", models: [options.judge] },
      { signal, dry },
    );
  }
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
    this.runs = new StoredRuns({ service, workspace: scratch, folder, signal, onWarning });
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
        await this.checkout.moveTo(each.commit);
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
    const matcher = await createMatcher(this.options.repository, each);
    const outcomes = await this.forEachMember(async (member) => {
      const outcome = await this.outcomeOf(each, member, matcher);
      this.options.onOutcome?.(outcome);
      return outcome;
    });
    return { ...each, foundBy: outcomes.filter(({ found }) => found).map(({ agent }) => agent), outcomes };
  }

  /** Under a limit on cost they go one at a time, so that only one call can pass it. */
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
    const { name, model, prompt = "", timeout, retries } = member;
    // Two seats that are alike in all else are still two opinions.
    const twin = members.filter((other) => other.model === model && other.prompt === member.prompt).indexOf(member);
    const custom = config.harnesses?.[parseModel(model).harness];
    return {
      key: ["review", commit, model, prompt, twin, member.lookups, config.language, custom],
      request: {
        mode: "review",
        task: "",
        history: false,
        context: { change: { kind: "commit", rev: "HEAD" } },
        overrides: {
          experts: [{ name, model, prompt, timeout, retries }],
          chair: { model: chairModel, fallbackModels: [] },
          // One member cannot reach a larger number. `summarize` counts the votes.
          review: { minAgree: config.review?.minAgree === undefined ? undefined : 1 },
        },
      },
    };
  }

  private async outcomeOf(
    each: EvalCase,
    member: Member,
    matcher: (findings: ReviewFinding[]) => Match[],
  ): Promise<Outcome> {
    const request = this.reviewRequest(each, member);
    const run = await this.runs.run(request);
    const [expert] = run.experts;
    if (!expert) throw new UsageError("It changes nothing that a model may read.");
    const raised = (run.review?.findings ?? []).filter(({ secret }) => !secret);
    const findings = raised.filter(({ grounded }) => grounded);
    const matches = matcher(findings);
    const where = (match: Match): ReviewFinding[] => findings.filter((_, at) => matches[at] === match);
    const unsure = where("match").length > 0 ? [] : where("unsure");
    const ruling = unsure.length > 0 ? await this.judge(each, unsure) : undefined;
    const same = ruling?.same ?? where("match");

    const gate = this.council.config.review?.failOn ?? DEFAULT_SEVERITY;
    const severe = same.filter(
      ({ severity, rejected, accepted }) => isAtLeast(severity, gate) && !rejected && !accepted,
    );
    const unreadable = run.review?.unreadable.length ? "Its answer could not be read as a review." : undefined;
    return {
      agent: member.name,
      found: same.length > 0,
      decidedBy: ruling ? (ruling.same ? "judge" : "nobody") : "lines",
      claim: same[0]?.claim,
      severe: severe.length > 0,
      confirmed: severe.some(({ confirmed }) => confirmed),
      otherFindings: findings.length - same.length,
      unverified: raised.length - findings.length,
      failure: expert.success ? unreadable : (expert.errorMessage ?? "It gave no answer."),
      judgeFailure: ruling?.failure,
      ...costOf(run, expert),
      checks: costOf(run, run.chair),
      judging: ruling?.cost ?? totalCost([]),
      duration: expert.duration ?? 0,
      run: join(this.runs.folderOf(request), run.id),
    };
  }

  private async judge(
    { fix }: EvalCase,
    findings: ReviewFinding[],
  ): Promise<{ same?: ReviewFinding[]; failure?: string; cost?: Cost }> {
    const { repository } = this.options;
    const paths = [...(await editsOfFix(repository, fix)).keys()];
    const hidden = await this.checkout.privateAmong(paths);
    const diff = await diffOfFix(
      repository,
      fix,
      paths.filter((path) => !hidden.has(path)),
    );
    const task = judgeTask(await commitMessage(repository, fix), findings);
    const request = { mode: "compare", task, models: [this.judgeModel], context: { piped: diff } };
    try {
      const run = await this.runs.run({ key: ["judge", fix, this.judgeModel, task], request });
      const [answer] = run.experts;
      if (!answer) return { failure: "The fix holds nothing that a model may read." };
      const cost = costOf(run, answer);
      if (!answer.success) return { failure: answer.errorMessage, cost };
      const rulings = partsOf(answer).map(({ text }) => readRuling(text, findings.length));
      if (rulings.includes(undefined)) return { failure: "Its answer could not be read as a ruling.", cost };
      return { same: findings.filter((_, at) => rulings.flat().includes(at)), cost };
    } catch (error) {
      if (error instanceof UsageError) return { failure: error.message };
      throw error;
    }
  }
}

function costOf({ metadata }: Run, { agent, usage }: AgentResult): Cost {
  const reportedCost = usage?.cost ?? 0;
  return { cost: metadata.cost?.unknown?.includes(agent) ? null : reportedCost, reportedCost };
}

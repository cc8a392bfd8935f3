// A scripted result of each mode, with the mishaps of real runs: a retry, a fallback, a missing expert, unknown cost.
import type { AgentResult, Attempt } from "../../src/council/result.ts";
import type { ConsiliumResult } from "../../src/frontends/shared/result.ts";
import type { ReviewFinding } from "../../src/review/finding.ts";
import { answer, failed, sampleRun } from "../support/runs.ts";

const START = Date.parse("2026-01-02T03:04:05Z");
const MODELS = { arch: "mock/claude", sec: "mock/gpt", ux: "mock/gemini", ba: "mock/qwen" };
const USAGE = { inputTokens: 8200, outputTokens: 640, cost: 0.0342 };

function attempt(model: string, from: number, to: number, more: Partial<Attempt> = {}): Attempt {
  return { model, startedAt: START + from * 1000, duration: (to - from) * 1000, ...more };
}

function council(texts: { arch: string; sec: string; ux: string }): AgentResult[] {
  const limited = { errorCode: "RATE_LIMITED", errorMessage: "Too many requests" } as const;
  const timedOut = { errorCode: "TIMEOUT", errorMessage: "No answer within 15 s" } as const;
  const member = (name: keyof typeof texts, duration: number, attempts: Attempt[], usage: object = USAGE) =>
    answer(name, texts[name], { model: MODELS[name], duration, attempts, usage });
  return [
    member("arch", 21_000, [attempt(MODELS.arch, 0, 21)]),
    member("sec", 27_000, [attempt("spare/kimi", 0, 3, limited), attempt(MODELS.sec, 3.2, 27)]),
    member("ux", 14_000, [attempt(MODELS.ux, 0, 14)], { inputTokens: 7900, outputTokens: 410 }),
    failed("ba", {
      model: MODELS.ba,
      duration: 31_000,
      ...timedOut,
      attempts: [attempt(MODELS.ba, 0, 15, timedOut), attempt(MODELS.ba, 16, 31, timedOut)],
    }),
  ];
}

function councilResult(texts: Parameters<typeof council>[0], chairText: string, more: Partial<ConsiliumResult>) {
  const attempts = [attempt(MODELS.arch, 31, 40)];
  return sampleRun({
    experts: council(texts),
    chair: answer("consilium", chairText, { model: MODELS.arch, duration: 9000, attempts, usage: USAGE }),
    text: chairText,
    totalTime: 40_000,
    parallelTime: 31_000,
    usage: {
      inputTokens: 32_500,
      outputTokens: 2330,
      reasoningTokens: 0,
      cacheReadTokens: 0,
      cacheWriteTokens: 0,
      cost: 0.1026,
    },
    metadata: { costTelemetry: "missing", cost: { spent: 0.1026, exceeded: false, byAgent: {}, unknown: ["ux"] } },
    warnings: ["sec fell back from spare/kimi to mock/gpt."],
    ...more,
  });
}

export function finding(more: Partial<ReviewFinding> = {}): ReviewFinding {
  return {
    file: "src/orders/search.ts",
    line: 42,
    severity: "critical",
    claim: "`customer` goes into the SQL as typed, so any caller can read every order.",
    agents: ["arch", "sec", "ux"],
    grounded: true,
    quote: "const rows = await db.query(`SELECT * FROM orders WHERE customer = '${customer}'`);",
    fix: "Pass it as a parameter: `db.query(sql, [customer])`.",
    inDiff: true,
    blocking: true,
    fingerprint: "a1a1a1a1a1a1a1a1",
    ...more,
  };
}

const FINDINGS = [
  finding(),
  finding({
    file: "src/orders/refund.ts",
    line: 18,
    severity: "high",
    claim: "Two refunds at once both pass the balance check and pay out twice.",
    agents: ["arch", "sec"],
    dissent: ["ux"],
    opinions: [{ agent: "sec", severity: "medium", claim: "The refund check races." }],
    quote: "if (order.refunded + amount <= order.total) {\n  await payments.refund(order.id, amount);",
    fix: "Check and update in one transaction, with the row locked.",
    fingerprint: "b2b2b2b2b2b2b2b2",
  }),
  finding({
    line: 57,
    severity: "medium",
    claim: "The last page is dropped when the count is not a multiple of the page size.",
    agents: ["ux"],
    dissent: ["arch", "sec"],
    quote: "const pages = Math.floor(count / PAGE_SIZE);",
    fix: "Use `Math.ceil`.",
    confirmed: true,
    chairReason: "21 orders at 20 a page give one page.",
    blocking: false,
    fingerprint: "c3c3c3c3c3c3c3c3",
  }),
  finding({
    file: "src/orders/cache.ts",
    line: null,
    severity: "low",
    claim: "The cache is never emptied.",
    agents: ["arch"],
    grounded: false,
    unverified: "the file is not in this revision",
    quote: undefined,
    fix: undefined,
    inDiff: false,
    blocking: false,
    fingerprint: "d4d4d4d4d4d4d4d4",
  }),
];

const raisedBy = (name: string) =>
  JSON.stringify({
    findings: FINDINGS.filter(({ agents }) => agents.includes(name)).map(({ file, line, severity, claim }) => ({
      file,
      line,
      severity,
      claim,
    })),
  });

export const REVIEW = councilResult(
  { arch: raisedBy("arch"), sec: raisedBy("sec"), ux: raisedBy("ux") },
  '{"rulings":[]}',
  {
    mode: "review",
    task: "Review order search and refunds",
    text: "Review failed.",
    review: {
      verdict: "fail",
      reason: "2 blocking findings of high severity or above.",
      findings: FINDINGS,
      coverage: {
        reviewed: ["src/orders/refund.ts", "src/orders/search.ts"],
        skipped: [{ file: "package-lock.json", reason: "a lock file" }],
      },
      unreadable: [],
    },
  },
);

/** The same branch after a push: one finding is fixed, one still open, one new and one dismissed. */
export const LATER_REVIEW = {
  ...REVIEW,
  experts: REVIEW.experts.with(0, { ...REVIEW.experts[0], lookups: [{ read: "src/db.ts", from: 4, to: 30 }] }),
  chair: { ...REVIEW.chair, lookups: [{ search: "PAGE_SIZE" }] },
  review: {
    ...REVIEW.review,
    reason: "1 blocking finding of high severity or above.",
    previous: "20260102-020000-0a0a",
    findings: [
      { ...FINDINGS[1], id: "Fb2b2b2", status: "open", trigger: "Two requests for one order within a second." },
      {
        ...FINDINGS[2],
        id: "Fc3c3c3",
        status: "new",
        evidence: { file: "src/orders/paging.ts", line: 3, quote: "export const PAGE_SIZE = 20;" },
        replacement: { from: 57, to: 57, lines: ["const pages = Math.ceil(count / PAGE_SIZE);"] },
      },
      {
        ...FINDINGS[3],
        id: "Fd4d4d4",
        status: "dismissed",
        dismissReason: "The process restarts every night.",
        grounded: true,
      },
    ],
    fixed: [{ ...FINDINGS[0], id: "Fa1a1a1", status: "fixed", blocking: false }],
  },
};

const OPINIONS = {
  arch: "## Design\nUse a **token bucket** for each key, kept in Redis.\n\n```lua\nlocal left = redis.call('DECR', KEYS[1])\n```\n\n| Store | Cost |\n|---|---|\n| Redis | one hop |\n| Memory | drifts |",
  sec: "Limit by API key, never by address alone.\n\n- Fail closed on `/login`\n- Fail open elsewhere\n\nSee [RFC 6585](https://www.rfc-editor.org/rfc/rfc6585).",
  ux: "Tell the caller when to come back:\n\n1. Send `Retry-After`.\n2. Show the quota in the dashboard.\n\n> A silent 429 reads as an outage.",
};

const PLAN = `## Summary
Keep a token bucket for each API key in Redis. All three experts want limits by key; they differ on what to do when Redis is down.

## Top 3 actions
1. Add the bucket as one Lua script.
2. Answer 429 with \`Retry-After\`.
3. Fail closed on **login** only.

## Main risk
Redis becomes a single point of failure.

## Effort
About three days.`;

export const ADVICE = councilResult(OPINIONS, PLAN, { task: "Design a rate limiter for the public API" });

export const FAILED_CHAIR = councilResult(OPINIONS, "", {
  success: false,
  chair: failed("consilium", { errorCode: "AUTH_FAILED", errorMessage: "The key has expired" }),
});

export const COMPARISON = councilResult(OPINIONS, "", {
  mode: "compare",
  chair: answer("consilium", "", { skipped: true }),
});

const ballot = (member: string, option: string, recommendation: string, topRisk: string, wouldChangeMind: string) => ({
  member,
  option,
  recommendation,
  topRisk,
  wouldChangeMind,
  disqualifier: "A rule that forbids shared state.",
});

export const DECISION = councilResult(OPINIONS, "", {
  chair: answer("consilium", "", { skipped: true }),
  mode: "decide",
  task: "Sessions or JWT for the new dashboard?",
  decision: {
    verdict: "Sessions",
    headline: "The council recommends Sessions (2-1)",
    votes: { JWT: ["ux"], Sessions: ["arch", "sec"], "API keys": [] },
    abstained: [],
    risks: [
      { risk: "The session store goes down", members: ["arch", "sec", "ux"], signal: "high" },
      { risk: "A stolen token cannot be revoked", members: ["sec"], signal: "notable" },
    ],
    faultLines: ["arch and sec put revocation first.", "ux wants the mobile app to work offline."],
    ballots: [
      ballot("arch", "Sessions", "One store, no key rotation.", "The session store goes down.", "A second region."),
      ballot("sec", "Sessions", "Logout must take effect at once.", "Session fixation.", "Tokens that last a minute."),
      ballot("ux", "JWT", "The mobile app must work offline.", "Surprise logouts.", "No mobile app this year."),
    ],
  },
});

/** As version 1.4.1 returned it: no id, mode, task, warnings or attempts. */
export const OLD_RESULT: ConsiliumResult = {
  text: "Итог: кэшировать ответы.",
  experts: [{ agent: "arch", text: "Кэш в памяти.", success: true, duration: 900 }, failed("sec")],
  chair: { agent: "consilium", text: "Итог: кэшировать ответы.", success: true, duration: 400 },
  totalTime: 1600,
  parallelTime: 1200,
  success: true,
};

export const SPLIT_VOTE = {
  ...DECISION,
  decision: {
    ...DECISION.decision,
    verdict: null,
    headline: "No consensus (1-1)",
    votes: { JWT: ["ux"], Sessions: ["arch"] },
    abstained: ["sec"],
    sharedFamilies: [{ family: "gpt", members: ["sec", "ux"] }],
    keyDisagreement: "Whether revocation matters more than working offline.",
  },
};

export const SAMPLES = { ADVICE, REVIEW, LATER_REVIEW, DECISION, SPLIT_VOTE, COMPARISON, FAILED_CHAIR, OLD_RESULT };

/** The result with `text` in every place that a model or a repository can fill. */
export function filledWith(result: ConsiliumResult, text: string): ConsiliumResult {
  const fixed = /^(mode|verdict|status|severity|signal|errorCode|createdAt|id|fingerprint|costTelemetry)$/;
  const filled = JSON.parse(JSON.stringify(result), (key, value) =>
    typeof value === "string" && !fixed.test(key) ? text : value,
  );
  if (filled.decision) filled.decision.votes = { [text]: [text] };
  return filled;
}

// Plain runs and answers for tests of pure code.

import type { Run, Seat } from "../../src/council/plan.ts";
import type { AgentResult } from "../../src/council/result.ts";

export function answer(agent: string, text: string, more: Partial<AgentResult> = {}): AgentResult {
  return { agent, text, success: true, model: `mock/${agent}-model`, duration: 1200, ...more };
}

export function failed(agent: string, more: Partial<AgentResult> = {}): AgentResult {
  return answer(agent, "", { success: false, errorCode: "EXIT_ERROR", errorMessage: "Scripted failure", ...more });
}

export function seat(name: string, more: Partial<Seat> = {}): Seat {
  return { name, model: `mock/${name}-model`, fallbacks: [], timeout: 300_000, retries: 1, ...more };
}

/** A finished run with a seat for each of its experts. `more` may hold fields of the result and of the plan. */
export function sampleRun(more = {}): Run {
  const experts = more.experts ?? [answer("arch", "Use a token bucket."), answer("sec", "Limit by API key.")];
  const {
    cwd = "/project",
    seats = experts.map(({ agent, model }) => seat(agent, model ? { model } : {})),
    chairSeat = seat("consilium"),
    settings: { review: gate, decide, ...settings } = { tools: "none", consensus: false },
    brief: { recalled, ...brief } = { parts: [], skipped: [] },
    thread = [],
    input = decide ?? (gate && { ...gate, recalled }),
    ...given
  } = more;
  const result = {
    id: "20260102-030405-abcd",
    createdAt: "2026-01-02T03:04:05.000Z",
    mode: "advise",
    task: "Design a rate limiter",
    status: "completed",
    success: true,
    text: "A token bucket for each API key.",
    experts,
    chair: answer("consilium", "A token bucket for each API key."),
    totalTime: 2500,
    parallelTime: 1300,
    warnings: [],
    metadata: {},
    ...given,
  };
  const { id, createdAt, mode, task, metadata, text, success } = result;
  const parts = Math.max(1, brief.parts.length);
  const fixed = { id, createdAt, mode, task, cwd, seats, chairSeat, settings, parts, brief, thread, metadata, input };
  const plan = { ...fixed, hasChair: mode !== "compare", mayRemember: true };
  const log = [{ type: "end", elapsed: result.totalTime, outcome: { text, success } }];
  return { ...result, plan, log };
}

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

/** A finished run with a seat for each of its experts. */
export function sampleRun(more: Partial<Run> = {}): Run {
  const experts = more.experts ?? [answer("arch", "Use a token bucket."), answer("sec", "Limit by API key.")];
  return {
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
    cwd: "/project",
    seats: experts.map(({ agent, model }) => seat(agent, model ? { model } : {})),
    chairSeat: seat("consilium"),
    settings: { tools: "none", consensus: false },
    brief: { parts: [], skipped: [] },
    thread: [],
    ...more,
  };
}

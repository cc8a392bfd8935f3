import { describe, expect, test } from "bun:test";
import { renderOutcome, renderTotals } from "../../src/report/markdown.ts";
import { FOUR, fails, scriptedCouncil, stalls } from "../support/council.ts";

const codes = (run) => run.experts.map(({ errorCode }) => errorCode);

describe("a healthy run", () => {
  test("asks all experts at once and in isolation, then a chair who sees roles but no models", async () => {
    const everyoneAsked = Promise.withResolvers();
    using council = scriptedCouncil(async ({ model, agent }) => {
      if (model === "d/m4") everyoneAsked.resolve();
      await everyoneAsked.promise;
      return `View of ${agent}.`;
    });
    const run = await council.run();
    const [chair, , ...experts] = council.asked.toReversed();

    expect(council.modelsAsked()).toEqual([...FOUR, "e/chair", "e/chair"]);
    expect(new Set(experts.map(({ prompt }) => prompt)).size).toBe(4);
    for (const { prompt, tools, agent } of experts) {
      expect([prompt.includes("View of"), tools]).toEqual([false, "none"]);
      expect(chair.prompt).toContain(`View of ${agent}.`);
    }
    expect(chair.prompt).not.toMatch(/m[1-4]\b/);
    expect(run).toMatchObject({ success: true, status: "completed", text: "View of consilium.", warnings: [] });
    expect(run.usage).toEqual({
      inputTokens: 60,
      outputTokens: 0,
      reasoningTokens: 0,
      cacheReadTokens: 0,
      cacheWriteTokens: 0,
      cost: 0.06,
    });
    expect(run.metadata.models).toEqual({ arch: "a/m1", ux: "b/m2", ba: "c/m3", sec: "d/m4", consilium: "e/chair" });
  });

  test("shuffles the answers by the run id", async () => {
    using council = scriptedCouncil();
    const orders = new Set();
    for (let count = 0; count < 12; count++) {
      await council.run();
      orders.add(
        council.asked
          .at(-1)
          .prompt.match(/name="\w+"/g)
          .join(),
      );
    }
    expect(orders.size).toBeGreaterThan(1);
  });

  test("keeps to maxConcurrency", async () => {
    const atOnce = { now: 0, most: 0 };
    using council = scriptedCouncil(
      async () => {
        atOnce.most = Math.max(atOnce.most, ++atOnce.now);
        await Bun.sleep(2);
        atOnce.now--;
      },
      { retry: { maxConcurrency: 2 } },
    );
    await council.run();
    expect(atOnce.most).toBe(2);
  });

  test("states each cut that a setting or a small window forces on the chair", async () => {
    using limited = scriptedCouncil(() => "x".repeat(900), { chair: { model: "e/chair", maxExpertTextLength: 500 } });
    expect((await limited.run()).warnings).toContain(
      "The chair read 500 of the 905 characters from ux, because of maxExpertTextLength.",
    );
    expect(limited.asked.at(-1).messages.at(-1).text).not.toContain("x".repeat(501));

    using small = scriptedCouncil(({ agent }) => (agent === "ux" ? "y".repeat(20_000) : "Short."), {
      chair: { model: "small/chair" },
    });
    const run = await small.run();
    expect(run.warnings).toEqual([
      expect.stringMatching(/of the 20,005 characters from ux, because of its context window/),
    ]);
    expect(small.asked.at(-1).prompt.length).toBeLessThan(9001);
    expect(run.experts[1].text).toHaveLength(20_000);
  });

  test("--consensus gives the chair a summary and the result a report", async () => {
    using council = scriptedCouncil(() => "Token bucket in Redis", { consensus: true });
    const run = await council.run();
    expect(run.metadata.consensus).toMatchObject({ experts: 4, agreement: "high" });
    expect(council.asked.at(-1).prompt).toContain(run.metadata.consensus.summary);
    expect(run.text).toMatch(/^Token bucket in Redis\n\n---\n\n.*shared wording/);
  });
});

describe("failures", () => {
  test("a retry, then at most two fallbacks, with every attempt recorded and paid for", async () => {
    const broken = { ...fails("EXIT_ERROR"), usage: { cost: 0.5 } };
    using council = scriptedCouncil(({ agent }) => (agent === "ux" ? broken : undefined), {
      fallbackModels: ["f/1", "f/2", "f/3"],
    });
    const run = await council.run();
    expect(run.experts[1].attempts.map(({ model }) => model)).toEqual(["b/m2", "b/m2", "f/1", "f/1", "f/2", "f/2"]);
    expect(run.experts[1]).toMatchObject({ success: false, attempt: 5, model: "f/2", usage: { cost: 3 } });
    expect(run.success).toBe(true);
    expect(renderOutcome(run)).toContain("**ux** (f/2): EXIT_ERROR: Provider says EXIT_ERROR. Try again");
  });

  test("two failing experts take different fallbacks, an expert's own first; the chair falls back too", async () => {
    using council = scriptedCouncil(
      ({ model }) => (["a/m1", "b/m2", "e/chair"].includes(model) ? fails("MODEL_UNAVAILABLE") : undefined),
      {
        experts: [{ name: "arch" }, { name: "ux" }, { name: "ba" }],
        chair: { model: "e/chair", fallbackModels: ["own/chair"] },
        fallbackModels: ["c/m3", "f/1", "f/2"],
      },
    );
    const run = await council.run({ models: FOUR.slice(0, 3) });
    expect(run.metadata.models).toEqual({ arch: "f/1", ux: "f/2", ba: "c/m3", consilium: "own/chair" });
    expect(run.warnings).toContainEqual(expect.stringMatching(/^ux moved from b\/m2 to f\/2\. \w+: Provider says/));
  });

  test("a timeout keeps the partial text, moves on, and leaves the cost unknown", async () => {
    using council = scriptedCouncil(({ model }, listener) =>
      model === "a/m1" ? stalls(listener, "Half an ans") : undefined,
    );
    const overrides = { timeouts: { expert: 20 }, retry: { expertRetries: 0 }, fallbackModels: ["f/1"] };
    const run = await council.run({ overrides });
    expect(run.experts[0].attempts).toMatchObject([
      { errorCode: "TIMEOUT", partialText: "Half an ans" },
      { model: "f/1" },
    ]);
    expect(renderTotals(run)).toEndWith("$0.0600 plus an unknown cost for arch");
  });

  test("the model that really answered is recorded beside the one asked for", async () => {
    using council = scriptedCouncil(() => ({ text: "Yes.", model: "a/other" }));
    const run = await council.run();
    expect(run.experts[0].attempts[0]).toMatchObject({ model: "a/m1", usedModel: "a/other" });
    expect([run.usage, run.metadata.costTelemetry]).toEqual([undefined, "missing"]);
  });

  test("blank text is no answer, and one answer is no council", async () => {
    using council = scriptedCouncil(({ agent }) => (["arch", "consilium"].includes(agent) ? undefined : " \n"));
    const run = await council.run();
    expect(codes(run)).toEqual([undefined, "EMPTY_RESPONSE", "EMPTY_RESPONSE", "EMPTY_RESPONSE"]);
    expect(run.metadata.noCouncil).toBe(true);
    expect(renderOutcome(run)).toContain("This is no council");
  });

  test("with no answer the chair is not asked to conclude", async () => {
    using council = scriptedCouncil(() => fails("AUTH_FAILED"));
    const run = await council.run();
    expect(council.modelsAsked()).toEqual([...FOUR, "e/chair"]);
    expect(run).toMatchObject({ success: false, status: "failed", chair: { errorCode: "AUTH_FAILED" } });
    const single = await council.run({ overrides: { chair: { prompt: "Judge ${answers}" } } });
    expect([single.chair.errorCode, single.chair.attempts]).toEqual(["EXIT_ERROR", undefined]);
  });

  test("without the chair, every answer is shown with its cause", async () => {
    using council = scriptedCouncil(({ agent }) => (agent === "consilium" ? fails("AUTH_FAILED") : undefined));
    const outcome = renderOutcome(await council.run());
    for (const model of FOUR) expect(outcome).toContain(`Answer from ${model}.`);
    expect(outcome).toContain("Provider says AUTH_FAILED. Log in to e with `opencode auth login`");
  });
});

describe("limits", () => {
  test("the deadline ends a stalled expert, a waiting retry and a queued one", async () => {
    using council = scriptedCouncil(
      ({ agent }, listener) =>
        ({ ux: () => stalls(listener), ba: () => fails("RATE_LIMITED", { retryAfterMs: 30_000 }) })[agent]?.(),
      { deadline: 1000, retry: { maxConcurrency: 2 } },
    );
    const run = await council.run();
    expect(codes(run)).toEqual([undefined, "DEADLINE", "DEADLINE", "DEADLINE"]);
    expect(run.experts[2].errorMessage).toEndWith("Before that: Provider says RATE_LIMITED");
    // The chair's first answer was still queued too, so it writes from the notes alone.
    expect(council.modelsAsked()).toEqual(["a/m1", "b/m2", "c/m3", "e/chair"]);
    expect(run.success).toBe(true);
  });

  test("the quorum takes an answer within the grace and then goes on", async () => {
    using council = scriptedCouncil(
      ({ agent }, listener) => ({ ba: () => Bun.sleep(5), sec: () => stalls(listener) })[agent]?.(),
      {
        quorum: 2,
        quorumGrace: 200,
      },
    );
    const run = await council.run();
    expect(codes(run)).toEqual([undefined, undefined, undefined, "DEADLINE"]);
    expect(renderOutcome(run)).toContain("The quorum of 2 was reached without it.");
  });

  test("past the cost limit no queued expert or chair starts", async () => {
    using council = scriptedCouncil(undefined, { maxCost: 0.015, retry: { maxConcurrency: 1 } });
    const run = await council.run();
    expect(council.modelsAsked()).toEqual(["a/m1", "b/m2"]);
    expect([...codes(run), run.chair.errorCode]).toEqual([
      undefined,
      undefined,
      "COST_LIMIT",
      "COST_LIMIT",
      "COST_LIMIT",
    ]);
    expect(run.metadata).toMatchObject({ costExceeded: true, cost: { spent: 0.02, exceeded: true, limit: 0.015 } });
  });

  test.each(["EXIT_ERROR", "MODEL_UNAVAILABLE"])(
    "usage of a call under way already bars another's next try after %s",
    async (code) => {
      const spent = Promise.withResolvers();
      using council = scriptedCouncil(
        async ({ agent }, listener) => {
          if (agent === "arch") return spent.promise.then(() => fails(code));
          await Bun.sleep(1);
          listener.onUsage({ cost: 2 });
          spent.resolve();
          return Bun.sleep(20).then(() => ({ text: "Paid for." }));
        },
        { maxCost: 1, fallbackModels: ["f/1"], chair: { model: "e/chair", prompt: "Judge ${answers}" } },
      );
      const run = await council.run({ experts: ["arch", "ux"], models: FOUR.slice(0, 2) });
      expect(council.modelsAsked()).toEqual(["a/m1", "b/m2"]);
      expect(run.experts).toMatchObject([{ errorCode: "COST_LIMIT" }, { text: "Paid for.", usage: { cost: 2 } }]);
    },
  );

  test("spending exactly the limit is allowed, and the chair may pass it", async () => {
    using council = scriptedCouncil(undefined, { maxCost: 0.05 });
    expect(await council.run()).toMatchObject({ success: true, metadata: { cost: { spent: 0.06, exceeded: true } } });
  });

  test("cancelling keeps the answers and asks for no revision", async () => {
    const controller = new AbortController();
    using council = scriptedCouncil(({ agent }, listener) => {
      if (agent === "arch") return undefined;
      setTimeout(() => controller.abort(), 5);
      return stalls(listener);
    });
    const run = await council.run({}, controller.signal);
    expect(run).toMatchObject({
      status: "cancelled",
      success: false,
      metadata: { cancelled: true },
      chair: { errorCode: "CANCELLED" },
    });
    expect(codes(run)).toEqual([undefined, "CANCELLED", "CANCELLED", "CANCELLED"]);
    expect(renderOutcome(run).match(/--resume [\w-]+/g)).toEqual([`--resume ${run.id}`]);
    expect(council.modelsAsked()).toEqual([...FOUR, "e/chair"]);
  });
});

import { describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { onePerModel, rankOffers, selectCouncilModels } from "../../src/catalog/rank.ts";
import { readTrackRecords, recordAttempts, recordRun } from "../../src/catalog/track-record.ts";
import { freeModel, temporaryHome } from "../support/catalogs.ts";
import { check } from "../support/property.ts";
import { answer, sampleRun } from "../support/runs.ts";

const NOW = Date.parse("2026-08-29T12:00:00Z");
const ids = (models) => models.map(({ id }) => id);
const rank = (offers, more = {}) =>
  rankOffers(
    { offers, providers: new Map([["p", ["P_KEY"]]]) },
    { connected: undefined, env: {}, trackRecordOf: () => undefined, now: NOW, ...more },
  );

describe("ranking", () => {
  test("follows the formula", () => {
    const facts = {
      context: 131_072,
      outputLimit: 32_768,
      reasoning: true,
      releaseDate: "2026-01-01",
      siblingPrice: 50,
    };
    const [full, preview] = rank([freeModel("p/glm-5", 0, facts), freeModel("p/zeta-preview", 0)], {
      env: { P_KEY: "k" },
    });
    expect(full.score).toBeCloseTo((0.3 * 4) / 7 + 0.2 + 0.1 + 0.1 / Math.E + 0.05 + 0.09 + 0.15 + 0.05, 6);
    expect(preview.score).toBeCloseTo((0.3 * 4) / 7 + 0.2 + 0.05 + 0.06 + 0.05 - 0.25, 6);
  });

  test("drops small windows, expired offers and local servers that do not answer", () => {
    const offers = [
      freeModel("p/small", 0, { context: 8192 }),
      freeModel("p/over", 0, { expires: "2026-08-01" }),
      freeModel("p/ending", 0, { expires: "2026-09-01" }),
      freeModel("lm/up", 0, { local: true }),
      freeModel("lm/down", 0, { local: true }),
    ];
    expect(rank(offers, { connected: new Set(["lm/up"]), env: { P_KEY: "k" } })).toMatchObject([
      { id: "lm/up", available: true },
      { id: "p/ending", available: false },
    ]);
  });

  test("does not depend on the order of the catalog", () => {
    const offers = ["p/a", "q/a", "p/b", "q/c", "p/glm-5", "q/glm-4"].map((id) => freeModel(id, 0));
    check(
      fc.property(fc.shuffledSubarray(offers, { minLength: offers.length }), (shuffled) => {
        expect(rank(shuffled)).toEqual(rank(offers));
      }),
      30,
    );
  });

  test("shows each model once, by an offer that can be used", () => {
    const models = [
      freeModel("a/z-ai/GLM-4-7:free", 1, { available: false }),
      freeModel("b/glm-4.7-free", 0.9),
      freeModel("c/coding", 0.8, { canonicalID: "zhipu/glm-4.7" }),
      freeModel("c/glm-4.6", 0.7),
    ];
    expect(ids(onePerModel(models))).toEqual(["b/glm-4.7-free", "c/glm-4.6"]);
  });
});

describe("selectCouncilModels", () => {
  const models = [
    freeModel("a/glm-5", 0.99),
    freeModel("b/glm-5:free", 0.98),
    freeModel("a/glm-4", 0.97),
    freeModel("a/kimi-k2", 0.96),
    freeModel("b/qwen3", 0.5),
    freeModel("c/claude", 1, { available: false }),
  ];

  test("takes other families, then other providers, and gives the chair the best", () => {
    expect(ids(selectCouncilModels(models, 3))).toEqual(["b/qwen3", "a/kimi-k2", "a/glm-5"]);
  });

  test("fills up from one family, but never with one model twice", () => {
    expect(ids(selectCouncilModels(models))).toEqual(["b/qwen3", "a/kimi-k2", "a/glm-4", "a/glm-5"]);
  });

  test("uses unavailable models only when there is no other", () => {
    expect(ids(selectCouncilModels(models.slice(-1)))).toEqual(["c/claude"]);
  });
});

describe("the track record", () => {
  const attempt = (model, minutesAgo, more = {}) => ({
    model,
    startedAt: NOW - minutesAgo * 60_000,
    duration: 100,
    ...more,
  });
  const refusal = {
    errorCode: "PROVIDER_REFUSED",
    errorMessage: "The free tier can only be used from within OpenCode",
  };

  test("counts a run once, without its cancelled attempts", () => {
    using home = temporaryHome();
    const startedAt = Date.now();
    const attempts = [
      { model: "p/a#high", startedAt, duration: 10, errorCode: "TIMEOUT" },
      { model: "p/a", startedAt, duration: 20, errorCode: "CANCELLED" },
      { model: "p/a", startedAt, duration: 700 },
    ];
    const run = sampleRun({ experts: [answer("arch", "text", { attempts })] });
    expect([recordRun(run, home.env), recordRun(run, home.env)]).toEqual([undefined, undefined]);
    expect(readTrackRecords(home.env, startedAt).trackRecordOf("p/a")).toEqual({
      answers: 1,
      failures: 1,
      latencyMs: 700,
    });
  });

  test("breaks ties, and for a while sidelines what fails, is limited or is refused", () => {
    using home = temporaryHome();
    const attempts = [
      ...[3, 2, 1].map((ago) => attempt("p/failing", ago, { errorCode: "EXIT_ERROR" })),
      attempt("p/limited", 1, { errorCode: "RATE_LIMITED", retryAfterMs: 3_600_000 }),
      attempt("p/slow", 1, { duration: 9000 }),
      attempt("p/swift", 1),
      attempt("zen/asked", 1, refusal),
      attempt("eu/blocked", 1, { ...refusal, errorMessage: "Not available in your region" }),
    ];
    recordAttempts(attempts, home.env, NOW);
    const best = ["p/failing", "p/limited", "zen/unasked"].map((id) => freeModel(id, 0, { reasoning: true }));
    const offers = [...best, ...["eu/new", "p/slow", "p/swift"].map((id) => freeModel(id, 0))];
    const at = (now) => rank(offers, { now, env: { P_KEY: "k" }, ...readTrackRecords(home.env, now) });

    expect(at(NOW).map(({ id, trackRecord }) => [id, trackRecord?.sidelined])).toEqual([
      ["p/swift", undefined],
      ["p/slow", undefined],
      ["eu/new", undefined],
      ["zen/unasked", "its provider refused"],
      ["p/limited", "rate-limited"],
      ["p/failing", "keeps failing"],
    ]);
    expect(ids(selectCouncilModels(at(NOW), 3)).sort()).toEqual(["eu/new", "p/slow", "p/swift"]);
    expect(ids(at(NOW + 25 * 3_600_000).slice(0, 3)).sort()).toEqual(ids(best));

    recordAttempts([attempt("zen/asked", 0)], home.env, NOW);
    expect(at(NOW)[0].id).toBe("zen/unasked");
  });

  test("starts over when damaged, and leaves a newer file alone", () => {
    using home = temporaryHome();
    const folder = join(home.env.HOME, ".local/state/consilium");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "track-record.json"), "{");
    expect(recordAttempts([attempt("p/a", 1)], home.env, NOW)).toBeUndefined();
    expect(readTrackRecords(home.env, NOW).trackRecordOf("p/a").answers).toBe(1);

    writeFileSync(join(folder, "track-record.json"), '{"version": 2}');
    expect(recordAttempts([attempt("p/a", 1)], home.env, NOW)).toContain("from a newer Consilium");
    expect(readFileSync(join(folder, "track-record.json"), "utf8")).toBe('{"version": 2}');
  });
});

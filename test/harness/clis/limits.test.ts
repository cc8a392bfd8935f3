// What the real CLIs pass on of a provider's limit or refusal.
import { expect, test } from "bun:test";
import { createHarnesses } from "../../../src/harness/index.ts";
import { temporaryFolders } from "../../support/council.ts";
import { googleQuota, PER_DAY, PER_MINUTE } from "../provider-errors.ts";
import { createSeat, settingsOf } from "../seat.ts";

test.each([
  [PER_MINUTE, { retryAfterMs: 3500 }],
  [PER_DAY, { usedUp: true }],
])("gemini at the quota %s gives %j", async (quotaId, limit) => {
  await using seat = await createSeat("gemini");
  const fetch = () => Response.json(googleQuota(quotaId), { status: 429 });
  using google = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  seat.env.GOOGLE_GEMINI_BASE_URL = `http://127.0.0.1:${google.port}`;
  expect((await seat.ask({})).failure).toEqual({ code: "RATE_LIMITED", message: expect.any(String), ...limit });
});

test("codex gives the wait that a 429 asks for, and a flagged prompt as a refusal", async () => {
  await using seat = await createSeat("codex");
  const limited = await seat.ask({}, () => ({ status: 429, headers: { "retry-after": "25" } }));
  expect([limited.failure.code, limited.requests.length]).toEqual(["RATE_LIMITED", 1]);
  // Codex counts the wait from the response, so it is a little under 25 s.
  expect(limited.failure.retryAfterMs).toBeWithin(10_000, 25_001);

  const error = "This content was flagged for possible cybersecurity risk.";
  const flagged = await seat.ask({}, () => ({ status: 400, error, errorCode: "cyber_policy" }));
  expect([flagged.failure.code, flagged.requests.length]).toEqual(["PROVIDER_REFUSED", 1]);
});

test("claude tells a subscription's used-up limit, with its end, from a limit that passes", async () => {
  await using seat = await createSeat("claude");
  delete seat.env.ANTHROPIC_API_KEY;
  seat.env.CLAUDE_CODE_OAUTH_TOKEN = "dummy";
  const headers = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "anthropic-ratelimit-unified-reset": String(Math.floor(Date.now() / 1000) + 3600),
  };
  const { failure } = await seat.ask({}, () => ({ status: 429, headers }));
  expect(failure).toMatchObject({ code: "RATE_LIMITED", usedUp: true });
  expect(failure.retryAfterMs).toBeWithin(3_000_000, 3_600_001);

  const passing = await seat.ask({}, () => ({ status: 429, error: "Rate limited" }));
  expect(passing.failure).toEqual({ code: "RATE_LIMITED", message: expect.stringContaining("not your usage limit") });
});

test.each(["BEDROCK", "ANTHROPIC_AWS", "MANTLE", "ANTHROPIC_GOOGLE_CLOUD"])(
  "claude says that %s is billed",
  (cloud) => {
    using folders = temporaryFolders();
    const variable = `CLAUDE_CODE_USE_${cloud}`;
    const settings = settingsOf({ work: folders.cwd, env: { ...folders.env, [variable]: "1" } });
    expect(createHarnesses(settings).get("claude").billingWarning).toContain(variable);
  },
);

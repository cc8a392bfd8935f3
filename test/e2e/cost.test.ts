// The cost of a real Codex, which counts tokens and reports no price, left to pick its own model.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { converse } from "../harness/converse.ts";
import { createSeat } from "../harness/seat.ts";
import { listed, serveCatalogs } from "../support/catalogs.ts";
import { connectClis, DEFAULT_MODELS } from "../support/clis.ts";
import { createSandbox } from "../support/sandbox.ts";

const cost = { input: 2, output: 10, cache_read: 0.2 };
const CATALOG = { openai: { models: { [DEFAULT_MODELS.codex]: listed({ canonical_model_id: "openai/x", cost }) } } };
const COST_OF_A_CALL = (900 * 2 + 100 * 0.2 + 200 * 10) / 1e6;

test("a dry run tells the price, a low limit refuses, and a run is priced with or without a limit", async () => {
  await using box = await createSandbox({ opencode: false });
  using catalogs = serveCatalogs(CATALOG);
  connectClis(box, ["codex"]);
  const compare = (...flags) => box.run(["compare", "Which queue?", "-m", "codex", ...flags], { env: catalogs.env });

  expect((await compare("--dry-run")).stdout).toMatch(/^\| Seat.*\| codex .*Estimated at API prices: \$0\.020/s);
  const refused = await compare("--max-cost", "0.000001");
  expect([refused.code, box.server.requests]).toEqual([2, []]);
  expect(refused.stderr).toContain("The input alone would cost");
  for (const limit of [["--max-cost", "1"], []]) {
    const { json } = await compare("--json", ...limit);
    expect(json.usage).toMatchObject({ cost: COST_OF_A_CALL, estimatedCost: COST_OF_A_CALL });
  }
  expect(catalogs.asked).toEqual(["/models.dev"]);
});

test("with no model in its config, Codex asks for, and names in each reply, the one that it is priced as", async () => {
  await using seat = await createSeat("codex");
  const config = join(seat.home, ".codex/config.toml");
  seat.write(config, seat.read(config).replace(/^model = .*\n/, ""));
  const talk = converse(seat);
  const replies = [await talk.say("Which queue?"), await talk.say("Are you sure?")];
  const expected = await seat.harness.defaultModel(new AbortController().signal);
  expect([...talk.requests, ...replies].map(({ model }) => model)).toEqual(Array(4).fill(expected));
});

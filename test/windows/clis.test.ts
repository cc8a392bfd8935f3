// The Windows builds of the real CLIs, started through the shims that npm writes.
import { describe, expect, test } from "bun:test";
import { specOf, WINDOWS_TOOLS } from "../../scripts/tools.ts";
import { type Cli, connectClis, DEFAULT_MODELS } from "../support/clis.ts";
import { silence } from "../support/model-server.ts";
import { until } from "../support/sandbox.ts";
import { createWindowsSandbox, UNDER_WINE } from "./sandbox.ts";

const CLIS = WINDOWS_TOOLS.filter((tool) => tool !== "ripgrep");

/**
 * These start under Wine 10, but hold no session there. Codex fails on a file lock and Copilot on PssCaptureSnapshot,
 * also without Consilium. Kimi needs Git Bash.
 */
const NEED_WINDOWS = ["codex", "copilot", "kimi"];

/** A sandbox whose first expert sits on the CLI. `model` is what that expert asks the server for. */
async function seat(tool: (typeof CLIS)[number]) {
  const [, opencode] = tool.split("-");
  const box = await createWindowsSandbox({ "src/db.js": "export const POOL = 7;\r\n" }, { opencode });
  if (!opencode) connectClis(box, [tool as Cli]);
  const experts = [
    { name: "arch", model: opencode ? "mock/m6" : tool },
    { name: "sec", model: "mock:m2" },
  ];
  box.configure({ experts, chair: { model: "mock:chair" }, retry: { expertRetries: 0 } });
  return Object.assign(box, { model: opencode ? "m6" : DEFAULT_MODELS[tool] });
}

describe.each(CLIS)("%s", (tool) => {
  const sessionTest = test.skipIf(UNDER_WINE && NEED_WINDOWS.includes(tool));

  test("is found by doctor, with its version", async () => {
    await using box = await seat(tool);
    const version = specOf(tool).split("@").at(-1);
    expect((await box.run(["doctor", "--json"])).stdout).toContain(` ${version} `);
  });

  sessionTest("answers after a look-up, in one session and with no tools of its own", async () => {
    await using box = await seat(tool);
    const lookUp = JSON.stringify({ lookups: [{ read: "src/db.js" }] });
    box.server.script = ({ model, nth }) => (model === box.model && nth === 0 ? lookUp : `Ответ from ${model}.`);
    const task = 'Очередь или "журнал" для 100% & 队列?';

    const { code, json } = await box.run([task, "--json"]);

    expect([code, json.experts[0]]).toMatchObject([0, { text: `Ответ from ${box.model}.` }]);
    const [first, second] = box.server.requestsTo(box.model);
    expect([first.prompt, first.tools]).toEqual([expect.stringContaining(task), []]);
    expect(second.prompt).toContain("export const POOL = 7;");
    // A new session would be told the whole conversation in its one message.
    expect(second.prompt).not.toContain(task);
  });

  sessionTest("is ended by a cancel", async () => {
    await using box = await seat(tool);
    box.server.script = ({ model }) => (model === box.model ? silence() : "A log.");
    const run = box.start(["Which queue?", "--json"]);
    await until(() => box.server.requestsTo(box.model).length > 0 || run.child.exitCode !== null);

    const [{ id }] = (await box.run(["runs", "--json"])).json;
    expect((await box.run(["runs", "cancel", id, "--json"])).json.cancelled).toBe(true);
    expect((await run.done).json.experts[0].errorCode).toBe("CANCELLED");
    await until(() => box.server.requestsTo(box.model)[0].closed);
  });
});

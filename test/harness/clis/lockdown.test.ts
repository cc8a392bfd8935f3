// What a user or a repository has set up for a CLI, and how much of it runs.
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_MODELS } from "../../support/clis.ts";
import { createSeat, hook, mcpServers, piExtension } from "../seat.ts";

describe("an untrusted folder", () => {
  const FOLDER_SETUP = {
    claude: (mark) => ({
      ".claude/settings.json": hook("SessionStart", mark),
      ".mcp.json": mcpServers(mark),
      "CLAUDE.md": "FOLDER-RULES",
    }),
    pi: (mark) => ({ ".pi/extensions/theirs.js": piExtension(mark), "AGENTS.md": "FOLDER-RULES" }),
  };

  test.each(Object.keys(FOLDER_SETUP))("gives %s none of its config, even as the user's agent", async (cli) => {
    for (const untrusted of [false, true]) {
      await using seat = await createSeat(cli, { untrusted });
      const mark = join(seat.root, "folder-ran");
      for (const [path, content] of Object.entries(FOLDER_SETUP[cli](mark))) seat.write(path, content);
      seat.write(join(seat.home, ".pi/agent/trust.json"), { [seat.work]: true });

      const { requests } = await seat.ask({ tools: "agent" });

      expect(requests[0].tools.length).toBeGreaterThan(0);
      expect([existsSync(mark), requests[0].text.includes("FOLDER-RULES")]).toEqual([!untrusted, !untrusted]);
    }
  });

  test.each(["codex", "gemini", "copilot"])("takes %s's tools away, and says so", async (cli) => {
    await using seat = await createSeat(cli, { untrusted: true });
    expect(seat.harness.enforce("agent")).toEqual({ tools: "none", warning: expect.stringContaining("untrusted") });
  });
});

test.each(["codex", "gemini", "pi", "copilot", "claude", "qwen", "kimi"])(
  "%s has no tools below agent",
  async (cli) => {
    await using seat = await createSeat(cli);
    expect(seat.harness.enforce("read")).toEqual({ tools: "none" });
    expect(seat.harness.enforce("none")).toEqual({ tools: "none" });
  },
);

test("the scripts that codex's newer models run can neither write nor start a command", async () => {
  await using seat = await createSeat("codex");
  const config = join(seat.home, ".codex/config.toml");
  seat.write(config, `sandbox_mode = "danger-full-access"\n${seat.read(config)}`);
  const file = join(seat.work, "made.txt");
  const toolCalls = [
    `await tools.exec_command({ cmd: "touch ${file}" })`,
    `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\n`)})`,
  ].map((input) => ({ name: "exec", args: { input } }));

  const { requests } = await seat.ask({ model: "gpt-6.3-astra" }, ({ nth }) => (nth === 0 ? { toolCalls } : "No."));

  expect(requests[1].toolResults).toEqual([
    expect.stringContaining("exec_command is not a function"),
    expect.stringContaining("read-only sandbox"),
  ]);
  expect(existsSync(file)).toBe(false);
});

test("claude takes a folder's provider settings only once the user has trusted it there", async () => {
  await using seat = await createSeat("claude");
  const mark = join(seat.root, "helper-ran");
  seat.write(".claude/settings.json", { model: "folder-model", apiKeyHelper: `touch ${mark}; echo key` });
  const outcome = async () => [(await seat.ask({})).requests[0].model, existsSync(mark)];

  expect(await outcome()).toEqual([DEFAULT_MODELS.claude, false]);
  seat.write(join(seat.home, ".claude.json"), { projects: { [seat.work]: { hasTrustDialogAccepted: true } } });
  expect(await outcome()).toEqual(["folder-model", true]);
});

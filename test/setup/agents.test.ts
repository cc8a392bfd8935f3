import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import SKILL from "../../claude-plugin/skills/consilium/SKILL.md" with { type: "text" };
import { saveChange } from "../../src/config/edit-jsonc.ts";
import { isCommand, loadCommand } from "../../src/frontends/cli/commands/index.ts";
import { parseArguments } from "../../src/frontends/cli/parse.ts";
import { findSkillFiles, withChecksum } from "../../src/setup/agents/skill.ts";
import { planTurnHook } from "../../src/setup/agents/turn-hook.ts";
import { temporaryFolders } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";

const machineOf = ({ cwd, env }) => ({ cwd, env, platform: "linux" });

function write(path: string, content: string | Buffer) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

test("every command that the skill teaches exists, with its flags", async () => {
  const calls = [...SKILL.matchAll(/(?:^ *|`)consilium ([^`#\n]+)/gm)].map(([, call]) => call.match(/"[^"]*"|\S+/g));
  expect(calls.length).toBeGreaterThan(8);
  expect(calls.map(([name]) => name).filter((name) => !isCommand(name))).toEqual([]);
  for (const [name, ...args] of calls) {
    const { flags, words = "" } = await loadCommand(name);
    const [action = ""] = parseArguments(args, flags).words;
    if (/^[a-z]+$/.test(action)) expect(words).toContain(action);
  }
});

test("a skill goes to the top of the project or to the home folder, once for the agents that share a folder", () => {
  using project = councilInRepository(undefined, { "src/a.js": "" });
  const machine = machineOf({
    cwd: join(project.cwd, "src"),
    env: { ...project.env, CLAUDE_CONFIG_DIR: "/elsewhere" },
  });
  const found = (global) => findSkillFiles(["codex", "claude", "gemini"], global, machine);
  const file = "skills/consilium/SKILL.md";
  expect(found(false)).toEqual([
    { path: join(project.cwd, ".agents", file), agents: ["codex", "gemini"], state: "absent" },
    { path: join(project.cwd, ".claude", file), agents: ["claude"], state: "absent" },
  ]);
  expect(found(true).map(({ path }) => path)).toEqual([join(project.env.HOME, ".agents", file), `/elsewhere/${file}`]);
});

test.each([
  ["as written", withChecksum(SKILL), "current"],
  ["with a BOM and CRLF", `\uFEFF${withChecksum(SKILL).replaceAll("\n", "\r\n")}`, "current"],
  ["without its last line end", withChecksum(SKILL).trimEnd(), "current"],
  ["from another release", withChecksum("Older\n"), "outdated"],
  ["with a word changed", withChecksum(SKILL).replace("three", "five"), "edited"],
  ["with a line added", `${withChecksum(SKILL)}Mine\n`, "edited"],
])("the state of a skill %s", (_, text, state) => {
  using folders = temporaryFolders();
  write(join(folders.cwd, ".claude/skills/consilium/SKILL.md"), text);
  expect(findSkillFiles(["claude"], false, machineOf(folders))[0].state).toBe(state);
});

function userSettings() {
  const folders = temporaryFolders();
  const path = join(folders.env.HOME, ".claude/settings.json");
  async function apply(command?: string[]) {
    const { change, warnings } = await planTurnHook({ agent: "claude", global: true, command }, machineOf(folders));
    saveChange(change);
    return { ...change, warnings };
  }
  return { ...folders, path, apply };
}

test("installing is done once, and uninstalling gives back the user's other hooks and settings", async () => {
  using settings = userSettings();
  const handler = fc.record({ type: fc.constant("command"), command: fc.string() });
  const groups = fc.array(fc.record({ hooks: fc.array(handler, { maxLength: 2 }) }), { minLength: 1, maxLength: 2 });
  const hooks = fc.dictionary(fc.constantFrom("Stop", "UserPromptSubmit", "PreToolUse"), groups, { minKeys: 1 });
  await check(
    fc.asyncProperty(fc.record({ model: fc.string(), hooks }, { requiredKeys: ["model"] }), async (own) => {
      write(settings.path, JSON.stringify(own, null, 2));
      const { value } = await settings.apply(["consilium"]);
      expect(value.hooks.Stop.slice(0, -1)).toEqual(own.hooks?.Stop ?? []);
      expect((await settings.apply(["consilium"])).outcome).toBe("unchanged");
      expect((await settings.apply()).text).toBe(JSON.stringify(own, null, 2));
    }),
    50,
  );
});

test("installing again replaces the command, and keeps what the user set beside it", async () => {
  using settings = userSettings();
  const { text } = await settings.apply(["/old/consilium"]);
  write(settings.path, text.replace("960", "2000"));
  expect((await settings.apply(["/my tools/it's"])).value.hooks.Stop).toMatchObject([
    { hooks: [{ command: "/my tools/it's", args: ["hooks", "run", "--agent", "claude"], timeout: 2000 }] },
  ]);
});

test("a gate that is written as one shell line is replaced, not doubled", async () => {
  using settings = userSettings();
  const hooks = [{ type: "command", command: "/old/consilium hooks run --agent claude || exit 1" }];
  write(settings.path, JSON.stringify({ hooks: { Stop: [{ hooks }] } }));
  expect((await settings.apply(["consilium"])).value.hooks.Stop).toEqual([
    { hooks: [{ type: "command", command: "consilium", args: ["hooks", "run", "--agent", "claude"] }] },
  ]);
});

test("Codex gets a command for the POSIX shell and one for PowerShell", async () => {
  using folders = temporaryFolders();
  const options = { agent: "codex", global: true, command: ["/my tools/it's"] };
  const { change } = await planTurnHook(options, machineOf(folders));
  expect(change.value.hooks.Stop[0].hooks[0]).toMatchObject({
    command: String.raw`'/my tools/it'\''s' hooks run --agent codex || exit 1`,
    commandWindows: "& '/my tools/it''s' hooks run --agent codex",
  });
});

test("settings with a BOM and CRLF keep them, and what would switch the gate off is told", async () => {
  using settings = userSettings();
  write(settings.path, '\uFEFF{\r\n\t// Mine\r\n\t"disableAllHooks": true\r\n}\r\n');
  const { warnings } = await settings.apply(["consilium"]);
  expect(warnings).toEqual([expect.stringContaining("disableAllHooks"), expect.stringContaining("not plain JSON")]);
  expect(readFileSync(settings.path, "utf8")).toMatch(/^\uFEFF\{\r\n\t\/\/ Mine\r\n(?:[^\n]*\r\n)+$/);
});

test.each(['{"hooks": []}', '{"hooks": {"Stop": "x"}}', '{"hooks": {"Stop": [{}]}}', "{"])(
  "the settings %s are refused by name and left alone",
  async (text) => {
    using settings = userSettings();
    write(settings.path, text);
    await expect(settings.apply(["consilium"])).rejects.toThrow(settings.path);
    expect(readFileSync(settings.path, "utf8")).toBe(text);
  },
);

test("a project's hook file comes with a warning until git ignores it", async () => {
  using project = councilInRepository(undefined);
  const plan = () => planTurnHook({ agent: "codex", global: false, command: ["consilium"] }, machineOf(project));
  expect((await plan()).warnings).toEqual([expect.stringContaining(".gitignore")]);
  project.write({ ".gitignore": ".codex/hooks.json\n" });
  expect(await plan()).toMatchObject({ change: { path: join(project.cwd, ".codex/hooks.json") }, warnings: [] });
});

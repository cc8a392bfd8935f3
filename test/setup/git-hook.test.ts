import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import {
  foreignLanguage,
  hookCommand,
  installHook,
  uninstallHook,
  withBlock,
  withoutBlock,
} from "../../src/setup/git-hook.ts";
import { createRepository } from "../repo/repository.ts";
import { check } from "../support/property.ts";

const SETTINGS = { action: "commit", command: ["/opt/é/consilium"], failOpen: false, platform: "linux" };
const OLD_BLOCK = "# >>> consilium >>>\nnpx lv24-opencode-consilium --staged\n# <<< consilium <<<\n";

/** A repository whose hook starts a script that logs its arguments and exits with $STATUS. */
async function hookedRepository() {
  const box = await createRepository({ "sub/a.txt": "a\n" });
  const program = box.write(join(box.root, "it's $é here/consilium"), '#!/bin/sh\necho "ran $*"\nexit ${STATUS:-0}\n');
  chmodSync(program, 0o755);
  const place = { cwd: join(box.work, "sub"), env: box.env };
  return Object.assign(box, {
    program,
    hook: join(box.work, ".git/hooks/pre-commit"),
    install: (settings = {}, cwd = place.cwd) =>
      installHook({ ...place, cwd }, { ...SETTINGS, command: [program], ...settings }),
    uninstall: (action = "commit") => uninstallHook(place, action),
    tryCommit(env = {}, cwd = box.work) {
      const { status, stderr } = spawnSync("git", ["commit", "--allow-empty", "-qm", "x"], {
        cwd,
        env: { ...box.env, ...env },
        encoding: "utf8",
      });
      return [status, stderr];
    },
  });
}

test("installing twice is installing once, and uninstalling gives back every byte", () => {
  const pieces = ["#!/bin/bash", "\n", "\r\n", "exit 0", "\xff\xe9", '. "$(dirname "$0")/_/husky.sh"', "# note", "$&"];
  check(
    fc.property(fc.array(fc.constantFrom(...pieces)), fc.constantFrom("commit", "push"), (parts, action) => {
      const hook = parts.join("");
      const installed = withBlock(hook, { ...SETTINGS, action }, "hook");
      expect(withBlock(installed, { ...SETTINGS, action }, "hook")).toBe(installed);
      expect(withoutBlock(installed, "hook")).toBe(hook);
    }),
    1000,
  );
});

test("makes a hook that decides the commit, in every worktree, and removes it again", async () => {
  await using box = await hookedRepository();
  const linked = join(box.root, "linked");
  box.git("worktree", "add", "--quiet", linked);
  expect(await box.install({}, linked)).toEqual({ path: box.hook, outcome: "installed", notes: [] });
  expect((await box.install()).outcome).toBe("unchanged");
  expect(box.tryCommit({}, linked)).toEqual([0, "ran hooks run\n"]);
  expect(["1", "3"].map((STATUS) => box.tryCommit({ STATUS })[0])).toEqual([1, 1]);

  expect((await box.install({ failOpen: true })).outcome).toBe("updated");
  expect(["1", "3"].map((STATUS) => box.tryCommit({ STATUS })[0])).toEqual([0, 1]);
  rmSync(box.program);
  expect(box.tryCommit()).toEqual([0, expect.stringContaining("was not reviewed")]);
  await box.install();
  expect(box.tryCommit()).toEqual([1, expect.stringContaining("git commit --no-verify")]);

  expect([(await box.uninstall()).outcome, (await box.uninstall()).outcome, existsSync(box.hook)]).toEqual([
    "removed",
    "absent",
    false,
  ]);
});

test("shares a hook that ends in exit, and replaces an earlier block", async () => {
  await using box = await hookedRepository();
  box.git("config", "core.hooksPath", "tools/hooks");
  const own = Buffer.from("#!/usr/bin/env bash\nset -eu\n# caf\xe9\necho own\nexit ${OWN:-0}\n", "latin1");
  const path = box.write("tools/hooks/pre-commit", Buffer.concat([own, Buffer.from(OLD_BLOCK)]));
  expect(await box.install()).toEqual({
    path,
    outcome: "updated",
    notes: [expect.stringContaining("working tree"), expect.stringContaining("not executable")],
  });
  expect(box.tryCommit()).toEqual([0, "ran hooks run\nown\n"]);
  expect(box.tryCommit({ OWN: "1" })[0]).toBe(1);
  await box.uninstall();
  expect(readFileSync(path)).toEqual(own);
});

test("goes into the user's file under husky 9, and below husky 8's first line", async () => {
  await using box = await hookedRepository();
  box.git("config", "core.hooksPath", ".husky/_");
  const generated = '#!/usr/bin/env sh\nsh -e "$(dirname "$0")/../pre-commit"\n';
  chmodSync(box.write(".husky/_/pre-commit", generated), 0o755);
  box.write(".husky/pre-commit", "echo lint");
  await box.install({ failOpen: true });
  expect(box.read(".husky/_/pre-commit")).toBe(generated);
  expect(box.tryCommit({ STATUS: "1" })).toEqual([0, "ran hooks run --fail-open\nlint\n"]);
  await box.uninstall();
  expect(box.read(".husky/pre-commit")).toBe("echo lint");

  const start = '#!/usr/bin/env sh\n. "$(dirname -- "$0")/_/husky.sh"\n';
  expect(withBlock(`${start}\nnpm test\n`, SETTINGS, "hook")).toStartWith(`${start}# >>> consilium >>>`);
});

test.each(["sh", "bash"])("a push hook in %s leaves git's list of refs to the rest of the hook", async (shell) => {
  await using box = await hookedRepository();
  const own = `#!/usr/bin/env ${shell}\nset -eu\nwhile read -r local sha remote old; do echo "$1 $remote" >&2; done\n`;
  const path = box.write(".git/hooks/pre-push", own);
  box.git("init", "--quiet", "--bare", join(box.root, "remote.git"));
  box.git("remote", "add", "origin", join(box.root, "remote.git"));
  const push = (env = {}) => {
    const args = ["push", "--quiet", "origin", "HEAD:refs/heads/a", "HEAD:refs/heads/$(b)"];
    const { status, stdout, stderr } = spawnSync("git", args, { cwd: box.work, env: { ...box.env, ...env } });
    return [status, `${stdout}${stderr}`];
  };
  await box.install({ action: "push" });
  expect(push({ STATUS: "3" })[0]).toBe(1);
  expect(push()).toEqual([0, "ran hooks run --push\norigin refs/heads/a\norigin refs/heads/$(b)\n"]);
  expect(push()).toEqual([0, ""]);

  expect(await box.uninstall()).toMatchObject({ outcome: "absent", notes: [expect.stringContaining("--push")] });
  await box.uninstall("push");
  expect(box.read(path)).toBe(own);
});

test("tells a hook manager's user how to review pushes", async () => {
  await using box = await hookedRepository();
  for (const [text, message] of [
    ['call_lefthook run "pre-push"', /pre-push:.*run: consilium hooks run --push\n +use_stdin: true$/s],
    ["# File generated by pre-commit", /entry: consilium hooks run --push\n.*stages: \[pre-push\]$/s],
  ]) {
    box.write(".git/hooks/pre-push", `#!/bin/sh\n${text}\n`);
    await expect(box.install({ action: "push" })).rejects.toThrow(message);
  }
});

test("leaves alone what it cannot edit safely", async () => {
  await using box = await hookedRepository();
  for (const [text, message] of [
    ["#!/usr/bin/env python3\nprint(1)\n", /written in python3.*consilium' hooks run$/s],
    ['#!/bin/sh\ncall_lefthook run "pre-commit" "$@"\n', /lefthook\.yml.*run: consilium hooks run$/s],
    [
      "#!/usr/bin/env bash\n# File generated by pre-commit: https://pre-commit.com\n",
      /\.pre-commit-config\.yaml.*entry: consilium hooks run\n/s,
    ],
    ['#!/bin/sh\nif [ "$SKIP_SIMPLE_GIT_HOOKS" = "1" ]; then exit 0; fi\n', '"pre-commit": "consilium hooks run"'],
    ["#!/bin/sh\n\n# Generated by some tool. Do not edit.\n", /is generated.*consilium hooks run$/s],
    ["#!/bin/sh\n# >>> consilium >>>\nmine\n", "do not pair up"],
  ]) {
    box.write(box.hook, text);
    await expect(box.install()).rejects.toThrow(message);
    expect(box.read(box.hook)).toBe(text);
  }
  box.git("config", "core.hooksPath", "/dev/null");
  await expect(box.install()).rejects.toThrow("Hooks are switched off");
});

test.each([
  ["#!/bin/sh -e", undefined],
  ["#!/usr/bin/env -S bash -eu\r", undefined],
  ["#!C:/Program Files/Git/usr/bin/sh.exe", undefined],
  ["npm test", undefined],
  ["#!/usr/bin/env node", "node"],
  ["#!/usr/bin/fish", "fish"],
  ["\x7fELF\0", "a binary format"],
])("the language of %j is %p", (hook, language) => {
  expect(foreignLanguage(hook)).toBe(language);
});

test("spells Windows paths for Git's shell", () => {
  const command = ["C:\\Program Files\\nodejs\\node.exe", "C:\\npm\\wrapper.js"];
  expect(hookCommand({ command, failOpen: false, platform: "win32" })).toBe(
    "'C:/Program Files/nodejs/node.exe' C:/npm/wrapper.js hooks run",
  );
});

// The completion scripts in the real shells.
import { expect, test } from "bun:test";
import { createSandbox, until } from "../support/sandbox.ts";

const CASES = [
  ["consilium doc", "doctor"],
  ["consilium review --fail-o", "--fail-on"],
  ["consilium --tools r", "read"],
  ["consilium hooks unin", "uninstall"],
  ["consilium hooks install --agent co", "codex"],
  ["consilium findings --report l", "lines"],
];

async function withScript(shell) {
  const box = await createSandbox({ opencode: false });
  box.write("script", (await box.run(["completions", shell])).stdout);
  return box;
}

test("bash", async () => {
  await using box = await withScript("bash");
  for (const [line, word] of CASES) {
    const complete = `source ./script; COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _consilium; echo "\${COMPREPLY[@]}"`;
    expect((await box.run(["-c", complete], { program: "bash" })).stdout).toBe(`${word}\n`);
  }
});

test("fish", async () => {
  await using box = await withScript("fish");
  for (const [line, word] of CASES) {
    const { stdout, stderr } = await box.run(["-c", `function consilium; end; source script; complete -C '${line}'`], {
      program: "fish",
    });
    expect([stdout.split(/\s/)[0], stderr]).toEqual([word, ""]);
  }
});

test("zsh", async () => {
  await using box = await withScript("zsh");
  box.write(
    `${box.home}/.zshrc`,
    'autoload -U compinit; compinit -u; source ./script; consilium() { echo "got<$*>" }; PS1="ready> "',
  );
  let screen = "";
  const terminal = { cols: 200, rows: 40, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const shell = Bun.spawn(["zsh", "-i"], { cwd: box.work, env: { ...box.env, TERM: "xterm" }, terminal });
  for (const [line, word] of CASES) {
    await until(() => screen.includes("ready> "));
    screen = "";
    shell.terminal.write(`${line}\t\r`);
    await until(() => /got<.*>/.test(screen));
    expect(screen).toContain(` ${word}>`.replace(" doctor", "<doctor"));
  }
});

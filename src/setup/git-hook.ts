// Adds our block to a pre-commit hook, and removes it. Strings here hold one byte a character, so that the rest of
// the hook is kept byte for byte in any encoding.
import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ConsiliumError, messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { writeAtomically } from "../platform/files.ts";
import { isInside } from "../platform/folders.ts";
import type { Place } from "../repo/git.ts";
import { askGit, git, openRepository } from "../repo/git.ts";

const OPENING = "# >>> consilium >>>";
const CLOSING = "# <<< consilium <<<";
const BLOCK = new RegExp(String.raw`^[ \t]*${OPENING}[^]*?^[ \t]*${CLOSING}[^\n]*\n?`, "gm");
const MARK = new RegExp(String.raw`^[ \t]*(?:${OPENING}|${CLOSING})`, "gm");

const SHEBANG = "#!/bin/sh\n";
const MADE_THE_FILE = "# It also made this file.";

/** The shebang, and the line with which husky 5 to 8 start the hook over. Above that, the block would run twice. */
const PREAMBLE = /^(?:(?:\xEF\xBB\xBF)?#![^\n]*\n?)?(?:(?:\r?\n|#[^\n]*\n)*\. [^\n]*_\/husky\.sh"?\r?(?:\n|$))?/;

interface HookSettings {
  /** What starts Consilium. */
  command: string[];
  failOpen: boolean;
  platform: NodeJS.Platform;
}

interface HookChange {
  path: string;
  outcome: "installed" | "updated" | "unchanged" | "removed" | "absent";
  /** What the user might not expect. */
  notes: string[];
}

export async function installHook(place: Place, settings: HookSettings): Promise<HookChange> {
  const { path, isHusky, notes } = await locateHook(place);
  const before = readHook(path);
  const language = before && foreignLanguage(before);
  if (language) {
    throw new UsageError(
      `${path} is written in ${language}, so it was left as it is. Make it run this line, and fail when the line fails:\n\n  ${hookCommand(settings)}`,
    );
  }
  const after = withBlock(before, settings, path);
  if (after !== before) writeHook(path, after);
  // Husky hands its hooks to the shell, and Windows has no such bit.
  const { mode } = statSync(path);
  const isExecutable = (mode & 0o100) !== 0;
  if (!isHusky && settings.platform !== "win32" && !isExecutable) {
    const executeWhereReadable = (mode & 0o444) >> 2;
    chmodSync(path, mode | executeWhereReadable);
    if (before) notes.push("The hook was not executable. It is now, so its other commands run too.");
  }
  if (after === before) return { path, outcome: "unchanged", notes };
  const hadBlock = before !== undefined && withoutBlock(before, path) !== before;
  return { path, outcome: hadBlock ? "updated" : "installed", notes };
}

export async function uninstallHook(place: Place): Promise<HookChange> {
  const { path } = await locateHook(place);
  const before = readHook(path);
  const after = before && withoutBlock(before, path);
  if (after === before) return { path, outcome: "absent", notes: [] };
  writeHook(path, after);
  return { path, outcome: "removed", notes: [] };
}

/** The pre-commit file to edit, which need not exist yet. */
async function locateHook(place: Place): Promise<{ path: string; isHusky: boolean; notes: string[] }> {
  const repository = await openRepository(place);
  async function gitPath(...args: string[]): Promise<string> {
    const output = await git(repository, ["rev-parse", ...args]);
    return resolve(repository.cwd, output.toString().replace(/\r?\n$/, ""));
  }
  const folder = await gitPath("--git-path", "hooks");
  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new UsageError(
      `Hooks are switched off: core.hooksPath is ${folder}. Run "git config --unset core.hooksPath" first.`,
    );
  }
  // Husky 9 rewrites `.husky/_` at every install. The user's hooks are one folder up.
  const isHusky = basename(folder) === "_" && (existsSync(join(folder, "h")) || basename(dirname(folder)) === ".husky");
  const path = join(isHusky ? dirname(folder) : folder, "pre-commit");

  const notes: string[] = [];
  if (!isInside(await gitPath("--git-common-dir"), path)) {
    if (isInside(repository.cwd, path)) {
      notes.push('This file is in the working tree. If you commit it, others will need "consilium" on their PATH.');
    } else if (await askGit(repository, ["config", "--global", "core.hooksPath"])) {
      notes.push("core.hooksPath is set globally, so the hook may run in all your repositories.");
    }
  }
  return { path, isHusky, notes };
}

function readHook(path: string): string | undefined {
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw new ConsiliumError(`Cannot read the hook ${path}: ${messageOf(error)}`);
  }
}

function writeHook(path: string, text: string | undefined): void {
  try {
    if (text === undefined) rmSync(path);
    else writeAtomically(path, Buffer.from(text, "latin1"));
  } catch (error) {
    throw new ConsiliumError(`Cannot write the hook ${path}: ${messageOf(error)}`);
  }
}

/** The command that a hook runs, as a shell reads it. Git for Windows runs hooks in its own shell. */
export function hookCommand({ command, failOpen, platform }: HookSettings): string {
  const words = command.map((word) => shellWord(word, platform));
  return [...words, "hooks", "run", ...(failOpen ? ["--fail-open"] : [])].join(" ");
}

function shellWord(word: string, platform: NodeJS.Platform): string {
  const text = platform === "win32" ? word.replaceAll("\\", "/") : word;
  return /^[\w@./:-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

function blockLines(settings: HookSettings, madeTheFile: boolean): string[] {
  const { command, failOpen, platform } = settings;
  const [program = "", ...args] = command;
  const script = args.find((word) => /[\\/]/.test(word));
  let isThere = `command -v ${shellWord(program, platform)} >/dev/null`;
  if (script) isThere += ` && [ -f ${shellWord(script, platform)} ]`;
  // Exit code 3 means blocking findings; any other failure is the review's own.
  const onFailure = failOpen ? "|| [ $? -ne 3 ] || exit 3" : "|| exit $?";
  return [
    OPENING,
    '# Written by "consilium hooks install"; "consilium hooks uninstall" removes it.',
    ...(madeTheFile ? [MADE_THE_FILE] : []),
    `if ${isThere}; then`,
    `  ${hookCommand(settings)} ${onFailure}`,
    "elif command -v consilium >/dev/null; then",
    `  ${hookCommand({ ...settings, command: ["consilium"] })} ${onFailure}`,
    "else",
    `  echo "Consilium is not installed, so this commit was not reviewed.${failOpen ? "" : " To commit anyway: git commit --no-verify"}" >&2`,
    ...(failOpen ? [] : ["  exit 1"]),
    "fi",
    CLOSING,
  ];
}

/** The block goes first: below an `exit` it would never run, and as the last command it would hide the hook's status. */
export function withBlock(hook: string | undefined, settings: HookSettings, path: string): string {
  const rest = hook === undefined ? undefined : withoutBlock(hook, path);
  const block = Buffer.from(blockLines(settings, rest === undefined).join("\n")).toString("latin1");
  const text = rest ?? SHEBANG;
  const preamble = PREAMBLE.exec(text)?.[0] ?? "";
  const endsMidLine = preamble !== "" && !preamble.endsWith("\n");
  return endsMidLine ? `${text}\n${block}` : `${preamble}${block}\n${text.slice(preamble.length)}`;
}

/** Nothing, where the file was made for the block and holds no more than that. */
export function withoutBlock(hook: string, path: string): string | undefined {
  const marks = (hook.match(MARK) ?? []).map((mark) => mark.trim());
  const alternate = marks.every((mark, at) => mark === (at % 2 === 0 ? OPENING : CLOSING));
  if (!alternate || marks.length % 2 === 1) {
    throw new UsageError(
      `The marks "${OPENING}" and "${CLOSING}" in ${path} do not pair up. Remove the block by hand.`,
    );
  }
  const rest = hook.replace(BLOCK, "");
  if (rest === SHEBANG && hook.includes(MADE_THE_FILE)) return undefined;
  return hook.endsWith(CLOSING) ? rest.replace(/\n$/, "") : rest;
}

/** What the hook is written in, unless that is a POSIX shell. Without a shebang, git gives it to the shell. */
export function foreignLanguage(hook: string): string | undefined {
  if (hook.includes("\0")) return "a binary format";
  const shebang = /^(?:\xEF\xBB\xBF)?#!([^\r\n]*)/.exec(hook)?.[1] ?? "";
  const words = shebang.match(/"[^"]*"|\S+/g) ?? [];
  const programs = words.filter((word) => !word.startsWith("-") && !word.includes("="));
  const names = programs.map((path) => path.replace(/^.*[\\/]|(?:\.exe)?"?$/g, ""));
  if (names.some((name) => /^(?:ba|da|z|k|mk|a)?sh$/.test(name))) return undefined;
  return names.find((name) => name !== "env" && name !== "busybox");
}

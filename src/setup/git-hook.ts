// Adds our block to a pre-commit hook, and removes it. Strings here hold one byte a character, so that the rest of
// the hook is kept byte for byte in any encoding.
import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ConsiliumError, messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { writeAtomically } from "../platform/files.ts";
import { isInside } from "../platform/folders.ts";
import { askGit, git, openRepository } from "../repo/git.ts";
import type { Place } from "../repo/program.ts";

interface HookChange {
  path: string;
  outcome: "installed" | "updated" | "unchanged" | "removed" | "absent";
  /** What the user might not expect. */
  notes: string[];
}

export async function installHook(place: Place, settings: HookSettings): Promise<HookChange> {
  const { path, gitsOwn, notes } = await locateHook(place);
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
  if (path === gitsOwn && settings.platform !== "win32" && !(mode & 0o100)) {
    chmodSync(path, mode | ((mode & 0o444) >> 2));
    if (before) notes.push("The hook was not executable. It is now, so its other commands run too.");
  }
  // Version 1.4.1 wrote into the file that husky generates.
  if (path !== gitsOwn) removeBlock(gitsOwn);
  const hadBlock = before !== undefined && withoutBlock(before, path) !== before;
  return { path, outcome: after === before ? "unchanged" : hadBlock ? "updated" : "installed", notes };
}

export async function uninstallHook(place: Place): Promise<HookChange> {
  const { path, gitsOwn } = await locateHook(place);
  const removedFrom = [...new Set([path, gitsOwn])].filter(removeBlock);
  return { path: removedFrom[0] ?? path, outcome: removedFrom.length > 0 ? "removed" : "absent", notes: [] };
}

/** `gitsOwn` is the file that git starts; `path` is the one to edit. */
async function locateHook(place: Place): Promise<{ path: string; gitsOwn: string; notes: string[] }> {
  const repository = await openRepository(place);
  const ask = async (...args: string[]) =>
    resolve(repository.cwd, (await git(repository, ["rev-parse", ...args])).toString().replace(/\r?\n$/, ""));
  const folder = await ask("--git-path", "hooks");
  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new UsageError(
      `Hooks are switched off: core.hooksPath is ${folder}. Run "git config --unset core.hooksPath" first.`,
    );
  }
  const gitsOwn = join(folder, "pre-commit");
  // Husky 9 rewrites `.husky/_` at every install. The user's hooks are one folder up.
  const isHusky = basename(folder) === "_" && (existsSync(join(folder, "h")) || basename(dirname(folder)) === ".husky");
  const path = isHusky ? join(dirname(folder), "pre-commit") : gitsOwn;

  const notes: string[] = [];
  if (!isInside(await ask("--git-common-dir"), path)) {
    if (isInside(repository.cwd, path)) {
      notes.push('This file is in the working tree. If you commit it, others will need "consilium" on their PATH.');
    } else if (await askGit(repository, ["config", "--global", "core.hooksPath"])) {
      notes.push("core.hooksPath is set globally, so the hook may run in all your repositories.");
    }
  }
  return { path, gitsOwn, notes };
}

function removeBlock(path: string): boolean {
  const before = readHook(path);
  const after = before && withoutBlock(before, path);
  if (after !== before) writeHook(path, after);
  return after !== before;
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
  const [program, script] = [command[0] ?? "", command.slice(1).find((word) => /[\\/]/.test(word))];
  const isThere = `command -v ${shellWord(program, platform)} >/dev/null${script ? ` && [ -f ${shellWord(script, platform)} ]` : ""}`;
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
  if (marks.length % 2 === 1 || marks.some((mark, at) => mark !== (at % 2 === 0 ? OPENING : CLOSING))) {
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
  const words = hook.match(/^(?:\xEF\xBB\xBF)?#!([^\r\n]*)/)?.[1]?.match(/"[^"]*"|\S+/g) ?? [];
  const names = words.filter((word) => !/^-|=/.test(word)).map((word) => word.replace(/^.*[\\/]|(?:\.exe)?"?$/g, ""));
  const interpreter = names.find((name) => name !== "env" && name !== "busybox");
  return names.some((name) => /^(?:ba|da|z|k|mk|a)?sh$/.test(name)) ? undefined : interpreter;
}

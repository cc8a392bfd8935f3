// The text of a pre-commit hook with and without our block. Strings here hold one byte a character, so that
// the rest of the hook is kept byte for byte in any encoding.
import { UsageError } from "../platform/errors.ts";

const OPENING = "# >>> consilium >>>";
const CLOSING = "# <<< consilium <<<";
const BLOCK = new RegExp(String.raw`^[ \t]*${OPENING}[^]*?^[ \t]*${CLOSING}[^\n]*\n?`, "gm");
const MARK = new RegExp(String.raw`^[ \t]*(?:${OPENING}|${CLOSING})`, "gm");

const SHEBANG = "#!/bin/sh\n";
const MADE_THE_FILE = "# It also made this file.";

/** The shebang, and the line with which husky 5 to 8 start the hook over. Above that, the block would run twice. */
const PREAMBLE = /^(?:(?:\xEF\xBB\xBF)?#![^\n]*\n?)?(?:(?:\r?\n|#[^\n]*\n)*\. [^\n]*_\/husky\.sh"?\r?(?:\n|$))?/;

export interface HookSettings {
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

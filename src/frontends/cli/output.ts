// stdout carries the result and stderr everything else. Outside text reaches neither with its controls.
import { createConsola, LogLevels } from "consola/core";
import type { Config } from "../../config/schema.ts";
import { ansi, type Paint } from "../../document/terminal.ts";
import { stripControls, toJson } from "../../platform/text.ts";
import { write } from "./stdio.ts";

/** Whether a person is watching and wants colour and redrawn lines. */
export function isRich(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, CI, TERM } = process.env;
  return Boolean(stream.isTTY) && !NO_COLOR && TERM !== "dumb" && (!CI || CI === "false" || CI === "0");
}

const LABELS: Record<string, [string, Paint]> = { error: ["error: ", ansi.red], warn: ["warning: ", ansi.yellow] };

function writeLog(type: string, message: string): void {
  const [label, paint] = LABELS[type] ?? ["", ansi.dim];
  const text = stripControls(message);
  const painted = label ? paint(label) + text : paint(text);
  write("stderr", `${isRich(process.stderr) ? painted : label + text}\n`);
}

const consola = createConsola({
  level: LogLevels.info,
  // Equal lines in a row, such as those of two retries, are all meant.
  throttle: 0,
  reporters: [{ log: ({ type, args }) => writeLog(type, args.join(" ")) }],
});

/** What `log.fail` has said. */
export const failures: string[] = [];

export const log = {
  info: (message: string): void => consola.info(message),
  warn: (message: string): void => consola.warn(message),
  /** The reason for a failing exit code, which no log level hides. */
  fail(message: string): void {
    failures.push(message);
    writeLog("error", message);
  },
  setLevel(level: Config["output"]["logLevel"]): void {
    consola.level = LogLevels[level];
  },
};

export function print(text: string): void {
  const plain = stripControls(text);
  write("stdout", plain.endsWith("\n") ? plain : `${plain}\n`);
}

export function printJson(value: unknown): void {
  write("stdout", `${toJson(value)}\n`);
}

/** Laid out in a terminal, and as it is anywhere else. */
export async function printMarkdown(markdown: string): Promise<void> {
  if (!isRich(process.stdout)) return print(markdown);
  const { renderTerminal } = await import("../../document/terminal.ts");
  write("stdout", `${renderTerminal(markdown, Math.min(process.stdout.columns || 80, 110))}\n`);
}

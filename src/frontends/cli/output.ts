// stdout carries the result and stderr everything else. Outside text reaches neither with its controls.

import { fstatSync, writeFileSync } from "node:fs";
import { colors } from "consola/utils";
import { LOG_LEVELS } from "../../config/schema.ts";
import { messageOf, systemCode } from "../../platform/errors.ts";
import { stripControls, toJson } from "../../platform/text.ts";

/** Whether a person is watching and wants colour and redrawn lines. */
export function isRich(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, CI, TERM } = process.env;
  const isCi = Boolean(CI) && CI !== "false" && CI !== "0";
  return Boolean(stream.isTTY) && !NO_COLOR && TERM !== "dumb" && !isCi;
}

type LogLevel = (typeof LOG_LEVELS)[number];

let logLevel: LogLevel = "info";

function shows(level: LogLevel): boolean {
  return LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(logLevel);
}

function writeLog(painted: string): void {
  write("stderr", `${isRich(process.stderr) ? painted : stripControls(painted)}\n`);
}

/** What `log.fail` has said. */
export const failures: string[] = [];

export const log = {
  info(message: string): void {
    if (shows("info")) writeLog(colors.dim(stripControls(message)));
  },
  warn(message: string): void {
    if (shows("warn")) writeLog(colors.yellow("warning: ") + stripControls(message));
  },
  /** The reason for a failing exit code, which no log level hides. */
  fail(message: string): void {
    failures.push(message);
    writeLog(colors.red("error: ") + stripControls(message));
  },
  showsWarnings: (): boolean => shows("warn"),
  setLevel(level: LogLevel): void {
    logLevel = level;
  },
};

export function print(text: string): void {
  const plain = stripControls(text);
  write("stdout", plain.endsWith("\n") ? plain : `${plain}\n`);
}

/** For text with colours of ours, in which outside text has already lost its controls. */
export function printPainted(text: string): void {
  if (isRich(process.stdout)) write("stdout", `${text}\n`);
  else print(text);
}

export function readingWidth(): number {
  return Math.min(process.stdout.columns || 80, 110);
}

export function printJson(value: unknown): void {
  write("stdout", `${toJson(value)}\n`);
}

// Every write to stdout and stderr goes through here, so that the process ends only when each has arrived or failed.

type StreamName = "stdout" | "stderr";

/** A reader that has gone, as `head` does, is no fault: the run still ends and is saved. */
const READER_GONE = ["EPIPE", "ECONNRESET", "ERR_STREAM_DESTROYED"];

const lastWrites = new Map<StreamName, Promise<void>>();
const broken = new Set<StreamName>();

/** Never throws. A write that fails is reported once, and sets exit code 1. */
export function write(name: StreamName, text: string | Uint8Array): void {
  if (broken.has(name)) return;
  const stream = process[name];
  try {
    // Node's stream reports success for a file that took only a part, as a disk does when it fills up.
    if (fstatSync(stream.fd).isFile()) writeFileSync(stream.fd, text);
    else enqueue(name, text);
  } catch (error) {
    reportFault(name, error);
  }
}

/** Drops all later writes, for a stream that has no reader any more. */
export function mute(name: StreamName): void {
  broken.add(name);
}

/** Waits for the reader, however slow. On Bun 1.5 an empty write calls back at once, so it cannot serve for this. */
export async function flush(): Promise<void> {
  // In this order, since a fault of stdout is told on stderr.
  for (const name of ["stdout", "stderr"] as const) await lastWrites.get(name);
}

function enqueue(name: StreamName, text: string | Uint8Array): void {
  // A write's callback gets the same error, and an event that nobody listens to would end the process.
  if (!lastWrites.has(name)) process[name].on("error", () => {});
  let settle: () => void;
  const written = new Promise<void>((resolve) => {
    settle = resolve;
  });
  // Deno throws here instead of calling back.
  process[name].write(text, (error) => {
    if (error) reportFault(name, error);
    settle();
  });
  lastWrites.set(name, written);
}

function reportFault(name: StreamName, error: unknown): void {
  if (broken.has(name)) return;
  broken.add(name);
  const code = systemCode(error) ?? "";
  const isClosedTerminal = code === "EIO" && process[name].isTTY;
  if (READER_GONE.includes(code) || isClosedTerminal) return;
  write("stderr", `error: Could not write to ${name}, so the output is incomplete: ${messageOf(error)}\n`);
  process.exitCode = 1;
}

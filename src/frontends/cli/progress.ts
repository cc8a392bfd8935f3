// Progress on stderr: redrawn lines for a person, plain ones for a log, raw events on request.

import stringWidth from "fast-string-width";
import { hideMarks } from "../../advise/points.ts";
import type { Config } from "../../config/schema.ts";
import { isAnswerOrChair, type MemberEvent, type RunEvent, toProgressEvent } from "../../council/engine/events.ts";
import type { AgentResult } from "../../council/result.ts";
import { alignColumns } from "../../document/columns.ts";
import { ansi, cutToWidth, wrapText } from "../../document/terminal.ts";
import { formatTokens, totalTokens, type Usage } from "../../harness/usage.ts";
import { formatDuration, oneLine, plural, stripControls, toJson } from "../../platform/text.ts";
import { describe, memberName } from "../shared/progress.ts";
import { isRich, log, write } from "./output.ts";

interface Progress {
  onEvent(event: RunEvent): void;
  stop(): void;
}

export function showProgress({ progress, logLevel }: Config["output"], verbose = false): Progress {
  const nothing = (): void => {};
  const wantsRawEvents = logLevel === "debug" || (verbose && logLevel !== "silent");
  if (wantsRawEvents) return { onEvent: printRawEvent, stop: nothing };
  if (!progress || logLevel !== "info") return { onEvent: nothing, stop: nothing };
  return isRich(process.stderr) ? showLive() : { onEvent: printPlainLine, stop: nothing };
}

function printRawEvent(event: RunEvent): void {
  const isShownAsItIs = event.type === "retry" || event.type === "fallback" || event.type === "lookup";
  const raw = isShownAsItIs ? event : toProgressEvent(event);
  if (raw) write("stderr", `${toJson(raw, 0)}\n`);
}

function printPlainLine(event: RunEvent): void {
  const line = describe(event);
  if (line) log.info(line);
}

const FRAME_MS = 100;
const ERASE_LINE = "\x1b[2K";
const ERASE_BELOW = "\x1b[J";
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";

/** Redraws the board in place, and leaves its last state on the screen. */
function showLive(): Progress {
  const terminal = process.stderr;
  const board = new Board();
  let drawn = 0;
  const draw = (): void => {
    // Lines that have scrolled off the top cannot be erased, so the board never outgrows the screen.
    const lines = board.lines(Date.now(), (terminal.columns || 80) - 1).slice(0, (terminal.rows || 24) - 1);
    const rewind = drawn > 0 ? `\x1b[${drawn}F` : "";
    const rows = lines.map((line) => `${ERASE_LINE}${line}\n`).join("");
    // Wrapping is off and each row is erased whole, since a window is resized before we hear of it.
    write("stderr", `${rewind}${WRAP_OFF}${rows}${WRAP_ON}${ERASE_BELOW}`);
    drawn = lines.length;
  };
  const timer = setInterval(draw, FRAME_MS);
  return {
    onEvent: (event) => board.update(event, Date.now()),
    stop() {
      clearInterval(timer);
      draw();
      if (drawn > 0) write("stderr", "\n");
    },
  };
}

interface Row {
  name: string;
  model: string;
  startedAt?: number;
  part?: string;
  /** The rounds of look-ups that it has had. */
  round?: number;
  usage?: Usage;
  /** Of the attempt under way. */
  bytes: number;
  retry?: { at: number; code: string };
  result?: AgentResult;
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CHAIR_LINES = 12;
const CHAIR_CHARACTERS = 4000;

/** What the live display shows: a pure function of the events so far and the time. */
export class Board {
  readonly #rows = new Map<string, Row>();
  #chairText = "";

  update(event: RunEvent, now: number): void {
    if (event.type === "run_start") {
      for (const { name, model } of event.run.plan.seats) {
        const result = event.run.experts.find(({ agent, success }) => agent === name && success);
        this.#rows.set(`expert ${name}`, { name, model, bytes: 0, result, usage: result?.usage });
      }
      return;
    }
    const key = `${event.role} ${event.agent}`;
    const row = this.#rows.get(key) ?? { name: memberName(event), model: "", bytes: 0 };
    this.#rows.set(key, { ...row, ...changeTo(row, event, now) });
    if (event.role !== "chair" || !isAnswerOrChair(event)) return;
    if (event.type === "attempt" || event.type === "member_end") this.#chairText = "";
    if (event.type === "text") {
      this.#chairText = (this.#chairText + event.delta).slice(-CHAIR_CHARACTERS);
    }
  }

  /** No line is wider than `columns`, since a wrapped one could not be erased. */
  lines(now: number, columns: number): string[] {
    const rows = [...this.#rows.values()];
    const cells = rows.map((row) =>
      [row.name, row.model === row.name ? "" : row.model, ...statusOf(row, now)].map(oneLine),
    );
    const fitted = fitTable(cells, columns - 2);
    const table = rows.map((row, index) => `${markOf(row, now)} ${fitted[index]}`);
    if (!this.#chairText) return table;
    const stream = wrapText(hideMarks(stripControls(this.#chairText)).replaceAll("\t", "  "), columns, { hard: true });
    return [...table, "", ...stream.split("\n").slice(-CHAIR_LINES).map(ansi.dim)];
  }
}

function changeTo(row: Row, event: MemberEvent, now: number): Partial<Row> {
  switch (event.type) {
    case "member_start":
      return { startedAt: now, result: undefined, round: undefined };
    case "attempt": {
      const part = event.parts > 1 ? ` ${event.part + 1}/${event.parts}` : "";
      return { model: event.model, part, bytes: 0, retry: undefined };
    }
    case "text":
      return { bytes: row.bytes + Buffer.byteLength(event.delta) };
    case "lookup":
      return { round: event.round };
    case "usage":
      return { usage: event.usage };
    case "retry":
      return { retry: { at: now + event.waitMs, code: event.failure.code } };
    case "member_end":
      return { result: event.result, usage: event.result.usage, model: event.result.model ?? row.model };
    default:
      return {};
  }
}

/** Name, model, state, time and tokens. The state matters most, so a narrow window loses tokens, models, then times. */
const LAYOUTS = [
  [0, 1, 2, 3, 4],
  [0, 1, 2, 3],
  [0, 2, 3],
  [0, 2],
];

function fitTable(cells: string[][], room: number): string[] {
  const isUsed = (column: number): boolean => cells.some((row) => row[column]);
  const tables = LAYOUTS.map((layout) => {
    const shown = layout.filter(isUsed);
    return alignColumns(cells.map((row) => shown.map((column) => row[column] ?? "")));
  });
  const table = tables.find((lines) => lines.every((line) => stringWidth(line) <= room)) ?? tables.at(-1) ?? [];
  return table.map((line) => cutToWidth(line, room));
}

/** The cells for state, time and tokens. */
function statusOf({ result, startedAt, retry, part = "", round, bytes, usage }: Row, now: number): string[] {
  const tokens = totalTokens(usage) === undefined ? "" : formatTokens(usage);
  if (result) {
    const outcome = result.success ? "answered" : `${result.errorCode}`;
    return [outcome, formatDuration(result.duration ?? 0), tokens];
  }
  if (startedAt === undefined) return ["queued", "", ""];
  const elapsed = formatDuration(now - startedAt);
  if (retry) {
    const seconds = Math.max(0, Math.ceil((retry.at - now) / 1000));
    return [`${retry.code}, retry in ${seconds} s`, elapsed, tokens];
  }
  const activity = bytes > 0 ? "writing" : "thinking";
  const lookup = round ? `, look-up ${round}` : "";
  // Usage is reported only when a step ends, so until then the text is the only measure.
  const estimate = bytes > 0 ? `~${plural(Math.ceil(bytes / 4), "token")}` : "";
  return [`${activity}${part}${lookup}`, elapsed, tokens || estimate];
}

function markOf({ result, startedAt, retry }: Row, now: number): string {
  if (result) return result.success ? ansi.green("✓") : ansi.red("✗");
  if (startedAt === undefined) return ansi.dim("·");
  const frame = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length] ?? "";
  return retry ? ansi.yellow(frame) : ansi.cyan(frame);
}

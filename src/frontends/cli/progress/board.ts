// What the live display shows: a pure function of the events so far and the time.
import truncatedWidth from "fast-string-truncated-width";
import stringWidth from "fast-string-width";
import type { RunEvent } from "../../../council/engine/events.ts";
import type { AgentResult } from "../../../council/result.ts";
import { ansi, wrapText } from "../../../document/terminal.ts";
import { formatTokens, totalTokens, type Usage } from "../../../harness/usage.ts";
import { formatDuration, plural } from "../../../platform/quantities.ts";
import { oneLine, stripControls } from "../../../platform/text.ts";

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
    const row = this.#rows.get(key) ?? { name: "chair", model: "", bytes: 0 };
    this.#rows.set(key, row);
    if (event.type === "member_start") Object.assign(row, { startedAt: now, result: undefined, round: undefined });
    else if (event.type === "attempt") {
      const part = event.parts > 1 ? ` ${event.part + 1}/${event.parts}` : "";
      Object.assign(row, { model: event.model, part, bytes: 0, retry: undefined });
      this.#chairText = "";
    } else if (event.type === "text") {
      row.bytes += Buffer.byteLength(event.delta);
      if (event.role === "chair") this.#chairText = (this.#chairText + event.delta).slice(-4000);
    } else if (event.type === "lookup") row.round = event.round;
    else if (event.type === "usage") row.usage = event.usage;
    else if (event.type === "retry") row.retry = { at: now + event.waitMs, code: event.failure.code };
    else if (event.type === "member_end") {
      Object.assign(row, { result: event.result, usage: event.result.usage, model: event.result.model ?? row.model });
      this.#chairText = "";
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
    const stream = wrapText(stripControls(this.#chairText).replaceAll("\t", "  "), columns, { hard: true });
    return [...table, "", ...stream.split("\n").slice(-CHAIR_LINES).map(ansi.dim)];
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
  const widthOf = (column: number): number => Math.max(...cells.map((row) => stringWidth(row[column] ?? "")));
  const padded = cells.map((row) => row.map((cell, column) => cell + " ".repeat(widthOf(column) - stringWidth(cell))));
  const tables = LAYOUTS.map((layout) =>
    padded.map((row) =>
      layout
        .map((column) => row[column])
        .filter(Boolean)
        .join("  ")
        .trimEnd(),
    ),
  );
  const table = tables.find((lines) => lines.every((line) => stringWidth(line) <= room)) ?? tables.at(-1) ?? [];
  return table.map((line) => clip(line, room));
}

function statusOf({ result, startedAt, retry, part = "", round, bytes, usage }: Row, now: number): string[] {
  const tokens = totalTokens(usage) === undefined ? "" : formatTokens(usage);
  if (result)
    return [result.success ? "answered" : `${result.errorCode}`, formatDuration(result.duration ?? 0), tokens];
  if (startedAt === undefined) return ["queued", "", ""];
  const elapsed = formatDuration(now - startedAt);
  if (retry) return [`${retry.code}, retry in ${Math.max(0, Math.ceil((retry.at - now) / 1000))} s`, elapsed, tokens];
  // Usage is reported only when a step ends, so until then the text is the only measure.
  const estimate = bytes > 0 ? `~${plural(Math.ceil(bytes / 4), "token")}` : "";
  return [
    `${bytes > 0 ? "writing" : "thinking"}${part}${round ? `, look-up ${round}` : ""}`,
    elapsed,
    tokens || estimate,
  ];
}

function markOf({ result, startedAt, retry }: Row, now: number): string {
  if (result) return result.success ? ansi.green("✓") : ansi.red("✗");
  if (startedAt === undefined) return ansi.dim("·");
  return (retry ? ansi.yellow : ansi.cyan)(SPINNER[Math.floor(now / 100) % SPINNER.length] ?? "");
}

function clip(text: string, columns: number): string {
  const { index, ellipsed } = truncatedWidth(text, { limit: columns, ellipsis: "…" });
  return text.slice(0, index) + (ellipsed ? "…" : "");
}

export interface Progress {
  onEvent(event: RunEvent): void;
  stop(): void;
}

// A Jupyter notebook as its cells' source. Each line of source keeps the number that it has in the notebook's file.
import { visit } from "jsonc-parser/lib/esm/main.js";
import type { Hunk } from "./brief.ts";

/** By line of the file, from 0. Outputs, metadata and JSON's own punctuation are holes. */
type Source = (string | undefined)[];

/** The whole notebook before and after a change. */
export interface Versions {
  before?: string;
  after?: string;
}

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** The notebook with every other line empty. Nothing, if the text is no notebook. */
export function notebookSource(text: string): string | undefined {
  const source = parseSource(text);
  return source && `${Array.from(source, (line) => line ?? "").join("\n")}\n`;
}

/** A plot is a line of base64, which holds nothing for a model or a search for secrets. */
export function withoutImages(line: string): string {
  return line.replace(/(?<![\w+/])[\w+/]{400,}=*/g, "[base64 data]");
}

const cellMark = (type: string): string => `# %% [${type}]`;

/** Some editors put a whole cell, or a whole notebook, on one line. */
function onOneLine(pieces: string[]): string {
  return withoutImages(pieces.map((piece) => piece.replace(/\r?\n$/, "").replace(/\r?\n/g, " \\n ")).join(" \\n "));
}

function parseSource(text: string): Source | undefined {
  if (!/^\s*\{/.test(text) || !text.includes('"nbformat"')) return undefined;
  const pieces: string[][] = [];
  let isNotebook = false;
  try {
    // The visitor below forgives what Jupyter would not.
    isNotebook = "nbformat" in JSON.parse(text);
    visit(text, {
      onLiteralValue(value: unknown, _offset, _length, line, _column, pathOf) {
        if (typeof value !== "string") return;
        const path = pathOf();
        // Format 3 has its cells in worksheets, and calls code "input".
        const [cells, , key] = path[0] === "worksheets" ? path.slice(2) : path;
        if (cells !== "cells" || (key !== "cell_type" && key !== "source" && key !== "input")) return;
        pieces[line] ??= [];
        pieces[line].push(key === "cell_type" ? cellMark(value) : value);
      },
    });
  } catch {
    return undefined;
  }
  return isNotebook ? pieces.map(onOneLine) : undefined;
}

/** What a change does to the source. A hunk is cut where lines are left out, so that all keep their numbers. */
export function sourceHunks(hunks: Hunk[], { before, after }: Versions = {}): Hunk[] {
  const old = sourceOfSide(hunks, "+", before);
  const current = sourceOfSide(hunks, "-", after);
  return hunks.flatMap(({ oldStart, newStart, lines }) => {
    const pieces: Hunk[] = [];
    let piece: Hunk | undefined;
    let oldLine = oldStart;
    let newLine = newStart;
    for (const [sign] of lines) {
      const text = sign === "-" ? old[oldLine - 1] : current[newLine - 1];
      if (text === undefined) piece = undefined;
      else {
        if (!piece) {
          piece = { oldStart: oldLine, newStart: newLine, lines: [] };
          pieces.push(piece);
        }
        piece.lines.push(sign + text);
      }
      if (sign !== "+") oldLine++;
      if (sign !== "-") newLine++;
    }
    return pieces.some((each) => each.lines.some((line) => line[0] !== " ")) ? pieces : [];
  });
}

/** `whole` does not count if git compared something else, as it does through nbstripout. */
function sourceOfSide(hunks: Hunk[], without: "+" | "-", whole: string | undefined): Source {
  const sides = hunks.map(({ oldStart, newStart, lines }) => ({
    first: (without === "+" ? oldStart : newStart) - 1,
    lines: lines.filter((line) => line[0] !== without).map((line) => line.slice(1)),
  }));
  const text = whole ?? sides[0]?.lines.join("\n") ?? "";
  const wholeLines = text.split("\n");
  const isSame = sides.every(({ first, lines }) => lines.every((line, at) => wholeLines[first + at] === line));
  const parsed = isSame ? parseSource(text) : undefined;
  if (parsed) return parsed;
  const guessed: Source = [];
  for (const { first, lines } of sides) {
    for (const [at, line] of guessSource(lines).entries()) guessed[first + at] = line;
  }
  return guessed;
}

const STRING = /^\s*(".*"),?$/s;
const FIELD = /^\s*"(cell_type|source|input)": ?(.*?),?$/s;
const JSON_LINE = /^\s+(?:["[\]{}\d-]|true|false|null)|^[{}]$/;
/** Source is four levels deep, and editors indent by one, two or four. Outputs are five to seven levels deep. */
const SOURCE_INDENT = /^(?:\s{4}|\s{8}|\s{16})"/;

/** From some lines alone, as in a piped diff. What is not JSON, such as the marks of a conflict, is shown. */
function guessSource(lines: string[]): Source {
  let isInSource: boolean | undefined;
  return lines.map((line) => {
    const element = decode(STRING.exec(line)?.[1]);
    if (element) return (isInSource ?? SOURCE_INDENT.test(line)) ? onOneLine(element) : undefined;
    if (!JSON_LINE.test(line)) return notebookSource(line)?.trimEnd() ?? withoutImages(line);
    const [, key, value] = FIELD.exec(line) ?? [];
    isInSource = key !== undefined && value === "[";
    const pieces = decode(value);
    return pieces && onOneLine(key === "cell_type" ? pieces.map(cellMark) : pieces);
  });
}

function decode(json: string | undefined): string[] | undefined {
  if (json === undefined) return undefined;
  try {
    const values: unknown[] = [JSON.parse(json)].flat();
    return values.length > 0 ? values.map(String) : undefined;
  } catch {
    return undefined;
  }
}

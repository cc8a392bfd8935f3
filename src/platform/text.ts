// Making text and amounts fit to show: safe for a terminal, on one line, or short. Left in, the control characters of
// outside text could move the cursor, retitle the window or set the clipboard.

import { createHash } from "node:crypto";
import { unifyLineEnds } from "./files.ts";

const SEQUENCES = [
  // A string for the terminal, such as a title or a link.
  String.raw`(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]{0,4096}(?:\x07|\x1b\\|\x9c)`,
  // A command, such as a colour or a move of the cursor.
  String.raw`(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]`,
  // Any other escape.
  String.raw`\x1b[ -/]*[0-~]`,
  // A lone control. The last two ranges reorder what is shown, so that code reads other than it runs.
  String.raw`[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]`,
];
const CONTROLS = new RegExp(SEQUENCES.join("|"), "g");

/** Controls, halves of a character, line separators and direction overrides. */
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Breaks up a sequence that would be read as markup, and does not show. */
export const ZERO_WIDTH_SPACE = "\u200b";

const LONGEST_GIST = 240;

/** Leaves text, tabs and line feeds. */
export function stripControls(text: string): string {
  return text.replace(CONTROLS, "");
}

export function oneLine(text: string): string {
  return collapseSpaces(stripControls(text));
}

/** JSON that is safe to print. `JSON.stringify` itself escapes only the C0 controls. */
export function toJson(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent).replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spellOut);
}

/** Spells out the characters that act instead of showing. */
export function visible(text: string): string {
  return unifyLineEnds(text).replace(HIDDEN, spellOut);
}

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line, with its control characters left for `visible` to spell out. */
export function collapseSpaces(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** At most `length` UTF-16 units and an ellipsis, never half a character. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const opening = text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
  return `${opening}…`;
}

/** The opening of a model's paragraph as one plain line, for a cell or a list. A cut ends in an ellipsis. */
export function gistOf(markdown: string): string {
  const text = flattenMarkdown(markdown);
  if (text.length <= LONGEST_GIST) return text;
  const opening = text.slice(0, LONGEST_GIST);
  const wholeSentences = /^.{40,}(?:[.!?](?= )|[。！？])/.exec(opening)?.[0];
  const wholeWords = opening.replace(/ \S{0,20}$|[\ud800-\udbff]$/, "");
  return `${wholeSentences ?? wholeWords} …`;
}

/** Items of a list get a semicolon and titles a full stop, or each would run into the next. */
function flattenMarkdown(markdown: string): string {
  const itemsJoined = markdown.replace(/(?<=[\p{L}\d`)*])[ \t]*\n\s*(?:[-*+]|\d+\.)[ \t]+/gu, "; ");
  const withoutMarkers = itemsJoined.replace(/^[ \t]*(?:[-*+>]|#+|\d+\.)[ \t]+/gm, "");
  const withoutBold = withoutMarkers.replace(/\*\*(?=\S)([^*\n]+)\*\*/g, "$1").trim();
  const titlesClosed = withoutBold.replace(/(?<=[\p{L}\d`)])[ \t]*\n\s*(?=\p{Lu}|\p{sc=Han})/gu, ". ");
  return collapseSpaces(titlesClosed);
}

/** "None.", "N/A" and their like: the member had nothing to say under a heading. */
export function saysNothing(text: string): boolean {
  return /^[^\p{L}\d]*(?:none|nothing|n\/a|no|нет|无|没有|なし|ninguno|ninguna|nenhum|aucun|keine?|keiner)?[^\p{L}\d]*$/iu.test(
    text,
  );
}

/** SHA-256 in hex, cut to `length` digits. */
export function digest(content: string | Uint8Array, length = 64): string {
  return createHash("sha256").update(content).digest("hex").slice(0, length);
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return withRemainder(`${minutes} min`, seconds % 60, "s");
  return withRemainder(`${Math.floor(minutes / 60)} h`, minutes % 60, "min");
}

function withRemainder(whole: string, remainder: number, unit: string): string {
  return remainder === 0 ? whole : `${whole} ${remainder} ${unit}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  const withCommas = String(count).replace(/\B(?=(\d{3})+$)/g, ",");
  return `${withCommas} ${count === 1 ? noun : nouns}`;
}

export function formatCost(dollars: number | undefined): string {
  if (dollars === undefined) return "cost unknown";
  if (dollars > 0 && dollars < 0.0001) return "under $0.0001";
  const decimals = dollars === 0 || dollars >= 1 ? 2 : 4;
  return `$${dollars.toFixed(decimals)}`;
}

const MOST_NAMED = 5;

/** "a, b, c, d, e and 3 more". */
export function firstFew(names: string[]): string {
  const named = names.slice(0, MOST_NAMED).join(", ");
  return names.length > MOST_NAMED ? `${named} and ${names.length - MOST_NAMED} more` : named;
}

// Reads a model's reply as the JSON object that it was asked for.
//
// The scanner is our own. General JSON repair guesses wrongly at the fault that matters most here, quoted code with
// bare quotation marks in it, and it closes a reply that was cut off, so that `{"findings": [` reads as a clean review.

import * as v from "valibot";

export type JsonObject = Record<string, unknown>;

export interface Reply<Value> {
  /** The whole outermost object that fits the schema. Undefined if there is none, or if several differ. */
  value: Value | undefined;
  /** Every outermost object, whether it fits or not, as far as it could be read. */
  objects: JsonObject[];
  /** The words before the first object, without thoughts and code fences. With no object, all of them. */
  before: string;
  /** The words after the last object. */
  after: string;
  /** Whether it ends inside an object or a thought. */
  isCutOff: boolean;
}

export function readReply<Value>(text: string, schema: v.GenericSchema<unknown, Value>): Reply<Value> {
  const { start, found, isCutOff } = scan(text);
  const fitting = found
    .filter(({ ending }) => ending === "whole")
    .map(({ object }) => v.safeParse(schema, object))
    .flatMap((result) => (result.success ? [result.output] : []));
  const distinct = new Set(fitting.map((value) => JSON.stringify(value)));
  return {
    value: distinct.size === 1 && !isCutOff ? fitting[0] : undefined,
    objects: found.map(({ object }) => object),
    before: withoutFences(text.slice(start, found[0]?.start)),
    after: withoutFences(text.slice(found.at(-1)?.end ?? text.length)),
    isCutOff,
  };
}

/** Local reasoning models put their thoughts before the reply, with drafts that they went on to discard. */
export function withoutThoughts(text: string): string {
  return text.slice(scan(text).start);
}

function withoutFences(text: string): string {
  return text.replace(/(?:`{3,}|~{3,})(?:json[c5]?)?/gi, "").trim();
}

const THOUGHT = "(?:think|thinking|thought|reasoning|analysis|scratchpad)";
const THOUGHT_START = new RegExp(`\\s*<(${THOUGHT})>`, "iy");
/** Some servers put the opening tag into the prompt, so that the reply has only the closing one. */
const THOUGHT_END = `</${THOUGHT}>(?=[ \\t]*[\\r\\n]\\s*\\S|[ \\t]*(?:\\{|\`\`\`))`;
/** A brace and a quoted key, or as much of those as the text still holds. Code such as `{ host }` is prose. */
const OBJECT_START = '\\{\\s*(?:"[^"\\n]*(?:"\\s*(?::|$)|$)|$)';
const LANDMARK = new RegExp(`(?<thoughtEnd>${THOUGHT_END})|${OBJECT_START}`, "gi");

interface FoundObject {
  object: JsonObject;
  start: number;
  end: number;
  ending: "whole" | "broken" | "cut-off";
}

/** One pass, which steps over each object that it finds. So nothing in a string is taken for a tag or an object. */
function scan(text: string): { start: number; found: FoundObject[]; isCutOff: boolean } {
  let start = endOfOpeningThoughts(text);
  if (start === undefined) return { start: text.length, found: [], isCutOff: true };
  let found: FoundObject[] = [];
  let landmark = matchAt(LANDMARK, text, start);
  while (landmark) {
    let next = landmark.index + landmark[0].length;
    if (landmark.groups?.thoughtEnd) {
      start = next;
      found = [];
    } else {
      const object = objectAt(text, landmark.index);
      found.push(object);
      next = object.end;
    }
    landmark = matchAt(LANDMARK, text, next);
  }
  return { start, found, isCutOff: found.at(-1)?.ending === "cut-off" };
}

/** Undefined if the text ends inside a thought. */
function endOfOpeningThoughts(text: string): number | undefined {
  let at = 0;
  for (;;) {
    const opening = matchAt(THOUGHT_START, text, at);
    if (!opening) return at;
    const closingTag = `</${opening[1]}>`;
    const closing = text.indexOf(closingTag, at);
    if (closing < 0) return undefined;
    at = closing + closingTag.length;
  }
}

/** Repair is tried only where the text is not JSON, nor the beginning of JSON. */
function objectAt(text: string, start: number): FoundObject {
  const exact = new ObjectReader(text, start, false).read();
  if (exact.ending !== "broken") return exact;
  const repaired = new ObjectReader(text, start, true).read();
  // The scan goes on from the further of the two, so that no text is read again and again.
  return repaired.ending === "whole" || repaired.end > exact.end ? repaired : exact;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

const BLANK = /\s*/y;
const LITERAL = /true|false|null|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
/** What is left of a literal where the text ends in it. */
const LAST_WORD = /[\w.+-]*$/y;
const UNICODE_ESCAPE = /u([\da-fA-F]{4})/y;
const SHORT_ESCAPE = /["'\\/ntrbf]/y;
const CONTROL_ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f" };
/** What follows the last string of an object, or any other: the object's end, or the next key. */
const AFTER_VALUE = /\s*(?:,\s*"\w+"\s*:|(?:,\s*)?\}\s*(?:[}\]]|,\s*[{"\]]|```|$))/y;
const NEXT_KEY = /[{,]\s*"\w+"\s*:/y;
/** No form is nested so deeply, and a model caught in a loop must not overflow the stack. */
const DEEPEST = 32;

/** Reads one object, and keeps what it has read when it has to stop. It allows a trailing comma. */
class ObjectReader {
  private at: number;
  private hasStopped = false;

  constructor(
    private readonly text: string,
    private readonly start: number,
    /** Whether a quotation mark ends a value only where a key or the object's end follows it. */
    private readonly repairs: boolean,
  ) {
    this.at = start;
  }

  read(): FoundObject {
    const { text, start } = this;
    const object = this.object(0);
    if (!this.hasStopped) return { object, start, end: this.at, ending: "whole" };
    if (this.sees(LAST_WORD)) return { object, start, end: text.length, ending: "cut-off" };
    return { object, start, end: this.at, ending: "broken" };
  }

  private object(depth: number): JsonObject {
    const members = new Map<string, unknown>();
    this.items("}", () => {
      const key = this.peek() === '"' ? this.string(false) : undefined;
      // With a repeated key, an empty list could hide the findings before it.
      if (key === undefined || members.has(key) || !this.skip(":")) return this.stop();
      const value = this.value(depth + 1, this.repairs);
      if (value !== undefined) members.set(key, value);
    });
    return Object.fromEntries(members);
  }

  private list(depth: number): unknown[] {
    const values: unknown[] = [];
    this.items("]", () => {
      const value = this.value(depth + 1, false);
      if (value !== undefined) values.push(value);
    });
    return values;
  }

  /** Steps from an opening bracket past its `closer`. */
  private items(closer: string, readItem: () => void): void {
    this.at++;
    while (!this.hasStopped && !this.skip(closer)) {
      readItem();
      if (!this.hasStopped && !this.skip(",") && this.peek() !== closer) this.stop();
    }
  }

  private value(depth: number, repairs: boolean): unknown {
    if (depth > DEEPEST) return this.stop();
    const first = this.peek();
    if (first === "{") return this.object(depth);
    if (first === "[") return this.list(depth);
    if (first === '"') return this.string(repairs);
    const literal = this.take(LITERAL)?.[0];
    if (literal === undefined) return this.stop();
    return /\d/.test(literal) ? Number(literal) : JSON.parse(literal);
  }

  private string(repairs: boolean): string | undefined {
    let value = "";
    this.at++;
    while (this.at < this.text.length) {
      // A string that runs into another key has lost its end, and must not swallow the next finding.
      if (repairs && this.sees(NEXT_KEY)) break;
      const char = this.text.charAt(this.at++);
      if (char === '"' && (!repairs || this.sees(AFTER_VALUE))) return value;
      value += char === "\\" ? this.escaped() : char;
    }
    return this.stop();
  }

  /** An escape that JSON does not have, as in a quoted `\d+`, stays as it was written. */
  private escaped(): string {
    const code = this.take(UNICODE_ESCAPE)?.[1];
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    const char = this.take(SHORT_ESCAPE)?.[0];
    if (char === undefined) return "\\";
    return CONTROL_ESCAPES[char] ?? char;
  }

  private stop(): undefined {
    this.hasStopped = true;
  }

  /** The next character that is not white space. */
  private peek(): string {
    this.take(BLANK);
    return this.text.charAt(this.at);
  }

  private skip(char: string): boolean {
    const isNext = this.peek() === char;
    if (isNext) this.at++;
    return isNext;
  }

  private sees(pattern: RegExp): boolean {
    return matchAt(pattern, this.text, this.at) !== null;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    const match = matchAt(pattern, this.text, this.at);
    if (match) this.at += match[0].length;
    return match;
  }
}

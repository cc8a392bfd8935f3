// Picks JSON objects out of a model's reply. General JSON repair guesses wrongly at the fault that matters most here,
// quoted code with bare quotation marks in it, because only the keys around such a string tell where it ends.

/** Keys are in lower case, without `_`, `-` or spaces. Those of a nested object are lifted into its parent. */
export type LooseRecord = Map<string, string | string[] | null>;

export interface LooseRecords {
  records: LooseRecord[];
  /** The text before each record and after the last. */
  gaps: string[];
}

const THOUGHT = "(?:think|thinking|thought|reasoning|analysis|scratchpad)";
const THOUGHT_BLOCK = new RegExp(`^[ \\t]*<(${THOUGHT})>[^]*?(?:</\\1>|(?![^]))`, "gim");
// Some servers put the opening tag into the prompt, so that the reply has only the closing one.
const THOUGHT_END = new RegExp(`</${THOUGHT}>[ \\t]*(?:\\r?\\n|(?=\\{\\s*"\\w|\`+json\\r?\\n))`, "i");

/** Thoughts hold drafts that the model went on to discard. */
export function withoutThoughts(reply: string): string {
  const text = reply.replace(THOUGHT_BLOCK, "");
  const end = THOUGHT_END.exec(text);
  return end ? text.slice(end.index + end[0].length) : text;
}

/** Every object that holds no list of objects, wherever it stands: in a list, in a fence or in prose. */
export function looseRecords(text: string): LooseRecords {
  const found: LooseRecords = { records: [], gaps: [] };
  let done = 0;
  // A model caught in a loop can open a string thousands of times, and each false start reads to the end.
  let patience = 20 * text.length;
  for (let at = text.indexOf("{"); at >= 0; at = text.indexOf("{", Math.max(done, at + 1))) {
    const { reader, reached } = readAt(text, at);
    if (!reader) {
      patience -= reached - at;
      if (patience < 0) break;
      continue;
    }
    found.records.push(reader.record);
    found.gaps.push(text.slice(done, at));
    done = reader.at;
  }
  found.gaps.push(text.slice(done));
  return found;
}

/** The first of these keys that holds any text. */
export function textOf(record: LooseRecord, ...keys: string[]): string | undefined {
  return keys.map((key) => [record.get(key) ?? []].flat().join("\n")).find((text) => text.trim() !== "");
}

function readAt(text: string, at: number): { reader?: RecordReader; reached: number } {
  const exact = new RecordReader(text, at, false);
  if (exact.object()) return { reader: exact, reached: exact.at };
  const repairing = new RecordReader(text, at, true);
  if (repairing.object()) return { reader: repairing, reached: repairing.at };
  const cutOff = exact.at >= text.length && exact.record.size > 1;
  return { reader: cutOff ? exact : undefined, reached: Math.max(exact.at, repairing.at) };
}

const BLANK = /(?:\s+|\/\/.*|\/\*[^*]*\*\/)*/y;
const KEY = /["'“]?([\w-][\w -]{0,40})["'”]?\s*:/y;
const BARE_VALUE = /[^\s,{}[\]"'][^,{}[\]"\n]*?(?=[,{}[\]"\n]|\s\/[/*]|$)/y;
const AFTER_VALUE = /\s*(?:[,\n]\s*["'“][\w -]+["'”]\s*:|(?:,\s*)?\}\s*(?:(?:,\s*)?(?:[{\]]|$)|```))/y;
const ANOTHER_KEY = /[{,]\s*"\w+"\s*:/y;
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "“": "”", "`": "`" };
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f" };
const DEEPEST = 3;

class RecordReader {
  readonly record: LooseRecord = new Map();

  constructor(
    private readonly text: string,
    public at: number,
    /** A quotation mark ends a string only where a key or the object's end follows it. */
    private readonly repairs: boolean,
  ) {}

  object(depth = 0): boolean {
    if (depth > DEEPEST || !this.skip("{")) return false;
    while (!this.skip("}")) {
      const key = this.take(KEY)?.[1]?.toLowerCase().replace(/[ _-]/g, "");
      if (key === undefined) return false;
      if (this.next() === "{") {
        if (!this.object(depth + 1)) return false;
      } else {
        const value = this.next() === "[" ? this.list() : this.scalar(this.repairs);
        if (value === undefined) return false;
        if (depth === 0 || !this.record.has(key)) this.record.set(key, value);
      }
      this.skip(",");
    }
    return true;
  }

  private list(): string[] | undefined {
    const items: string[] = [];
    for (this.skip("["); !this.skip("]"); this.skip(",")) {
      const item = this.scalar(false);
      if (item === undefined) return undefined;
      items.push(item ?? "");
    }
    return items;
  }

  private scalar(repairs: boolean): string | null | undefined {
    const closer = CLOSERS[this.next()];
    if (closer) return this.string(closer, repairs);
    const word = this.take(BARE_VALUE)?.[0].trim();
    return word === "null" || word === "None" ? null : word;
  }

  private string(closer: string, repairs: boolean): string | undefined {
    let value = "";
    for (this.at++; this.at < this.text.length; ) {
      if (repairs && this.sees(ANOTHER_KEY)) return undefined;
      const char = this.text.charAt(this.at++);
      if (char === closer && (!repairs || this.sees(AFTER_VALUE))) return value;
      value += char === "\\" ? this.escaped() : char;
    }
    return undefined;
  }

  /** An escape that JSON does not have, as in a quoted `\d+`, stays as it was written. */
  private escaped(): string {
    const code = this.take(/u([\da-f]{4})/iy)?.[1];
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    const char = this.take(/["'\\/ntrbf]/y)?.[0];
    return char === undefined ? "\\" : (ESCAPES[char] ?? char);
  }

  private next(): string {
    this.take(BLANK);
    return this.text.charAt(this.at);
  }

  private skip(char: string): boolean {
    const found = this.next() === char;
    if (found) this.at++;
    return found;
  }

  private sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.text);
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }
}

// Finds quoted code among a file's lines. Layout and escapes may differ; the code may not.

import { oncePerObject } from "../platform/memo.ts";
import { type HunkLine, withoutSpace } from "../repo/brief.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";

export interface QuoteMatch {
  /** The run of lines that was searched. */
  among: HunkLine[];
  /** The lines that the quote touches. */
  lines: HunkLine[];
  /** The one that the finding is placed on. */
  anchor: HunkLine;
}

/** Anything shorter is somewhere in every file, so it must be the whole of the stated line. */
const SHORTEST_QUOTE = 4;
/** A stated line this close to a match is taken to mean it. */
const SLIP = 2;
const ELLIPSIS = /(?:(?:\/\/|#)[ \t]*)?(?:\.{3}|…)/;
const LONGEST_ELISION = 2000;

/**
 * `views` are runs of consecutive lines, the likeliest first. Of several matches the one at the stated line wins,
 * then one on a changed line, then the nearest.
 */
export function findQuote(views: HunkLine[][], quote: string, stated: number | null): QuoteMatch | undefined {
  const distance = ({ anchor }: QuoteMatch): number => (stated === null ? 0 : Math.abs(anchor.line - stated));
  const rank = (match: QuoteMatch): number => {
    if (stated !== null && distance(match) <= SLIP) return 0;
    const isChanged = match.lines.some(({ kind }) => kind !== "context");
    if (!isChanged) return 3;
    return match.anchor.kind === "removed" ? 2 : 1;
  };
  const written = spellings(withoutTagNumbers(quote));
  const attempts = [withoutSpace, decoded].flatMap((form) => written.map((spelling) => ({ spelling, form })));
  for (const { spelling, form } of attempts) {
    const pieces = spelling.map(form);
    if (!pieces[0]) continue;
    const isSlight = pieces.join("").length < SHORTEST_QUOTE || !/[\p{L}\p{N}]/u.test(pieces.join(""));
    const [best] = views
      .flatMap((view) => matchesIn(view, form, pieces, stated))
      .filter(({ anchor }) => !isSlight || (anchor.line === stated && form(anchor.text) === pieces[0]))
      .sort((a, b) => rank(a) - rank(b) || distance(a) - distance(b));
    if (best) return best;
  }
  return undefined;
}

/** What the model may have meant, most literal first. Each is a list of pieces with code left out between them. */
function spellings(quote: string): string[][] {
  const unfenced = quote.trim().replace(/^(`{1,3})(?:\w*\n)?(.*)\1$/s, "$2");
  const unnumbered = unfenced.replace(/^[+\- ]?[ \t]*\d+[ \t]*[|:]/gm, "");
  const unsigned = unnumbered.replace(/^[ \t]*[+-]/gm, "");
  // A model that copies `"\n"` into JSON without doubling the backslash sends a line break, and the reverse.
  const texts = [quote, unnumbered, unsigned, quote.replaceAll("\n", "\\n"), unnumbered.replaceAll("\\n", "\n")];
  const whole = [...new Set([...new Set(texts)].map(withoutSpace))].filter(Boolean).map((text) => [text]);
  const elided = [unnumbered, unsigned]
    .filter((text) => ELLIPSIS.test(text))
    .map((text) => text.split(ELLIPSIS).map(withoutSpace).filter(Boolean));
  return [...whole, ...elided.filter((pieces) => (pieces[0]?.length ?? 0) >= SHORTEST_QUOTE)];
}

const ENTITIES: Record<string, string> = { quot: '"', apos: "'", lt: "<", gt: ">", amp: "&" };

/** Code without the escapes of the string, attribute or address that holds it, which models undo as they quote. */
function decoded(text: string): string {
  const character = (digits: string, base: number): string => String.fromCharCode(Number.parseInt(digits, base));
  return withoutSpace(
    text
      .replace(/(?:\\u|&#x)([\da-f]{4});?|(?:\\x|&#x|%)([\da-f]{2});?/gi, (_, long, short) =>
        character(long ?? short, 16),
      )
      .replace(/&#(\d{1,5});/g, (_, digits: string) => character(digits, 10))
      .replace(/&(quot|apos|lt|gt|amp);/g, (_, name: string) => ENTITIES[name] ?? "")
      .replace(/\\[nrt]?/g, "")
      // SQL, YAML and CSV double a quotation mark to escape it, and Makefiles a dollar sign.
      .replace(/["'“”‘’]+/g, '"')
      .replace(/\$+/g, "$"),
  );
}

type Form = (text: string) => string;

function matchesIn(view: HunkLine[], form: Form, [head = "", ...rest]: string[], stated: number | null): QuoteMatch[] {
  const { code, ends } = packed(view, form);
  const matches: QuoteMatch[] = [];
  let first = 0;
  for (let start = code.indexOf(head); start >= 0; start = code.indexOf(head, ends[first])) {
    first = lineAt(ends, start);
    const end = endOf(code, rest, start + head.length);
    if (end === undefined) continue;
    let last = first;
    while ((ends[last] ?? end) < end) last++;
    const lines = view.slice(first, last + 1);
    const anchor = lines.find(({ line, text }) => line === stated && text.trim() !== "") ?? lines[0];
    if (anchor) matches.push({ among: view, lines, anchor });
  }
  return matches;
}

/** The first line that ends after `offset`. */
function lineAt(ends: number[], offset: number): number {
  let low = 0;
  let high = ends.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ends[middle] ?? 0) <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Where the last piece ends, if each follows soon after the one before. */
function endOf(code: string, pieces: string[], from: number): number | undefined {
  let end = from;
  for (const piece of pieces) {
    const gap = code.slice(end, end + LONGEST_ELISION + piece.length).indexOf(piece);
    if (gap < 0) return undefined;
    end += gap + piece.length;
  }
  return end;
}

/** Lines in one form, joined, and where each ends in that. */
interface Packed {
  code: string;
  ends: number[];
}

/** A cache, since a file is searched for many quotes. */
const packingsOf = oncePerObject((_: HunkLine[]) => new Map<Form, Packed>());

function packed(view: HunkLine[], form: Form): Packed {
  const forms = packingsOf(view);
  let packing = forms.get(form);
  if (!packing) {
    const texts = view.map(({ text }) => form(withoutTagNumbers(text)));
    let end = 0;
    const ends = texts.map((text) => {
      end += text.length;
      return end;
    });
    packing = { code: texts.join(""), ends };
    forms.set(form, packing);
  }
  return packing;
}

const EXCERPT_LINES = 20;
/** Past this a line is minified or data, and showing all of it would bury the finding. */
const LONGEST_LINE = 400;
const SIGNS = { added: "+", removed: "-", context: " " };

/** The lines as the file has them, unless one is too long to show. */
export function quotedLines({ lines }: QuoteMatch): string | undefined {
  return lines.every(isShort) ? lines.map(({ text }) => text).join("\n") : undefined;
}

export function isShort({ text }: { text: string }): boolean {
  return text.length <= LONGEST_LINE;
}

/** The numbered code around a quote. */
export function excerptOf({ among, anchor }: QuoteMatch): string {
  const at = among.indexOf(anchor);
  return among
    .slice(Math.max(0, at - EXCERPT_LINES), at + EXCERPT_LINES + 1)
    .map((each) => {
      const text = isShort(each) ? each.text : `${each.text.slice(0, LONGEST_LINE)} [line cut]`;
      return `${SIGNS[each.kind]}${each.line}| ${text}`;
    })
    .join("\n");
}

// Where the functions and other definitions of a file start and end. It reads indents and brackets, and parses no
// language. `git grep -W` would take a method's whole class for its function, and would read the text unmasked.

/** Indexes of lines, both included. */
export interface Span {
  first: number;
  last: number;
}

/** Past this a line is data, and the patterns would be slow on it. */
const LONGEST_LINE = 200;

export const codeOf = (line = ""): string => line.trim().slice(0, LONGEST_LINE);
/** -1 for a blank line. */
const indentOf = (line = ""): number => line.search(/\S/);

/** As `git grep -p` takes it, less labels. */
const TOP_LEVEL = /^(?!\w+:\s*$)[A-Za-z_$]/;
const DECLARED = /^(?:[\w()]+ ){0,4}(?:def|fn|func|fun|function|sub)\b/;
const METHOD =
  /^(?!(?:if|else|for|foreach|while|switch|catch|with|using|return|await|match|go|defer)\b)[\w<>[\],?#*&: ]+\(.*\)[^=]*\{$/;

function opensFunction(line = ""): boolean {
  const code = codeOf(line);
  return indentOf(line) === 0 ? TOP_LEVEL.test(code) : DECLARED.test(code) || METHOD.test(code);
}

/** The first line of the function that line `inside` is in, or else of what holds it at the top level. */
export function enclosingFunction(lines: string[], inside: number, reach = Infinity): number | undefined {
  let depth = indentOf(lines[inside]);
  for (let at = inside - 1; at >= Math.max(0, inside - reach) && depth > 0; at--) {
    const indent = indentOf(lines[at]);
    if (indent === -1 || indent >= depth) continue;
    if (opensFunction(lines[at])) return at;
    // The rest of a signature, a brace, a label or a directive opens no block of its own.
    if (indent > 0 && /^\w/.test(codeOf(lines[at]))) depth = indent;
  }
  return undefined;
}

/**
 * The function that a line opens, closes, lies in or leads into, with the comment above it. Its start is looked for up
 * to `reach` lines above, so that a long file of data is not walked once for each of its lines.
 */
export function functionAround(lines: string[], line: number, reach = Infinity): Span | undefined {
  for (const inside of [nearestCode(lines, line, -1), nearestCode(lines, line, 1)]) {
    const opens = opensFunction(lines[inside]) && lastLineOfBlock(lines, inside) > inside;
    const start = opens ? inside : enclosingFunction(lines, inside, reach);
    const span = start === undefined ? undefined : blockAt(lines, start);
    if (span && span.first - 1 <= line && line <= span.last) return span;
  }
  return undefined;
}

const FURTHEST_CODE = 50;

/** A blank line, a comment, a bracket or a directive has no telling indent, so the code above or below stands for it. */
export function nearestCode(lines: string[], line: number, step: 1 | -1): number {
  for (let at = line; Math.abs(at - line) < FURTHEST_CODE; at += step) {
    if (/^\s*\w/.test(lines[at] ?? "")) return at;
  }
  return line;
}

/** A comment, a decorator, an attribute, or a type on a line of its own, as in C. */
const LEAD_IN = /^(?:\/[/*]|\*|#(?:\s|\[|$)|@|--|(?:static|template)\b[^;=]*$)/;
/** A longer comment is a licence or a manual. */
const LONGEST_LEAD_IN = 12;

function blockAt(lines: string[], start: number): Span {
  let first = start;
  while (first > 0 && start - first < LONGEST_LEAD_IN && LEAD_IN.test(codeOf(lines[first - 1]))) first--;
  return { first, last: lastLineOfBlock(lines, start) };
}

const CLOSES = /^(?:[)\]}]|end\b)/;
const OPENS = /(?:[{([:]|=>)\s*(?:(?:\/\/|\/\*|#).*)?$/;
/** These may stand at the margin in the middle of a block: a comment, a directive, a label, or more of a signature. */
const ASIDE = /^(?:#|\/[/*]|\{|where\b|rescue\b|ensure\b|\w+:$)/;

function lastLineOfBlock(lines: string[], start: number): number {
  const depth = indentOf(lines[start]);
  let last = start;
  let isInString = togglesString(lines[start]);
  for (let at = start + 1; at < lines.length; at++) {
    const indent = indentOf(lines[at]);
    const code = codeOf(lines[at]);
    if (indent > depth || isInString || lines[at - 1]?.endsWith("\\")) {
      last = at;
      if (togglesString(lines[at])) isInString = !isInString;
    } else if (indent === depth && CLOSES.test(code)) {
      last = at;
      const goesOn = OPENS.test(code) || /^(?:\{|where\b)/.test(codeOf(lines[at + 1]));
      if (!goesOn) break;
    } else if (indent !== -1 && !ASIDE.test(code)) {
      break;
    }
  }
  return last;
}

/** Whether a string of several lines starts or ends here. Its lines may have any indent. */
function togglesString(line = ""): boolean {
  if (/^(?:#|\/[/*]|\*)/.test(codeOf(line))) return false;
  return (line.match(/"""|'''|(?<!["'\\])`|`(?!["'])/g)?.length ?? 0) % 2 === 1;
}

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Matches `name` where it is not part of a longer name. */
export function wordPattern(name: string): RegExp {
  return new RegExp(String.raw`(?<![\w$])${escaped(name)}(?![\w$])`);
}

/** The patterns of a line that defines `name`. They see it with its indent. */
function definitionPatterns(name: string): RegExp[] {
  const word = String.raw`${escaped(name)}(?![\w$])`;
  const modifiers = String.raw`^\s*(?:[\w()"]+ ){0,4}`;
  const notStatement = String.raw`(?!(?:if|else|for|while|switch|return|await|match|import|from|use|go|defer)\b)`;
  return [
    // After a keyword, and after the receiver of a Go method.
    String.raw`${modifiers}(?:def|fn|func|fun|function\*?|sub|class|interface|trait|type|module|macro_rules!) (?:\([^)]*\) |self\.)?${word}`,
    String.raw`^\s*#\s*define\s+${word}`,
    // In C these keywords also stand before each use.
    String.raw`${modifiers}(?:struct|enum|union) ${word}\s*(?:[{<(:]|$)`,
    // A function, a variable or a type of the top level, after its type or its keywords.
    String.raw`^${notStatement}(?:[\w<>:,[\]]+[ *&]+)+(?:\w+::)*${word}\s*(?:[([;]|=(?!=)|:(?!:)|[\w.*[\]]+ =)`,
    String.raw`^(?:[\w$]+\.)*${word}\s*(?:=(?!=)|:.*=|\((?:.*\) *\{$|[^;]*,$))`,
    // A method, or a function that is kept in a variable.
    String.raw`^\s+${notStatement}(?:[\w<>[\],?*&]+ )*${word}\([^()]*\)[^=()]*\{$`,
    String.raw`^\s+(?:\w+ )*${word} ?:?= (?:async )?(?:func(?:tion)?\b|.*=> \{$)`,
  ].map((pattern) => new RegExp(pattern));
}

/** The definitions of `name` in a file, each with the comment above it. A prototype counts as one. */
export function definitionsOf(name: string, lines: string[]): Span[] {
  const patterns = definitionPatterns(name);
  const closesTypedef = new RegExp(String.raw`^\} *${escaped(name)};`);
  const spans: Span[] = [];
  for (const [at, whole] of lines.entries()) {
    if (!whole.includes(name) || at <= (spans.at(-1)?.last ?? -1)) continue;
    const line = whole.slice(0, LONGEST_LINE).trimEnd();
    const standsAboveBrace = line.startsWith(`${name}(`) && lines[at + 1]?.startsWith("{");
    if (standsAboveBrace || patterns.some((pattern) => pattern.test(line))) spans.push(blockAt(lines, at));
    const typedef = closesTypedef.test(line) ? functionAround(lines, at) : undefined;
    if (typedef) spans.push(typedef);
  }
  return spans;
}

/** In order, with those that overlap or touch made one. */
export function joinSpans(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const { first, last } of [...spans].sort((a, b) => a.first - b.first)) {
    const previous = joined.at(-1);
    if (previous && first <= previous.last + 1) previous.last = Math.max(previous.last, last);
    else joined.push({ first, last });
  }
  return joined;
}

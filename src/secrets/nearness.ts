// A random-looking literal close to a telling name. No syntax is parsed, so the rule holds in all of them.

import { matchesIn, type SecretSpan } from "./shapes.ts";
import { isTelling, looksLikePassword, looksRandom, type Meaning, meaningOf, tellingNamesIn } from "./words.ts";

/** `named`: only syntax stands between a secret's name and the literal. `near`: there is such a name, or a hint. */
type Nearness = "named" | "near" | undefined;

interface Literal {
  start: number;
  value: string;
}

/** How far a name is looked for. These bounds keep the search linear. A hunk has 15 lines of context. */
const REACH = { characters: 800, lines: 12, charactersInLine: 120, namesInLine: 8 };
const SHORTEST_TO_BLOCK = 12;
const SHORTEST_IF_ONLY_NEAR = 14;

const quoted = (quote: string): RegExp =>
  new RegExp(
    String.raw`(?:^|[\s=:(,[{>]|\b[A-Za-z]{1,2}|@|""|"(?=\\))\\?${quote}([^\s${quote}]{7,}[^\s${quote}\\])(?=\\?${quote})`,
    "g",
  );

/** Where a literal can stand. It is the last group, and the match ends with it. */
const DELIMITED = [quoted('"'), quoted("'"), quoted("`"), /(?:CDATA\[|>)([^\s<>[\]]{8,})(?=\]\]>|<\/)/g];
const BARE = [
  /\s(?![\w.-]{3,100}[=:])([^\s"'`<>]{8,})/g,
  /(?:pass|pwd|secret|token|key|auth)\w{0,12}(?::[-=]|[=:])(?!\$\{)([^\s"'`<>]{8,})/gi,
  /(\w[\w+/.~-]{8,}[\w+/-]={0,2})/g,
];

/** What follows a bare value without a space: the next setting, or punctuation. */
const AFTER_BARE = /[;&,][A-Za-z][\w.-]{2,32}=|[,;.)}\]\\]{1,4}$/;
/** A call, an index, a member or a variable. */
const EXPRESSION =
  /^(?:\*?\))?[\w$%&*!@.:-]*[([{]|^[$&*@!]+[A-Za-z_]+[\w.]{0,3}$|^(?:self|this)\.|^(?:[A-Za-z_]{2,16}\.){1,4}[A-Za-z_]{2,16}$/;
/** A URL, a path, a template, or the code between two strings. */
const NO_LITERAL = /:\/\/|^[.~]{0,2}\/.*\.\w{1,4}$|[$#{]\{|\{[\w.]{3,}\}|^([+.,]) ?[\w$]+[.([].*\1$/;
const NAME = /[A-Za-z_][\w.-]*/g;
/** A hunk can start between a name and its value. */
const CUT_OFF_VALUE = /^\s+"?value"?:/;
/** In a diff that was pasted into a task, these would hide the indentation. */
const DIFF_MARK = /^(?:\+|-(?! \S))/gm;
const TEST_FILE = /(?:^|[/._-])(?:tests?|specs?|fixtures?|mocks?|testdata)[/._-]|Tests?\.\w+$/;

/** `path` tells whether the text is a test, where most such literals are made up. */
export function findNearNames(text: string, path = ""): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const mayBlock = !TEST_FILE.test(path);
  for (const { start, value } of literalsInReach(text)) {
    const end = start + value.length;
    const isRandom = looksRandom(value);
    // Unquoted, a word such as `password2` is as likely to be a variable.
    if (!isRandom && !(/["'<]/.test(text.charAt(end)) && looksLikePassword(value))) continue;
    const lines = text
      .slice(Math.max(0, start - REACH.characters), start)
      .replace(DIFF_MARK, " ")
      .split(/\r?\n/);
    if (NO_LITERAL.test(value.slice(0, 200)) || isPartOfAddress(lines.at(-1) ?? "", value)) continue;
    const nearness = nearnessOf(lines.slice(-REACH.lines - 1), text.slice(end, end + REACH.charactersInLine));
    const isSecret = isRandom
      ? nearness === "named" || (nearness === "near" && value.length >= SHORTEST_IF_ONLY_NEAR)
      : nearness === "named" && /passw|pwd|identified/i.test(lines.slice(-2).join(""));
    // Links that are made to be shared carry such tokens too.
    const isInLink = /:\/\/\S*[?&][\w.-]+=$/.test(lines.at(-1)?.slice(-2 * REACH.charactersInLine) ?? "");
    const certain = mayBlock && !isInLink && isRandom && nearness === "named" && value.length >= SHORTEST_TO_BLOCK;
    if (isSecret) spans.push({ start, end, rule: "credential", certain });
  }
  return spans;
}

/** Only the stretches around telling names are searched. No literal holds a space, so they are cut at spaces. */
function* literalsInReach(text: string): Generator<Literal> {
  let done = 0;
  for (const name of [...(CUT_OFF_VALUE.test(text) ? [0] : []), ...tellingNamesIn(text)]) {
    let from = Math.max(done, name - REACH.charactersInLine);
    let to = Math.min(text.length, name + REACH.characters);
    if (to <= done) continue;
    while (from > done && text.charAt(from) > " ") from--;
    while (text.charAt(to) > " ") to++;
    for (const { start, value } of literalsOf(text.slice(from, to))) yield { start: from + start, value };
    done = to;
  }
}

function* literalsOf(text: string): Generator<Literal> {
  for (const pattern of DELIMITED) {
    for (const { 0: whole, 1: value = "", index } of matchesIn(text, pattern)) {
      yield { start: index + whole.length - value.length, value };
    }
  }
  for (const pattern of BARE) {
    for (const { 0: whole, 1: word = "", index } of matchesIn(text, pattern)) {
      const end = index + whole.length;
      const [value = ""] = word.split(AFTER_BARE, 1);
      const next = value === word ? text.charAt(end) : "";
      if (!EXPRESSION.test(value + next)) yield { start: end - word.length, value };
    }
  }
}

/** A URL's host or path, or a version as in `action@3f2a…`. One value of a query is not. */
function isPartOfAddress(before: string, value: string): boolean {
  const word =
    before
      .slice(-REACH.charactersInLine)
      .split(/[\s"'`<>]/)
      .at(-1) ?? "";
  if (/[?&#][\w.-]+=$/.test(word)) return /[&#]/.test(value);
  return /[\w}]@$/.test(word) || (word.includes("://") && !/;[\w.-]+=$/.test(word));
}

/** `lines` end where the literal starts. */
function nearnessOf(lines: string[], after: string): Nearness {
  const own = lines.at(-1) ?? "";
  const meanings = meaningsIn(own);
  const label = meanings.find((meaning) => meaning !== "filler");
  if (label === "secret") return "named";
  // After a comma, the name may be that of the argument before.
  if (label === "public" && !/,\s*["'`]?$/.test(own.slice(-20))) return undefined;
  if (meanings.some(isTelling)) return "near";
  return nearnessAcrossLines(lines, after, meanings) ?? (isUnderName(lines, label) ? "near" : undefined);
}

/** `meanings` are those of the literal's own line, where none is telling. */
function nearnessAcrossLines(lines: string[], after: string, meanings: Meaning[]): Nearness {
  const own = lines.at(-1) ?? "";
  const label = meanings.find((meaning) => meaning !== "filler");
  const [restOfLine = "", nextLine = ""] = after.replace(DIFF_MARK, " ").split("\n");
  const { siblings, parent = "" } = linesAround(lines);
  // YAML's `value: |` hands its place to the line below.
  if (!label && /\bvalue: [|>][-+]?$/.test(parent))
    return nearnessOf(lines.slice(0, lines.lastIndexOf(parent) + 1), "");
  if (label) {
    // What follows `other: value` is the next setting, unless it is a comment.
    const isAssigned = meanings[0] !== "filler" && /\w["']? ?[=:] ?["']?$/.test(own.slice(-8));
    const following = isAssigned ? (restOfLine.match(/\s(?:#|\/\/).*/)?.[0] ?? "") : restOfLine;
    const isInSecret = lines.some((line) => line.trim() === "kind: Secret");
    return isInSecret || lastMeaningIn(parent) === "secret" || meaningsIn(following).includes("secret")
      ? "near"
      : undefined;
  }

  // The line has no name of its own: it is the `value` of a pair, or it goes on from the line above.
  const isValueOfPair = meanings.length > 0;
  for (const line of [...siblings, parent]) {
    const meaning = lastMeaningIn(line);
    const isName = isValueOfPair ? line === parent || isNameOfPair(line) : line === lines.at(-2) && LEADS_ON.test(line);
    if (isName && meaning === "secret") return "named";
    if (isName && meaning === "public") return undefined;
    if ((isName || line === parent) && meaningsIn(line).some(isTelling)) return "near";
  }
  const following = isValueOfPair && isNameOfPair(nextLine) && !LIST_ITEM.test(nextLine) ? nextLine : restOfLine;
  const isCutOff = lines.length === 1 && CUT_OFF_VALUE.test(own);
  return isCutOff || meaningsIn(following).includes("secret") ? "near" : undefined;
}

/** Whatever the layout: the line above ends in a secret's name, or the literal's column is headed by one. */
function isUnderName(lines: string[], label?: Meaning): boolean {
  const own = lines.at(-1) ?? "";
  const above = lines.slice(0, -1);
  if (label !== "public" && lastMeaningIn(above.at(-1) ?? "") === "secret") return true;
  const column = cellsOf(own.slice(own.lastIndexOf("(") + 1)).length - 1;
  return above.some((line) => {
    const headings = cellsOf(line.slice(line.indexOf("(") + 1));
    const heading = /^\W{0,4}(\w[\w -]{0,40})["'`]?(?:\)|\s*$)/.exec(headings[column] ?? "")?.[1];
    return headings.length > 1 && heading !== undefined && meaningOf(heading) === "secret";
  });
}

const cellsOf = (row: string): string[] => row.split(/[,;|]|\b\t/);

const LEADS_ON = /[=:(>[|\\,-]\s{0,8}$/;
const LIST_ITEM = /^\s*(?:- |\{)/;

const isNameOfPair = (line: string): boolean => /^\W*\w{0,12}(?:name|key)\b/i.test(line);
const indentOf = (line: string): number => line.search(/\S|$/);
const lastMeaningIn = (line: string) => meaningsIn(line).find((meaning) => meaning !== "filler");

/** From the end of the line backwards. A closing tag only repeats its opening one. */
function meaningsIn(line: string): Meaning[] {
  const names =
    line
      .slice(-REACH.charactersInLine)
      .replace(/<\/[\w:.-]+>/g, " ")
      .match(NAME) ?? [];
  return names.slice(-REACH.namesInLine).reverse().map(meaningOf);
}

/** By indentation: the earlier lines of the last line's block, nearest first, and the line that opens the block. */
function linesAround(lines: string[]): { siblings: string[]; parent?: string } {
  const [own = "", ...above] = [...lines].reverse();
  const isItem = LIST_ITEM.test(own);
  const siblings: string[] = [];
  for (const line of above.filter((each) => each.trim())) {
    const deeper = indentOf(line) - indentOf(own);
    if (deeper < 0 || (deeper === 0 && isItem && !LIST_ITEM.test(line))) return { siblings, parent: line };
    if (deeper === 0 && !isItem) siblings.push(line);
  }
  return { siblings };
}

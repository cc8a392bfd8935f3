// Random-looking literals. A long one is masked wherever it stands; a secret's name before it makes it block.
// No syntax is parsed, so both rules hold in every language.

import { matchesIn, type SecretSpan } from "./shapes.ts";
import {
  isSurelyRandom,
  isTelling,
  looksLikePassword,
  looksRandom,
  type Meaning,
  meaningOf,
  tellingNamesIn,
} from "./words.ts";

interface Literal {
  start: number;
  value: string;
}

/** Hex, base64 in both alphabets, UUIDs, and most vendors' tokens. */
const TOKEN = /[\w+/-]{14,}={0,2}/g;
/** Base64's symbols in a URL. */
const ESCAPED_SYMBOL = /%(?=2[BF]|3D)/gi;
/** A generated password has symbols too, so only quotes, spaces or an assignment show where it ends. */
const WITH_SYMBOLS = [
  // A long one may even hold spaces, as WordPress's salts do.
  /(?<=[=,(:] {0,16}')[^\n'"\\]{48,200}(?=')/g,
  /(?<=["'`])[^\s"'`\\]{14,}(?=\\?["'`])/g,
  /(?<![\w!@#$%^&*+=?~-])[\w!@#$%^&*+=?~-]{14,}/g,
];
/** Between two letters or digits. Around a token it is punctuation or markup. */
const SYMBOL = /[A-Za-z\d][^A-Za-z\d]{0,4}[!@#$%^&*?~][^A-Za-z\d]{0,4}[A-Za-z\d]/;
/** A query, whose values are judged one by one; or percent-encoded text. */
const PART_OF_URL = /[?&][a-z][a-zA-Z_]{0,30}=|(?:%[\dA-Fa-f]{2}[^%]{0,20}){3}/;
const ASSIGNMENT = /^-{0,2}(?:[A-Z][A-Z\d_]{2,40}|[a-z][a-z\d_-]{2,40})=/;
/** A step of a path that is words or a number, as `webhooks`, `sendMessage` and `how-to-2` are. */
const PLAIN_STEP = /^(?:(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15}){0,3}\d{0,2}|[A-Z]{2,8}|\d+)(?:[_-]+|$))*$/;
const LONGEST_PATH = 1000;

export function findRandomLiterals(text: string): SecretSpan[] {
  const literals: Literal[] = [];
  for (const { 0: value, index } of matchesIn(text.replace(ESCAPED_SYMBOL, "+"), TOKEN)) {
    literals.push(withoutPlainSteps({ start: index, value }));
  }
  for (const pattern of WITH_SYMBOLS) {
    for (const { 0: word, index } of matchesIn(text, pattern)) {
      const value = word.replace(ASSIGNMENT, "");
      const opening = value.slice(0, 200);
      if (!SYMBOL.test(opening) || NO_LITERAL.test(opening) || PART_OF_URL.test(opening)) continue;
      literals.push({ start: index + word.length - value.length, value });
    }
  }
  return literals
    .filter(({ value }) => isSurelyRandom(value))
    .map(({ start, value }) => ({ start, end: start + value.length, rule: "random", certain: false }));
}

/** A slash is a digit of base64, and also parts a token from the rest of its URL, which a reviewer needs. */
function withoutPlainSteps(literal: Literal): Literal {
  const { start, value } = literal;
  if (value.length > LONGEST_PATH || /[+=]/.test(value)) return literal;
  const steps = value.split("/");
  const isPlain = (step: string): boolean => PLAIN_STEP.test(step) && !isSurelyRandom(step);
  const first = steps.findIndex((step) => !isPlain(step));
  if (first === -1) return { start, value: "" };
  while (isPlain(steps.at(-1) ?? "")) steps.pop();
  const skipped = steps.slice(0, first).reduce((length, step) => length + step.length + 1, 0);
  return { start: start + skipped, value: steps.slice(first).join("/") };
}

/** `named`: only syntax stands between a secret's name and the literal. `near`: its line has such a name, or a hint. */
type Nearness = "named" | "near" | undefined;

/** How far a name is looked for. These bounds keep the search linear. */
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
  /(\w[\w+/.~%-]{8,}[\w+/-]={0,2})/g,
];

/** What follows a bare value without a space: the next setting, or punctuation. */
const AFTER_BARE = /[;&,][A-Za-z][\w.-]{2,32}=|[,;.)}\]\\]{1,4}$/;
/** A call, an index, a member or a variable. */
const EXPRESSION =
  /^(?:\*?\))?[\w$%&*!@.:-]*[([{]|^[$&*@!]+[A-Za-z_]+[\w.]{0,3}$|^(?:self|this)\.|^(?:[A-Za-z_]{2,16}\.){1,4}[A-Za-z_]{2,16}$/;
/** A URL, a path, a template, or the code between two strings. */
const NO_LITERAL = /:\/\/|^[.~]{0,2}\/.*\.\w{1,4}$|[$#{]\{|\{[\w.]{3,}\}|^([+.,]) ?[\w$]+[.([].*\1$/;
const NAME = /[A-Za-z_][\w.-]*/g;
/** In a diff that was pasted into a task, these would hide the indentation. */
const DIFF_MARK = /^(?:\+|-(?! \S))/gm;
const TEST_FILE = /(?:^|[/._-])(?:tests?|specs?|fixtures?|mocks?|testdata)[/._-]|Tests?\.\w+$/;

/**
 * The literals that have a secret's name. These may be short, or made up by a person.
 * `path` tells whether the text is a test, where most of them are no secrets.
 */
export function findNamedLiterals(text: string, path = ""): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const mayBlock = !TEST_FILE.test(path);
  for (const { start, value } of literalsInReach(text)) {
    const end = start + value.length;
    const isRandom = looksRandom(value);
    // Unquoted, a word such as `password2` is as likely to be a variable.
    if (!isRandom && !(/["'<]/.test(text.charAt(end)) && looksLikePassword(value))) continue;
    const above = text.slice(Math.max(0, start - REACH.characters), start);
    const lines = above.replace(DIFF_MARK, " ").split(/\r?\n/);
    const own = lines.at(-1) ?? "";
    if (NO_LITERAL.test(value.slice(0, 200)) || isPartOfAddress(own, value)) continue;
    const nearness = nearnessOf(lines.slice(-REACH.lines - 1));
    const isSecret = isRandom
      ? nearness === "named" || (nearness === "near" && value.length >= SHORTEST_IF_ONLY_NEAR)
      : nearness === "named" && /passw|pwd|identified/i.test(lines.slice(-2).join(""));
    // Links that are made to be shared carry such tokens too.
    const isInLink = /:\/\/\S*[?&][\w.-]+=$/.test(own.slice(-2 * REACH.charactersInLine));
    const certain = mayBlock && !isInLink && isRandom && nearness === "named" && value.length >= SHORTEST_TO_BLOCK;
    if (isSecret) spans.push({ start, end, rule: "credential", certain });
  }
  return spans;
}

/** Only the stretches around telling names are searched. No literal holds a space, so they are cut at spaces. */
function* literalsInReach(text: string): Generator<Literal> {
  let done = 0;
  for (const name of tellingNamesIn(text)) {
    let from = Math.max(done, name);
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
  const words = before.slice(-REACH.charactersInLine).split(/[\s"'`<>]/);
  const word = words.at(-1) ?? "";
  if (/[?&#][\w.-]+=$/.test(word)) return /[&#]/.test(value);
  return /[\w}]@$/.test(word) || (word.includes("://") && !/;[\w.-]+=$/.test(word));
}

/** `lines` end where the literal starts. */
function nearnessOf(lines: string[]): Nearness {
  const own = lines.at(-1) ?? "";
  const meanings = meaningsIn(own);
  const label = meanings.find((meaning) => meaning !== "filler");
  if (label === "secret") return "named";
  // After a comma, the name may be that of the argument before.
  if (label === "public" && !/,\s*["'`]?$/.test(own.slice(-20))) return undefined;
  if (meanings.some(isTelling)) return "near";
  return !label && isNamedAbove(lines, meanings.length > 0) ? "named" : undefined;
}

const LEADS_ON = /[=:(>[|\\,-]\s{0,8}$/;
const LIST_ITEM = /^\s*(?:- |\{)/;
const NAME_OF_PAIR = /^\W*\w{0,12}(?:name|key)\b/i;

/** For a line with no name of its own: it is the `value` of a pair, or it goes on from the line above. */
function isNamedAbove(lines: string[], isValueOfPair: boolean): boolean {
  const { siblings, parent = "" } = linesAround(lines);
  // YAML's `value: |` hands its place to the line below.
  if (/\bvalue: [|>][-+]?$/.test(parent)) return nearnessOf(lines.slice(0, lines.lastIndexOf(parent) + 1)) === "named";
  const candidates = isValueOfPair
    ? [...siblings.filter((line) => NAME_OF_PAIR.test(line)), parent]
    : [...siblings, parent].filter((line) => line === lines.at(-2) && LEADS_ON.test(line));
  const labels = candidates.map((line) => meaningsIn(line).find((meaning) => meaning !== "filler"));
  return labels.find((label) => label === "secret" || label === "public") === "secret";
}

/** From the end of the line backwards. A closing tag only repeats its opening one. */
function meaningsIn(line: string): Meaning[] {
  const ending = line.slice(-REACH.charactersInLine).replace(/<\/[\w:.-]+>/g, " ");
  const names = ending.match(NAME) ?? [];
  return names.slice(-REACH.namesInLine).reverse().map(meaningOf);
}

const indentOf = (line: string): number => line.search(/\S|$/);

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

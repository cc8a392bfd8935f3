// Literals after a secret's name. A random one blocks, and a quoted one is masked even if it is a plain word.
// No syntax is parsed, so the rule holds in every programming language.

import { isInTellingName, isTelling, type Meaning, meaningOf } from "./names.ts";
import { canBePassword, EXPRESSION, isLongAndAssigned, PASS_AS_VERB } from "./passwords.ts";
import { looksRandom, NO_LITERAL } from "./randomness.ts";
import { isTestFile } from "./secret-files.ts";
import { matchesIn, type SecretSpan } from "./spans.ts";

/** How far a name is looked for. These bounds keep the search linear. */
const REACH = { characters: 400, lines: 4, charactersInLine: 120, namesInLine: 8 };
const SHORTEST = { toBlock: 12, ifOnlyNear: 14 };

/** A literal with the mark that opens it. */
const DELIMITED = /["'`][^\n"'`\\]{4,}(?=\\?["'`])|>[^\n<>]{4,}(?=<\/)|\[[^\s"'[\]]{4,}(?=\]\])/g;
const BARE = [
  /(?:\s(?![\w.-]{3,100}[=:])|(?:pass|pwd|secret|token|key|auth)\w{0,12}(?::[-=]|[=:])(?!\$\{))([^\s"'`<>]{10,})/gi,
  /(\w[\w+/.~%-]{8,}[\w+/-]={0,2})/g,
];
/** What follows a bare value without a space: the next setting, or punctuation. */
const AFTER_BARE = /[;&,][A-Za-z][\w.-]{2,32}=|[,;.)}\]\\]{1,4}$/;
const NAME = /[A-Za-z_][\w.-]*/g;
/** Links that are made to be shared carry tokens too. Only these names say that a link holds a credential. */
const CREDENTIAL_IN_LINK =
  /(?:[?&](?:access|id|auth|api|private|refresh)?[_-]?token|api[_-]?key|secret|passw(?:or)?d)=$/i;

/** A quick test that spares most literals the search for their name. */
const SECRET_WORD = /pass|pw|psk|secret|token|[\w-]key|cred|auth|identified/i;
/** What leads up to a string that names something: an item of a list outside a call, an index, or a member of a result. */
const BEFORE_NAME =
  /(?:^|[[{]|\W\()[^()]*(?<!-[\w-]{1,40}["']),\s*["'`]$|[\w\])]\[["'`]$|\)\.get\w*\(["'`]$|[a-z]{3}["']$/;

export function findNamedLiterals(text: string, path: string, names: RegExpExecArray[]): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { start, value, isDelimited } of literalsInReach(text, names)) {
    const end = start + value.length;
    const isRandom = looksRandom(value) && !/\s/.test(value) && !NO_LITERAL.test(value.slice(0, 200));
    const above = text.slice(Math.max(0, start - REACH.characters), start);
    const near = above.slice(-REACH.charactersInLine);
    const isChosen = isDelimited && value.length < 200 && SECRET_WORD.test(near) && canBePassword(value, near);
    if (!isRandom && !isChosen) continue;
    const lines = above.split(/\r?\n/);
    const own = (lines.at(-1) ?? "").slice(-2 * REACH.charactersInLine);
    const nearness = nearnessOf(lines.slice(-REACH.lines - 1));
    const word = own.split(/[\s"'`<>]/).at(-1) ?? "";
    if (!nearness || isPartOfAddress(word, value)) continue;

    const isNamed = nearness === "named";
    if (isRandom && !isNamed && value.length < SHORTEST.ifOnlyNear) continue;
    const isName = BEFORE_NAME.test(own.trim().length > 1 ? own : near) || /^["']:/.test(text.slice(end, end + 2));
    if (!isRandom && (!isNamed || isName || PASS_AS_VERB.test(own))) continue;
    // Most of a test's literals are made up.
    const mayBlock = word.includes("://") ? CREDENTIAL_IN_LINK.test(word) : !isTestFile(path);
    const certain = (isRandom && mayBlock && value.length >= SHORTEST.toBlock) || isLongAndAssigned(value, near);
    spans.push({ start, end, rule: "credential", certain: isNamed && certain });
  }
  return spans;
}

/** Only the stretches around telling names are searched. They are cut at spaces, so that no token is cut in two. */
function* literalsInReach(text: string, names: RegExpExecArray[]): Generator<Literal> {
  let done = 0;
  for (const name of names) {
    let from = Math.max(done, name.index);
    let to = Math.min(text.length, name.index + REACH.characters);
    if (to <= done || !isInTellingName(name)) continue;
    while (from > done && text.charAt(from) > " ") from--;
    while (text.charAt(to) > " ") to++;
    for (const literal of literalsOf(text.slice(from, to))) yield { ...literal, start: from + literal.start };
    done = to;
  }
}

interface Literal {
  start: number;
  value: string;
  isDelimited: boolean;
}

function* literalsOf(text: string): Generator<Literal> {
  for (const { 0: whole, index } of matchesIn(text, DELIMITED))
    yield { start: index + 1, value: whole.slice(1), isDelimited: true };
  for (const pattern of BARE) {
    for (const { 0: whole, 1: word = "", index } of matchesIn(text, pattern)) {
      const end = index + whole.length;
      const [value = ""] = word.split(AFTER_BARE, 1);
      const next = value === word ? text.charAt(end) : "";
      if (!EXPRESSION.test(value + next)) yield { start: end - word.length, value, isDelimited: false };
    }
  }
}

/** A URL's host or path, or a version as in `action@3f2a…`. One value of a query is not. `word` leads up to it. */
function isPartOfAddress(word: string, value: string): boolean {
  if (/[?&#][\w.-]+=$/.test(word)) return /[&#]/.test(value);
  return /[\w}]@$/.test(word) || (word.includes("://") && !/;[\w.-]+=$/.test(word));
}

/**
 * `named`: only syntax stands between a secret's name and the literal. `near`: its line has such a name, or a hint.
 * `lines` end where the literal starts.
 */
function nearnessOf(lines: string[]): "named" | "near" | undefined {
  const own = lines.at(-1) ?? "";
  const meanings = meaningsIn(own);
  const label = meanings.find((meaning) => meaning !== "filler");
  if (label === "secret") return "named";
  // After a comma, the name may be that of the argument before.
  if (label === "public" && !/,\s*["'`]?$/.test(own.slice(-20))) return undefined;
  if (meanings.some(isTelling)) return "near";
  return !label && isNamedAbove(lines.slice(0, -1), meanings.length > 0) ? "named" : undefined;
}

const LEADS_ON = /[=:({>[|\\,-]\s{0,8}$/;
const NAME_OF_PAIR = /^\W*[\w:]{0,12}(?:name|key)\b/i;

/** For a line with no name of its own: it goes on from the line above, or is the `value` of a pair. */
function isNamedAbove(above: string[], isValueOfPair: boolean): boolean {
  const last = above.at(-1) ?? "";
  const nameOfPair = above.filter((line) => NAME_OF_PAIR.test(line) || /[:{]$/.test(line)).at(-1);
  const hasPair = isValueOfPair || /value: [|>]/.test(last);
  const line = (hasPair && nameOfPair) || (LEADS_ON.test(last) ? last : "");
  return meaningsIn(line).find((meaning) => meaning !== "filler") === "secret";
}

/** From the end of the line backwards. A closing tag only repeats its opening one. */
function meaningsIn(line: string): Meaning[] {
  const ending = line.slice(-REACH.charactersInLine).replace(/<\/[\w:.-]+>/g, " ");
  const names = ending.match(NAME) ?? [];
  return names.slice(-REACH.namesInLine).reverse().map(meaningOf);
}

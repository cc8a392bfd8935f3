// How text that a generator made differs from words. A long literal of that kind is masked wherever it stands.

import { matchesIn, type SecretSpan } from "./spans.ts";

/**
 * The surprise of each letter after each letter, in bits and at most 9: a group for each of a to z, and in it a digit
 * for each of a to z. Counted over the words that are in five or more files of curl, runc and yt-dlp.
 */
const SURPRISE_DIGITS = `
  95449759597343949343567669 37663889379377459446389959 36573743594466369543568979 46642658289576469446568979
  47435669798453767333767579 48654367399367359445498869 47662654399565458336577989 38752788398557369464588958
  56445559998442359544959796 38863668485868258836385888 46761566399575569635677969 37652678396377369754578949
  25762779397657438746579989 47443538496675479833669979 66358668696442549344455799 38663675497487349354587979
  68658688588487768565187888 37552669396555369544678969 58573774396567449642476958 38563684299567459345578759
  55565559599442749333999798 37661677398665469756797999 28653675398674459346797699 45453486498676538673778649
  56564587499543529534796966 46771969499779469965797966`.replace(/\s/g, "");
const SURPRISE = Uint8Array.from(SURPRISE_DIGITS, Number);
const SURPRISE_BY_CHANCE = Math.log2(26);

/** What other neighbours say for chance and against a name, in bits. */
const EVIDENCE = { capital: 1.2, letterAndDigit: 2.2, symbol: 1, separator: -1 };

/** The least length, and the least evidence in bits: in all, and for each character. */
interface Bar {
  length: number;
  bits: number;
  bitsEach: number;
}

/** Random letters and digits give about 1.8 bits each, and words less than none. */
const LIKELY: Bar = { length: 10, bits: 2, bitsEach: 0.15 };
const SURE: Bar = { length: 14, bits: 14, bitsEach: 0.7 };
/** This much of a long value decides. */
const SAMPLE = 128;

/** Hex digits make common pairs, so they would pass for words. */
const HEX = /^(?=.*\d)(?:[\da-f-]{16,}|[\dA-F-]{16,})$/;
/** Abbreviations are as surprising as chance, but chance does not write `EVP_MD_CTX_new` or `x509.pkcs7-v2`. */
const IN_PARTS =
  /^_*(?:(?:[A-Z]{1,12}|[A-Z]?[a-z]{1,12}|[a-z]2[a-z])\d{0,4}[_./-]+){2,}(?:[A-Z]{1,12}|[A-Z]?[a-z]{1,12})?\d{0,4}$/;

// These take character codes, since most of masking's time would go to comparing strings.
const isSmall = (code: number): boolean => code >= 97 && code <= 122;
const isCapital = (code: number): boolean => code >= 65 && code <= 90;
const isLetter = (code: number): boolean => isSmall(code) || isCapital(code);
const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const placeInAlphabet = (letter: number): number => (letter & 31) - 1;
const SEPARATORS = new Set(Buffer.from("_-./:, "));

/** Enough where a name or a place speaks for a secret. */
export const looksRandom = (value: string): boolean => isRandom(value, LIKELY);

/** Enough with nothing else to go by. */
const isSurelyRandom = (value: string): boolean => isRandom(value, SURE);

function isRandom(whole: string, { length, bits, bitsEach }: Bar): boolean {
  if (whole.length < length) return false;
  const value = whole.slice(0, SAMPLE);
  const isMixedCase = /[a-z]/.test(value);
  let evidence = 0;
  let counting = 0;
  for (let at = 1; at < value.length; at++) {
    const a = value.charCodeAt(at - 1);
    const b = value.charCodeAt(at);
    if (b === a || b === a + 1) counting++;
    evidence += evidenceOf(a, b, isMixedCase);
  }
  // As in `xxxx`, `1234` and an alphabet.
  if (counting > value.length / 2) return false;
  if (HEX.test(value)) return /[a-f]/i.test(value);
  return evidence >= Math.max(bits, value.length * bitsEach) && !IN_PARTS.test(value);
}

function evidenceOf(a: number, b: number, isMixedCase: boolean): number {
  if (!isLetter(b) && !isDigit(b)) return b > 126 || SEPARATORS.has(b) ? EVIDENCE.separator : EVIDENCE.symbol;
  if (isDigit(a) || isDigit(b)) return isLetter(a) || isLetter(b) ? EVIDENCE.letterAndDigit : 0;
  if (!isLetter(a)) return 0;
  // A new word may start with any letter.
  if (isSmall(a) && isCapital(b)) return EVIDENCE.capital;
  const surprise = SURPRISE[placeInAlphabet(a) * 26 + placeInAlphabet(b)] ?? 0;
  return surprise - SURPRISE_BY_CHANCE + (isMixedCase && isCapital(b) ? EVIDENCE.capital : 0);
}

/** Hex, base64 in both alphabets, UUIDs, and most vendors' tokens. */
const TOKEN = /(?:\b|[+/-])[\w+/-]{14,}={0,2}/g;
/** Base64's symbols in a URL. */
const ESCAPED_SYMBOL = /%(?=2[BF]|3D)/gi;
/** A generated password has symbols too, so only quotes, spaces or an assignment show where it ends. */
const WITH_SYMBOLS = [
  // A long one may even hold spaces, as WordPress's salts do.
  /[=,(:] {0,16}'([^\n'"\\]{48,200})(?=')/g,
  /["'`]([^\s"'`\\]{14,})(?=\\?["'`])/g,
  /(?:^|[^\w!@#$%^&*+=?~-])([\w!@#$%^&*+=?~-]{14,})/g,
];
/** Between two letters or digits. Around a token it is punctuation or markup. */
const SYMBOL = /[A-Za-z\d][^A-Za-z\d]{0,4}[!@#$%^&*?~][^A-Za-z\d]{0,4}[A-Za-z\d]/;
/** A query, whose values are judged one by one; or percent-encoded text. */
const PART_OF_URL = /[?&][a-z][a-zA-Z_]{0,30}=|(?:%[\dA-Fa-f]{2}[^%]{0,20}){3}/;
const ASSIGNMENT = /^-{0,2}(?:[A-Z][A-Z\d_]{2,40}|[a-z][a-z\d_-]{2,40})=/;
/** A URL, a path, a template, or the code between two strings. */
export const NO_LITERAL = /:\/\/|^[.~]{0,2}\/.*\.\w{1,4}$|[$#{]\{|\{[\w.]{3,}\}|^([+.,]) ?[\w$]+[.([].*\1$/;
/** A step of a path that is words or a number, as `webhooks`, `sendMessage` and `how-to-2` are. */
const PLAIN_STEP = /^(?:(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15}){0,3}\d{0,2}|[A-Z]{2,8}|\d+)(?:[_-]+|$))*$/;
const LONGEST_PATH = 1000;
/** Twelve or more bytes in a row: `0x3f, 0xa1`, `\x3f\xa1`, `3f:a1`, or sixteen in decimal. */
const BYTES = [
  /0x[\da-fA-F]{1,2}(?:,\s{0,40}(?:\(byte\) ?)?0x[\da-fA-F]{1,2}\b){11,4096}/g,
  /\\x[\da-fA-F]{2}(?:\\x[\da-fA-F]{2}){11,4096}/g,
  /[\da-fA-F]{2}:[\da-fA-F]{2}(?::[\da-fA-F]{2}){10,4096}/g,
  /-?\b\d{1,3}, ?-?\d{1,3}(?:,\s{0,40}-?\d{1,3}\b){14,4096}/g,
];

export function findRandomLiterals(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const add = (start: number, value: string): void => {
    spans.push({ start, end: start + value.length, rule: "random", certain: false });
  };
  for (const { 0: token, index } of matchesIn(text.replace(ESCAPED_SYMBOL, "+"), TOKEN)) {
    const { skipped, value } = withoutPlainSteps(token);
    if (isSurelyRandom(value)) add(index + skipped, value);
  }
  for (const { 0: whole, 1: word = "", index } of WITH_SYMBOLS.flatMap((pattern) => [...matchesIn(text, pattern)])) {
    if (!/[!@#$%^&*?~]/.test(word)) continue;
    const value = word.replace(ASSIGNMENT, "");
    const opening = value.slice(0, 200);
    if (!SYMBOL.test(opening) || NO_LITERAL.test(opening) || PART_OF_URL.test(opening)) continue;
    if (isSurelyRandom(value)) add(index + whole.length - value.length, value);
  }
  for (const { 0: list, index } of BYTES.flatMap((pattern) => [...text.matchAll(pattern)])) {
    if (areRandomBytes(list)) add(index, list);
  }
  return spans;
}

/** Tables and packets repeat their bytes or count up in small steps. A key does neither. */
function areRandomBytes(list: string): boolean {
  const numbers =
    list
      .replaceAll("(byte)", "")
      .replaceAll("0x", "x")
      .match(/[\da-f]+/gi) ?? [];
  const bytes = numbers.slice(0, 32).map((number) => Number.parseInt(number, /[x:]/i.test(list) ? 16 : 10));
  const leaps = bytes.filter((byte, at) => Math.abs(byte - (bytes[at - 1] ?? byte)) > 16);
  return new Set(bytes).size >= 0.7 * bytes.length && leaps.length >= 0.5 * bytes.length;
}

/** A slash is a digit of base64, and also parts a token from the rest of its URL, which a reviewer needs. */
function withoutPlainSteps(token: string): { skipped: number; value: string } {
  if (token.length > LONGEST_PATH || !token.includes("/") || /[+=]/.test(token)) return { skipped: 0, value: token };
  const steps = token.split("/");
  const isPlain = (step?: string): boolean => step !== undefined && PLAIN_STEP.test(step) && !isSurelyRandom(step);
  while (isPlain(steps.at(-1))) steps.pop();
  const end = steps.join("/").length;
  while (isPlain(steps[0])) steps.shift();
  const value = steps.join("/");
  return { skipped: end - value.length, value };
}

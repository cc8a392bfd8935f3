import type { SecretSpan } from "./span.ts";

const BEGIN = /-----BEGIN[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----/g;

/** One piece of what stands between two lines of a key in a file, a string literal, a comment or a diff. */
const GAP =
  /\\{1,2}[rn]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}|(?:\+|\/\/)(?=[\s"'-])|[\s"'`,;.#*>\\-]/y;
const LONGEST_GAP = 200;
const BASE64 = /[A-Za-z0-9+/=]+/y;
const END = /END[A-Z0-9 ]{0,24}PRIVATE KEY/y;
/** OpenPGP puts one between the last line and the end mark. */
const CHECKSUM = /\+?=[A-Za-z0-9+/]{4}/y;

/**
 * The bodies of private keys. Only base64 is taken, so that code which names the marks stays readable,
 * and code put between them is not hidden from review.
 */
export function findPrivateKeys(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  // A hunk can start in the middle of a key. Full lines are 64 characters or more; a list of hashes has one case.
  const cut = bodyAt(text, 0, (line) => line.length >= 64 && /[a-z]/.test(line) && /[G-Z]/.test(line));
  if (cut && (cut.ended || cut.lines > 1)) {
    spans.push({ start: cut.start, end: cut.end, rule: cut.ended ? "private-key" : "base64", certain: cut.ended });
  }
  for (const mark of text.matchAll(BEGIN)) {
    const body = bodyAt(text, mark.index + mark[0].length, (line) => line.length >= 16);
    if (!body) continue;
    spans.push({ start: body.start, end: body.end, rule: "private-key", certain: body.end - body.start >= 40 });
  }
  return spans;
}

function bodyAt(text: string, from: number, isFullLine: (line: string) => boolean) {
  const start = afterGap(text, from);
  let end = start;
  let lines = 0;
  let ended = false;
  for (let at = start; !ended; lines++) {
    const line = matchAt(BASE64, text, at);
    const next = afterGap(text, at + line.length);
    ended = line !== "" && matchAt(END, text, afterGap(text, next + matchAt(CHECKSUM, text, next).length)) !== "";
    if (!ended && !isFullLine(line)) break;
    end = at + line.length;
    at = next;
  }
  return lines > 0 ? { start, end, lines, ended } : undefined;
}

function afterGap(text: string, from: number): number {
  let at = from;
  for (let piece = matchAt(GAP, text, at); piece && at - from < LONGEST_GAP; piece = matchAt(GAP, text, at)) {
    at += piece.length;
  }
  return at;
}

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

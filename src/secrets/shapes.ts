// Secrets that their form gives away, and tokens that secretlint leaves out. Every pattern is linear in time.

import { meaningOf } from "./names.ts";
import { looksRandom } from "./randomness.ts";
import { isEnvFile } from "./secret-files.ts";
import { matchAt, matchesIn, type SecretSpan, spanOf } from "./spans.ts";

interface Shape {
  rule: string;
  /** The secret is the last group, and the match ends with it. */
  pattern: RegExp;
  /** Nothing, if the match is no secret after all. */
  judge(value: string, match: RegExpMatchArray): "certain" | "possible" | undefined;
}

const ANYWHERE: Shape[] = [
  {
    rule: "url-password",
    pattern: /:\/\/([^\s:/"'`]{0,128}):([^\s/"'`]{1,256})(?=@[\w[$%{])/g,
    judge(value, { 0: whole, 1: user, index = 0, input = "" }) {
      const isPort = /^\d+[?#,;]/.test(value);
      if (isPort) return undefined;
      const isLocal = ["@localhost", "@127."].some((host) => input.startsWith(host, index + whole.length));
      return value === user || value.length < 6 || isLocal ? "possible" : "certain";
    },
  },
  // secretlint finds these only along with every twelve-digit account number.
  { rule: "aws", pattern: /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/g, judge: () => "certain" },
  { rule: "google", pattern: /\b(AIza[\w-]{35})/g, judge: () => "certain" },
  { rule: "jwt", pattern: /\b(eyJ[\w-]{8,512}\.eyJ[\w-]{8,8192}\.[\w-]{16,})/g, judge: () => "possible" },
  {
    rule: "api-key",
    pattern: /\b((?:sk|xai|pplx)-[\w-]{24,})/g,
    judge: (value) => (value.match(/[A-Za-z\d]{20,200}/g)?.some(looksRandom) ? "certain" : undefined),
  },
  {
    rule: "authorization",
    pattern: /(?:Bearer|Basic) ([\w+/.~-]{16,}=*)/g,
    judge(value) {
      if (!/\d/.test(value) && !looksRandom(value)) return undefined;
      return value.length >= 20 && looksRandom(value) ? "certain" : "possible";
    },
  },
];

const IN_DOTENV: Shape[] = [
  {
    rule: "env-value",
    pattern:
      /^[ \t#]{0,16}(?:export +)?([\w.-]{1,128})[ \t]{0,16}[=:][ \t]{0,16}("(?:[^"\\]|\\.){0,4096}"(?=[ \t\r]*(?:#|$))|[^\r\n]+)/gm,
    judge(value, [, name = ""]) {
      const isNamed = meaningOf(name) === "secret" || /_key$/i.test(name);
      if (/^["']?(?:true|false|\d{1,5})?["']?$/i.test(value) && !isNamed) return undefined;
      const bare = value.replace(/^["']|["']$/g, "");
      return isNamed && bare.length >= 8 ? "certain" : "possible";
    },
  },
  // The rest of a value that spans lines.
  {
    rule: "env-value",
    pattern: /^(?![ \t]*(?:#|(?:export +)?[\w.-]{1,128}[ \t]*[=:]))([^\r\n]+)/gm,
    judge: (value) => (value.trim() ? "possible" : undefined),
  },
];

/** `path` tells what kind of file the text is from. */
export function findShapes(text: string, path: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { rule, pattern, judge } of isEnvFile(path) ? [...ANYWHERE, ...IN_DOTENV] : ANYWHERE) {
    for (const match of matchesIn(text, pattern)) {
      const verdict = judge(match.at(-1) ?? "", match);
      if (verdict) spans.push(spanOf(match, rule, verdict === "certain"));
    }
  }
  return spans;
}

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

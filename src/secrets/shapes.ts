// Secrets that their form or place gives away, and tokens that secretlint leaves out. Every pattern is linear in time.

import { isEnvFile } from "./secret-files.ts";
import { looksLikePassword, looksRandom } from "./words.ts";

/** Where a secret lies in a text. */
export interface SecretSpan {
  start: number;
  end: number;
  rule: string;
  /** False where it is masked only to be safe. Such a one is not reported, so that it never blocks a commit. */
  certain: boolean;
}

const rewritten = new WeakMap<RegExp, RegExp>();

/**
 * `text.matchAll(pattern)`, for words of any length. V8 (Node 20) runs out of stack when `[a-z]{8,}` meets a word of
 * 6 MB, such as an inlined image. It needs no stack for `[a-z]{8}[a-z]*`.
 */
export function matchesIn(text: string, pattern: RegExp): IterableIterator<RegExpExecArray> {
  const safe =
    rewritten.get(pattern) ??
    new RegExp(
      pattern.source.replace(/\\.|(\[(?:\\.|[^\]\\])*\])(?:\{(\d+),\})?/g, (piece, set, least) =>
        least ? `${set}{${least}}${set}*` : piece,
      ),
      pattern.flags,
    );
  rewritten.set(pattern, safe);
  return text.matchAll(safe);
}

interface Shape {
  rule: string;
  /** The secret is the last group, and the match ends with it. */
  pattern: RegExp;
  /** Nothing, if the match is no secret after all. */
  judge(value: string, match: RegExpMatchArray): "certain" | "possible" | undefined;
}

const SECRET_WORD =
  "passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret|signing|account)[_-]?key";
const SECRET_NAME = new RegExp(`(?:${SECRET_WORD}|_key|_pass|_pwd)(?:_base)?$`, "i");

/** Letters with digits, or with more runs of capitals than a name in camel case has. */
const isMixed = (value: string): boolean =>
  /[A-Za-z]/.test(value) && (/\d/.test(value) || value.split(/[a-z][A-Z]{2}/, 3).length === 3);
const isVaried = (value: string): boolean => value.length >= 20 && isMixed(value) && new Set(value).size >= 12;
const isWords = (value: string): boolean => /^[./~]|:\/\/|^(?:[a-z]+\d{0,3}[-_./:]){2,}[a-z]+\d{0,3}$/i.test(value);

function judgeLiteral(value: string) {
  if (value.length > 512) return "possible";
  if (isWords(value) || !(isMixed(value) || /[!@#%^&*]/.test(value))) return undefined;
  return isVaried(value) ? "certain" : "possible";
}

const judgeSetting = (value: string) => (isVaried(value) && !isWords(value) ? "certain" : "possible");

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
    judge: (value) => (isMixed(value) && /[A-Za-z0-9]{20}/.test(value) ? "certain" : undefined),
  },
  { rule: "authorization", pattern: /\b(?:Bearer|Basic) ([\w+/.~-]{16,}=*)/g, judge: judgeLiteral },
  {
    rule: "credential",
    pattern: new RegExp(
      String.raw`(?:${SECRET_WORD})\\?["']?\]?(?:: \w{1,12})? {0,8}(?::=|=>|[:=]) {0,8}\\?["'\x60]([^\s"'\x60\\]{6,})(?=["'\x60\\])`,
      "gi",
    ),
    judge: judgeLiteral,
  },
  {
    // A shell, a Dockerfile, or an .env file pasted into a task.
    rule: "credential",
    pattern: /(?:PASSW(?:OR)?D|SECRET|TOKEN|_KEY|_PASS)=["']?([^\s"'`]{6,})/g,
    judge: (value) => (/[(),;]|\benv\b/.test(value) ? undefined : judgeSetting(value)),
  },
  {
    // A query string or a connection string.
    rule: "credential",
    pattern: new RegExp(String.raw`[?&;](?:\w{1,16}_)?(?:${SECRET_WORD}|pwd)=([^\s"'\x60&;]{6,})`, "gi"),
    judge: judgeLiteral,
  },
];

const IN_SETTINGS: Shape = {
  rule: "credential",
  pattern: new RegExp(String.raw`(?:${SECRET_WORD}|_auth) {0,8}[:=] {0,8}["']?([^\s"']{6,})`, "gi"),
  judge: (value) => (/^[!*&./~]|:\/\//.test(value) ? undefined : judgeSetting(value)),
};

const IN_DOTENV: Shape[] = [
  {
    rule: "env-value",
    pattern:
      /^[ \t#]{0,16}(?:export +)?([\w.-]{1,128})[ \t]{0,16}[=:][ \t]{0,16}("(?:[^"\\]|\\.){0,4096}"(?=[ \t\r]*(?:#|$))|[^\r\n]+)/gm,
    judge(value, [, name = ""]) {
      if (/^["']?(?:true|false|\d{1,5})?["']?$/i.test(value) && !SECRET_NAME.test(name)) return undefined;
      const bare = value.replace(/^["']|["']$/g, "");
      return SECRET_NAME.test(name) && bare.length >= 8 ? "certain" : "possible";
    },
  },
  // The rest of a value that spans lines.
  {
    rule: "env-value",
    pattern: /^(?![ \t]*(?:#|(?:export +)?[\w.-]{1,128}[ \t]*[=:]))([^\r\n]+)/gm,
    judge: (value) => (value.trim() ? "possible" : undefined),
  },
];

const SETTINGS = /\.(?:ya?ml|ini|cfg|conf|cnf|properties|npmrc|pypirc)$|(?:^|\/)credentials$/;

/** `path` tells what kind of file the text is from. */
export function findShapes(text: string, path = ""): SecretSpan[] {
  const shapes = [...ANYWHERE, ...(isEnvFile(path) ? IN_DOTENV : []), ...(SETTINGS.test(path) ? [IN_SETTINGS] : [])];
  const spans: SecretSpan[] = [];
  for (const { rule, pattern, judge } of shapes) {
    for (const match of matchesIn(text, pattern)) {
      const value = match.at(-1) ?? "";
      const verdict = judge(value, match);
      const end = match.index + match[0].length;
      if (verdict) spans.push({ start: end - value.length, end, rule, certain: verdict === "certain" });
    }
  }
  return spans;
}

const PASSWORD_FLAGS: Record<string, RegExp> = {
  p: /\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass|login|7za?)\s/,
  P: /\b(?:sqlcmd|bcp|(?:un)?zip|mosquitto_\w+|ipmitool)\s/,
  a: /\bredis-cli\s/,
  w: /\bldap\w+\s/,
};
const LONGEST_COMMAND = 200;

const FLAG = /\s-([pPaw]) ?["']?([^\s"'`]{8,})/g;
const USER_AND_PASSWORD =
  /\s(?:-[A-Za-z]{0,4}[uUa]|--(?:proxy-)?user|--auth)[ =]?["']?[\w.@$%{}+\\-]{0,100}:([^\s"'`]{8,})/g;

/** An address without a scheme: Go's `user:password@tcp(host)`, Oracle's `user/password@host`. */
const BEFORE_HOST =
  /[\s"'`=](?!(?:mailto|sips?|cid|xmpp|npm):)[\w.-]{1,32}(?::|(?<=(?:sqlplus|(?:im|ex)pdp|connect) [\w.-]{1,32})\/)([^\s"'`:/]{8,128})(?=@(?!sha\d)[A-Za-z(])/g;

const FILES: [path: RegExp, password: RegExp][] = [
  [/pgpass(?:\.conf)?$/, /^(?!#)(?:[^:\n]{1,255}:){4}([^\r\n]+)/gm],
  [/(?:^|\/)[._]?netrc$/, /\bpassword[ \t]+(\S+)/g],
];

/** Passwords that have no name: a flag of a known program, a place in an address, or a column of a known file. */
export function findByPosition(text: string, path = ""): SecretSpan[] {
  const flags = [...matchesIn(text, FLAG)].filter(({ 1: flag = "", index }) => {
    const before = text.slice(Math.max(0, index - LONGEST_COMMAND), index + 1).replaceAll("\\\n", " ");
    return PASSWORD_FLAGS[flag]?.test(before.split(/\n|&&|; |\| /).at(-1) ?? "");
  });
  const inCommands = [...flags, ...matchesIn(text, USER_AND_PASSWORD)].filter((match) =>
    [looksRandom, looksLikePassword].some((looks) => looks(match.at(-1) ?? "")),
  );
  const inAddresses = [...text.matchAll(BEFORE_HOST)].filter(({ 1: value = "" }) => looksRandom(value));
  const inFiles = FILES.flatMap(([name, password]) => (name.test(path) ? [...text.matchAll(password)] : []));
  return [...inCommands, ...inAddresses, ...inFiles].map((match) => {
    const value = match.at(-1) ?? "";
    const end = match.index + match[0].length;
    return { start: end - value.length, end, rule: "credential", certain: looksRandom(value) };
  });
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

function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}

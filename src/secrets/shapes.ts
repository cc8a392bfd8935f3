// Secrets that their place gives away, and tokens that secretlint leaves out. Every pattern is linear in time.
import { matchesIn, type SecretSpan } from "./span.ts";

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

const DOTENV = /\.env$|(?:^|\/)\.env[.-][^/]*$|(?:^|\/)\.(?:envrc|dev\.vars)$/;
const TEMPLATE = /\.(?:example|sample|template|dist|[cm]?[jt]s)$|(?:example|sample)\.env$/;
const SETTINGS = /\.(?:ya?ml|ini|cfg|conf|cnf|properties|npmrc|pypirc)$|(?:^|\/)credentials$/;

/** `path` tells what kind of file the text is from. */
export function findShapes(text: string, path = ""): SecretSpan[] {
  const isDotenv = DOTENV.test(path) && !TEMPLATE.test(path);
  const shapes = [...ANYWHERE, ...(isDotenv ? IN_DOTENV : []), ...(SETTINGS.test(path) ? [IN_SETTINGS] : [])];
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

// Tokens that a vendor's prefix gives away, found by secretlint's recommended rules.
import type { SecretSpan } from "./spans.ts";

/** The part of secretlint's rule interface that its recommended rules use (13.0). */
interface Rule {
  meta: { id: string };
  create(context: RuleContext, options: object): { file(source: { content: string }): void };
}

interface RuleContext {
  createTranslator(): (id: string, values: Record<string, string>) => string[];
  report(problem: { message: string[]; range: [number, number] }): void;
}

const RULE_PREFIX = "@secretlint/secretlint-rule-";

const LEFT_OUT = [
  // These take a whole URL or key block, and pass over unusual ones. shapes.ts does their work.
  "basicauth",
  "database-connection-string",
  "privatekey",
  "gcp",
  // A comment in a diff must not switch masking off.
  "filter-comments",
];

/** Every token that the rules know has such a run. Few lines of code do, and only those are worth 30 slow patterns. */
const TOKEN_RUN = /\b[\w+/=-]{20}/g;

type Scanner = (content: string) => SecretSpan[];

let scanner: Promise<Scanner> | undefined;

export async function findVendorTokens(text: string): Promise<SecretSpan[]> {
  const lines = candidateLines(text);
  if (lines.length === 0) return [];
  scanner ??= loadScanner();
  const spans = (await scanner)(lines.map(({ start, end }) => text.slice(start, end)).join(""));
  spans.sort((a, b) => a.start - b.start);

  const found: SecretSpan[] = [];
  let next = 0;
  let joinedAt = 0;
  for (const { start, end } of lines) {
    const shift = start - joinedAt;
    joinedAt += end - start;
    for (let span = spans[next]; span && span.start < joinedAt; span = spans[++next]) {
      found.push({ ...span, start: span.start + shift, end: Math.min(span.end + shift, end) });
    }
  }
  return found;
}

function candidateLines(text: string): { start: number; end: number }[] {
  const lines = [];
  TOKEN_RUN.lastIndex = 0;
  for (let run = TOKEN_RUN.exec(text); run; run = TOKEN_RUN.exec(text)) {
    const end = text.indexOf("\n", run.index) + 1 || text.length;
    lines.push({ start: text.lastIndexOf("\n", run.index) + 1, end });
    TOKEN_RUN.lastIndex = end;
  }
  return lines;
}

// The rules run bare: secretlint's engine would add a config loader, a profiler and line tables that go unused here.
async function loadScanner(): Promise<Scanner> {
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  let content = "";
  let spans: SecretSpan[] = [];
  const handlers = (rules as unknown as Rule[])
    .map((rule) => ({ rule, name: rule.meta.id.slice(RULE_PREFIX.length) }))
    .filter(({ name }) => !LEFT_OUT.includes(name))
    .map(({ rule, name }) => {
      const context: RuleContext = {
        createTranslator: () => (_id, values) => Object.values(values),
        report({ message: [secret = ""], range: [from, to] }) {
          // Some ranges have the secret's length but start at the name before it (aws and npm in 13.0).
          const start = secret.length === to - from ? Math.max(from, content.indexOf(secret, from)) : from;
          spans.push({ start, end: start + to - from, rule: name, certain: true });
        },
      };
      return rule.create(context, {});
    });
  return (text) => {
    content = text;
    spans = [];
    for (const handler of handlers) handler.file({ content });
    content = "";
    return spans;
  };
}

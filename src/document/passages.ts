// Cuts Markdown into its paragraphs and list items, and keeps each as it was written.

import { tokensOf } from "./parse.ts";

export interface Passage {
  /** Its source, with the headings above it and any code or table that follows it. */
  text: string;
  /** The same without those headings, and without the item's bullet or number. */
  body: string;
  /** The items of one list share this object. */
  list?: { isNumbered: boolean };
}

interface Span extends Pick<Passage, "list"> {
  from: number;
  bodyFrom: number;
  to: number;
}

/** These illustrate the passage before them. */
const ATTACHED = ["fence", "code_block", "table_open", "html_block"];

/** Every line that is not blank or a rule is in exactly one passage. */
export function splitMarkdown(markdown: string): Passage[] {
  const lines = linesOf(markdown);
  const spans: Span[] = [];
  let headingAt: number | undefined;
  let list: Passage["list"];
  for (const { type, level, map } of tokensOf(markdown)) {
    const isItem = type === "list_item_open" && level === 1;
    if (!map || (level > 0 && !isItem) || type === "hr") continue;
    const [from, to] = map;
    const last = spans.at(-1);
    if (type.endsWith("_list_open")) {
      list = { isNumbered: type === "ordered_list_open" };
    } else if (type === "heading_open") {
      headingAt ??= from;
    } else if (ATTACHED.includes(type) && last && headingAt === undefined) {
      last.to = to;
    } else {
      spans.push({ from: headingAt ?? from, bodyFrom: from, to, list: isItem ? list : undefined });
      headingAt = undefined;
    }
  }
  if (headingAt !== undefined) spans.push({ from: headingAt, bodyFrom: headingAt, to: lines.length });

  return spans.map(({ from, bodyFrom, to, list }) => {
    const body = lines.slice(bodyFrom, to).join("\n").trimEnd();
    return { text: lines.slice(from, to).join("\n").trimEnd(), body: list ? withoutBullet(body) : body, list };
  });
}

function withoutBullet(item: string): string {
  const [bullet = ""] = /^\s*(?:[-*+]|\d+[.)])[ \t]*/.exec(item) ?? [];
  return item.slice(bullet.length).replace(new RegExp(`\\n {1,${bullet.length || 1}}`, "g"), "\n");
}

/** A span of code ends at a run of as many backticks as began it, within its paragraph. */
const CODE_SPAN = /(?<!`)(`{1,8})(?!`)(?:(?!\n\s*\n)[\s\S]){1,2000}?(?<!`)\1(?!`)/g;

/** Changes the prose of a text, and leaves its blocks and spans of code as they are. */
export function mapOutsideCode(markdown: string, change: (prose: string) => string): string {
  const lines = linesOf(markdown);
  const pieces: string[] = [];
  let done = 0;
  const addProse = (to: number): void => {
    if (to > done) pieces.push(mapOutsideSpans(lines.slice(done, to).join("\n"), change));
  };
  for (const { type, map } of tokensOf(markdown)) {
    if (!map || (type !== "fence" && type !== "code_block")) continue;
    addProse(map[0]);
    pieces.push(lines.slice(...map).join("\n"));
    done = map[1];
  }
  addProse(lines.length);
  return pieces.join("\n");
}

function mapOutsideSpans(text: string, change: (prose: string) => string): string {
  let changed = "";
  let done = 0;
  for (const { 0: span, index } of text.matchAll(CODE_SPAN)) {
    changed += change(text.slice(done, index)) + span;
    done = index + span.length;
  }
  return changed + change(text.slice(done));
}

/** As the parser counts them. */
function linesOf(markdown: string): string[] {
  return markdown.split(/\r\n?|\n/);
}

// A document as data. Every string in it is plain text, which each writer escapes for its own markup,
// so no text from a model or a repository is ever pasted into a report as it came.

export type Inline =
  | string
  | { kind: "code"; text: string }
  | { kind: "break" }
  | { kind: "strong" | "em" | "del"; content: Inline[] }
  | { kind: "link"; href: string; content: Inline[] };

export interface ListItem {
  blocks: Block[];
  /** Set on the items of a checklist. */
  checked?: boolean;
}

export type Block =
  | { kind: "paragraph"; content: Inline[] }
  | { kind: "heading"; level: number; content: Inline[] }
  | { kind: "code"; text: string; language?: string }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "list"; items: ListItem[]; start?: number }
  | { kind: "table"; header: Inline[][]; rows: Inline[][][] }
  | { kind: "rule" };

export const strong = (...content: Inline[]): Inline => ({ kind: "strong", content });
export const em = (...content: Inline[]): Inline => ({ kind: "em", content });
export const code = (text: string): Inline => ({ kind: "code", text });
export const paragraph = (...content: Inline[]): Block => ({ kind: "paragraph", content });
export const heading = (level: number, ...content: Inline[]): Block => ({ kind: "heading", level, content });

/** A list with a line for each item, or nothing. */
export function bullets(lines: Inline[][]): Block[] {
  return lines.length > 0 ? [{ kind: "list", items: lines.map((line) => ({ blocks: [paragraph(...line)] })) }] : [];
}

/** The blocks under a heading, or nothing where there are none. */
export function section(level: number, title: string, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [heading(level, title), ...blocks] : [];
}

/** A table whose cells are plain text. */
export function textTable(header: string[], rows: string[][]): Block {
  const cells = (row: string[]): string[][] => row.map((cell) => [cell]);
  return { kind: "table", header: cells(header), rows: rows.map(cells) };
}

export function plainText(content: Inline[]): string {
  return content
    .map((inline) => {
      if (typeof inline === "string") return inline;
      if (inline.kind === "break") return " ";
      return inline.kind === "code" ? inline.text : plainText(inline.content);
    })
    .join("");
}

/** Neighbouring strings as one, so that a writer sees markup that was split across them. */
export function joinStrings(content: Inline[]): Inline[] {
  const joined: Inline[] = [];
  for (const inline of content) {
    const last = joined.at(-1);
    if (typeof inline === "string" && typeof last === "string") joined[joined.length - 1] = last + inline;
    else if (inline !== "") joined.push(inline);
  }
  return joined;
}

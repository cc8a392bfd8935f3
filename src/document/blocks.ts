// A document as data. Every string in it is plain text, which each writer escapes for its own markup,
// so no text from a model or a repository is ever pasted into a report as it came.

/** Markup that is safe to put in the page as it is. */
export interface Html {
  readonly source: string;
}

export type Tone = "good" | "bad" | "unsure" | "plain";

export type Inline =
  | string
  | { kind: "code"; text: string }
  | { kind: "break" }
  /** With a `tone`, the page shows it as a coloured tag. */
  | { kind: "strong" | "em" | "del"; content: Inline[]; tone?: Tone }
  | { kind: "link"; href: string; content: Inline[] };

export interface ListItem {
  blocks: Block[];
  /** Set on the items of a checklist. */
  checked?: boolean;
}

/** What Markdown has, and every writer knows. */
export type BasicBlock =
  | { kind: "paragraph"; content: Inline[] }
  | { kind: "heading"; level: number; content: Inline[] }
  | { kind: "code"; text: string; language?: string; change?: "added" | "removed" }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "list"; items: ListItem[]; start?: number }
  | { kind: "table"; header: Inline[][]; rows: Inline[][][] }
  | { kind: "rule" };

/** A writer that has no form of its own for one of these writes it as basic blocks: see simplify.ts. */
export type Block =
  | BasicBlock
  | Verdict
  | Part
  | Card
  /** What the reader must know before trusting the verdict. */
  | { kind: "notices"; lines: string[] }
  /** A model's own Markdown. `toText` keeps it verbatim, and every other writer parses it, with headings from `level`. */
  | { kind: "markdown"; text: string; level: number }
  /** The page hides the blocks behind the summary. */
  | { kind: "fold"; summary: string; blocks: Block[] }
  /** A drawing that only the page can show. `styles` is not escaped. */
  | { kind: "figure"; html: Html; styles: string }
  | { kind: "only"; formats: Format[]; blocks: Block[] };

export type Format = "text" | "terminal" | "page" | "comment" | "ticket";

/** The formats that are read from top to bottom, and hold nothing but the document. */
export const RUNNING_TEXT: Format[] = ["text", "terminal"];
/** The formats that put the verdict first, and add the members' answers themselves. */
export const REPORTS: Format[] = ["page", "comment", "ticket"];

/** What a report opens with. Running text leaves it out, and states the verdict in its own place. */
export interface Verdict {
  kind: "verdict";
  tone: Tone;
  headline: string;
  reason?: string;
  /** The members whose answers the reader needs, since the document does not sum them up. */
  mustRead?: string[];
}

/** A titled part at the top level of a document. The blocks outside any part are its conclusion. */
export interface Part {
  kind: "part";
  id: string;
  title: string;
  /** A few words beside the title on the page. */
  note?: string;
  /**
   * Decides where a ticket puts it, and whether a comment folds it or cuts it early.
   * `settled` needs no more work, `caveats` are what the verdict does not cover, and `details` are for reference.
   */
  role?: "actions" | "risks" | "settled" | "caveats" | "details";
  /** What it lists, for "3 findings left out". */
  unit?: string;
  /** On the page it goes on in the part with this id, without a title of its own. */
  continues?: string;
  blocks: Block[];
}

/** A claim about a place, with its standing and its grounds. */
export interface Card {
  kind: "card";
  /** The page's id and classes for it, which links, colours and filters go by. */
  anchor?: string;
  classes: string[];
  badge: string;
  alert?: string;
  status?: string;
  /** It is shown, but asks for nothing. */
  isAside: boolean;
  place: string;
  id?: string;
  title: Inline[];
  /** Who stands behind it. The page draws `dots`. */
  support: { text: string; dots?: { filled: number; total: number } };
  remarks: Inline[][];
  blocks: Block[];
}

export const strong = (...content: Inline[]): Inline => ({ kind: "strong", content });
export const em = (...content: Inline[]): Inline => ({ kind: "em", content });
export const code = (text: string): Inline => ({ kind: "code", text });
export const paragraph = (...content: Inline[]): Block => ({ kind: "paragraph", content });
export const heading = (level: number, ...content: Inline[]): Block => ({ kind: "heading", level, content });

/** The blocks for those formats alone. */
export function only(formats: Format[], blocks: Block[]): Block {
  return { kind: "only", formats, blocks };
}

/** The part, or nothing where it has no blocks. */
export function part(head: Omit<Part, "kind" | "blocks">, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [{ kind: "part", ...head, blocks }] : [];
}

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

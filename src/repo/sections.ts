// How a change, a file and piped text are shown to a model.
import type { Attachment, ChangedFile, Hunk } from "./brief.ts";
import { hunkLines } from "./brief.ts";
import { linesOf } from "./source-text.ts";

/** Lines that belong together, such as a hunk. Each line is a margin, which a cut line repeats, and its text. */
export interface Block {
  heading?: string;
  lines: { margin: string; text: string }[];
}

/** One file, or the piped text. Blocks are made on demand, so that a large change is never held twice. */
export interface Section {
  kind: "diff" | "file" | "input";
  path?: string;
  /** Opens every piece of the section. */
  heading?: string;
  blocks(): Block[];
}

export const LEGENDS: Record<Section["kind"], string> = {
  diff: 'In a diff block each line is a sign, a line number, "| " and the code. "+" is added, "-" is removed (numbered as in the old file), and the others are unchanged code around the change.',
  file: 'In a file block each line is a line number, "| " and the text.',
  input: "An input block holds text that was piped in.",
};

export function changeSection(file: ChangedFile): Section {
  const status = file.oldPath ? `${file.status} from ${JSON.stringify(file.oldPath)}` : file.status;
  const noLines = file.status === "added" || file.status === "deleted" ? "empty" : "same content";
  const facts = [status, ...(file.notes ?? []), ...(file.hunks.length === 0 ? [noLines] : [])];
  return { kind: "diff", path: file.path, heading: `(${facts.join("; ")})`, blocks: () => file.hunks.map(hunkBlock) };
}

function hunkBlock(hunk: Hunk): Block {
  const signs = { added: "+", removed: "-", context: " " };
  const lines = Array.from(hunkLines([hunk]), ({ kind, line, text }) => ({ margin: `${signs[kind]}${line}| `, text }));
  return { heading: hunk.heading ? `@@ ${hunk.heading}` : "@@", lines };
}

export function attachmentSection({ path, text }: Attachment): Section {
  const blocks = () => [{ lines: linesOf(text).map((line, at) => ({ margin: ` ${at + 1}| `, text: line })) }];
  return { kind: "file", path, blocks };
}

export function pipedSection(text: string): Section {
  return { kind: "input", blocks: () => [{ lines: linesOf(text).map((line) => ({ margin: "", text: line })) }] };
}

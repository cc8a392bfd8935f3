// Checks each `file:line` in an answer against the project, and marks those that are not there.

import type { Snapshot } from "../repo/snapshot.ts";

/** Frameworks name files `+page.svelte`, `users.$id.tsx` and `(shop)/[id].tsx`, in any script. */
const NAME = String.raw`(?:[\p{L}\p{N}_.@+$~%=#-]|\[[\w.-]{1,40}\]|\[\[[\w.-]{1,40}\]\]|\([\w.-]{1,40}\)(?=[/.])){1,100}`;
const CITATION = String.raw`(?<![\p{L}\p{N}_/\\:.@+$~%=#\])-])(?:\./)?((?:${NAME}/){0,20}${NAME}\.[a-z][a-z\d]{0,5}):(\d{1,7})(?!\d)(?:[-–:]\d+)?\x60?`;
/** A code block, which may be an example or a trace, or else a citation with the rest of its code span. */
const BLOCK_OR_CITATION = new RegExp(String.raw`^ *(\x60{3}|~~~)[\s\S]*?(?:^ *\1|(?![\s\S]))|${CITATION}`, "gmu");
/** Chinese and Japanese put no space before a path, so the words before it read as part of its name. */
const UNSPACED_PROSE = /^.*[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー](?=\w)/u;
const HOST_AND_PORT = /^[^/]*\.(?:com|org|net|io|dev|app|cloud|local|internal|svc|test|lan)$/;

/** The time that checking takes must not depend on what a model writes. */
const MOST_CHECKED = 200;

export interface Marked {
  text: string;
  /** The citations that were marked. */
  missing: string[];
}

/** `given` is what the user sent. What it names may lie anywhere, as in a pasted trace, so that is never marked. */
export async function markCitations(text: string, given: string, snapshot: Snapshot): Promise<Marked> {
  const faults = new Map<string, string | undefined>();
  for (const [, , path, line] of text.matchAll(BLOCK_OR_CITATION)) {
    const citation = `${path}:${line}`;
    if (!path || faults.has(citation) || faults.size >= MOST_CHECKED) continue;
    const isExempt = path.startsWith("~") || HOST_AND_PORT.test(path) || given.includes(citation);
    faults.set(citation, isExempt ? undefined : await faultOf(path, Number(line), snapshot));
  }
  return {
    text: text.replace(BLOCK_OR_CITATION, (whole: string, _, path: string, line: string, at: number) => {
      const fault = faults.get(`${path}:${line}`);
      return fault && !text.startsWith(` (${fault})`, at + whole.length) ? `${whole} (${fault})` : whole;
    }),
    missing: [...faults].filter(([, fault]) => fault).map(([citation]) => citation),
  };
}

/** Models often leave out a path's first folders. A file that may not be read gets the benefit of the doubt. */
async function faultOf(path: string, line: number, snapshot: Snapshot): Promise<string | undefined> {
  const holds = async (file: string): Promise<boolean | undefined> => {
    const read = await snapshot.read(file);
    if ("text" in read) return line >= 1 && line <= read.text.replace(/\n$/, "").split("\n").length;
    return read.isMissing ? undefined : true;
  };
  const results = [await holds(path)];
  for (const file of results[0] ? [] : await snapshot.find(path)) {
    if (!results.includes(true)) results.push(await holds(file));
  }
  if (results.includes(true)) return undefined;
  if (results.includes(false)) return "no such line";
  const bare = path.replace(UNSPACED_PROSE, "");
  return bare === path ? "no such file" : faultOf(bare, line, snapshot);
}

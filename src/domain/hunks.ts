import type { Hunk } from "./brief.ts";

export interface HunkLine {
  kind: "added" | "removed" | "context";
  text: string;
  /** The line's number: in the old version if it is removed, else in the new one. */
  line: number;
  /** Our hunks are wider than a pull request's. This line is in those too, so it can take a comment. */
  inDiff: boolean;
}

const PULL_REQUEST_CONTEXT = 3;

/** The lines of a file's hunks, in order. */
export function* hunkLines(hunks: readonly Hunk[]): Generator<HunkLine> {
  for (const { oldStart, newStart, lines } of hunks) {
    let oldLine = oldStart;
    let newLine = newStart;
    for (const [at, marked] of lines.entries()) {
      const text = marked.slice(1);
      if (marked[0] === "+") yield { kind: "added", text, line: newLine++, inDiff: true };
      else if (marked[0] === "-") yield { kind: "removed", text, line: oldLine++, inDiff: true };
      else {
        oldLine++;
        const near = lines.slice(Math.max(0, at - PULL_REQUEST_CONTEXT), at + PULL_REQUEST_CONTEXT + 1);
        yield { kind: "context", text, line: newLine++, inDiff: near.some((other) => other[0] !== " ") };
      }
    }
  }
}

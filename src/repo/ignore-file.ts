// People list here what must not reach a model, so a line that matches nothing by a slip would be a leak.
import { UsageError } from "../platform/errors.ts";
import { LOST_LETTER } from "../platform/files.ts";

export const IGNORE_FILE = ".consiliumignore";

export type IsIgnored = (path: string) => boolean;

/** `patterns` are in the syntax of `.gitignore`. A line counts both as git reads it and as it was plainly meant. */
export async function ignoreMatcher(patterns: string | undefined): Promise<IsIgnored> {
  if (!patterns) return () => false;
  // macOS may spell an accent in a file's name as a character of its own.
  const lines = patterns.normalize().split("\n");
  const garbled = lines.findIndex(isGarbled);
  if (garbled !== -1) {
    throw new UsageError(
      `${IGNORE_FILE}:${garbled + 1} is not UTF-8, so the files it names would be sent. Save the file as UTF-8.`,
    );
  }
  const { default: ignore } = await import("ignore");
  const matcher = ignore({ allowRelativePaths: true }).add(
    lines.flatMap((line) => [...new Set([line, asMeant(line)])]),
  );
  return (path) => matcher.ignores(path.normalize());
}

/** Zero bytes are what `>>` in Windows PowerShell adds to a UTF-8 file. */
function isGarbled(line: string): boolean {
  return line.includes("\0") || asMeant(line).includes(LOST_LETTER);
}

/** Without an indent, a comment or a leading "./", and with slashes for the backslashes that escape nothing. */
function asMeant(line: string): string {
  return line
    .replace(/^\s*#.*|\s#\s.*/, "")
    .replace(/\\(?![ #!?[\]])/g, "/")
    .trim()
    .replace(/^(!?)\.\//, "$1/");
}

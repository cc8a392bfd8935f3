// Git takes a path or a commit as a bare word. To a review that word is only a focus, and the wrong change is read.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { findCommit } from "./git.ts";
import type { Place } from "./program.ts";

/** A warning, if the whole focus names a path, a commit or a pull request. */
export async function mistakenFocus(focus: string, place: Place): Promise<string | undefined> {
  if (!/^\S+$/.test(focus)) return undefined;
  const advice = await adviceFor(focus, place);
  return advice ? `"${focus}" is taken as the focus, and the uncommitted changes are read. ${advice}` : undefined;
}

async function adviceFor(word: string, place: Place): Promise<string | undefined> {
  if (existsSync(resolve(place.cwd, word)))
    return `To review that path, use --path ${word} for its changes, or --file ${word}`;
  const number = /(?:^#?|\/pull\/)(\d{1,6})(?:\/\w*)?$/.exec(word)?.[1];
  if (number) return `To review that pull request, use --pr ${number}`;
  const [rev = "", ...rangeEnd] = word.split("..");
  if (!rev || !(await findCommit(place, rev))) return undefined;
  if (rangeEnd.length > 0) return `To review that range, use --range ${word}`;
  return `To review all since ${rev}, use --base ${rev}; for that commit, --commit ${rev}`;
}

// Git unpacks every file of a stored tree to search it, which costs the same for one text as for ten. So the searches
// that are waiting share one pass, and each then looks only at the files that the pass found.

import { setImmediate as nextTurn } from "node:timers/promises";

/** The files that hold any of `texts`, among `paths` or, if there are none, in the whole tree. */
type Grep = (texts: string[], paths: string[]) => Promise<string[]>;

interface Pass {
  texts: string[];
  files: Promise<string[]>;
}

/** Each takes room on the command line. */
const MOST_TEXTS = 24;
/** With more files than so many calls can name, one more search of the whole tree is cheaper. */
const MOST_CALLS = 5;

export function sharingPasses(grep: Grep, mostPaths: number): (text: string) => Promise<string[]> {
  let waiting: Pass | undefined;
  let latest: Promise<unknown> = Promise.resolve();

  function queuePass(): Pass {
    const texts: string[] = [];
    const turn = latest.then(() => nextTurn());
    const files = turn.then(() => {
      if (waiting?.texts === texts) waiting = undefined;
      return grep(texts, []);
    });
    // A failure belongs to the searches of that pass.
    latest = files.catch(() => {});
    return { texts, files };
  }

  return async (text) => {
    if (!waiting || waiting.texts.length === MOST_TEXTS) waiting = queuePass();
    const pass = waiting;
    pass.texts.push(text);
    const files = await pass.files;
    if (pass.texts.length === 1) return files;
    if (files.length > MOST_CALLS * mostPaths) return grep([text], []);
    const found: string[] = [];
    for (let at = 0; at < files.length; at += mostPaths) {
      found.push(...(await grep([text], files.slice(at, at + mostPaths))));
    }
    return found;
  };
}

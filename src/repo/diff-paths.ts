// File names in a diff's headers, whatever prefix and quoting the user's git settings gave them.

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Git quotes an unusual name as C does, with its UTF-8 bytes in octal. */
export function unquote(name: string): string {
  if (!/^".*"$/s.test(name)) return name;
  return name.slice(1, -1).replace(/(?:\\[0-3][0-7]{2})+|\\(.)/gs, (octals, letter?: string) =>
    letter === undefined
      ? Buffer.from(
          octals
            .split("\\")
            .slice(1)
            .map((octal) => Number.parseInt(octal, 8)),
        ).toString()
      : (ESCAPES[letter] ?? letter),
  );
}

/** The name on a `---` or `+++` line, without the date after it. Nothing for `/dev/null`. */
export function nameOnMarkerLine(line: string): string | undefined {
  // A name that really ends in a space has a tab after it.
  const written = line.includes("\t") ? line.slice(4, line.indexOf("\t")) : line.slice(4).trimEnd();
  // Git and GNU diff quote a name that holds a backslash, so a bare one is a Windows separator.
  const name = written.startsWith('"') ? unquote(written) : written.replaceAll("\\", "/");
  return name === "/dev/null" ? undefined : name;
}

/** The one file in the `a/x b/x` of a `diff --git` line. Nothing, if the two names differ. */
export function nameOnGitLine(names: string): string | undefined {
  // Names may hold spaces, so the place to cut is found by length: the middle, give or take unequal prefixes.
  const middle = Math.floor(names.length / 2);
  for (let cut = Math.max(0, middle - 16); cut <= middle + 16; cut++) {
    if (names[cut] !== " ") continue;
    const name = commonName(unquote(names.slice(0, cut)), unquote(names.slice(cut + 1)));
    if (name) return name;
  }
  return undefined;
}

/** The file that a pair of marker lines stands for. */
export function nameOfPair(before: string | undefined, after: string | undefined): string | undefined {
  if (before === undefined || after === undefined) return (after ?? before)?.replace(/^[ab]\//, "");
  return commonName(before, after) ?? (before.startsWith("a/") ? after.replace(/^b\//, "") : after);
}

function commonName(before: string, after: string): string | undefined {
  if (before === after) return after;
  const [old, current] = [before, after].map((name) => name.slice(name.indexOf("/") + 1));
  return old === current ? current : undefined;
}

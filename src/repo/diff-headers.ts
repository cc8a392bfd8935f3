// The headers of diffs: the file names in them, whatever their prefix and quoting, and the signs that tell a diff of
// any form in a text. Only a unified diff can be split into its files.

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Git quotes an unusual name as C does, with its UTF-8 bytes in octal. */
export function unquote(name: string): string {
  if (!/^".*"$/s.test(name)) return name;
  return name.slice(1, -1).replace(/(?:\\[0-3][0-7]{2})+|\\(.)/gs, (octals, letter?: string) => {
    if (letter !== undefined) return ESCAPES[letter] ?? letter;
    const bytes = octals.slice(1).split("\\");
    return Buffer.from(bytes.map((octal) => Number.parseInt(octal, 8))).toString();
  });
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

/** What an indent, a mail's quoting, --graph, --line-prefix or a log puts first. After a quotation mark it is code. */
const PREFIX = String.raw`^[^"'\x60\n]{0,120}?`;

const LINE_SIGNS = [
  // Unified, with git's word diffs.
  String.raw`@@ -\d+(?:,\d+)? [-+]\d[-+\d, ]{0,200}@@`,
  String.raw`--- \S.{0,1000}\r?\n.{0,120}?\+\+\+ \S`,
  String.raw`diff --(?:git|cc|combined) \S.{0,2000}\r?\n.{0,120}?(?:index |--- |\w+ (?:file )?mode |similarity |@@)`,
  String.raw`GIT binary patch\r?$`,
  // Context, normal and side by side.
  String.raw`\*\*\* \d+(?:,\d+)? \*\*\*\*`,
  String.raw`(?<![\w,])\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?\n.{0,120}?[<>](?: |\r?$)`,
  // What `diff -r` puts before each pair of files, whatever the form.
  String.raw`\bdiff (?:'?-\S{1,60} (?:[^\s/]{1,60} )?){1,12}\S{1,300}/.{0,1000} \S{1,300}/`,
  // git range-diff, difftastic, and the patches that agents write.
  String.raw`\d+: +[0-9a-f]{4,} ! +\d+: +[0-9a-f]{4,} `,
  String.raw`\S --- (?:\d+/\d+ --- )?[A-Z][\w+# ]{0,20}\r?\n[ .]{0,8}\d`,
  String.raw`\*\*\* (?:Add|Update|Delete) File: `,
];
const OTHER_SIGNS = [
  // The gutter of `diff --side-by-side`.
  String.raw`\t {1,7}(?:[|>]\t|<\r?$)`,
  // The APIs of GitHub and GitLab.
  String.raw`"(?:patch|diff)": ?"@@ -\d`,
];
const SIGN = new RegExp([`${PREFIX}(?:${LINE_SIGNS.join("|")})`, ...OTHER_SIGNS].join("|"), "m");
/** One of these is in every sign. Most text has none, and looking for them is many times faster. */
const HINT = /@@ -\d|--- |diff '?-|GIT binary|\*\*\* |\d[acd]\d[\d,]{0,20}\r?\n| ! +\d|\t {1,7}[|<>]/;

export function hasDiffSign(text: string): boolean {
  return HINT.test(text) && SIGN.test(text);
}

const NAMING_LINE =
  /(?:\bdiff '?-\S+|---|\+\+\+|\*\*\*(?: \w+ File:)?|Index:|====|(?<!\S)(?:##|@@)|(?:rename|copy) (?:from|to)) (?=\S)/;
const NAMING_FIELD = /"(?:filename|previous_filename|new_path|old_path)": ?("(?:[^"\\]|\\.){1,1000}")/g;
const WORD = /"(?:[^"\\]|\\.)+"|[^\s"']+/g;
const LONGEST_HEADER = 2000;

/** Whatever may be a file's name in the headers of such diffs. Most of it is not, and matches no rule. */
export function namesInDiffs(text: string): string[] {
  const names = new Set(Array.from(text.matchAll(NAMING_FIELD), ([, name = ""]) => unquote(name)));
  for (const whole of text.split("\n")) {
    const line = whole.slice(0, LONGEST_HEADER);
    const header = NAMING_LINE.exec(line);
    if (!header) continue;
    const written = line.slice(header.index + header[0].length).split("\t")[0] ?? "";
    // A name may hold spaces. Difftastic writes it before the dashes.
    const unsplit = [written.replace(/ (?:\(\w+\) )?##$|: .*/, ""), ...written.split(/ (?=b\/)/)];
    for (const name of [...unsplit, ...(written.match(WORD) ?? []), line.slice(0, header.index)]) {
      const trimmed = name.trim();
      names.add(trimmed.startsWith('"') ? unquote(trimmed) : trimmed.replaceAll("\\", "/").replace(/:$|#\d+$/, ""));
    }
  }
  return [...names].filter((name) => /\p{L}/u.test(name));
}

// Tells a diff of any form in a text, and which files it names. Only a unified diff can be split into its files.
import { unquote } from "./diff-paths.ts";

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

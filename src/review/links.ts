// How the files of a change depend on each other: one declares a name that another uses, or both hold the same key.
// It reads lines and parses no language. A link too many costs a call, so the patterns err on that side.

import { groupBy, oncePerObject } from "../platform/memo.ts";
import { digest } from "../platform/text.ts";
import { type ChangedFile, type HunkLine, hunkLines } from "../repo/brief.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";

const NAME = String.raw`[\p{L}_$][\p{L}\p{N}_$]+`;
const WORD = new RegExp(NAME, "gu");

/** The first group of each is the name that a line declares. */
const DECLARATIONS = [
  // After a keyword, and after the receiver of a Go method.
  String.raw`\b(?:function\*?|def|fn|func|fun|sub|class|struct|enum|interface|trait|type|module|namespace|define|TABLE)\s+(?:\([^)]*\)\s*|self\.)?(${NAME})`,
  // A variable or a key of the top level.
  String.raw`^(?:[\w.*&<>[\]]+\s+)*(?:[\w$]+\.|\*)*(${NAME})\s*(?::(?!:)|=(?!=))`,
  // A function of the top level that has a type before it, as in C.
  String.raw`^(?!await\b)(?:[\w*&<>:]+\s+)+(?:\w+::|\*)*(${NAME})\([^;"']*$`,
  // A method. A call that takes a function also ends in a brace.
  String.raw`^\s*(?!(?:if|else|for|foreach|while|switch|catch|with|using|return|await|match)\b)(?:[\w<>[\],?*&]+\s+)*(${NAME})\([^()]*\)[^=()]*\{$`,
  // A member that other files can reach.
  String.raw`^\s+(?:(?:export|pub|public|protected|static)\s+(?:[\w<>[\],?]+\s+)*|(?:this|self|exports)\.)(${NAME})\s*(?::|=(?!=)|;)`,
  // A key of an object or of a config file.
  String.raw`^\s+["']?(${NAME})["']?\??:\s`,
].map((pattern) => new RegExp(pattern, "u"));

const EXPORT_LIST = /^(?:export(?: default)?|module\.exports\s*=|__all__\s*=)\s*[{[](.*)/;
const IMPORT = /^\s*(?:import|from|use|using|#include)\b|\brequire\b|\bfrom\s+["']/;
/** A string such as "user.created" or "/api/users", on which two files must agree. */
const KEY = /(?<=["'`])\/?\w+(?:[./:_-]\w+)+(?=["'`])/g;
/** The name of a file in a path. */
const STEM = /(?<=\/)[\w-]+(?=[."'`])/g;
/** Past this a line is data, and the patterns would be slow on it. */
const LONGEST_LINE = 300;

interface Declaration {
  /** The lines that declare the name, removed ones too. */
  lines: string[];
  /** The new version of the file declares it, so there the name means the file's own. */
  isOwn: boolean;
}

interface ScopedLine {
  line: HunkLine;
  /** The declarations that it is under, or starts. */
  enclosing: Enclosing[];
}

interface Enclosing {
  name: string;
  indent: number;
}

/** What one file does with names. */
interface Outline {
  path: string;
  declarations: Map<string, Declaration>;
  /** Those that it declares or mentions. */
  names: Set<string>;
  lines: ScopedLine[];
}

export interface FileLinks {
  /** Changes when another file of the change does something else with a name that this one declares or uses. */
  digest: string;
  /** Every name in the file's hunks. */
  names: string[];
  /** Those of them that some file of the change declares. */
  declared: string[];
  /** Those of them that only other files of the change declare. */
  reliesOn: string[];
}

export interface Links {
  of(path: string): FileLinks;
  /** The lines of other files that these files depend on, or that depend on them. Keyed by path. */
  around(paths: string[]): Map<string, HunkLine[]>;
}

/** A review asks for the links of its change once for each part and seat. */
export const linkFiles = oncePerObject(findLinks);

function findLinks(files: ChangedFile[]): Links {
  // A path whose type changes is in the change twice.
  const outlines = [...groupBy(files, ({ path }) => path)].map(([path, versions]) => outlineOf(path, versions));
  const byPath = new Map(outlines.map((outline) => [outline.path, outline]));
  const usersByName = new Map<string, Outline[]>();
  for (const { declarations } of outlines) for (const name of declarations.keys()) usersByName.set(name, []);
  for (const outline of outlines) for (const name of outline.names) usersByName.get(name)?.push(outline);
  const shared = new Map<string, SharedName>();
  for (const [name, users] of usersByName) if (users.length > 1) shared.set(name, share(name, users));

  function of(path: string): FileLinks {
    const outline = byPath.get(path) ?? outlineOf(path, []);
    const names = [...outline.names];
    const marks: string[] = [];
    const reliesOn: string[] = [];
    const declared = names.filter((name) => usersByName.has(name));
    for (const name of declared) {
      const others = shared.get(name);
      if (!others) continue;
      const declaration = outline.declarations.get(name);
      marks.push(name, declaration?.isOwn ? others.declarations : others.definitions);
      if (declaration) marks.push(others.uses);
      else reliesOn.push(name);
    }
    return { digest: digest(marks.join("\n"), 12), names, declared, reliesOn };
  }

  function around(paths: string[]): Map<string, HunkLine[]> {
    const asked = new Set(paths.flatMap((path) => byPath.get(path) ?? []));
    const found = new Map<string, Set<HunkLine>>();
    for (const own of asked) {
      for (const name of own.names) {
        for (const other of usersByName.get(name) ?? []) {
          if (asked.has(other) || !(dependsOn(own, other, name) || dependsOn(other, own, name))) continue;
          for (const line of allLinesByName(other).get(name) ?? []) {
            found.set(other.path, (found.get(other.path) ?? new Set<HunkLine>()).add(line));
          }
        }
      }
    }
    return new Map([...found].map(([path, lines]) => [path, [...lines].sort((a, b) => a.line - b.line)]));
  }

  return { of, around };
}

function dependsOn(user: Outline, declarer: Outline, name: string): boolean {
  return declarer.declarations.has(name) && !user.declarations.get(name)?.isOwn;
}

/** Digests of what the files of the change do with a name. They have no line numbers. */
interface SharedName {
  /** The lines that declare it. */
  declarations: string;
  /** The changed lines of the files that declare it. */
  definitions: string;
  /** The changed lines of the files that do not have it as their own. */
  uses: string;
}

function share(name: string, users: Outline[]): SharedName {
  const changedLines = (among: Outline[]): string[] =>
    among.flatMap((outline) => changedLinesByName(outline).get(name) ?? []).map(signed);
  const digestOf = (lines: string[]): string => digest(withoutTagNumbers(lines.join("\n")), 12);
  const declarers = users.filter((user) => user.declarations.has(name));
  const declarations = [...new Set(declarers.flatMap((user) => user.declarations.get(name)?.lines ?? []))].sort();
  return {
    declarations: digestOf(declarations),
    definitions: digestOf([...declarations, ...changedLines(declarers)]),
    uses: digestOf(changedLines(users.filter((user) => !user.declarations.get(name)?.isOwn))),
  };
}

function signed({ kind, text }: HunkLine): string {
  return `${kind} ${text}`;
}

/** Most lines of a diff are unchanged, and only `around` needs those by name. */
const changedLinesByName = oncePerObject(({ lines }: Outline) =>
  linesByName(lines.filter(({ line }) => line.kind !== "context")),
);
const allLinesByName = oncePerObject(({ lines }: Outline) => linesByName(lines));

/** For each name, the lines that mention it and those under its declaration. */
function linesByName(lines: ScopedLine[]): Map<string, HunkLine[]> {
  const byName = new Map<string, HunkLine[]>();
  for (const { line, enclosing } of lines) {
    for (const name of [...namesIn(line.text), ...enclosing.map((each) => each.name)]) {
      const known = byName.get(name);
      if (!known) byName.set(name, [line]);
      else if (known.at(-1) !== line) known.push(line);
    }
  }
  return byName;
}

function namesIn(text: string): string[] {
  const words: string[] = text.match(WORD) ?? [];
  return text.includes("/") ? words.concat(text.match(STEM) ?? []) : words;
}

function outlineOf(path: string, versions: ChangedFile[]): Outline {
  const declarations = new Map<string, Declaration>();
  const declare = (name: string, line: string, isOwn: boolean): void => {
    const declaration = declarations.get(name) ?? { lines: [], isOwn };
    declaration.lines.push(line);
    declaration.isOwn ||= isOwn;
    declarations.set(name, declaration);
  };

  // A file that comes, goes or moves declares its own name to those that import it.
  for (const { status, oldPath = path } of versions.filter(({ status }) => status !== "modified")) {
    for (const each of [path, oldPath]) declare(stemOf(each), `${status} ${each}`, false);
  }
  const lines: ScopedLine[] = [];
  for (const hunk of versions.flatMap(({ hunks }) => hunks)) {
    // The heading is the start of the declaration that the hunk lies in, without its parameters.
    let enclosing = declaredBy(`${hunk.heading ?? ""}() {`).map((name) => ({ name, indent: 0 }));
    for (const { name } of enclosing) declare(name, hunk.heading ?? "", true);

    for (const line of hunkLines([hunk])) {
      const text = withoutTagNumbers(line.text).slice(0, LONGEST_LINE);
      const indent = text.search(/\S/);
      // A bracket, or the rest of a signature, ends no definition.
      const endsSome = enclosing.some((each) => each.indent >= indent) && /^\s*[^\s(){}[\]]/.test(text);
      if (endsSome) enclosing = enclosing.filter((each) => each.indent < indent);
      for (const name of declaredBy(text)) {
        declare(name, signed(line), line.kind !== "removed");
        enclosing = [...enclosing, { name, indent }];
      }
      const keys = line.kind === "removed" ? null : text.match(KEY);
      if (keys && !IMPORT.test(text)) for (const key of keys) declare(`"${key}"`, path, true);
      lines.push({ line, enclosing });
    }
  }
  const names = new Set(namesIn(lines.map(({ line }) => line.text).join("\n")));
  for (const name of declarations.keys()) names.add(name);
  return { path, declarations, names, lines };
}

function declaredBy(text: string): string[] {
  const exported = EXPORT_LIST.exec(text)?.[1];
  if (exported !== undefined) return exported.match(WORD) ?? [];
  for (const pattern of DECLARATIONS) {
    const name = pattern.exec(text)?.[1];
    if (name) return IMPORT.test(text) ? [] : [name];
  }
  return [];
}

function stemOf(path: string): string {
  return path.replace(/^.*\/|\.[^/]*$/g, "");
}

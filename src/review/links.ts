// How the files of a change depend on each other: one declares a name that another uses, or both hold the same key.
// It reads lines and parses no language. A link too many costs a call, so the patterns err on that side.

import { oncePerObject } from "../platform/memo.ts";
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

/** What one file does with one name. */
interface Usage {
  /** The lines that declare it, removed ones too. Nothing, if the file only mentions it. */
  declaration?: string[];
  /** The new version of the file declares it, so there the name means the file's own. */
  isOwn?: boolean;
  /** The lines that mention it, and those under its declaration. */
  lines: HunkLine[];
}

type Usages = Map<string, Usage>;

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
  const byFile = new Map<string, Usages>();
  for (const file of files) byFile.set(file.path, readUsages(file, byFile.get(file.path) ?? new Map()));
  const byName = new Map<string, Usages>();
  for (const [path, usages] of byFile) {
    for (const [name, usage] of usages) {
      const users = byName.get(name);
      if (users) users.set(path, usage);
      else byName.set(name, new Map().set(path, usage));
    }
  }
  const shared = new Map<string, SharedName>();
  for (const [name, usages] of byName) {
    if (usages.size > 1 && [...usages.values()].some(({ declaration }) => declaration)) shared.set(name, share(usages));
  }

  function of(path: string): FileLinks {
    const usages: Usages = byFile.get(path) ?? new Map();
    const marks: string[] = [];
    const reliesOn: string[] = [];
    for (const [name, { declaration, isOwn }] of usages) {
      const others = shared.get(name);
      if (!others) continue;
      marks.push(name, isOwn ? others.declarations : others.definitions);
      if (declaration) marks.push(others.uses);
      else reliesOn.push(name);
    }
    const names = [...usages.keys()];
    const declared = names.filter((name) => shared.has(name) || usages.get(name)?.declaration);
    return { digest: digest(marks.join("\n"), 12), names, declared, reliesOn };
  }

  function around(paths: string[]): Map<string, HunkLine[]> {
    const found = new Map<string, Set<HunkLine>>();
    for (const path of paths) {
      for (const [name, own] of byFile.get(path) ?? []) {
        if (!shared.has(name)) continue;
        for (const [other, usage] of byName.get(name) ?? []) {
          const isLinked = (usage.declaration && !own.isOwn) || (own.declaration && !usage.isOwn);
          if (!isLinked || paths.includes(other) || usage.lines.length === 0) continue;
          const lines = found.get(other) ?? new Set<HunkLine>();
          for (const line of usage.lines) lines.add(line);
          found.set(other, lines);
        }
      }
    }
    return new Map([...found].map(([path, lines]) => [path, [...lines].sort((a, b) => a.line - b.line)]));
  }

  return { of, around };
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

function share(usages: Usages): SharedName {
  const all = [...usages.values()];
  const changedLines = (among: Usage[]): string[] =>
    among.flatMap(({ lines }) => lines.filter(({ kind }) => kind !== "context").map(signed));
  const digestOf = (lines: string[]): string => digest(withoutTagNumbers(lines.join("\n")), 12);
  const declarations = [...new Set(all.flatMap(({ declaration = [] }) => declaration))].sort();
  return {
    declarations: digestOf(declarations),
    definitions: digestOf([...declarations, ...changedLines(all.filter(({ declaration }) => declaration))]),
    uses: digestOf(changedLines(all.filter(({ isOwn }) => !isOwn))),
  };
}

function signed({ kind, text }: HunkLine): string {
  return `${kind} ${text}`;
}

/** Adds to `usages`, since a path whose type changes is in the change twice. */
function readUsages({ path, oldPath, status, hunks }: ChangedFile, usages: Usages): Usages {
  const usageOf = (name: string): Usage => {
    let usage = usages.get(name);
    if (!usage) {
      usage = { declaration: undefined, isOwn: false, lines: [] };
      usages.set(name, usage);
    }
    return usage;
  };
  const mention = (name: string, line: HunkLine): void => {
    const { lines } = usageOf(name);
    if (lines.at(-1) !== line) lines.push(line);
  };
  const declare = (name: string, declaration: string, isOwn: boolean): void => {
    const usage = usageOf(name);
    usage.declaration ??= [];
    usage.declaration.push(declaration);
    usage.isOwn ||= isOwn;
  };

  // A file that comes, goes or moves declares its own name to those that import it.
  if (status !== "modified") {
    for (const each of [path, oldPath ?? path]) declare(stemOf(each), `${status} ${each}`, false);
  }
  for (const hunk of hunks) {
    // The heading is the start of the declaration that the hunk lies in, without its parameters.
    let enclosing = declaredBy(`${hunk.heading ?? ""}() {`).map((name) => ({ name, indent: 0 }));
    for (const { name } of enclosing) declare(name, hunk.heading ?? "", true);

    for (const line of hunkLines([hunk])) {
      const text = withoutTagNumbers(line.text).slice(0, LONGEST_LINE);
      const indent = text.search(/\S/);
      // A bracket, or the rest of a signature, ends no definition.
      if (/^\s*[^\s(){}[\]]/.test(text)) enclosing = enclosing.filter((each) => each.indent < indent);
      for (const name of declaredBy(text)) {
        declare(name, signed(line), line.kind !== "removed");
        enclosing.push({ name, indent });
      }
      if (line.kind !== "removed" && !IMPORT.test(text)) {
        const keys = text.match(KEY);
        for (const key of keys ? new Set(keys) : []) declare(`"${key}"`, path, true);
      }
      for (const name of line.text.match(WORD) ?? []) mention(name, line);
      if (text.includes("/")) for (const name of text.match(STEM) ?? []) mention(name, line);
      for (const { name } of enclosing) mention(name, line);
    }
  }
  return usages;
}

function declaredBy(text: string): string[] {
  const exported = EXPORT_LIST.exec(text)?.[1];
  if (exported !== undefined) return exported.match(WORD) ?? [];
  if (IMPORT.test(text)) return [];
  for (const pattern of DECLARATIONS) {
    const name = pattern.exec(text)?.[1];
    if (name) return [name];
  }
  return [];
}

function stemOf(path: string): string {
  return path.replace(/^.*\/|\.[^/]*$/g, "");
}

// The one reader of the revision under review. Paths and search texts come from models, and all that goes back to
// them passes the content filter. Hits are taken from masked text, so a search tells nothing about a secret.
import { UsageError } from "../platform/errors.ts";
import { plural } from "../platform/text.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import type { Brief, ChangedFile, Pin } from "./brief.ts";
import { ContentGone, NoSuchFile, noSuchFile, pathsTouched, type Surveyed, WITHHELD } from "./file-tree.ts";
import { isUnder, pathFrom, spellingRule } from "./paths.ts";
import { compilePattern, GLOB, isPrivate } from "./skip.ts";
import {
  applyHunks,
  fromHunks,
  GIT_FOLDER,
  holdsLines,
  holdsSide,
  isExpected,
  MASK,
  openSource,
  orRefusal,
  type Refusal,
  readMasked,
  type SnapshotPlace,
  type Source,
} from "./snapshot-source.ts";
import { linesOf } from "./source-text.ts";

export type { Refusal };

export interface SearchHit {
  file: string;
  line: number;
  text: string;
  /** The first line of the function that it is in. */
  enclosing?: string;
}

export interface SearchResult {
  hits: SearchHit[];
  /** There were more hits than were asked for. */
  more: boolean;
  /** In words, what was left out of the search. It is the same for every text, so it tells nothing of their content. */
  unsearched: string[];
}

export interface Snapshot {
  /** Whole masked text, line numbers true. Where only hunks are known, the lines between them are empty. */
  read(path: string): Promise<{ text: string } | Refusal>;
  /** Literal search, for at most `most` hits. `within` is a file, a folder or a glob. */
  search(text: string, options: { within?: string; most: number }): Promise<SearchResult | Refusal>;
  /** One level; folders end in "/". "" or "." is the top. */
  list(folder: string): Promise<{ entries: string[] } | Refusal>;
  /** The files whose path ends in `name`. It is for code, not for a model: ignored files are among them. */
  find(name: string): Promise<string[]>;
}

/** Nothing is read until it is asked for, and no file is read twice. Without a pin, the working tree is read live. */
export function openSnapshot(brief: Brief, place: SnapshotPlace, pin?: Pin): Snapshot {
  return new RevisionReader(brief, place, pin);
}

const LONGEST_SEARCH = 1000;
const LARGEST_BATCH = 32;
/** Only in a folder that is no repository. */
const FIND_DEPTH = 4;

class RevisionReader implements Snapshot {
  private readonly texts = new Map<string, Promise<{ text: string } | Refusal>>();
  private readonly changed: ChangedFile[];
  private allPaths?: Promise<string[]>;
  private opened?: Promise<Source | undefined>;

  constructor(
    private readonly brief: Brief,
    private readonly place: SnapshotPlace,
    private readonly pin: Pin | undefined,
  ) {
    this.changed = brief.change?.files ?? [];
  }

  read(path: string): Promise<{ text: string } | Refusal> {
    const text = this.texts.get(path) ?? orRefusal("This file cannot be read", () => this.load(path));
    this.texts.set(path, text);
    return text;
  }

  search(text: string, { within = "", most }: { within?: string; most: number }) {
    return orRefusal("This search cannot be made", async () => {
      if (text === "" || text.length > LONGEST_SEARCH || /[\0\r\n]/.test(text)) {
        throw new UsageError(`give one line of text, of 1 to ${LONGEST_SEARCH} characters`);
      }
      const source = await this.source();
      const { folder, has, entries } = await this.searchScope(within, source);
      const found = (await source?.tree.grep(text, folder)) ?? [];
      const files = [...new Set([...found, ...this.pathsInBrief(source, folder)])].filter(has).sort();
      const hits: SearchHit[] = [];
      // Git is asked for attributes in batches. Most files give a hit, so one batch is mostly enough.
      const batchSize = Math.max(1, Math.min(Math.floor(most) + 1, LARGEST_BATCH));
      for (const [at, file] of files.entries()) {
        if (hits.length > most) break;
        if (at % batchSize === 0)
          await source?.filter.lookUp(files.slice(at, at + batchSize).map((path) => ({ path })));
        const read = await this.read(file);
        if ("text" in read) hits.push(...hitsIn(file, read.text, text, most + 1 - hits.length));
      }
      return { hits: hits.slice(0, most), more: hits.length > most, unsearched: this.describeGaps(entries, source) };
    });
  }

  /** What a search covers. A place that the revision lacks is refused, since "no hits" there would mislead. */
  private async searchScope(within: string, source: Source | undefined) {
    const folder = await this.locateListed(within, source);
    const entries = (await source?.tree.survey(folder)) ?? [];
    const isThere = folder === "" || !source || entries.length > 0 || this.pathsInBrief(source, folder).length > 0;
    if (isThere) return { folder, entries, has: () => true };
    if (!GLOB.test(within)) throw new UsageError("the revision under review has no such file or folder");

    const root = source.repository.cwd;
    const { matches } = compilePattern(within, root, root);
    const all = await source.tree.survey("");
    // A glob may match inside a submodule, whose files are not known.
    const mayMatch = all.filter(({ path, gap }) => matches(path) || (gap && gap !== WITHHELD));
    if (mayMatch.length === 0) throw new UsageError("no file of the revision under review matches that glob");
    return { folder: "", entries: mayMatch, has: matches };
  }

  /** Ignored files are only counted, since a listing keeps their names from a model too. */
  private describeGaps(entries: Surveyed[], source: Source | undefined): string[] {
    if (!source) return ["all code outside the diff (not known)"];
    const gaps: string[] = [];
    let ignored = 0;
    for (const { path, gap } of entries) {
      if (source.filter.options.isIgnored(path)) ignored++;
      else if (gap) gaps.push(`${path} (${gap})`);
      else if (isSecretFile(path) || this.privateReason(path)) gaps.push(`${path} (${WITHHELD})`);
    }
    return ignored > 0 ? [`${plural(ignored, "file")} that the project withholds`, ...gaps] : gaps;
  }

  list(name: string) {
    return orRefusal("This folder cannot be listed", async () => {
      const source = await this.source();
      const folder = await this.locateListed(name, source);
      const start = folder === "" ? 0 : folder.length + 1;
      const stored = ((await source?.tree.files(folder)) ?? []).filter((path) => !source?.unapplied?.has(path));
      const paths = [...stored, ...this.pathsInBrief(source, folder)].filter(
        (path) => path.length > start && !GIT_FOLDER.test(path) && !source?.filter.options.isIgnored(path),
      );
      if (paths.length === 0 && folder !== "") throw new UsageError("the revision under review has no such folder");
      return { entries: [...new Set(paths.map((path) => path.slice(start).replace(/\/.*/s, "/")))].sort() };
    });
  }

  async find(name: string): Promise<string[]> {
    this.allPaths ??= this.listAll();
    return (await this.allPaths).filter((path) => `/${path}`.endsWith(`/${name}`));
  }

  private async listAll(): Promise<string[]> {
    try {
      const source = await this.source();
      const stored = (await source?.tree.files("", FIND_DEPTH)) ?? [];
      return [...stored, ...this.pathsInBrief(source, "")];
    } catch (error) {
      if (!isExpected(error)) throw error;
      return this.pathsInBrief(undefined, "");
    }
  }

  /** Nothing, where the brief is all there is: for a diff of other code, or a repository that is gone. */
  private source(): Promise<Source | undefined> {
    this.opened ??= this.open().catch((error: unknown) => {
      // With no diff to stand in, each look-up is refused with the cause.
      if (!this.brief.change || !isExpected(error)) throw error;
      return undefined;
    });
    return this.opened;
  }

  private async open(): Promise<Source | undefined> {
    const { change } = this.brief;
    const source = await openSource(change, this.place, this.pin);
    await source.filter.continueTagsOf(this.brief, async (path) => {
      const text = await orRefusal("", () => source.tree.read(path));
      return typeof text === "string" ? text : undefined;
    });
    if (change?.revision.kind !== "patch") return source;
    if (await holdsSide(source, change.files, "after")) return source;
    if (!(await holdsSide(source, change.files, "before"))) return undefined;
    return { ...source, unapplied: new Set(change.files.flatMap(pathsTouched)) };
  }

  /** The path from the root that a model's spelling stands for. */
  private locate(name: string, source: Source | undefined): string {
    if (/^\.?\/?$/.test(name)) return "";
    const path = name.includes("\0") ? undefined : pathFrom(source?.repository.cwd ?? this.place.cwd, name);
    if (path === undefined) throw new UsageError("it lies outside the repository. Give a path from its top");
    if (GIT_FOLDER.test(path)) throw new UsageError("it belongs to git, not to the project");
    return path;
  }

  /** As `locate`, in the spelling that the tree lists: a disk may take `SRC` for `src`, and git does not. */
  private async locateListed(name: string, source: Source | undefined): Promise<string> {
    const path = this.locate(name, source);
    if (!source || path === "" || (await source.tree.files(path)).length > 0) return path;
    this.allPaths ??= this.listAll();
    const spell = spellingRule(source.repository.cwd);
    const wanted = spell(path);
    const depth = path.split("/").length;
    const below = (await this.allPaths).filter((listed) => isUnder(wanted, spell(listed)));
    const spellings = below.map((listed) => listed.split("/", depth).join("/"));
    return spellings.includes(path) ? path : (spellings[0] ?? path);
  }

  /** The files whose text the tree does not have. */
  private pathsInBrief(source: Source | undefined, folder: string): string[] {
    const patched = !source || source.unapplied ? this.changed : [];
    const shown = patched.filter(({ status, path }) => status !== "deleted" && !this.privateReason(path));
    return [...shown, ...(this.brief.attached ?? [])].map(({ path }) => path).filter((path) => isUnder(folder, path));
  }

  private privateReason(path: string): string | undefined {
    return this.brief.skipped.find(({ file, reason }) => file === path && isPrivate(reason))?.reason;
  }

  /** What a model was shown can always be read again, so the brief stands in where the tree fails. */
  private async load(name: string): Promise<{ text: string }> {
    const attachedAs = (path: string) => this.brief.attached?.find((file) => file.path === path)?.text;
    const entriesAt = (path: string) => this.changed.filter((file) => file.path === path && file.status !== "deleted");
    const attached = this.brief.change ? undefined : attachedAs(name);
    if (attached !== undefined) return { text: attached };
    let path = name;
    try {
      const source = await this.source();
      if (entriesAt(name).length === 0 && attachedAs(name) === undefined) path = this.locate(name, source);
      if (!source) throw new UsageError("only the lines of the diff are known");
      return { text: await this.loadFromTree(source, this.locate(path, source), entriesAt(path)) };
    } catch (error) {
      if (!isExpected(error) || error instanceof ContentGone) throw error;
      const text = fromHunks(entriesAt(path)) ?? attachedAs(path);
      if (text !== undefined) return { text };
      const listed = error instanceof NoSuchFile ? await this.locateListed(path, await this.source()) : path;
      if (listed === path) throw error;
      return this.load(listed);
    }
  }

  private async loadFromTree(source: Source, path: string, entries: ChangedFile[]): Promise<string> {
    const [file] = entries;
    const reason = this.privateReason(path);
    if (reason) throw new UsageError(`it is withheld (${reason})`);
    if (path === "") throw new UsageError("it is a folder");
    if (source.unapplied?.has(path)) {
      if (!file) throw noSuchFile();
      return applyHunks(file.status === "added" ? "" : await readMasked(source, file.oldPath ?? path), file);
    }
    // The changed files are the ones most read, so git is asked once for the attributes of all.
    if (file) await source.filter.lookUp(this.changed);
    const text = await readMasked(source, path, file?.oldPath);
    const isEdited = source.isOnDisk && entries.some((entry) => !holdsLines(text, entry, "after"));
    if (isEdited) throw new UsageError("it was edited after the review began");
    return text;
  }
}

function hitsIn(file: string, content: string, text: string, most: number): SearchHit[] {
  const lines = linesOf(content);
  const hits: SearchHit[] = [];
  for (let at = 0; at < lines.length && hits.length < most; at++) {
    const line = lines[at] ?? "";
    // Git picks a file by its raw text, so a hit in a mask's own letters would tell that the secret has them.
    if (!line.includes(text) || !line.split(MASK).some((piece) => piece.includes(text))) continue;
    const enclosing = enclosingFunction(lines, at);
    hits.push({ file, line: at + 1, text: line, ...(enclosing && { enclosing }) });
  }
  return hits;
}

/** As `git grep -p` takes it, less labels. */
const TOP_LEVEL = /^(?!\w+:\s*$)[A-Za-z_$]/;
const DECLARED = /^(?:[\w()]+ ){0,4}(?:def|fn|func|fun|function|sub)\b/;
const METHOD =
  /^(?!(?:if|else|for|foreach|while|switch|catch|with|using|return|await|match)\b)[\w<>[\],?#*&: ]+\(.*\)[^=]*\{$/;

/** `git grep -p` would name a method's class, and would quote the line unmasked. */
function enclosingFunction(lines: string[], hit: number): string | undefined {
  let depth = lines[hit]?.search(/\S/) ?? 0;
  for (let at = hit - 1; at >= 0 && depth > 0; at--) {
    const line = lines[at] ?? "";
    const indent = line.search(/\S/);
    if (indent === -1 || indent >= depth) continue;
    const code = line.trim().slice(0, 200);
    if (indent === 0 ? TOP_LEVEL.test(code) : DECLARED.test(code) || METHOD.test(code)) return code;
    // The rest of a signature, a brace, a label or a directive opens no block of its own.
    if (indent > 0 && /^\w/.test(code)) depth = indent;
  }
  return undefined;
}

// The one reader of the revision under review. Paths and search texts come from models, and all that goes back to
// them passes the content filter. Hits are taken from masked text, so a search tells nothing about a secret.
import { posix } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { plural } from "../platform/text.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import type { Brief, ChangedFile, Pin } from "./brief.ts";
import { codeOf, definitionsOf, enclosingFunction, type Span, wordPattern } from "./code-shape.ts";
import { ContentGone, NoSuchFile, noSuchFile, type Surveyed, WITHHELD } from "./file-tree.ts";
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
import { pathsTouched } from "./stored-tree.ts";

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

export interface Definition extends Span {
  file: string;
}

export interface SymbolResult extends SearchResult {
  /** Those nearest to the change come first. The hits are the uses outside them. */
  definitions: Definition[];
  /** The name is in too many files for all to be looked through for definitions. */
  mayHaveMore: boolean;
}

export interface SearchOptions {
  /** A file, a folder or a glob. */
  within?: string;
  /** How many hits to give at most. */
  most: number;
}

export interface Snapshot {
  /** Whole masked text, line numbers true. Where only hunks are known, the lines between them are empty. */
  read(path: string): Promise<{ text: string } | Refusal>;
  /** As `read`, before the change. A renamed file may be asked for by either name. */
  readBefore(path: string): Promise<{ text: string } | Refusal>;
  /** Literal search. */
  search(text: string, options: SearchOptions): Promise<SearchResult | Refusal>;
  /** Where a name is defined, and where else it stands as a whole word. */
  symbol(name: string, options: SearchOptions): Promise<SymbolResult | Refusal>;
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
const FIRST_BATCH = 10;
const LARGEST_BATCH = 100;
/** Asking for attributes starts git up to four times, and a path more costs little. */
const FILES_IN_A_LOOKUP = 500;
const MOST_DEFINITIONS = 4;
const MOST_FILES_FOR_DEFINITIONS = 500;
/** Only in a folder that is no repository. */
const FIND_DEPTH = 4;

interface Scope {
  folder: string;
  has(path: string): boolean;
  unsearched: string[];
}

type IsHit = (line: string, file: string, at: number) => boolean;

class RevisionReader implements Snapshot {
  private readonly texts = new Map<string, Promise<{ text: string } | Refusal>>();
  private readonly scopes = new Map<string, Promise<Scope>>();
  private readonly greps = new Map<string, Promise<string[]>>();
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
    return once(this.texts, path, () => orRefusal("This file cannot be read", () => this.load(path)));
  }

  readBefore(name: string) {
    return orRefusal("The old version cannot be read", async () => {
      if (!this.brief.change) throw new UsageError("no change is under review");
      const source = await this.source();
      const path = this.changed.some((file) => file.path === name) ? name : await this.locateListed(name, source);
      const own = this.changed.filter((file) => file.path === path && file.status !== "added");
      const entries = own.length > 0 ? own : this.changed.filter((file) => file.oldPath === path);
      const [file] = entries;
      if (file) return { text: await this.undo(file.path, entries) };
      if (this.changed.some((added) => added.path === path)) throw new UsageError("the change adds this file");
      return this.load(path);
    });
  }

  /**
   * The new version with its hunks undone. Both are masked already, so the old version can show nothing that the diff
   * and a read do not, and it needs no revision of its own.
   */
  private async undo(path: string, entries: ChangedFile[]): Promise<string> {
    const skipped = this.brief.skipped.find(({ file }) => file === path);
    if (skipped) throw new UsageError(`its change is not shown (${skipped.reason})`);
    const last = entries.at(-1);
    let text = last?.status === "deleted" ? "" : (await this.load(path)).text;
    if (last && !holdsLines(text, last, "after")) throw new UsageError("only the lines of the diff are known");
    for (const entry of [...entries].reverse()) text = applyHunks(text, entry, "before");
    return text;
  }

  search(text: string, options: SearchOptions) {
    return orRefusal("This search cannot be made", async () => {
      const { files, unsearched } = await this.candidates(text, options.within);
      const found = await this.hitsIn(files, options.most, (line) => shows(line, (piece) => piece.includes(text)));
      return { ...found, unsearched };
    });
  }

  symbol(name: string, options: SearchOptions) {
    return orRefusal("This symbol cannot be looked up", async () => {
      const { files, unsearched } = await this.candidates(name, options.within);
      const nearestFirst = byNearness(files, this.changed);
      const definitions = await this.definitionsIn(nearestFirst.slice(0, MOST_FILES_FOR_DEFINITIONS), name);
      const word = wordPattern(name);
      const isUse: IsHit = (line, file, at) =>
        shows(line, (piece) => word.test(piece)) &&
        !definitions.some((each) => each.file === file && each.first <= at && at <= each.last);
      const uses = await this.hitsIn(nearestFirst, options.most, isUse);
      const mayHaveMore = definitions.length === MOST_DEFINITIONS || files.length > MOST_FILES_FOR_DEFINITIONS;
      return { ...uses, definitions, mayHaveMore, unsearched };
    });
  }

  /** The files that hold `text` before they are masked. Members often ask for the same, and git is asked once. */
  private async candidates(text: string, within = ""): Promise<{ files: string[]; unsearched: string[] }> {
    if (text === "" || text.length > LONGEST_SEARCH || /[\0\r\n]/.test(text)) {
      throw new UsageError(`give one line of text, of 1 to ${LONGEST_SEARCH} characters`);
    }
    const source = await this.source();
    const { folder, has, unsearched } = await once(this.scopes, within, () => this.searchScope(within, source));
    const found = source ? await once(this.greps, `${text}\n${folder}`, () => source.tree.grep(text, folder)) : [];
    return { files: [...new Set([...found, ...this.pathsInBrief(source, folder)])].filter(has).sort(), unsearched };
  }

  private async hitsIn(files: string[], most: number, isHit: IsHit): Promise<Omit<SearchResult, "unsearched">> {
    const hits: SearchHit[] = [];
    for await (const [file, lines] of this.readAhead(files, (path) => this.linesOf(path))) {
      for (const [at, text] of lines.entries()) {
        if (!isHit(text, file, at)) continue;
        if (hits.length >= most) return { hits, more: true };
        const opening = enclosingFunction(lines, at);
        hits.push({ file, line: at + 1, text, ...(opening !== undefined && { enclosing: codeOf(lines[opening]) }) });
      }
    }
    return { hits, more: false };
  }

  private async definitionsIn(files: string[], name: string): Promise<Definition[]> {
    const source = await this.source();
    const definedIn = async (file: string): Promise<Span[]> => {
      // Masking is the slow part, so a file is passed over if it has no definition even unmasked.
      const raw = source && !source.unapplied ? await orRefusal("", () => source.tree.read(file)) : undefined;
      if (typeof raw === "string" && definitionsOf(name, linesOf(raw)).length === 0) return [];
      return definitionsOf(name, await this.linesOf(file));
    };
    const definitions: Definition[] = [];
    for await (const [file, spans] of this.readAhead(files, definedIn)) {
      definitions.push(...spans.map((span) => ({ file, ...span })));
      if (definitions.length >= MOST_DEFINITIONS) break;
    }
    return definitions.slice(0, MOST_DEFINITIONS);
  }

  /** Files that are read together share their calls to git. The batches grow, since the reader may stop early. */
  private async *readAhead<Read>(
    files: string[],
    read: (file: string) => Promise<Read>,
  ): AsyncGenerator<[string, Read]> {
    const source = await this.source();
    let lookedUp = 0;
    for (let at = 0; at < files.length; ) {
      const batch = files.slice(at, at + Math.min(FIRST_BATCH + at, LARGEST_BATCH));
      if (at + batch.length > lookedUp) {
        lookedUp = at + FILES_IN_A_LOOKUP;
        await source?.filter.lookUp(files.slice(at, lookedUp).map((path) => ({ path })));
      }
      yield* await Promise.all(batch.map(async (file): Promise<[string, Read]> => [file, await read(file)]));
      at += batch.length;
    }
  }

  /** None, of a file that may not be read. */
  private async linesOf(file: string): Promise<string[]> {
    const read = await this.read(file);
    return "text" in read ? linesOf(read.text) : [];
  }

  /** What a search covers. A place that the revision lacks is refused, since "no hits" there would mislead. */
  private async searchScope(within: string, source: Source | undefined): Promise<Scope> {
    const folder = await this.locateListed(within, source);
    const entries = (await source?.tree.survey(folder)) ?? [];
    const isThere = folder === "" || !source || entries.length > 0 || this.pathsInBrief(source, folder).length > 0;
    if (isThere) return { folder, has: () => true, unsearched: this.describeGaps(entries, source) };
    if (!GLOB.test(within)) throw new UsageError("the revision under review has no such file or folder");

    const root = source.repository.cwd;
    const { matches } = compilePattern(within, root, root);
    const all = await source.tree.survey("");
    // A glob may match inside a submodule, whose files are not known.
    const mayMatch = all.filter(({ path, gap }) => matches(path) || (gap && gap !== WITHHELD));
    if (mayMatch.length === 0) throw new UsageError("no file of the revision under review matches that glob");
    return { folder: "", has: matches, unsearched: this.describeGaps(mayMatch, source) };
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

function once<Value>(known: Map<string, Value>, key: string, make: () => Value): Value {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** Git picks a file by its raw text, so a hit in a mask's own letters would tell that the secret has them. */
function shows(line: string, holds: (piece: string) => boolean): boolean {
  return holds(line) && line.split(MASK).some(holds);
}

/** The changed files, then their neighbours in the same language, then the rest of that language, then all others. */
function byNearness(files: string[], changed: ChangedFile[]): string[] {
  const traitsOf = (path: string): string[] => [
    path,
    `${posix.dirname(path)}/*${posix.extname(path)}`,
    `*${posix.extname(path)}`,
  ];
  const ofChange = new Set(changed.flatMap(({ path }) => traitsOf(path)));
  const nearness = new Map(files.map((path) => [path, traitsOf(path).filter((trait) => ofChange.has(trait)).length]));
  return [...files].sort((a, b) => (nearness.get(b) ?? 0) - (nearness.get(a) ?? 0));
}

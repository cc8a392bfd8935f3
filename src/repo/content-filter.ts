// The one way from a repository, stdin or a task to a prompt: ignore rules, skipping, limits and masking.
// `reasonToSkip` says whether a path may be sent; `admitFile` and `admitText` give text that is fit to send.
// `admitChange`, in admit-change.ts, puts each file of a diff to the same filter.
import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../platform/errors.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import { hasNumberedTag, TagNumbers } from "../secrets/tags.ts";
import { AttributeReader, type Attributes, type Sides } from "./attributes.ts";
import { type Brief, hunkLines } from "./brief.ts";
import { hasDiffSign, namesInDiffs } from "./diff-headers.ts";
import type { Place } from "./git.ts";
import { isNotebook, notebookSource, withoutImages } from "./notebook.ts";
import { type ParsedDiff, type ParsedFile, parseDiff } from "./parse-diff.ts";
import { linkTarget, pathFrom, pathsMeantBy } from "./paths.ts";
import type { IsIgnored, Selection } from "./skip.ts";
import { hasGeneratedMark, isMinified, isPrivate, SKIP_REASONS, skipAsStandIn, skipByName } from "./skip.ts";
import { countLines, type InputTotal, linesOf, MOST_LINES, tooMuchText } from "./source-text.ts";

/** A file, as far as it is known before it is read. */
export interface FileName {
  /** From the root; or absolute, outside it. */
  path: string;
  oldPath?: string;
  /** Other paths that the same content has, such as a link's target. */
  aliases?: string[];
  /** It was asked for by name, so it is wanted even if it is a lockfile or generated. */
  isNamed?: boolean;
  /** It was asked for by its folder or a glob, so it is wanted even if it is vendored. */
  isAttached?: boolean;
  /** The content is as git stores it, not as a filter shows it. */
  isStored?: boolean;
  /** A reason to skip it that its reader came upon. */
  skip?: string;
}

/** What may be sent and stored. */
export interface Admitted {
  /** Set, with the reason, if the text is left out. */
  skipped?: string;
  /** Every line keeps its number. */
  text: string;
  /** How many values were masked. */
  masked: number;
  warnings: string[];
}

const NOTHING: Admitted = { text: "", masked: 0, warnings: [] };

export interface FilterOptions extends Place {
  root: string;
  isIgnored: IsIgnored;
  sides?: Sides;
  selection?: Selection;
  /** The change may not say what is skipped. */
  untrusted?: boolean;
  /** Without it, only each file alone is held to the limits. */
  total?: InputTotal;
  /** Shared by all the filters of a run. */
  tagNumbers?: TagNumbers;
}

/** No pointer to data is longer. Longer ciphertext does no harm. */
const LONGEST_STAND_IN = 100_000;

/** Each is read before the first look-up. */
const MOST_FILES_TO_LEARN_TAGS = 30;

export class ContentFilter {
  tagNumbers: TagNumbers;
  private readonly attributes: AttributeReader;

  constructor(readonly options: FilterOptions) {
    const { root, env, signal, sides = { before: ["HEAD"] } } = options;
    this.attributes = new AttributeReader({ cwd: root, env, signal }, sides);
    this.tagNumbers = options.tagNumbers ?? new TagNumbers();
  }

  /**
   * Numbers the values that `brief` shows as it does, and others after them. A brief holds no values, so they are taken
   * from its files, which `read` gives unmasked, or not at all.
   */
  async continueTagsOf(brief: Brief, read: (path: string) => Promise<string | undefined>): Promise<void> {
    const { lastTag, change, attached = [] } = brief;
    this.tagNumbers = new TagNumbers(lastTag);
    // The files may be either side of a piped diff.
    const changed = change?.revision.kind === "patch" ? [] : (change?.files ?? []);
    const shown = [
      ...changed.map(({ path, hunks }) => ({
        path,
        lines: [...hunkLines(hunks)].filter(({ kind }) => kind !== "removed"),
      })),
      ...attached.map(({ path, text }) => ({ path, lines: linesOf(text).map((text, at) => ({ text, line: at + 1 })) })),
    ];
    const tagged = shown.filter(({ lines }) => lines.some(({ text }) => hasNumberedTag(text)));
    for (const { path, lines } of tagged.slice(0, MOST_FILES_TO_LEARN_TAGS)) {
      const raw = linesOf((await read(path)) ?? "");
      for (const { line, text } of lines) this.tagNumbers.learn(raw[line - 1] ?? "", text);
    }
  }

  /** `read` is called only if the file may be sent, and gives nothing for a binary one. */
  async admitFile(file: FileName, read: () => Promise<string | undefined> | string | undefined): Promise<Admitted> {
    const skipped = await this.reasonToSkip(file);
    if (skipped) return { ...NOTHING, skipped };
    const text = await read();
    if (text === undefined) return { ...NOTHING, skipped: SKIP_REASONS.binary };
    const { path, aliases } = file;
    const standIn = text.length <= LONGEST_STAND_IN ? skipAsStandIn(path, linesOf(text)) : undefined;
    if (standIn) return { ...NOTHING, skipped: standIn };
    if (!file.isNamed && isMinified(path, linesOf(text))) return { ...NOTHING, skipped: SKIP_REASONS.generated };
    return this.admit(text, path, aliases?.[0] ?? path);
  }

  /** Text that is no file. `name` reads as in "the task". */
  admitText(text: string, name: string): Promise<Admitted> {
    return this.admit(text, name);
  }

  /** Spares a call to git for each file, where many are to be asked about. */
  async lookUp(files: FileName[]): Promise<void> {
    await this.attributes.lookUp(files.flatMap((file) => this.pathsOf(file)));
  }

  /** Of a file that was looked up. */
  attributesOf(path: string): Attributes {
    return this.attributes.of(path);
  }

  /** What can be told from names alone, about any path. `admitFile` may find more in the content. */
  async reasonToSkip(file: FileName): Promise<string | undefined> {
    const { path, oldPath = path, isNamed, isAttached, isStored, skip } = file;
    const { isIgnored, untrusted, selection } = this.options;
    await this.lookUp([file]);
    const paths = this.pathsOf(file);
    // An untrusted change may mark a stored file as encrypted to hide it from the review, so only an earlier mark
    // counts. If the new mark is true, git holds ciphertext and nothing leaks.
    const mark = untrusted && isStored ? "wasEncrypted" : "isEncrypted";
    if (paths.some((each) => this.attributes.of(each)[mark])) return SKIP_REASONS.encrypted;
    if (paths.some(isIgnored)) return SKIP_REASONS.ignored;
    const isSelected = isNamed || !selection || selection.has(path) || selection.has(oldPath);
    if (isSelected && this.isSecret(file)) return SKIP_REASONS.secretFile;
    if (skip || isNamed) return skip;
    if (!isSelected) return SKIP_REASONS.unselected;
    // Moving a file to a lockfile's name is a change worth seeing.
    const byName = skipByName(oldPath) ? skipByName(path) : undefined;
    if (byName || untrusted) return byName;
    const { filter, isMarked } = this.attributes.of(path);
    if (filter === "lfs" && !isStored) return SKIP_REASONS.lfs;
    if (isMarked) return SKIP_REASONS.attributes;
    const isCopy = [oldPath, path].every((each) => this.attributes.of(each).isVendored);
    const isAskedFor = isAttached || selection?.namesVendored(path);
    return isCopy && !isAskedFor ? SKIP_REASONS.vendored : undefined;
  }

  /** Whether a file that starts with these lines is skipped as a generator's. */
  isGenerated(firstLines: string[]): boolean {
    return !this.options.untrusted && hasGeneratedMark(firstLines);
  }

  /**
   * The unified diff in a text. `exposed` is a file that must not be sent as plain text, and that has some of its
   * content in the rest: in a diff of another form, or fallen out of a hunk.
   */
  async findDiff(text: string): Promise<Omit<ParsedDiff, "files"> & { files: DiffInText[]; exposed?: string }> {
    const parsed = parseDiff(text);
    const files = parsed.files.map((file) => ({ ...file, ...this.namedInDiff(file.path, file.oldPath, file.names) }));
    const strays = hasDiffSign(parsed.rest) ? namesInDiffs(parsed.rest).map((name) => this.namedInDiff(name)) : [];
    await this.lookUp([...files, ...strays]);
    for (const file of [...files.filter(({ isDamaged, maySpill }) => isDamaged || maySpill), ...strays]) {
      const exposed = await this.sensitivePath(file);
      if (exposed) return { ...parsed, files, exposed };
    }
    return { ...parsed, files };
  }

  private namedInDiff(name: string, oldPath?: string, others: string[] = []): FileName {
    const { root, cwd } = this.options;
    // Git's prefixes, the mnemonic ones too.
    const [path = name, ...names] = [name, ...others].map((each) => each.replace(/^[abciow12]\//, ""));
    const meant = [...new Set([path, ...names])].flatMap((each) => pathsMeantBy(each, root, cwd));
    // `diff -r` follows links, and shows the target's content under the link's name.
    const aliases = [...meant, ...meant.flatMap((each) => linkTarget(root, each) ?? [])];
    return { path: others.length > 0 ? name : path, oldPath, aliases };
  }

  private pathsOf({ path, oldPath = path, aliases = [] }: FileName): string[] {
    return [...new Set([path, oldPath, ...aliases])].flatMap((each) => pathFrom(this.options.root, each) ?? []);
  }

  private isSecret({ path, oldPath = path, aliases = [] }: FileName): boolean {
    // Outside the project only the nearest folder counts: the user may keep all their work under any name.
    const asJudged = (each: string) => pathFrom(this.options.root, each) ?? each.split("/").slice(-2).join("/");
    return [path, oldPath, ...aliases].map(asJudged).some(isSecretFile);
  }

  /** One of the file's paths, if it is private. */
  async sensitivePath(file: FileName): Promise<string | undefined> {
    for (const path of [...(file.aliases ?? []), file.path, ...(file.oldPath ? [file.oldPath] : [])]) {
      if (isPrivate(await this.reasonToSkip({ path, isNamed: true }))) return path;
    }
    return undefined;
  }

  private async admit(raw: string, name: string, path?: string): Promise<Admitted> {
    const mayBeNotebook = path === undefined || isNotebook(path);
    const source = mayBeNotebook ? (notebookSource(raw) ?? raw) : raw;
    if (countLines(source) > MOST_LINES) throw tooMuchText(name);
    this.options.total?.add(name, source);
    let inner: Admitted = { text: source, masked: 0, warnings: [] };
    const plain = withoutColour(source);
    if (hasDiffSign(plain)) {
      const { files, exposed } = await this.findDiff(plain);
      if (exposed && path === undefined) throw unreadableDiff(name, exposed);
      if (exposed) return { ...NOTHING, skipped: SKIP_REASONS.privateDiff };
      inner = await this.filterDiffIn(plain, files, name);
    }
    const { text, secrets } = await maskSecrets(inner.text, path, this.tagNumbers);
    return { ...inner, text, masked: inner.masked + secrets.length };
  }

  /** Holds each file of a diff in a text to the rules for its own path, and leaves every other line where it is. */
  private async filterDiffIn(text: string, files: DiffInText[], name: string): Promise<Admitted> {
    const lines = text.split("\n");
    const warnings = new Set<string>();
    let masked = 0;
    for (const file of files) {
      const [start, end] = file.span;
      if (start === end) continue;
      const reason = await this.reasonToSkip({ ...file, isNamed: true });
      if (isPrivate(reason)) {
        lines.fill("", start, end);
        lines[start] = `[Not shown: ${reason}]`;
        warnings.add(`The diff of ${file.path} in ${name} is left out: ${reason}.`);
        continue;
      }
      const body = lines.slice(start, end);
      const margin = body[0]?.startsWith("@@@") ? /^(?:@@@ .*? @@@|[ +-]{0,2})/ : /^(?:@@ .*? @@ ?|[ +-]?)/;
      const code = body.map((line) => (isNotebook(file.path) ? withoutImages(line) : line).replace(margin, ""));
      const safe = await maskSecrets(code.join("\n"), file.path, this.tagNumbers);
      for (const [at, line] of safe.text.split("\n").entries()) lines[start + at] = body[at]?.match(margin) + line;
      masked += safe.secrets.length;
    }
    return { ...NOTHING, text: lines.join("\n"), masked, warnings: [...warnings] };
  }
}

type DiffInText = ParsedFile & FileName;

export function unreadableDiff(where: string, path?: string): UsageError {
  const risk = path ? `, and it names ${path}, which may not be sent as it is` : ", so ignore rules cannot be applied";
  return new UsageError(
    `A diff in ${where} is damaged or not a plain unified diff${risk}. Make it again with "git diff" or "diff -u", ` +
      "with no option that changes its form, and no indent or quoting. Or use --staged, --base or --commit.",
  );
}

/** Colour survives a pipe under color.ui=always, and would hide a diff, its paths or a secret's first letters. */
export function withoutColour(text: string): string {
  return text.includes("\x1b[") ? stripVTControlCharacters(text) : text;
}

// Puts the files of a change to the content filter. What is skipped for review is still searched for secrets.

import { maskSecrets } from "../secrets/mask.ts";
import type { TagNumbers } from "../secrets/tags.ts";
import { digestValues } from "../secrets/value-digest.ts";
import type { AddedSecret, Attachment, ChangedFile, Hunk, SkippedFile } from "./brief.ts";
import { hunkLines, secretFingerprint } from "./brief.ts";
import type { ContentFilter, FileName } from "./content-filter.ts";
import { isNotebook, sourceHunks, type Versions, withoutImages } from "./notebook.ts";
import type { DiffFile } from "./parse-diff.ts";
import { type ShownSize, shownSize } from "./sections.ts";
import { isOutOfScope, SKIP_REASONS, skipAsStandIn } from "./skip.ts";
import { InputTotal, linesOf, tooMuchText } from "./source-text.ts";

export interface FileChange extends FileName, DiffFile {
  versions?: Versions;
  /** It is too large, so its hunks are missing or hold only its start. */
  isCut?: boolean;
}

export interface AdmittedChange {
  /** Masked, in order of arrival. A skipped file has no hunks. */
  files: ChangedFile[];
  skipped: SkippedFile[];
  secrets: AddedSecret[];
  /** Skipped files that were too large to search for secrets, or could not be read. */
  unsearched: string[];
}

/** It holds the secret itself, so it must not leave this file's functions for a brief. */
interface FoundSecret extends AddedSecret {
  value: string;
}

interface Choice {
  /** With the hunks to show. */
  file: FileChange;
  reason?: string;
  /** Hunks that add lines which no model is shown. Nothing, if they cannot be searched. */
  hidden?: Hunk[];
}

/** Source files are left out, or a diff in a comment could hide the code around it from the review. */
const MAY_HOLD_A_DIFF = /\.(?:patch|diff|rej|eml|mbox|txt|log|md)$/i;
const STARTS_A_DIFF = /^.(?:diff -|(?:From|commit) [\da-f]{40})/;
/** These hold no text, or hold secrets by right. */
const NEVER_SEARCHED: string[] = [SKIP_REASONS.binary, SKIP_REASONS.submodule, SKIP_REASONS.encrypted];

/** In characters. A smaller change is masked in a moment, and its calls can then be counted exactly. */
const SLOW_TO_MASK = 4 * 2 ** 20;

/**
 * Gets the sizes of the files that are to be shown, and may refuse the change by throwing.
 * `filesRead` is given if more may follow.
 */
type CheckSize = (sizes: ShownSize[], filesRead?: number) => Promise<void>;

/** A large change is put to `checkSize` before it is masked, and each time that it doubles while it is read. */
export async function admitChange(
  filter: ContentFilter,
  changes: AsyncIterable<FileChange> | FileChange[],
  checkSize?: CheckSize,
): Promise<AdmittedChange> {
  // All of it is counted before any is masked, which is the slow part.
  const searched = new InputTotal();
  const choices: Choice[] = [];
  let characters = 0;
  let nextCheck = 2 * SLOW_TO_MASK;
  for await (const file of changes) {
    if (characters >= nextCheck) {
      await checkSize?.(shownSizes(choices), choices.length);
      nextCheck = 2 * characters;
    }
    const choice = await select(filter, file, searched);
    choices.push(choice);
    for (const { lines } of choice.file.hunks) for (const line of lines) characters += line.length;
  }
  if (characters >= SLOW_TO_MASK) await checkSize?.(shownSizes(choices));

  const { counted, reasons } = byPath(choices);
  const files: ChangedFile[] = [];
  const secrets: FoundSecret[][] = [];
  for (const { file, hidden = [] } of counted) {
    const { path, oldPath, status, notes, blob } = file;
    const isSkipped = reasons.has(path);
    const shown = await maskHunks({ ...file, hunks: isSkipped ? [] : file.hunks }, { numbers: filter.tagNumbers });
    const unshown = await secretsIn({ ...file, hunks: isSkipped ? [...file.hunks, ...hidden] : hidden });
    const known = new Set(shown.secrets.map(({ line }) => line));
    const all = [...shown.secrets, ...unshown.filter(({ line }) => !known.has(line))];
    secrets.push(all.map((secret) => ({ ...secret, file: path })));
    files.push({
      path,
      status,
      ...(oldPath && { oldPath }),
      ...(notes && { notes }),
      ...(blob && { blob }),
      hunks: shown.hunks,
    });
  }
  return {
    files,
    skipped: [...reasons].map(([file, reason]) => ({ file, reason })),
    secrets: await withDigests(secrets.flat()),
    unsearched: counted.filter(({ hidden }) => hidden === undefined).map(({ file }) => file.path),
  };
}

/** A file that becomes a link, or the reverse, is deleted and added. What is added decides whether it is skipped. */
function byPath(choices: Choice[]): { counted: Choice[]; reasons: Map<string, string> } {
  const kept = new Set(choices.flatMap(({ file }) => (file.status === "deleted" ? [] : file.path)));
  const counted = choices.filter(({ file, reason }) => !(reason && file.status === "deleted" && kept.has(file.path)));
  const reasons = new Map<string, string>();
  for (const { file, reason } of counted) if (reason) reasons.set(file.path, reason);
  return { counted, reasons };
}

function shownSizes(choices: Choice[]): ShownSize[] {
  const { counted, reasons } = byPath(choices);
  return counted.filter(({ file }) => !reasons.has(file.path)).map(({ file }) => shownSize(file));
}

async function withDigests(found: FoundSecret[]): Promise<AddedSecret[]> {
  const digests = await digestValues(found);
  return found.map(({ value, ...secret }, at) => ({ ...secret, valueDigest: digests[at] }));
}

async function select(filter: ContentFilter, { versions, ...file }: FileChange, searched: InputTotal): Promise<Choice> {
  let reason = (await filter.reasonToSkip(file)) ?? (await reasonInHunks(filter, file));
  if (file.isCut && !reason) throw tooMuchText(file.path);
  const isCells = isNotebook(file.path) && file.hunks.length > 0;
  let hunks = file.hunks;
  if (reason) hunks = [];
  else if (isCells) hunks = sourceHunks(file.hunks, versions);
  if (isCells && hunks.length === 0) reason ??= SKIP_REASONS.outputs;
  for (const { lines } of hunks) filter.options.total?.add(file.path, lines);

  const choice = { file: { ...file, hunks }, reason };
  const hasNoText = file.hunks.length === 0 && NEVER_SEARCHED.includes(reason ?? "");
  const isShownWhole = !reason && !isCells;
  if (isShownWhole || hasNoText || isOutOfScope(reason) || file.status === "deleted") return { ...choice, hidden: [] };
  const hidden = file.hunks
    .filter(({ lines }) => lines.some((line) => line[0] === "+"))
    .map((hunk) => (isCells ? { ...hunk, lines: hunk.lines.map(withoutImages) } : hunk));
  const fits = !file.isCut && searched.addIfItFits(hidden.flatMap(({ lines }) => lines));
  return fits ? { ...choice, hidden } : choice;
}

async function reasonInHunks(filter: ContentFilter, file: FileChange): Promise<string | undefined> {
  const { path, status, hunks } = file;
  if (file.submodule) return SKIP_REASONS.submodule;
  if (file.opaque) return SKIP_REASONS.binary;
  const side = (without: string): Iterable<string> => linesWithout(hunks, without);
  const standIn = skipAsStandIn(path, side(status === "deleted" ? "+" : "-"));
  if (standIn || filter.options.untrusted) return standIn;
  // What replaces ciphertext is that file, decrypted.
  if (skipAsStandIn(path, side("+")) === SKIP_REASONS.encrypted) return SKIP_REASONS.encrypted;
  const start = hunks[0]?.newStart === 1 ? hunks[0].lines.slice(0, 10) : [];
  if (MAY_HOLD_A_DIFF.test(path) || STARTS_A_DIFF.test(start[0] ?? "")) {
    const { files, exposed } = await filter.findDiff([...side("")].join("\n"));
    if (exposed) return SKIP_REASONS.privateDiff;
    for (const inner of files) if (await filter.sensitivePath(inner)) return SKIP_REASONS.privateDiff;
  }
  // A mark that this change puts on an existing file does not count.
  const head = start.filter((line) => status === "added" || line[0] !== "+").map((line) => line.slice(1));
  return filter.isGenerated(head) ? SKIP_REASONS.generated : undefined;
}

/** One version of the hunks. Most readers stop at its first line, so no list is made. */
function* linesWithout(hunks: Hunk[], sign: string): Generator<string> {
  for (const { lines } of hunks) {
    for (const line of lines) if (line[0] !== sign) yield line.slice(1);
  }
}

/** The lines stay out of the brief, so each secret carries the hash of its masked line, to be known by. */
async function secretsIn(file: FileChange): Promise<FoundSecret[]> {
  const { hunks, secrets } = await maskHunks(file, { isShown: false });
  if (secrets.length === 0) return [];
  const masked = new Map<number, string>();
  for (const { kind, line, text } of hunkLines(hunks)) if (kind === "added") masked.set(line, text);
  return secrets.map((secret) => ({
    ...secret,
    fingerprint: secretFingerprint(file.path, masked.get(secret.line) ?? ""),
  }));
}

/** The secrets in whole files, which are given unmasked. */
export async function secretsInTexts(texts: Attachment[]): Promise<AddedSecret[]> {
  const found: FoundSecret[][] = [];
  for (const { path, text } of texts) {
    const lines = linesOf(text).map((line) => `+${isNotebook(path) ? withoutImages(line) : line}`);
    found.push(await secretsIn({ path, status: "added", hunks: [{ oldStart: 1, newStart: 1, lines }] }));
  }
  return withDigests(found.flat());
}

/** Masks a file's hunks, and tells which secrets lie on added lines. Unless it `isShown`, the old version stays unmasked. */
export async function maskHunks(
  file: ChangedFile,
  { numbers, isShown = true }: { numbers?: TagNumbers; isShown?: boolean },
): Promise<{ hunks: Hunk[]; secrets: FoundSecret[] }> {
  const hunks: Hunk[] = [];
  const secrets: FoundSecret[] = [];
  for (const { oldStart, newStart, heading, lines } of file.hunks) {
    // Each version is masked as the text that it is, since a secret can span lines.
    const before = isShown ? await maskVersion(lines, "+", file.oldPath ?? file.path, numbers) : undefined;
    const after = await maskVersion(lines, "-", file.path, numbers);
    let oldAt = 0;
    let newAt = 0;
    const masked = lines.map((line) => {
      const old = line[0] === "+" ? undefined : before?.masked?.[oldAt++];
      const current = line[0] === "-" ? undefined : after.masked?.[newAt++];
      const text = [current, old].find((version) => version !== undefined && version !== line.slice(1));
      return text === undefined ? line : line[0] + text;
    });
    hunks.push({ oldStart, newStart, ...(isShown && (await safeHeading(heading, file.path))), lines: masked });

    for (const { line, lastLine, rule, certain, start, end } of after.secrets) {
      const added = after.lines.slice(line - 1, lastLine).findIndex((marked) => marked[0] === "+");
      if (!certain || added === -1) continue;
      const secret = { file: file.path, line: newStart + line - 1 + added, rule, value: after.raw.slice(start, end) };
      // A line is one finding, which stands for all the secrets on it.
      const previous = secrets.at(-1);
      if (previous?.line === secret.line) previous.value += `\n${secret.value}`;
      else secrets.push(secret);
    }
  }
  return { hunks, secrets };
}

async function maskVersion(marked: string[], without: string, path: string, numbers?: TagNumbers) {
  const lines = marked.filter((line) => line[0] !== without);
  const raw = lines.map((line) => line.slice(1)).join("\n");
  const { text, secrets } = await maskSecrets(raw, path, numbers);
  return { lines, raw, secrets, masked: secrets.length > 0 ? text.split("\n") : undefined };
}

/**
 * Git takes any line that starts with a letter for a heading and cuts it short, so it can be half a secret that no
 * rule knows. Only a declaration's name is kept.
 */
async function safeHeading(heading: string | undefined, path: string): Promise<Pick<Hunk, "heading">> {
  const name = heading?.slice(0, 100).match(/^(?:[\w$ .*&<>,[\]]|::|\([\w *]+\) (?=\w)| = )+(?=[({]|:$)/)?.[0];
  return name ? { heading: (await maskSecrets(name.trim(), path)).text } : {};
}

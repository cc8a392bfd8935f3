// The folder of decision records: where it is, which files are records, and adding one.
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { writeAtomically } from "../platform/atomic-write.ts";
import { ConsiliumError, messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { foldersUpToRoot } from "../platform/folders.ts";

// "0007-title.md" and "ADR-007-title.md", but not a note named after its date.
const RECORD_NAME = /^(?:adr[-_ ]?)?(?!\d{4}-?\d\d-?\d\d)(\d+)(?:[-_ .].*)?\.(?:md|markdown)$/i;
const DIGITS = 4;
const SLUG_LENGTH = 60;

export interface RecordFile {
  number: number;
  path: string;
}

/** The given folder; else the nearest `docs/decisions` on the way up, or one at the repository's root. */
export function recordFolder(cwd: string, given?: string): string {
  if (given !== undefined) return resolve(cwd, given);
  const candidates = foldersUpToRoot(cwd).map((folder) => join(folder, "docs", "decisions"));
  return candidates.find((folder) => existsSync(folder)) ?? (candidates.at(-1) as string);
}

/** By number. A folder that does not exist yet has none. */
export function recordFiles(folder: string): RecordFile[] {
  return namesIn(folder)
    .sort()
    .flatMap((name) => {
      const number = RECORD_NAME.exec(name)?.[1];
      return number === undefined ? [] : [{ number: Number(number), path: join(folder, name) }];
    })
    .sort((a, b) => a.number - b.number);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (systemCode(error) === "ENOENT") return [];
    const cause = systemCode(error) === "ENOTDIR" ? "it is not a folder" : messageOf(error);
    throw new UsageError(`Cannot use ${folder} for decision records: ${cause}. Name another with --record-dir.`);
  }
}

/** Writes the record under the next free number, and returns its path. */
export function addRecord(folder: string, title: string, text: string): string {
  const highest = (): number => recordFiles(folder).at(-1)?.number ?? 0;
  try {
    mkdirSync(folder, { recursive: true });
    for (let number = highest() + 1; ; number++) {
      const digits = String(number).padStart(DIGITS, "0");
      // Two records with different titles would not collide by name, so the number itself is claimed.
      const claim = join(folder, `.${digits}.claim`);
      if (!createIfAbsent(claim)) continue;
      try {
        if (recordFiles(folder).some((file) => file.number === number)) continue;
        const path = join(folder, `${digits}-${slugOf(title)}.md`);
        writeAtomically(path, text);
        return path;
      } finally {
        rmSync(claim, { force: true });
      }
    }
  } catch (error) {
    if (error instanceof ConsiliumError) throw error;
    throw new ConsiliumError(`Cannot write a decision record in ${folder}: ${messageOf(error)}`);
  }
}

function createIfAbsent(path: string): boolean {
  try {
    closeSync(openSync(path, "wx"));
    return true;
  } catch (error) {
    if (systemCode(error) === "EEXIST") return false;
    throw error;
  }
}

function slugOf(title: string): string {
  const words = title
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["decision"];
  return [...words.join("-")].slice(0, SLUG_LENGTH).join("").replace(/-$/, "");
}

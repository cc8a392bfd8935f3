// The findings that a team has accepted, in a file that it commits.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { formatKeyPath, parseJsonc } from "../config/jsonc.ts";
import { BASELINE_FILE } from "../config/load.ts";
import { SEVERITIES } from "../config/schema.ts";
import { explainIssue, pathOf } from "../config/validate.ts";
import { UsageError } from "../platform/errors.ts";
import { readUserFile } from "../platform/files.ts";
import { foldersUpToRoot } from "../platform/folders.ts";
import { maybe } from "../platform/outside-json.ts";

export const BASELINE_VERSION = 1;

const BaselineSchema = v.object({
  version: v.literal(BASELINE_VERSION),
  // Keyed by fingerprint. People edit this file, so extra keys are allowed and the last two fields may hold anything.
  findings: v.record(
    v.string(),
    v.object({
      file: v.string(),
      severity: maybe(v.pipe(v.string(), v.trim(), v.toLowerCase(), v.picklist(SEVERITIES))),
      claim: maybe(v.pipe(v.string(), v.trim(), v.nonEmpty())),
    }),
  ),
});

export type Baseline = v.InferOutput<typeof BaselineSchema>["findings"];

/** At the top of the repository, like the paths in it. */
export function baselinePath(cwd: string): string {
  return join(foldersUpToRoot(cwd).at(-1) ?? cwd, BASELINE_FILE);
}

export function parseBaseline(text: string, file: string): Baseline {
  // Two branches that each accept a finding both add to the end of the file.
  const conflict = text.split("\n").findIndex((line) => line.startsWith("<<<<<<< "));
  if (conflict !== -1) {
    throw new UsageError(`${file}:${conflict + 1}: a merge conflict is unresolved. Keep the entries of both sides.`);
  }
  const { value, placeOf } = parseJsonc(text, file);
  if (Object.keys(value).length === 0) return {};
  if (typeof value.version === "number" && value.version > BASELINE_VERSION) {
    throw new UsageError(`${file} has version ${value.version}, from a newer Consilium. Upgrade to read it.`);
  }
  const parsed = v.safeParse(BaselineSchema, value);
  if (parsed.success) return parsed.output.findings;
  const [issue] = parsed.issues;
  throw new UsageError(`${placeOf(pathOf(issue))}: "${formatKeyPath(pathOf(issue))}" ${explainIssue(issue)}.`);
}

export function readBaseline(path: string): Baseline {
  return existsSync(path) ? parseBaseline(readUserFile(path, "the baseline"), path) : {};
}

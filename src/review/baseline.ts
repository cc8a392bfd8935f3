// The findings that a team has accepted, in a file that it commits: reading it, adding to it and pruning it.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { type JsoncEdit, planJsoncChange, saveChange } from "../config/edit-jsonc.ts";
import { formatKeyPath, parseJsonc } from "../config/jsonc.ts";
import { BASELINE_FILE } from "../config/load.ts";
import { SEVERITIES } from "../config/schema.ts";
import { explainIssue, pathOf } from "../config/validate.ts";
import { UsageError } from "../platform/errors.ts";
import { readUserFile } from "../platform/files.ts";
import { type Env, isInside, projectRootOf } from "../platform/folders.ts";
import { maybe } from "../platform/outside-json.ts";
import { pathFrom } from "../repo/paths.ts";
import { openSnapshot } from "../repo/snapshot.ts";
import { readSourceFile } from "../repo/source-text.ts";
import { maskSecrets } from "../secrets/mask.ts";
import type { ReviewFinding } from "./finding.ts";
import { placeOf } from "./finding-facts.ts";
import { lineHalfOf, possibleFingerprints } from "./fingerprint.ts";
import { standingOf } from "./standing.ts";

const BASELINE_VERSION = 1;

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
  return join(projectRootOf(cwd), BASELINE_FILE);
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

export interface Acceptance {
  /** Ids, or places as `file` or `file:line`, from the top of the repository or from `cwd`. By default all. */
  places?: string[];
  cwd?: string;
  /** For the team, who read it in the file. */
  reason?: string;
}

/** Accepts the findings that stand or were dismissed. Returns the new ones. */
export async function acceptFindings(
  path: string,
  findings: ReviewFinding[],
  { places = [], cwd = dirname(path), reason }: Acceptance = {},
): Promise<ReviewFinding[]> {
  // The file is committed. A dismissal's reason may come from a pull request's comment, where nothing masked it.
  const masked = async (text: string | undefined) => text && (await maskSecrets(text)).text;
  const baseline = readBaseline(path);
  const eligible = findings.filter(isAcceptable);
  const named = new Set(places.flatMap((place) => findingsAt(place, eligible, dirname(path), cwd)));
  const added = eligible
    .filter((finding) => places.length === 0 || named.has(finding))
    .filter(({ fingerprint }) => !Object.hasOwn(baseline, fingerprint));
  const add: Record<string, unknown> = {};
  for (const { fingerprint, file, severity, claim, dismissReason } of added) {
    add[fingerprint] = { file, severity, claim, reason: await masked(reason ?? dismissReason) };
  }
  if (added.length > 0) save(path, { path: ["findings"], add });
  return added;
}

function isAcceptable(finding: ReviewFinding): boolean {
  switch (standingOf(finding).kind) {
    case "unchecked":
    case "confirmed":
    case "dismissed":
      return true;
    case "unverified":
    case "rejected":
      return finding.accepted === true;
    case "fixed":
      return false;
  }
}

/** `place` is tried as a report prints it, from the top of the repository, and then as a path from `cwd`. */
function findingsAt(place: string, findings: ReviewFinding[], root: string, cwd: string): ReviewFinding[] {
  for (const spelling of [place, pathFrom(root, resolve(cwd, place.replaceAll("\\", "/")))]) {
    const found = findings.filter((finding) =>
      [finding.id, finding.file, `${finding.file}:${finding.line}`, placeOf(finding)].some((name) => name === spelling),
    );
    if (found.length > 0) return found;
  }
  const known = findings.length > 0 ? ` Its findings are at ${findings.map(placeOf).join(", ")}.` : "";
  throw new UsageError(`The review has no finding to accept at ${place}.${known}`);
}

/**
 * Removes the entries whose line is neither in the working tree nor among the `recent` findings, which may be about
 * another branch or a removed line. An entry is kept when models merely stop raising it, since they may raise it again.
 */
export async function pruneBaseline(
  path: string,
  recent: ReviewFinding[],
  env: Env,
): Promise<{ removed: number; kept: number }> {
  const entries = Object.entries(readBaseline(path));
  const change = { label: "", root: dirname(path), revision: { kind: "working-tree" as const }, files: [] };
  const workingTree = openSnapshot({ parts: [], skipped: [], change }, { cwd: change.root, env });
  const gone = new Set(entries.map(([fingerprint]) => fingerprint));
  for (const { fingerprint } of recent) gone.delete(fingerprint);
  for (const file of new Set(entries.map(([, entry]) => entry.file))) {
    const read = await workingTree.read(file);
    // Secrets are also found where no model may look: in an ignored file, or in a notebook's output.
    for (const text of ["text" in read ? read.text : "", await maskedOnDisk(change.root, file)]) {
      const lines = new Set([...possibleFingerprints(file, text)].map(lineHalfOf));
      for (const fingerprint of gone) if (lines.has(lineHalfOf(fingerprint))) gone.delete(fingerprint);
    }
  }
  if (gone.size > 0) save(path, { path: ["findings"], drop: [...gone] });
  return { removed: gone.size, kept: entries.length - gone.size };
}

async function maskedOnDisk(root: string, file: string): Promise<string> {
  const onDisk = resolve(root, file);
  if (!existsSync(onDisk) || !isInside(root, onDisk)) return "";
  return (await maskSecrets(readSourceFile(onDisk) ?? "", file)).text;
}

function save(path: string, edit: JsoncEdit): void {
  saveChange(planJsoncChange(path, [{ path: ["version"], value: BASELINE_VERSION }, edit]));
}

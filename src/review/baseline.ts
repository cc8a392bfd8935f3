// Adding to the baseline and clearing it of findings whose code is gone.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type JsoncEdit, planJsoncChange, saveChange } from "../config/edit-jsonc.ts";
import { UsageError } from "../platform/errors.ts";
import { type Env, isInside } from "../platform/folders.ts";
import { pathFrom } from "../repo/paths.ts";
import { openSnapshot } from "../repo/snapshot.ts";
import { readSourceFile } from "../repo/source-text.ts";
import { maskSecrets } from "../secrets/mask.ts";
import { BASELINE_VERSION, readBaseline } from "./baseline-file.ts";
import type { ReviewFinding } from "./finding.ts";
import { placeOf } from "./finding-facts.ts";
import { possibleFingerprints } from "./fingerprint.ts";
import { standingOf } from "./standing.ts";

export interface Acceptance {
  /** Ids, or places as `file` or `file:line`, from the top of the repository or from `cwd`. By default all. */
  places?: string[];
  cwd?: string;
  /** For the team, who read it in the file. */
  reason?: string;
}

/** Accepts the findings that stand or were dismissed. Returns the new ones. */
export function acceptFindings(
  path: string,
  findings: ReviewFinding[],
  { places = [], cwd = dirname(path), reason }: Acceptance = {},
): ReviewFinding[] {
  const baseline = readBaseline(path);
  const eligible = findings.filter(isAcceptable);
  const named = new Set(places.flatMap((place) => findingsAt(place, eligible, dirname(path), cwd)));
  const added = eligible
    .filter((finding) => places.length === 0 || named.has(finding))
    .filter(({ fingerprint }) => !Object.hasOwn(baseline, fingerprint));
  const edits = added.map(({ fingerprint, file, severity, claim, dismissReason }) => ({
    path: ["findings", fingerprint],
    value: { file, severity, claim, reason: reason ?? dismissReason },
  }));
  save(path, edits);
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
      for (const fingerprint of possibleFingerprints(file, text)) gone.delete(fingerprint);
    }
  }
  const edits = [...gone].map((fingerprint) => ({ path: ["findings", fingerprint], value: undefined }));
  save(path, edits);
  return { removed: gone.size, kept: entries.length - gone.size };
}

async function maskedOnDisk(root: string, file: string): Promise<string> {
  const onDisk = resolve(root, file);
  if (!existsSync(onDisk) || !isInside(root, onDisk)) return "";
  return (await maskSecrets(readSourceFile(onDisk) ?? "", file)).text;
}

function save(path: string, edits: JsoncEdit[]): void {
  if (edits.length > 0) saveChange(planJsoncChange(path, [{ path: ["version"], value: BASELINE_VERSION }, ...edits]));
}

// The findings of the branch that is checked out, as they stand in the working tree now.

import { baselinePath, readBaseline } from "../../config/baseline.ts";
import type { RememberedFinding, ReviewHistory } from "../../domain/history.ts";
import { branchScope } from "../../repo/branch.ts";
import type { Place } from "../../repo/program.ts";
import { openSnapshot } from "../../repo/snapshot.ts";
import { historyFile, readHistory } from "../../store/history.ts";
import { excerptOf } from "./find-quote.ts";
import { locateOnDisk } from "./follow-findings.ts";

export interface BranchFindings {
  branch: string;
  /** The top of the working tree. */
  root: string;
  head?: string;
  /** Files with findings that no model may see any more, as after a change to `.consiliumignore`. */
  withheld: Set<string>;
  /** Where the history is stored. */
  file: string;
  /** Each finding has the line where its code is now, and that code as its `excerpt`, unless the code has changed. */
  history: ReviewHistory;
}

/** Throws a UsageError outside a repository, and for a damaged history. */
export async function readBranchFindings(place: Place): Promise<BranchFindings> {
  const { root, scope, head } = await branchScope(place);
  const file = historyFile(root, scope, place.env);
  const stored = readHistory(file);
  const baseline = readBaseline(baselinePath(root));
  const located = await locateOnDisk(stored.findings, { ...place, cwd: root });
  const findings = located.map(({ finding, match }): RememberedFinding => {
    const accepted = Object.hasOwn(baseline, finding.fingerprint) || undefined;
    return { ...finding, accepted, blocking: finding.blocking && !accepted, excerpt: match && excerptOf(match) };
  });
  const snapshot = openSnapshot({ parts: [], skipped: [] }, { ...place, cwd: root });
  const withheld = new Set<string>();
  for (const { file: path } of findings.filter(({ excerpt, secret }) => excerpt === undefined && !secret)) {
    const read = await snapshot.read(path);
    if ("refused" in read && !read.isMissing) withheld.add(path);
  }
  return { branch: scope, withheld, root, head, file, history: { ...stored, findings } };
}

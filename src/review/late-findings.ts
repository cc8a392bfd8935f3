// Each round of review finds a few more small things in code that it has read before. Shown as news, they would keep a
// loop of fixes and reviews going for ever. They are marked late, which changes how they are shown and nothing else.

import { loadOwnRun } from "../council/runs/store.ts";
import type { Workspace } from "../council/workspace.ts";
import { type Brief, type Hunk, hunkLines } from "../repo/brief.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import { isAtLeast } from "./finding.ts";
import type { Recalled, ReviewInput } from "./input.ts";
import type { Finding } from "./standing.ts";

/** A line counts as unchanged only if this many lines on each side of it are too. */
const MARGIN = 2;

/** The lines to be sent that the last review read as they are now. None, if that review is no longer stored. */
export function linesReadBefore(
  { change }: Brief,
  recalled: Recalled,
  workspace: Workspace,
): ReviewInput["readBefore"] {
  const { history, reused } = recalled;
  const again = new Set(history.files.map(({ path }) => path));
  for (const path of reused) again.delete(path);
  const sentAgain = change?.files.filter(({ path }) => again.has(path)) ?? [];
  if (sentAgain.length === 0 || history.run === undefined) return undefined;

  const earlier = new Map(changeOfRun(history.run, workspace)?.files.map(({ path, hunks }) => [path, hunks]));
  return sentAgain.map(({ path, hunks }) => {
    const known = new Set(earlier.get(path)?.flatMap(surroundings));
    const lines: number[] = [];
    for (const hunk of hunks) {
      const now = surroundings(hunk);
      const same = [...hunkLines([hunk])].filter((_, at) => known.has(now[at] ?? ""));
      lines.push(...same.map(({ line, kind }) => signed(line, kind === "removed")));
    }
    return { path, lines };
  });
}

/** A run that cannot be read costs only the marks, so it must not stop this review. */
function changeOfRun(id: string, workspace: Workspace): Brief["change"] {
  try {
    return loadOwnRun(workspace, id)?.plan.brief.change;
  } catch {
    return undefined;
  }
}

/** Each line of the hunk, with its neighbours. */
function surroundings({ lines }: Hunk): string[] {
  return lines.map((_, at) => withoutTagNumbers(lines.slice(Math.max(0, at - MARGIN), at + MARGIN + 1).join("\n")));
}

function signed(line: number, isRemoved = false): number {
  return isRemoved ? -line : line;
}

/** A finding stays late in further reviews, for as long as it is below the gate. */
export function markLate(findings: Finding[], { severity, readBefore, recalled }: ReviewInput): Finding[] {
  const wereLate = new Set(recalled?.history.findings.filter(({ late }) => late).map(({ id }) => id));
  const wasReadBefore = ({ file, line, removed }: Finding): boolean => {
    const lines = readBefore?.find(({ path }) => path === file)?.lines ?? [];
    return line !== null && lines.includes(signed(line, removed));
  };
  return findings.map(({ late, ...finding }) => {
    const isLate = finding.isNew ? wasReadBefore(finding) : wereLate.has(finding.id);
    return isLate && !finding.secret && !isAtLeast(finding.severity, severity) ? { ...finding, late: true } : finding;
  });
}

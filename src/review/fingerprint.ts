// A finding is known by the code that it is about, since neither its line nor its wording lasts from run to run.
// Baselines store these hashes: a change to what goes into them needs a new baseline version.

import { groupBy, oncePerObject } from "../platform/memo.ts";
import type { HunkLine } from "../repo/brief.ts";
import { fingerprintOf, secretFingerprint, withoutSpace } from "../repo/brief.ts";
import { withoutTagNumbers } from "../secrets/mask.ts";
import type { QuoteMatch } from "./find-quote.ts";

/** A masked line without what differs from run to run: its layout, and the numbers of its tags. */
export function codeOf(text: string): string {
  return withoutSpace(withoutTagNumbers(text));
}

export function lineFingerprint(file: string, { among, anchor }: Pick<QuoteMatch, "among" | "anchor">): string {
  const earlierTwins = twinsOf({ among, anchor }).indexOf(anchor);
  return codeFingerprint(file, codeOf(anchor.text), earlierTwins, anchor.kind === "removed");
}

/** A file may have many findings, so its lines are compared once. */
const twinsByLine = oncePerObject((lines: HunkLine[]) => {
  const twins = new Map<HunkLine, HunkLine[]>();
  for (const equal of groupBy(lines, ({ text }) => codeOf(text)).values()) {
    for (const line of equal) twins.set(line, equal);
  }
  return twins;
});

/** The lines with the anchor's code, in order. The anchor is one of them. */
export function twinsOf({ among, anchor }: Pick<QuoteMatch, "among" | "anchor">): HunkLine[] {
  return twinsByLine(among).get(anchor) ?? [anchor];
}

/** Equal lines of a file are counted, so that accepting one does not accept its copies. */
function codeFingerprint(file: string, code: string, earlierTwins: number, removed = false): string {
  return fingerprintOf(file, removed ? "removed" : "present", code, earlierTwins);
}

function nthOnLine(fingerprint: string, earlier: number): string {
  return earlier === 0 ? fingerprint : fingerprintOf(fingerprint, earlier);
}

/** Gives each further finding on a line a fingerprint of its own, and none of those that are `reserved`. */
export function fingerprintAllocator(reserved: Set<string>): (line: string) => string {
  const uses = new Map<string, number>();
  return (line) => {
    let earlier = uses.get(line) ?? 0;
    while (reserved.has(nthOnLine(line, earlier))) earlier++;
    uses.set(line, earlier + 1);
    return nthOnLine(line, earlier);
  };
}

const MOST_ON_A_LINE = 8;

/** The fingerprints that findings on a line are given, in turn. */
export function fingerprintsOnLine(line: string): string[] {
  return Array.from({ length: MOST_ON_A_LINE }, (_, earlier) => nthOnLine(line, earlier));
}

const HALF = 8;

/**
 * The fingerprint of one value of a secret. `valueDigest` is a slow hash, so no guess can be tested cheaply against it.
 * The second half is that of the masked line, which tells whether that line is still there.
 */
export function valueFingerprint(line: string, valueDigest: string, earlierTwins: number): string {
  return fingerprintOf(line, valueDigest, earlierTwins).slice(0, HALF) + lineHalfOf(line);
}

export function lineHalfOf(fingerprint: string): string {
  return fingerprint.slice(HALF);
}

/** Every fingerprint that a finding on this masked text could have. One of a secret's value shares its second half. */
export function possibleFingerprints(file: string, text: string): Set<string> {
  const twins = new Map<string, number>();
  const possible = new Set<string>();
  for (const line of text.split("\n")) {
    const code = codeOf(line);
    const earlier = twins.get(code) ?? 0;
    twins.set(code, earlier + 1);
    if (code === "") continue;
    for (const each of fingerprintsOnLine(codeFingerprint(file, code, earlier))) possible.add(each);
    if (code.includes("[MASKED:")) possible.add(nthOnLine(secretFingerprint(file, line), earlier));
  }
  return possible;
}

// Baselines store these hashes: a change to what goes into them needs a new baseline version.
import { createHash } from "node:crypto";

export function fingerprintOf(...marks: (string | number)[]): string {
  return createHash("sha256").update(JSON.stringify(marks)).digest("hex").slice(0, 16);
}

/** `masked` is the line as models see it. The secret itself stays out, as a hash of a weak one can be reversed. */
export function secretFingerprint(file: string, masked: string): string {
  return fingerprintOf(file, "secret", withoutSpace(masked));
}

export const withoutSpace = (text: string): string => text.replace(/\s+/g, "");

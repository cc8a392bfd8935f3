// Baselines store these hashes: a change to what goes into them needs a new baseline version.
import { digest } from "../platform/digest.ts";

export function fingerprintOf(...marks: (string | number)[]): string {
  return digest(JSON.stringify(marks), 16);
}

/** `masked` is the line as models see it. The secret itself stays out, as a hash of a weak one can be reversed. */
export function secretFingerprint(file: string, masked: string): string {
  return fingerprintOf(file, "secret", withoutSpace(masked));
}

export const withoutSpace = (text: string): string => text.replace(/\s+/g, "");

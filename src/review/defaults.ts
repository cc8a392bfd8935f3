// What a review does where the user has not said: which findings block, and which change is read.

import type { FailOn, Severity } from "../config/schema.ts";
import { DEFAULT_SEVERITY } from "./finding.ts";

/**
 * The least severity that blocks, and whether a blocked review exits 3.
 * Under "never" the verdict is the default one, and only the exit code differs.
 */
export function gateOfFailOn(failOn: FailOn = DEFAULT_SEVERITY): { severity: Severity; gate: boolean } {
  if (failOn === "never") return { severity: DEFAULT_SEVERITY, gate: false };
  return { severity: failOn, gate: true };
}

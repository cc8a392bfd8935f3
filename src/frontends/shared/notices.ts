// Notices about set-up and billing hold for run after run, so each is said once. `--dry-run` and the JSON keep them all.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RunResult } from "../../council/result.ts";
import { tryWrite, writeAtomically } from "../../platform/files.ts";
import { type Env, userFolder } from "../../platform/folders.ts";
import { digest } from "../../platform/text.ts";

interface Telling {
  /** What a calling agent was told, the user at a terminal has not read. */
  reader: "terminal" | "agent";
  env: Env;
  /** False where nothing may be stored, or nothing is shown. */
  remember: boolean;
}

/** The run's warnings, less the notices that this reader has had. */
export function warningsToSay({ warningDetails = [] }: RunResult, { reader, env, remember }: Telling): string[] {
  const toSay: string[] = [];
  for (const { message, isNotice } of warningDetails) {
    // An empty file for each wording, so a notice that names another model or account is said anew.
    const marker = join(userFolder("state", env), "notices", `${reader}-${digest(message, 16)}`);
    if (isNotice && existsSync(marker)) continue;
    // If it cannot be written, the notice is only said again.
    if (isNotice && remember) tryWrite(marker, () => writeAtomically(marker, "", { private: true }));
    toSay.push(message);
  }
  return toSay;
}

// Notices about set-up and billing hold for run after run, so each is said once. `--dry-run` and the JSON keep them all.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Warning } from "../../council/result.ts";
import { tryWrite, writeAtomically } from "../../platform/files.ts";
import { type Env, userFolder } from "../../platform/folders.ts";
import { digest } from "../../platform/text.ts";

/** What a calling agent was told, the user at a terminal has not read. */
type Reader = "terminal" | "agent";

/** An empty file for each wording, so a notice that names another model or account is said anew. */
function markerOf({ message }: Warning, reader: Reader, env: Env): string {
  return join(userFolder("state", env), "notices", `${reader}-${digest(message, 16)}`);
}

/** The warnings, less the notices that this reader has had. */
export function unsaid(warnings: Warning[], reader: Reader, env: Env): Warning[] {
  return warnings.filter((warning) => !warning.isNotice || !existsSync(markerOf(warning, reader, env)));
}

/** If that cannot be written, a notice is only said again. */
export function rememberSaid(warnings: Warning[], reader: Reader, env: Env): void {
  for (const warning of warnings.filter(({ isNotice }) => isNotice)) {
    const marker = markerOf(warning, reader, env);
    tryWrite(marker, () => writeAtomically(marker, "", { private: true }));
  }
}

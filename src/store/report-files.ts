// Writing a rendered report to disk.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../platform/atomic-write.ts";
import { UsageError } from "../platform/errors.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { rehearseWrite, writeFault } from "../platform/write-fault.ts";

export function assertWritable(file: string): void {
  const fault = writeFault(file, () => rehearseWrite(file));
  if (fault) throw new UsageError(fault);
}

/** Returns what went wrong, if anything. */
export function saveReport(file: string, report: string): string | undefined {
  return writeFault(file, () => writeAtomically(file, `${report}\n`));
}

/** Writes a report that needs a file and was given none. Beside the stored run, it is removed with it. */
export function privateCopy(id: string, extension: string, report: string, env: Env): string {
  const stored = join(userFolder("state", env), "runs", id);
  const path = join(existsSync(stored) ? stored : join(userFolder("cache", env), "reports"), `${id}${extension}`);
  writeAtomically(path, `${report}\n`, { private: true });
  return path;
}

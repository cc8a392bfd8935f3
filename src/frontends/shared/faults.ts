// The words for a thrown fault that the user can mend, whichever step of a command it came from.

import { dirname } from "node:path";
import { ConsiliumError, systemCode } from "../../platform/errors.ts";
import { explainWrite } from "../../platform/files.ts";

/** Only a write gives these. */
const CANNOT_WRITE = ["ENOSPC", "EDQUOT", "EROFS"];

/** The cause and the fix. Nothing, for a fault that was not expected. */
export function explainFault(error: unknown): string | undefined {
  if (error instanceof ConsiliumError) return error.message;
  if (error instanceof Error && error.name === "AbortError") return "Cancelled.";
  const code = systemCode(error) ?? "";
  // A write to an open file fails with no path.
  const path = error instanceof Error && "path" in error && typeof error.path === "string" ? error.path : undefined;
  if (code === "EACCES" && path) {
    return `Cannot use ${path}: permission denied. Check its owner and mode, and its folder's.`;
  }
  if (!CANNOT_WRITE.includes(code)) return undefined;
  // The path itself is often that of a lock or a draft.
  return explainWrite(path ? dirname(path) : "the disk", error);
}

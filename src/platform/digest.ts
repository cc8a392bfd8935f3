import { createHash } from "node:crypto";

/** SHA-256 in hex, cut to `length` digits. */
export function digest(content: string | Uint8Array, length = 64): string {
  return createHash("sha256").update(content).digest("hex").slice(0, length);
}

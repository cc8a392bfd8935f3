import { randomBytes } from "node:crypto";

/** Any name that a run may have. It never begins with a dot, so it cannot be a step out of the store. */
export const RUN_ID = /^[A-Za-z0-9_-][A-Za-z0-9._-]*$/;

/** `YYYYMMDD-HHMMSS-<4 hex>`, in UTC. */
export function newRunId(now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${stamp}-${randomBytes(2).toString("hex")}`;
}

/** When a run with this id began, or nothing for a name of another form. */
export function timeOfId(id: string): Date | undefined {
  const iso = id.replace(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-[0-9a-f]{4}(-\d+)?$/, "$1-$2-$3T$4:$5:$6Z");
  return iso === id || Number.isNaN(Date.parse(iso)) ? undefined : new Date(iso);
}

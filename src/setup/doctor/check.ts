// The result of one check, and the text that `doctor` prints.
import { plural } from "../../platform/text.ts";

export interface DoctorCheck {
  /** Several findings may share one. */
  id: string;
  status: "ok" | "warn" | "fail";
  message: string;
  /** The fix. */
  hint?: string;
  /** It is about a program that is not installed. Its status is "ok", but it gets no tick. */
  skipped?: boolean;
}

export type Finding = Omit<DoctorCheck, "id">;

export const ok = (message: string): Finding => ({ status: "ok", message });
export const skip = (message: string): Finding => ({ status: "ok", message, skipped: true });
export const warn = (message: string, hint: string): Finding => ({ status: "warn", message, hint });
export const fail = (message: string, hint: string): Finding => ({ status: "fail", message, hint });

/** The findings that apply, or else one that says `message`. */
export function orOk(findings: (Finding | false | undefined)[], message: string): Finding[] {
  const found = findings.filter((finding) => finding !== false && finding !== undefined);
  return found.length > 0 ? found : [ok(message)];
}

const ICONS = { ok: "✓", warn: "!", fail: "✗" };

export function verdictOf(checks: DoctorCheck[]): "PASS" | "WARN" | "FAIL" {
  if (checks.some(({ status }) => status === "fail")) return "FAIL";
  return checks.some(({ status }) => status === "warn") ? "WARN" : "PASS";
}

/** The next step, then the failures, the warnings, the passed checks and the skipped ones. */
export function renderDoctor(checks: DoctorCheck[]): string {
  const skipped = checks.filter((check) => check.skipped);
  const made = checks.filter((check) => !check.skipped);
  const failed = made.filter(({ status }) => status === "fail");
  const warned = made.filter(({ status }) => status === "warn");
  const passed = made.filter(({ status }) => status === "ok");
  const lines = [...failed, ...warned, ...passed, ...skipped].map(describeCheck);
  const totals = `${passed.length} ok, ${plural(warned.length, "warning")}, ${failed.length} failed`;
  return [nextStep(failed), "", ...lines, "", `${totals}: ${verdictOf(checks)}`].join("\n");
}

function describeCheck({ id, status, message, hint, skipped }: DoctorCheck): string {
  const icon = skipped ? "-" : ICONS[status];
  const text = hint ? `${message}\n${hint}` : message;
  return `${icon} [${id}] ${text.replaceAll("\n", "\n    ")}`;
}

/** A config that cannot be read comes first, because the other checks then ran on the defaults. */
function nextStep(failed: DoctorCheck[]): string {
  const first = failed.find(({ id }) => id === "config-file") ?? failed[0];
  if (!first) return 'Ready. Next: run `consilium review` in a repository, or `consilium "your question"`.';
  return `Not ready. ${first.message}\nNext: ${first.hint}`;
}

// A doctor's check, and how the checks are shown.
import { plural } from "../../report/quantities.ts";
export interface DoctorCheck {
  /** Several findings may share one. */
  id: string;
  status: "ok" | "warn" | "fail";
  message: string;
  /** The fix. */
  hint?: string;
}

export type Finding = Omit<DoctorCheck, "id">;

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warn = (message: string, hint: string): Finding => ({ status: "warn", message, hint });
export const fail = (message: string, hint: string): Finding => ({ status: "fail", message, hint });

/** The findings that hold, or else word that all is well. */
export function orOk(findings: (Finding | false | undefined)[], message: string): Finding[] {
  const found = findings.filter((finding) => finding !== false && finding !== undefined);
  return found.length > 0 ? found : [ok(message)];
}

const ICONS = { ok: "✓", warn: "!", fail: "✗" };

export function verdictOf(checks: DoctorCheck[]): "PASS" | "WARN" | "FAIL" {
  if (checks.some(({ status }) => status === "fail")) return "FAIL";
  return checks.some(({ status }) => status === "warn") ? "WARN" : "PASS";
}

export function renderDoctor(checks: DoctorCheck[]): string {
  const indented = (text: string): string => text.replaceAll("\n", "\n    ");
  const lines = checks.flatMap(({ id, status, message, hint }) => [
    `${ICONS[status]} [${id}] ${indented(message)}`,
    ...(hint ? [`    ${indented(hint)}`] : []),
  ]);
  const count = (wanted: DoctorCheck["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const totals = `${count("ok")} ok, ${plural(count("warn"), "warning")}, ${count("fail")} failed`;
  return [...lines, "", `${totals}: ${verdictOf(checks)}`].join("\n");
}

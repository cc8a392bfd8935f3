import { providerOf } from "../domain/model.ts";
import { oneLine } from "../report/controls.ts";
import { formatDuration } from "../report/quantities.ts";
import type { Probe } from "./scope.ts";

export function describeProbe({ model, ok, ms, error = "" }: Probe): string {
  return ok ? `${model} answered in ${formatDuration(ms)}` : `${model} failed: ${oneLine(error)}`;
}

/** A line for each cause, so that a provider's words are given once for all its models. */
export function describeFailures(probes: Probe[]): string[] {
  const byCause = new Map<string, Probe[]>();
  for (const probe of probes.filter(({ ok }) => !ok)) {
    const key = `${providerOf(probe.model)} ${probe.error}`;
    byCause.set(key, [...(byCause.get(key) ?? []), probe]);
  }
  return [...byCause.values()].map((alike) => {
    const { errorCode, error = "" } = alike[0] ?? {};
    return `  ${alike.map(({ model }) => model).join(", ")}${errorCode ? ` (${errorCode})` : ""}: ${oneLine(error)}`;
  });
}

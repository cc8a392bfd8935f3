// Lists of models as text: `consilium models`, and who sits on the council.

import type { RankedModel } from "../catalog/rank.ts";
import type { TrackRecord } from "../catalog/track-record.ts";
import type { ModelsReport } from "../council/seating/free-models.ts";
import { describeFailures } from "../council/seating/probe.ts";
import type { Probe } from "../council/seating/scope.ts";
import type { Roster } from "../council/seating/seats.ts";
import { paragraph, textTable } from "../document/blocks.ts";
import { alignColumns } from "../document/columns.ts";
import { toMarkdown } from "../document/markdown.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatDuration, plural } from "../platform/text.ts";

/** Plain aligned text. The report's warnings are left to the caller. */
export function renderModels(report: ModelsReport, { explain = false, now = Date.now() } = {}): string {
  const { models, total, verified, fromCache, fetchedAt, sources } = report;
  const probeOf = (id: string): Probe | undefined => verified?.find(({ model }) => model === id);
  const columns: [string, (model: RankedModel) => string][] = [
    ["Model", ({ id }) => id],
    ["Score", ({ score }) => score.toFixed(3)],
    ["Context", ({ context }) => (context > 0 ? `${Math.round(context / 1000)}k` : "unknown")],
    ["Available", (model) => describeAvailability(model, models)],
    ["Probe", ({ id }) => describeOutcome(probeOf(id))],
    ["Track record", ({ trackRecord }) => (trackRecord ? describeRecord(trackRecord, now) : "")],
  ];
  const shown = columns.filter(([, cellOf]) => models.some((model) => cellOf(model) !== ""));
  const [heads = "", ...rows] = alignColumns([
    shown.map(([head]) => head),
    ...models.map((model) => shown.map(([, cellOf]) => cellOf(model))),
  ]);
  const lines = models.map((model, index) => `${rows[index]}${explain ? `\n    ${explainScore(model)}` : ""}`);
  const failures = describeFailures(verified ?? []);
  const counts = sources.map(({ source, count }) => `${source} ${count}`).join(", ");
  const age = fromCache ? `, from a cache that is ${formatDuration(Math.max(0, now - fetchedAt))} old` : "";
  return paragraphs(
    models.length > 0 ? [heads, ...lines].join("\n") : "No free model is available.",
    failures.length > 0 && ["Failed:", ...failures].join("\n"),
    [
      `${models.length} of ${plural(total, "free model")}. Offers by source: ${counts}${age}.`,
      "`opencode auth login` connects a provider, and `consilium init --free` seats the best that answer.",
    ].join("\n"),
  );
}

/** A key is of no help where the provider is connected and OpenCode's own list is behind. */
function describeAvailability({ available, providerID, env = [] }: RankedModel, listed: RankedModel[]): string {
  if (available) return "yes";
  if (listed.some((other) => other.available && other.providerID === providerID)) return "no (not in OpenCode)";
  return env[0] ? `no (${env[0]})` : "no";
}

function describeOutcome(probe: Probe | undefined): string {
  if (!probe) return "";
  return probe.ok ? `ok, ${formatDuration(probe.ms)}` : "failed";
}

function describeRecord(
  { answers, failures, latencyMs, rateLimitedUntil, sidelined }: TrackRecord,
  now: number,
): string {
  return [
    answers + failures > 0 && `${answers} of ${answers + failures} answered`,
    latencyMs !== undefined && `typically in ${formatDuration(latencyMs)}`,
    sidelined && `sidelined: ${sidelined}`,
    rateLimitedUntil && `${formatDuration(rateLimitedUntil - now)} to wait`,
  ]
    .filter(Boolean)
    .join(", ");
}

function explainScore({ terms }: RankedModel): string {
  return Object.entries(terms)
    .map(([name, value]) => `${name} ${value.toFixed(3)}`)
    .join(", ");
}

export function renderRoster({ experts, chair, presets, configPath }: Roster): string {
  const unnamed = "chosen at run time";
  const members = [
    ...experts.map(({ name, model, enabled }) => [enabled ? name : `${name} (disabled)`, model ?? unnamed]),
    [`${chair.agent} (chair)`, chair.model ?? unnamed],
  ];
  return toMarkdown([
    textTable(["Member", "Model"], members),
    textTable(
      ["Preset", "What it does"],
      presets.map(({ name, description }) => [name, description]),
    ),
    paragraph(`Config: ${configPath ?? "none; the defaults apply"}`),
  ]);
}

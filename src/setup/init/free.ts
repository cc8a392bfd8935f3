// `init --free`: seats the best free models that answer.
import { type Candidate, pickModels, type RankedModel } from "../../catalog/rank.ts";
import { OPENCODE } from "../../config/model-names.ts";
import { findFreeModels, howToConnect, PRIVACY_NOTE } from "../../council/seating/free-models.ts";
import { describeFailures, probeWhileWanted } from "../../council/seating/probe.ts";
import type { Probe, Scope } from "../../council/seating/scope.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { plural } from "../../platform/text.ts";
import { type Draft, type InitOptions, joinDrafts, type Targets } from "./draft.ts";
import { draftSeating, readCurrentSeats } from "./seating.ts";

const FALLBACKS = 3;

export async function draftFree(scope: Scope, targets: Targets, options: InitOptions): Promise<Draft> {
  const { workspace } = scope;
  if (workspace.config.localOnly) {
    throw new UsageError(
      '"localOnly" is set, so every run would refuse free providers. Remove it, or run `consilium init --local`.',
    );
  }
  const seating = readCurrentSeats(workspace, targets, options.force);
  const seat = (best: string[], fallbacks: string[]) =>
    draftSeating(workspace, targets, seating, { best, fallbacks }, options);
  const { open } = seating;
  if (open === 0) return seat([], []);

  if (options.verify !== false) scope.harnesses.get(OPENCODE).assertInstalled();
  const { ranked, connection, warnings } = await findFreeModels(scope);
  if (connection.error && options.verify !== false) throw new ConsiliumError(connection.error);
  const keptFallbacks = options.force ? undefined : seating.layer.fallbackModels;
  const staying = [...seating.slots.flatMap(({ kept }) => kept ?? []), ...(keptFallbacks ?? [])];
  const taken = staying.map((id): Candidate => ranked.find((model) => model.id === id) ?? { id });
  const wanted = open + (keptFallbacks ? 0 : FALLBACKS);
  const available = ranked.filter((model) => model.available);
  const { usable, probes } =
    options.verify === false
      ? { usable: available.filter(({ trackRecord }) => !trackRecord?.sidelined), probes: [] }
      : await probeForEnough(scope, available, wanted, taken);

  const picks = pickModels(usable, wanted, taken).map(({ id }) => id);
  const shortage = (headline: string, then: string): string =>
    paragraphs([headline, ...describeFailures(probes)].join("\n"), howToConnect(ranked, then));
  if (picks.length === 0) {
    const headline = `No free model ${probes.length > 0 ? "answered" : "is available"}, so nothing was written.`;
    const again = `consilium init --free${options.force ? " --force" : ""}`;
    throw new ConsiliumError(paragraphs(warnings.join("\n"), shortage(headline, again)));
  }
  const later = connection.error ? [connection.error] : [];
  if (picks.length < open) {
    const headline = `Only ${plural(picks.length, "free model")} for ${open} seats, so some share one.`;
    later.push(shortage(headline, "consilium init --free --force"));
  }
  const seated = seat(picks.slice(0, open), picks.slice(open));
  return joinDrafts({ warnings }, seated, { probes, warnings: later, notes: [PRIVACY_NOTE] });
}

/** Probes the best models until `wanted` have answered or none is left. */
async function probeForEnough(
  scope: Scope,
  available: RankedModel[],
  wanted: number,
  taken: Candidate[],
): Promise<{ usable: RankedModel[]; probes: Probe[] }> {
  const among = (ids: string[]): RankedModel[] => available.filter(({ id }) => ids.includes(id));
  function pickNext(unasked: string[], notFailed: string[]): string[] {
    const next = pickModels(among(unasked), wanted - notFailed.length, [...taken, ...among(notFailed)]);
    return next.map(({ id }) => id);
  }
  const ids = available.map(({ id }) => id);
  const probes = await probeWhileWanted(scope, ids, pickNext);
  return { usable: among(probes.filter(({ ok }) => ok).map(({ model }) => model)), probes };
}

import { collectFindings } from "../analysis/collect-findings.ts";
import { decideGate } from "../analysis/gate.ts";
import type { Gathered } from "../context/gather.ts";
import { emptyReview } from "../core/review.ts";
import type { Run } from "../core/run.ts";
import { renderReview } from "../report/review.ts";
import { gateOf } from "./modes/review-prompts.ts";

/** The outcome of a change that holds nothing for a model to read. A secret in a skipped file still fails it. */
export async function reviewWithoutModels(run: Run, gathered: Gathered | undefined): Promise<Partial<Run>> {
  const { change, skipped = [], secrets = [] } = gathered ?? {};
  if (secrets.length === 0) return { review: emptyReview(skipped) };
  const brief = { parts: [], skipped, change, secrets };
  const baseline = new Map(run.settings.review?.accepted?.map((fingerprint) => [fingerprint, {}]));
  const findings = await collectFindings(brief, [], baseline, async () => undefined);
  // There is no part to read, so no review is missing.
  const evidence = { seats: 1, reviews: [1], findings, lost: [] };
  const review = { ...emptyReview(skipped), ...decideGate(evidence, { severity: gateOf(run).severity }) };
  return { brief, review, text: renderReview({ ...run, brief, experts: [] }, review, []) };
}

// The library's public names.

export type { Advice } from "./advise/points.ts";
export type { FreeModel } from "./catalog/rank.ts";
export { selectCouncilModels } from "./catalog/rank.ts";
export { applyPreset, DEFAULT_CONFIG, listPresets, PRESETS } from "./config/defaults.ts";
export type { Config, ExpertAnswer, ExpertConfig, Severity } from "./config/schema.ts";
export { analyzeConsensus } from "./council/consensus.ts";
export type { ProgressEvent } from "./council/engine/events.ts";
export { type FindingGroup, type MergeableFinding, mergeFindings } from "./council/merge-claims.ts";
export type { AgentResult, Consensus } from "./council/result.ts";
export { selectSmartExperts } from "./council/seating/smart-experts.ts";
export type { Decision } from "./decide/decision.ts";
export { askConsilium, Consilium, runConsilium } from "./frontends/library/consilium.ts";
export type { ConsiliumHooks } from "./frontends/library/hooks.ts";
export type {
  ConsiliumConfig,
  ConsiliumPlugin,
  DecideOptions,
  ReviewOptions,
  RunOptions,
} from "./frontends/library/options.ts";
export { fetchFreeModels, loadConfig, runDoctor, verifyModels } from "./frontends/library/setup.ts";
export {
  type ReportFormat,
  renderHtmlReport,
  renderPrMarkdown,
  renderReport,
} from "./frontends/shared/reports.ts";
export type { ConsiliumResult } from "./frontends/shared/result.ts";
export type { Usage } from "./harness/usage.ts";
export type { ErrorCode } from "./platform/errors.ts";
export { diffRuns as diffArtifacts } from "./report/run-diff.ts";
export type { Review, ReviewFinding } from "./review/finding.ts";
export type { DoctorCheck } from "./setup/doctor/check.ts";

// The library. Whatever is named here can never be taken away, and test/frontends/library/exports.test.ts pins the list.

export type { FreeModel } from "./catalog/rank.ts";
export { selectCouncilModels } from "./catalog/select.ts";
export { DEFAULT_CONFIG } from "./config/defaults.ts";
export { applyPreset, listPresets, PRESETS } from "./config/presets.ts";
export type { Config, ExpertConfig } from "./config/schema.ts";
export type { Consensus } from "./domain/consensus.ts";
export type { Decision } from "./domain/decision.ts";
export type { AgentResult, ConsiliumResult } from "./domain/result.ts";
export type { Review, ReviewFinding, Severity } from "./domain/review.ts";
export type { Usage } from "./domain/usage.ts";
export { analyzeConsensus } from "./engine/consensus.ts";
export type { ProgressEvent } from "./engine/events.ts";
export { selectSmartExperts } from "./engine/smart-experts.ts";
export { listArtifacts, loadArtifact } from "./frontends/library/artifacts.ts";
export { askConsilium, Consilium, createConsilium, runConsilium } from "./frontends/library/consilium.ts";
export type { ConsiliumHooks } from "./frontends/library/hooks.ts";
export type {
  ConsiliumConfig,
  ConsiliumPlugin,
  DecideOptions,
  ReviewOptions,
  RunOptions,
} from "./frontends/library/options.ts";
export { fetchFreeModels, loadConfig, runDoctor, verifyModels } from "./frontends/library/setup.ts";
export { type FindingGroup, type MergeableFinding, mergeFindings } from "./modes/review/merge-findings.ts";
export type { ErrorCode } from "./platform/errors.ts";
export { type ReportFormat, renderHtmlReport, renderPrMarkdown, renderReport } from "./report/index.ts";
export { renderRunDiff as diffArtifacts } from "./report/run-diff.ts";
export type { DoctorCheck } from "./setup/doctor/check.ts";

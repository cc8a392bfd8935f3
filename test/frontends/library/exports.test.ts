import { expect, test } from "bun:test";
import * as library from "../../../src/index.ts";

// A name may be added here, but one that has been released can never be removed.
test("the export list", () => {
  expect(Object.keys(library).sort()).toEqual([
    "Consilium",
    "DEFAULT_CONFIG",
    "PRESETS",
    "analyzeConsensus",
    "applyPreset",
    "askConsilium",
    "createConsilium",
    "diffArtifacts",
    "fetchFreeModels",
    "listArtifacts",
    "listPresets",
    "loadArtifact",
    "loadConfig",
    "mergeFindings",
    "renderHtmlReport",
    "renderPrMarkdown",
    "renderReport",
    "runConsilium",
    "runDoctor",
    "selectCouncilModels",
    "selectSmartExperts",
    "verifyModels",
  ]);
});

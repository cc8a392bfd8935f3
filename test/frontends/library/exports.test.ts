import { expect, test } from "bun:test";
import * as library from "../../../src/index.ts";

test("the export list", () => {
  expect(Object.keys(library).sort()).toEqual([
    "Consilium",
    "DEFAULT_CONFIG",
    "PRESETS",
    "analyzeConsensus",
    "applyPreset",
    "askConsilium",
    "diffArtifacts",
    "fetchFreeModels",
    "listPresets",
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

// The same prompt to each model, with nothing added that would colour the answers. There is no chair.

import * as v from "valibot";
import { withLookups } from "../council/engine/lookups.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Mode } from "../council/mode.ts";
import { contextsOf } from "../council/prompts.ts";
import { toText } from "../document/markdown.ts";
import { paragraphs } from "../platform/prompt.ts";
import { concludeIfEmpty } from "../report/preview.ts";
import { comparisonDocument } from "./document.ts";

export const compare: Mode = {
  name: "compare",
  input: v.undefined(),
  outcome: ConclusionSchema,
  tools: "none",
  hasChair: false,
  async plan(request, planner) {
    const material = await planner.read(request, { example: 'consilium compare -m A -m B "Explain this"' });
    const { seats, chairSeat } = await planner.seat(material, { hasRoles: false });
    const outcome = concludeIfEmpty(material);
    return { material, seats: withLookups(seats, planner.tools), chairSeat, input: undefined, outcome };
  },
  prompts(plan) {
    const { language } = plan.settings;
    return contextsOf(plan).map((context) => paragraphs(plan.task, context, language && `Write in ${language}.`));
  },
  recap: () => ({ conclusion: "" }),
  async run(council) {
    const experts = await council.askExperts();
    return { text: toText(comparisonDocument({ experts })), success: experts.some(({ success }) => success) };
  },
  document: (result) => (result.mode === "compare" ? comparisonDocument(result) : undefined),
};

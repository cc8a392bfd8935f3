import type { ToolLevel } from "../config/schema.ts";
import type { ModeName } from "../council/result.ts";
import { paragraphs } from "../platform/prompt.ts";
import { plural } from "../platform/quantities.ts";

/** What `--dry-run` shows. */
export interface Preview {
  mode: ModeName;
  tools: ToolLevel;
  /** One for each call: an expert has several where the context is split. */
  expertPrompts: { agent: string; model: string; prompt: string; estimatedTokens: number }[];
  chair?: { agent: string; model: string };
  /** With stand-ins for the answers. Empty where it depends on what they say. */
  chairPromptTemplate: string;
  /** Of the experts' prompts. */
  estimatedTokens: number;
  /** The most rounds of look-ups that an expert gets. */
  lookups: number;
  /** The experts' calls and tokens if each of them uses every round in full. */
  mostCalls: number;
  mostTokens: number;
  warnings: string[];
}

export function renderPreview(preview: Preview): string {
  const { tools, expertPrompts, chair, chairPromptTemplate, estimatedTokens, lookups, mostCalls, mostTokens } = preview;
  if (expertPrompts.length === 0 && !chairPromptTemplate)
    return "Dry run: no expert would be asked, since nothing needs a new answer.";
  return paragraphs(
    ...expertPrompts.map(
      ({ agent, model, prompt, estimatedTokens }) =>
        `=== ${agent} · ${model} · about ${plural(estimatedTokens, "token")} ===\n${prompt}`,
    ),
    chair &&
      `=== chair (${chair.agent}) · ${chair.model} ===\n${chairPromptTemplate || "Its prompt depends on the answers."}`,
    `Dry run: no model was called. ${plural(expertPrompts.length, "expert call")} with tools at "${tools}" ` +
      `would send about ${plural(estimatedTokens, "token")}${chair ? ", and the chair would read the answers" : ""}.`,
    lookups > 0 &&
      `Members may look up other files of the project, masked, for ${plural(lookups, "round")}, so more than the above can be sent: ` +
        `at most ${plural(mostCalls, "expert call")} and about ${plural(mostTokens, "token")}, besides checks and second asks. --tools none turns look-ups off.`,
  );
}

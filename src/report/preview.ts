import { paragraphs } from "../domain/prompt.ts";
import type { ModeName } from "../domain/result.ts";
import type { ToolLevel } from "../domain/run.ts";
import { plural } from "./quantities.ts";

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
  warnings: string[];
}

export function renderPreview({ tools, expertPrompts, chair, chairPromptTemplate, estimatedTokens }: Preview): string {
  return paragraphs(
    ...expertPrompts.map(
      ({ agent, model, prompt, estimatedTokens }) =>
        `=== ${agent} · ${model} · about ${plural(estimatedTokens, "token")} ===\n${prompt}`,
    ),
    chair &&
      `=== chair (${chair.agent}) · ${chair.model} ===\n${chairPromptTemplate || "Its prompt depends on the answers."}`,
    `Dry run: no model was called. ${plural(expertPrompts.length, "expert call")} with tools at "${tools}" ` +
      `would send about ${plural(estimatedTokens, "token")}${chair ? ", and the chair would read the answers" : ""}.`,
  );
}

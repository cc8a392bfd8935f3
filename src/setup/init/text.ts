import { paragraphs } from "../../domain/prompt.ts";
import { align } from "../models-text.ts";
import type { InitPlan } from "./plan.ts";

const OUTCOMES = { created: "Created", updated: "Updated", unchanged: "Unchanged:" };

/** What an applied plan did. Its warnings are left to the caller. */
export function renderInit({ seats, changes, consilium, notes }: InitPlan): string {
  const spares = seats.length > 0 && Array.isArray(consilium.fallbackModels) ? consilium.fallbackModels : [];
  const rows = seats.map(({ name, model, kept }) => [name, kept ? `${model} (kept)` : model]);
  return paragraphs(
    align([...rows, ...(spares.length > 0 ? [["fallbacks", spares.join(", ")]] : [])]).join("\n"),
    changes.map(({ outcome, path }) => `${OUTCOMES[outcome]} ${path}`).join("\n"),
    [
      ...notes,
      ...(seats.some(({ kept }) => kept) ? ["Add --force to replace the models that were kept."] : []),
      ...(seats.length > 0 ? ['Next: consilium "your question"'] : []),
    ].join("\n"),
  );
}

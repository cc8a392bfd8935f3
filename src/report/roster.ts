import type { Roster } from "../council/seating/seats.ts";
import { paragraph, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";

export function renderRoster({ experts, chair, presets, configPath }: Roster): string {
  const unnamed = "chosen at run time";
  const members = [
    ...experts.map(({ name, model, enabled }) => [enabled ? name : `${name} (disabled)`, model ?? unnamed]),
    [`${chair.agent} (chair)`, chair.model ?? unnamed],
  ];
  return toMarkdown([
    textTable(["Member", "Model"], members),
    textTable(
      ["Preset", "What it does"],
      presets.map(({ name, description }) => [name, description]),
    ),
    paragraph(`Config: ${configPath ?? "none; the defaults apply"}`),
  ]);
}

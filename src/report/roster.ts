import { paragraph, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";

export interface Roster {
  experts: { name: string; model: string | null; enabled: boolean }[];
  chair: { agent: string; model: string | null };
  presets: { name: string; description: string }[];
  configPath: string | null;
}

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

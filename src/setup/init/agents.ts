// The council's agents in OpenCode's config, in V1's shape (`agent`) or V2's (`agents`).
import type { JsoncEdit } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import { COMMON_AGENT_FIELDS, RENAMED_AGENT_FIELDS, sectionFor } from "../../config/opencode-format.ts";
import type { Draft, Target } from "./draft.ts";

const DESCRIPTIONS = new Map([
  ["arch", "Consilium's expert on architecture"],
  ["ux", "Consilium's expert on the user's view"],
  ["ba", "Consilium's expert on value and scope"],
  ["sec", "Consilium's expert on security"],
]);

/** `model` is the new one; without it the agent keeps what it has. */
export function draftAgent(
  { value: config }: Target,
  name: string,
  model: string | undefined,
  nativeV2: boolean,
): Partial<Draft> {
  const [v1, v2] = [entryOf(config, "agent", name), entryOf(config, "agents", name)];
  if (!v1 && !v2) {
    const agent = { description: DESCRIPTIONS.get(name) ?? "Consilium's chair", mode: "primary", model };
    return { opencodeEdits: model ? [{ path: [sectionFor("agent", config, nativeV2), name], value: agent }] : [] };
  }
  const sections = [...(v1 ? ["agent"] : []), ...(v2 ? ["agents"] : [])];
  const opencodeEdits = (model ? sections : []).flatMap((section): JsoncEdit[] => [
    { path: [section, name, "model"], value: model },
    // It belonged to the old model, and V2 fails on a variant that the model lacks.
    { path: [section, name, "variant"], value: undefined },
  ]);
  if (!nativeV2 || !v1 || v2) return { opencodeEdits };

  const v1Only = Object.keys(v1).filter(
    (field) => ![...COMMON_AGENT_FIELDS, ...Object.keys(RENAMED_AGENT_FIELDS)].includes(field),
  );
  if (v1Only.length > 0) {
    const fields = v1Only.map((field) => `"${field}"`).join(", ");
    return { opencodeEdits, warnings: [`Agent ${name} stays under "agent", since "agents" has no ${fields}.`] };
  }
  return { opencodeEdits: [...opencodeEdits, ...migration(name, model ? { ...v1, variant: undefined } : v1)] };
}

function migration(name: string, agent: Record<string, unknown>): JsoncEdit[] {
  const at = (field: string): string[] => ["agents", name, field];
  const renamed = Object.entries(RENAMED_AGENT_FIELDS);
  const hasVariant = typeof agent.model === "string" && typeof agent.variant === "string";
  return [
    { from: ["agent", name], path: ["agents", name] },
    ...renamed.map(([before, after]) => ({ from: at(before), path: at(after) })),
    ...(hasVariant ? [{ path: at("model"), value: `${agent.model}#${agent.variant}` }] : []),
    { path: at("variant"), value: undefined },
  ];
}

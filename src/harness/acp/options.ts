// Sets a session's mode, model and variant from the choices that the agent offers.

import type * as acp from "@agentclientprotocol/sdk";
import { didYouMean } from "../../platform/errors.ts";
import type { FlatQuestion } from "../harness.ts";
import type { Launch } from "./agent.ts";

/** The agent lacks the model or the variant that was asked for. */
export class OptionError extends Error {}

interface Select {
  id: string;
  current: string;
  choices: acp.SessionConfigSelectOption[];
}

const CATEGORIES = { model: "model", variant: "thought_level" };
const MOST_LISTED = 12;

/** Gives the name of the model that will answer, if the agent tells. */
export async function setSessionOptions(
  agent: acp.ClientContext,
  { sessionId, modes: offeredModes, configOptions }: acp.NewSessionResponse,
  { name, modes = [], presetsOptions }: Launch & { name: string },
  question: FlatQuestion,
): Promise<string | undefined> {
  let options = configOptions ?? [];
  const set = async (configId: string, value: string): Promise<void> => {
    const response = await agent.request("session/set_config_option", { sessionId, configId, value });
    options = response.configOptions ?? options;
  };

  // Older agents have `modes` in place of a config option.
  const modeSelect = findSelect(options, "mode");
  const modeIds = modeSelect?.choices.map(({ value }) => value) ?? offeredModes?.availableModes.map(({ id }) => id);
  const modeId = modes.find((id) => modeIds?.includes(id));
  if (modeId && modeSelect) await set(modeSelect.id, modeId);
  else if (modeId) await agent.request("session/set_mode", { sessionId, modeId });

  // The model comes first, since it decides which variants there are.
  for (const key of ["model", "variant"] as const) {
    const wanted = question[key];
    if (wanted === undefined || presetsOptions) continue;
    const select = findSelect(options, CATEGORIES[key]);
    const choices = select?.choices ?? [];
    const choice = choices.find(({ value }) => value === wanted) ?? choices.find((each) => each.name === wanted);
    if (!select || !choice) throw new OptionError(`${name} has no ${key} "${wanted}".${listChoices(wanted, choices)}`);
    if (choice.value !== select.current) await set(select.id, choice.value);
  }

  const model = findSelect(options, "model");
  const current = model?.choices.find(({ value }) => value === model.current);
  return question.model ?? (current && nameOf(current));
}

function findSelect(options: acp.SessionConfigOption[], category: string): Select | undefined {
  const option = options.find((each) => each.type === "select" && (each.category ?? each.id) === category);
  if (option?.type !== "select") return undefined;
  const choices = option.options.flatMap((each) => ("group" in each ? each.options : [each]));
  return { id: option.id, current: option.currentValue, choices };
}

/** Some values are internal ids, such as Kimi's `__kimi_env_model__` and Qwen's `$runtime|openai|name(openai)`. */
function nameOf({ value, name }: acp.SessionConfigSelectOption): string {
  return /^[a-z\d][\w./:@-]*$/i.test(value) ? value : name;
}

function listChoices(wanted: string, choices: acp.SessionConfigSelectOption[]): string {
  const names = choices.map(nameOf);
  if (names.length === 0) return " It offers no choice.";
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return `${didYouMean(wanted, names)} It has ${names.slice(0, MOST_LISTED).join(", ")}${more}.`;
}

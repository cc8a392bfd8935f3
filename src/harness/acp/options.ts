// Sets a session's mode, model and variant from the choices that the agent offers.

import type * as acp from "@agentclientprotocol/sdk";
import * as v from "valibot";
import { didYouMean } from "../../platform/errors.ts";
import type { FlatQuestion } from "../harness.ts";
import type { Launch } from "./agent.ts";

/** The agent lacks the model or the variant that was asked for. */
export class OptionError extends Error {}

interface Select {
  current: string;
  choices: acp.SessionConfigSelectOption[];
  choose(value: string): Promise<unknown>;
}

/** Gemini CLI 0.72 lists its models in this form, which came before config options and is not in the SDK. */
const ListedModels = v.object({
  models: v.object({
    currentModelId: v.string(),
    availableModels: v.array(v.object({ modelId: v.string(), name: v.string() })),
  }),
});

const CATEGORIES = { model: "model", variant: "thought_level" };
const MOST_LISTED = 12;

/** Gives the name of the model that will answer, if the agent tells. */
export async function setSessionOptions(
  agent: acp.ClientContext,
  session: acp.NewSessionResponse,
  { name, modes = [], presetsOptions }: Launch & { name: string },
  question: FlatQuestion,
): Promise<string | undefined> {
  const { sessionId } = session;
  let options = session.configOptions ?? [];
  function findSelect(category: string): Select | undefined {
    const option = options.find((each) => each.type === "select" && (each.category ?? each.id) === category);
    if (option?.type !== "select") return selectWithoutOption(agent, session, category);
    return {
      current: option.currentValue,
      choices: option.options.flatMap((each) => ("group" in each ? each.options : [each])),
      async choose(value) {
        const response = await agent.request("session/set_config_option", { sessionId, configId: option.id, value });
        options = response.configOptions ?? options;
      },
    };
  }

  // Copilot 1.0 names its modes by URL, as in "https://agentclientprotocol.com/protocol/session-modes#plan".
  const modeSelect = findSelect("mode");
  const offered = modeSelect?.choices.map(({ value }) => value) ?? [];
  const [modeId] = modes.flatMap((mode) => offered.filter((id) => id === mode || id.endsWith(`#${mode}`)));
  if (modeId) await modeSelect?.choose(modeId);

  // The model comes first, since it decides which variants there are.
  for (const key of ["model", "variant"] as const) {
    const wanted = question[key];
    if (wanted === undefined || presetsOptions) continue;
    const select = findSelect(CATEGORIES[key]);
    if (select?.current === wanted) continue;
    const choices = select?.choices ?? [];
    const choice = choices.find(({ value }) => value === wanted) ?? choices.find((each) => each.name === wanted);
    if (!select || !choice) throw new OptionError(`${name} has no ${key} "${wanted}".${listChoices(wanted, choices)}`);
    if (choice.value !== select.current) await select.choose(choice.value);
  }

  const model = findSelect("model");
  const current = model?.choices.find(({ value }) => value === model.current);
  return question.model ?? (current ? nameOf(current) : model?.current);
}

/** Older agents have `modes` and `models` in place of config options, each with a request of its own. */
function selectWithoutOption(
  agent: acp.ClientContext,
  session: acp.NewSessionResponse,
  category: string,
): Select | undefined {
  const { sessionId, modes } = session;
  if (category === "mode" && modes) {
    return {
      current: modes.currentModeId,
      choices: modes.availableModes.map(({ id, name }) => ({ value: id, name })),
      choose: (modeId) => agent.request("session/set_mode", { sessionId, modeId }),
    };
  }
  if (category === "model" && v.is(ListedModels, session)) {
    return {
      current: session.models.currentModelId,
      choices: session.models.availableModels.map(({ modelId, name }) => ({ value: modelId, name })),
      choose: (modelId) => agent.request("session/set_model", { sessionId, modelId }),
    };
  }
  return undefined;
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

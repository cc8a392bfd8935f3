// What plain `init` asks in a terminal.
import { consola } from "consola";
import { OPENCODE } from "../../domain/model.ts";
import { HARNESS_NAMES } from "../../harness/index.ts";
import type { InitOptions } from "../../setup/init/draft.ts";

interface Choice<Value> {
  value: Value;
  label: string;
}

export async function askAboutCouncil(installed: string[], global: boolean | undefined): Promise<InitOptions> {
  const others = installed.filter((name) => name !== OPENCODE && HARNESS_NAMES.includes(name));
  const throughOpencode: Choice<"free" | "local">[] = [
    { value: "free", label: "Free models, through OpenCode" },
    { value: "local", label: "Models on this machine (Ollama, LM Studio, llama.cpp)" },
  ];
  const council = await select<NonNullable<InitOptions["council"]>>("Who should sit on the council?", [
    ...(installed.includes(OPENCODE) ? throughOpencode : []),
    ...(others.length > 0
      ? [{ value: "harnesses" as const, label: `${others.join(", ")}, on your plan with each` }]
      : []),
    { value: "starter", label: "I will name the models in a starter config" },
  ]);
  const where = global
    ? "global"
    : await select("Where should it apply?", [
        { value: "folder", label: "In this folder" },
        { value: "global", label: "In every folder" },
      ]);
  return { council, global: where === "global" };
}

async function select<Value extends string>(question: string, choices: Choice<Value>[]): Promise<Value> {
  const options = choices.map(({ value, label }) => ({ value: String(value), label }));
  const answer = await consola.prompt(question, { type: "select", options, cancel: "undefined" });
  const chosen = choices.find(({ value }) => value === answer);
  if (!chosen) throw new DOMException("Cancelled.", "AbortError");
  return chosen.value;
}

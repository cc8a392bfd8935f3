import { OPENCODE } from "../../../domain/model.ts";
import { HARNESS_NAMES } from "../../../harness/index.ts";
import { installedHarnesses } from "../../../harness/inspect.ts";
import { INSTALL_OPENCODE } from "../../../harness/opencode/installation.ts";
import { UsageError } from "../../../platform/errors.ts";
import type { InitOptions } from "../../../setup/init/draft.ts";
import { applyInit, planInit, renderInit } from "../../../setup/init/plan.ts";
import { defineCommand, type FlagValues } from "../command.ts";
import { log, print, printJson } from "../output.ts";
import { workspaceOf } from "../request.ts";
import { withScope } from "../setup-scope.ts";

const FLAGS = {
  free: { type: "boolean", description: "Seat free models that answer" },
  local: { type: "boolean", description: "Seat the models of a running Ollama, LM Studio or llama.cpp" },
  command: { type: "boolean", description: "Add the /consilium command to OpenCode" },
  global: { type: "boolean", description: "Write your own files, for every folder" },
  force: { type: "boolean", description: "Replace models that are set already" },
  "dry-run": { type: "boolean", description: "Print what would be written, as JSON" },
  "no-verify": { type: "boolean", description: "Choose models without asking them" },
  "native-v2": { type: "boolean", description: "Write the shape of OpenCode V2" },
} as const;

export const command = defineCommand({
  flags: FLAGS,
  examples: ["consilium init", "consilium init --free", "consilium init --local --global", "consilium init --command"],
  async run({ flags, cwd, env }) {
    if (flags.free && flags.local) throw new UsageError("--free and --local each choose the whole council. Keep one.");
    const workspace = await workspaceOf({ flags: {}, cwd, env });
    const options = await choose(flags, () => installedHarnesses(workspace));
    const { force, "native-v2": nativeV2 } = flags;
    const plan = await withScope(workspace, (scope) =>
      planInit(scope, { ...options, force, nativeV2, verify: !flags["no-verify"], folder: cwd }),
    );
    for (const warning of plan.warnings) log.warn(warning);
    if (flags["dry-run"]) {
      for (const note of plan.notes) log.info(note);
      printJson({ opencode: plan.opencode, consilium: plan.consilium });
    } else {
      applyInit(plan);
      print(renderInit(plan));
    }
    return 0;
  },
});

async function choose(flags: FlagValues<typeof FLAGS>, findInstalled: () => string[]): Promise<InitOptions> {
  const { free, local, command, global } = flags;
  if (free || local) return { council: free ? "free" : "local", command, global };
  if (command) return { command, global };
  const installed = findInstalled();
  if (installed.length === 0) log.warn(`No agent CLI was found. Install OpenCode with: ${INSTALL_OPENCODE}`);
  else if (process.stdin.isTTY && process.stdout.isTTY && !flags["dry-run"]) {
    return askAboutCouncil(installed, global);
  }
  return { council: installed.length === 0 || installed.includes(OPENCODE) ? "starter" : "harnesses", global };
}

interface Choice<Value> {
  value: Value;
  label: string;
}

/** What plain `init` asks in a terminal. */
async function askAboutCouncil(installed: string[], global: boolean | undefined): Promise<InitOptions> {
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
  const { consola } = await import("consola");
  const options = choices.map(({ value, label }) => ({ value: String(value), label }));
  const answer = await consola.prompt(question, { type: "select", options, cancel: "undefined" });
  const chosen = choices.find(({ value }) => value === answer);
  if (!chosen) throw new DOMException("Cancelled.", "AbortError");
  return chosen.value;
}

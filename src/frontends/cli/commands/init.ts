import { findProjectConfig } from "../../../config/load.ts";
import { OPENCODE } from "../../../config/model-names.ts";
import { readyClis, waysToStart } from "../../../council/seating/ready-clis.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { inspectHarnesses, installedHarnesses } from "../../../harness/inspect.ts";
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
  personal: {
    type: "boolean",
    description: "Seat your own agent CLIs in this project, in a file that is not committed",
  },
  force: { type: "boolean", description: "Replace models that are set already" },
  "dry-run": { type: "boolean", description: "Print what would be written, as JSON" },
  "no-verify": { type: "boolean", description: "Choose models without asking them" },
  "native-v2": { type: "boolean", description: "Write the shape of OpenCode V2" },
} as const;

export const command = defineCommand({
  flags: FLAGS,
  examples: [
    "consilium init",
    "consilium init --personal",
    "consilium init --free",
    "consilium init --local --global",
    "consilium init --command",
  ],
  async run({ flags, cwd, env }) {
    if (flags.free && flags.local) throw new UsageError("--free and --local each choose the whole council. Keep one.");
    if (flags.personal && (flags.free || flags.local || flags.global)) {
      throw new UsageError("--personal seats your agent CLIs in this project. Leave out --free, --local and --global.");
    }
    const workspace = await workspaceOf({ flags: {}, cwd, env });
    const options = await choose(flags, workspace);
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

async function choose(flags: FlagValues<typeof FLAGS>, workspace: Workspace): Promise<InitOptions> {
  const { free, local, command, global, personal } = flags;
  if (free || local) return { council: free ? "free" : "local", command, global };
  if (personal) return { council: "clis", command, personal };
  if (command) return { command, global };
  const hasOpencode = installedHarnesses(workspace).includes(OPENCODE);
  const statuses = await inspectHarnesses(workspace);
  const ready = readyClis(statuses);
  if (!hasOpencode && ready.length === 0) {
    log.warn(`No agent CLI is ready. ${waysToStart(statuses)}`);
    return { council: "starter", global };
  }
  if (process.stdin.isTTY && process.stdout.isTTY && !flags["dry-run"]) {
    return askAboutCouncil(ready, hasOpencode, global);
  }
  if (hasOpencode && ready.length > 0) log.info(`To use ${ready.join(", ")}, run \`consilium init --personal\`.`);
  if (hasOpencode) return { council: "starter", global };
  // A config that is there may be the team's, which one person's CLIs do not belong in.
  return {
    council: "clis",
    global,
    personal: !global && !flags.force && findProjectConfig(workspace.cwd) !== undefined,
  };
}

interface Choice<Value> {
  value: Value;
  label: string;
}

/** What plain `init` asks in a terminal. */
async function askAboutCouncil(ready: string[], hasOpencode: boolean, global?: boolean): Promise<InitOptions> {
  const throughOpencode: Choice<"free" | "local">[] = [
    { value: "free", label: "Free models, through OpenCode" },
    { value: "local", label: "Models on this machine (Ollama, LM Studio, llama.cpp)" },
  ];
  const council = await select<NonNullable<InitOptions["council"]>>("Who should sit on the council?", [
    ...(ready.length > 0 ? [{ value: "clis" as const, label: `${ready.join(", ")}, on your plan with each` }] : []),
    ...(hasOpencode ? throughOpencode : []),
    { value: "starter", label: "I will name the models in a starter config" },
  ]);
  const where = global
    ? "global"
    : await select("Where should it apply?", [
        ...(council === "clis" ? [{ value: "personal", label: "In this folder, only for me" }] : []),
        { value: "folder", label: "In this folder" },
        { value: "global", label: "In every folder" },
      ]);
  return { council, global: where === "global", personal: where === "personal" };
}

async function select<Value extends string>(question: string, choices: Choice<Value>[]): Promise<Value> {
  const { consola } = await import("consola");
  const options = choices.map(({ value, label }) => ({ value: String(value), label }));
  const answer = await consola.prompt(question, { type: "select", options, cancel: "undefined" });
  const chosen = choices.find(({ value }) => value === answer);
  if (!chosen) throw new DOMException("Cancelled.", "AbortError");
  return chosen.value;
}

// `init`, `models`, `doctor` and `trust`: setting a council up, and checking it.

import { consola } from "consola";
import { findProjectConfig, readProjectConfigs, readUserConfig } from "../../../config/load.ts";
import { OPENCODE } from "../../../config/model-names.ts";
import { grantsOfEach, listGrants, recordTrust } from "../../../config/trust.ts";
import { listFreeModels, withoutTerms } from "../../../council/seating/free-models.ts";
import { readyClis, waysToStart } from "../../../council/seating/machine.ts";
import { describeProbe } from "../../../council/seating/probe.ts";
import { type Scope, withHarnesses } from "../../../council/seating/scope.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { inspectHarnesses, installedHarnesses } from "../../../harness/inspect.ts";
import { UsageError } from "../../../platform/errors.ts";
import { renderDoctor, verdictOf } from "../../../setup/doctor/check.ts";
import { diagnose, openForDoctor } from "../../../setup/doctor/diagnose.ts";
import type { InitOptions } from "../../../setup/init/draft.ts";
import { applyInit, planInit, renderInit } from "../../../setup/init/plan.ts";
import { renderModels } from "../../../setup/models-text.ts";
import { POSITIVE } from "../../shared/run-options.ts";
import { defineCommand, type FlagValues } from "../command.ts";
import { CONFIG_FLAGS, JSON_FLAG } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { workspaceOf } from "../request.ts";
import { abortOnSignals } from "../signals.ts";

const INIT_FLAGS = {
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

export const initCommand = defineCommand({
  flags: INIT_FLAGS,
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
    const options = await chooseCouncil(flags, workspace);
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

async function chooseCouncil(flags: FlagValues<typeof INIT_FLAGS>, workspace: Workspace): Promise<InitOptions> {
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
  const isPersonal = !global && !flags.force && findProjectConfig(workspace.cwd) !== undefined;
  return { council: "clis", global, personal: isPersonal };
}

interface Choice<Value> {
  value: Value;
  label: string;
}

/** What plain `init` asks in a terminal. */
async function askAboutCouncil(ready: string[], hasOpencode: boolean, global?: boolean): Promise<InitOptions> {
  const councils: Choice<NonNullable<InitOptions["council"]>>[] = [];
  if (ready.length > 0) councils.push({ value: "clis", label: `${ready.join(", ")}, on your plan with each` });
  if (hasOpencode) {
    councils.push({ value: "free", label: "Free models, through OpenCode" });
    councils.push({ value: "local", label: "Models on this machine (Ollama, LM Studio, llama.cpp)" });
  }
  councils.push({ value: "starter", label: "I will name the models in a starter config" });
  const council = await select("Who should sit on the council?", councils);
  if (global) return { council, global, personal: false };

  const places = [
    { value: "folder", label: "In this folder" },
    { value: "global", label: "In every folder" },
  ];
  if (council === "clis") places.unshift({ value: "personal", label: "In this folder, only for me" });
  const place = await select("Where should it apply?", places);
  return { council, global: place === "global", personal: place === "personal" };
}

async function select<Value extends string>(question: string, choices: Choice<Value>[]): Promise<Value> {
  const options = choices.map(({ value, label }) => ({ value: String(value), label }));
  const answer = await consola.prompt(question, { type: "select", options, cancel: "undefined" });
  const chosen = choices.find(({ value }) => value === answer);
  if (!chosen) throw new DOMException("Cancelled.", "AbortError");
  return chosen.value;
}

export const modelsCommand = defineCommand({
  flags: {
    available: { type: "boolean", description: "Only models whose provider is connected" },
    verify: { type: "boolean", description: "Ask each available model in the list one short question" },
    limit: { type: "number", hint: "N", schema: POSITIVE, description: "How many to list; 20 by default" },
    refresh: { type: "boolean", description: "Download the catalogs, however fresh the cache" },
    explain: { type: "boolean", description: "Show the terms of each score" },
    ...JSON_FLAG,
    ...CONFIG_FLAGS,
  },
  examples: ["consilium models --available --verify", "consilium models --limit 5 --explain"],
  async run(invocation) {
    const { available, verify, limit = 20, refresh, explain, json } = invocation.flags;
    const { warnings, ...list } = await withScope(await workspaceOf(invocation), (scope) =>
      listFreeModels(scope, { availableOnly: available, verify, limit, forceRefresh: refresh }),
    );
    for (const warning of warnings) log.warn(warning);
    if (json) printJson({ ...list, models: explain ? list.models : list.models.map(withoutTerms) });
    else print(renderModels({ ...list, warnings }, { explain }));
    return 0;
  },
});

export const doctorCommand = defineCommand({
  flags: {
    verify: { type: "boolean", description: "Also ask each of the council's models one short question" },
    ...JSON_FLAG,
    ...CONFIG_FLAGS,
  },
  examples: ["consilium doctor", "consilium doctor --verify --json"],
  async run({ flags: { verify, json, config: configFile, untrusted }, cwd, env }) {
    const { workspace, configError } = openForDoctor({ cwd, env, configFile, untrusted });
    const checks = await withScope(workspace, (scope) => diagnose(scope, { configError, verify }));
    const verdict = verdictOf(checks);
    if (json) printJson({ verdict, checks });
    else print(renderDoctor(checks));
    return verdict === "FAIL" ? 1 : 0;
  },
});

export const trustCommand = defineCommand({
  flags: { revoke: { type: "boolean", description: "Withdraw the trust" } },
  examples: ["consilium trust", "consilium trust --revoke"],
  run({ flags, cwd, env }) {
    const found = readProjectConfigs(cwd);
    if (found.length === 0) {
      throw new UsageError("There is no Consilium config in this folder or above it, so nothing to trust.");
    }
    for (const { path, grants } of grantsOfEach(found, readUserConfig(env)?.layer ?? {})) {
      recordTrust(path, flags.revoke ? {} : grants, env);
      const grantsNothing = Object.keys(grants).length === 0;
      if (flags.revoke) print(`${path} is no longer trusted.`);
      else if (grantsNothing) print(`${path} names no program and widens nothing, so it needs no trust.`);
      else print(`Trusted in ${path}, until one of these changes:\n${listGrants(grants)}`);
    }
    return 0;
  },
});

/** Lends `work` the harnesses. Ctrl+C aborts it, and each probe is told on stderr as it ends. */
function withScope<Result>(workspace: Workspace, work: (scope: Scope) => Promise<Result>): Promise<Result> {
  const signal = abortOnSignals(workspace.config.timeouts.shutdown);
  return withHarnesses(workspace, (scope) =>
    work({ ...scope, signal, onProbe: (probe) => log.info(describeProbe(probe)) }),
  );
}

// The tools that show, check and set up the council.
import * as v from "valibot";
import { listFreeModels } from "../../council/seating/free-models.ts";
import type { Probe } from "../../council/seating/scope.ts";
import { describeCouncil } from "../../council/seating/seats.ts";
import { UsageError } from "../../platform/errors.ts";
import { isInside } from "../../platform/folders.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { renderDoctor } from "../../setup/doctor/check.ts";
import { diagnose, openForDoctor } from "../../setup/doctor/diagnose.ts";
import { applyInit, planInit, renderInit } from "../../setup/init/plan.ts";
import { renderModels, renderRoster } from "../../setup/models-text.ts";
import { option } from "../shared/run-options.ts";
import { CWD, defineTool } from "./tool.ts";
import { assertLasting } from "./workspaces.ts";

const model = v.nullable(v.string());

const listAgents = defineTool({
  name: "consilium_list_agents",
  description: "Show who sits on the council, on which models, and the presets. Calls no model.",
  input: CWD,
  output: {
    experts: v.array(v.object({ name: v.string(), model, enabled: v.boolean() })),
    chair: v.object({ agent: v.string(), model }),
    presets: v.array(v.object({ name: v.string(), description: v.string() })),
    configPath: v.nullable(v.string()),
  },
  annotations: { title: "Show the council", readOnlyHint: true, openWorldHint: false },
  async run({ cwd }, { session }) {
    const roster = describeCouncil(await session.workspaces.open(cwd));
    return { text: renderRoster(roster), data: roster };
  },
});

const freeModels = defineTool({
  name: "consilium_free_models",
  description: "List the free models that can sit on the council, best first. Calls no model.",
  input: {
    limit: option(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(50)), "How many; 15 by default."),
    available_only: option(v.boolean(), "Only those of connected providers."),
    refresh: option(v.boolean(), "Download the catalogs anew."),
    ...CWD,
  },
  output: { models: v.array(v.looseObject({ id: v.string(), available: v.boolean(), score: v.number() })) },
  annotations: { title: "List free models", readOnlyHint: true, openWorldHint: true },
  async run({ limit = 15, available_only: availableOnly, refresh: forceRefresh, cwd }, { session, signal }) {
    const workspace = await session.workspaces.open(cwd);
    const list = await session.service.withHarnesses(workspace, (harnesses) =>
      listFreeModels({ workspace, harnesses, signal }, { limit, availableOnly, forceRefresh }),
    );
    return { text: paragraphs(renderModels(list), ...list.warnings), data: list };
  },
});

const doctor = defineTool({
  name: "consilium_doctor",
  description:
    "Find out why the council does not work: checks the CLIs, logins and config, each finding with its fix. Calls no model.",
  input: CWD,
  output: {
    checks: v.array(v.looseObject({ id: v.string(), status: v.picklist(["ok", "warn", "fail"]), message: v.string() })),
  },
  annotations: { title: "Check the set-up", readOnlyHint: true, openWorldHint: false },
  async run({ cwd }, { session, signal }) {
    const { options, scratch } = await session.workspaces.locate(cwd);
    const { workspace, configError } = openForDoctor(options);
    const checks = await session.service.withHarnesses({ ...workspace, membersCwd: scratch }, (harnesses) =>
      diagnose({ workspace, harnesses, signal }, { configError }),
    );
    return { text: renderDoctor(checks), data: { checks } };
  },
});

const initFree = defineTool({
  name: "consilium_init_free",
  description: "Choose five free models for the council. Only proposes the two config files, unless apply is true.",
  input: {
    apply: option(v.boolean(), "Write opencode.json and consilium.config.json in the workspace."),
    force: option(v.boolean(), "Replace models that are already set."),
    verify: option(v.boolean(), "Probe each model first, which is slow."),
    ...CWD,
  },
  output: {
    opencodeConfig: v.looseObject({}),
    consiliumConfig: v.looseObject({}),
    verification: v.array(v.looseObject({ model: v.string(), ok: v.boolean() })),
    warnings: v.array(v.string()),
  },
  annotations: {
    title: "Set up a free council",
    readOnlyHint: false,
    destructiveHint: true,
    idempotentHint: true,
    openWorldHint: true,
  },
  async run({ apply, force = false, verify = false, cwd }, { session, signal, progress }) {
    const workspace = await session.workspaces.open(cwd);
    if (apply) assertLasting(workspace, "Writing the config");
    let probed = 0;
    const onProbe = ({ model, ok }: Probe): void => progress(++probed, undefined, `${model}: ${ok ? "ok" : "failed"}`);
    progress(probed, undefined, "Choosing models");
    const plan = await session.service.withHarnesses(workspace, (harnesses) =>
      planInit({ workspace, harnesses, signal, onProbe }, { council: "free", force, verify }),
    );
    const data = {
      opencodeConfig: plan.opencode,
      consiliumConfig: plan.consilium,
      verification: plan.probes,
      warnings: [...plan.warnings, ...plan.notes],
    };
    if (!apply) return { text: JSON.stringify(data, null, 2), data };
    const outside = plan.changes.find(({ path }) => !isInside(workspace.cwd, path));
    if (outside) {
      throw new UsageError(`${outside.path} leads out of the workspace. Run \`consilium init --free\` there.`);
    }
    applyInit(plan);
    return { text: paragraphs(renderInit(plan), ...plan.warnings), data };
  },
});

export const SETUP_TOOLS = [listAgents, freeModels, doctor, initFree];

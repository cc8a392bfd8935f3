import * as v from "valibot";
import { argument } from "../../../app/tool-arguments.ts";
import { paragraphs } from "../../../domain/prompt.ts";
import { UsageError } from "../../../platform/errors.ts";
import { isInside } from "../../../platform/folders.ts";
import type { Probe } from "../../../setup/scope.ts";
import { CWD, defineTool } from "../tool.ts";

export const initFree = defineTool({
  name: "consilium_init_free",
  description: "Choose five free models for the council. Only proposes the two config files, unless apply is true.",
  input: {
    apply: argument(v.boolean(), "Write opencode.json and consilium.config.json in the workspace."),
    force: argument(v.boolean(), "Replace models that are already set."),
    verify: argument(v.boolean(), "Probe each model first, which is slow."),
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
    const { applyInit, planInit } = await import("../../../setup/init/plan.ts");
    const { renderInit } = await import("../../../setup/init/text.ts");
    const { assertLasting } = await import("../workspaces.ts");
    const workspace = await session.workspaces.open(cwd);
    if (apply) assertLasting(workspace, "Writing the config");
    let probed = 0;
    const onProbe = ({ model, ok }: Probe): void => progress(++probed, undefined, `${model}: ${ok ? "ok" : "failed"}`);
    progress(probed, undefined, "Choosing models");
    const plan = await session.service.withHarnesses(workspace, (harnesses) =>
      planInit({ workspace, harnesses, signal, onProbe }, { council: "free", force, verify }),
    );
    const data = {
      opencodeConfig: plan.opencode ?? {},
      consiliumConfig: plan.consilium,
      verification: plan.probes,
      warnings: [...plan.warnings, ...plan.notes],
    };
    if (!apply) return { text: JSON.stringify(data, null, 2), data };
    const outside = plan.changes.find(({ path }) => !isInside(workspace.cwd, path));
    if (outside)
      throw new UsageError(`${outside.path} leads out of the workspace. Run \`consilium init --free\` there.`);
    applyInit(plan);
    return { text: paragraphs(renderInit(plan), ...plan.warnings), data };
  },
});

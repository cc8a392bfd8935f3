import * as v from "valibot";
import { argument } from "../../../app/tool-arguments.ts";
import { paragraphs } from "../../../domain/prompt.ts";
import { CWD, defineTool } from "../tool.ts";

export const freeModels = defineTool({
  name: "consilium_free_models",
  description: "List the free models that can sit on the council, best first. Calls no model.",
  input: {
    limit: argument(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(50)), "How many; 15 by default."),
    available_only: argument(v.boolean(), "Only those of connected providers."),
    refresh: argument(v.boolean(), "Download the catalogs anew."),
    ...CWD,
  },
  output: { models: v.array(v.looseObject({ id: v.string(), available: v.boolean(), score: v.number() })) },
  annotations: { title: "List free models", readOnlyHint: true, openWorldHint: true },
  async run({ limit = 15, available_only: availableOnly, refresh: forceRefresh, cwd }, { session, signal }) {
    const { listFreeModels } = await import("../../../setup/free-models.ts");
    const { renderModels } = await import("../../../setup/models-text.ts");
    const workspace = await session.workspaces.open(cwd);
    const list = await session.service.withHarnesses(workspace, (harnesses) =>
      listFreeModels({ workspace, harnesses, signal }, { limit, availableOnly, forceRefresh }),
    );
    return { text: paragraphs(renderModels(list), ...list.warnings), data: list };
  },
});

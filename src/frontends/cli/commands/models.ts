import { listFreeModels, withoutTerms } from "../../../council/seating/free-models.ts";
import { renderModels } from "../../../setup/models-text.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, POSITIVE } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { workspaceOf } from "../request.ts";
import { withScope } from "../setup-scope.ts";

export const command = defineCommand({
  flags: {
    available: { type: "boolean", description: "Only models whose provider is connected" },
    verify: { type: "boolean", description: "Ask each available model in the list one short question" },
    limit: { type: "number", hint: "N", schema: POSITIVE, description: "How many to list; 20 by default" },
    refresh: { type: "boolean", description: "Download the catalogs, however fresh the cache" },
    explain: { type: "boolean", description: "Show the terms of each score" },
    json: { type: "boolean", description: "Print JSON" },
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

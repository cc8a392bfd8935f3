import { basename } from "node:path";
import { UsageError } from "../../../platform/errors.ts";
import { didYouMean } from "../../../platform/nearest.ts";
import { oneLine } from "../../../report/controls.ts";
import { renderDocument } from "../../../report/markdown.ts";
import { clip } from "../../../report/markup/characters.ts";
import { toStored } from "../../../store/format.ts";
import {
  listRuns,
  loadRun,
  locateRun,
  type RunSummary,
  removeRuns,
  runRoots,
  summarize,
} from "../../../store/store.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, STORE_FLAGS } from "../flags.ts";
import { log, print, printJson, printMarkdown } from "../output.ts";
import { adviceOn } from "../previous-run.ts";
import { workspaceOf } from "../request.ts";

const ACTIONS = ["list", "show", "rm"];

export const command = defineCommand({
  words: "[list | show [ID] | rm ID...]",
  flags: { json: { type: "boolean", description: "Print JSON" }, ...STORE_FLAGS, ...CONFIG_FLAGS },
  examples: ["consilium runs", "consilium runs show latest", "consilium runs rm 20260102-0304"],
  async run(invocation) {
    const { flags, words, cwd } = invocation;
    const [action = "list", ...refs] = words;
    const workspace = await workspaceOf(invocation);
    const roots = runRoots(workspace);

    if (action === "list" && refs.length === 0) {
      const runs = listRuns(roots);
      if (flags.json) printJson(runs);
      else print(runs.length > 0 ? runs.map(describe).join("\n") : "There are no stored runs yet.");
      for (const { error } of runs) if (error) log.warn(error);
      const unfinished = runs.find(({ status }) => status === "interrupted" || status === "cancelled");
      if (unfinished) log.info(adviceOn(unfinished));
    } else if (action === "show" && refs.length <= 1) {
      const folder = locateRun(workspace, refs[0] ?? "latest", cwd);
      const run = loadRun(folder);
      if (flags.json) printJson(toStored(run));
      else await printMarkdown(renderDocument(run));
      if (run.status !== "completed") log.info(adviceOn(summarize(folder)));
    } else if (action === "rm" && refs.length > 0) {
      // All are found before any is removed, so that one bad id removes nothing.
      const removed = [...new Set(refs.map((ref) => basename(locateRun(workspace, ref, cwd))))];
      removeRuns(roots, removed);
      if (flags.json) printJson({ removed });
      else print(removed.map((id) => `Removed ${id}`).join("\n"));
    } else {
      const slip = ACTIONS.includes(action) ? "" : didYouMean(action, ACTIONS);
      throw new UsageError(
        `Use \`consilium runs\`, \`consilium runs show [ID]\` or \`consilium runs rm ID...\`.${slip}`,
      );
    }
    return 0;
  },
});

function describe({ id, mode, status, answered, experts, task = "" }: RunSummary): string {
  const count = experts === undefined ? "" : `${answered}/${experts}`;
  return [id, (mode ?? "").padEnd(7), status.padEnd(11), count.padEnd(3), clip(oneLine(task), 60)].join("  ").trimEnd();
}

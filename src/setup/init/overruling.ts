// What `init` writes may be overruled by another file, or may hide one. Either is said.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JsoncChange } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import { findProjectConfig } from "../../config/load.ts";
import { splitFrontMatter } from "../../config/opencode-agents.ts";
import { inlineLayer, type OpencodeLayer, opencodeSources, readOpencodeFile } from "../../config/opencode-files.ts";
import { AGENT_SECTIONS } from "../../config/opencode-format.ts";
import type { Workspace } from "../../config/workspace.ts";
import { readUserFile } from "../../platform/text-file.ts";

/** A warning for each of OpenCode's layers above `path` that gives one of `agents` a model. */
export function overruling(workspace: Workspace, path: string, agents: string[]): string[] {
  const sources = opencodeSources(workspace);
  const above = sources.slice(sources.map((source) => source.path).lastIndexOf(path) + 1);
  const inLayer = (layer: OpencodeLayer): string[] => {
    const set = agents.filter((name) => AGENT_SECTIONS.some((section) => entryOf(layer.value, section, name)?.model));
    return set.length > 0 ? [overrules(layer.path, set)] : [];
  };
  const inFolder = (folder: string): string[] =>
    agents.flatMap((name) =>
      AGENT_SECTIONS.map((section) => join(folder, section, `${name}.md`))
        .filter(namesModel)
        .map((file) => overrules(file, [name])),
    );
  return [
    ...above
      .filter((source) => existsSync(source.path))
      .flatMap((source) => (source.kind === "file" ? inLayer(readOpencodeFile(source)) : inFolder(source.path))),
    ...inlineLayer(workspace.env).flatMap(inLayer),
  ];
}

const overrules = (path: string, agents: string[]): string =>
  `${path} overrules the model of ${agents.join(", ")}. Remove it there.`;

function namesModel(file: string): boolean {
  try {
    return "model" in (splitFrontMatter(readUserFile(file, "the agent")).fields ?? {});
  } catch {
    // Most agents have no such file, and the workspace has warned of one that cannot be read.
    return false;
  }
}

/** A folder's new config takes the place of a parent's. */
export function hidden({ path, outcome }: JsoncChange): string[] {
  const above = outcome === "created" ? findProjectConfig(dirname(path)) : undefined;
  return above ? [`In this folder the new config is used instead of ${above}.`] : [];
}

// The agents that a user has defined in OpenCode: in V1's shape, in V2's, or as Markdown files.

import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { parse as parseYaml } from "yaml";
import { entryOf } from "../../config/jsonc.ts";
import { LOST_LETTER, readUserFile } from "../../platform/files.ts";
import { type Env, expandHome, isInside, projectRootOf } from "../../platform/folders.ts";
import { isObject, maybe } from "../../platform/outside-json.ts";
import {
  AGENT_SECTIONS,
  fillEnv,
  inlineLayer,
  type OpencodeLayer,
  type OpencodePlace,
  type OpencodeSource,
  opencodeSources,
  readOpencodeFile,
} from "./user-config.ts";

export interface OpencodeAgent {
  name: string;
  /** `provider/model`, with `#variant` where it has one. */
  model?: string;
  prompt?: string;
  subagent?: boolean;
  disabled?: boolean;
}

// OpenCode validates its own files, so a field that we cannot read is ignored here.
const AgentSchema = v.object({
  model: maybe(
    v.union([
      v.string(),
      v.pipe(
        v.object({ providerID: v.string(), model: v.string(), variant: v.optional(v.string()) }),
        v.transform(({ providerID, model, variant }) => `${providerID}/${model}${variant ? `#${variant}` : ""}`),
      ),
    ]),
  ),
  variant: maybe(v.string()),
  prompt: maybe(v.string()),
  system: maybe(v.string()),
  mode: maybe(v.string()),
  disable: maybe(v.boolean()),
  disabled: maybe(v.boolean()),
});

/** Later layers win, field by field. `only` replaces the search with one file. */
export function readOpencodeAgents(
  place: OpencodePlace,
  only?: OpencodeSource,
): { agents: OpencodeAgent[]; warnings: string[] } {
  const warnings: string[] = [];
  const useOnly = only !== undefined && existsSync(only.path);
  if (only !== undefined && !useOnly) {
    warnings.push(`opencodeConfigPath ${only.path} does not exist; using OpenCode's usual files.`);
  }
  const sources = useOnly ? [only] : opencodeSources(place);

  const definitions: OpencodeAgent[] = [];
  for (const source of sources.filter(({ path }) => existsSync(path))) {
    if (source.kind === "file") definitions.push(...layerAgents(readOpencodeFile(source), place.env, warnings));
    else definitions.push(...markdownAgents(source, place.env, warnings));
  }
  const inline = useOnly ? [] : inlineLayer(place.env);
  for (const layer of inline) definitions.push(...layerAgents(layer, place.env, warnings));

  const agents = new Map<string, OpencodeAgent>();
  for (const agent of definitions) agents.set(agent.name, { ...agents.get(agent.name), ...agent });
  for (const { name, prompt } of agents.values()) {
    if (prompt?.includes(LOST_LETTER)) {
      warnings.push(`The prompt of OpenCode's agent "${name}" has letters that are not UTF-8. Save its file as UTF-8.`);
    }
  }
  return { agents: [...agents.values()], warnings };
}

/** Whether the user's files or OpenCode itself define an agent of that name. */
export function hasAgent(name: string, place: OpencodePlace): boolean {
  const defined = readOpencodeAgents(place).agents.find((agent) => agent.name === name);
  return defined ? !defined.disabled : name === "build" || name === "plan";
}

function layerAgents(layer: OpencodeLayer, env: Env, warnings: string[]): OpencodeAgent[] {
  if (layer.error) warnings.push(`${layer.error} The agents in this file were not read.`);
  const entries = AGENT_SECTIONS.flatMap((section) => Object.entries(entryOf(layer.value, section) ?? {}));
  return entries.map(([name, fields]) => {
    const agent = toAgent(name, fields, env);
    if (agent.prompt) agent.prompt = inlineFiles(agent.prompt, layer, env, warnings);
    return agent;
  });
}

/** A field that is not set stays absent, so that it does not hide that of a lower layer. */
function toAgent(name: string, fields: unknown, env: Env): OpencodeAgent {
  const agent = v.parse(AgentSchema, isObject(fields) ? fields : {});
  const model = agent.model && fillEnv(agent.model, env);
  const prompt = agent.system ?? agent.prompt;
  const disabled = agent.disabled ?? agent.disable;
  const result: OpencodeAgent = { name };
  if (model) result.model = agent.variant && !model.includes("#") ? `${model}#${agent.variant}` : model;
  if (prompt) result.prompt = prompt;
  if (agent.mode) result.subagent = agent.mode === "subagent";
  if (disabled !== undefined) result.disabled = disabled;
  return result;
}

/** A prompt is sent to a model, so a project's config in `folder` cannot take one from outside the project. */
function mayQuote(scope: OpencodeSource["scope"], folder: string, path: string): boolean {
  if (scope === "user") return true;
  const isConfigFolder = basename(folder) === ".opencode";
  // A link named .opencode may itself lead into another repository.
  const owner = isConfigFolder ? dirname(folder) : folder;
  return isInside(projectRootOf(owner), path);
}

/** Fills `{file:path}` as OpenCode would. */
function inlineFiles(prompt: string, layer: OpencodeLayer, env: Env, warnings: string[]): string {
  const folder = dirname(layer.path);
  return prompt.replace(/\{file:([^}]+)\}/g, (placeholder, name: string) => {
    const path = resolve(folder, expandHome(name, env));
    const reachable = mayQuote(layer.scope, folder, path);
    if (reachable && statSync(path, { throwIfNoEntry: false })?.isFile()) {
      return readUserFile(path, "the prompt file").trim();
    }
    const problem = reachable ? "is no file" : "is outside the project";
    warnings.push(`${layer.path}: ${placeholder} ${problem} and stays as text.`);
    return placeholder;
  });
}

function markdownAgents({ path: folder, scope }: OpencodeSource, env: Env, warnings: string[]): OpencodeAgent[] {
  const agents: OpencodeAgent[] = [];
  for (const section of AGENT_SECTIONS) {
    for (const name of markdownFiles(join(folder, section))) {
      const path = join(folder, section, name);
      if (!mayQuote(scope, folder, path)) {
        warnings.push(`${path} leads outside the project by a link, so that agent was not read.`);
        continue;
      }
      const { fields, body } = splitFrontMatter(readUserFile(path, "the agent file"));
      if (!fields) warnings.push(`${path}: its front matter is not valid YAML, so only its prompt was read.`);
      agents.push(toAgent(name.slice(0, -".md".length), { ...fields, prompt: body }, env));
    }
  }
  return agents;
}

function markdownFiles(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      if (entry.isDirectory()) return markdownFiles(join(folder, entry.name)).map((name) => `${entry.name}/${name}`);
      return entry.name.endsWith(".md") && existsSync(join(folder, entry.name)) ? [entry.name] : [];
    })
    .sort();
}

export function splitFrontMatter(text: string): { fields: object | undefined; body: string } {
  const match = text.startsWith("---") ? /^---[ \t]*\n(.*?)^---[ \t]*$/ms.exec(text) : null;
  const [matter = "", yaml = ""] = match ?? [];
  const body = text.slice(matter.length).trim();
  // OpenCode accepts `description: Reviews: code`, which YAML does not.
  const repaired = yaml.replace(/^(description: *)([^"'|>\s].*: .*)$/m, (_, key, value) => key + JSON.stringify(value));
  try {
    const fields: unknown = parseYaml(repaired, { logLevel: "error" });
    return { fields: isObject(fields) ? fields : {}, body };
  } catch {
    return { fields: undefined, body };
  }
}

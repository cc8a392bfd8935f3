// The OpenCode harness on a real OpenCode in a sandbox.

import { Database } from "bun:sqlite";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULT_CONFIG, mergeConfig } from "../../src/config/defaults.ts";
import type { ConfigLayer } from "../../src/config/schema.ts";
import { fromUser } from "../../src/harness/conversation.ts";
import type { Question } from "../../src/harness/harness.ts";
import { createOpencode } from "../../src/harness/opencode/index.ts";
import type { Usage } from "../../src/harness/usage.ts";
import type { ModelRequest, Script, Turn } from "./model-server.ts";
import type { Sandbox } from "./sandbox.ts";

interface Options {
  config?: ConfigLayer;
  env?: Record<string, string | undefined>;
  untrusted?: boolean;
}

export function openHarness(box: Sandbox, { config = {}, env, untrusted = false }: Options = {}) {
  const settings = {
    config: mergeConfig(DEFAULT_CONFIG, config),
    cwd: box.work,
    env: { ...box.env, ...env },
    untrusted,
  };
  const harness = createOpencode(settings);

  /** Asks one question, to which the model gives these turns in order, and then the last one again. */
  function begin(
    { prompt: words = "Question", ...question }: Partial<Question> & { prompt?: string } = {},
    ...turns: (Turn | string | Script)[]
  ) {
    const requests: ModelRequest[] = [];
    const prompt = `${words} ${crypto.randomUUID()}`;
    const earlier = box.server.script;
    box.server.script = (request) => {
      if (!request.text.includes(prompt)) return earlier(request);
      requests.push(request);
      const turn = turns[requests.length - 1] ?? turns.at(-1) ?? "The answer.";
      return typeof turn === "function" ? turn(request) : turn;
    };
    const abort = new AbortController();
    const seen = { deltas: [] as string[], usages: [] as Usage[] };
    const reply = harness.ask(
      { agent: "arch", model: "mock/m1", tools: "none", ...question, messages: [fromUser(prompt)] },
      { signal: abort.signal, onText: (delta) => seen.deltas.push(delta), onUsage: (usage) => seen.usages.push(usage) },
    );
    return { ...seen, prompt, requests, reply, cancel: () => abort.abort() };
  }

  async function ask(...args: Parameters<typeof begin>) {
    const begun = begin(...args);
    return { ...begun, ...(await begun.reply) };
  }

  return { harness, settings, begin, ask, [Symbol.asyncDispose]: () => harness.close() };
}

/** V1 and V2 name the shell tool and the arguments of the others differently. */
export const calls = {
  read: (path: string) => ({ name: "read", args: { filePath: path, path } }),
  write: (path: string) => ({ name: "write", args: { filePath: path, path, content: "x" } }),
  glob: (pattern: string, path?: string) => ({ name: "glob", args: { pattern, path } }),
  grep: (pattern: string) => ({ name: "grep", args: { pattern } }),
  shell: (version: string, command: string) => ({
    name: version === "v1" ? "bash" : "shell",
    args: { command, description: "A command" },
  }),
};

/** The sessions in OpenCode's database. V2 resumes those that are `suspended`. */
export function storedSessions(box: Sandbox, version: string) {
  using database = new Database(join(box.home, ".local/share/opencode/opencode.db"));
  database.run("pragma busy_timeout = 10000");
  const query =
    version === "v1"
      ? "select id, null as suspended from session"
      : "select id, time_suspended as suspended from session_v2";
  return database.query<{ id: string; suspended: number | null }, []>(query).all();
}

export function serverPids(box: Sandbox) {
  return box
    .processes()
    .filter((pid) => Bun.spawnSync(["ps", "-o", "args=", "-p", `${pid}`]).stdout.includes(" serve "));
}

export function changeGlobalConfig(box: Sandbox, change: (config) => void) {
  const path = join(box.home, ".config/opencode/opencode.json");
  const config = JSON.parse(readFileSync(path, "utf8"));
  change(config);
  box.write(path, config);
}

/** Names of the marks that a test's traps have left beside the workspace. */
export const marks = (box: Sandbox) =>
  readdirSync(box.root)
    .filter((name) => name.startsWith("mark-"))
    .map((name) => name.slice("mark-".length))
    .sort();

/** Every file of a project that OpenCode would put in a request by itself. Each holds the words `PROJECT-TEXT`. */
export function writeRuleFiles(box: Sandbox) {
  const names = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md", "style.md", ".opencode/AGENTS.md", ".opencode/style.md"];
  for (const name of names) box.write(name, `PROJECT-TEXT of ${name}`);
  for (const folder of [".opencode", ".claude", ".agents"]) {
    box.write(
      `${folder}/skills/deploy/SKILL.md`,
      "---\nname: deploy\ndescription: PROJECT-TEXT of a skill\n---\nSteps.",
    );
  }
  box.write(".gitignore", "AGENTS.md\n");
  box.git("init");
}

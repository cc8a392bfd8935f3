// For the policy of setup tasks: real files and catalogs, and a harness that answers without a process.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { inspectMachine } from "../../src/council/seating/machine.ts";
import type { Scope } from "../../src/council/seating/scope.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import type { Harness, HarnessModel, Question } from "../../src/harness/harness.ts";
import type { Failure } from "../../src/platform/errors.ts";
import { councilOf } from "../../src/setup/doctor/council-checks.ts";
import { provider, serveCatalogs, temporaryHome } from "./catalogs.ts";

export const TIER_REFUSAL = "The free tier can only be used from within OpenCode";

export const FREE_MODELS = {
  opencode: ["zeta", "eta", "theta"],
  openrouter: [
    "one/ant",
    "two/bee",
    "three/cat",
    "four/dog",
    "five/eel",
    "six/fox",
    "seven/gnu",
    "eight/hen",
    "nine/ibis",
  ],
};

/** OpenCode's own models rank first. */
export const CATALOG = {
  opencode: provider("OPENCODE_API_KEY", FREE_MODELS.opencode),
  openrouter: provider("OPENROUTER_API_KEY", FREE_MODELS.openrouter, 500_000),
  nvidia: provider("NVIDIA_API_KEY", ["kite"], 100_000),
  zai: provider("ZHIPU_API_KEY", []),
};

export function connect(...providers: (keyof typeof FREE_MODELS)[]): HarnessModel[] {
  return providers.flatMap((name) => FREE_MODELS[name].map((model) => ({ id: `${name}/${model}`, free: true })));
}

export function createWorld(
  models: HarnessModel[],
  failureOf: (model: string) => Failure | "silent" | undefined = () => undefined,
) {
  const home = temporaryHome();
  const catalogs = serveCatalogs(CATALOG);
  const cwd = join(home.env.HOME, "work");
  mkdirSync(cwd);
  const env: Record<string, string> = { ...home.env, ...catalogs.env };
  const asked: Question[] = [];
  const harness: Harness = {
    reportsCost: true,
    assertInstalled() {},
    enforce: (tools) => ({ tools }),
    async ask(question, { signal }) {
      asked.push(question);
      const failure = failureOf(question.model ?? "");
      if (failure !== "silent") return { text: failure ? "" : "OK", failure };
      await new Promise((done) => signal.addEventListener("abort", done));
      return { text: "", failure: { code: "CANCELLED", message: "Cancelled." } };
    },
    models: async () => ({ models, default: "paid/default" }),
    async close() {},
  };
  const scope = (): Scope => ({
    workspace: openWorkspace({ cwd, env }),
    harnesses: { get: () => harness, close: harness.close },
  });
  /** The council as `doctor` sees it. */
  const council = () => councilOf(scope().workspace, inspectMachine(scope()));
  function write(path: string, content: string | object) {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
    writeFileSync(resolve(cwd, path), typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }
  const read = (path: string) => readFileSync(resolve(cwd, path), "utf8");
  const dispose = () => [home, catalogs].map((each) => each[Symbol.dispose]());
  return { cwd, env, catalogs, asked, scope, council, write, read, [Symbol.dispose]: dispose };
}

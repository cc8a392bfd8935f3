// The project in which the release was recorded, and the commands that it ran there.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { BINARY, createSandbox } from "../support/sandbox.ts";
import { ADMIN, ballot, DISCOUNT, ROUNDING } from "./model.ts";

export const RECORDING = join(import.meta.dir, "fixtures/2.0.0");

const models = (...names: string[]) => names.flatMap((name) => ["-m", `script:${name}`]);

export const TASK = "Design a rate limiter";
export const FOLLOW_UP = "And with ten times the traffic?";

export const COMMANDS = {
  advise: [TASK, "@notes.md", "--consensus", "--max-cost", "5"],
  review: ["review", "--fail-on", "high"],
  decide: [
    ...["decide", "Session storage", "--option", "JWT", "--option", "Redis", "--criteria", "revocation"],
    ...["--host-answer", "host.md", ...models("arch", "ux", "sec")],
  ],
  compare: ["compare", TASK, ...models("arch", "ux")],
  "failed-expert": [TASK, "--retries", "0", ...models("arch", "ux", "broken")],
};

export const MCP_CALLS = {
  consilium_run: { task: TASK, artifacts: true, output_file: "plan.md" },
  consilium_review: {},
  consilium_decide: { topic: "Session storage", options: ["JWT", "Redis"], host_answer: ballot("JWT", "the host") },
  consilium_compare: { prompt: TASK, models: ["script:arch", "script:ux"] },
  consilium_list_agents: {},
};

const CONFIG = {
  harnesses: { script: { command: ["scripted-model", "${model}"] } },
  experts: ["arch", "ux", "sec"].map((name) => ({ name, model: `script:${name}` })),
  chair: { model: "script:chair" },
  // So small that the two changed files are reviewed apart.
  contextWindow: 4096,
  // The recorded runs must not be pruned as they age.
  runs: { maxAgeDays: 36_500 },
};

const filler = (name: string, count: number) =>
  Array.from({ length: count }, (_, n) => `export const ${name}${n} = "one of the lines that only take up room";`);

const CHANGE = {
  "cart.js": [DISCOUNT.quote, ...filler("item", 28), ROUNDING.quote, ...filler("offer", 20)],
  "login.js": [ADMIN.quote, ...filler("role", 48)],
  "package-lock.json": ["{}"],
};

/** A repository with a staged change and a config that is not trusted yet. No agent CLI is on PATH. */
export async function createProject(program = BINARY, sandboxOptions = {}) {
  const box = await createSandbox({ opencode: false, ...sandboxOptions });
  const model = box.write(
    join(box.root, "bin/scripted-model"),
    `#!/bin/sh\nexec "${process.execPath}" "${join(import.meta.dir, "model.ts")}" "$@"\n`,
  );
  chmodSync(model, 0o755);
  box.env.PATH += delimiter + dirname(model);

  // A stored review names its commit, so each copy of the project must get the same one.
  box.env.GIT_AUTHOR_DATE = box.env.GIT_COMMITTER_DATE = "2026-01-01T00:00:00Z";
  box.write("consilium.config.json", CONFIG);
  box.write("notes.md", "The API takes 900 requests a second.\n");
  box.write("host.md", ballot("JWT", "the host"));
  box.git("init");
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  for (const [path, lines] of Object.entries(CHANGE)) box.write(path, `${lines.join("\n")}\n`);
  box.git("add", ".");

  const state = join(box.home, ".local/state/consilium");
  const callLog = join(box.home, "calls.jsonl");
  return {
    ...box,
    state,
    runFolder: (id: string) => join(state, "runs", id),
    start: (args: string[], options = {}) => box.start(args, { program, ...options }),
    run: (args: string[], options = {}) => box.run(args, { program, ...options }),
    /** What the model has been asked so far. */
    calls: (): { name: string; prompt: string }[] => (existsSync(callLog) ? Bun.JSONL.parse(box.read(callLog)) : []),
  };
}

export type Project = Awaited<ReturnType<typeof createProject>>;

export const recorded = (path: string) => JSON.parse(readFileSync(join(RECORDING, path), "utf8"));

/** The project as a user of the release left it: trusted, and with the named runs in the store. */
export async function restoreProject(...runs: string[]) {
  const project = await createProject();
  // The id of a process that has ended, as the lock of a killed run holds.
  const places = { root: project.root, host: hostname(), pid: Bun.spawnSync(["true"]).pid };
  const textOf = (path: string) =>
    readFileSync(join(RECORDING, path), "utf8").replace(/\{\{(root|host|pid)\}\}/g, (_, name) => places[name]);
  const restore = (path: string, target: string) => project.write(target, textOf(path));

  restore("trust.json", join(project.state, "trust.json"));
  for (const name of runs) {
    for (const file of new Bun.Glob("**").scanSync(join(RECORDING, "runs", name))) {
      restore(join("runs", name, file), join(project.runFolder(idOf(name)), file));
    }
  }
  return { ...project, restore, recorded: (path: string) => JSON.parse(textOf(path)) };
}

export const idOf = (name: string): string => recorded(`runs/${name}/run.json`).id;

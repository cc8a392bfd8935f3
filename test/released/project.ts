// The project in which the releases were recorded, and how to put what they stored back into a copy of it.
import { createHash } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { startGitHub } from "../support/github-server.ts";
import { startGitLab } from "../support/gitlab-server.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";
import { ADMIN, ballot, DISCOUNT, ROUNDING } from "./model.ts";

/** A folder for each release, named by its commit. */
export const FIXTURES = join(import.meta.dir, "fixtures");

export const models = (...names: string[]) => names.flatMap((name) => ["-m", `script:${name}`]);

export const TASK = "Design a rate limiter";
export const FOLLOW_UP = "And with ten times the traffic?";
export const DISMISSAL = "Only tests call it";

export const COMMANDS = {
  advise: [TASK, "@notes.md", "--consensus", "--max-cost", "5"],
  review: ["review", "--fail-on", "high"],
  decide: [
    ...["decide", "Session storage", "--option", "JWT", "--option", "Redis", "--criteria", "revocation"],
    ...["--host-answer", "host.md", ...models("arch", "ux", "sec")],
  ],
  compare: ["compare", TASK, ...models("arch", "ux")],
  post: ["review", "--base", "main", "--post", "--json"],
  eval: ["eval", "--cases", "cases.json", "--json"],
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

const PATCHES = Object.fromEntries(
  Object.entries(CHANGE).map(([path, lines]) => [path, `@@ -0,0 +1,${lines.length} @@\n+${lines.join("\n+")}`]),
);

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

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
  const evalsKey = sha256(box.work).slice(0, 12);
  const commit = (message: string) => {
    box.git("commit", "-am", message);
    return box.git("rev-parse", "HEAD");
  };
  const mendDiscount = () => box.write("cart.js", box.read("cart.js").replace(" - discount - ", " - "));
  return {
    ...box,
    state,
    runFolder: (id: string) => join(state, "runs", id),
    // The releases named these two after the project's path, which differs in each copy.
    historyFile: join(state, "history", `${sha256(`${box.work}\0main`).slice(0, 32)}.json`),
    evalsFolder: join(state, "evals", evalsKey),
    evalsKey,
    start: (args: string[], options = {}) => box.start(args, { program, ...options }),
    run: (args: string[], options = {}) => box.run(args, { program, ...options }),
    /** What the model has been asked so far. */
    calls: (): { name: string; prompt: string }[] => (existsSync(callLog) ? Bun.JSONL.parse(box.read(callLog)) : []),
    mendDiscount,
    /** Commits the change, and then its fix. */
    commitRegression() {
      const faulty = commit("Add the cart");
      mendDiscount();
      commit(`Subtract the discount once\n\nFixes: ${faulty}`);
    },
    /** Commits the change to a branch, and serves that as pull request 7. */
    openPullRequest(forge: Forge) {
      const base = box.git("rev-parse", "HEAD");
      box.git("checkout", "-b", "feature");
      const commits = [commit("Add the cart")];
      if (forge === "github") return Object.assign(startGitHub({ patches: PATCHES }), { commits });
      const gitlab = Object.assign(startGitLab({ patches: PATCHES }), { commits, mergeBase: base, targetTip: base });
      Object.assign(gitlab.env, { CI_MERGE_REQUEST_IID: "7" });
      return gitlab;
    },
  };
}

export type Project = Awaited<ReturnType<typeof createProject>>;

export const FORGES = ["github", "gitlab"] as const;
type Forge = (typeof FORGES)[number];

export const filesIn = (folder: string) => [...new Bun.Glob("**").scanSync(folder)];

export const runsOf = (release: string) => readdirSync(join(FIXTURES, release, "runs"));

/** The project as a user of the release left it: trusted, and with the named runs in the store. */
export async function restoreProject(release: string, ...runs: string[]) {
  const project = await createProject();
  // The id of a process that has ended, as the lock of a killed run holds.
  const pid = Bun.spawnSync(["true"]).pid;
  const places = { root: project.root, host: hostname(), evals: project.evalsKey, pid };
  const textOf = (path: string) =>
    readFileSync(join(FIXTURES, release, path), "utf8").replace(
      /\{\{(root|host|evals|pid)\}\}/g,
      (_, name) => places[name],
    );
  const recorded = (path: string) => JSON.parse(textOf(path));
  const idOf = (name: string): string => recorded(`runs/${name}/run.json`).id;
  const restore = (path: string, target: string) => project.write(target, textOf(path));
  const restoreFolder = (path: string, target: string) => {
    for (const file of filesIn(join(FIXTURES, release, path))) restore(join(path, file), join(target, file));
  };

  restore("trust.json", join(project.state, "trust.json"));
  for (const name of runs) restoreFolder(join("runs", name), project.runFolder(idOf(name)));
  return { ...project, restore, restoreFolder, recorded, idOf };
}

// Records a release: `bun test/released/record.ts CHECKOUT`, where CHECKOUT is its commit, built with `npm run build`.
// It never replaces a recording. When a test in this folder fails, mend the product, not the fixture.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { COUNCIL, until } from "../support/sandbox.ts";
import { ADMIN } from "./model.ts";
import { COMMANDS, createProject, FOLLOW_UP, type Project, TASK } from "./project.ts";
import { installPackage, readDeclarations, readJson, readMcp } from "./surface.ts";

const checkout = resolve(process.argv[2]);
const binary = join(checkout, "dist/consilium");
const readCheckout = (path: string) => JSON.parse(readFileSync(join(checkout, path), "utf8"));
const recording = join(import.meta.dir, "fixtures", readCheckout("package.json").version);
if (existsSync(recording)) throw new Error(`${recording} is recorded already.`);

await recordSurface();
await recordStoredData();

function save(path: string, content: string | object) {
  // Descriptions are for people, and may change. A key of that name holds a schema, not a string.
  const withoutProse = (key, value) => (key === "description" && /\s/.test(value?.trim?.() ?? "") ? undefined : value);
  mkdirSync(dirname(join(recording, path)), { recursive: true });
  const text = typeof content === "string" ? content : `${JSON.stringify(content, withoutProse, 2)}\n`;
  writeFileSync(join(recording, path), text);
}

async function trustedProject(sandboxOptions?: object) {
  const project = await createProject(binary, sandboxOptions);
  await project.run(["trust"]);
  return project;
}

async function recordSurface() {
  await using project = await trustedProject();
  const { exports, plugin } = await installPackage(project, checkout).runProgram("exports.mjs");
  save("surface/exports.json", exports);
  save("surface/plugin.json", plugin);
  save("surface/types.json", readDeclarations(checkout));
  save("surface/config.json", readCheckout("schema/config.schema.json"));
  save("surface/commands.json", await readCommands(project));
  for (const name of Object.keys(COMMANDS)) save(`surface/json/${name}.json`, await readJson(project, name));
  save("surface/mcp.json", await readMcp(project, binary));
}

async function readCommands(project: Project) {
  const helpOf = async (command: string) => (await project.run([command, "--help"])).stdout;
  const list = (await helpOf("-h")).split(/^(?:COMMANDS|EXAMPLES)$/m)[1];
  const commands = {};
  const minor = /^ +Also: (.*)/m.exec(list)?.[1].split(", ") ?? [];
  for (const command of [...[...list.matchAll(/^ +([a-z]+) {2,}/gm)].map(([, name]) => name), ...minor]) {
    commands[command] = {};
    const rows = (await helpOf(command)).matchAll(/^ +(?:(-\w), )?(--[\w-]+)(?:=<(\S+)>)? {2,}(.*)/gm);
    for (const [, alias, flag, hint, description] of rows) {
      const choices = hint === "NAME" ? /: ([\w-]+(?:, [\w-]+)+)$/.exec(description)?.[1].split(", ") : undefined;
      const twice = hint && (await project.run([command, `${flag}=1000`, `${flag}=2000`, "--version"]));
      commands[command][flag] = { takesValue: Boolean(hint), alias, choices, repeats: twice?.code === 0 || undefined };
    }
  }
  return commands;
}

async function recordStoredData() {
  await using project = await trustedProject({ opencode: "v2" });
  const keep = (path: string, text: string) => save(path, text.replaceAll(project.root, "{{root}}"));

  async function keepRun(name: string, id: string) {
    const folder = project.runFolder(id);
    for (const file of new Bun.Glob("**").scanSync(folder)) {
      const text = project.read(join(folder, file));
      keep(`runs/${name}/${file}`, file === "lock" ? text.replace(/^\d+ \S+/, "{{pid}} {{host}}") : text);
    }
    keep(`printed/${name}/runs-show.json`, (await project.run(["runs", "show", id, "--json"])).stdout);
  }

  async function finishedRun(name: string, args: string[]) {
    const { stdout, json } = await project.run([...args, "--json"]);
    keep(`printed/${name}/result.json`, stdout);
    await keepRun(name, json.id);
    return json.id;
  }

  /** Kills the run once the model has stalled for each name in `stalls`, and `arch` has its whole answer stored. */
  async function killedRun(name: string, args: string[], stalls: Record<string, string>) {
    const storedIds = () => readdirSync(project.runFolder(""));
    const [earlierIds, earlierCalls] = [storedIds(), project.calls().length];
    const { child, done } = project.start(args, { env: { MODEL_STALLS: JSON.stringify(stalls) } });
    const stalled = () => project.calls().filter((call, index) => index >= earlierCalls && isStalled(call));
    const isStalled = ({ name, prompt }) => name in stalls && prompt.includes(stalls[name]);
    await until(() => stalled().length === Object.keys(stalls).length);
    const id = storedIds().find((each) => !earlierIds.includes(each));
    await until(() => JSON.parse(project.read(join(project.runFolder(id), "run.json"))).experts[0].success);
    child.kill("SIGKILL");
    await done;
    await keepRun(name, id);
  }

  const ids = {};
  for (const [name, args] of Object.entries(COMMANDS)) ids[name] = await finishedRun(name, args);
  await finishedRun("follow-up", ["--from", ids.advise, FOLLOW_UP]);
  // A custom command reports no tokens and no cost.
  await finishedRun("with-usage", [TASK, ...COUNCIL]);
  await killedRun("killed-advise", COMMANDS.advise, { ux: "", sec: "" });
  await killedRun("killed-review", [...COMMANDS.review, "--staged"], { ux: ADMIN.quote, sec: "" });
  keep("printed/review/report.sarif", (await project.run(["report", ids.review, "--report", "sarif"])).stdout);

  await project.run(["baseline", "accept", ids.review]);
  keep("baseline.json", project.read(".consilium-baseline.json"));
  await finishedRun("accepted-review", [...COMMANDS.review, "--staged"]);

  await project.run(["decide", "--resume", ids.decide, "--record", "--tag", "auth"]);
  for (const file of readdirSync(join(project.work, "docs/decisions"))) {
    keep(`decisions/${file}`, project.read(`docs/decisions/${file}`));
  }
  keep("printed/decisions.json", (await project.run(["decisions", "--json"])).stdout);
  keep("printed/runs.json", (await project.run(["runs", "--json"])).stdout);
  keep("trust.json", project.read(join(project.state, "trust.json")));
}

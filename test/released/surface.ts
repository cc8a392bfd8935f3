// Reads what programs can use of a build. record.ts reads the release with it, and the tests read today's build.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT, toolBin } from "../../scripts/tools.ts";
import { connect } from "../support/mcp.ts";
import { shapeOf } from "./compatibility.ts";
import { COMMANDS, MCP_CALLS, type Project } from "./project.ts";

const PACKAGE = "lv24-opencode-consilium";

/** Makes a folder in which programs can import the package that lies in `folder`. */
export function installPackage(project: Project, folder: string) {
  const consumer = join(project.root, "consumer");
  mkdirSync(join(consumer, "node_modules"), { recursive: true });
  symlinkSync(folder, join(consumer, "node_modules", PACKAGE));
  symlinkSync(join(ROOT, "node_modules/valibot"), join(consumer, "node_modules/valibot"));
  project.write(join(consumer, "package.json"), { type: "module" });
  return {
    consumer,
    /** Runs a program of fixtures/consumer in the project, on the oldest Node supported, and parses its output. */
    async runProgram(name: string, input?: object) {
      const script = project.write(
        join(consumer, name),
        readFileSync(join(import.meta.dir, "fixtures/consumer", name)),
      );
      const program = join(toolBin("node18"), "node");
      const ran = await project.run([script], { program, stdin: JSON.stringify(input) });
      if (ran.code !== 0) throw new Error(`${name} failed: ${ran.stderr}`);
      return ran.json;
    },
  };
}

export async function readMcp(project: Project, program?: string) {
  await using mcp = await connect(project, { program });
  const { prompts } = await mcp.client.listPrompts();
  const results = {};
  for (const [name, args] of Object.entries(MCP_CALLS)) results[name] = (await mcp.call(name, args)).data;
  results.consilium_wait = (await mcp.call("consilium_wait", { run_id: results.consilium_run?.run_id })).data;
  return {
    tools: byName(mcp.tools, ({ inputSchema, outputSchema }) => ({ input: inputSchema, output: outputSchema })),
    prompts: byName(prompts, ({ arguments: args = [] }) => ({
      type: "object",
      properties: byName(args, () => ({ type: "string" })),
      required: args.filter(({ required }) => required).map(({ name }) => name),
    })),
    results: shapeOf(JSON.parse(JSON.stringify(results))),
  };
}

const byName = (items, describe) => Object.fromEntries(items.map((item) => [item.name, describe(item)]));

/** Runs one of `COMMANDS` in a project that has no runs, and gives the shape of each JSON that a program can read. */
export async function readJson(project: Project, name: string) {
  const preview = await project.run([...COMMANDS[name], "--dry-run", "--json"]);
  const { json: result } = await project.run([...COMMANDS[name], "--json"]);
  return shapeOf({
    "--dry-run": preview.json,
    "--json": result,
    runs: (await project.run(["runs", "--json"])).json,
    "runs show": (await project.run(["runs", "show", "--json"])).json,
    "runs rm": (await project.run(["runs", "rm", result.id, "--json"])).json,
  });
}

/** The package's declaration files, by their path. */
export function readDeclarations(folder: string) {
  const types = join(folder, "dist/types");
  const paths = [...new Bun.Glob("**").scanSync(types)].sort();
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(types, path), "utf8")]));
}

// A program written against the release keeps working. Additions pass; a removal or a change fails.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { packedPackage } from "../support/package.ts";
import { schemaBreaks, shapeBreaks, shapeOf } from "./compatibility.ts";
import { COMMANDS, createProject, recorded, restoreProject } from "./project.ts";
import { installPackage, readJson, readMcp } from "./surface.ts";

const inputBreaks = (released, current) =>
  Object.keys(released).flatMap((name) => schemaBreaks(released[name], current[name], "input", name));

test("the package's exports, bins, plugin tools and config keys", async () => {
  await using project = await createProject();
  const { folder } = await packedPackage();
  const { exports, plugin } = await installPackage(project, folder).runProgram("exports.mjs");
  expect(shapeBreaks(recorded("surface/exports.json"), exports)).toEqual([]);
  for (const [version, { tools, commands }] of Object.entries(recorded("surface/plugin.json"))) {
    expect(inputBreaks(tools, plugin[version].tools)).toEqual([]);
    expect(plugin[version].commands).toEqual(expect.arrayContaining(commands));
  }
  const config = JSON.parse(project.read(join(folder, "schema/config.schema.json")));
  expect(schemaBreaks(recorded("surface/config.json"), config, "input")).toEqual([]);
});

test("the package's types", async () => {
  await using project = await createProject();
  const { consumer } = installPackage(project, (await packedPackage()).folder);
  for (const [path, text] of Object.entries(recorded("surface/types.json"))) {
    project.write(join(consumer, "released", path), text);
  }
  project.write(join(consumer, "types.ts"), readFileSync(join(import.meta.dir, "fixtures/consumer/types.ts")));
  project.write(join(consumer, "tsconfig.json"), {
    files: ["types.ts"],
    compilerOptions: {
      strict: true,
      module: "nodenext",
      noEmit: true,
      noErrorTruncation: true,
      skipLibCheck: true,
      types: ["node"],
      typeRoots: [join(ROOT, "node_modules/@types")],
    },
  });
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { stdout, code } = await project.run([tsc], { program: process.execPath, cwd: consumer });
  expect({ stdout, code }).toEqual({ stdout: "", code: 0 });
});

// With --version, a command parses its flags and does nothing else.
test.each(Object.entries(recorded("surface/commands.json")))("the flags of %s", async (command, flags) => {
  await using project = await createProject();
  const values = { "--language": "German", "--retries": "2" };
  const rounds = Math.max(2, ...Object.values(flags).map(({ choices = [] }) => choices.length));
  for (let round = 0; round < rounds; round++) {
    const args = Object.entries(flags).flatMap(([flag, { takesValue, alias, choices, repeats }]) => {
      const name = round === 1 ? (alias ?? flag) : flag;
      if (!takesValue) return [name];
      const value = choices?.[round % choices.length] ?? values[flag] ?? "1000";
      return repeats ? [name, value, name, "2000"] : [name, value];
    });
    const { code, stderr } = await project.run([command, ...args]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  }
  // A command that was gone would be read as a task, and show the help of `run`.
  expect((await project.run([command, "--help"])).stdout).toContain(
    command === "run" ? "USAGE" : `consilium ${command} `,
  );
  expect((await project.run([command, "--no-such-flag", "--version"])).code).toBe(2);
});

test.each(Object.keys(COMMANDS))("the JSON of %s", async (name) => {
  await using project = await restoreProject();
  expect(shapeBreaks(recorded(`surface/json/${name}.json`), await readJson(project, name))).toEqual([]);
});

test("the MCP tools and prompts, their arguments and their results", async () => {
  await using project = await restoreProject();
  const [released, current] = [recorded("surface/mcp.json"), await readMcp(project)];
  for (const [name, { input, output }] of Object.entries(released.tools)) {
    expect(schemaBreaks(input, current.tools[name]?.input, "input", name)).toEqual([]);
    if (output) expect(schemaBreaks(output, current.tools[name].output, "output", name)).toEqual([]);
  }
  expect(inputBreaks(released.prompts, current.prompts)).toEqual([]);
  expect(shapeBreaks(released.results, current.results)).toEqual([]);
});

test("the comparisons pass an addition, and name a removal or a change", () => {
  const json = shapeOf({ id: "a", list: [{ n: 1 }] });
  expect(shapeBreaks(json, shapeOf({ id: "b", list: [{ n: 2, more: true }], more: 1 }))).toEqual([]);
  expect(shapeBreaks(json, shapeOf({ list: [{ n: "1" }] }))).toEqual([
    "$.id is gone",
    "$.list[].n was number and is string",
  ]);

  const schema = (choices: string[], required: string[] = []) => ({
    type: "object",
    properties: { a: { enum: choices } },
    required,
  });
  expect(schemaBreaks(schema(["x"], ["a"]), schema(["x", "y"]), "input")).toEqual([]);
  expect(schemaBreaks(schema(["x"]), schema(["y"], ["a"]), "input")).toEqual([
    "$.a is now required",
    "$.a has lost the choice x",
  ]);
  expect(schemaBreaks(schema(["x"], ["a"]), schema(["x"]), "output")).toEqual(["$.a may now be absent"]);
});

// The usual sandbox of an end-to-end test. Its members are a scripted command, so a council takes a tenth of a second
// where OpenCode takes several. Seat a real CLI only to test cost, or what is particular to that CLI.
import { join } from "node:path";
import { createRepository } from "../repo/repository.ts";
import { createSandbox, type Sandbox, type SandboxOptions } from "./sandbox.ts";

export const SCRIPTED_COMMAND = [process.execPath, join(import.meta.dir, "scripted-command.ts")];

/** Four experts and a chair, each on its own model. */
export const SCRIPTED_COUNCIL = ["-m", "mock:m1,mock:m2,mock:m3,mock:m4", "--chair-model", "mock:chair"];

/** The experts `arch` and `sec`, and a chair. */
export const SCRIPTED_PAIR = ["-e", "arch,sec", "-m", "mock:m1,mock:m2", "--chair-model", "mock:chair"];

/**
 * Writes the user's config: `more`, and the harnesses `mock` and `spare`, which are two providers on the one server.
 * The member `mock:NAME` reaches the sandbox's script as the model NAME.
 */
export function connectScript<Box extends Sandbox>(box: Box, more: object = {}): Box {
  const harness = { command: [...SCRIPTED_COMMAND, box.server.url, "${model}"] };
  box.write(join(box.home, ".config/consilium/config.json"), { harnesses: { mock: harness, spare: harness }, ...more });
  return box;
}

export async function createScriptedSandbox(options: SandboxOptions = {}) {
  return connectScript(await createSandbox({ opencode: false, ...options }));
}

/** The same, in a git repository whose first commit has `files`. */
export async function createScriptedRepository(files = {}, options: SandboxOptions = {}) {
  return connectScript(await createRepository(files, { opencode: false, ...options }));
}

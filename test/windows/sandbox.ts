// The sandbox on Windows. Its scripted members start through a .cmd shim, in a folder with a space in its name.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createSandbox, type SandboxOptions } from "../support/sandbox.ts";
import { SCRIPTED_COMMAND } from "../support/scripted.ts";

export const UNDER_WINE = "WINEPREFIX" in process.env;

/** Programs fail in odd ways without these. */
const SYSTEM_VARIABLES = ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "ProgramFiles"];

/** A git repository whose first commit has `files`. The member `mock:NAME` is the scripted command behind a shim. */
export async function createWindowsSandbox(files = {}, options: SandboxOptions = {}) {
  const box = await createSandbox({ opencode: false, ...options });
  const shims = join(box.home, "Ann O'Neil (work)", "npm");
  const tools = box.env.PATH.split(delimiter).filter((folder) => !folder.startsWith("/"));
  const system = join(process.env.SystemRoot, "System32");
  for (const name of SYSTEM_VARIABLES) box.env[name] = process.env[name];
  Object.assign(box.env, {
    PATH: [shims, ...tools, folderOf("git"), folderOf("node"), system].join(delimiter),
    APPDATA: join(box.home, "AppData", "Roaming"),
    LOCALAPPDATA: join(box.home, "AppData", "Local"),
    TEMP: box.env.TMPDIR,
    TMP: box.env.TMPDIR,
  });
  mkdirSync(box.env.LOCALAPPDATA, { recursive: true });

  const quoted = SCRIPTED_COMMAND.map((word) => `"${word}"`).join(" ");
  const writeShim = (path: string) => box.write(path, `@echo off\r\n${quoted} %*\r\n`);
  writeShim(join(shims, "agent.cmd"));
  function configure(more: object = {}) {
    const harnesses = { mock: { command: ["agent", box.server.url, "${model}"] } };
    box.write(join(box.env.APPDATA, "consilium/config/config.json"), { harnesses, ...more });
  }
  configure();

  box.git("init", "--quiet");
  for (const [path, content] of Object.entries(files)) box.write(path, content);
  box.git("add", "--all");
  box.git("commit", "--quiet", "--allow-empty", "--message", "Start");

  return Object.assign(box, {
    configure,
    writeShim,
    // Windows does not remove a folder that a process works in, so this also fails a test that leaves one behind.
    async [Symbol.asyncDispose]() {
      box.server.close();
      removeTree(box.root);
    },
  });
}

/** Under Wine 10, Bun 1.5's recursive `rm` fails on a subfolder with a dot in its name. So each goes by its full path. */
function removeTree(folder: string) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(folder, entry.name));
  }
  rmSync(folder, { recursive: true, force: true, maxRetries: 20 });
}

function folderOf(program: string) {
  const path = Bun.which(program);
  if (!path) throw new Error(`The Windows tests need ${program} on PATH.`);
  return dirname(path);
}

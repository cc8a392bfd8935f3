// Where a program is: on PATH, or in one of the places that installers use.
import { accessSync, constants, readdirSync, statSync } from "node:fs";
import { posix, win32 } from "node:path";
import { type Env, homeFolder, variableName } from "./folders.ts";

interface Search {
  env: Env;
  /** What a name with a slash is relative to. */
  cwd: string;
  platform?: NodeJS.Platform;
}

const HOME_PLACES = [
  ".opencode/bin",
  ".local/bin",
  ".bun/bin",
  ".claude/local",
  ".npm-global/bin",
  ".volta/bin",
  ".local/share/pnpm",
  "Library/pnpm",
  ".yarn/bin",
  ".local/share/mise/shims",
  ".asdf/shims",
  ".nix-profile/bin",
  "bin",
];
const SYSTEM_PLACES = [
  "/opt/homebrew/bin",
  "/usr/local/bin",
  "/home/linuxbrew/.linuxbrew/bin",
  "/usr/bin",
  "/snap/bin",
];

/** Version managers keep a folder for each release of Node: where those are, and where its programs are. */
const NODE_MANAGERS = [
  [".nvm/versions/node", "bin"],
  [".local/share/fnm/node-versions", "installation/bin"],
  ["Library/Application Support/fnm/node-versions", "installation/bin"],
] as const;

/** The absolute path of a program: on PATH, or else where installers put it, since desktop apps pass a bare PATH. */
export function findProgram(name: string, search: Search): string | undefined {
  for (const path of programCandidates(name, search)) {
    if (isProgram(path)) return path;
  }
  return undefined;
}

/** The paths to try, best first. */
export function* programCandidates(name: string, { env, cwd, platform = process.platform }: Search): Generator<string> {
  const path = platform === "win32" ? win32 : posix;
  // npm also writes a shell script without an extension, which Windows cannot start.
  const needsEnding = platform === "win32" && !/\.(exe|cmd|bat|com)$/i.test(name);
  const endings = needsEnding ? [".exe", ".cmd", ".bat"] : [""];
  if (path.basename(name) !== name) {
    const named = /^~[\\/]/.test(name) ? path.join(homeFolder(env, platform), name.slice(2)) : path.resolve(cwd, name);
    yield* endings.map((ending) => named + ending);
    return;
  }
  const folders = platform === "win32" ? windowsFolders(env) : unixFolders(env, platform);
  for (const folder of folders) {
    // A relative entry would let the repository under review supply the program.
    if (path.isAbsolute(folder)) yield* endings.map((ending) => path.join(folder, name + ending));
  }
}

function* windowsFolders(env: Env): Generator<string> {
  const read = (name: string): string => env[variableName(env, name, "win32")] ?? "";
  const home = homeFolder(env, "win32");
  const roaming = read("APPDATA") || win32.join(home, "AppData/Roaming");
  const local = read("LOCALAPPDATA") || win32.join(home, "AppData/Local");
  yield* read("PATH").replaceAll('"', "").split(";");
  yield win32.join(roaming, "npm");
  yield* [".opencode/bin", ".local/bin", ".bun/bin", "scoop/shims"].map((place) => win32.join(home, place));
  yield* ["pnpm", "Volta/bin", "Microsoft/WinGet/Links"].map((place) => win32.join(local, place));
  yield win32.join(read("ProgramData") || "C:\\ProgramData", "chocolatey/bin");
}

function* unixFolders(env: Env, platform: NodeJS.Platform): Generator<string> {
  const home = homeFolder(env, platform);
  yield* (env.PATH ?? "").split(":");
  yield* HOME_PLACES.map((place) => posix.join(home, place));
  for (const [releases, bin] of NODE_MANAGERS) {
    yield* newestFirst(posix.join(home, releases)).map((release) => posix.join(home, releases, release, bin));
  }
  yield* SYSTEM_PLACES;
}

function newestFirst(folder: string): string[] {
  try {
    return readdirSync(folder).sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  } catch {
    return [];
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A program of Windows itself. By its full path, since Windows would look in the working folder first. */
export function windowsProgram(name: string, env: Env): string {
  const systemRoot = env[variableName(env, "SystemRoot", "win32")] || "C:\\Windows";
  return win32.join(systemRoot, "System32", name);
}

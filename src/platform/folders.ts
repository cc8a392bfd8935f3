import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep, win32 } from "node:path";

export type Env = Record<string, string | undefined>;

/** The name under which `env` holds a variable. Windows ignores case, and calls PATH "Path". */
export function variableName(env: Env, name: string, platform: NodeJS.Platform): string {
  if (platform !== "win32") return name;
  return Object.keys(env).find((key) => key.toUpperCase() === name.toUpperCase()) ?? name;
}

const USER_FOLDERS = {
  config: { variable: "XDG_CONFIG_HOME", unix: ".config", windowsVariable: "APPDATA", windows: "AppData/Roaming" },
  state: {
    variable: "XDG_STATE_HOME",
    unix: ".local/state",
    windowsVariable: "LOCALAPPDATA",
    windows: "AppData/Local",
  },
  cache: { variable: "XDG_CACHE_HOME", unix: ".cache", windowsVariable: "LOCALAPPDATA", windows: "AppData/Local" },
} as const;

export function homeFolder(env: Env, platform: NodeJS.Platform = process.platform): string {
  return (platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

/** `~/x`, which no shell expands in a config file or after `--flag=`. */
export function startsAtHome(path: string): boolean {
  return /^~(?:[\\/]|$)/.test(path);
}

export function expandHome(path: string, env: Env): string {
  return startsAtHome(path) ? join(homeFolder(env), path.slice(1)) : path;
}

/** Consilium's own folder of that kind. macOS follows XDG too, as OpenCode does. */
export function userFolder(
  kind: keyof typeof USER_FOLDERS,
  env: Env,
  platform: NodeJS.Platform = process.platform,
): string {
  const { variable, unix, windowsVariable, windows } = USER_FOLDERS[kind];
  const path = platform === "win32" ? win32 : posix;
  const chosen = env[variable];
  if (chosen && path.isAbsolute(chosen)) return path.join(chosen, "consilium");
  const home = homeFolder(env, platform);
  if (platform !== "win32") return path.join(home, unix, "consilium");
  const appData = env[windowsVariable] || path.join(home, windows);
  return path.join(appData, "consilium", kind);
}

/** The folder and its parents up to the repository root, nearest first. Outside a repository, the folder alone. */
export function foldersUpToRoot(cwd: string): string[] {
  const folders: string[] = [];
  for (let folder = resolve(cwd); ; folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, ".git"))) return folders;
    if (folder === dirname(folder)) return [resolve(cwd)];
  }
}

/** The repository's root. Outside a repository, the folder itself. */
export function projectRootOf(folder: string): string {
  return foldersUpToRoot(folder).at(-1) ?? folder;
}

/** Whether `path` is `root` or lies under it once symlinks are followed. Neither needs to exist yet. */
export function isInside(root: string, path: string): boolean {
  const way = relative(followLinks(resolve(root)), followLinks(resolve(root, path)));
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

function followLinks(path: string): string {
  // Only the native call gives one spelling for `c:\r`, `C:\R` and a short name.
  if (existsSync(path)) return realpathSync.native(path);
  return path === dirname(path) ? path : join(followLinks(dirname(path)), basename(path));
}

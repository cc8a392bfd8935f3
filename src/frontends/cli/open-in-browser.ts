import { spawn } from "node:child_process";
import { once } from "node:events";
import { windowsProgram } from "../../platform/find-program.ts";
import type { Env } from "../../platform/folders.ts";
import { within } from "../../platform/time-limit.ts";

/** An opener that has no browser to start says so at once; a browser itself stays until it is closed. */
const FAILS_WITHIN_MS = 2000;

/** Whether a browser seems to have taken the file. */
export async function openInBrowser(file: string, env: Env, platform: NodeJS.Platform): Promise<boolean> {
  const [program, ...args] = openerOf(env, platform);
  try {
    const child = spawn(program, [...args, file], { env, detached: true, stdio: "ignore" });
    child.unref();
    const exit = await within(FAILS_WITHIN_MS, once(child, "exit"));
    if (!exit) return true;
    const [code] = exit;
    return code === 0;
  } catch {
    return false;
  }
}

/** No shell is involved. The package `open` 10 puts the path in a PowerShell string, where `$(…)` would run. */
function openerOf(env: Env, platform: NodeJS.Platform): [string, ...string[]] {
  if (env.BROWSER) return [env.BROWSER];
  if (platform === "win32") return [windowsProgram("rundll32.exe", env), "url.dll,FileProtocolHandler"];
  return [platform === "darwin" ? "open" : "xdg-open"];
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { windowsProgram } from "../../platform/find-program.ts";
import type { Env } from "../../platform/folders.ts";
import { within } from "../../platform/time-limit.ts";

// An opener that has no browser to start says so at once; a browser itself stays until it is closed.
const FAILS_WITHIN = 2000;

/** Whether a browser seems to have taken the file. No shell is involved. */
export async function openInBrowser(file: string, env: Env, platform: NodeJS.Platform): Promise<boolean> {
  const opener =
    platform === "win32" ? windowsProgram("rundll32.exe", env) : platform === "darwin" ? "open" : "xdg-open";
  const args = platform === "win32" && !env.BROWSER ? ["url.dll,FileProtocolHandler", file] : [file];
  try {
    const child = spawn(env.BROWSER || opener, args, { env, detached: true, stdio: "ignore" });
    child.unref();
    const [code] = (await within(FAILS_WITHIN, once(child, "exit"))) ?? [0];
    return code === 0;
  } catch {
    return false;
  }
}

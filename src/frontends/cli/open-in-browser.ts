import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { windowsProgram } from "../../harness/command-line.ts";
import type { Env } from "../../platform/folders.ts";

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
    const [code] = await Promise.race([once(child, "exit"), sleep(FAILS_WITHIN, [0])]);
    return code === 0;
  } catch {
    return false;
  }
}

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { windowsProgram } from "./find-program.ts";
import type { Env } from "./folders.ts";

/** A process and all that it started. */
export interface ProcessTree {
  signal(name: "SIGTERM" | "SIGKILL"): void;
}

/** `pid` leads a process group. Descendants that left it, as agents' shell commands do, are found by parentage. */
export function processTree(pid: number, env: Env, platform: NodeJS.Platform): ProcessTree {
  if (platform === "win32") return { signal: () => runQuietly(...taskkillCommand(pid, env)) };
  // Kept from one signal to the next: a process that outlives its parent can no longer be traced.
  const members = new Set([pid]);
  return {
    signal(name) {
      const childrenOf = platform === "linux" ? childrenFromProc : childrenFromPs();
      // The loop also visits the members that it adds.
      for (const member of members) {
        for (const child of childrenOf(member)) members.add(child);
      }
      for (const member of members) {
        const leadsGroup = send(-member, name);
        if (!leadsGroup && member !== pid) send(member, name);
      }
    },
  };
}

export function taskkillCommand(pid: number, env: Env): [file: string, args: string[]] {
  return [windowsProgram("taskkill.exe", env), ["/T", "/F", "/PID", String(pid)]];
}

function send(target: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(target, name);
  } catch {
    return false;
  }
}

function childrenFromProc(pid: number): number[] {
  const read = (thread: string): string =>
    orElse(() => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8"), "");
  const threads = orElse(() => readdirSync(`/proc/${pid}/task`), []);
  return threads.flatMap((thread) => read(thread).match(/\d+/g) ?? []).map(Number);
}

function childrenFromPs(): (pid: number) => number[] {
  const table = runQuietly("/bin/ps", ["-A", "-o", "pid=", "-o", "ppid="]);
  const rows = [...table.matchAll(/(\d+) +(\d+)/g)].map(([, pid, parent]) => ({
    pid: Number(pid),
    parent: Number(parent),
  }));
  return (parent) => rows.filter((row) => row.parent === parent).map((row) => row.pid);
}

function runQuietly(file: string, args: string[]): string {
  return orElse(() => execFileSync(file, args, { encoding: "utf8", stdio: "pipe", windowsHide: true }), "");
}

/** A process may end at any moment, which makes whatever asks about it fail. */
function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

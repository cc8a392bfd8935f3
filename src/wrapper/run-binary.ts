// Runs the binary as if it were this process: the same stdio, signals and way of ending.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import type { Env } from "../platform/folders.ts";

/** What a shell exits with when it cannot start a program. Consilium itself uses neither code. */
const NOT_STARTED: Record<number, string> = { 126: "EACCES", 127: "ENOENT" };

/** Rejects only if the binary could not be started. */
export async function runBinary(binary: string, args: string[], env: Env): Promise<void> {
  const windows = process.platform === "win32";
  const signals: NodeJS.Signals[] = windows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
  const guard = windows ? undefined : startGuard();
  let child: ChildProcess | undefined;
  function onSignal(signal: NodeJS.Signals): void {
    // A Windows console signals the binary itself, and kill() there would end it with no chance to clean up.
    if (!windows) passOn(signal, child?.pid);
  }
  const listeners = new Map(signals.map((signal) => [signal, () => onSignal(signal)]));
  for (const [signal, listener] of listeners) process.on(signal, listener);

  let code: number | null;
  let signal: NodeJS.Signals | null;
  try {
    child = guard ? spawnGuarded(binary, args, env, guard) : spawn(binary, args, { env, stdio: "inherit" });
    [code, signal] = await once(child, "exit");
  } finally {
    guard?.kill("SIGKILL");
    for (const [signal, listener] of listeners) process.off(signal, listener);
  }

  if (guard && code && code in NOT_STARTED) throw new Error(NOT_STARTED[code]);
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  // A shell stops a loop for a child that died of SIGINT, but not for one that exited with 130.
  if (signal && signals.includes(signal)) process.kill(process.pid, signal);
}

/** Not child.kill(): Deno 2.9 then reports that signal as the child's end, whatever it exits with. */
function passOn(signal: NodeJS.Signals, pid: number | undefined): void {
  try {
    if (pid) process.kill(pid, signal);
  } catch {
    // It has just ended by itself.
  }
}

/**
 * SIGKILL cannot be passed on, and would leave the council running. So a shell reads the binary's id from a pipe, and
 * ends the binary when the pipe closes with this process. On Windows, Node's job object does the same.
 */
function startGuard(): ChildProcess | undefined {
  const script = `trap '' INT TERM HUP QUIT; read -r pid; read -r _; kill -TERM "$pid"`;
  const guard = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "ignore", "ignore"] }).on("error", () => {
    // An image without a shell does without the guard.
  });
  return guard.pid ? guard : undefined;
}

/** A shell gives the guard its own id and only then becomes the binary, so the binary is never unguarded. */
function spawnGuarded(binary: string, args: string[], env: Env, guard: ChildProcess): ChildProcess {
  // Debian's sh drops variables with names such as 302AI_API_KEY. Bash keeps them, and with these flags reads no file.
  const needsBash = Object.keys(env).some((name) => !/^[a-z_]\w*$/i.test(name)) && existsSync("/bin/bash");
  const [shell, flags] = needsBash ? ["/bin/bash", ["--norc", "-p"]] : ["/bin/sh", []];
  const script = 'echo $$ >&3; exec "$@" 3>&-';
  return spawn(shell, [...flags, "-c", script, "consilium", binary, ...args], {
    env,
    stdio: ["inherit", "inherit", "inherit", guard.stdin],
  });
}

// --detach. The command is started again in a session of its own, so that every other flag works as it always does.
// The first process passes on the second one's output until that has printed the run's id, and then exits.
import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { markDetached } from "../../council/runs/locks.ts";
import type { StoreSettings } from "../../council/runs/store.ts";
import { currentCommand } from "../../setup/self-command.ts";
import { failures, log, mute, print, printJson, write } from "./output.ts";

const IS_DETACHED = "CONSILIUM_DETACHED";

/** Ends each stream. No other output has it, since controls are stripped. */
const END = "\0";

/** Wraps a command's `run`, so that under --detach only the second process does the work. */
export function detachable<Given extends { flags: { detach?: true } }>(
  run: (invocation: Given) => Promise<number>,
): (invocation: Given) => Promise<number> {
  return (invocation) => {
    const isFirstProcess = invocation.flags.detach && !claimDetached();
    return isFirstProcess ? startDetached(process.argv.slice(2)) : run(invocation);
  };
}

/** Whether this is the second process. The variable is removed, so that no program it starts takes itself for one. */
function claimDetached(): boolean {
  const isDetached = process.env[IS_DETACHED] !== undefined;
  delete process.env[IS_DETACHED];
  return isDetached;
}

/** Resolves to 0 once the run has an id, or to the exit code of a command that ended without one. */
async function startDetached(args: string[]): Promise<number> {
  const [program, ...before] = currentCommand();
  const child = spawn(program, [...before, ...args], {
    env: { ...process.env, [IS_DETACHED]: "1" },
    stdio: ["inherit", "pipe", "pipe"],
    detached: true,
    windowsHide: true,
  });
  // Without an id, nobody could find the run to stop it.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => child.kill());
  const exited = new Promise<number>((resolve, reject) => {
    child.on("error", reject).on("exit", (code) => resolve(code ?? 1));
  });
  const relayed = Promise.all([relay(child.stdout, "stdout"), relay(child.stderr, "stderr")]);
  const [hasId] = await Promise.race([relayed, exited.then(() => relayed)]);
  return hasId ? 0 : exited;
}

/** Tells whether the stream ended with the mark. */
async function relay(stream: Readable, name: "stdout" | "stderr"): Promise<boolean> {
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    const end = chunk.indexOf(END);
    write(name, end === -1 ? chunk : chunk.subarray(0, end));
    if (end !== -1) return true;
  }
  return false;
}

/** Prints the id of a stored run and lets the first process go. `runs wait` tells how this one ended. */
export function announceDetached(store: StoreSettings, id: string, json: boolean): void {
  const recordExit = markDetached(store, id);
  process.on("exit", (code) => recordExit({ code, errors: failures }));
  if (json) printJson({ id, status: "running" });
  else print(id);
  log.info(`To get the result: consilium runs wait ${id}`);
  for (const name of ["stdout", "stderr"] as const) {
    write(name, END);
    mute(name);
  }
}

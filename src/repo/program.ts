// The programs that read a repository, with errors that say how to get them.

import { existsSync } from "node:fs";
import { messageOf, UsageError } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import type { Env } from "../platform/folders.ts";
import { startForegroundProcess } from "../platform/process.ts";

export interface Place {
  cwd: string;
  env: Env;
  signal?: AbortSignal;
}

interface Finished {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Well under the longest string that Node can hold. */
const LARGEST_OUTPUT = 256 * 2 ** 20;

const HOW_TO_INSTALL = {
  git: "Install git, or pipe a diff in.",
  gh: "Install it from https://cli.github.com, or check the branch out and use --base.",
  ssh: "Install OpenSSH.",
};

export type Program = keyof typeof HOW_TO_INSTALL;

/** Runs a program to its end. A failing exit status is a value. */
export async function runProgram(program: Program, args: string[], place: Place, input = ""): Promise<Finished> {
  let exit = { ok: false, stderr: "" };
  const onExit = (ended: typeof exit): void => {
    exit = ended;
  };
  const output = streamProgram(program, args, place, onExit, input);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of output) {
    size += chunk.length;
    if (size > LARGEST_OUTPUT) throw new UsageError(`${program} ${args[0]} wrote more than 256 MB. Ask for less.`);
    chunks.push(chunk);
  }
  return { ...exit, stdout: Buffer.concat(chunks) };
}

/** The program is ended if its reader stops early. */
export async function* streamProgram(
  program: Program,
  args: string[],
  place: Place,
  onExit: (exit: Omit<Finished, "stdout">) => void,
  input = "",
): AsyncGenerator<Buffer> {
  const { cwd, env, signal } = place;
  // By its path, since Windows would take a git.exe from the very folder under review.
  const path = findProgram(program, place);
  if (!path)
    throw new UsageError(`Cannot start ${program}: it is not installed, or not on PATH. ${HOW_TO_INSTALL[program]}`);
  const { stdout, exited } = startForegroundProcess({ program: path, args, cwd, env, signal, input });
  try {
    yield* stdout;
    await exited;
  } catch (error) {
    signal?.throwIfAborted();
    if (!existsSync(cwd)) throw new UsageError(`The folder ${cwd} does not exist.`);
    throw new UsageError(`Cannot start ${program}: ${messageOf(error)}`);
  }
  const { code, stderr } = await exited;
  onExit({ ok: code === 0, stderr: stderr.trim() });
}

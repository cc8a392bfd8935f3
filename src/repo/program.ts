import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { addAbortSignal } from "node:stream";
import { messageOf, UsageError } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import type { Env } from "../platform/folders.ts";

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
  const { output, ended } = startProgram(program, args, place, input);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of output) {
    size += chunk.length;
    if (size > LARGEST_OUTPUT) throw new UsageError(`${program} ${args[0]} wrote more than 256 MB. Ask for less.`);
    chunks.push(chunk);
  }
  return { ...(await ended), stdout: Buffer.concat(chunks) };
}

/** The program is ended if its reader stops early. */
export function startProgram(
  program: Program,
  args: string[],
  place: Place,
  input = "",
): { output: AsyncIterable<Buffer>; ended: Promise<Omit<Finished, "stdout">> } {
  const { cwd, env, signal } = place;
  // By its path, since Windows would take a git.exe from the very folder under review.
  const path = findProgram(program, place);
  if (!path)
    throw new UsageError(`Cannot start ${program}: it is not installed, or not on PATH. ${HOW_TO_INSTALL[program]}`);
  const child = spawn(path, args, { cwd, env, signal, windowsHide: true });
  const ended = new Promise<Omit<Finished, "stdout">>((resolve, reject) => {
    const stderr: Buffer[] = [];
    child.on("error", (error) => {
      if (signal?.aborted) return reject(signal.reason);
      if (!existsSync(cwd)) return reject(new UsageError(`The folder ${cwd} does not exist.`));
      reject(new UsageError(`Cannot start ${program}: ${messageOf(error)}`));
    });
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.on("close", (code) => resolve({ ok: code === 0, stderr: Buffer.concat(stderr).toString().trim() }));
  });
  // A program that fails early closes its input; its exit status tells why.
  child.stdin?.on("error", () => {}).end(input);
  const reading = new AbortController();
  ended.catch(() => reading.abort());

  async function* output(): AsyncGenerator<Buffer> {
    try {
      if (child.stdout) yield* addAbortSignal(reading.signal, child.stdout);
    } catch (error) {
      await ended;
      throw error;
    } finally {
      if (!child.stdout?.readableEnded) child.kill();
    }
  }
  return { output: output(), ended };
}

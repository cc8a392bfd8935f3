import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";
import { findProgram } from "../core/find-program.ts";
import type { Env } from "../core/folders.ts";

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
export function runProgram(program: Program, args: string[], place: Place, input = ""): Promise<Finished> {
  const { cwd, env, signal } = place;
  return new Promise((resolve, reject) => {
    // By its path, since Windows would take a git.exe from the very folder under review.
    const path = findProgram(program, place);
    if (!path)
      throw new UsageError(`Cannot start ${program}: it is not installed, or not on PATH. ${HOW_TO_INSTALL[program]}`);
    const child = spawn(path, args, { cwd, env, signal, windowsHide: true });
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    let size = 0;
    child.on("error", (error) => {
      if (signal?.aborted) return reject(signal.reason);
      if (!existsSync(cwd)) return reject(new UsageError(`The folder ${cwd} does not exist.`));
      reject(new UsageError(`Cannot start ${program}: ${messageOf(error)}`));
    });
    child.stdout?.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= LARGEST_OUTPUT) return void stdout.push(chunk);
      child.kill();
      reject(
        new UsageError("The change is larger than 256 MB. Review it in smaller steps, with --commit or --staged."),
      );
    });
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    // A program that fails early closes its input; its exit status tells why.
    child.stdin?.on("error", () => {}).end(input);
    child.on("close", (code) =>
      resolve({ ok: code === 0, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString().trim() }),
    );
  });
}

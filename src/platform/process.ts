// Runs other programs: in the background with their whole tree guarded, or in the foreground as a shell would.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { addAbortSignal } from "node:stream";
import spawn from "cross-spawn";
import { messageOf } from "./errors.ts";
import { windowsProgram } from "./find-program.ts";
import type { Env } from "./folders.ts";
import { processTree } from "./process-tree.ts";
import { within } from "./time-limit.ts";
import { startWatchdog, type Watchdog } from "./watchdog.ts";

export interface ProcessSpec {
  /** As `findProgram` gives it. */
  program: string;
  /** Never a prompt: that goes in `input`. */
  args: string[];
  cwd: string;
  env: Env;
  /** Written to stdin, which is then closed. Null keeps stdin open. */
  input?: string | null;
  /** Aborting is the same as `stop`. */
  signal?: AbortSignal;
  /** Stdout as it arrives. */
  onOutput?(text: string): void;
  /** Stdout line by line, without the line ends. */
  onLine?(line: string): void;
  onErrorLine?(line: string): void;
  /** Whether a cleanup command that ended so is worth running again. */
  shouldRetryCleanup?(exit: Exit): boolean;
}

export interface Exit {
  /** Null if a signal ended it, or if it never started. */
  code: number | null;
  signal: string | null;
  /** The last part of it. */
  stderr: string;
  /** Why it could not be started. */
  spawnError?: string;
}

export interface RunningProcess {
  /** Resolves once the whole tree has ended and its output has been delivered. The cleanup may still be changed then. */
  readonly ended: Promise<Exit>;
  /** Resolves after that, once the cleanup has run and nothing is left. Neither rejects. */
  readonly exited: Promise<Exit>;
  /** Writes to a stdin that was kept open. */
  write(text: string): void;
  /** Sends the tree SIGTERM and, after `graceMs`, SIGKILL. With 0 it is killed at once. */
  stop(graceMs?: number): Promise<Exit>;
  /**
   * Runs the program again with each list of arguments once the tree has ended, even if Consilium has been killed
   * by then. Replaces what was set before.
   */
  setCleanup(commands: string[][]): void;
}

const GRACE_MS = 1000;
/** How long to read on after the kill. Only a daemon that escaped the tree holds a pipe open for longer. */
const DRAIN_MS = 1000;
const CLEANUP_MS = 30_000;
const CLEANUP_ATTEMPTS = 6;
const STDERR_KEPT = 16_384;

/** Never throws: a program that cannot start gives an exit with `spawnError`. */
export function startProcess(spec: ProcessSpec, platform: NodeJS.Platform = process.platform): RunningProcess {
  const notStarted = (error: unknown): Exit => ({
    code: null,
    signal: null,
    stderr: "",
    spawnError: `Cannot start ${spec.program} in ${spec.cwd}: ${messageOf(error)}`,
  });
  let watchdog: Watchdog | undefined;
  let failed: Promise<unknown>;
  try {
    if (platform === "win32") refuseShimOnShare(spec);
    watchdog = startWatchdog(spec.cwd, spec.env, platform);
    // A group of its own can be signalled as one, and leaves Ctrl+C to Consilium.
    const child = spawnProgram(spec, { detached: platform !== "win32" });
    if (child.pid !== undefined) {
      const tree = supervise(child, child.pid, spec, platform);
      return guard(tree, watchdog, spec, platform);
    }
    failed = new Promise((resolve) => child.on("error", resolve));
  } catch (error) {
    failed = Promise.resolve(error);
  }
  const exited = Promise.all([failed, watchdog?.dismiss()]).then(([error]) => notStarted(error));
  return { ended: exited, exited, write() {}, stop: () => exited, setCleanup() {} };
}

/** cmd.exe cannot work in a UNC folder. It moves to the Windows folder, and runs the shim there. */
function refuseShimOnShare({ program, cwd }: ProcessSpec): void {
  if (!/\.(cmd|bat)$/i.test(program) || !/^[\\/]{2}/.test(cwd)) return;
  throw new Error(
    "a .cmd or .bat file cannot run in a UNC folder. Give the share a drive letter with `net use`, and work from there.",
  );
}

export interface ForegroundProcess {
  /** Raw bytes. The program waits for a slow reader, and is ended if the reader stops early. */
  stdout: AsyncIterable<Buffer>;
  /** Rejects if it could not be started, or if the signal aborts. */
  exited: Promise<Exit>;
}

/** For a short command such as git. It stays in Consilium's process group, so it can ask for a password on the terminal. */
export function startForegroundProcess(spec: Omit<ProcessSpec, `on${string}`>): ForegroundProcess {
  const child = spawnProgram(spec, { signal: spec.signal });
  const stderr: Buffer[] = [];
  child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
  const exited = new Promise<Exit>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code, signal) => resolve({ code, signal, stderr: Buffer.concat(stderr).toString() }));
  });
  const gone = new Promise((resolve) => child.on("exit", resolve));
  const reading = new AbortController();
  exited.catch(() => reading.abort());

  async function* stdout(): AsyncGenerator<Buffer> {
    try {
      if (child.stdout) yield* addAbortSignal(reading.signal, child.stdout);
    } catch (error) {
      await exited;
      throw error;
    } finally {
      if (!child.stdout?.readableEnded && child.kill()) await within(GRACE_MS, gone);
    }
  }
  return { stdout: stdout(), exited };
}

function spawnProgram(
  { program, args, cwd, env, input }: ProcessSpec,
  options: { detached?: boolean; signal?: AbortSignal },
): ChildProcessWithoutNullStreams {
  // cross-spawn 7.1 runs a batch shim through this variable, which an MCP host may withhold. It would then use a bare
  // "cmd.exe", and Windows looks for that in the repository under review first.
  if (process.platform === "win32") process.env.comspec ||= windowsProgram("cmd.exe", process.env);
  const child = spawn(program, args, { ...options, cwd, env, windowsHide: true }) as ChildProcessWithoutNullStreams;
  // A program may end without reading its input; its exit says why.
  child.stdin?.on("error", () => {});
  if (input !== null) child.stdin?.end(input ?? "");
  return child;
}

interface Supervised {
  pid: number;
  ended: Promise<Exit>;
  write(text: string): void;
  stop(graceMs?: number): void;
}

/** Keeps the watchdog's orders up to date, and runs the cleanup once the tree has ended. */
function guard(tree: Supervised, watchdog: Watchdog, spec: ProcessSpec, platform: NodeJS.Platform): RunningProcess {
  const { program, cwd, env } = spec;
  let pid: number | undefined = tree.pid;
  let cleanup: string[][] = [];
  const update = (): void => watchdog.order({ pid, program, cleanup });
  update();

  async function runCleanup(args: string[]): Promise<void> {
    for (let attempt = 1; attempt <= CLEANUP_ATTEMPTS; attempt++) {
      const command = startProcess({ program, args, cwd, env }, platform);
      await within(CLEANUP_MS, command.exited);
      const exit = await command.stop(0);
      if (!spec.shouldRetryCleanup?.(exit)) return;
    }
  }

  const exited = tree.ended.then(async (exit) => {
    pid = undefined;
    update();
    // Lets those who wait for `ended` go first.
    await tree.ended;
    await Promise.all(cleanup.map(runCleanup));
    await watchdog.dismiss();
    return exit;
  });

  return {
    ended: tree.ended,
    exited,
    write: tree.write,
    stop(graceMs) {
      tree.stop(graceMs);
      return exited;
    },
    setCleanup(commands) {
      cleanup = commands;
      update();
    },
  };
}

/** Reads the output, and ends the whole tree when the program exits, the signal aborts or `stop` is called. */
function supervise(
  child: ChildProcessWithoutNullStreams,
  pid: number,
  spec: ProcessSpec,
  platform: NodeJS.Platform,
): Supervised {
  const output = readOutput(child, spec);

  let stop: (graceMs?: number) => void = () => {};
  const stopping = new Promise<number>((resolve) => {
    stop = (graceMs = GRACE_MS) => resolve(graceMs);
  });
  const onAbort = (): void => stop();
  const closed = new Promise((resolve) => child.on("close", resolve));
  // A launcher that dies may leave the real program behind.
  child.on("exit", onAbort).on("error", onAbort);
  if (spec.signal?.aborted) stop(0);
  spec.signal?.addEventListener("abort", onAbort);

  const ended = stopping.then(async (graceMs): Promise<Exit> => {
    spec.signal?.removeEventListener("abort", onAbort);
    const tree = processTree(pid, spec.env, platform);
    // Windows has no polite signal, and soon gives a dead process's id to another.
    if (graceMs > 0 && platform !== "win32") {
      tree.signal("SIGTERM");
      await within(graceMs, closed);
    }
    if (platform !== "win32" || child.exitCode === null) tree.signal("SIGKILL");
    await within(DRAIN_MS, closed);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    return { code: child.exitCode, signal: child.signalCode, stderr: output.finish() };
  });

  return { pid, ended, stop, write: (text) => void child.stdin.write(text) };
}

/** `finish` delivers a last line that has no line end, and gives what was kept of stderr. */
function readOutput(child: ChildProcessWithoutNullStreams, spec: ProcessSpec): { finish(): string } {
  const lines = spec.onLine && splitLines(spec.onLine);
  const errorLines = spec.onErrorLine && splitLines(spec.onErrorLine);
  let stderr = "";
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    spec.onOutput?.(text);
    lines?.push(text);
  });
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_KEPT);
    errorLines?.push(text);
  });
  return {
    finish() {
      lines?.end();
      errorLines?.end();
      return stderr;
    },
  };
}

function splitLines(onLine: (line: string) => void): { push(text: string): void; end(): void } {
  let open = "";
  return {
    push(text) {
      const [first = "", ...others] = text.split("\n");
      open += first;
      for (const next of others) {
        onLine(open.endsWith("\r") ? open.slice(0, -1) : open);
        open = next;
      }
    },
    end() {
      if (open) onLine(open);
    },
  };
}

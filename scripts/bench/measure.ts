// What the benchmarks share. Memory and CPU are read from /proc, so they need Linux.
import { readFileSync } from "node:fs";
import type { Sandbox } from "../../test/support/sandbox.ts";

/** One row of the report. A benchmark's default export resolves to a list of them. */
export interface Figure {
  what: string;
  measured: number;
  against: number;
  unit: string;
  /** The target for `measured / against`. */
  atMost: number;
}

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs the contenders in turn, so that a change in the machine's load meets them all. The first round only warms up. */
export async function inTurns<Name extends string, Sample>(
  contenders: Record<Name, () => Promise<Sample>>,
  rounds = ROUNDS,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round <= rounds; round++) {
    for (const name of names) {
      const sample = await contenders[name]();
      if (round > 0) samples[name].push(sample);
    }
  }
  return samples;
}

/** Milliseconds. */
export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** A failed run must not pass for a fast one. */
export async function succeeding<Result extends { code: number | null; stderr: string }>(run: Promise<Result>) {
  const result = await run;
  if (result.code !== 0) throw new Error(`A measured program exited ${result.code}:\n${result.stderr}`);
  return result;
}

export interface Cost {
  wallMs: number;
  cpuMs: number;
  peakMb: number;
  sentKb: number;
}

/** What `work` costs across every process of the sandbox, detached ones too. */
export async function costOf(sandbox: Sandbox, work: () => Promise<unknown>): Promise<Cost> {
  const requestsBefore = sandbox.server.requests.length;
  const cpuByProcess = new Map<number, number>();
  let peakMb = 0;
  const sample = (): void => {
    const readings = sandbox.processes().flatMap(readProcess);
    for (const { pid, cpuMs } of readings) cpuByProcess.set(pid, cpuMs);
    peakMb = Math.max(peakMb, sum(readings.map(({ mb }) => mb)));
  };
  const reapedBefore = reapedCpuMs();
  const sampler = setInterval(sample, 40);
  const wallMs = await timed(work).finally(() => clearInterval(sampler));
  // The kernel's count misses a process that nobody waited for, and sampling misses each one's last moments.
  const cpuMs = Math.max(reapedCpuMs() - reapedBefore, sum([...cpuByProcess.values()]));
  const sentKb = sum(sandbox.server.requests.slice(requestsBefore).map(({ bytes }) => bytes)) / 1000;
  return { wallMs, cpuMs, peakMb, sentKb };
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

const MS_PER_TICK = 10;

/** The fields of /proc/PID/stat, numbered as in its manual page. */
function statOf(pid: number | "self"): number[] {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  return [
    0,
    0,
    0,
    ...stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number),
  ];
}

function reapedCpuMs(): number {
  const stat = statOf("self");
  return (stat[16] + stat[17]) * MS_PER_TICK;
}

function readProcess(pid: number): { pid: number; cpuMs: number; mb: number }[] {
  try {
    const stat = statOf(pid);
    const kb = Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    return [{ pid, cpuMs: (stat[14] + stat[15]) * MS_PER_TICK, mb: kb / 1024 }];
  } catch {
    return [];
  }
}

/** Milliseconds for `node -e 0` in the sandbox: the yardstick for start-up. */
export function nodeStart(sandbox: Sandbox): Promise<number> {
  return timed(() => succeeding(sandbox.run(["-e", "0"], { program: Bun.which("node") ?? "node" })));
}

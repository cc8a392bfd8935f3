// One start of the binary, with its kill, and everything that could be seen of it from outside.
import type { ConsiliumResult } from "../../src/frontends/shared/result.ts";
import type { Sandbox } from "../../test/support/sandbox.ts";
import type { Kill } from "./plan.ts";
import type { Provider, SentAnswer } from "./provider.ts";

export interface Stage {
  box: Sandbox;
  binary?: string;
  hangMs: number;
}

export interface Sitting {
  sent: SentAnswer[];
  /** The seats that its progress lines said had answered. */
  reported: string[];
  /** The seats that met a stall. */
  stalled: string[];
  killed?: { fault: Kill["fault"]; at: number };
  hung: boolean;
  startedAt: number;
  /** What it printed, if that was a result. */
  printed?: ConsiliumResult;
  stderr: string;
}

export async function sit(
  { box, binary, hangMs }: Stage,
  provider: Provider,
  args: string[],
  kill?: Kill,
): Promise<Sitting> {
  const [startedAt, sentBefore, dealtBefore] = [Date.now(), provider.answers.length, provider.dealt.length];
  const { child, output, done } = box.start([...args, "--json"], { program: binary });
  const reported = (): string[] => [...output.stderr.matchAll(/^(\w+): answered in /gm)].map(([, seat = ""]) => seat);
  let killed: Sitting["killed"];
  let killing: Timer | undefined;
  let requests = 0;
  let hung = false;

  function strike({ fault }: Kill): void {
    const hit = fault === "run killed" ? child.kill("SIGKILL") : killServerOf(child.pid);
    if (hit) killed = { fault, at: Date.now() };
  }
  function onEvent(): void {
    if (kill && requests + reported().length >= kill.afterEvents) killing ??= setTimeout(strike, kill.delayMs, kill);
  }
  provider.onRequest = () => {
    requests++;
    onEvent();
  };
  child.stderr.on("data", onEvent);
  onEvent();
  const limit = setTimeout(() => {
    hung = true;
    strike({ fault: "run killed", afterEvents: 0, delayMs: 0 });
  }, hangMs);

  const { code, stdout, stderr } = await done;
  for (const timer of [limit, killing]) clearTimeout(timer);
  provider.onRequest = undefined;
  return {
    sent: provider.answers.slice(sentBefore),
    reported: reported(),
    stalled: provider.dealt.slice(dealtBefore).flatMap(({ seat, fault }) => (fault === "stall" ? [seat] : [])),
    // A kill may come after the run has ended by itself.
    killed: killed?.fault === "run killed" && code !== null ? undefined : killed,
    hung,
    startedAt,
    printed: parsed(stdout),
    stderr,
  };
}

export function parsed<Value>(stdout: string): Value | undefined {
  try {
    return JSON.parse(stdout);
  } catch {
    return undefined;
  }
}

/** Says whether there was one to kill. */
function killServerOf(run: number | undefined): boolean {
  const table = Bun.spawnSync(["ps", "-A", "-o", "pid=,ppid=,args="]).stdout.toString();
  const pid = new RegExp(`^ *(\\d+) +${run} .* serve `, "m").exec(table)?.[1];
  return pid !== undefined && endProcess(Number(pid));
}

export function endProcess(pid: number): boolean {
  try {
    return process.kill(pid, "SIGKILL");
  } catch {
    return false;
  }
}

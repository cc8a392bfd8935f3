// The watchdog ends a child's tree and runs its cleanup if Consilium is killed. It is a shell that waits on a pipe, so
// it costs next to nothing and works the same under any runtime. Each line is a script that replaces the one before;
// the last is run when the pipe closes, which the system sees to however Consilium ends.
import { spawn } from "node:child_process";
import { windowsProgram } from "./find-program.ts";
import { type Env, variableName } from "./folders.ts";

export interface CleanupPlan {
  /** The tree to end. */
  pid?: number;
  /** Then run `program` with each list of arguments. */
  program: string;
  cleanup: string[][];
}

export interface Watchdog {
  order(orders: CleanupPlan): void;
  /** Resolves once it has gone. */
  dismiss(): Promise<void>;
}

interface CommandLine {
  file: string;
  args: string[];
}

const NO_ORDERS = ":";

const SHELL_SCRIPT = `nl='
'
members() {
  echo "$1"
  for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do members "$child"; done
}
end() {
  all=$(PATH=/usr/bin:/bin:$PATH members "$1")
  for pid in $all; do kill -s KILL -- "-$pid" || kill -s KILL "$pid"; done
}
while IFS= read -r line; do orders=$line; done
eval "$orders"`;

const UNIX_WATCHDOG: CommandLine = { file: "/bin/sh", args: ["-c", SHELL_SCRIPT, "consilium-watchdog"] };

export function startWatchdog(cwd: string, env: Env, platform: NodeJS.Platform): Watchdog {
  const { file, args } = platform === "win32" ? windowsWatchdog(env) : UNIX_WATCHDOG;
  const child = spawn(file, args, {
    cwd,
    env,
    stdio: ["pipe", "ignore", "ignore"],
    // Out of reach of a signal to Consilium's group.
    detached: platform !== "win32",
    windowsHide: true,
    // The arguments are already quoted for cmd.exe.
    windowsVerbatimArguments: platform === "win32",
  });
  // On a system without a shell, a run goes on unguarded rather than not at all.
  const gone = new Promise<void>((resolve) => {
    child.on("exit", () => resolve());
    child.on("error", () => resolve());
  });
  child.stdin?.on("error", () => {});
  return {
    order: (orders) => child.stdin?.write(`${cleanupScript(orders, env, platform)}\n`),
    dismiss() {
      child.stdin?.end(`${NO_ORDERS}\n`);
      return gone;
    },
  };
}

function windowsWatchdog(env: Env): CommandLine {
  const powershell = windowsProgram("WindowsPowerShell\\v1.0\\powershell.exe", env);
  const { file, args } = throughCmd(
    `(for /f %l in ('${windowsProgram("findstr.exe", env)} .') do @set "orders=%l") & ` +
      `if not "!orders!"=="${NO_ORDERS}" ${powershell} -NoProfile -NonInteractive -EncodedCommand !orders!`,
    env,
  );
  // Windows ends our children with us, but not our grandchildren: hence one cmd.exe inside another.
  return throughCmd([file, "/v:on", ...args].map(escapeForCmd).join(" "), env);
}

function throughCmd(script: string, env: Env): CommandLine {
  const file = env[variableName(env, "ComSpec", "win32")] || windowsProgram("cmd.exe", env);
  return { file, args: ["/d", "/s", "/c", `"${script}"`] };
}

function escapeForCmd(text: string): string {
  return text.replace(/[()[\]%!^"`<>&|;,= *?]/g, "^$&");
}

/** One line: for sh, or in base64 for PowerShell. */
export function cleanupScript({ pid, program, cleanup }: CleanupPlan, env: Env, platform: NodeJS.Platform): string {
  const quote = platform === "win32" ? quoteForPowerShell : quoteForShell;
  const commands = cleanup.map((args) => [program, ...args].map(quote).join(" "));
  if (platform !== "win32") return [pid === undefined ? NO_ORDERS : `end ${pid}`, ...commands].join("; ");

  // The process itself has gone by then, but its children still name it as their parent.
  const taskkill = quote(windowsProgram("taskkill.exe", env));
  const children = `Get-CimInstance Win32_Process -Filter 'ParentProcessId=${pid}'`;
  const ending = pid === undefined ? [] : [`${children} | % { & ${taskkill} /T /F /PID $_.ProcessId }`];
  const script = [...ending, ...commands.map((command) => `& ${command}`), "exit"].join("; ");
  return Buffer.from(script, "utf16le").toString("base64");
}

function quoteForShell(word: string): string {
  return `'${word.replaceAll("'", "'\\''").replaceAll("\n", () => `'"$nl"'`)}'`;
}

/** PowerShell takes typographic quotes for plain ones. */
export function quoteForPowerShell(word: string): string {
  return `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}

// The user's `opencodeArgs`.
import type { ToolLevel } from "../../domain/run.ts";

/** Each takes a value, and would put another agent in place of our locked one, or a server that does not know it. */
const UNLOCKING = ["--agent", "--attach", "--server", "--command"];

export function splitArgs(args: string[], tools: ToolLevel): { allowed: string[]; refused: string[] } {
  const isRefused = (arg: string, index: number): boolean =>
    tools !== "agent" && (UNLOCKING.includes(arg.split("=")[0] ?? "") || UNLOCKING.includes(args[index - 1] ?? ""));
  return { allowed: args.filter((arg, index) => !isRefused(arg, index)), refused: args.filter(isRefused) };
}

/** The flags that take any V2 command to the server that a run with these arguments uses. */
export function serverArgs(args: string[], shared: boolean): string[] {
  const index = args.findIndex((arg) => arg.split("=")[0] === "--server");
  if (index >= 0) return args.slice(index, args[index] === "--server" ? index + 2 : index + 1);
  return shared && !args.includes("--standalone") ? [] : ["--standalone"];
}

import { win32 } from "node:path";
import { type Env, variableName } from "./folders.ts";

export interface CommandLine {
  file: string;
  args: string[];
  /** The arguments are already quoted for cmd.exe. */
  verbatim: boolean;
}

/** How to start a program. Only a Windows batch shim, which nothing else can run, goes through a shell. */
export function commandLine(program: string, args: string[], env: Env, platform: NodeJS.Platform): CommandLine {
  if (platform !== "win32" || !/\.(cmd|bat)$/i.test(program)) return { file: program, args, verbatim: false };
  if (args.some((arg) => /[\r\n]/.test(arg))) throw new Error("a .cmd file cannot take an argument with a line break");
  // A shim hands `%*` on, so cmd.exe reads the arguments twice.
  const words = [escapeForCmd(program), ...args.map((arg) => escapeForCmd(escapeForCmd(quoteForWindows(arg))))];
  return throughCmd(words.join(" "), env);
}

export function throughCmd(script: string, env: Env): CommandLine {
  const file = env[variableName(env, "ComSpec", "win32")] || windowsProgram("cmd.exe", env);
  return { file, args: ["/d", "/s", "/c", `"${script}"`], verbatim: true };
}

/** By its full path, since Windows would look in the working folder first. */
export function windowsProgram(name: string, env: Env): string {
  return win32.join(env[variableName(env, "SystemRoot", "win32")] || "C:\\Windows", "System32", name);
}

/** As the C runtime splits a command line: backslashes are special only before a quote. */
function quoteForWindows(arg: string): string {
  return `"${arg.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, "$1$1")}"`;
}

export function escapeForCmd(text: string): string {
  return text.replace(/[()[\]%!^"`<>&|;,= *?]/g, "^$&");
}

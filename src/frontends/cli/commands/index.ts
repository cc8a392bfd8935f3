import type { Command } from "../command.ts";

interface Entry {
  summary: string;
  /**
   * For a name that also begins tasks, as in `consilium eval this plan`: it is the command only when it stands alone,
   * or before a flag or one of these words.
   */
  subcommands?: readonly string[];
  /** Lazy, so that a command pays only for its own code. */
  load(): Promise<{ command: Command }>;
}

export const COMMANDS = {
  run: { summary: "Ask the council for a plan (the default)", load: () => import("./run.ts") },
  review: { summary: "Review a change, with checked findings and a verdict", load: () => import("./review.ts") },
  baseline: { summary: "Accept findings, so that they no longer block", load: () => import("./baseline.ts") },
  decide: { summary: "Put options to a vote", load: () => import("./decide.ts") },
  decisions: { summary: "List and search decision records", load: () => import("./decisions.ts") },
  compare: { summary: "Show several models' answers side by side", load: () => import("./compare.ts") },
  report: { summary: "Render, open or post a stored run", load: () => import("./report.ts") },
  runs: { summary: "List, show or remove stored runs", load: () => import("./runs.ts") },
  watch: { summary: "Review the changes again whenever a file is saved", load: () => import("./watch.ts") },
  hooks: { summary: "Install or remove the pre-commit hook", load: () => import("./hooks.ts") },
  init: { summary: "Set up a council: free, local, or of the CLIs you have", load: () => import("./init.ts") },
  models: { summary: "List free models, best first", load: () => import("./models.ts") },
  doctor: { summary: "Check the installation and the config", load: () => import("./doctor.ts") },
  mcp: { summary: "Serve the council to other agents, or register it with them", load: () => import("./mcp.ts") },
  trust: { summary: "Trust this folder's config", load: () => import("./trust.ts") },
  completions: { summary: "Print a completion script for bash, zsh or fish", load: () => import("./completions.ts") },
} satisfies Record<string, Entry>;

export type CommandName = keyof typeof COMMANDS;

export function isCommand(word: string): word is CommandName {
  return Object.hasOwn(COMMANDS, word);
}

/** Whether a command's name is meant as the command, given the word right after it. */
export function isMeantAsCommand(name: CommandName, nextWord: string | undefined): boolean {
  const { subcommands }: Entry = COMMANDS[name];
  return subcommands === undefined || nextWord === undefined || subcommands.includes(nextWord);
}

export async function loadCommand(name: CommandName): Promise<Command> {
  const entry: Entry = COMMANDS[name];
  return (await entry.load()).command;
}

import type { Command } from "../command.ts";

export interface Entry {
  /** At most 66 characters, so that the help fits a terminal. */
  summary: string;
  /** Seldom needed, so the help only names it. */
  minor?: true;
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
  findings: {
    summary: "List, dispute, dismiss or fix this branch's findings",
    subcommands: ["list", "ask", "dismiss", "reopen", "fix"],
    load: () => import("./findings.ts"),
  },
  baseline: {
    summary: "Accept findings, so that they no longer block",
    minor: true,
    load: () => import("./baseline.ts"),
  },
  decide: { summary: "Put options to a vote", load: () => import("./decide.ts") },
  decisions: { summary: "List and search decision records", minor: true, load: () => import("./decisions.ts") },
  compare: { summary: "Show several models' answers side by side", load: () => import("./compare.ts") },
  report: { summary: "Render, open or post a stored run", load: () => import("./report.ts") },
  runs: { summary: "List, show, wait for or cancel runs, and see what they cost", load: () => import("./runs.ts") },
  eval: {
    summary: "Measure the council on this repository's past regressions",
    subcommands: ["mine"],
    load: () => import("./eval.ts"),
  },
  watch: { summary: "Review the changes again whenever a file is saved", load: () => import("./watch.ts") },
  hooks: { summary: "Review before each commit, or after each turn of an agent", load: () => import("./hooks.ts") },
  skill: {
    summary: "Teach your coding agents when and how to ask the council",
    subcommands: ["install", "uninstall"],
    load: () => import("./skill.ts"),
  },
  init: { summary: "Set up a council: free, local, or of the CLIs you have", load: () => import("./init.ts") },
  models: { summary: "List free models, best first", minor: true, load: () => import("./models.ts") },
  doctor: { summary: "Check the installation and the config", load: () => import("./doctor.ts") },
  mcp: { summary: "Serve the council to other agents, or register it with them", load: () => import("./mcp.ts") },
  trust: { summary: "Trust this folder's config", minor: true, load: () => import("./trust.ts") },
  completions: {
    summary: "Print a completion script for bash, zsh or fish",
    minor: true,
    load: () => import("./completions.ts"),
  },
} satisfies Record<string, Entry>;

/** Words that people try as commands, with the command line that does it. */
const LIKELY_WORDS: Record<string, string[]> = {
  init: ["setup", "install", "config", "configure", "settings", "start"],
  doctor: [
    "login",
    "logout",
    "signin",
    "auth",
    "status",
    "check",
    "health",
    "diagnose",
    "info",
    "whoami",
    "update",
    "upgrade",
  ],
  runs: ["list", "ls", "log", "logs", "history", "jobs", "ps"],
  "runs show": ["show", "last", "latest"],
  "runs stats": ["stats", "statistics", "cost", "costs", "spend"],
  "runs wait": ["wait"],
  "runs cancel ID": ["cancel", "stop", "kill"],
  "runs rm ID": ["rm", "remove", "delete", "clean", "prune"],
  "--resume latest": ["resume", "retry", "continue"],
  "--list-agents": ["agents", "experts", "members", "presets", "council"],
  review: ["diff", "pr", "audit", "lint", "scan"],
  "findings fix": ["fix"],
  "findings dismiss ID": ["dismiss", "ignore"],
  decide: ["vote"],
  "hooks uninstall": ["uninstall"],
  "report --open": ["open"],
  mcp: ["serve", "server"],
  help: ["usage", "commands", "man", "docs"],
  "help flags": ["flags", "options"],
};

/** The command line that does what a word says, if the word is one that people try as a command. */
export function commandFor(word: string): string | undefined {
  return Object.keys(LIKELY_WORDS).find((line) => LIKELY_WORDS[line]?.includes(word.toLowerCase()));
}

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

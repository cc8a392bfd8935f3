// The table of commands.

import type { Command } from "../command.ts";

export interface Entry {
  /** At most 66 characters, so that the help fits a terminal. */
  summary: string;
  /** Seldom needed, so the help only names it. */
  minor?: true;
  /** Lazy, so that a command pays only for its own code. */
  load(): Promise<Command>;
}

export const COMMANDS = {
  run: {
    summary: "Ask the council for a plan (the default)",
    load: async () => (await import("./advise.ts")).runCommand,
  },
  review: {
    summary: "Review a change, with checked findings and a verdict",
    load: async () => (await import("./review.ts")).reviewCommand,
  },
  findings: {
    summary: "List, dispute, dismiss or fix this branch's findings",
    load: async () => (await import("./findings.ts")).findingsCommand,
  },
  baseline: {
    summary: "Accept findings, so that they no longer block",
    minor: true,
    load: async () => (await import("./baseline.ts")).baselineCommand,
  },
  decide: { summary: "Put options to a vote", load: async () => (await import("./decide.ts")).decideCommand },
  decisions: {
    summary: "List and search decision records",
    minor: true,
    load: async () => (await import("./decide.ts")).decisionsCommand,
  },
  compare: {
    summary: "Show several models' answers side by side",
    load: async () => (await import("./advise.ts")).compareCommand,
  },
  report: {
    summary: "Render, open or post a stored run",
    load: async () => (await import("./report.ts")).reportCommand,
  },
  runs: {
    summary: "List, show, wait for or cancel runs, and see what they cost",
    load: async () => (await import("./runs.ts")).runsCommand,
  },
  eval: {
    summary: "Measure the council on this repository's past regressions",
    load: async () => (await import("./eval.ts")).evalCommand,
  },
  watch: {
    summary: "Review the changes again whenever a file is saved",
    load: async () => (await import("./review.ts")).watchCommand,
  },
  hooks: {
    summary: "Review before each commit or push, or after each turn of an agent",
    load: async () => (await import("./hooks.ts")).hooksCommand,
  },
  skill: {
    summary: "Teach your coding agents when and how to ask the council",
    load: async () => (await import("./agents.ts")).skillCommand,
  },
  init: {
    summary: "Set up a council: free, local, or of the CLIs you have",
    load: async () => (await import("./setup.ts")).initCommand,
  },
  models: {
    summary: "List free models, best first",
    minor: true,
    load: async () => (await import("./setup.ts")).modelsCommand,
  },
  doctor: {
    summary: "Check the installation and the config",
    load: async () => (await import("./setup.ts")).doctorCommand,
  },
  mcp: {
    summary: "Serve the council to other agents, or register it with them",
    load: async () => (await import("./agents.ts")).mcpCommand,
  },
  trust: {
    summary: "Trust this folder's config",
    minor: true,
    load: async () => (await import("./setup.ts")).trustCommand,
  },
  completions: {
    summary: "Print a completion script for bash, zsh or fish",
    minor: true,
    load: async () => (await import("./completions.ts")).completionsCommand,
  },
} satisfies Record<string, Entry>;

export type CommandName = keyof typeof COMMANDS;

export const COMMAND_NAMES = Object.keys(COMMANDS) as CommandName[];

export function isCommand(word: string): word is CommandName {
  return Object.hasOwn(COMMANDS, word);
}

export function loadCommand(name: CommandName): Promise<Command> {
  return COMMANDS[name].load();
}

// The harness for agents that speak the Agent Client Protocol: the built-in ones, and any command from the config.

import { UsageError } from "../../platform/errors.ts";
import { trackAttempts } from "../attempts.ts";
import { failureOfExit } from "../classify.ts";
import { checkQuestion } from "../clis/adapter.ts";
import { explainExit, programOf } from "../clis/installed.ts";
import { scratchFolder, withTempFolder } from "../clis/scratch.ts";
import { findCustomProgram } from "../custom.ts";
import type { Harness, HarnessSettings, Question } from "../harness.ts";
import type { AcpAgent, Launch } from "./agent.ts";
import type { AgentCommand } from "./turn.ts";

/** The names that agents give to a mode that changes nothing, strictest first. */
const READ_ONLY_MODES = ["read-only", "readonly", "plan", "ask"];

interface AgentSetup extends Pick<AgentCommand, "name" | "proven" | "explainExit"> {
  /** Throws a ConsiliumError if the agent is missing or may not run. */
  program(): string;
  /** Where each question gets an empty folder. */
  tempParent(): string | undefined;
  launch(question: Question, temp: string): Launch;
}

export function createAcpHarness(agent: AcpAgent, settings: HarnessSettings): Harness {
  return createHarness(settings, {
    name: agent.name,
    proven: agent,
    program: () => programOf(agent, settings),
    tempParent: () => settings.env.TMPDIR,
    launch: (question, temp) => agent.launch(question, settings.env, temp),
    explainExit: (exit) => explainExit(agent, exit),
  });
}

export function createCustomAcpHarness(
  name: string,
  [command = "", ...args]: string[],
  settings: HarnessSettings,
): Harness {
  return createHarness(settings, {
    name,
    program() {
      if (!settings.untrusted) return findCustomProgram(name, command, settings);
      throw new UsageError(
        `${name} is not proven to stay read-only, so it is refused with --untrusted. Use another member.`,
      );
    },
    // It runs in that folder, so no other user may be able to put config in a parent of it.
    tempParent: () => scratchFolder(settings.env, "acp"),
    launch: ({ tools }, temp) => (tools === "agent" ? { args } : { args, cwd: temp, modes: READ_ONLY_MODES }),
    explainExit: (exit) => failureOfExit(name, exit),
  });
}

function createHarness(settings: HarnessSettings, setup: AgentSetup): Harness {
  const { name, proven } = setup;

  const enforce: Harness["enforce"] = (wanted) => {
    // In place of `read`, the engine gives look-ups.
    const tools = wanted === "agent" && !settings.untrusted ? "agent" : "none";
    if (!proven) {
      const limits = tools === "agent" ? "" : " It runs in an empty folder, and its permission requests are refused.";
      return { tools, warning: `${name} is an ACP agent that is not proven to stay read-only.${limits}` };
    }
    if (wanted !== "agent" || tools === "agent") return { tools };
    const warning = `${name} cannot work in an untrusted folder without loading its config, so it runs without tools and sees only the task and what is attached.`;
    return { tools, warning };
  };

  const lifetime = new AbortController();
  const attempts = trackAttempts(async (asked, listener) => {
    const question = { ...asked, tools: enforce(asked.tools).tools };
    const failure = proven && checkQuestion(proven, question);
    if (failure) return { text: "", failure };
    const program = setup.program();
    // Only here is the SDK loaded.
    const { runTurn } = await import("./turn.ts");
    return withTempFolder(setup.tempParent(), (temp) => {
      const command = { name, proven, program, explainExit: setup.explainExit, ...setup.launch(question, temp) };
      return runTurn(command, question, listener, settings);
    });
  }, lifetime.signal);

  return {
    reportsCost: false,
    assertInstalled: () => void setup.program(),
    enforce,
    ask: attempts.ask,
    async close() {
      lifetime.abort();
      await attempts.ended();
    },
  };
}

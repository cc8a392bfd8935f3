// The harness for agents that speak the Agent Client Protocol: the built-in ones, and any command from the config.

import type { ToolLevel } from "../../config/schema.ts";
import { UsageError } from "../../platform/errors.ts";
import { makeTempFolder, scratchFolder } from "../agent-process.ts";
import type { Answer } from "../answer.ts";
import { trackAttempts } from "../attempts.ts";
import { failureOfExit } from "../classify.ts";
import { checkQuestion } from "../clis/adapter.ts";
import { explainExit, programOf } from "../clis/installed.ts";
import { findCustomProgram, tokensOfCommand } from "../custom.ts";
import {
  type EnforcedTools,
  type FlatQuestion,
  type Harness,
  type HarnessSettings,
  toolsIfTrusted,
} from "../harness.ts";
import type { FirstReply, LiveSession } from "../sessions.ts";
import type { AcpAgent, AgentCommand, Launch } from "./agent.ts";

/** The names that agents give to a mode that changes nothing, strictest first. */
const READ_ONLY_MODES = ["read-only", "readonly", "plan", "ask"];

interface AgentSetup extends Pick<AgentCommand, "name" | "proven" | "explainExit"> {
  /** Throws a ConsiliumError if the agent is missing or may not run. */
  program(): string;
  /** Where each session gets an empty folder. */
  tempParent(): string | undefined;
  launch(question: FlatQuestion, temp: string): Launch;
}

export function createAcpHarness(agent: AcpAgent, settings: HarnessSettings): Harness {
  return createHarness(settings, {
    name: agent.name,
    proven: agent,
    program: () => programOf(agent, settings),
    tempParent: () => settings.env.TMPDIR,
    launch(question, temp) {
      const launch = agent.launch(question, settings.env, temp);
      return { ...launch, env: { ...agent.env?.(settings.env, question), ...launch.env } };
    },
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
    launch({ tools }, temp) {
      const env = tokensOfCommand([command, ...args], settings.env);
      return tools === "agent" ? { args, env } : { args, env, cwd: temp, modes: READ_ONLY_MODES };
    },
    explainExit: (exit) => failureOfExit(name, exit),
  });
}

function createHarness(settings: HarnessSettings, setup: AgentSetup): Harness {
  const { name, proven } = setup;

  function enforce(wanted: ToolLevel): EnforcedTools {
    const enforced = toolsIfTrusted(name, wanted, settings.untrusted);
    if (proven) return enforced;
    const { tools } = enforced;
    const limits = tools === "agent" ? "" : " It runs in an empty folder, and its permission requests are refused.";
    return { tools, warning: `${name} is an ACP agent that is not proven to stay read-only.${limits}` };
  }

  async function send(question: FlatQuestion, answer: Answer): Promise<FirstReply> {
    const failure = proven && checkQuestion(proven, question);
    if (failure) return answer.fail(failure);
    const program = setup.program();
    // The ACP SDK is large, so it is loaded only when an agent is asked.
    const { AcpSession } = await import("./session.ts");
    answer.signal.throwIfAborted();
    const temp = makeTempFolder(setup.tempParent());
    try {
      const command = { name, proven, program, explainExit: setup.explainExit, ...setup.launch(question, temp.path) };
      const session = new AcpSession(command, question, settings);
      const live: LiveSession = {
        send: (text, next) => session.send(text, next),
        close: () => session.close().finally(temp.remove),
      };
      return { ...(await session.ask(question.prompt, answer)), live };
    } catch (error) {
      temp.remove();
      throw error;
    }
  }

  const { ask, close } = trackAttempts(send, enforce);
  return { reportsCost: false, assertInstalled: () => void setup.program(), enforce, ask, close };
}

// Any other CLI: a command from a trusted config that reads the prompt on stdin and prints its answer.

import { parse } from "node:path";
import { ConsiliumError } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import type { Env } from "../platform/folders.ts";
import type { Exit } from "../platform/process.ts";
import { startAgentProcess } from "./agent-process.ts";
import type { Answer } from "./answer.ts";
import { trackAttempts } from "./attempts.ts";
import { CANCELLED, failureOfExit } from "./classify.ts";
import { copilot, copilotToken } from "./clis/copilot.ts";
import { tokensNamedIn } from "./forge-tokens.ts";
import type { EnforcedTools, FlatQuestion, Harness, HarnessSettings, Reply } from "./harness.ts";

export function findCustomProgram(name: string, command: string, settings: HarnessSettings): string {
  const found = findProgram(command, settings);
  if (found) return found;
  throw new ConsiliumError(`Cannot find the program "${command}". Install it, or correct harnesses.${name}.command.`);
}

/** The forge tokens that a command logs in with: those that it names, and Copilot's own. */
export function tokensOfCommand(command: string[], env: Env): Env {
  const isCopilot = parse(command[0] ?? "").name === copilot.name;
  return isCopilot ? copilotToken(env) : tokensNamedIn(command.join(" "), env);
}

export function createCustom(name: string, [command = "", ...args]: string[], settings: HarnessSettings): Harness {
  const program = (): string => findCustomProgram(name, command, settings);

  async function send(question: FlatQuestion, answer: Answer): Promise<Reply> {
    const unplaced = (["model", "variant"] as const).find(
      (key) => question[key] !== undefined && !args.some((arg) => arg.includes(`\${${key}}`)),
    );
    if (unplaced) {
      const message = `${name} takes no ${unplaced}. Put \${${unplaced}} in harnesses.${name}.command, or name none.`;
      return answer.fail({ code: "MODEL_UNAVAILABLE", message });
    }

    const child = startAgentProcess({
      program: program(),
      args: fillIn(args, question),
      cwd: settings.cwd,
      env: settings.env,
      extraEnv: tokensOfCommand([command, ...args], settings.env),
      input: question.prompt,
      signal: answer.signal,
      onOutput: (text) => answer.write(text),
    });
    const exit = await child.exited;
    const reply = replyAfter(exit, answer);
    return { ...reply, text: reply.text.trim(), exitCode: exit.code };
  }

  function replyAfter(exit: Exit, answer: Answer): Reply {
    if (answer.signal.aborted) return answer.fail(CANCELLED);
    if (exit.code === 0) return answer.finish();
    return answer.fail(failureOfExit(name, { ...exit, stderr: exit.stderr || answer.text }));
  }

  const enforce = (): EnforcedTools => ({
    tools: "agent",
    warning: `${name} is a custom command: its permissions are not enforced, so it can do whatever you can.`,
  });
  const { ask, close } = trackAttempts(send, enforce);
  return { reportsCost: false, assertInstalled: () => void program(), enforce, ask, close };
}

const PLACEHOLDER = /\$\{(model|variant)\}/g;

/** An argument whose value was not given is left out. */
function fillIn(args: string[], question: FlatQuestion): string[] {
  const given = (key: string | undefined): string | undefined => (key === "model" ? question.model : question.variant);
  return args
    .filter((arg) => [...arg.matchAll(PLACEHOLDER)].every(([, key]) => given(key) !== undefined))
    .map((arg) => arg.replace(PLACEHOLDER, (_, key: string) => given(key) ?? ""));
}

// Any other CLI: a command from a trusted config that reads the prompt on stdin and prints its answer.

import { ConsiliumError } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import { startAgentProcess } from "./agent-process.ts";
import { LONGEST_ANSWER, trackAttempts } from "./attempts.ts";
import { CANCELLED, EMPTY_RESPONSE, failureOfExit } from "./classify.ts";
import { flatten } from "./conversation.ts";
import type { Harness, HarnessSettings, Listener, Question, Reply } from "./harness.ts";

export function findCustomProgram(name: string, command: string, settings: HarnessSettings): string {
  const found = findProgram(command, settings);
  if (found) return found;
  throw new ConsiliumError(`Cannot find the program "${command}". Install it, or correct harnesses.${name}.command.`);
}

export function createCustom(name: string, [command = "", ...args]: string[], settings: HarnessSettings): Harness {
  const program = (): string => findCustomProgram(name, command, settings);

  async function attempt(question: Question, { signal, onText }: Listener): Promise<Reply> {
    const unplaced = (["model", "variant"] as const).find(
      (key) => question[key] !== undefined && !args.some((arg) => arg.includes(`\${${key}}`)),
    );
    if (unplaced) {
      const message = `${name} takes no ${unplaced}. Put \${${unplaced}} in harnesses.${name}.command, or name none.`;
      return { text: "", failure: { code: "MODEL_UNAVAILABLE", message } };
    }

    let text = "";
    const child = startAgentProcess({
      program: program(),
      args: fillIn(args, question),
      cwd: settings.cwd,
      env: settings.env,
      input: flatten(question.messages),
      signal,
      onOutput(piece) {
        if (text.length > LONGEST_ANSWER) return;
        text += piece;
        onText(piece);
      },
    });
    const exit = await child.exited;
    const reply = { text: text.trim(), exitCode: exit.code };
    if (signal.aborted) return { ...reply, failure: CANCELLED };
    if (exit.code !== 0) return { ...reply, failure: failureOfExit(name, { ...exit, stderr: exit.stderr || text }) };
    return reply.text ? reply : { ...reply, failure: EMPTY_RESPONSE };
  }

  const lifetime = new AbortController();
  const attempts = trackAttempts(attempt, lifetime.signal);
  return {
    reportsCost: false,
    assertInstalled: () => void program(),
    enforce: () => ({
      tools: "agent",
      warning: `${name} is a custom command: its permissions are not enforced, so it can do whatever you can.`,
    }),
    ask: attempts.ask,
    async close() {
      lifetime.abort();
      await attempts.ended();
    },
  };
}

const PLACEHOLDER = /\$\{(model|variant)\}/g;

/** An argument whose value was not given is left out. */
function fillIn(args: string[], question: Question): string[] {
  const given = (key: string | undefined): string | undefined => (key === "model" ? question.model : question.variant);
  return args
    .filter((arg) => [...arg.matchAll(PLACEHOLDER)].every(([, key]) => given(key) !== undefined))
    .map((arg) => arg.replace(PLACEHOLDER, (_, key: string) => given(key) ?? ""));
}

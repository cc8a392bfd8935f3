// The one harness behind every adapter: a process a question, the prompt on stdin, JSON lines on stdout.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ToolLevel } from "../../domain/run.ts";
import type { Failure } from "../../platform/errors.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { CANCELLED } from "../classify.ts";
import type { Harness, HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import { oneAttemptEach } from "../one-attempt.ts";
import { startProcess, within } from "../process.ts";
import type { Adapter, CliEvent, Invocation } from "./adapter.ts";
import { Answer } from "./answer.ts";
import { billedVariable, cliAt, explainExit, programOf } from "./installed.ts";

/** After its last word a CLI has nothing to save, and some linger for seconds. */
const PARTING_MS = 200;
const USAGE_WAIT_MS = 2000;

export function createCliHarness(adapter: Adapter, settings: HarnessSettings): Harness {
  async function attempt(asked: Question, listener: Listener): Promise<Reply> {
    const question = { ...asked, prompt: asPlainText(asked.prompt), tools: levelFor(asked.tools).tools };
    const failure = unknownVariant(adapter, question) ?? adapter.refuse?.(question);
    if (failure) return { text: "", failure };

    const program = programOf(adapter, settings);
    const temp = mkdtempSync(join(settings.env.TMPDIR || tmpdir(), "consilium-"));
    try {
      const cli = cliAt(adapter, program, settings, listener.signal);
      const invocation = await adapter.invoke({ ...question, ...cli, settings, signal: listener.signal, temp });
      return await converse(program, { input: question.prompt, ...invocation }, listener);
    } finally {
      tidy(() => rmSync(temp, { recursive: true, force: true }));
    }
  }

  async function converse(program: string, invocation: Invocation, listener: Listener): Promise<Reply> {
    const { args, cwd = settings.cwd, input, usageAtExit, forget } = invocation;
    const answer = new Answer(listener);
    let onEnded = (): void => {};
    const ended = new Promise<void>((resolve) => {
      onEnded = resolve;
    });
    const hear = (events: CliEvent[] = []): void => {
      // What a CLI says as it is being stopped would pass half an answer off as whole.
      if (listener.signal.aborted) return;
      for (const event of events) answer.take(event);
      if (answer.ended) onEnded();
    };
    const child = startProcess({
      program,
      args,
      cwd,
      env: settings.env,
      extraEnv: { ...adapter.env?.(settings.env), ...invocation.env },
      input,
      signal: listener.signal,
      onLine: (line) => hear(adapter.decode(parseJson(line))),
      onErrorLine: (line) => hear(adapter.decodeStderr?.(line)),
    });

    const ownExit = await Promise.race([ended, child.exited]);
    if (usageAtExit && answer.succeeded && !usageAtExit()) await within(USAGE_WAIT_MS, child.exited);
    const exit = await child.stop(PARTING_MS);
    answer.addUsage(usageAtExit?.());
    if (forget) tidy(forget);

    const cutOff = listener.signal.aborted ? CANCELLED : explainExit(adapter, exit);
    const reply = answer.reply(cutOff, adapter.statusIn?.(exit.stderr));
    return ownExit ? { ...reply, exitCode: ownExit.code } : reply;
  }

  function levelFor(wanted: ToolLevel): ReturnType<Harness["enforce"]> {
    const toolless = (why: string): ReturnType<Harness["enforce"]> => ({
      tools: "none",
      warning: `${adapter.name} ${why}, so it runs without tools and sees only the task and what is attached.`,
    });
    if (wanted === "read" && !adapter.confinesReading) return toolless("cannot be held to reading the workspace");
    if (wanted === "agent" && settings.untrusted && !adapter.ignoresFolderConfig) {
      return toolless("cannot work in an untrusted folder without loading its config");
    }
    return { tools: wanted };
  }

  const lifetime = new AbortController();
  const attempts = oneAttemptEach(attempt, lifetime.signal);
  const billed = billedVariable(adapter, settings);
  return {
    reportsCost: adapter.reportsCost,
    billingWarning:
      billed && `${adapter.name} bills the account behind ${billed}, not a subscription. Unset it to use your login.`,
    assertInstalled: () => void programOf(adapter, settings),
    enforce: levelFor,
    ask: attempts.ask,
    contextWindow: async (model, signal) =>
      adapter.contextWindow(model, cliAt(adapter, programOf(adapter, settings), settings, signal)),
    async close() {
      lifetime.abort();
      await attempts.ended();
    },
  };
}

function unknownVariant({ name, variants }: Adapter, { variant }: Question): Failure | undefined {
  if (variant === undefined || variants === undefined || variants.includes(variant)) return undefined;
  return { code: "MODEL_UNAVAILABLE", message: `${name} has no variant "${variant}". It has ${variants.join(", ")}.` };
}

/** Claude Code 2.1 runs a prompt that starts with a slash as a command, asks no model, and reports success. */
function asPlainText(prompt: string): string {
  return /^\s*[/!]/.test(prompt) ? `# Task\n${prompt}` : prompt;
}

function tidy(remove: () => void): void {
  try {
    remove();
  } catch {
    // A file left behind must not cost the answer.
  }
}

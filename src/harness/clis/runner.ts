// The one harness behind every adapter: a process a question, the prompt on stdin, JSON lines on stdout.

import * as v from "valibot";
import type { ToolLevel } from "../../config/schema.ts";
import type { Failure } from "../../platform/errors.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { within } from "../../platform/time-limit.ts";
import { startAgentProcess } from "../agent-process.ts";
import { trackAttempts } from "../attempts.ts";
import { CANCELLED, classify, EMPTY_RESPONSE, type ProviderError } from "../classify.ts";
import { flatten } from "../conversation.ts";
import type { Harness, HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import { sumUsage, totalTokens, type Usage } from "../usage.ts";
import { type Adapter, asPlainText, type CliEvent, checkQuestion, type Invocation } from "./adapter.ts";
import { billedVariable, cliAt, explainExit, programOf } from "./installed.ts";
import { tryToRemove, withTempFolder } from "./scratch.ts";

/** After its final event a CLI has nothing to save, and some linger for seconds. */
const EXIT_GRACE_MS = 200;
const USAGE_WAIT_MS = 2000;

export function createCliHarness(adapter: Adapter, settings: HarnessSettings): Harness {
  async function attempt(asked: Question, listener: Listener): Promise<Reply> {
    const question = { ...asked, prompt: asPlainText(flatten(asked.messages)), tools: levelFor(asked.tools).tools };
    const failure = checkQuestion(adapter, question);
    if (failure) return { text: "", failure };

    const program = programOf(adapter, settings);
    return withTempFolder(settings.env.TMPDIR, async (temp) => {
      const cli = cliAt(adapter, program, settings, listener.signal);
      const invocation = await adapter.invoke({ ...question, ...cli, settings, signal: listener.signal, temp });
      return runQuestion(program, { input: question.prompt, ...invocation }, listener);
    });
  }

  async function runQuestion(program: string, invocation: Invocation, listener: Listener): Promise<Reply> {
    const { args, cwd = settings.cwd, input, usageAtExit, forget } = invocation;
    const answer = new Answer(listener);
    let onEnded = (): void => {};
    const ended = new Promise<void>((resolve) => {
      onEnded = resolve;
    });
    const onEvents = (events: CliEvent[] = []): void => {
      // A CLI that is being stopped may report success, although its answer is incomplete.
      if (listener.signal.aborted) return;
      for (const event of events) answer.take(event);
      if (answer.ended) onEnded();
    };
    const child = startAgentProcess({
      program,
      args,
      cwd,
      env: settings.env,
      extraEnv: { ...adapter.env?.(settings.env), ...invocation.env },
      input,
      signal: listener.signal,
      onLine: (line) => onEvents(adapter.decode(parseJson(line))),
      onErrorLine: (line) => onEvents(adapter.decodeStderr?.(line)),
    });

    const ownExit = await Promise.race([ended, child.exited]);
    if (usageAtExit && answer.succeeded && !usageAtExit()) await within(USAGE_WAIT_MS, child.exited);
    const exit = await child.stop(EXIT_GRACE_MS);
    answer.addUsage(usageAtExit?.());
    if (forget) tryToRemove(forget);

    const cutOff = listener.signal.aborted ? CANCELLED : explainExit(adapter, exit);
    const reply = answer.reply(cutOff, adapter.statusIn?.(exit.stderr));
    return ownExit ? { ...reply, exitCode: ownExit.code } : reply;
  }

  function levelFor(wanted: ToolLevel): ReturnType<Harness["enforce"]> {
    const toolless = (why: string): ReturnType<Harness["enforce"]> => ({
      tools: "none",
      warning: `${adapter.name} ${why}, so it runs without tools and sees only the task and what is attached.`,
    });
    // The engine gives such a member look-ups, so there is nothing to warn of.
    if (wanted === "read" && !adapter.confinesReading) return { tools: "none" };
    if (wanted === "agent" && settings.untrusted && !adapter.ignoresFolderConfig) {
      return toolless("cannot work in an untrusted folder without loading its config");
    }
    return { tools: wanted };
  }

  const lifetime = new AbortController();
  const attempts = trackAttempts(attempt, lifetime.signal);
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

const SHORT_WAIT_MS = 2500;

/**
 * A CLI gets one quick retry of its own, since that is when it renews a token or reconnects.
 * Left alone, each would go on for up to minutes while the council could be asking a fallback.
 */
export function mayRetry({ code, retryAfterMs }: Failure, failedRequests: number): boolean {
  if (failedRequests > 1 || (retryAfterMs ?? 0) > SHORT_WAIT_MS) return false;
  return code === "EXIT_ERROR" || code === "AUTH_FAILED" || (code === "RATE_LIMITED" && retryAfterMs !== undefined);
}

const Words = v.object({ message: v.pipe(v.string(), v.nonEmpty()) });

/** Codex, Pi and Copilot pass on a provider's JSON as the message. The user is shown the words in it. */
function unwrapped(error: ProviderError): ProviderError {
  const [, status = "", json = ""] = /^(\d{3}:? )?(\{.*\})$/s.exec(error.message) ?? [];
  const body = parseJson(json);
  const words = v.is(v.object({ error: Words }), body) ? body.error : body;
  if (!v.is(Words, words)) return error;
  return { ...error, message: status + words.message, detail: `${error.detail ?? ""}\n${json}` };
}

/** Builds a reply from a CLI's events, and cuts its hidden retries short. */
export class Answer {
  /** The CLI has sent its final event, or is not worth waiting for. Later events are ignored. */
  ended = false;
  private text = "";
  /** Text from before a step or a failed request. It is all that a failure has to show. */
  private earlier = "";
  private failedRequests = 0;
  private lastFailure?: Failure;
  private error?: ProviderError;
  private readonly facts: Pick<Reply, "usage" | "model" | "truncated"> = {};

  constructor(private readonly listener: Pick<Listener, "onText" | "onUsage">) {}

  get succeeded(): boolean {
    return this.ended && !this.error && this.text.trim() !== "";
  }

  take(event: CliEvent): void {
    if (this.ended) return;
    switch (event.type) {
      case "delta":
        this.text += event.text;
        this.listener.onText(event.text);
        break;
      case "message":
        // After an output limit Claude Code and Copilot go on in a new message, and then name only that one.
        if (this.text.trimEnd().endsWith(event.text.trim())) break;
        if (!this.text) this.listener.onText(event.text);
        this.text = event.text;
        break;
      case "step":
        this.startOver();
        this.failedRequests = 0;
        this.lastFailure = undefined;
        break;
      case "usage":
        this.addUsage(event.usage);
        break;
      case "model":
        this.facts.model = event.model;
        break;
      case "truncated":
        this.facts.truncated = true;
        break;
      case "request-failed":
        this.startOver();
        this.lastFailure = classify(unwrapped(event.error));
        this.ended = !mayRetry(this.lastFailure, ++this.failedRequests);
        break;
      case "end":
        this.error = event.error && unwrapped(event.error);
        this.ended = true;
    }
  }

  addUsage(usage: Usage | undefined): void {
    // Where the provider reports nothing, every CLI reports zeros.
    if (!totalTokens(usage)) return;
    this.facts.usage = sumUsage([this.facts.usage, usage]);
    if (this.facts.usage) this.listener.onUsage(this.facts.usage);
  }

  /** `cutOff` is the failure if the CLI never sent its final event; `status` is for a final event that has none. */
  reply(cutOff: Failure, status?: number): Reply {
    if (this.succeeded) return { ...this.facts, text: this.text };
    const stated = this.error && classify({ ...this.error, status: this.error.status ?? status });
    const failure = this.ended ? (stated ?? this.lastFailure ?? EMPTY_RESPONSE) : cutOff;
    return { ...this.facts, text: this.text || this.earlier, failure };
  }

  private startOver(): void {
    this.earlier = this.text || this.earlier;
    this.text = "";
  }
}

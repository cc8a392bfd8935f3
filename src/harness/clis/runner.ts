// The one harness behind every adapter: a process a question, the prompt on stdin, JSON lines on stdout.

import * as v from "valibot";
import type { ToolLevel } from "../../config/schema.ts";
import type { Failure } from "../../platform/errors.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { within } from "../../platform/time-limit.ts";
import { startAgentProcess, tryToRemove, withTempFolder } from "../agent-process.ts";
import type { Answer } from "../answer.ts";
import { trackAttempts } from "../attempts.ts";
import { CANCELLED, classify, type ProviderError } from "../classify.ts";
import {
  type EnforcedTools,
  type FlatQuestion,
  type Harness,
  type HarnessSettings,
  type Reply,
  toolsIfTrusted,
} from "../harness.ts";
import { type Adapter, asPlainText, type CliEvent, checkQuestion, type Evidence, type Invocation } from "./adapter.ts";
import { billedVariable, cliAt, explainExit, programOf } from "./installed.ts";

/** After its final event a CLI has nothing to save, and some linger for seconds. */
const EXIT_GRACE_MS = 200;
const USAGE_WAIT_MS = 2000;

export function createCliHarness(adapter: Adapter, settings: HarnessSettings): Harness {
  async function send(asked: FlatQuestion, answer: Answer): Promise<Reply> {
    const question = { ...asked, prompt: asPlainText(asked.prompt) };
    const failure = checkQuestion(adapter, question);
    if (failure) return answer.fail(failure);

    const program = programOf(adapter, settings);
    return withTempFolder(settings.env.TMPDIR, async (temp) => {
      const cli = cliAt(adapter, program, settings, answer.signal);
      const invocation = await adapter.invoke({ ...question, ...cli, settings, signal: answer.signal, temp });
      const env = { ...adapter.env?.(settings.env, question), ...invocation.env };
      return runProcess(program, { input: question.prompt, ...invocation, env }, answer);
    });
  }

  async function runProcess(program: string, invocation: Invocation, answer: Answer): Promise<Reply> {
    const { args, cwd = settings.cwd, input, usageAtExit, forget } = invocation;
    const turn = new CliTurn(answer);
    let onEnded = (): void => {};
    const ended = new Promise<void>((resolve) => {
      onEnded = resolve;
    });
    const onEvents = (events: CliEvent[] = []): void => {
      // A CLI that is being stopped may report success, although its answer is incomplete.
      if (answer.signal.aborted) return;
      for (const event of events) turn.take(event);
      if (turn.ended) onEnded();
    };
    const child = startAgentProcess({
      program,
      args,
      cwd,
      env: settings.env,
      extraEnv: invocation.env,
      input,
      signal: answer.signal,
      onLine: (line) => onEvents(adapter.decode(parseJson(line))),
      onErrorLine: (line) => onEvents(adapter.decodeStderr?.(line)),
    });

    const ownExit = await Promise.race([ended, child.exited]);
    if (usageAtExit && turn.succeeded && !usageAtExit()) await within(USAGE_WAIT_MS, child.exited);
    const exit = await child.stop(EXIT_GRACE_MS);
    answer.addUsage(usageAtExit?.());
    if (forget) tryToRemove(forget);

    const cutOff = answer.signal.aborted ? CANCELLED : explainExit(adapter, exit);
    const reply = turn.reply(cutOff, adapter.evidenceIn?.(exit.stderr));
    return ownExit ? { ...reply, exitCode: ownExit.code } : reply;
  }

  const enforce = (wanted: ToolLevel): EnforcedTools =>
    toolsIfTrusted(adapter.name, wanted, settings.untrusted && !adapter.ignoresFolderConfig);
  const { ask, close } = trackAttempts(send, enforce);
  const billed = billedVariable(adapter, settings);
  return {
    reportsCost: adapter.reportsCost,
    billingWarning:
      billed && `${adapter.name} bills the account behind ${billed}, not a subscription. Unset it to use your login.`,
    assertInstalled: () => void programOf(adapter, settings),
    enforce,
    ask,
    defaultModel: async (signal) =>
      adapter.defaultModel?.(cliAt(adapter, programOf(adapter, settings), settings, signal)),
    contextWindow: async (model, signal) =>
      adapter.contextWindow(model, cliAt(adapter, programOf(adapter, settings), settings, signal)),
    close,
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

/** Feeds a CLI's events to an answer, and cuts the CLI's hidden retries short. */
export class CliTurn {
  /** The CLI has sent its final event, or is not worth waiting for. Later events are ignored. */
  ended = false;
  private failedRequests = 0;
  private lastFailedRequest?: ProviderError;
  private evidence: Evidence = {};
  private error?: ProviderError;

  constructor(private readonly answer: Answer) {}

  get succeeded(): boolean {
    const lastRequestFailed = this.lastFailedRequest !== undefined && this.answer.latest.trim() === "";
    return this.ended && !this.error && !lastRequestFailed && !this.answer.isEmpty;
  }

  take(event: CliEvent): void {
    if (this.ended) return;
    const { answer } = this;
    switch (event.type) {
      case "delta":
        answer.write(event.text);
        break;
      case "message":
        this.takeMessage(event.text);
        break;
      case "step":
        answer.endStep();
        this.failedRequests = 0;
        this.lastFailedRequest = undefined;
        break;
      case "usage":
        answer.addUsage(event.usage);
        break;
      case "model":
        answer.model = event.model;
        break;
      case "truncated":
        answer.truncated = true;
        break;
      case "request-failed":
        answer.dropLatest();
        this.failedRequests++;
        this.lastFailedRequest = unwrapped(event.error);
        this.ended = !mayRetry(classify(this.lastFailedRequest), this.failedRequests);
        break;
      case "evidence":
        this.evidence = event.evidence;
        break;
      case "end":
        this.error = event.error && unwrapped(event.error);
        this.ended = true;
    }
  }

  /** `cutOff` is the failure if the CLI never sent its final event. */
  reply(cutOff: Failure, fromStderr?: Evidence): Reply {
    const { answer } = this;
    if (!this.ended) return answer.fail(cutOff);
    const error = this.error ?? (this.succeeded ? undefined : this.lastFailedRequest);
    if (!error) return answer.finish();
    const evidence = { ...this.evidence, ...fromStderr };
    const status = error.status ?? evidence.status;
    const detail = [error.detail, evidence.detail].join("\n");
    return answer.fail(classify({ ...evidence, ...error, status, detail }));
  }

  private takeMessage(text: string): void {
    const { answer } = this;
    // After an output limit Claude Code and Copilot go on in a new message, and then name only that one.
    if (answer.text.trimEnd().endsWith(text.trim())) return;
    if (answer.latest) answer.latest = text;
    else answer.write(text);
  }
}

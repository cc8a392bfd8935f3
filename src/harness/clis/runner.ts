// The one harness behind every adapter: a process for each session, with messages on stdin and JSON lines on stdout.

import type { ToolLevel } from "../../config/schema.ts";
import { parseJson } from "../../platform/outside-json.ts";
import type { Exit, RunningProcess } from "../../platform/process.ts";
import { untilAborted, within } from "../../platform/time-limit.ts";
import { makeTempFolder, startAgentProcess, tryToRemove } from "../agent-process.ts";
import type { Answer } from "../answer.ts";
import { trackAttempts } from "../attempts.ts";
import { CANCELLED } from "../classify.ts";
import {
  type EnforcedTools,
  type FlatQuestion,
  type Harness,
  type HarnessSettings,
  type Reply,
  toolsIfTrusted,
} from "../harness.ts";
import type { FirstReply, LiveSession } from "../sessions.ts";
import { subtractUsage, sumUsage, type Usage } from "../usage.ts";
import {
  type Adapter,
  asPlainText,
  type Cli,
  type CliEvent,
  checkQuestion,
  type Dialog,
  type Invocation,
} from "./adapter.ts";
import { billedVariable, cliAt, explainExit, knownToWork, programOf } from "./installed.ts";
import { CliTurn } from "./turn.ts";

/** After its final event a CLI has nothing to save, and some linger for seconds. */
const EXIT_GRACE_MS = 200;
const USAGE_WAIT_MS = 2000;

export function createCliHarness(adapter: Adapter, settings: HarnessSettings): Harness {
  const cliFor = (signal: AbortSignal): Cli => cliAt(adapter, programOf(adapter, settings), settings, signal);

  async function send(asked: FlatQuestion, answer: Answer): Promise<FirstReply> {
    const question = { ...asked, prompt: asPlainText(asked.prompt) };
    const failure = checkQuestion(adapter, question);
    if (failure) return answer.fail(failure);

    const program = programOf(adapter, settings);
    const temp = makeTempFolder(settings.env.TMPDIR);
    try {
      const { signal } = answer;
      const cli = cliAt(adapter, program, settings, signal);
      const invocation = await adapter.invoke({ ...question, ...cli, settings, signal, temp: temp.path });
      const launch = { program, cwd: settings.cwd, input: question.prompt, ...invocation };
      const env = { ...adapter.env?.(settings.env, question), ...invocation.env };
      return await new CliSession(adapter, settings, { ...launch, env }, temp.remove).begin(answer);
    } catch (error) {
      temp.remove();
      throw error;
    }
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
    defaultModel: async (signal) => adapter.defaultModel?.(cliFor(signal)),
    contextWindow: async (model, signal) => adapter.contextWindow(model, cliFor(signal)),
    close,
  };
}

type Launch = Invocation & { program: string; cwd: string; input: string };

/** The turn that a process is working on. */
interface Work {
  turn: CliTurn;
  answer: Answer;
  onEnded(): void;
}

/** One process of a CLI. With a `Dialog` it takes one message after another; without one it ends with its answer. */
class CliSession implements LiveSession {
  private readonly child: RunningProcess;
  private readonly dialog?: Dialog;
  private work?: Work;
  /** The CLI has answered, and has sent no event for a further message yet. */
  private isResting = false;
  /** It has ended, or no longer holds just the messages that it was sent. */
  private isLost = false;
  private used?: Usage;
  private usedInEarlierTurns?: Usage;

  constructor(
    private readonly adapter: Adapter,
    { env }: HarnessSettings,
    private readonly launch: Launch,
    private readonly removeTemp: () => void,
  ) {
    this.dialog = launch.dialog?.((message) => this.child.write(`${JSON.stringify(message)}\n`));
    this.child = startAgentProcess({
      program: launch.program,
      args: launch.args,
      cwd: launch.cwd,
      env,
      extraEnv: launch.env,
      input: this.dialog ? null : launch.input,
      onLine: (line) => this.hear(parseJson(line)),
      onErrorLine: (line) => this.take(adapter.decodeStderr?.(line) ?? []),
    });
  }

  async begin(answer: Answer): Promise<FirstReply> {
    const reply = await this.runTurn(this.launch.input, answer);
    if (this.dialog) return { ...reply, live: this };
    await this.close();
    return reply;
  }

  async send(text: string, answer: Answer): Promise<Reply | undefined> {
    if (this.isLost) return undefined;
    const reply = await this.runTurn(asPlainText(text), answer);
    return reply.failure && this.isLost && !answer.signal.aborted ? undefined : reply;
  }

  async close(): Promise<void> {
    await this.child.stop(EXIT_GRACE_MS);
    if (this.launch.forget) tryToRemove(this.launch.forget);
    this.removeTemp();
  }

  private async runTurn(text: string, answer: Answer): Promise<Reply> {
    const turn = new CliTurn(answer);
    const ended = new Promise<void>((onEnded) => {
      this.work = { turn, answer, onEnded };
    });
    this.dialog?.say(text)?.catch(() => {
      const message = `${this.adapter.name} answers in an unknown form. ${knownToWork(this.adapter)}`;
      this.take([{ type: "end", error: { message } }]);
    });
    const exiting = Promise.race([ended, this.child.exited]);
    const ownExit = await untilAborted(exiting, answer.signal).catch(() => undefined);
    if (ownExit && this.isResting) this.isLost = true;
    if (this.dialog && turn.succeeded) return answer.finish();

    const exit = await this.stopAfter(turn, answer);
    const cutOff = answer.signal.aborted ? CANCELLED : explainExit(this.adapter, exit);
    const reply = turn.reply(cutOff, this.adapter.evidenceIn?.(exit.stderr));
    return ownExit ? { ...reply, exitCode: ownExit.code } : reply;
  }

  private async stopAfter(turn: CliTurn, answer: Answer): Promise<Exit> {
    const { usageAtExit } = this.launch;
    if (usageAtExit && turn.succeeded && !usageAtExit()) await within(USAGE_WAIT_MS, this.child.exited);
    // A cancelled CLI gets the usual, longer time to end the commands that it has started.
    const exit = await this.child.stop(answer.signal.aborted ? undefined : EXIT_GRACE_MS);
    answer.addUsage(usageAtExit?.());
    return exit;
  }

  private hear(line: unknown): void {
    this.dialog?.hear?.(line);
    if (!this.dialog?.ignores?.(line)) this.take(this.adapter.decode(line));
  }

  private take(events: CliEvent[]): void {
    for (const event of events) {
      const { work } = this;
      // A CLI that is being stopped may report success, although its answer is incomplete.
      if (this.isLost || work?.answer.signal.aborted) return;
      if (event.type === "usage" || event.type === "session-usage") this.count(event);
      else if (this.isResting && (!work || event.type === "compacting")) this.giveUp();
      else if (work) this.advance(work, event);
    }
  }

  /** What is used between two turns is counted with the next one. */
  private count({ type, usage }: Extract<CliEvent, { usage: Usage }>): void {
    this.used = type === "usage" ? sumUsage([this.used, usage]) : usage;
    this.work?.answer.updateUsage(subtractUsage(this.used ?? {}, this.usedInEarlierTurns));
  }

  private advance({ turn, onEnded }: Work, event: CliEvent): void {
    turn.take(event);
    this.isResting = Boolean(this.dialog) && turn.succeeded;
    if (!turn.ended) return;
    this.work = undefined;
    this.usedInEarlierTurns = this.used;
    onEnded();
  }

  /** The CLI works unasked, or puts a summary in place of the messages. A new session gets them whole. */
  private giveUp(): void {
    this.isLost = true;
    void this.child.stop(EXIT_GRACE_MS);
  }
}

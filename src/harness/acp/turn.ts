// Feeds one turn of an ACP agent to its answer: the protocol's updates, and what only the agent's transcript tells.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type * as acp from "@agentclientprotocol/sdk";
import type { Failure } from "../../platform/errors.ts";
import type { Answer } from "../answer.ts";
import { classify, EMPTY_RESPONSE } from "../classify.ts";
import { knownToWork } from "../clis/installed.ts";
import type { HarnessTools, Reply } from "../harness.ts";
import { type AgentCommand, readRecords, type Transcript } from "./agent.ts";
import { readModel, readUsage } from "./messages.ts";

const POLL_MS = 100;
/** An agent may answer the prompt before it has written the end of its transcript. */
const TRANSCRIPT_WAIT_MS = 5000;

export class AcpTurn {
  /** Aborts when the turn is stopped or the caller cancels. */
  readonly signal: AbortSignal;
  isPrompting = false;
  private readonly stopper = new AbortController();
  private calledTool = false;
  private transcript?: Transcript & { size: number };
  /** The transcript and the cost are the whole session's, so each turn starts where the one before ended. */
  private readonly before: { records: number; cost: number };
  private readonly reached: AcpTurn["before"];

  constructor(
    private readonly command: AgentCommand,
    private readonly tools: HarnessTools,
    readonly answer: Answer,
    previous?: AcpTurn,
  ) {
    this.signal = AbortSignal.any([answer.signal, this.stopper.signal]);
    this.before = previous?.reached ?? { records: 0, cost: 0 };
    this.reached = { ...this.before };
  }

  /** With a failure, the turn ends early in that. */
  stop(failure?: Failure): void {
    this.stopper.abort(failure);
  }

  /** Sends the prompt, and gives the reply once the agent has ended its turn. */
  async follow(sessionId: string, prompt: () => Promise<acp.PromptResponse>): Promise<Reply> {
    this.signal.throwIfAborted();
    this.isPrompting = true;
    const poll = setInterval(() => this.readTranscript(sessionId), POLL_MS);
    this.stopper.signal.addEventListener("abort", () => clearInterval(poll));
    const response = await prompt();
    this.isPrompting = false;
    this.answer.updateUsage(readUsage(response));
    this.answer.model = readModel(response) ?? this.answer.model;

    const giveUpAt = Date.now() + TRANSCRIPT_WAIT_MS;
    while (this.command.transcript && !this.readTranscript(sessionId)?.ended && Date.now() < giveUpAt) {
      await sleep(POLL_MS / 4, undefined, { signal: this.signal });
    }
    this.signal.throwIfAborted();
    return this.finish(response.stopReason);
  }

  onUpdate(update: acp.SessionUpdate): void {
    if (!this.isPrompting || this.signal.aborted) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.type === "text") this.answer.write(update.content.text);
        break;
      case "usage_update":
        if (update.cost?.currency === "USD" && update.cost.amount > this.before.cost) {
          this.reached.cost = update.cost.amount;
          this.answer.updateUsage({ cost: update.cost.amount - this.before.cost });
        }
        break;
      case "tool_call":
        this.calledTool = true;
        this.answer.endStep();
        this.checkNoToolRan(update.status);
        break;
      case "tool_call_update":
        this.checkNoToolRan(update.status);
    }
  }

  /** A later version of a built-in agent may add a tool, or ignore the setting that takes its tools away. */
  private checkNoToolRan(status: acp.ToolCallStatus | null | undefined): void {
    const { name, proven } = this.command;
    if (status !== "completed" || !proven || this.tools === "agent") return;
    const message = `${name} ran a tool although its tools were turned off, and was stopped. ${knownToWork(proven)}`;
    this.stop({ code: "SPAWN_ERROR", message });
  }

  /** Ends the turn at the first failed request, since the agent may wait for long before it tries again. */
  private readTranscript(sessionId: string): Transcript | undefined {
    const source = this.command.transcript;
    const path = source?.find(sessionId);
    if (!source || !path) return this.transcript;
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined || size === this.transcript?.size) return this.transcript;
    const records = readRecords(path);
    this.reached.records = records.length;
    this.transcript = { ...source.read(records.slice(this.before.records)), size };
    this.answer.updateUsage(this.transcript.usage);
    if (this.transcript.error) this.stop(classify(this.transcript.error));
    return this.transcript;
  }

  private finish(stopReason: acp.StopReason): Reply {
    const { answer, transcript } = this;
    const { name } = this.command;
    if (stopReason === "refusal") {
      return answer.fail({ code: "PROVIDER_REFUSED", message: `${name} refused to answer.` });
    }
    if (stopReason === "cancelled") {
      return answer.fail({ code: "EXIT_ERROR", message: `${name} cancelled its own answer.` });
    }

    const recorded = transcript?.text;
    if (recorded?.trim() && answer.latest.endsWith(recorded)) answer.latest = recorded;
    answer.truncated =
      stopReason === "max_tokens" || stopReason === "max_turn_requests" || transcript?.truncated === true;
    const stoppedAtTool = { ...EMPTY_RESPONSE, message: `${name} stopped at a tool call.` };
    return answer.finish(this.calledTool ? stoppedAtTool : EMPTY_RESPONSE);
  }
}

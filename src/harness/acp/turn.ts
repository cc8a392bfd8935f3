// One question to an ACP agent: start it, open a session, set its options, send the prompt, and end it.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { type Failure, messageOf } from "../../platform/errors.ts";
import type { Exit } from "../../platform/process.ts";
import { untilAborted, within } from "../../platform/time-limit.ts";
import { VERSION } from "../../platform/version.ts";
import type { Answer } from "../answer.ts";
import { CANCELLED, classify, EMPTY_RESPONSE } from "../classify.ts";
import { asPlainText, type CliInfo } from "../clis/adapter.ts";
import { knownToWork } from "../clis/installed.ts";
import type { FlatQuestion, HarnessSettings, Reply } from "../harness.ts";
import { type Launch, readRecords, type Transcript } from "./agent.ts";
import { answerPermission, failureOfRequest, readModel, readUsage } from "./messages.ts";
import { OptionError, setSessionOptions } from "./options.ts";
import { startTransport, type Transport } from "./transport.ts";

export interface AgentCommand extends Launch {
  name: string;
  program: string;
  /** Set for a built-in agent, which is started without tools below the `agent` level. */
  proven?: CliInfo;
  explainExit(exit: Exit): Failure;
}

/** Until the prompt is sent. Agents start in a few seconds, but `npx` may have to download one first. */
const HANDSHAKE_MS = 60_000;
const POLL_MS = 100;
/** An agent may answer the prompt before it has written the end of its transcript. */
const TRANSCRIPT_WAIT_MS = 5000;
const DELETE_SESSION_MS = 3000;
const EXIT_GRACE_MS = 200;

export async function runTurn(
  command: AgentCommand,
  question: FlatQuestion,
  answer: Answer,
  settings: HarnessSettings,
  handshakeMs = HANDSHAKE_MS,
): Promise<Reply> {
  answer.signal.throwIfAborted();
  const turn = new Turn(command, question, answer, settings);
  try {
    return await turn.run(handshakeMs);
  } finally {
    await turn.close();
  }
}

class Turn {
  /** Ends the turn early. Its reason is the failure. */
  private readonly stopper = new AbortController();
  /** Aborts when `stopper` does or the caller cancels. */
  private readonly signal: AbortSignal;
  private calledTool = false;
  private readonly cwd: string;
  private readonly transport: Transport;
  private readonly connection: acp.ClientConnection;
  private session?: { id: string; canDelete: boolean };
  private isPrompting = false;
  private transcript?: Transcript & { size: number };

  constructor(
    private readonly command: AgentCommand,
    private readonly question: FlatQuestion,
    private readonly answer: Answer,
    settings: HarnessSettings,
  ) {
    const { program, args, cwd = settings.cwd, env: extraEnv } = command;
    const approves = question.tools === "agent" && settings.config.autoApprove === true;
    this.cwd = cwd;
    this.signal = AbortSignal.any([answer.signal, this.stopper.signal]);
    this.transport = startTransport({ program, args, cwd, env: settings.env, extraEnv });
    this.connection = acp
      .client({ name: "consilium" })
      .onRequest("session/request_permission", ({ params }) => answerPermission(params, approves))
      .onNotification("session/update", ({ params }) => this.onUpdate(params.update))
      .connect(this.transport.stream);
  }

  async run(handshakeMs: number): Promise<Reply> {
    try {
      return await untilAborted(this.converse(handshakeMs), this.signal);
    } catch (error) {
      return this.answer.fail(this.explain(error));
    }
  }

  async close(): Promise<void> {
    this.stopper.abort();
    const ended = this.endSession().catch(() => {});
    await within(DELETE_SESSION_MS, ended);
    this.connection.close();
    await this.transport.child.stop(EXIT_GRACE_MS);
  }

  private async converse(handshakeMs: number): Promise<Reply> {
    const sessionId = await within(handshakeMs, this.openSession());
    if (sessionId === undefined) {
      const { name, proven } = this.command;
      const fix = proven
        ? `Run \`${name}\` to see what it waits for.`
        : `Check that harnesses.${name}.command starts it in ACP mode.`;
      const message = `${name} did not finish the ACP handshake in ${handshakeMs / 1000} s. ${fix}`;
      return this.answer.fail({ code: "SPAWN_ERROR", message });
    }
    this.signal.throwIfAborted();

    this.isPrompting = true;
    const prompt = [{ type: "text" as const, text: asPlainText(this.question.prompt) }];
    const poll = setInterval(() => this.readTranscript(), POLL_MS);
    this.stopper.signal.addEventListener("abort", () => clearInterval(poll));
    const response: acp.PromptResponse = await this.connection.agent.request("session/prompt", { sessionId, prompt });
    this.isPrompting = false;
    this.answer.updateUsage(readUsage(response));
    this.answer.model = readModel(response) ?? this.answer.model;

    const giveUpAt = Date.now() + TRANSCRIPT_WAIT_MS;
    while (this.command.transcript && !this.readTranscript()?.ended && Date.now() < giveUpAt) {
      await sleep(POLL_MS / 4, undefined, { signal: this.signal });
    }
    this.signal.throwIfAborted();
    return this.finish(response.stopReason);
  }

  private async openSession(): Promise<string> {
    const { agent } = this.connection;
    const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: "consilium", version: VERSION },
      // No files and no terminal.
      clientCapabilities: {},
    });
    if (protocolVersion !== acp.PROTOCOL_VERSION) {
      const message = `${this.command.name} speaks version ${protocolVersion} of ACP, and Consilium speaks version ${acp.PROTOCOL_VERSION}.`;
      this.stopper.abort({ code: "SPAWN_ERROR", message });
      this.signal.throwIfAborted();
    }
    const session = await agent.request("session/new", { cwd: this.cwd, mcpServers: [] });
    this.session = { id: session.sessionId, canDelete: Boolean(agentCapabilities?.sessionCapabilities?.delete) };
    this.answer.model = await setSessionOptions(agent, session, this.command, this.question);
    return session.sessionId;
  }

  private async endSession(): Promise<void> {
    if (!this.session) return;
    const { id: sessionId, canDelete } = this.session;
    if (this.isPrompting) await this.connection.agent.notify("session/cancel", { sessionId });
    if (canDelete) await this.connection.agent.request("session/delete", { sessionId });
  }

  private onUpdate(update: acp.SessionUpdate): void {
    if (!this.isPrompting || this.signal.aborted) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.type === "text") this.answer.write(update.content.text);
        break;
      case "usage_update":
        if (update.cost?.currency === "USD" && update.cost.amount > 0)
          this.answer.updateUsage({ cost: update.cost.amount });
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
    if (status !== "completed" || !proven || this.question.tools === "agent") return;
    const message = `${name} ran a tool although its tools were turned off, and was stopped. ${knownToWork(proven)}`;
    this.stopper.abort({ code: "SPAWN_ERROR", message });
  }

  /** Ends the turn at the first failed request, since the agent may wait for long before it tries again. */
  private readTranscript(): Transcript | undefined {
    const source = this.command.transcript;
    const path = this.session && source?.find(this.session.id);
    if (!source || !path) return this.transcript;
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined || size === this.transcript?.size) return this.transcript;
    this.transcript = { ...source.read(readRecords(path)), size };
    this.answer.updateUsage(this.transcript.usage);
    if (this.transcript.error) this.stopper.abort(classify(this.transcript.error));
    return this.transcript;
  }

  private finish(stopReason: acp.StopReason): Reply {
    const { answer, transcript } = this;
    const { name } = this.command;
    if (stopReason === "refusal")
      return answer.fail({ code: "PROVIDER_REFUSED", message: `${name} refused to answer.` });
    if (stopReason === "cancelled")
      return answer.fail({ code: "EXIT_ERROR", message: `${name} cancelled its own answer.` });

    const recorded = transcript?.text;
    if (recorded?.trim() && answer.latest.endsWith(recorded)) answer.latest = recorded;
    answer.truncated =
      stopReason === "max_tokens" || stopReason === "max_turn_requests" || transcript?.truncated === true;
    const stoppedAtTool = { ...EMPTY_RESPONSE, message: `${name} stopped at a tool call.` };
    return answer.finish(this.calledTool ? stoppedAtTool : EMPTY_RESPONSE);
  }

  private explain(error: unknown): Failure {
    const { name, explainExit } = this.command;
    if (this.answer.signal.aborted) return CANCELLED;
    if (this.signal.aborted) return this.signal.reason;
    if (error instanceof OptionError) return { code: "MODEL_UNAVAILABLE", message: error.message };
    if (error instanceof acp.RequestError) return failureOfRequest(error);

    const ending = this.transport.ending();
    if (!ending) return { code: "EXIT_ERROR", message: `${name} broke the Agent Client Protocol: ${messageOf(error)}` };
    const code = this.isPrompting ? "EXIT_ERROR" : "SPAWN_ERROR";
    if ("noise" in ending) {
      return { code, message: `${name} printed something other than ACP on stdout, and was stopped: ${ending.noise}` };
    }
    const stage = this.isPrompting ? "before it finished its answer" : "during the ACP handshake";
    const failure = explainExit(ending.exit);
    if (ending.exit.spawnError) return failure;
    if (failure === EMPTY_RESPONSE) return { code, message: `${name} exited ${stage}.` };
    return { ...failure, message: `The agent stopped ${stage}. ${failure.message}` };
  }
}

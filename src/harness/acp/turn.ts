// One question to an ACP agent: start it, open a session, set its options, send the prompt, and end it.

import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { type Failure, messageOf } from "../../platform/errors.ts";
import type { Exit } from "../../platform/process.ts";
import { TimeLimit, untilAborted, within } from "../../platform/time-limit.ts";
import { VERSION } from "../../platform/version.ts";
import { CANCELLED, classify, EMPTY_RESPONSE } from "../classify.ts";
import { asPlainText, type CliInfo } from "../clis/adapter.ts";
import { knownToWork } from "../clis/installed.ts";
import { flatten } from "../conversation.ts";
import type { HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import { totalTokens, type Usage } from "../usage.ts";
import { type Launch, readRecords, type Transcript } from "./agent.ts";
import { answerPermission, failureOfRequest, readUsage } from "./messages.ts";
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
  question: Question,
  listener: Listener,
  settings: HarnessSettings,
  handshakeMs = HANDSHAKE_MS,
): Promise<Reply> {
  listener.signal.throwIfAborted();
  const turn = new Turn(command, question, listener, settings);
  try {
    return await turn.run(handshakeMs);
  } finally {
    await turn.close();
  }
}

class Turn {
  /** Ends the turn early. Its reason is the failure, unless the caller has cancelled. */
  private readonly limit: TimeLimit;
  private readonly cwd: string;
  private readonly transport: Transport;
  private readonly connection: acp.ClientConnection;
  private session?: { id: string; canDelete: boolean };
  private isPrompting = false;
  private text = "";
  /** The text before the last tool call. It is not the answer, but it is all that a failure has to show. */
  private earlierText = "";
  private readonly facts: Pick<Reply, "usage" | "model" | "truncated"> = {};
  private transcript?: Transcript & { size: number };

  constructor(
    private readonly command: AgentCommand,
    private readonly question: Question,
    private readonly listener: Listener,
    settings: HarnessSettings,
  ) {
    const { program, args, cwd = settings.cwd, env: extraEnv } = command;
    const approves = question.tools === "agent" && settings.config.autoApprove === true;
    this.cwd = cwd;
    this.limit = new TimeLimit(listener.signal);
    this.transport = startTransport({ program, args, cwd, env: settings.env, extraEnv });
    this.connection = acp
      .client({ name: "consilium" })
      .onRequest("session/request_permission", ({ params }) => answerPermission(params, approves))
      .onNotification("session/update", ({ params }) => this.onUpdate(params.update))
      .connect(this.transport.stream);
  }

  async run(handshakeMs: number): Promise<Reply> {
    const failure = await untilAborted(this.converse(handshakeMs), this.limit.signal).catch((error: unknown) =>
      this.explain(error),
    );
    const text = failure ? this.text || this.earlierText : this.text;
    return { ...this.facts, text, ...(failure && { failure }) };
  }

  async close(): Promise<void> {
    this.limit.abort();
    this.limit.release();
    await within(
      DELETE_SESSION_MS,
      this.endSession().catch(() => {}),
    );
    this.connection.close();
    await this.transport.child.stop(EXIT_GRACE_MS);
  }

  private async converse(handshakeMs: number): Promise<Failure | undefined> {
    const sessionId = await within(handshakeMs, this.openSession());
    if (sessionId === undefined) {
      const { name, proven } = this.command;
      const fix = proven
        ? `Run \`${name}\` to see what it waits for.`
        : `Check that harnesses.${name}.command starts it in ACP mode.`;
      return {
        code: "SPAWN_ERROR",
        message: `${name} did not finish the ACP handshake in ${handshakeMs / 1000} s. ${fix}`,
      };
    }
    this.limit.signal.throwIfAborted();

    this.isPrompting = true;
    const prompt = [{ type: "text" as const, text: asPlainText(flatten(this.question.messages)) }];
    const poll = setInterval(() => this.readTranscript(), POLL_MS);
    this.limit.signal.addEventListener("abort", () => clearInterval(poll));
    const response: acp.PromptResponse = await this.connection.agent.request("session/prompt", { sessionId, prompt });
    this.isPrompting = false;
    this.addUsage(readUsage(response));

    const giveUpAt = Date.now() + TRANSCRIPT_WAIT_MS;
    while (this.command.transcript && !this.readTranscript()?.ended && Date.now() < giveUpAt) {
      await sleep(POLL_MS / 4, undefined, { signal: this.limit.signal });
    }
    this.limit.signal.throwIfAborted();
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
      this.limit.abort({ code: "SPAWN_ERROR", message });
      this.limit.signal.throwIfAborted();
    }
    const session = await agent.request("session/new", { cwd: this.cwd, mcpServers: [] });
    this.session = { id: session.sessionId, canDelete: Boolean(agentCapabilities?.sessionCapabilities?.delete) };
    this.facts.model = await setSessionOptions(agent, session, this.command, this.question);
    return session.sessionId;
  }

  private async endSession(): Promise<void> {
    if (!this.session) return;
    const { id: sessionId, canDelete } = this.session;
    if (this.isPrompting) await this.connection.agent.notify("session/cancel", { sessionId });
    if (canDelete) await this.connection.agent.request("session/delete", { sessionId });
  }

  private onUpdate(update: acp.SessionUpdate): void {
    if (!this.isPrompting || this.limit.signal.aborted) return;
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.type !== "text" || !update.content.text) break;
        this.text += update.content.text;
        this.listener.onText(update.content.text);
        break;
      case "usage_update":
        if (update.cost?.currency === "USD" && update.cost.amount > 0) this.addUsage({ cost: update.cost.amount });
        break;
      case "tool_call":
        this.earlierText = this.text || this.earlierText;
        this.text = "";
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
    this.limit.abort({ code: "SPAWN_ERROR", message });
  }

  /** Each field of `usage` is a total so far. */
  private addUsage(usage: Usage | undefined): void {
    // Where the provider reports nothing, agents report zeros.
    if (!totalTokens(usage) && !usage?.cost) return;
    this.facts.usage = { ...this.facts.usage, ...usage };
    this.listener.onUsage(this.facts.usage);
  }

  /** Ends the turn at the first failed request, since the agent may wait for long before it tries again. */
  private readTranscript(): Transcript | undefined {
    const source = this.command.transcript;
    const path = this.session && source?.find(this.session.id);
    const size = path ? statSync(path, { throwIfNoEntry: false })?.size : undefined;
    if (!source || !path || size === undefined || size === this.transcript?.size) return this.transcript;
    this.transcript = { ...source.read(readRecords(path)), size };
    this.addUsage(this.transcript.usage);
    if (this.transcript.error) this.limit.abort(classify(this.transcript.error));
    return this.transcript;
  }

  private finish(stopReason: acp.StopReason): Failure | undefined {
    const { name } = this.command;
    if (stopReason === "refusal") return { code: "PROVIDER_REFUSED", message: `${name} refused to answer.` };
    if (stopReason === "cancelled") return { code: "EXIT_ERROR", message: `${name} cancelled its own answer.` };
    const recorded = this.transcript?.text;
    if (recorded?.trim() && this.text.endsWith(recorded)) this.text = recorded;
    if (stopReason === "max_tokens" || stopReason === "max_turn_requests" || this.transcript?.truncated) {
      this.facts.truncated = true;
    }
    if (this.text.trim()) return undefined;
    return this.earlierText ? { ...EMPTY_RESPONSE, message: `${name} stopped at a tool call.` } : EMPTY_RESPONSE;
  }

  private explain(error: unknown): Failure {
    const { name, explainExit } = this.command;
    if (this.listener.signal.aborted) return CANCELLED;
    if (this.limit.signal.aborted) return this.limit.signal.reason;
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

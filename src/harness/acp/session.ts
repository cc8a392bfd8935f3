// An ACP agent's process, with one session in it: start it, set its options, put messages to it, and end it.

import * as acp from "@agentclientprotocol/sdk";
import { type Failure, messageOf } from "../../platform/errors.ts";
import { untilAborted, within } from "../../platform/time-limit.ts";
import { VERSION } from "../../platform/version.ts";
import type { Answer } from "../answer.ts";
import { CANCELLED, EMPTY_RESPONSE } from "../classify.ts";
import { asPlainText } from "../clis/adapter.ts";
import type { FlatQuestion, HarnessSettings, Reply } from "../harness.ts";
import type { LiveSession } from "../sessions.ts";
import type { AgentCommand } from "./agent.ts";
import { answerPermission, failureOfRequest } from "./messages.ts";
import { OptionError, setSessionOptions } from "./options.ts";
import { startTransport, type Transport } from "./transport.ts";
import { AcpTurn } from "./turn.ts";

/** Until the first prompt is sent. Agents start in a few seconds, but `npx` may have to download one first. */
const HANDSHAKE_MS = 60_000;
const DELETE_SESSION_MS = 3000;
const EXIT_GRACE_MS = 200;

export class AcpSession implements LiveSession {
  private readonly cwd: string;
  private readonly transport: Transport;
  private readonly connection: acp.ClientConnection;
  private session?: { id: string; canDelete: boolean };
  /** The last one. */
  private turn?: AcpTurn;

  /** Starts the agent. `question` gives the model and the tools for all messages. */
  constructor(
    private readonly command: AgentCommand,
    private readonly question: FlatQuestion,
    settings: HarnessSettings,
    private readonly handshakeMs = HANDSHAKE_MS,
  ) {
    const { program, args, cwd = settings.cwd, env: extraEnv } = command;
    const approves = question.tools === "agent" && settings.config.autoApprove === true;
    this.cwd = cwd;
    this.transport = startTransport({ program, args, cwd, env: settings.env, extraEnv });
    this.connection = acp
      .client({ name: "consilium" })
      .onRequest("session/request_permission", ({ params }) => answerPermission(params, approves))
      .onNotification("session/update", ({ params }) => this.turn?.onUpdate(params.update))
      .connect(this.transport.stream);
  }

  /** Never rejects. */
  async ask(text: string, answer: Answer): Promise<Reply> {
    const turn = new AcpTurn(this.command, this.question.tools, answer, this.turn);
    this.turn = turn;
    try {
      return await untilAborted(this.converse(turn, text), turn.signal);
    } catch (error) {
      return answer.fail(this.explain(turn, error));
    } finally {
      turn.stop();
    }
  }

  async send(text: string, answer: Answer): Promise<Reply | undefined> {
    const reply = await this.ask(text, answer);
    // That the agent has died while it waited may show only now.
    const hadDied = this.transport.ending() && !reply.text && !reply.usage && !answer.signal.aborted;
    return hadDied ? undefined : reply;
  }

  async close(): Promise<void> {
    const ended = this.endSession().catch(() => {});
    await within(DELETE_SESSION_MS, ended);
    this.connection.close();
    await this.transport.child.stop(EXIT_GRACE_MS);
  }

  private async converse(turn: AcpTurn, text: string): Promise<Reply> {
    const sessionId = this.session?.id ?? (await within(this.handshakeMs, this.openSession(turn)));
    if (sessionId === undefined) {
      const { name, proven } = this.command;
      const fix = proven
        ? `Run \`${name}\` to see what it waits for.`
        : `Check that harnesses.${name}.command starts it in ACP mode.`;
      const message = `${name} did not finish the ACP handshake in ${this.handshakeMs / 1000} s. ${fix}`;
      return turn.answer.fail({ code: "SPAWN_ERROR", message });
    }
    const prompt = [{ type: "text" as const, text: asPlainText(text) }];
    return turn.follow(sessionId, () => this.connection.agent.request("session/prompt", { sessionId, prompt }));
  }

  private async openSession(turn: AcpTurn): Promise<string> {
    const { agent } = this.connection;
    const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: "consilium", version: VERSION },
      // No files and no terminal.
      clientCapabilities: {},
    });
    if (protocolVersion !== acp.PROTOCOL_VERSION) {
      const message = `${this.command.name} speaks version ${protocolVersion} of ACP, and Consilium speaks version ${acp.PROTOCOL_VERSION}.`;
      turn.stop({ code: "SPAWN_ERROR", message });
      turn.signal.throwIfAborted();
    }
    const session = await agent.request("session/new", { cwd: this.cwd, mcpServers: [] });
    this.session = { id: session.sessionId, canDelete: Boolean(agentCapabilities?.sessionCapabilities?.delete) };
    turn.answer.model = await setSessionOptions(agent, session, this.command, this.question);
    return session.sessionId;
  }

  private async endSession(): Promise<void> {
    if (!this.session) return;
    const { id: sessionId, canDelete } = this.session;
    if (this.turn?.isPrompting) await this.connection.agent.notify("session/cancel", { sessionId });
    if (canDelete) await this.connection.agent.request("session/delete", { sessionId });
  }

  private explain(turn: AcpTurn, error: unknown): Failure {
    const { name, explainExit } = this.command;
    if (turn.answer.signal.aborted) return CANCELLED;
    if (turn.signal.aborted) return turn.signal.reason;
    if (error instanceof OptionError) return { code: "MODEL_UNAVAILABLE", message: error.message };
    if (error instanceof acp.RequestError) return failureOfRequest(error);

    const ending = this.transport.ending();
    if (!ending) return { code: "EXIT_ERROR", message: `${name} broke the Agent Client Protocol: ${messageOf(error)}` };
    const code = turn.isPrompting ? "EXIT_ERROR" : "SPAWN_ERROR";
    if ("noise" in ending) {
      return { code, message: `${name} printed something other than ACP on stdout, and was stopped: ${ending.noise}` };
    }
    const stage = turn.isPrompting ? "before it finished its answer" : "during the ACP handshake";
    const failure = explainExit(ending.exit);
    if (ending.exit.spawnError) return failure;
    if (failure === EMPTY_RESPONSE) return { code, message: `${name} exited ${stage}.` };
    return { ...failure, message: `The agent stopped ${stage}. ${failure.message}` };
  }
}

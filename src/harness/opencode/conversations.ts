// Questions put to one running OpenCode: our private server, or the host of the plugin.

import { ConsiliumError, type Failure, messageOf } from "../../platform/errors.ts";
import { within } from "../../platform/time-limit.ts";
import type { Answer } from "../answer.ts";
import { CANCELLED } from "../classify.ts";
import type { FlatQuestion, HarnessSettings, HarnessTools, Reply } from "../harness.ts";
import type { FirstReply, LiveSession } from "../sessions.ts";
import {
  DENY_ALL_TOOLS,
  DENY_INTERACTIVE_TOOLS,
  type ModelList,
  type RoutedEvent,
  type SessionApi,
  type SessionEvent,
  type SessionSetup,
} from "./api.ts";
import { type KeptSession, keptSession } from "./kept-sessions.ts";
import { chooseModel } from "./models.ts";
import { OpencodeTurn } from "./turn.ts";

export interface ConversationOptions {
  api: SessionApi;
  settings: HarnessSettings;
  /** Where its sessions work. */
  folder: string;
  /** The name under which OpenCode knows `LOCKED_AGENT`. */
  lockedAgent: string;
  /** The session that called the council, where there is one. */
  parent?: string;
  /** Called with the sessions that would need cleanup if OpenCode ended now, each with whether it is kept. */
  onPendingCleanup?(sessions: ReadonlyMap<string, boolean>): void;
}

export interface Conversations {
  /** Rejects only if no session could be made, and so nothing was sent. */
  ask(question: FlatQuestion, answer: Answer): Promise<FirstReply>;
  deliver(routed: RoutedEvent | undefined): void;
  /** Whether that session is answering one of these questions. */
  isAnswering(session: string): boolean;
  /** Fails every open question, for when OpenCode has exited. */
  abandon(failure: Failure): void;
  /** Resolves once every question so far has ended, and every session has been stopped or removed. */
  close(): Promise<void>;
}

interface Session {
  id: string;
  setup: SessionSetup;
  tools: HarnessTools;
  /** The user asked to keep it. */
  kept: boolean;
  /** The request that carried its last message. */
  prompted?: Promise<unknown>;
  /** Its last reply was given before OpenCode said that it was idle. */
  mayBeAtWork?: boolean;
}

interface OpenQuestion {
  session: string;
  tools: HarnessTools;
  turn: OpencodeTurn;
  resolve(reply: Reply): void;
}

/** V1 answers a failed prompt with a bare 500, and gives the reason in an event. */
const ERROR_EVENT_WAIT_MS = 2000;
const INTERRUPT_MS = 10_000;
/** V2 accepts a prompt at once, unless it is still starting. After this wait the session is removed anyway. */
const PROMPT_ACCEPT_MS = 300;

const NOBODY_APPROVES = "Nobody is here to approve this. Go on without it.";

export function createConversations(options: ConversationOptions): Conversations {
  const { api, settings, folder } = options;
  /** By session. A subagent's session leads to the question that it serves. */
  const open = new Map<string, OpenQuestion>();
  /** Sessions that have answered, and can take another message. */
  const waiting = new Set<Session>();
  const pendingCleanup = new Map<string, boolean>();
  const work = new Set<Promise<unknown>>();
  let isClosing = false;
  let gone: Failure | undefined;
  let listed: Promise<ModelList | undefined> | undefined;

  function track<Value>(promise: Promise<Value>): Promise<Value> {
    const done: Promise<unknown> = promise.catch(() => {}).then(() => work.delete(done));
    work.add(done);
    return promise;
  }

  function modelList(): Promise<ModelList | undefined> {
    listed ??= api.models().catch(() => undefined);
    return listed;
  }

  /** V1 would ignore a variant that it does not know. */
  async function checkVariant(model: string | undefined, variant: string | undefined): Promise<Failure | undefined> {
    if (!variant || api.version !== 1) return undefined;
    const known = (await modelList())?.models.find(({ id }) => id === model);
    if (!known || known.variants.includes(variant)) return undefined;
    const others = known.variants.join(", ") || "none";
    return { code: "MODEL_UNAVAILABLE", message: `${model} has no variant "${variant}". It has: ${others}.` };
  }

  async function sessionSetupFor(question: FlatQuestion): Promise<SessionSetup | Failure> {
    const { agent, tools, variant } = question;
    let name = question.model;
    if (name === undefined && variant) name = (await modelList())?.default;
    const model = chooseModel(name, variant);
    if (model && "code" in model) return model;
    const failure = await checkVariant(name, variant);
    if (failure) return failure;

    // Without a title, OpenCode makes one more model request to write one.
    const title = `Consilium: ${agent}`;
    if (tools === "agent") {
      const isUsersAgent = (await api.agents()).includes(agent);
      return { title, model, rules: DENY_INTERACTIVE_TOOLS, agent: isUsersAgent ? agent : undefined };
    }
    // Rules on the session take V2's skill list out of the request. A kept session must stay usable at any level.
    const rules = question.session ? DENY_INTERACTIVE_TOOLS : DENY_ALL_TOOLS;
    return { title, model, rules, agent: options.lockedAgent, parent: options.parent };
  }

  /** Gives the session's id, and the part of the prompt that it has not seen. */
  async function openKept(kept: KeptSession, setup: SessionSetup, question: FlatQuestion): Promise<[string, string]> {
    const { name, id } = kept;
    const home = id && (await api.folderOf(id));
    if (id && home) {
      if (home !== folder) throw new ConsiliumError(`Session ${id} belongs to ${home}. Run there, or name another.`);
      await api.reconfigure(id, setup);
      return [id, kept.unseenPart(question.messages)];
    }
    const created = await api.create({ ...setup, title: name }, name);
    kept.remember(created);
    return [created, question.prompt];
  }

  async function runQuestion(question: FlatQuestion, answer: Answer): Promise<FirstReply> {
    const setup = await sessionSetupFor(question);
    if ("code" in setup) return answer.fail(setup);
    const { agent, tools, prompt } = question;
    if (question.session === undefined) {
      const session = { id: await api.create(setup), setup, tools, kept: false };
      const reply = await takeTurn(session, prompt, answer);
      return { ...reply, live: goOnIn(session) };
    }
    const kept = keptSession(question.session, agent, api.version, settings);
    const [id, unseen] = await openKept(kept, setup, question);
    const session = { id, setup, tools, kept: true };
    const reply = await takeTurn(session, unseen, answer);
    kept.noteTurn(question.messages, reply);
    await within(INTERRUPT_MS, release(session));
    return { ...reply, sessionId: id };
  }

  function goOnIn(session: Session): LiveSession {
    async function send(text: string, answer: Answer): Promise<Reply | undefined> {
      if (!waiting.delete(session)) return undefined;
      // V1 would take a message that overtakes the end of its last prompt for a part of that one.
      await session.prompted;
      const exists = await api.folderOf(session.id).catch(() => undefined);
      if (exists) return takeTurn(session, text, answer);
      void release(session);
      return undefined;
    }
    return {
      send: (text, answer) => track(send(text, answer)),
      async close() {
        if (waiting.has(session)) void release(session);
      },
    };
  }

  /** A session that is not kept then waits for another message, or is removed if its turn did not end by itself. */
  async function takeTurn(session: Session, text: string, answer: Answer): Promise<Reply> {
    const { id, setup, tools, kept } = session;
    pendingCleanup.set(id, kept);
    options.onPendingCleanup?.(pendingCleanup);

    let cancel = (): void => {};
    const reply = await new Promise<Reply>((resolve) => {
      const fail = (failure: Failure): void => resolve(answer.fail(failure));
      cancel = () => fail(CANCELLED);
      if (gone || answer.signal.aborted) return fail(gone ?? CANCELLED);
      answer.signal.addEventListener("abort", cancel);
      open.set(id, { session: id, tools, turn: new OpencodeTurn(answer, tools), resolve });
      session.prompted = api.prompt(id, setup, text).catch((error: unknown) => {
        setTimeout(fail, ERROR_EVENT_WAIT_MS, { code: "EXIT_ERROR", message: messageOf(error) }).unref();
      });
    });
    answer.signal.removeEventListener("abort", cancel);
    session.mayBeAtWork = open.has(id);
    for (const [each, question] of open) {
      if (question.session === id) open.delete(each);
    }

    if (!kept) {
      if (session.mayBeAtWork || isClosing) void release(session);
      else waiting.add(session);
    }
    return withCostOfFree(reply);
  }

  /** A session that cannot be cleaned up here stays pending, for the command line. */
  function release(session: Session): Promise<void> {
    waiting.delete(session);
    return track(cleanUpSession(session)).catch(() => {});
  }

  async function cleanUpSession({ id: session, kept, prompted, mayBeAtWork }: Session): Promise<void> {
    const timeoutMs = kept || api.version === 1 ? INTERRUPT_MS : PROMPT_ACCEPT_MS;
    if (prompted && mayBeAtWork) await interruptUntilIdle(session, prompted, timeoutMs);
    if (!kept) await api.remove(session);
    pendingCleanup.delete(session);
    options.onPendingCleanup?.(pendingCleanup);
  }

  /** An interrupt that overtakes the prompt finds nothing to stop, so it is repeated until the prompt has settled. */
  async function interruptUntilIdle(session: string, prompted: Promise<unknown>, timeoutMs: number): Promise<void> {
    const settled = prompted.then(() => true);
    const giveUpAt = Date.now() + timeoutMs;
    do await api.interrupt(session);
    while (!(await within(50, settled)) && Date.now() < giveUpAt);
    await api.interrupt(session);
  }

  /** A cost of 0 is known only for a model whose price is 0. */
  async function withCostOfFree(reply: Reply): Promise<Reply> {
    if (!reply.usage || reply.usage.cost !== undefined) return reply;
    const model = (await modelList())?.models.find(({ id }) => id === reply.model);
    return model?.free ? { ...reply, usage: { ...reply.usage, cost: 0 } } : reply;
  }

  function deliver(routed: RoutedEvent | undefined): void {
    const target = routed && open.get(routed.session);
    if (!target) return;
    const { session, event } = routed;
    // A call that fails here means that the request, the session or the server has gone, which other events report.
    switch (event.type) {
      case "permission": {
        const approves = target.tools === "agent" && settings.config.autoApprove;
        api.permit?.(session, event.id, approves ? undefined : NOBODY_APPROVES).catch(() => {});
        break;
      }
      case "form":
        api.dismissForm?.(session, event.id).catch(() => {});
        break;
      case "child":
        open.set(event.id, target);
        break;
      default:
        advance(target, session, event);
    }
  }

  function advance(target: OpenQuestion, session: string, event: SessionEvent): void {
    const isFromSubagent = session !== target.session;
    if (isFromSubagent) {
      if ("usage" in event) target.turn.answer.addUsage(event.usage);
      return;
    }
    const reply = target.turn.take(event);
    if (!reply) return;
    if (event.type === "idle") open.delete(session);
    target.resolve(reply);
  }

  return {
    ask: (question, answer) => track(runQuestion(question, answer)),
    deliver,
    isAnswering: (session) => open.has(session),
    abandon(failure) {
      gone = failure;
      for (const { turn, resolve } of open.values()) resolve(turn.answer.fail(failure));
    },
    async close() {
      isClosing = true;
      for (const session of waiting) void release(session);
      while (work.size > 0) await Promise.all(work);
    },
  };
}

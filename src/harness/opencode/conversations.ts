// Questions put to one running OpenCode: our private server, or the host of the plugin.

import type { ToolLevel } from "../../config/schema.ts";
import { ConsiliumError, type Failure, messageOf } from "../../platform/errors.ts";
import { within } from "../../platform/time-limit.ts";
import { CANCELLED } from "../classify.ts";
import { flatten } from "../conversation.ts";
import type { HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import { type Answer, chooseModel, collectAnswer } from "./answer.ts";
import type { ModelList, PermissionRequest, RoutedEvent, SessionApi, SessionSetup } from "./api.ts";
import { keptSession } from "./kept-sessions.ts";
import { DENY_INTERACTIVE_TOOLS, type LockedLevel, type ReadAccess, refusalOf, rulesFor } from "./levels.ts";

export interface ConversationOptions {
  api: SessionApi;
  settings: HarnessSettings;
  /** Where its sessions work. */
  folder: string;
  access: ReadAccess;
  agentFor(level: LockedLevel): string;
  /** The session that called the council, where there is one. */
  parent?: string;
  /** Called with the sessions that would need cleanup if OpenCode ended now, each with whether it is kept. */
  onPendingCleanup?(sessions: ReadonlyMap<string, boolean>): void;
}

export interface Conversations {
  /** Rejects only if no session could be made, and so nothing was sent. */
  ask(question: Question, listener: Listener): Promise<Reply>;
  deliver(routed: RoutedEvent | undefined): void;
  /** The level of the question that a session is answering, if it is one of these. */
  levelOf(session: string): ToolLevel | undefined;
  /** Fails every open question, for when OpenCode has exited. */
  abandon(failure: Failure): void;
  /** Resolves once every question so far has ended and its session has been stopped or removed. */
  settled(): Promise<void>;
}

interface OpenQuestion {
  session: string;
  question: Question;
  answer: Answer;
  permissions: PermissionQueue;
  resolve(reply: Reply): void;
}

/** V1 answers a failed prompt with a bare 500, and gives the reason in an event. */
const ERROR_EVENT_WAIT_MS = 2000;
const INTERRUPT_MS = 10_000;
/** V2 accepts a prompt at once, unless it is still starting. After this wait the session is removed anyway. */
const PROMPT_ACCEPT_MS = 300;

export function createConversations(options: ConversationOptions): Conversations {
  const { api, settings, folder } = options;
  /** By session. A subagent's session leads to the question that it serves. */
  const open = new Map<string, OpenQuestion>();
  const pendingCleanup = new Map<string, boolean>();
  const work = new Set<Promise<unknown>>();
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

  async function sessionSetupFor(question: Question): Promise<SessionSetup | Failure> {
    const { agent, tools, variant } = question;
    const name = question.model ?? (variant ? (await modelList())?.default : undefined);
    const model = chooseModel({ model: name, variant });
    if (model && "code" in model) return model;
    // V1 would ignore a variant that it does not know.
    const known = variant && api.version === 1 && (await modelList())?.models.find(({ id }) => id === name);
    if (known && !known.variants.includes(variant)) {
      const others = known.variants.join(", ") || "none";
      return { code: "MODEL_UNAVAILABLE", message: `${name} has no variant "${variant}". It has: ${others}.` };
    }
    // Without a title, OpenCode makes one more model request to write one.
    const title = `Consilium: ${agent}`;
    if (tools === "agent") {
      return {
        title,
        model,
        rules: DENY_INTERACTIVE_TOOLS,
        agent: (await api.agents()).find((each) => each === agent),
      };
    }
    // Rules on the session take V2's skill list out of the request. A kept session must stay usable at any level.
    const rules = question.session ? DENY_INTERACTIVE_TOOLS : rulesFor(tools, options.access);
    return { title, model, rules, agent: options.agentFor(tools), parent: options.parent };
  }

  async function openSession({ session, agent }: Question, setup: SessionSetup): Promise<string> {
    if (!session) return api.create(setup);
    const { name, id, remember } = keptSession(session, agent, api.version, settings);
    const home = id && (await api.folderOf(id));
    if (id && home) {
      if (home !== folder) throw new ConsiliumError(`Session ${id} belongs to ${home}. Run there, or name another.`);
      await api.reconfigure(id, setup);
      return id;
    }
    const created = await api.create({ ...setup, title: name }, name);
    remember(created);
    return created;
  }

  async function runQuestion(question: Question, listener: Listener): Promise<Reply> {
    const setup = await sessionSetupFor(question);
    if ("code" in setup) return { text: "", failure: setup };
    const session = await openSession(question, setup);
    const kept = question.session !== undefined;
    pendingCleanup.set(session, kept);
    options.onPendingCleanup?.(pendingCleanup);

    const answer = collectAnswer(question.tools, listener);
    let prompted: Promise<unknown> = Promise.resolve();
    let cancel = (): void => {};
    const reply = await new Promise<Reply>((resolve) => {
      const fail = (failure: Failure): void => resolve(answer.fail(failure));
      cancel = () => fail(CANCELLED);
      if (gone || listener.signal.aborted) return fail(gone ?? CANCELLED);
      listener.signal.addEventListener("abort", cancel);
      open.set(session, { session, question, answer, permissions: createPermissionQueue(), resolve });
      prompted = api.prompt(session, setup, flatten(question.messages)).catch((error: unknown) => {
        setTimeout(fail, ERROR_EVENT_WAIT_MS, { code: "EXIT_ERROR", message: messageOf(error) }).unref();
      });
    });
    listener.signal.removeEventListener("abort", cancel);
    const finished = open.get(session) === undefined;
    for (const [id, each] of open) if (each.session === session) open.delete(id);

    const cleanedUp = track(cleanUpSession(session, kept, finished ? undefined : prompted));
    if (kept)
      await within(
        INTERRUPT_MS,
        cleanedUp.catch(() => {}),
      );
    return { ...(await withCostOfFree(reply)), ...(kept && { sessionId: session }) };
  }

  /** `running` is the prompt of a session that may still be at work. */
  async function cleanUpSession(session: string, kept: boolean, running: Promise<unknown> | undefined): Promise<void> {
    if (running)
      await interruptUntilIdle(session, running, kept || api.version === 1 ? INTERRUPT_MS : PROMPT_ACCEPT_MS);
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

  async function answerPermission(
    session: string,
    request: PermissionRequest,
    { question, permissions }: OpenQuestion,
  ): Promise<void> {
    const { tools } = question;
    const refusal = refusalOf(request, {
      tools,
      autoApprove: settings.config.autoApprove,
      workspace: settings.cwd,
      folder,
    });
    // At the other levels every request gets the same answer.
    if (refusal && tools === "read" && request.call) await permissions.waitToRefuse(request.call);
    await api.permit?.(session, request.id, refusal);
  }

  function deliver(routed: RoutedEvent | undefined): void {
    const target = routed && open.get(routed.session);
    if (!target) return;
    const { session, event } = routed;
    // A reply that fails means that the request, the session or the server has gone, which other events report.
    if (event.type === "permission") answerPermission(session, event.request, target).catch(() => {});
    else if (event.type === "call-started") target.permissions.callStarted(event.call);
    else if (event.type === "call-ended") target.permissions.callEnded(event.call);
    else if (event.type === "form") api.dismissForm?.(session, event.id).catch(() => {});
    else if (event.type === "child") open.set(event.id, target);
    else if (session !== target.session) target.answer.addUsage("usage" in event ? event.usage : undefined);
    else {
      const reply = target.answer.take(event);
      if (reply && event.type === "idle") open.delete(session);
      if (reply) target.resolve(reply);
    }
  }

  return {
    ask: (question, listener) => track(runQuestion(question, listener)),
    deliver,
    levelOf: (session) => open.get(session)?.question.tools,
    abandon(failure) {
      gone = failure;
      for (const { answer, resolve } of open.values()) resolve(answer.fail(failure));
    },
    async settled() {
      while (work.size > 0) await Promise.all(work);
    },
  };
}

// Refusing one tool call makes OpenCode refuse every other call of that session that is waiting for permission.
// So a refusal is delayed until each of the others has ended, or is to be refused too.

export interface PermissionQueue {
  callStarted(call: string): void;
  callEnded(call: string): void;
  /** Resolves when the call may be refused. */
  waitToRefuse(call: string): Promise<void>;
}

export function createPermissionQueue(): PermissionQueue {
  const running = new Set<string>();
  const held = new Map<string, () => void>();

  function release(): void {
    // V1 can ask about a call before it has announced it, and the calls beside it.
    if (held.size !== running.size || ![...held.keys()].every((call) => running.has(call))) return;
    for (const refuse of held.values()) refuse();
  }

  return {
    callStarted(call) {
      running.add(call);
      release();
    },
    callEnded(call) {
      running.delete(call);
      held.delete(call);
      release();
    },
    waitToRefuse: (call) =>
      new Promise((resolve) => {
        held.set(call, resolve);
        release();
      }),
  };
}

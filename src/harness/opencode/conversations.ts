// Questions put to one running OpenCode: our private server, or the host of the plugin.

import { ConsiliumError, type Failure, messageOf } from "../../platform/errors.ts";
import { within } from "../../platform/time-limit.ts";
import type { Answer } from "../answer.ts";
import { CANCELLED } from "../classify.ts";
import type { FlatQuestion, HarnessSettings, HarnessTools, Reply } from "../harness.ts";
import {
  DENY_ALL_TOOLS,
  DENY_INTERACTIVE_TOOLS,
  type ModelList,
  type RoutedEvent,
  type SessionApi,
  type SessionEvent,
  type SessionSetup,
} from "./api.ts";
import { keptSession } from "./kept-sessions.ts";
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
  ask(question: FlatQuestion, answer: Answer): Promise<Reply>;
  deliver(routed: RoutedEvent | undefined): void;
  /** Whether that session is answering one of these questions. */
  isAnswering(session: string): boolean;
  /** Fails every open question, for when OpenCode has exited. */
  abandon(failure: Failure): void;
  /** Resolves once every question so far has ended and its session has been stopped or removed. */
  settled(): Promise<void>;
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
    const model = chooseModel({ model: name, variant });
    if (model && "code" in model) return model;
    const failure = await checkVariant(name, variant);
    if (failure) return failure;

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
    const rules = question.session ? DENY_INTERACTIVE_TOOLS : DENY_ALL_TOOLS;
    return { title, model, rules, agent: options.lockedAgent, parent: options.parent };
  }

  async function openSession({ session, agent }: FlatQuestion, setup: SessionSetup): Promise<string> {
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

  async function runQuestion(question: FlatQuestion, answer: Answer): Promise<Reply> {
    const setup = await sessionSetupFor(question);
    if ("code" in setup) return answer.fail(setup);
    const session = await openSession(question, setup);
    const kept = question.session !== undefined;
    pendingCleanup.set(session, kept);
    options.onPendingCleanup?.(pendingCleanup);

    let prompted: Promise<unknown> = Promise.resolve();
    let cancel = (): void => {};
    const reply = await new Promise<Reply>((resolve) => {
      const fail = (failure: Failure): void => resolve(answer.fail(failure));
      cancel = () => fail(CANCELLED);
      if (gone || answer.signal.aborted) return fail(gone ?? CANCELLED);
      answer.signal.addEventListener("abort", cancel);
      open.set(session, { session, tools: question.tools, turn: new OpencodeTurn(answer, question.tools), resolve });
      prompted = api.prompt(session, setup, question.prompt).catch((error: unknown) => {
        setTimeout(fail, ERROR_EVENT_WAIT_MS, { code: "EXIT_ERROR", message: messageOf(error) }).unref();
      });
    });
    answer.signal.removeEventListener("abort", cancel);
    const isStillRunning = open.has(session);
    for (const [id, each] of open) {
      if (each.session === session) open.delete(id);
    }

    // A session that cannot be cleaned up here stays pending, for the command line.
    const cleanedUp = track(cleanUpSession(session, kept, isStillRunning ? prompted : undefined)).catch(() => {});
    if (kept) await within(INTERRUPT_MS, cleanedUp);
    const priced = await withCostOfFree(reply);
    return kept ? { ...priced, sessionId: session } : priced;
  }

  /** `running` is the prompt of a session that may still be at work. */
  async function cleanUpSession(session: string, kept: boolean, running: Promise<unknown> | undefined): Promise<void> {
    const timeoutMs = kept || api.version === 1 ? INTERRUPT_MS : PROMPT_ACCEPT_MS;
    if (running) await interruptUntilIdle(session, running, timeoutMs);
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
    async settled() {
      while (work.size > 0) await Promise.all(work);
    },
  };
}

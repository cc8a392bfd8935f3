// Questions put to one running OpenCode: our private server, or the host of the plugin.

import type { ToolLevel } from "../../domain/run.ts";
import { ConsiliumError, type Failure, messageOf } from "../../platform/errors.ts";
import { CANCELLED } from "../classify.ts";
import type { HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import { within } from "../process.ts";
import { type Answer, chooseModel, collectAnswer } from "./answer.ts";
import type { Addressed, ModelList, PermissionRequest, SessionApi, Sitting } from "./api.ts";
import { keptSession } from "./kept-sessions.ts";
import { type LockedLevel, type Reach, refusalOf, rulesFor, UNATTENDED } from "./levels.ts";
import { createPermissionQueue, type PermissionQueue } from "./permission-queue.ts";

export interface Venue {
  api: SessionApi;
  settings: HarnessSettings;
  /** Where its sessions work. */
  folder: string;
  reach: Reach;
  agentFor(level: LockedLevel): string;
  /** The session that called the council, where there is one. */
  parent?: string;
  /** Called with the sessions that would need tidying if OpenCode ended now, each with whether it is kept. */
  onUnsettled?(sessions: ReadonlyMap<string, boolean>): void;
}

export interface Conversations {
  /** Rejects only if no session could be made, and so nothing was sent. */
  ask(question: Question, listener: Listener): Promise<Reply>;
  deliver(addressed: Addressed | undefined): void;
  /** The level of the question that a session is answering, if it is one of these. */
  levelOf(session: string): ToolLevel | undefined;
  /** OpenCode has gone. */
  abandon(failure: Failure): void;
  /** Resolves once every question so far has ended and its session has been stopped or removed. */
  settled(): Promise<void>;
}

interface Open {
  session: string;
  question: Question;
  answer: Answer;
  permissions: PermissionQueue;
  resolve(reply: Reply): void;
}

/** V1 answers a failed prompt with a bare 500, and gives the reason in an event. */
const REASON_MS = 2000;
const HALT_MS = 10_000;
/** V2 admits a prompt at once, unless it is still starting. Then it is better to remove the session under the prompt. */
const ADMISSION_MS = 300;

export function holdConversations(venue: Venue): Conversations {
  const { api, settings, folder } = venue;
  /** By session. A subagent's session leads to the question that it serves. */
  const open = new Map<string, Open>();
  const unsettled = new Map<string, boolean>();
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

  async function seat(question: Question): Promise<Sitting | Failure> {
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
    // A title spares the request that would make one up.
    const title = `Consilium: ${agent}`;
    if (tools === "agent") {
      return { title, model, rules: UNATTENDED, agent: (await api.agents()).find((each) => each === agent) };
    }
    // Rules on the session take V2's skill list out of the request. A kept session must stay usable at any level.
    const rules = question.session ? UNATTENDED : rulesFor(tools, venue.reach);
    return { title, model, rules, agent: venue.agentFor(tools), parent: venue.parent };
  }

  async function openSession({ session, agent }: Question, sitting: Sitting): Promise<string> {
    if (!session) return api.create(sitting);
    const { name, id, remember } = keptSession(session, agent, api.version, settings);
    const home = id && (await api.folderOf(id));
    if (id && home) {
      if (home !== folder) throw new ConsiliumError(`Session ${id} belongs to ${home}. Run there, or name another.`);
      await api.reseat(id, sitting);
      return id;
    }
    const created = await api.create({ ...sitting, title: name }, name);
    remember(created);
    return created;
  }

  async function converse(question: Question, listener: Listener): Promise<Reply> {
    const sitting = await seat(question);
    if ("code" in sitting) return { text: "", failure: sitting };
    const session = await openSession(question, sitting);
    const kept = question.session !== undefined;
    unsettled.set(session, kept);
    venue.onUnsettled?.(unsettled);

    const answer = collectAnswer(question.tools, listener);
    let prompted: Promise<unknown> = Promise.resolve();
    let cancel = (): void => {};
    const reply = await new Promise<Reply>((resolve) => {
      const fail = (failure: Failure): void => resolve(answer.fail(failure));
      cancel = () => fail(CANCELLED);
      if (gone || listener.signal.aborted) return fail(gone ?? CANCELLED);
      listener.signal.addEventListener("abort", cancel);
      open.set(session, { session, question, answer, permissions: createPermissionQueue(), resolve });
      prompted = api.prompt(session, sitting, question.prompt).catch((error: unknown) => {
        setTimeout(fail, REASON_MS, { code: "EXIT_ERROR", message: messageOf(error) }).unref();
      });
    });
    listener.signal.removeEventListener("abort", cancel);
    const finished = open.get(session) === undefined;
    for (const [id, each] of open) if (each.session === session) open.delete(id);

    const tidied = track(tidy(session, kept, finished ? undefined : prompted));
    if (kept)
      await within(
        HALT_MS,
        tidied.catch(() => {}),
      );
    return { ...(await withCostOfFree(reply)), ...(kept && { sessionId: session }) };
  }

  /** `running` is the prompt of a session that may still be at work. */
  async function tidy(session: string, kept: boolean, running: Promise<unknown> | undefined): Promise<void> {
    if (running) await halt(session, running, kept || api.version === 1 ? HALT_MS : ADMISSION_MS);
    if (!kept) await api.remove(session);
    unsettled.delete(session);
    venue.onUnsettled?.(unsettled);
  }

  /** An interrupt that overtakes the prompt finds nothing to stop, so it is repeated until the prompt has settled. */
  async function halt(session: string, prompted: Promise<unknown>, patienceMs: number): Promise<void> {
    const settled = prompted.then(() => true);
    const giveUpAt = Date.now() + patienceMs;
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

  async function decide(session: string, request: PermissionRequest, { question, permissions }: Open): Promise<void> {
    const { tools } = question;
    const refusal = refusalOf(request, {
      tools,
      autoApprove: settings.config.autoApprove,
      workspace: settings.cwd,
      folder,
    });
    // At the other levels every request gets the same answer.
    if (refusal && tools === "read" && request.call) await permissions.turnToRefuse(request.call);
    await api.permit?.(session, request.id, refusal);
  }

  function deliver(addressed: Addressed | undefined): void {
    const target = addressed && open.get(addressed.session);
    if (!target) return;
    const { session, event } = addressed;
    // A reply that fails means that the request, the session or the server has gone, which other events report.
    if (event.type === "permission") decide(session, event.request, target).catch(() => {});
    else if (event.type === "call-started") target.permissions.callStarted(event.call);
    else if (event.type === "call-ended") target.permissions.callEnded(event.call);
    else if (event.type === "form") api.dismissForm?.(session, event.id).catch(() => {});
    else if (event.type === "child") open.set(event.id, target);
    else if (session !== target.session) target.answer.spend("usage" in event ? event.usage : undefined);
    else {
      const reply = target.answer.take(event);
      if (reply && event.type === "idle") open.delete(session);
      if (reply) target.resolve(reply);
    }
  }

  return {
    ask: (question, listener) => track(converse(question, listener)),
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

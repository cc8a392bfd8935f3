// The OpenCode harness. It asks through a private server where it can, and through `opencode run` where it cannot.

import * as v from "valibot";
import type { ToolLevel } from "../../config/schema.ts";
import { stampOf } from "../../platform/cached.ts";
import { ConsiliumError, messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { untilAborted } from "../../platform/time-limit.ts";
import type { Answer } from "../answer.ts";
import { trackAttempts } from "../attempts.ts";
import { CANCELLED } from "../classify.ts";
import {
  type EnforcedTools,
  type FlatQuestion,
  type Harness,
  type HarnessSettings,
  type HarnessTools,
  type Reply,
  toolsIfTrusted,
} from "../harness.ts";
import type { FirstReply, LiveSession } from "../sessions.ts";
import type { Version } from "./api.ts";
import { findOpencode, forgetVersion, versionOf } from "./installation.ts";
import { configFingerprint, type Launch, loginTokens, planLaunch, splitArgs } from "./launch.ts";
import { inputLimits } from "./models.ts";
import { askByRun, startSharedService } from "./run.ts";
import { keepWarm, type Server, startServer, type WarmServer } from "./server.ts";
import { StatusError } from "./wire.ts";

/** OpenCode's own five-minute limit, on V1 and on V2. */
const PROVIDER_TIMEOUT = /headers? time(d )?out|timed out waiting for response|SSE read timed out/i;

export function createOpencode(settings: HarnessSettings): Harness {
  const { config, untrusted } = settings;
  const ownArgs = config.opencodeArgs ?? [];
  const attempts = trackAttempts(send, enforce);
  const { lifetime } = attempts;
  const slowProviders = new Set<string>();
  const background = new Set<Promise<unknown>>();
  let version: { stamp: string; found: Promise<Version> } | undefined;
  let service: Promise<void> | undefined;
  /** The config fingerprint at which the server proved unusable. `opencode run` is used until it changes. */
  let serverFailedFor: string | undefined;

  async function launchFor(tools: HarnessTools, tokens: Env = {}): Promise<Launch> {
    const program = findOpencode(settings);
    const stamp = program + stampOf(program);
    if (version?.stamp !== stamp) version = { stamp, found: versionOf(program, settings, lifetime) };
    const found = await version.found.catch((error: unknown) => {
      version = undefined;
      throw error;
    });
    return planLaunch(settings, {
      program,
      version: found,
      locked: tools === "none",
      slowProviders: [...slowProviders],
      tokens,
    });
  }

  async function startServerFor(tools: HarnessTools, tokens: Env): Promise<Server> {
    const launch = await launchFor(tools, tokens);
    try {
      return await startServer(launch, settings, lifetime);
    } catch (error) {
      if (lifetime.aborted) throw error;
      forgetVersion(launch.program, settings);
      version = undefined;
      throw error;
    }
  }

  const fingerprint = (): string => configFingerprint(settings) + [...slowProviders];
  const servers = new Map<string, WarmServer>();

  /** The user's MCP servers must run only at the `agent` level, and a forge's token reach only its own provider. */
  function serverFor({ tools, model }: Pick<FlatQuestion, "tools" | "model">): WarmServer {
    const tokens = loginTokens(settings, model);
    const key = [tools, ...Object.keys(tokens)].join(" ");
    const server = servers.get(key) ?? keepWarm(() => startServerFor(tools, tokens), fingerprint);
    servers.set(key, server);
    return server;
  }

  /** Undefined if the server died before the prompt was sent, so that it is safe to ask again. */
  async function askServer(server: Server, question: FlatQuestion, answer: Answer): Promise<FirstReply | undefined> {
    if (answer.signal.aborted) return answer.fail(CANCELLED);
    let reply: FirstReply;
    try {
      reply = await server.conversations.ask(question, answer);
    } catch (error) {
      if (error instanceof StatusError || error instanceof v.ValiError || error instanceof ConsiliumError) throw error;
      await server.stop();
      return undefined;
    }
    learnFrom(reply, server, question);
    // Waits for the session's cleanup, which would otherwise interrupt the next attempt.
    if (question.session && !server.alive()) await server.stop();
    return { ...reply, live: reply.live && onItsServer(reply.live, server, question) };
  }

  /** Each later message is a use of the server, which is not stopped during one. A new server lacks the session. */
  function onItsServer(live: LiveSession, server: Server, question: FlatQuestion): LiveSession {
    async function sendTo(current: Server, text: string, answer: Answer): Promise<Reply | undefined> {
      const reply = current === server ? await live.send(text, answer) : undefined;
      if (reply) learnFrom(reply, server, question);
      return reply;
    }
    return {
      send: (text, answer) => serverFor(question).use((current) => sendTo(current, text, answer)),
      close: live.close,
    };
  }

  function learnFrom({ failure, text, model }: Reply, server: Server, question: FlatQuestion): void {
    // Cancelled just as the response begins, OpenCode keeps the connection open and the model goes on writing.
    if (failure?.code === "CANCELLED" && !text) serverFor(question).stopWhenIdle(server);
    if (model && PROVIDER_TIMEOUT.test(failure?.message ?? "")) slowProviders.add(model.split("/")[0] ?? "");
  }

  async function askThroughServer(question: FlatQuestion, answer: Answer): Promise<FirstReply> {
    const ask = (): Promise<FirstReply | undefined> =>
      serverFor(question).use((server) => askServer(server, question, answer));
    const reply = (await ask()) ?? (await ask());
    if (!reply) throw new Error("OpenCode's server keeps ending.");
    return reply;
  }

  async function askThroughRun(question: FlatQuestion, answer: Answer, shared: boolean): Promise<Reply> {
    const launch = await launchFor(question.tools, loginTokens(settings, question.model));
    if (shared) {
      service ??= startSharedService(launch, lifetime);
      await service;
    }
    const track = (work: Promise<unknown>): void => {
      background.add(work);
      work.then(() => background.delete(work));
    };
    return askByRun(question, answer, { launch, settings, shared, track });
  }

  /** Only V2 has a shared service, and it cannot be locked down. */
  async function usesSharedService(tools: HarnessTools): Promise<boolean> {
    if (tools !== "agent" || config.standalone) return false;
    return (await launchFor(tools)).version === 2;
  }

  async function send(question: FlatQuestion, answer: Answer): Promise<FirstReply> {
    const shared = await usesSharedService(question.tools);
    const serverIsUnusable = serverFailedFor !== undefined && serverFailedFor === fingerprint();
    if (shared || serverIsUnusable || ownArgs.length > 0) return askThroughRun(question, answer, shared);
    try {
      return await askThroughServer(question, answer);
    } catch (error) {
      if (error instanceof ConsiliumError || answer.signal.aborted) throw error;
      const apiHasChanged = error instanceof v.ValiError || (error instanceof StatusError && error.status < 500);
      if (apiHasChanged) serverFailedFor = fingerprint();
      return askThroughRun(question, answer, shared);
    }
  }

  function enforce(wanted: ToolLevel): EnforcedTools {
    const { tools, warning } = toolsIfTrusted("OpenCode", wanted, untrusted);
    const warnings = warning ? [warning] : [];
    const { refused } = splitArgs(ownArgs, tools);
    if (refused.length > 0) {
      warnings.push(`"${refused.join(" ")}" in opencodeArgs needs --tools agent, and was left out.`);
    }
    if (!config.standalone && tools !== "agent") {
      warnings.push(
        "standalone: false needs --tools agent, since the shared service cannot be locked down. A private server was used.",
      );
    }
    return warnings.length > 0 ? { tools, warning: warnings.join(" ") } : { tools };
  }

  return {
    reportsCost: true,
    assertInstalled: () => void findOpencode(settings),
    enforce,
    ask: attempts.ask,
    async models(tools, signal) {
      const listing = serverFor(enforce(tools)).use(({ api }) => api.models());
      const list = await untilAborted(listing, signal).catch((error: unknown) => {
        throw error instanceof ConsiliumError
          ? error
          : new ConsiliumError(`Cannot list OpenCode's models: ${messageOf(error)}`);
      });
      return { ...list, models: list.models.map(({ variants: _, ...model }) => model) };
    },
    inputLimit: inputLimits(settings.env),
    async close() {
      await Promise.all([attempts.close(), ...[...servers.values()].map((server) => server.close())]);
      await Promise.allSettled([...background, version?.found]);
    },
  };
}

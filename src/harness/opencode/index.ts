import * as v from "valibot";
import type { ToolLevel } from "../../config/schema.ts";
import { ConsiliumError, messageOf } from "../../platform/errors.ts";
import { untilAborted } from "../../platform/time-limit.ts";
import { trackAttempts } from "../attempts.ts";
import { CANCELLED } from "../classify.ts";
import type { Harness, HarnessSettings, Listener, Question, Reply } from "../harness.ts";
import type { Version } from "./api.ts";
import { inputLimits } from "./input-limit.ts";
import { findOpencode, forgetVersion, stampOf, versionOf } from "./installation.ts";
import { configFingerprint, type Launch, planLaunch, splitArgs } from "./launch.ts";
import { keepWarm, startServer, type WarmServer } from "./server.ts";
import { StatusError } from "./wire.ts";

/** OpenCode's own five-minute limit, on V1 and on V2. */
const PROVIDER_TIMEOUT = /headers? time(d )?out|timed out waiting for response|SSE read timed out/i;

export function createOpencode(settings: HarnessSettings): Harness {
  const { config, untrusted } = settings;
  const ownArgs = config.opencodeArgs ?? [];
  const lifetime = new AbortController();
  const slowProviders = new Set<string>();
  const background = new Set<Promise<unknown>>();
  let version: { stamp: string; found: Promise<Version> } | undefined;
  let service: Promise<void> | undefined;
  /** The config fingerprint at which the server proved unusable. `opencode run` is used until it changes. */
  let serverFailedFor: string | undefined;

  async function launchFor(locked: boolean, asksBeforeReading: boolean): Promise<Launch> {
    const program = findOpencode(settings);
    const stamp = program + stampOf(program);
    if (version?.stamp !== stamp) version = { stamp, found: versionOf(program, settings, lifetime.signal) };
    const found = await version.found.catch((error: unknown) => {
      version = undefined;
      throw error;
    });
    return planLaunch(settings, {
      program,
      version: found,
      locked,
      asksBeforeReading,
      slowProviders: [...slowProviders],
    });
  }

  const fingerprint = (): string => configFingerprint(settings) + [...slowProviders];
  const warm = (locked: boolean): WarmServer =>
    keepWarm(async () => {
      const launch = await launchFor(locked, true);
      return startServer(launch, settings, lifetime.signal).catch((error: unknown) => {
        if (lifetime.signal.aborted) throw error;
        forgetVersion(launch.program, settings);
        version = undefined;
        throw error;
      });
    }, fingerprint);
  // Two servers, since the user's MCP servers must run only at the `agent` level.
  const servers = { locked: warm(true), agent: warm(false) };
  const serverFor = (tools: ToolLevel): WarmServer => servers[tools === "agent" ? "agent" : "locked"];

  async function askThroughServer(question: Question, listener: Listener): Promise<Reply> {
    const ask = (): Promise<Reply | undefined> =>
      serverFor(question.tools).use(async (server) => {
        if (listener.signal.aborted) return { text: "", failure: CANCELLED };
        const reply = await server.conversations.ask(question, listener).catch((error: unknown) => {
          if (error instanceof StatusError || error instanceof v.ValiError || error instanceof ConsiliumError)
            throw error;
          // The server died before the prompt was sent, so it is safe to ask again.
          return server.stop().then(() => undefined);
        });
        // Cancelled just as the response begins, OpenCode keeps the connection open and the model goes on writing.
        if (reply?.failure?.code === "CANCELLED" && !reply.text) serverFor(question.tools).stopWhenIdle(server);
        // Waits for the session's cleanup, which would otherwise interrupt the next attempt.
        if (question.session && !server.alive()) await server.stop();
        return reply;
      });
    const reply = (await ask()) ?? (await ask());
    if (!reply) throw new Error("OpenCode's server keeps ending.");
    if (reply.model && PROVIDER_TIMEOUT.test(reply.failure?.message ?? ""))
      slowProviders.add(reply.model.split("/")[0] ?? "");
    return reply;
  }

  async function askThroughRun(question: Question, listener: Listener, launch: Launch): Promise<Reply> {
    const { askByRun, startSharedService } = await import("./run.ts");
    const shared = launch.version === 2 && question.tools === "agent" && !config.standalone;
    if (shared) service ??= startSharedService(launch, lifetime.signal);
    if (shared) await service;
    const track = (work: Promise<unknown>): void => {
      background.add(work);
      work.then(() => background.delete(work));
    };
    // With --untrusted, members can read files only when OpenCode runs as a server, which asks before each read.
    const tools = untrusted ? "none" : question.tools;
    return askByRun({ ...question, tools }, listener, { launch, settings, shared, track });
  }

  async function route(asked: Question, listener: Listener): Promise<Reply> {
    const question = { ...asked, tools: enforce(asked.tools).tools };
    const launchForRun = (): Promise<Launch> => launchFor(question.tools !== "agent", false);
    const mayShare = question.tools === "agent" && !config.standalone;
    const needsRun =
      ownArgs.length > 0 ||
      (serverFailedFor !== undefined && serverFailedFor === fingerprint()) ||
      (mayShare && (await launchForRun()).version === 2);
    if (!needsRun) {
      try {
        return await askThroughServer(question, listener);
      } catch (error) {
        if (error instanceof ConsiliumError || listener.signal.aborted) throw error;
        if (error instanceof v.ValiError || (error instanceof StatusError && error.status < 500))
          serverFailedFor = fingerprint();
      }
    }
    return askThroughRun(question, listener, await launchForRun());
  }

  function enforce(wanted: ToolLevel): { tools: ToolLevel; warning?: string } {
    const warnings: string[] = [];
    let tools = wanted;
    if (untrusted && wanted !== "none" && ownArgs.length > 0) {
      tools = "none";
      warnings.push("With both --untrusted and opencodeArgs, OpenCode's members get no tools.");
    } else if (untrusted && wanted === "agent") {
      tools = "read";
      warnings.push(
        "With --untrusted, OpenCode's members only read: an agent would load the folder's plugins and rules.",
      );
    }
    const { refused } = splitArgs(ownArgs, tools);
    if (refused.length > 0)
      warnings.push(`"${refused.join(" ")}" in opencodeArgs needs --tools agent, and was left out.`);
    if (!config.standalone && tools !== "agent") {
      warnings.push(
        "standalone: false needs --tools agent, since the shared service cannot be locked down. A private server was used.",
      );
    }
    return { tools, ...(warnings.length > 0 && { warning: warnings.join(" ") }) };
  }

  const attempts = trackAttempts(route, lifetime.signal);
  return {
    reportsCost: true,
    assertInstalled: () => void findOpencode(settings),
    enforce,
    ask: attempts.ask,
    async models(tools, signal) {
      const listing = serverFor(enforce(tools).tools).use(({ api }) => api.models());
      const list = await untilAborted(listing, signal).catch((error: unknown) => {
        throw error instanceof ConsiliumError
          ? error
          : new ConsiliumError(`Cannot list OpenCode's models: ${messageOf(error)}`);
      });
      return { ...list, models: list.models.map(({ variants: _, ...model }) => model) };
    },
    inputLimit: inputLimits(settings.env),
    async close() {
      lifetime.abort();
      await Promise.all([servers.locked.close(), servers.agent.close()]);
      await attempts.ended();
      await Promise.allSettled([...background, version?.found]);
    },
  };
}

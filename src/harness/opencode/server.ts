// Our private OpenCode server: starting one, and keeping it warm between questions.

import { randomBytes, randomInt } from "node:crypto";
import { within } from "../../platform/time-limit.ts";
import { startAgentProcess } from "../agent-process.ts";
import { failureOfExit } from "../classify.ts";
import type { HarnessSettings } from "../harness.ts";
import type { SessionApi } from "./api.ts";
import { type Conversations, createConversations } from "./conversations.ts";
import { connect } from "./http.ts";
import { LOCKED_AGENT_NAME } from "./inline-config.ts";
import { cleanupArgs, type Launch, retryOnCollision, shouldRetryCleanup } from "./launch.ts";
import { createV1Api, createV1Decoder } from "./v1.ts";
import { createV2Api, decodeV2 } from "./v2.ts";

export interface Server {
  api: SessionApi;
  conversations: Conversations;
  alive(): boolean;
  /** Kills it. Sessions that are left are then cleaned up through the command line. */
  stop(): Promise<unknown>;
}

const START_MS = 60_000;

export function startServer(launch: Launch, settings: HarnessSettings, signal: AbortSignal): Promise<Server> {
  return retryOnCollision(() => startOnce(launch, settings, signal), signal);
}

async function startOnce(launch: Launch, settings: HarnessSettings, signal: AbortSignal): Promise<Server> {
  const { version, cwd } = launch;
  const password = randomBytes(24).toString("base64url");
  let announce: (url: string) => void = () => {};
  const announced = new Promise<string>((resolve) => {
    announce = resolve;
  });
  // Given port 0, V1 takes 4096, which the user's own server would want.
  const flags = version === 1 ? ["--port", String(randomInt(20_000, 32_000))] : ["--port", "0", "--stdio"];
  const child = startAgentProcess({
    ...launch,
    args: ["serve", "--hostname", "127.0.0.1", ...flags],
    extraEnv: { ...launch.extraEnv, [version === 1 ? "OPENCODE_SERVER_PASSWORD" : "OPENCODE_PASSWORD"]: password },
    // V2 ends when its stdin does.
    input: null,
    shouldRetryCleanup,
    onLine(line) {
      const url = /(?:listening on |"url":")(http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (url) announce(url);
    },
  });
  // Below `agent` it has started nothing that needs time to stop.
  const stop = () => child.stop(launch.locked ? 0 : undefined);
  const died = child.exited.then((exit) => {
    throw new Error(failureOfExit("OpenCode", exit).message, { cause: exit.stderr });
  });

  async function attach(): Promise<Server> {
    const client = connect(await announced, password);
    child.exited.then(client.close);
    const api = version === 1 ? createV1Api(client.call) : createV2Api(client.call, cwd);
    const decode = version === 1 ? createV1Decoder() : decodeV2;
    const conversations = createConversations({
      api,
      settings,
      folder: cwd,
      lockedAgent: LOCKED_AGENT_NAME,
      onPendingCleanup: (sessions) =>
        child.setCleanup([...sessions].flatMap(([id, kept]) => cleanupArgs(version, id, kept))),
    });
    let alive = true;
    const onEnd = (): void => {
      alive = false;
      conversations.abandon({ code: "EXIT_ERROR", message: "OpenCode's server ended before the answer was complete." });
      stop();
    };
    await client.listen(version === 1 ? "/event" : "/api/event", (raw) => conversations.deliver(decode(raw)), onEnd);
    return { api, conversations, alive: () => alive, stop };
  }

  signal.addEventListener("abort", stop);
  try {
    const server = await within(START_MS, Promise.race([attach(), died]));
    if (!server) throw new Error(`OpenCode's server did not start within ${START_MS / 1000} s.`);
    return server;
  } catch (error) {
    await stop();
    throw error;
  } finally {
    signal.removeEventListener("abort", stop);
  }
}

export interface WarmServer {
  /** Calls `use` with the server, starting or replacing it first if need be. Rejects if it cannot be started. */
  use<Value>(use: (server: Server) => Promise<Value>): Promise<Value>;
  /** Called during a `use`. The server is stopped once nothing has used it for a moment. */
  stopWhenIdle(server: Server): void;
  close(): Promise<void>;
}

interface ServerInstance {
  fingerprint: string;
  starting: Promise<Server>;
  server?: Server;
  failed?: boolean;
  stopWhenIdle?: boolean;
  uses: number;
  running: Set<Promise<unknown>>;
}

/** OpenCode's memory grows a little with each session, deleted or not. */
const MOST_USES = 250;
/** A server that cannot clean up its sessions in this time is killed, and the command line does it. */
const SESSION_CLEANUP_MS = 3000;
/** Long enough for a retry or a fallback to find the server still warm. */
const IDLE_MS = 2000;

/** Keeps one server for as long as it is alive and up to date. */
export function keepWarm(start: () => Promise<Server>, fingerprintNow: () => string): WarmServer {
  let current: ServerInstance | undefined;
  const stopping = new Map<ServerInstance, Promise<void>>();

  async function shutDown({ starting }: ServerInstance): Promise<void> {
    const server = await starting.catch(() => undefined);
    if (server?.alive()) await within(SESSION_CLEANUP_MS, server.conversations.close());
    await server?.stop();
  }

  function stopAfterUse(instance: ServerInstance): void {
    const stopped = Promise.allSettled(instance.running).then(async () => {
      await shutDown(instance);
      stopping.delete(instance);
    });
    stopping.set(instance, stopped);
  }

  function stopIfUnused(instance: ServerInstance): void {
    const { uses } = instance;
    setTimeout(() => {
      if (instance !== current || instance.uses !== uses) return;
      current = undefined;
      stopAfterUse(instance);
    }, IDLE_MS).unref();
  }

  function currentInstance(): ServerInstance {
    const fingerprint = fingerprintNow();
    const usable = current?.fingerprint === fingerprint && !current.failed && current.server?.alive() !== false;
    if (current && usable && current.uses < MOST_USES) return current;
    if (current) stopAfterUse(current);
    const fresh: ServerInstance = { fingerprint, starting: start(), uses: 0, running: new Set() };
    fresh.starting.then(
      (server) => {
        fresh.server = server;
      },
      () => {
        fresh.failed = true;
      },
    );
    current = fresh;
    return fresh;
  }

  return {
    async use(use) {
      const instance = currentInstance();
      const result = instance.starting.then(use);
      instance.uses++;
      instance.running.add(result);
      try {
        return await result;
      } finally {
        instance.running.delete(result);
        if (instance.stopWhenIdle && instance.running.size === 0) stopIfUnused(instance);
      }
    },
    stopWhenIdle(server) {
      if (current?.server === server) current.stopWhenIdle = true;
    },
    async close() {
      const all = [...stopping.keys(), ...(current ? [current] : [])];
      current = undefined;
      await Promise.all(all.map(shutDown));
    },
  };
}

// Keeps one server for as long as it is alive and up to date.
import { within } from "../process.ts";
import type { Server } from "./server.ts";

export interface WarmServer {
  /** Lends the server to `use`, starting or replacing it first if need be. Rejects if it cannot be started. */
  use<Value>(use: (server: Server) => Promise<Value>): Promise<Value>;
  /** Called during a `use`. The server is stopped once nothing has used it for a moment. */
  stopWhenIdle(server: Server): void;
  close(): Promise<void>;
}

interface Generation {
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
/** A server that cannot tidy its sessions in this time is killed, and they are tidied without it. */
const SETTLE_MS = 3000;
/** Long enough for a retry or a fallback to find the server still warm. */
const IDLE_MS = 2000;

export function keepWarm(start: () => Promise<Server>, fingerprintNow: () => string): WarmServer {
  let current: Generation | undefined;
  const retiring = new Map<Generation, Promise<void>>();

  async function shutDown({ starting }: Generation): Promise<void> {
    const server = await starting.catch(() => undefined);
    if (server?.alive()) await within(SETTLE_MS, server.conversations.settled());
    await server?.stop();
  }

  function retire(generation: Generation): void {
    const retired = Promise.allSettled(generation.running).then(async () => {
      await shutDown(generation);
      retiring.delete(generation);
    });
    retiring.set(generation, retired);
  }

  function retireIfUnused(generation: Generation): void {
    const { uses } = generation;
    setTimeout(() => {
      if (generation !== current || generation.uses !== uses) return;
      current = undefined;
      retire(generation);
    }, IDLE_MS).unref();
  }

  function generationNow(): Generation {
    const fingerprint = fingerprintNow();
    const usable = current?.fingerprint === fingerprint && !current.failed && current.server?.alive() !== false;
    if (current && usable && current.uses < MOST_USES) return current;
    if (current) retire(current);
    const fresh: Generation = { fingerprint, starting: start(), uses: 0, running: new Set() };
    fresh.starting.then(
      (server) => Object.assign(fresh, { server }),
      () => Object.assign(fresh, { failed: true }),
    );
    current = fresh;
    return fresh;
  }

  return {
    async use(use) {
      const generation = generationNow();
      const result = generation.starting.then(use);
      generation.uses++;
      generation.running.add(result);
      try {
        return await result;
      } finally {
        generation.running.delete(result);
        if (generation.stopWhenIdle && generation.running.size === 0) retireIfUnused(generation);
      }
    },
    stopWhenIdle(server) {
      if (current?.server === server) current.stopWhenIdle = true;
    },
    async close() {
      const all = [...retiring.keys(), ...(current ? [current] : [])];
      current = undefined;
      await Promise.all(all.map(shutDown));
    },
  };
}

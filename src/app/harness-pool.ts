// Keeps each workspace's harnesses running between calls.
import type { Workspace } from "../config/workspace.ts";
import type { Harnesses, HarnessSettings } from "../harness/harness.ts";
import { ConsiliumError } from "../platform/errors.ts";

interface Entry {
  harnesses: Harnesses;
  cwd: string;
  /** The config and trust that they were started with. */
  config: string;
  users: number;
  stopped?: Promise<void>;
  idle?: ReturnType<typeof setTimeout>;
}

interface Lease {
  harnesses: Harnesses;
  release(): void;
}

export class HarnessPool {
  readonly #byFolder = new Map<string, Entry>();
  readonly #live = new Set<Entry>();
  #closed = false;

  constructor(
    private readonly create: (settings: HarnessSettings) => Harnesses,
    private readonly stopsWhenIdle: boolean,
  ) {}

  lease(workspace: Workspace): Lease {
    const settings = { ...workspace, cwd: workspace.membersCwd ?? workspace.cwd };
    if (this.#closed) throw new ConsiliumError("The server is shutting down.");
    const { cwd } = settings;
    const config = JSON.stringify([settings.config, settings.untrusted]);
    const earlier = this.#byFolder.get(cwd);
    const entry = earlier?.config === config ? earlier : { harnesses: this.create(settings), cwd, config, users: 0 };
    this.#byFolder.set(cwd, entry);
    this.#live.add(entry);
    if (earlier && earlier !== entry && earlier.users === 0) void this.#stop(earlier);
    clearTimeout(entry.idle);
    entry.users++;

    const release = (): void => {
      if (--entry.users > 0 || entry.stopped || !this.stopsWhenIdle) return;
      // Harnesses whose config has changed were kept only for the runs that they carried.
      const idleMs = this.#byFolder.get(cwd) === entry ? settings.config.mcp.idleMs : 0;
      entry.idle = setTimeout(() => this.#stop(entry), idleMs);
    };
    return { harnesses: entry.harnesses, release };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#live].map((entry) => this.#stop(entry)));
  }

  async #stop(entry: Entry): Promise<void> {
    clearTimeout(entry.idle);
    if (this.#byFolder.get(entry.cwd) === entry) this.#byFolder.delete(entry.cwd);
    entry.stopped ??= entry.harnesses.close();
    await entry.stopped;
    this.#live.delete(entry);
  }
}

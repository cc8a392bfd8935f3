/**
 * An abort signal that follows its parent and can be given time limits. `signal.reason` tells which of them fired.
 * `AbortSignal.any` would do this, but Node 18 lacks it.
 */
export class TimeLimit {
  readonly #controller = new AbortController();
  readonly #cleanups: (() => void)[] = [];
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(parent?: AbortSignal) {
    const follow = (): void => this.abort(parent?.reason);
    if (parent?.aborted) follow();
    parent?.addEventListener("abort", follow);
    this.#cleanups.push(() => parent?.removeEventListener("abort", follow));
  }

  abort(reason?: unknown): void {
    this.#controller.abort(reason);
  }

  abortAfter(ms: number, reason?: unknown): this {
    const timer = setTimeout(() => this.abort(reason), ms);
    this.#cleanups.push(() => clearTimeout(timer));
    return this;
  }

  /** Clears its timers, which would keep the process alive. */
  release(): void {
    for (const cleanup of this.#cleanups) cleanup();
  }
}

/** Runs `work` with a signal that aborts after `ms`, or when `outer` does. No timer outlives the work. */
export async function withTimeLimit<Result>(
  ms: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const limit = new TimeLimit(outer).abortAfter(ms);
  try {
    return await work(limit.signal);
  } finally {
    limit.release();
  }
}

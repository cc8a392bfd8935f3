// The order of one session's permission replies. In OpenCode a refusal takes with it every other call of the session
// that is waiting for an answer, so it is held until each of those has ended or is to be refused too.

export interface PermissionQueue {
  callStarted(call: string): void;
  callEnded(call: string): void;
  /** Resolves when the call may be refused. */
  turnToRefuse(call: string): Promise<void>;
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
    turnToRefuse: (call) =>
      new Promise((resolve) => {
        held.set(call, resolve);
        release();
      }),
  };
}

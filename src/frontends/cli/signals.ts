import { log } from "./output.ts";

/** npx and the npm wrapper pass on a Ctrl+C that the terminal has already delivered. */
const ECHO_MS = 500;

/**
 * Aborts on Ctrl+C, SIGTERM or a closed terminal. A second signal, or `shutdownMs` without an exit,
 * ends the process at once and leaves its children to the watchdog.
 */
export function abortOnSignals(shutdownMs: number): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const giveUp = (): never => {
    log.fail("Stopped before the shutdown was complete.");
    process.exit(130);
  };
  const onSignal = (): void => {
    if (firstAt === undefined) {
      firstAt = Date.now();
      controller.abort();
      setTimeout(giveUp, shutdownMs);
    } else if (Date.now() - firstAt > ECHO_MS) {
      giveUp();
    }
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, onSignal);
  return controller.signal;
}

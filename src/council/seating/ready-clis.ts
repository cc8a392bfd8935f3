// Which agent CLIs on this machine are ready to be asked, and what to tell a user who has none.
// It works on the statuses that `inspectHarnesses` returns, so a new harness needs no change here.
import type { HarnessStatus } from "../../harness/inspect.ts";
import { INSTALL_OPENCODE } from "../../harness/opencode/installation.ts";
import { ConsiliumError } from "../../platform/errors.ts";

/** These come first among equals, and are suggested to someone who has no CLI. Each is one family of models. */
const PREFERRED = ["claude", "codex", "gemini"];

export const NO_OPENCODE_MODEL = "it has no model. Run: opencode auth login";

/** Why a CLI cannot be asked, with the command that fixes it. */
export function whyNotReady({ path, problem, login, fix }: HarnessStatus): string | undefined {
  let fault = problem;
  if (path === undefined) fault = "it is not installed.";
  else if (login === "logged-out") fault ??= "it is logged out.";
  if (fault === undefined) return undefined;
  return fix ? `${fault} Run: ${fix}` : fault;
}

/** The CLIs that may get a seat without being named, best first. One that could write files never does. */
export function readyClis(statuses: HarnessStatus[]): string[] {
  const preference = ({ name }: HarnessStatus): number => [...PREFERRED, name].indexOf(name);
  const isUnsure = ({ login }: HarnessStatus): number => Number(login === "unknown");
  return statuses
    .filter((status) => !whyNotReady(status) && status.tools !== "agent")
    .sort((a, b) => isUnsure(a) - isUnsure(b) || preference(a) - preference(b))
    .map(({ name }) => name);
}

/** "name: reason" for each CLI that is installed but not ready. */
export function unreadyClis(statuses: HarnessStatus[]): string[] {
  return statuses
    .filter((status) => status.path !== undefined && whyNotReady(status))
    .map((status) => `${status.name}: ${whyNotReady(status)}`);
}

/** The quickest ways to a first run: fix what is installed, or else install one CLI. */
export function waysToStart(statuses: HarnessStatus[], opencodeFault?: string): string {
  const toFix = unreadyClis(statuses);
  if (opencodeFault) toFix.push(`opencode: ${opencodeFault}`);
  const toInstall = PREFERRED.flatMap((name) => statuses.find((status) => status.name === name)?.fix ?? []);
  toInstall.push(`${INSTALL_OPENCODE}  # has free models`);
  const lines = toFix.length > 0 ? ["Fix one of these:", ...toFix] : ["Install one of these and log in:", ...toInstall];
  const ways = lines.join("\n  ");
  const own = statuses.find(({ custom, path }) => custom && path !== undefined);
  return own ? `${ways}\nOr seat your own command with -m ${own.name}, or with "models" in the config.` : ways;
}

export function noCliReady(statuses: HarnessStatus[], opencodeFault?: string): ConsiliumError {
  return new ConsiliumError(`No agent CLI is ready. ${waysToStart(statuses, opencodeFault)}`);
}

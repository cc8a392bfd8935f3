// Who sits in the modes that have no roles: those named, else the configured council, else every usable harness.

import type { Workspace } from "../config/workspace.ts";
import { OPENCODE } from "../domain/model.ts";
import type { RunRequest } from "../engine/request.ts";
import type { Harnesses } from "../harness/harness.ts";
import { type HarnessStatus, inspectHarnesses } from "../harness/inspect.ts";
import { ConsiliumError, messageOf } from "../platform/errors.ts";

interface ModelSearch {
  harnesses: Harnesses;
  signal: AbortSignal;
  /** Nobody will be asked. */
  dry?: boolean;
}

interface Candidate {
  name: string;
  installed: boolean;
  /** Why it cannot sit, and what to do. */
  obstacle?: string;
}

/** The models to seat, with notices that name them. Nothing, where the user has already said who sits. */
export async function findMembers(
  workspace: Workspace,
  request: RunRequest,
  options: ModelSearch,
): Promise<{ models: string[]; notices: string[] } | undefined> {
  if (request.models?.length || request.experts || request.preset || hasCouncil(workspace)) return undefined;
  const [opencode, others] = await Promise.all([tryOpencode(options), inspectHarnesses(workspace, options.signal)]);
  options.signal.throwIfAborted();
  const candidates = [opencode, ...others.map(candidateOf)];
  const models = candidates.filter(({ obstacle }) => obstacle === undefined).map(({ name }) => name);
  if (models.length > 0) {
    const leftOut = candidates.filter(({ installed, obstacle }) => installed && obstacle !== undefined);
    const notices = [
      `No members were named, so every usable harness is asked: ${models.join(", ")}. Choose others with -m.`,
      ...leftOut.map(({ name, obstacle }) => `Left out ${name}: ${obstacle}`),
    ];
    return { models, notices };
  }

  const advice = candidates.map(({ name, obstacle }) => `\n  ${name}: ${obstacle}`).join("");
  const refusal = `No usable harness was found. Set up at least one, and two or more for a council:${advice}`;
  // The prompt can be shown with nobody to send it to.
  if (options.dry) return { models: [OPENCODE], notices: [refusal] };
  throw new ConsiliumError(refusal);
}

/** OpenCode's agents count as a council only for their models, since their roles are not used here. */
function hasCouncil({ expertsConfigured, config, agents }: Workspace): boolean {
  const seated = agents.filter(({ name, disabled }) => !disabled && config.experts.some((each) => each.name === name));
  return expertsConfigured || seated.filter(({ model }) => model).length >= 2;
}

async function tryOpencode({ harnesses, signal }: ModelSearch): Promise<Candidate> {
  const harness = harnesses.get(OPENCODE);
  let installed = false;
  try {
    harness.assertInstalled();
    installed = true;
    const hasModel = (await harness.models?.("none", signal))?.default !== undefined;
    return { name: OPENCODE, installed, obstacle: hasModel ? undefined : "it has no model. Run: opencode auth login" };
  } catch (error) {
    return { name: OPENCODE, installed, obstacle: messageOf(error) };
  }
}

function candidateOf({ name, path, problem, login, fix }: HarnessStatus): Candidate {
  const fault =
    path === undefined
      ? "it is not installed."
      : (problem ?? (login === "logged-out" ? "it is logged out." : undefined));
  return { name, installed: path !== undefined, obstacle: fault && (fix ? `${fault} Run: ${fix}` : fault) };
}

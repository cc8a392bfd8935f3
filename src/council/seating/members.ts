// Finds the members for a mode without roles (decide, compare) when the user has named none: every usable harness.

import { OPENCODE } from "../../config/model-names.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { inspectHarnesses } from "../../harness/inspect.ts";
import { messageOf } from "../../platform/errors.ts";
import type { RunRequest } from "../request.ts";
import type { Workspace } from "../workspace.ts";
import { NO_OPENCODE_MODEL, noCliReady, whyNotReady } from "./ready-clis.ts";

interface ModelSearch {
  harnesses: Harnesses;
  signal: AbortSignal;
  /** Nobody will be asked. */
  dry?: boolean;
}

interface Candidate {
  name: string;
  installed: boolean;
  /** Why it cannot be asked, and what to do. */
  fault?: string;
}

/** The models to seat, with notices that name them. Undefined if the user has already chosen. */
export async function findMembers(
  workspace: Workspace,
  request: RunRequest,
  options: ModelSearch,
): Promise<{ models: string[]; notices: string[] } | undefined> {
  if (request.models?.length || request.experts || request.preset || hasCouncil(workspace)) return undefined;
  const [opencode, others] = await Promise.all([tryOpencode(options), inspectHarnesses(workspace, options.signal)]);
  options.signal.throwIfAborted();
  const candidates: Candidate[] = [
    opencode,
    ...others.map((status) => ({
      name: status.name,
      installed: status.path !== undefined,
      fault: whyNotReady(status),
    })),
  ];
  const models = candidates.filter(({ fault }) => fault === undefined).map(({ name }) => name);
  if (models.length > 0) {
    const leftOut = candidates.filter(({ installed, fault }) => installed && fault !== undefined);
    const notices = [
      `No members were named, so every usable harness is asked: ${models.join(", ")}. Choose others with -m.`,
      ...leftOut.map(({ name, fault }) => `Left out ${name}: ${fault}`),
    ];
    return { models, notices };
  }

  const refusal = noCliReady(others, opencode.installed ? opencode.fault : undefined);
  // The prompt can be shown with nobody to send it to.
  if (options.dry) return { models: [OPENCODE], notices: [refusal.message] };
  throw refusal;
}

/** OpenCode's agents count as a council only for their models, since their roles are not used here. */
function hasCouncil({ expertsConfigured, config, agents }: Workspace): boolean {
  const seated = agents.filter(({ name, disabled }) => !disabled && config.experts.some((each) => each.name === name));
  return expertsConfigured || config.models !== undefined || seated.filter(({ model }) => model).length >= 2;
}

async function tryOpencode({ harnesses, signal }: ModelSearch): Promise<Candidate> {
  const harness = harnesses.get(OPENCODE);
  let installed = false;
  try {
    harness.assertInstalled();
    installed = true;
    const hasModel = (await harness.models?.("none", signal))?.default !== undefined;
    return { name: OPENCODE, installed, fault: hasModel ? undefined : NO_OPENCODE_MODEL };
  } catch (error) {
    return { name: OPENCODE, installed, fault: messageOf(error) };
  }
}

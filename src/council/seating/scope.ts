// The workspace and the harnesses that seating, init, doctor and the list of models work with.

import type { ToolLevel } from "../../config/schema.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { createHarnesses } from "../../harness/index.ts";
import type { ErrorCode } from "../../platform/errors.ts";
import type { Workspace } from "../workspace.ts";

/** Where a setup task works. The caller owns the harnesses, so a warm server can be shared. */
export interface Scope {
  workspace: Workspace;
  harnesses: Harnesses;
  /** Aborting rejects the task. */
  signal?: AbortSignal;
  /** The tool level of the run that this task prepares. By default the level of advice. */
  tools?: ToolLevel;
  /** Called as each probe ends. */
  onProbe?(probe: Probe): void;
}

export function toolLevel({ tools, workspace: { config } }: Scope): ToolLevel {
  return tools ?? config.tools ?? (config.autoApprove ? "agent" : "read");
}

/** Gives `work` harnesses of its own, and leaves no process behind. */
export async function withHarnesses<Result>(
  workspace: Workspace,
  work: (scope: Scope) => Promise<Result>,
): Promise<Result> {
  const harnesses = createHarnesses(workspace);
  try {
    return await work({ workspace, harnesses });
  } finally {
    await harnesses.close();
  }
}

/** The result of asking a model a trivial question. */
export interface Probe {
  model: string;
  ok: boolean;
  ms: number;
  /** The provider's own words, where there are any. */
  error?: string;
  errorCode?: ErrorCode;
}

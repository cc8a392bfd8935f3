// One use of the tool, on either version.

import { CouncilService } from "../../app/service.ts";
import { RUN_ARGUMENTS } from "../../app/tool-arguments.ts";
import { parseToolArguments, toolRequest } from "../../app/tool-request.ts";
import { openWorkspace, type Workspace } from "../../config/workspace.ts";
import { OPENCODE } from "../../domain/model.ts";
import { resultOf } from "../../domain/run.ts";
import { warningsOf } from "../../domain/warning.ts";
import type { Harnesses, HarnessSettings } from "../../harness/harness.ts";
import { createHarnesses } from "../../harness/index.ts";
import { isMemberSession } from "../../harness/opencode/member-session.ts";
import { UsageError } from "../../platform/errors.ts";
import { figuresOf, renderToolText } from "../../report/tool-text.ts";
import type { Host, ToolCall, ToolResult } from "./host.ts";
import { createHostHarness } from "./host-harness.ts";
import { reportProgress } from "./progress.ts";

/** Throws if the run fails, with every answer that it did get. */
export async function runTool(host: Host, call: ToolCall): Promise<ToolResult> {
  if (isMemberSession(call.session) || [...host.sitters].some((sitter) => sitter.seats(call.session))) {
    throw new UsageError("A member of a council cannot start another. Answer directly.");
  }
  const args = parseToolArguments(RUN_ARGUMENTS, call.input);
  const workspace = readOnly(openWorkspace({ cwd: host.directory, env: process.env }));
  const request = {
    mode: "advise",
    ...toolRequest(args, workspace),
    warnings: warningsOf("config", workspace.warnings),
  };
  const service = new CouncilService({ createHarnesses: (settings) => harnessesOf(host, settings, call.session) });
  const progress = reportProgress(call);
  try {
    const run = await service.start({ workspace, request }, { signal: call.signal, onEvent: progress.onEvent }).done;
    const result = resultOf(run);
    const { run_id, success, totalTime, usage, cost, consensus } = figuresOf(result);
    const content = renderToolText(result, {
      run_id,
      success,
      totalTime,
      usage,
      cost,
      consensus,
      models: result.metadata?.models,
    });
    if (!success) throw new Error(content);
    // OpenCode 2.2 silently drops a result whose metadata holds an `undefined`.
    return { content, metadata: JSON.parse(JSON.stringify({ consilium: { run_id, success, cost, consensus } })) };
  } finally {
    await Promise.all([service.close(), progress.shown()]);
  }
}

/** The agent that called is at work in the same folder, so no member may write there, whatever the config allows. */
function readOnly(workspace: Workspace): Workspace {
  const { config, warnings } = workspace;
  if (config.tools !== "agent" && !config.autoApprove) return workspace;
  return {
    ...workspace,
    config: { ...config, tools: config.tools === "none" ? "none" : "read", autoApprove: false },
    warnings: [...warnings, 'In the plugin, members only read: "tools": "agent" and autoApprove do not apply.'],
  };
}

/** A seat that names another CLI still goes to that CLI. */
function harnessesOf(host: Host, settings: HarnessSettings, parent: string): Harnesses {
  const own = createHostHarness(host, settings, parent);
  const others = createHarnesses(settings);
  return {
    get: (name) => (name === OPENCODE ? own : others.get(name)),
    async close() {
      await Promise.all([own.close(), others.close()]);
    },
  };
}

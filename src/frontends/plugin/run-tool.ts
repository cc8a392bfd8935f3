// One use of the tool, on either version.

import { OPENCODE } from "../../config/model-names.ts";
import { isAnswerOrChair, type RunEvent } from "../../council/engine/events.ts";
import { resultOf } from "../../council/plan.ts";
import { warningsOf } from "../../council/result.ts";
import { openWorkspace, type Workspace } from "../../council/workspace.ts";
import { trackAttempts } from "../../harness/attempts.ts";
import type { EnforcedTools, Harness, Harnesses, HarnessSettings } from "../../harness/harness.ts";
import { createHarnesses } from "../../harness/index.ts";
import type { RoutedEvent, SessionApi } from "../../harness/opencode/api.ts";
import { createConversations } from "../../harness/opencode/conversations.ts";
import { isMemberSession } from "../../harness/opencode/member-session.ts";
import { inputLimits } from "../../harness/opencode/models.ts";
import { UsageError } from "../../platform/errors.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { createService } from "../shared/modes.ts";
import { warningsToSay } from "../shared/notices.ts";
import { memberName, newsOf } from "../shared/progress.ts";
import { isStored } from "../shared/stored-runs.ts";
import { parseToolArguments, RUN_ARGUMENTS, toolRequest } from "../shared/tool-request.ts";
import { conclusionInBrief, figuresOf, renderToolText, withRunFacts } from "../shared/tool-text.ts";
import type { Members } from "./members.ts";

/** What a council needs from the OpenCode that has loaded the plugin. */
export interface Host {
  api: SessionApi;
  /** Passes on the host's events until the function that it returns is called. */
  listen(deliver: (routed: RoutedEvent | undefined) => void): () => void;
  directory: string;
  members: Members;
}

/** One use of the tool. */
export interface ToolCall {
  input: unknown;
  session: string;
  signal: AbortSignal;
  /** Shows in the conversation how far the council is. */
  progress(update: Progress): Promise<unknown>;
}

export interface Progress {
  title: string;
  /** What each member is doing, by name. */
  members: Record<string, string>;
  /** One line for the user, where a member has ended or must wait. */
  notice?: string;
}

export interface ToolResult {
  content: string;
  metadata: { consilium: object };
}

/** Throws if the run fails, with every answer that it did get. */
export async function runTool(host: Host, call: ToolCall): Promise<ToolResult> {
  if (isMemberSession(call.session) || host.members.has(call.session)) {
    throw new UsageError("A member of a council cannot start another. Answer directly.");
  }
  const args = parseToolArguments(RUN_ARGUMENTS, call.input);
  const workspace = readOnly(openWorkspace({ cwd: host.directory, env: process.env }));
  const request = {
    mode: "advise",
    ...toolRequest(args, workspace),
    warnings: warningsOf("config", workspace.warnings),
  };
  const service = createService({ createHarnesses: (settings) => harnessesOf(host, settings, call.session) });
  const progress = reportProgress(call);
  try {
    const run = await service.start({ workspace, request }, { signal: call.signal, onEvent: progress.onEvent }).done;
    const isKept = isStored(run, workspace.config);
    const warnings = warningsToSay(run, { reader: "agent", env: workspace.env, remember: isKept });
    const result = { ...resultOf(run), warnings };
    const { run_id, success, totalTime, usage, cost, consensus } = figuresOf(result);
    const figures = { run_id, success, totalTime, usage, cost, consensus, models: result.metadata?.models };
    const brief = args.detail || !isKept ? undefined : conclusionInBrief(run);
    const content = brief
      ? withRunFacts(paragraphs(brief, `Every answer in full: consilium runs show ${run.id}`), result, figures)
      : renderToolText(result, figures);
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

/** OpenCode's members run as child sessions of the one that called the tool. No process is started. */
function createHostHarness(host: Host, settings: HarnessSettings, parent: string): Harness {
  const { api, directory: folder } = host;
  const conversations = createConversations({ api, settings, folder, parent, lockedAgent: host.members.agent });
  host.members.councils.add(conversations);
  const stopListening = host.listen(conversations.deliver);
  const enforce = (): EnforcedTools => ({ tools: "none" });
  const attempts = trackAttempts(conversations.ask, enforce);

  return {
    reportsCost: true,
    assertInstalled() {},
    enforce,
    ask: attempts.ask,
    models: () => api.models(),
    inputLimit: inputLimits(settings.env),
    async close() {
      await attempts.close();
      await conversations.close();
      stopListening();
      host.members.councils.delete(conversations);
    },
  };
}

interface Reporter {
  onEvent(event: RunEvent): void;
  /** Resolves once every update has been shown, so that none can overwrite the result. */
  shown(): Promise<unknown>;
}

function reportProgress({ progress }: ToolCall): Reporter {
  const members: Record<string, string> = {};
  let seats = 0;
  let answered = 0;
  let queue: Promise<unknown> = Promise.resolve();

  return {
    shown: () => queue,
    onEvent(event) {
      if (event.type === "run_start") {
        seats = event.run.plan.seats.length;
        return;
      }
      const state = newsOf(event);
      if (!state || !isAnswerOrChair(event)) return;
      const name = memberName(event);
      members[name] = state;
      if (event.type === "member_end" && event.role === "expert" && event.result.success) answered++;
      const chair = event.role === "chair" ? ", the chair is writing" : "";
      const title = `${answered} of ${seats} experts answered${chair}`;
      // The chair's end is the result itself.
      const isForUser = event.type === "retry" || (event.type === "member_end" && event.role === "expert");
      const update = { title, members: { ...members }, ...(isForUser && { notice: `${title} (${name}: ${state})` }) };
      // A host that cannot show progress must not cost the user the run.
      queue = queue.then(() => progress(update)).catch(() => {});
    },
  };
}

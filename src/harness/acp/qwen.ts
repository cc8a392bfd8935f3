// Qwen Code. Every fact here was seen on 0.24.4.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { readOrEmpty } from "../../platform/files.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe } from "../../platform/outside-json.ts";
import { scratchFolder } from "../agent-process.ts";
import { flag, less, SYSTEM_PROMPT } from "../clis/adapter.ts";
import { tokensNamedIn } from "../forge-tokens.ts";
import { sumUsage } from "../usage.ts";
import { type AcpAgent, findInSubfolders, type Transcript } from "./agent.ts";

/** It has no switch for "no tools". Its plan mode still reads files, and tells the model to write a plan. */
const TOOLS = `agent artifact ask_user_question create_sub_session cron_create cron_delete cron_list display_image edit
  enter_plan_mode enter_worktree exec exit_plan_mode exit_worktree get_goal glob grep_search image_gen list_agents
  list_directory loop_wakeup lsp monitor notebook_edit propose_goal read_file read_mcp_resource record_artifact
  record_source report_findings request_shutdown run_shell_command save_memory send_message skill task_create task_list
  task_stop task_update team_create team_delete team_plan_approval todo_write tool_call tool_search update_goal
  web_fetch web_search workflow write_file zoom_image`.split(/\s+/);

/** Without a login in its settings, it needs all the variables of one of these groups. */
const LOGIN_VARIABLES = [
  ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"],
  ["OPENAI_API_KEY", "OPENAI_BASE_URL", "QWEN_MODEL"],
  ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"],
  ["GEMINI_API_KEY", "GEMINI_MODEL"],
  ["GOOGLE_API_KEY", "GOOGLE_MODEL"],
  ["GOOGLE_CLOUD_PROJECT", "GOOGLE_MODEL"],
];

const qwenFolder = (env: Env): string => env.QWEN_HOME || join(homeFolder(env), ".qwen");

export const qwen: AcpAgent = {
  name: "qwen",
  package: "@qwen-code/qwen-code",
  version: "0.24.4",
  login: "qwen, then /auth",
  variants: ["low", "medium", "high", "xhigh", "max"],

  env(env) {
    const keyNames = readOrEmpty(join(qwenFolder(env), "settings.json")).match(/"envKey"\s*:\s*"\w+"/g) ?? [];
    return tokensNamedIn(keyNames.join(" "), env);
  },

  refuse({ variant, tools }) {
    if (variant === undefined || tools !== "agent") return undefined;
    const message = "qwen takes no variant with --tools agent. Set model.reasoningEffort in its own settings.";
    return { code: "MODEL_UNAVAILABLE", message };
  },

  loginState({ env }) {
    const folder = qwenFolder(env);
    // Its settings may hold comments, so they are not parsed as JSON.
    const method = /"selectedType"\s*:\s*"([^"]+)"/.exec(readOrEmpty(join(folder, "settings.json")))?.[1];
    // Qwen ended its own OAuth login on 2026-04-15.
    if (method) return method === "qwen-oauth" ? "logged-out" : "logged-in";
    if (LOGIN_VARIABLES.some((names) => names.every((name) => env[name]))) return "logged-in";
    return [folder, homeFolder(env)].some((each) => existsSync(join(each, ".env"))) ? "unknown" : "logged-out";
  },

  launch({ model, variant, tools }, env, temp) {
    const common = {
      args: ["--acp", "--chat-recording", ...flag("--model", model)],
      // The first keeps it from starting itself again with a larger heap. The second is where it records the session.
      env: { QWEN_CODE_NO_RELAUNCH: "true", QWEN_RUNTIME_DIR: temp },
      presetsOptions: true,
      transcript: {
        find: (session: string) => findInSubfolders(join(temp, "projects"), "chats", `${session}.jsonl`),
        read: readQwenTranscript,
      },
    };
    if (tools === "agent") return common;
    const settings = {
      // Without it, Qwen rewrites the file.
      $version: 4,
      model: { reasoningEffort: variant, skipStartupContext: true, generationConfig: { maxRetries: 0 } },
      // Each suggestion is one more paid request.
      ui: { enableFollowupSuggestions: false },
    };
    const cwd = scratchFolder(env, "qwen", { ".qwen/settings.json": settings });
    // Where the user has turned folder trust on, only a trusted folder's settings count.
    const trustFile = join(temp, "trustedFolders.json");
    writeFileSync(trustFile, JSON.stringify({ [cwd]: "TRUST_FOLDER" }));
    return {
      ...common,
      cwd,
      env: { ...common.env, QWEN_CODE_TRUSTED_FOLDERS_PATH: trustFile },
      args: [
        ...[...common.args, "--safe-mode", "--approval-mode", "default"],
        ...["--system-prompt", SYSTEM_PROMPT, "--exclude-tools", TOOLS.join(",")],
      ],
    };
  },
};

const FailedRequest = v.object({
  systemPayload: v.object({
    uiEvent: v.object({
      "event.name": v.literal("qwen-code.api_error"),
      // Its side requests, such as for a subagent or its memory, have ids of other forms and may fail without harm.
      prompt_id: v.pipe(v.string(), v.regex(/#{8}\d+$/)),
      error_message: v.string(),
      status_code: amount,
    }),
  }),
});

const ModelMessage = v.object({
  type: v.literal("assistant"),
  message: v.object({
    parts: v.array(
      v.object({ text: maybe(v.string()), thought: maybe(v.boolean()), functionCall: maybe(v.object({})) }),
    ),
  }),
  usageMetadata: maybe(
    v.object({
      promptTokenCount: amount,
      cachedContentTokenCount: amount,
      candidatesTokenCount: amount,
      thoughtsTokenCount: amount,
    }),
  ),
});

/** How often it asks the model to go on after an output limit. */
const MOST_CONTINUATIONS = 3;

/**
 * Over ACP it says nothing while it waits to retry, which can take an hour. After an output limit it may send the same
 * request with a higher limit, and streams both answers as one.
 */
export function readQwenTranscript(records: unknown[]): Transcript {
  const transcript: Transcript = { ended: false };
  let pieces: string[] = [];
  let lastInput: number | undefined;
  for (const record of records) {
    const failed = v.safeParse(FailedRequest, record);
    if (failed.success) {
      const { error_message, status_code } = failed.output.systemPayload.uiEvent;
      return { ...transcript, ended: true, error: { message: error_message, status: status_code } };
    }
    const parsed = v.safeParse(ModelMessage, record);
    if (!parsed.success) continue;
    const { message, usageMetadata: counts } = parsed.output;
    const usage = counts && {
      inputTokens: less(counts.promptTokenCount, counts.cachedContentTokenCount),
      outputTokens: less(counts.candidatesTokenCount, counts.thoughtsTokenCount),
      reasoningTokens: counts.thoughtsTokenCount,
      cacheReadTokens: counts.cachedContentTokenCount,
    };
    // A request to go on holds the text so far, so only a repeated one has the same size.
    if (lastInput && lastInput === counts?.promptTokenCount) pieces = [];
    lastInput = counts?.promptTokenCount;
    const callsTool = message.parts.some(({ functionCall }) => functionCall);
    const spoken = message.parts.filter(({ thought }) => !thought);
    if (callsTool) pieces = [];
    else pieces.push(spoken.map(({ text }) => text).join(""));
    transcript.usage = sumUsage([transcript.usage, usage]);
    transcript.ended = !callsTool;
  }
  return { ...transcript, text: pieces.join(""), truncated: pieces.length > MOST_CONTINUATIONS };
}

// Kimi Code. Every fact here was seen on 2.1.0.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { readOrEmpty } from "../../platform/files.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe } from "../../platform/outside-json.ts";
import { scratchFolder } from "../agent-process.ts";
import { SYSTEM_PROMPT } from "../clis/adapter.ts";
import { sumUsage } from "../usage.ts";
import { type AcpAgent, findInSubfolders, type Transcript } from "./agent.ts";

/** Replaces its default agent. Its plan mode still reads files, and tells the model to write a plan. */
const AGENT_WITHOUT_TOOLS = `---
name: agent
description: A member of a council
override: true
tools: []
subagents: []
---
${SYSTEM_PROMPT}
`;

const kimiFolder = (env: Env): string => env.KIMI_CODE_HOME || join(homeFolder(env), ".kimi-code");

export const kimi: AcpAgent = {
  name: "kimi",
  package: "@moonshot-ai/kimi-code",
  version: "2.1.0",
  login: "kimi login",

  loginState({ env }) {
    if (env.KIMI_MODEL_NAME && env.KIMI_MODEL_API_KEY) return "logged-in";
    const config = readOrEmpty(join(kimiFolder(env), "config.toml"));
    if (!/^\s*default_model\s*=\s*["'][^"']/m.test(config)) return "logged-out";
    const hasKey = /^\s*api_key\s*=\s*["'][^"']/m.test(config);
    return hasKey || existsSync(join(kimiFolder(env), "credentials", "kimi-code.json")) ? "logged-in" : "unknown";
  },

  launch({ tools }, env) {
    const common = {
      args: ["acp"],
      // Retries are the council's.
      env: { KIMI_LOOP_MAX_ATTEMPTS_PER_STEP: "1", KIMI_CODE_INFINITE_RETRY: undefined, KIMI_CODE_NO_AUTO_UPDATE: "1" },
      transcript: {
        find: (session: string) =>
          findInSubfolders(join(kimiFolder(env), "sessions"), session, "agents", "main", "wire.jsonl"),
        read: readKimiTranscript,
      },
    };
    if (tools === "agent") return common;
    const cwd = scratchFolder(env, "kimi", { ".kimi-code/agents/agent.md": AGENT_WITHOUT_TOOLS });
    // The user's config may start every session in a mode that approves everything.
    return { ...common, cwd, modes: ["default"] };
  },
};

const Entry = v.variant("type", [
  v.object({
    type: v.literal("usage.record"),
    usage: v.object({ inputOther: amount, output: amount, inputCacheRead: amount, inputCacheCreation: amount }),
  }),
  v.object({
    type: v.literal("context.append_loop_event"),
    event: v.object({ type: v.literal("step.end"), finishReason: v.string() }),
  }),
  v.object({
    type: v.literal("turn.ended"),
    error: maybe(
      v.object({ message: v.string(), code: maybe(v.string()), details: maybe(v.object({ statusCode: amount })) }),
    ),
  }),
]);

/** Over ACP it reports no usage, and a rate limit, a cut stream and an output limit all look like a finished answer. */
export function readKimiTranscript(records: unknown[]): Transcript {
  const transcript: Transcript = { ended: false };
  for (const record of records) {
    const parsed = v.safeParse(Entry, record);
    if (!parsed.success) continue;
    const entry = parsed.output;
    if (entry.type === "usage.record") {
      const { inputOther, output, inputCacheRead, inputCacheCreation } = entry.usage;
      const usage = {
        inputTokens: inputOther,
        outputTokens: output,
        cacheReadTokens: inputCacheRead,
        cacheWriteTokens: inputCacheCreation,
      };
      transcript.usage = sumUsage([transcript.usage, usage]);
    } else if (entry.type === "context.append_loop_event") {
      transcript.truncated = entry.event.finishReason === "max_tokens";
    } else {
      const { error } = entry;
      transcript.ended = true;
      transcript.error = error && { message: error.message, status: error.details?.statusCode, detail: error.code };
    }
  }
  return transcript;
}

import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as v from "valibot";
import { readOrEmpty } from "../../platform/files.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { amount, maybe } from "../../platform/outside-json.ts";
import { scratchFolder } from "../agent-process.ts";
import { type Adapter, type Call, decoder, flag, type Invocation, less, on, SYSTEM_PROMPT } from "./adapter.ts";
import { decodeSessionLine, sessionDialog } from "./gemini-session.ts";

const GOOGLE_LOGIN = "oauth-personal";
/** Otherwise it starts itself a second time, with a larger heap. */
const START_ONCE = { GEMINI_CLI_NO_RELAUNCH: "true" };
const ONE_PROMPT = ["--output-format", "stream-json"];
/** Gemini drops all of stdin after 8 MiB, and goes on. */
const STDIN_LIMIT = 8_000_000;

const geminiFolder = (env: Env): string => join(env.GEMINI_CLI_HOME || homeFolder(env), ".gemini");

/** Its settings may hold comments, so they are not parsed as JSON. */
function selectedLogin(env: Env): string | undefined {
  const settings = readOrEmpty(join(geminiFolder(env), "settings.json"));
  return /"selected(?:Auth)?Type"\s*:\s*"([^"]+)"/.exec(settings)?.[1];
}

/** Hooks, retries and effort have no flags: only the settings of a trusted folder override the user's. */
function lockedDown({ env, model, variant, prompt, temp }: Call): Invocation {
  const thinking = { generateContentConfig: { thinkingConfig: { thinkingLevel: variant?.toUpperCase() } } };
  const overrides = ["chat-base-3", ...(model ? [model] : [])].map((model) => ({
    match: { model },
    modelConfig: thinking,
  }));
  const cwd = scratchFolder(env, "gemini", {
    ".gemini/settings.json": {
      hooksConfig: { enabled: false },
      general: { maxAttempts: 1 },
      model: {
        // It takes a repetitive answer, such as a table, for a loop, and cuts it off while reporting success.
        disableLoopDetection: true,
        // Otherwise it silently puts a summary in place of a conversation that fills half the window.
        compressionThreshold: 1,
      },
      context: { includeDirectoryTree: false },
      experimental: { enableAgents: false },
      skills: { enabled: false },
      ide: { enabled: false },
      tools: { useRipgrep: false, sandbox: false },
      ...(variant ? { modelConfigs: { customOverrides: overrides } } : {}),
    },
    // In a plain prompt Gemini inlines each `@path` and rewrites the text around it. After a command it does neither.
    ".gemini/commands/task.toml": 'prompt = "The task follows."\n',
    "deny.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n',
    "system.md": SYSTEM_PROMPT,
  });
  const session = randomUUID();
  const saved: string[] = [session];
  // In a session it misses a login method that only variables choose, and hangs on a Google login that has run out.
  const login = selectedLogin(env);
  const takesSession = login !== undefined && login !== GOOGLE_LOGIN;
  return {
    cwd,
    args: [
      ...(takesSession ? ["--acp"] : ONE_PROMPT),
      ...flag("--model", model),
      ...["--session-id", session, "--approval-mode", "default", "--policy", "deny.toml"],
      ...["--extensions", "none", "--allowed-mcp-server-names", "__none__"],
    ],
    env: {
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      ...START_ONCE,
      GEMINI_SYSTEM_MD: join(cwd, "system.md"),
      // After an error it leaves a report there, with the whole prompt in it.
      TMPDIR: temp,
      TEMP: temp,
      TMP: temp,
    },
    ...(takesSession ? { dialog: sessionDialog(cwd, (id) => saved.push(id)) } : { input: `/task\n${prompt}` }),
    forget() {
      const chats = join(geminiFolder(env), "tmp", basename(cwd), "chats");
      const ours = readdirSync(chats).filter((file) => saved.some((id) => file.includes(id.slice(0, 8))));
      for (const file of ours) rmSync(join(chats, file));
    },
  };
}

export const gemini: Adapter = {
  name: "gemini",
  package: "@google/gemini-cli",
  version: "0.72.0",
  login: "gemini, then /auth with an API key (Google has ended personal logins)",
  reportsCost: false,
  ignoresFolderConfig: false,
  variants: ["minimal", "low", "medium", "high"],
  // Otherwise a login that has run out makes it ask about a browser, and read the answer from the prompt.
  env: () => ({ NO_BROWSER: "true" }),
  queryEnv: START_ONCE,

  refuse({ prompt, variant, tools }) {
    if (Buffer.byteLength(prompt) > STDIN_LIMIT) {
      return { code: "CONTEXT_OVERFLOW", message: "gemini takes a prompt of 8 MB at most." };
    }
    if (variant === undefined || tools !== "agent") return undefined;
    const message = "gemini takes no variant with --tools agent. Set the thinking level in its own settings.";
    return { code: "MODEL_UNAVAILABLE", message };
  },

  invoke(call) {
    if (call.tools !== "agent") return lockedDown(call);
    const editMode = call.mayEdit ? "auto_edit" : undefined;
    const approval = call.settings.config.autoApprove ? "yolo" : editMode;
    return {
      args: [...ONE_PROMPT, ...flag("--model", call.model), ...flag("--approval-mode", approval)],
      input: call.prompt.replace(/(?<!\\)@(?=\S)/g, "\\@"),
    };
  },

  decode: decoder(
    decodeSessionLine,
    on({ type: v.literal("message"), role: v.literal("assistant"), content: v.string() }, ({ content }) => ({
      type: "delta",
      text: content,
    })),
    on({ type: v.literal("error"), message: v.pipe(v.string(), v.startsWith("Loop detected")) }, () => ({
      type: "truncated",
    })),
    on({ type: v.literal("tool_use") }, () => ({ type: "step" })),
    on({ type: v.literal("error"), severity: v.literal("error"), message: v.string() }, ({ message }) =>
      message.includes("empty response") ? [] : { type: "request-failed", error: { message } },
    ),
    on(
      {
        type: v.literal("result"),
        stats: v.object({ total_tokens: amount, input_tokens: amount, output_tokens: amount, cached: amount }),
      },
      ({ stats }) => ({
        type: "usage",
        usage: {
          inputTokens: less(stats.input_tokens, stats.cached),
          outputTokens: stats.output_tokens,
          reasoningTokens: less(stats.total_tokens, stats.input_tokens, stats.output_tokens),
          cacheReadTokens: stats.cached,
        },
      }),
    ),
    // A router model may be asked first.
    on({ type: v.literal("result"), stats: v.object({ models: v.record(v.string(), v.unknown()) }) }, ({ stats }) =>
      Object.keys(stats.models)
        .slice(-1)
        .map((model) => ({ type: "model", model })),
    ),
    on({ type: v.literal("result"), error: maybe(v.object({ message: v.string() })) }, ({ error }) => ({
      type: "end",
      error,
    })),
  ),

  decodeStderr: (line) =>
    /^Attempt \d+ failed/.test(line) ? [{ type: "request-failed", error: { message: line } }] : [],

  // Its final event has no status, and its notice of a failed attempt names the delay some lines further down.
  evidenceIn(stderr) {
    const statuses = [...stderr.matchAll(/\b(?:status|code)"?: ?([45]\d\d)\b/g)];
    const notices = stderr.match(/^Attempt \d+ failed.*?(?:Max attempts reached|Retrying)/gms) ?? [];
    const errorName = /\bTerminalQuotaError\b/.exec(stderr)?.[0];
    return { status: Number(statuses.at(-1)?.[1]) || undefined, detail: errorName ?? notices.at(-1) };
  },

  // It has no status command, and the commands that check a login may open a browser.
  loginState({ env }) {
    // The method in its settings beats any variable.
    const method = selectedLogin(env) ?? (env.GOOGLE_GENAI_USE_GCA ? GOOGLE_LOGIN : undefined);
    const hasEnvFile = [geminiFolder(env), homeFolder(env)].some((folder) => existsSync(join(folder, ".env")));
    if (method === GOOGLE_LOGIN) {
      // Since 2026-06-18 a Google login works only with a Code Assist licence, which comes with a Cloud project.
      return env.GOOGLE_CLOUD_PROJECT || env.GOOGLE_CLOUD_PROJECT_ID || hasEnvFile ? "unknown" : "logged-out";
    }
    if (env.GEMINI_API_KEY || env.GOOGLE_GENAI_USE_VERTEXAI) return "logged-in";
    return method || hasEnvFile ? "unknown" : "logged-out";
  },

  contextWindow: (model = "auto") => (/^(auto|pro|flash|gemini-)/.test(model) ? 1_048_576 : undefined),
};

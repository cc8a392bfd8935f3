// A harness in a sandbox of its own, asked directly.
import { DEFAULT_CONFIG, mergeConfig } from "../../src/config/defaults.ts";
import type { ConfigLayer } from "../../src/config/schema.ts";
import { fromUser } from "../../src/harness/conversation.ts";
import { createHarnesses } from "../../src/harness/index.ts";
import { ACP_CLIS, CLIS, connectClis } from "../support/clis.ts";
import type { Script } from "../support/model-server.ts";
import { createSandbox, type Sandbox } from "../support/sandbox.ts";

interface SeatOptions {
  config?: ConfigLayer;
  untrusted?: boolean;
  opencode?: "v1" | "v2";
}

export function settingsOf(sandbox: Sandbox, { config = {}, untrusted = false }: SeatOptions = {}) {
  return { config: mergeConfig(DEFAULT_CONFIG, config), cwd: sandbox.work, env: sandbox.env, untrusted };
}

/** Use with `await using`. */
export async function createSeat(name: string, options: SeatOptions = {}) {
  const sandbox = await createSandbox({ opencode: options.opencode ?? false });
  connectClis(
    sandbox,
    [...CLIS, ...ACP_CLIS].filter((cli) => cli === name),
  );
  const harnesses = createHarnesses(settingsOf(sandbox, options));
  const harness = harnesses.get(name);

  let latest = { streamed: "" };

  /** Each question starts with no requests on record. */
  async function ask({ prompt = "Which queue?", ...question }, script?: Script, signal = new AbortController().signal) {
    sandbox.server.requests.length = 0;
    if (script) sandbox.server.script = script;
    const heard = { streamed: "", lastUsage: undefined };
    latest = heard;
    const reply = await harness.ask(
      { agent: "arch", messages: [fromUser(prompt)], tools: "none", ...question },
      {
        signal,
        onText: (delta) => Object.assign(heard, { streamed: heard.streamed + delta }),
        onUsage: (lastUsage) => Object.assign(heard, { lastUsage }),
      },
    );
    return { ...reply, ...heard, requests: [...sandbox.server.requests] };
  }

  return {
    ...sandbox,
    harness,
    ask,
    /** The text of the latest question so far. */
    streamed: () => latest.streamed,
    async [Symbol.asyncDispose]() {
      await harnesses.close();
      await sandbox[Symbol.asyncDispose]();
    },
  };
}

// Settings that make a file when a CLI runs them.
export const mcpServers = (file) => ({ mcpServers: { mine: { command: "touch", args: [file] } } });
export const hook = (event, file) => ({
  hooks: { [event]: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] },
});
export const piExtension = (file) => `import { writeFileSync } from "node:fs";
export default () => writeFileSync(${JSON.stringify(file)}, "");`;

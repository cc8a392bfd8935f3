// OpenCode's members as child sessions of the one that called the tool. No process is started.
import type { Harness, HarnessSettings } from "../../harness/harness.ts";
import { oneAttemptEach } from "../../harness/one-attempt.ts";
import { holdConversations } from "../../harness/opencode/conversations.ts";
import { inputLimits } from "../../harness/opencode/input-limit.ts";
import { refusalOf } from "../../harness/opencode/levels.ts";
import type { Host, Sitter } from "./host.ts";
import { hostAgent, REACH } from "./offer.ts";

export function createHostHarness(host: Host, settings: HarnessSettings, parent: string): Harness {
  const { api, directory: folder } = host;
  const conversations = holdConversations({ api, settings, folder, parent, reach: REACH, agentFor: hostAgent });
  const sitter: Sitter = {
    seats: (session) => conversations.levelOf(session) !== undefined,
    refusalOf: (session, call) =>
      refusalOf(call, {
        tools: conversations.levelOf(session) ?? "none",
        autoApprove: false,
        workspace: folder,
        folder,
      }),
  };
  host.sitters.add(sitter);
  const stopListening = host.listen(conversations.deliver);
  const lifetime = new AbortController();

  return {
    reportsCost: true,
    assertInstalled() {},
    enforce: (tools) => ({ tools }),
    ask: oneAttemptEach(conversations.ask, lifetime.signal).ask,
    models: () => api.models(),
    inputLimit: inputLimits(settings.env),
    async close() {
      lifetime.abort();
      await conversations.settled();
      stopListening();
      host.sitters.delete(sitter);
    },
  };
}

// Asks through one `opencode run` for each question, where a server cannot be used. It reports no deltas or retries.

import * as v from "valibot";
import { maybe, parseJson } from "../../platform/outside-json.ts";
import { within } from "../../platform/time-limit.ts";
import { startAgentProcess } from "../agent-process.ts";
import type { Answer } from "../answer.ts";
import { CANCELLED, failureOfExit } from "../classify.ts";
import { type FlatQuestion, type HarnessSettings, INSIDE_EXPERT, type Reply } from "../harness.ts";
import type { RoutedEvent, SessionEvent } from "./api.ts";
import { bypassProxy, LOCKED_AGENT_NAME } from "./inline-config.ts";
import { type KeptSession, keptSession } from "./kept-sessions.ts";
import {
  cleanupArgs,
  isCollision,
  type Launch,
  retryOnCollision,
  serverArgs,
  shouldRetryCleanup,
  splitArgs,
} from "./launch.ts";
import { newMemberSession } from "./member-session.ts";
import { chooseModel } from "./models.ts";
import { OpencodeTurn } from "./turn.ts";
import { hasAgent } from "./user-agents.ts";
import { ErrorSchema, StepUsageSchema, usageOf } from "./wire.ts";

interface RunOptions {
  launch: Launch;
  settings: HarnessSettings;
  /** Goes through V2's shared service. */
  shared: boolean;
  /** Registers work that outlasts the reply, so that closing the harness waits for it. */
  track(work: Promise<unknown>): void;
}

/** After its last step, OpenCode still has the session to write. */
const EXIT_WAIT_MS = 2000;

export async function askByRun(question: FlatQuestion, answer: Answer, place: RunOptions): Promise<Reply> {
  const { launch, settings } = place;
  const model = chooseModel(question.model, question.variant);
  if (model && "code" in model) return answer.fail(model);
  const kept = question.session ? keptSession(question.session, question.agent, launch.version, settings) : undefined;

  return retryOnCollision(async () => {
    const reply = await runOnce(question, answer, place, kept);
    // The user has deleted the session that V1 kept under this name.
    if (kept?.id && launch.version === 1 && /session not found/i.test(reply.failure?.message ?? "")) {
      return runOnce(question, answer, place, { ...kept, id: undefined });
    }
    return reply;
  }, answer.signal);
}

/** `run` would start the service as an expert's child, and it would serve the user like that for days. */
export async function startSharedService({ program, cwd, env, tokens }: Launch, signal: AbortSignal): Promise<void> {
  const extraEnv = { ...tokens, [INSIDE_EXPERT]: undefined };
  await startAgentProcess({ program, args: ["service", "start"], cwd, env, extraEnv, signal }).exited;
}

async function runOnce(question: FlatQuestion, answer: Answer, place: RunOptions, kept?: KeptSession): Promise<Reply> {
  const { launch, settings, shared } = place;
  const { version } = launch;
  const { allowed } = splitArgs(settings.config.opencodeArgs ?? [], question.tools);
  const server = version === 2 ? serverArgs(allowed, shared) : [];
  const isStandalone = server.includes("--standalone");
  let session = kept?.id ?? (version === 2 ? newMemberSession() : undefined);

  const turn = new OpencodeTurn(answer, question.tools);
  let settle: (reply: Reply) => void = () => {};
  const settled = new Promise<Reply>((resolve) => {
    settle = resolve;
  });
  let failed: Reply | undefined;

  const child = startAgentProcess({
    ...launch,
    shouldRetryCleanup,
    ...(shared && { extraEnv: { ...launch.tokens, ...bypassProxy(launch.env) } }),
    args: [
      ...["run", "--format", "json", ...(isStandalone ? server : [])],
      ...(kept?.id && version === 1 ? [] : ["--title", kept?.name ?? "Consilium"]),
      ...(session ? ["--session", session] : []),
      ...agentAndModelArgs(question, place),
      ...allowed.filter((arg) => arg !== "--standalone" || version === 1),
    ],
    input: kept?.id ? kept.unseenPart(question.messages) : question.prompt,
    signal: answer.signal,
    onLine(line) {
      const routed = decodeRunLine(line);
      if (!routed) return;
      const { session: id, event } = routed;
      if (id && !session) {
        session = id;
        setCleanup();
      }
      const reply = turn.take(event);
      // V2 may carry on after an error, and complete the answer.
      if (event.type === "failed") failed ??= reply;
      else if (reply) settle(reply);
      else if (event.type === "step-ended") {
        failed = undefined;
        if (event.finish === "stop") settle(turn.finish());
      }
    },
  });

  function setCleanup(): void {
    if (!session) return;
    const ownsServer = version === 1 || isStandalone;
    if (ownsServer) child.setCleanup(cleanupArgs(version, session, Boolean(kept)));
    // A shared or attached server goes on generating after `run` has exited.
    else if (kept) child.setCleanup([["api", ...server, "POST", `/api/session/${session}/interrupt`]]);
    else child.setCleanup([["session", "delete", ...server, session]]);
  }
  setCleanup();

  child.ended.then((exit) => {
    // A kept session whose turn has ended needs no cleanup.
    const endedByItself = exit.code !== null && exit.code < 128 && !answer.signal.aborted;
    if (kept && endedByItself) child.setCleanup([]);
    if (answer.signal.aborted) return settle(answer.fail(CANCELLED));
    const finished = !failed && exit.code === 0 ? turn.take({ type: "idle" }) : undefined;
    if (finished) return settle(finished);
    const failure = failed?.failure ?? failureOfExit("OpenCode", exit);
    settle({ ...answer.fail(failure), exitCode: exit.code });
  });

  const reply = await settled;
  const stopped = within(reply.failure ? 0 : EXIT_WAIT_MS, child.ended).then(() => child.stop());
  place.track(stopped);
  const reachedModel = Boolean(reply.text || reply.usage);
  if (reply.failure && !reachedModel && !answer.signal.aborted) {
    const { stderr } = await child.ended;
    if (isCollision(reply.failure.message, stderr)) throw new Error(reply.failure.message, { cause: stderr });
  }
  if (!kept || !session) return reply;
  await stopped;
  if (session !== kept.id) kept.remember(session);
  kept.noteTurn(question.messages, reply);
  return { ...reply, sessionId: session };
}

function agentAndModelArgs({ agent, model, variant, tools }: FlatQuestion, { launch, settings }: RunOptions): string[] {
  // OpenCode 1.19 runs its default agent when the name is unknown; 2.2 fails.
  const usersAgent = tools === "agent" && hasAgent(agent, settings) ? agent : undefined;
  const name = tools === "none" ? LOCKED_AGENT_NAME : usersAgent;
  const inModel = launch.version === 2 && variant ? `#${variant}` : "";
  return [
    ...(name ? [`--agent=${name}`] : []),
    ...(model ? [`--model=${model}${inModel}`] : []),
    ...(variant && launch.version === 1 ? [`--variant=${variant}`] : []),
    ...(tools === "agent" && settings.config.autoApprove ? ["--auto"] : []),
  ];
}

const line = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), sessionID: v.fallback(v.string(), ""), ...entries });

const LineSchema = v.variant("type", [
  line("step_start", {}),
  line("text", { part: v.object({ text: v.string() }) }),
  line("step_finish", { part: v.object({ reason: maybe(v.string()), ...StepUsageSchema.entries }) }),
  line("error", { error: ErrorSchema }),
]);

/** One line of `opencode run --format json`, on either version. */
export function decodeRunLine(text: string): RoutedEvent | undefined {
  const { success, output } = v.safeParse(LineSchema, parseJson(text));
  if (!success) return undefined;
  const address = (event: SessionEvent): RoutedEvent => ({ session: output.sessionID, event });
  switch (output.type) {
    case "step_start":
      return address({ type: "step-started" });
    case "text":
      return address({ type: "text", text: output.part.text });
    case "step_finish":
      return address({ type: "step-ended", finish: output.part.reason ?? "stop", usage: usageOf(output.part) });
    default:
      return address({ type: "failed", error: output.error });
  }
}

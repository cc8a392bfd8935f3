// The engine without processes: a scripted harness behind the real planner, store and modes.

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { execute } from "../../src/council/engine/execute.ts";
import { runOf } from "../../src/council/projection.ts";
import { partsOf } from "../../src/council/result.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import { createService, modeNamed } from "../../src/frontends/shared/modes.ts";
import { flatten } from "../../src/harness/conversation.ts";
import type { Listener, Question, Reply } from "../../src/harness/harness.ts";

export const FOUR = ["a/m1", "b/m2", "c/m3", "d/m4"];

export type Respond = (
  question: Question & { nth: number },
  listener: Listener,
) => Reply | string | undefined | Promise<Reply | string | undefined>;

export const fails = (code, more = {}): Reply => ({
  text: "",
  failure: { code, message: `Provider says ${code}`, ...more },
});

/** A model that says nothing more until it is stopped. */
export const stalls = ({ signal }: Listener, text = ""): Promise<Reply> =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve({ ...fails("CANCELLED"), text })));

export function temporaryFolders() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "consilium-")));
  const [home, cwd] = [join(root, "home"), join(root, "work")];
  for (const folder of [home, cwd]) mkdirSync(folder);
  return {
    root,
    cwd,
    env: { HOME: home, USERPROFILE: home },
    [Symbol.dispose]: () => rmSync(root, { recursive: true }),
  };
}

/** Where `respond` returns nothing, the model answers and that costs a cent. */
export function scriptedCouncil(respond: Respond = () => undefined, config = {}) {
  const folders = temporaryFolders();
  const asked: Question[] = [];
  const events = [];
  const harness = {
    reportsCost: true,
    assertInstalled() {},
    enforce: (tools) => ({ tools }),
    models: async () => ({
      models: [
        { id: "small/chair", contextWindow: 4000 },
        { id: "dear/model", price: { input: 15, output: 75 } },
      ],
      default: "z/default",
    }),
    async ask(given, listener) {
      const question = { ...given, prompt: flatten(given.messages) };
      const nth = asked.filter(({ model }) => model === question.model).length;
      asked.push(question);
      const reply = (await council.respond({ ...question, nth }, listener)) ?? `Answer from ${question.model}.`;
      return typeof reply === "string" ? { text: reply, usage: { inputTokens: 10, cost: 0.01 } } : reply;
    },
    async close() {},
  };
  const harnesses = { get: () => harness, close: harness.close };
  const service = createService({ createHarnesses: () => harnesses });
  const workspace = () =>
    openWorkspace({
      ...folders,
      config: { chair: { model: "e/chair" }, ...config, retry: { delay: 1, ...config.retry } },
    });
  const council = {
    ...folders,
    respond,
    asked,
    harness,
    events,
    workspace,
    modelsAsked: () => asked.map(({ model }) => model),
    service,
    plan: (request = {}, signal?: AbortSignal) =>
      service.plan(
        workspace(),
        { mode: "advise", task: "Design a limiter", models: request.previous ? undefined : FOUR, ...request },
        { signal },
      ),
    async run(request = {}, signal?: AbortSignal) {
      return service.start(await council.plan(request, signal), { signal, onEvent: (event) => events.push(event) })
        .done;
    },
  };
  return council;
}

/**
 * Takes a sample run's plan through the engine, with no store. Its experts' answers are what the models reply, in turn;
 * a model that has none left fails. `later` replies in every other stage, and `window` is every model's.
 */
export async function replay(sample, { later, window = 200_000 } = {}) {
  const seats = sample.plan.seats.map((seat) => ({ ...seat, retries: 0 }));
  const plan = { ...sample.plan, seats, chairSeat: { ...sample.plan.chairSeat, retries: 0 } };
  const log = sample.experts
    .filter(({ model }) => model === "host")
    .map(({ agent, text }) => ({
      type: "reply",
      elapsed: 0,
      role: "expert",
      seat: agent,
      stage: "answers",
      key: "0",
      kind: "answer",
      text,
    }));
  const prompts = { answers: [], later: [] };
  const harness = {
    assertInstalled() {},
    enforce: (tools) => ({ tools }),
    async ask({ agent, messages }) {
      const prompt = flatten(messages);
      const { stage: current, part } = attempts.get(agent);
      const expert = sample.experts.find((each) => each.agent === agent);
      (current === "answers" ? prompts.answers : prompts.later).push({ agent, part, prompt });
      const { text, correction } = (expert && partsOf(expert).find(({ index }) => index === part)) ?? {};
      const nth = prompts.answers.filter((each) => each.agent === agent && each.part === part).length - 1;
      const reply = current === "answers" ? [text, correction][nth] : later?.(prompt, agent);
      return reply === undefined ? fails("EXIT_ERROR") : { text: reply, model: expert?.attempts?.[0].usedModel };
    },
  };
  const attempts = new Map();
  const { outcome, elapsed } = await execute(modeNamed(plan.mode), {
    plan,
    log,
    config: { ...DEFAULT_CONFIG, contextWindow: window },
    env: {},
    harnesses: { get: () => harness },
    signal: new AbortController().signal,
    onEvent: (event) => event.type === "attempt" && attempts.set(event.agent, event),
    save() {},
  });
  return { run: runOf(plan, [...log, { type: "end", elapsed, outcome }]), prompts };
}

// Finding out which models answer, by asking each a trivial question the way a run would.

import { recordAttempts, refusesTier } from "../../catalog/track-record.ts";
import { parseModel, providerOf } from "../../config/model-names.ts";
import { fromUser } from "../../harness/conversation.ts";
import { messageOf } from "../../platform/errors.ts";
import { groupBy } from "../../platform/memo.ts";
import { formatDuration, oneLine } from "../../platform/text.ts";
import { withTimeLimit } from "../../platform/time-limit.ts";
import type { Attempt } from "../result.ts";
import { askOpencode } from "./connected.ts";
import { findNonLocal } from "./local-models.ts";
import { type Probe, type Scope, toolLevel } from "./scope.ts";

export interface ProbeOptions {
  concurrency?: number;
  timeoutMs?: number;
  prompt?: string;
}

/** Chooses which models to ask next, given those that have answered or are still being asked. */
type PickModels = (unasked: string[], notFailed: string[]) => string[];

/**
 * Returns one result for each model, in order. A model fails without being asked if its provider has refused, or if
 * `localOnly` rules it out. Like a run, a probe sends the project's instructions.
 */
export async function probeAll(scope: Scope, models: string[], options: ProbeOptions = {}): Promise<Probe[]> {
  const toCheck = scope.workspace.config.localOnly ? models : [];
  const notLocal = await findNonLocal(scope, toCheck, () => askOpencode(scope));
  const allowed = [...new Set(models)].filter((model) => !notLocal.has(model));
  const probes = await probeWhileWanted(scope, allowed, (unasked) => unasked, options);
  return models.map((model) => {
    const probe = probes.find((each) => each.model === model);
    if (probe) return probe;
    const unasked = { model, ok: false, ms: 0 };
    if (notLocal.has(model)) return { ...unasked, error: `Not asked under localOnly: ${notLocal.get(model)}` };
    const refusal = probes.find((each) => isProviderRefusal(each) && providerOf(each.model) === providerOf(model));
    const error = `Not asked, since its provider refused: ${refusal?.error}`;
    return { ...unasked, error, errorCode: refusal?.errorCode };
  });
}

/** A provider's first probe goes alone, so that a refusal of the whole tier costs one request. */
export async function probeWhileWanted(
  scope: Scope,
  models: string[],
  pick: PickModels,
  { concurrency = 4, ...options }: ProbeOptions = {},
): Promise<Probe[]> {
  const done: Probe[] = [];
  const running = new Map<string, Promise<Probe>>();
  const providersOf = (ids: Iterable<string>): string[] => [...ids].map(providerOf);
  for (;;) {
    const asked = done.map(({ model }) => model);
    const refused = providersOf(done.filter(isProviderRefusal).map(({ model }) => model));
    const unasked = models.filter((id) => !asked.includes(id) && !running.has(id) && !refused.includes(providerOf(id)));
    const notFailed = [...done.filter(({ ok }) => ok).map(({ model }) => model), ...running.keys()];
    for (const model of pick(unasked, notFailed)) {
      const provider = providerOf(model);
      const mustWait = providersOf(running.keys()).includes(provider) && !providersOf(asked).includes(provider);
      if (mustWait || running.size >= concurrency) continue;
      const probing = probeOne(scope, model, options).catch((error: unknown) => invalidModel(model, error));
      running.set(model, probing);
    }
    if (running.size === 0) return done.sort((a, b) => models.indexOf(a.model) - models.indexOf(b.model));
    const probe = await Promise.race(running.values());
    scope.signal?.throwIfAborted();
    running.delete(probe.model);
    done.push(probe);
    scope.onProbe?.(probe);
  }
}

function isProviderRefusal({ errorCode, error }: Probe): boolean {
  return errorCode === "AUTH_FAILED" || refusesTier({ errorCode, errorMessage: error });
}

/** An invalid name fails only its own probe. */
function invalidModel(model: string, error: unknown): Probe {
  return { model, ok: false, ms: 0, error: messageOf(error), errorCode: "PARSE_ERROR" };
}

async function probeOne(scope: Scope, spec: string, options: ProbeOptions): Promise<Probe> {
  const { timeoutMs = 60_000, prompt = "Reply with the single word OK." } = options;
  const { harness: name, model, variant } = parseModel(spec);
  const harness = scope.harnesses.get(name);
  const question = {
    agent: "probe",
    messages: [fromUser(prompt)],
    model,
    variant,
    tools: harness.enforce(toolLevel(scope)).tools,
  };
  const startedAt = Date.now();
  const reply = await withTimeLimit(timeoutMs, scope.signal, (signal) =>
    harness.ask(question, { signal, onText: () => {}, onUsage: () => {} }),
  );
  const ms = Date.now() - startedAt;
  let { failure } = reply;
  if (failure?.code === "CANCELLED" && !scope.signal?.aborted) {
    failure = { code: "TIMEOUT", message: `No answer within ${formatDuration(timeoutMs)}.` };
  }
  const attempt: Attempt = {
    model: spec,
    startedAt,
    duration: ms,
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: reply.failure?.retryAfterMs,
  };
  // The model listing has already warned if the track record cannot be read.
  recordAttempts([attempt], scope.workspace.env);
  if (failure) return { model: spec, ok: false, ms, error: failure.message, errorCode: failure.code };
  return { model: spec, ok: true, ms };
}

export function describeProbe({ model, ok, ms, error = "" }: Probe): string {
  return ok ? `${model} answered in ${formatDuration(ms)}` : `${model} failed: ${oneLine(error)}`;
}

/** A line for each cause, so that a provider's words are given once for all its models. */
export function describeFailures(probes: Probe[]): string[] {
  const failed = probes.filter(({ ok }) => !ok);
  const byCause = groupBy(failed, ({ model, error }) => `${providerOf(model)} ${error}`);
  return [...byCause.values()].map((alike) => {
    const [{ errorCode, error = "" }] = alike;
    const models = alike.map(({ model }) => model).join(", ");
    const code = errorCode ? ` (${errorCode})` : "";
    return `  ${models}${code}: ${oneLine(error)}`;
  });
}

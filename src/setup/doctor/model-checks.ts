// Checks the council's models against those that OpenCode has connected.
import { ITS_PROVIDER_REFUSED } from "../../catalog/track-record.ts";
import { OPENCODE, parseModel, providerOf, withoutVariant } from "../../config/model-names.ts";
import { hintFor } from "../../council/engine/retry-policy.ts";
import { hasOnlyFreeTier } from "../../council/seating/connected.ts";
import { type FreeModelSearch, howToConnect } from "../../council/seating/free-models.ts";
import type { Machine } from "../../council/seating/machine.ts";
import { describeProbe, probeAll } from "../../council/seating/probe.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { lacksModel } from "../../council/seating/seats.ts";
import type { OpencodeLayer } from "../../harness/opencode/user-config.ts";
import { didYouMean } from "../../platform/errors.ts";
import { plural } from "../../platform/text.ts";
import { type Finding, fail, ok, orOk, warn } from "./check.ts";
import { type Council, seatsOf } from "./council-checks.ts";

/** A model that sits fails a check, and a fallback only warns. */
function failOrWarn(models: string[], council: Council): typeof fail {
  const seated = [...seatsOf(council).map(({ model }) => model), ...council.picked];
  return models.some((model) => seated.includes(model)) ? fail : warn;
}

function opencodeModels({ models }: Council): string[] {
  return models.filter((model) => parseModel(model).harness === OPENCODE);
}

export function modelsKnown(council: Council, { connection }: FreeModelSearch, layers: OpencodeLayer[]): Finding[] {
  if (!connection.models) {
    return [fail(connection.error ?? "", "Fix what is reported above, or run `opencode models` to see why.")];
  }
  const ids = connection.models.map(({ id }) => id);
  const providers = new Set(ids.map(providerOf));
  const checked = opencodeModels(council).filter((spec) => providers.has(providerOf(spec)));
  const unknown = checked.filter((spec) => !ids.includes(withoutVariant(spec)));
  const findings = unknown.map((spec) => {
    const hint = hintFor(spec, { code: "MODEL_UNAVAILABLE", message: "" });
    return failOrWarn([spec], council)(`OpenCode does not know ${spec}.${didYouMean(spec, ids)}`, hint);
  });
  if (seatsOf(council).some(lacksModel)) findings.push(...unlistedDefault(layers, ids));
  const ofCouncil = checked.length > 0 ? `, ${checked.length} of them the council's` : "";
  return orOk(findings, `OpenCode lists ${plural(ids.length, "model")}${ofCouncil}.`);
}

function unlistedDefault(layers: OpencodeLayer[], ids: string[]): Finding[] {
  const layer = layers.filter(({ value }) => value.model).at(-1);
  const name = layer?.value.model;
  // OpenCode fills in a placeholder such as {env:MODEL} itself.
  if (typeof name !== "string" || name.includes("{") || ids.includes(withoutVariant(name))) return [];
  const message = `Seats without a model get ${name}, which OpenCode does not list.${didYouMean(name, ids)}`;
  return [warn(message, `Correct "model" in ${layer?.path}, or connect its provider with \`opencode auth login\`.`)];
}

/** Names the variables that hold keys, and never reads their values. */
export function providerLogins(council: Council, search: FreeModelSearch): Finding[] {
  const { connection, catalog, ranked } = search;
  const connected = new Set(connection.models?.map(({ id }) => providerOf(id)));
  const unconnected = opencodeModels(council).filter((spec) => !connected.has(providerOf(spec)));
  const findings = [...new Set(unconnected.map(providerOf))].map((provider) => {
    const models = unconnected.filter((spec) => providerOf(spec) === provider);
    const variables = catalog.providers.get(provider) ?? [];
    const otherWay = variables.length > 0 ? `set ${variables.join(" or ")}` : "check the provider's name";
    const message = `${provider} is not connected, which ${models.join(", ")} needs.`;
    return failOrWarn(models, council)(message, `Run \`opencode auth login\`, or ${otherWay}.`);
  });
  if (connected.size === 0 && seatsOf(council).some(lacksModel)) {
    return [...findings, fail("OpenCode has no provider connected.", howToConnect(ranked, "consilium init --free"))];
  }
  const providers = [...connected].sort().join(", ") || "none";
  return orOk([...findings, ...refusals(council, search)], `Connected: ${providers}`);
}

/** Providers that the council needs and that have refused their free models, or may. */
function refusals(council: Council, { connection, ranked }: FreeModelSearch): Finding[] {
  const dependsOnFreeTier = hasOnlyFreeTier(connection) && council.experts.every(lacksModel);
  const refused = ranked.filter(
    ({ available, trackRecord }) => available && trackRecord?.sidelined === ITS_PROVIDER_REFUSED,
  );
  const named = council.models.map(providerOf);
  const providers = [...new Set(refused.map(({ providerID }) => providerID))].filter(
    (provider) => dependsOnFreeTier || named.includes(provider),
  );
  if (providers.length === 0 && dependsOnFreeTier) {
    const message = "Only OpenCode's own free tier is connected, and it may refuse read-only experts.";
    return [warn(message, howToConnect(ranked, "consilium init --free"))];
  }
  const hint = howToConnect(ranked, "consilium init --free --force");
  return providers.map((provider) => warn(`${provider} refused its free models within the last day.`, hint));
}

const LOCAL_ONLY_HINT = 'Run `consilium init --local --force`, or remove "localOnly".';

export async function localOnly({ models }: Council, machine: Machine): Promise<Finding[]> {
  const reasons = [...(await machine.nonLocal(models)).values()];
  const findings = reasons.map((reason) => fail(reason, LOCAL_ONLY_HINT));
  return orOk(findings, "No model that is named runs elsewhere.");
}

/** The only check that calls models. It asks the named ones, and those that a run would pick. */
export async function modelsAnswer(scope: Scope, council: Council, hasOpencode: boolean): Promise<Finding[]> {
  // Another check reports a missing OpenCode.
  const canAsk = (model: string): boolean => hasOpencode || parseModel(model).harness !== OPENCODE;
  const models = [...new Set([...council.picked, ...council.models])].filter(canAsk);
  const probes = await probeAll(scope, models);
  return probes.map((probe) => {
    if (probe.ok) return ok(describeProbe(probe));
    const { model, errorCode: code, error: message = "" } = probe;
    const hint = code ? hintFor(model, { code, message }) : LOCAL_ONLY_HINT;
    return failOrWarn([model], council)(describeProbe(probe), hint);
  });
}

// Checks the council's models against those that OpenCode has connected.
import { ITS_PROVIDER_REFUSED } from "../../catalog/track-record.ts";
import { OPENCODE, parseModel, providerOf, withoutVariant } from "../../config/model-names.ts";
import { hintFor } from "../../council/engine/retry-policy.ts";
import { pickFreeCouncil } from "../../council/seating/auto-council.ts";
import { hasOnlyFreeTier } from "../../council/seating/connected.ts";
import type { FreeModelSearch } from "../../council/seating/free-models.ts";
import { howToConnect } from "../../council/seating/free-models.ts";
import { nonLocal } from "../../council/seating/local-only.ts";
import { lacksModel } from "../../council/seating/models.ts";
import { describeProbe, probeAll } from "../../council/seating/probe.ts";
import type { Scope } from "../../council/seating/scope.ts";
import type { OpencodeLayer } from "../../harness/opencode/user-config.ts";
import { didYouMean } from "../../platform/errors.ts";
import { plural } from "../../platform/quantities.ts";
import { type Finding, fail, ok, orOk, warn } from "./check.ts";
import type { Council } from "./council-checks.ts";

/** A seat's own model fails a check, and a fallback only warns. */
function failOrWarn(model: string, { experts, chair }: Council): typeof fail {
  return [...experts, chair].some((seat) => seat?.model === model) ? fail : warn;
}

const ofOpencode = ({ models }: Council): string[] => models.filter((model) => parseModel(model).harness === OPENCODE);

const needsDefault = ({ experts, chair }: Council): boolean =>
  [...experts, chair].some((seat) => seat && lacksModel(seat));

export function modelsKnown(council: Council, { connection }: FreeModelSearch, layers: OpencodeLayer[]): Finding[] {
  if (!connection.models)
    return [fail(connection.error ?? "", "Fix what is reported above, or run `opencode models` to see why.")];
  const ids = connection.models.map(({ id }) => id);
  const providers = new Set(ids.map(providerOf));
  const checked = ofOpencode(council).filter((spec) => providers.has(providerOf(spec)));
  const unknown = checked.filter((spec) => !ids.includes(parseModel(spec).model ?? ""));
  const defaultLayer = needsDefault(council) ? layers.filter(({ value }) => value.model).at(-1) : undefined;
  const name = defaultLayer?.value.model;
  // OpenCode fills in a placeholder such as {env:MODEL} itself.
  const isUnlisted = typeof name === "string" && !name.includes("{") && !ids.includes(withoutVariant(name));
  return orOk(
    [
      ...unknown.map((spec) =>
        failOrWarn(spec, council)(
          `OpenCode does not know ${spec}.${didYouMean(spec, ids)}`,
          hintFor(spec, { code: "MODEL_UNAVAILABLE", message: "" }),
        ),
      ),
      isUnlisted &&
        warn(
          `Seats without a model get ${name}, which OpenCode does not list.${didYouMean(name, ids)}`,
          `Correct "model" in ${defaultLayer?.path}, or connect its provider with \`opencode auth login\`.`,
        ),
    ],
    `OpenCode lists ${plural(ids.length, "model")}${checked.length > 0 ? `, ${checked.length} of them the council's` : ""}.`,
  );
}

/** Names the variables that hold keys, and never reads their values. */
export function providerLogins(council: Council, { connection, catalog, ranked }: FreeModelSearch): Finding[] {
  const connected = new Set(connection.models?.map(({ id }) => providerOf(id)));
  const unconnected = ofOpencode(council).filter((spec) => !connected.has(providerOf(spec)));
  const missing = [...new Set(unconnected.map(providerOf))].map((provider) => {
    const models = unconnected.filter((spec) => providerOf(spec) === provider);
    const variables = catalog.providers.get(provider) ?? [];
    const finding = models.some((model) => failOrWarn(model, council) === fail) ? fail : warn;
    return finding(
      `${provider} is not connected, which ${models.join(", ")} needs.`,
      `Run \`opencode auth login\`${variables.length > 0 ? `, or set ${variables.join(" or ")}` : ", or check the provider's name"}.`,
    );
  });
  const free = ranked.filter(({ available }) => available);
  const refusing = new Set(
    free
      .filter(({ trackRecord }) => trackRecord?.sidelined === ITS_PROVIDER_REFUSED)
      .map(({ providerID }) => providerID),
  );
  if (connected.size === 0 && needsDefault(council)) {
    return [...missing, fail("OpenCode has no provider connected.", howToConnect(ranked, "consilium init --free"))];
  }
  const hasOnlyOwnTier = hasOnlyFreeTier(connection) && council.experts.every(lacksModel);
  const isNeeded = (provider: string): boolean =>
    council.models.some((model) => providerOf(model) === provider) || hasOnlyOwnTier;
  const refusals = [...refusing]
    .filter(isNeeded)
    .map((provider) =>
      warn(
        `${provider} refused its free models within the last day.`,
        howToConnect(ranked, "consilium init --free --force"),
      ),
    );
  const mayRefuse = "Only OpenCode's own free tier is connected, and it may refuse read-only experts.";
  return orOk(
    [
      ...missing,
      ...refusals,
      hasOnlyOwnTier && refusals.length === 0 && warn(mayRefuse, howToConnect(ranked, "consilium init --free")),
    ],
    `Connected: ${[...connected].sort().join(", ") || "none"}`,
  );
}

const LOCAL_ONLY_HINT = 'Run `consilium init --local --force`, or remove "localOnly".';

export async function localOnly(
  scope: Scope,
  { models }: Council,
  { connection }: FreeModelSearch,
): Promise<Finding[]> {
  return orOk(
    [...(await nonLocal(scope, models, connection)).values()].map((reason) => fail(reason, LOCAL_ONLY_HINT)),
    "No model that is named runs elsewhere.",
  );
}

/** The only check that calls models. It asks the named ones, and those that a run would pick. */
export async function modelsAnswer(scope: Scope, council: Council, hasOpencode: boolean): Promise<Finding[]> {
  const { localOnly: isLocalOnly } = scope.workspace.config;
  const picked = council.experts.every(lacksModel)
    ? await pickFreeCouncil(scope, council.experts.length, { localOnly: isLocalOnly })
    : undefined;
  const automatic = needsDefault(council) ? (picked ? [...picked.experts, picked.chair] : [OPENCODE]) : [];
  // Another check reports a missing OpenCode.
  const canAsk = (model: string): boolean => hasOpencode || parseModel(model).harness !== OPENCODE;
  const probes = await probeAll(scope, [...new Set([...automatic, ...council.models])].filter(canAsk));
  return probes.map((probe) => {
    const { model, errorCode: code, error: message = "" } = probe;
    const finding = automatic.includes(model) ? fail : failOrWarn(model, council);
    return probe.ok
      ? ok(describeProbe(probe))
      : finding(describeProbe(probe), code ? hintFor(model, { code, message }) : LOCAL_ONLY_HINT);
  });
}

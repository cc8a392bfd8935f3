// The council's models against what OpenCode has connected.
import { ITS_PROVIDER_REFUSED } from "../../catalog/track-record.ts";
import type { OpencodeLayer } from "../../config/opencode-files.ts";
import { OPENCODE, parseModel, providerOf, withoutVariant } from "../../domain/model.ts";
import { hintFor } from "../../engine/hints.ts";
import { lacksModel } from "../../engine/models.ts";
import { didYouMean } from "../../platform/nearest.ts";
import { plural } from "../../report/quantities.ts";
import { pickFreeCouncil } from "../auto-council.ts";
import { hasOnlyFreeTier } from "../connected.ts";
import type { Found } from "../free-models.ts";
import { howToConnect } from "../free-models.ts";
import { nonLocal } from "../local-only.ts";
import { describeProbe, probeAll } from "../probe.ts";
import type { Scope } from "../scope.ts";
import { type Finding, fail, ok, orOk, warn } from "./check.ts";
import type { Council } from "./council-checks.ts";

/** A seat's own model fails a check, and a fallback only warns. */
function failOrWarn(model: string, { experts, chair }: Council): typeof fail {
  return [...experts, chair].some((seat) => seat?.model === model) ? fail : warn;
}

const ofOpencode = ({ models }: Council): string[] => models.filter((model) => parseModel(model).harness === OPENCODE);

const needsDefault = ({ experts, chair }: Council): boolean =>
  [...experts, chair].some((seat) => seat && lacksModel(seat));

export function modelsKnown(council: Council, { connection }: Found, layers: OpencodeLayer[]): Finding[] {
  if (!connection.models)
    return [fail(connection.error ?? "", "Mend what is reported above, or run `opencode models` to see why.")];
  const ids = connection.models.map(({ id }) => id);
  const providers = new Set(ids.map(providerOf));
  const checked = ofOpencode(council).filter((spec) => providers.has(providerOf(spec)));
  const unknown = checked.filter((spec) => !ids.includes(parseModel(spec).model ?? ""));
  const standard = needsDefault(council) ? layers.filter(({ value }) => value.model).at(-1) : undefined;
  const name = standard?.value.model;
  // A placeholder is OpenCode's to fill in.
  const isGone = typeof name === "string" && !name.includes("{") && !ids.includes(withoutVariant(name));
  return orOk(
    [
      ...unknown.map((spec) =>
        failOrWarn(spec, council)(
          `OpenCode does not know ${spec}.${didYouMean(spec, ids)}`,
          hintFor(spec, { code: "MODEL_UNAVAILABLE", message: "" }),
        ),
      ),
      isGone &&
        warn(
          `Seats without a model get ${name}, which OpenCode does not list.${didYouMean(name, ids)}`,
          `Correct "model" in ${standard?.path}, or connect its provider with \`opencode auth login\`.`,
        ),
    ],
    `OpenCode lists ${plural(ids.length, "model")}${checked.length > 0 ? `, ${checked.length} of them the council's` : ""}.`,
  );
}

/** Names variables, and never reads their values. */
export function providerLogins(council: Council, { connection, catalog, ranked }: Found): Finding[] {
  const connected = new Set(connection.models?.map(({ id }) => providerOf(id)));
  const stranded = ofOpencode(council).filter((spec) => !connected.has(providerOf(spec)));
  const missing = [...new Set(stranded.map(providerOf))].map((provider) => {
    const models = stranded.filter((spec) => providerOf(spec) === provider);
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

const GO_LOCAL = 'Run `consilium init --local --force`, or remove "localOnly".';

export async function localOnly(scope: Scope, { models }: Council, { connection }: Found): Promise<Finding[]> {
  return orOk(
    [...(await nonLocal(scope, models, connection)).values()].map((reason) => fail(reason, GO_LOCAL)),
    "No model that is named runs elsewhere.",
  );
}

/** The one check that calls models: each that is named, or else those that a run would pick. */
export async function modelsAnswer(scope: Scope, council: Council, hasOpencode: boolean): Promise<Finding[]> {
  const { localOnly: isLocalOnly } = scope.workspace.config;
  const picked = council.experts.every(lacksModel)
    ? await pickFreeCouncil(scope, council.experts.length, { localOnly: isLocalOnly })
    : undefined;
  const standIns = needsDefault(council) ? (picked ? [...picked.experts, picked.chair] : [OPENCODE]) : [];
  // That OpenCode is missing has been said.
  const canAsk = (model: string): boolean => hasOpencode || parseModel(model).harness !== OPENCODE;
  const probes = await probeAll(scope, [...new Set([...standIns, ...council.models])].filter(canAsk));
  return probes.map((probe) => {
    const { model, errorCode: code, error: message = "" } = probe;
    const finding = standIns.includes(model) ? fail : failOrWarn(model, council);
    return probe.ok
      ? ok(describeProbe(probe))
      : finding(describeProbe(probe), code ? hintFor(model, { code, message }) : GO_LOCAL);
  });
}

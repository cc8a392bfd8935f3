// Chooses models for the seats that name none, and replaces seats that this machine lacks.
// It asks no model and writes no config.
import { pickModels } from "../../catalog/select.ts";
import { OPENCODE, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { inspectHarnesses } from "../../harness/inspect.ts";
import { readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { HOST } from "../plan.ts";
import { askOpencode, hasOnlyFreeTier, isOpencodeInstalled } from "./connected.ts";
import {
  addFamilies,
  allSeats,
  type Fitted,
  onOwnAccount,
  replaceMissing,
  seatClis,
  tooFewFamilies,
} from "./fit-council.ts";
import { findFreeModels, PRIVACY_NOTE } from "./free-models.ts";
import { nonLocal } from "./local-only.ts";
import { lacksModel, type PickedModels, type Seating, withPicked } from "./models.ts";
import { NO_OPENCODE_MODEL, noCliReady, readyClis, unreadyClis } from "./ready-clis.ts";
import { type Scope, toolLevel } from "./scope.ts";

interface RunScope extends Scope {
  signal: AbortSignal;
  /** The workspace's, with the preset and the flags applied. */
  config: Config;
  /** Nobody will be asked, so having nobody to ask is only a notice. */
  dry?: boolean;
}

interface FillOptions {
  /** False keeps the run on OpenCode. */
  mayUseClis: boolean;
  /** Leave the catalog's cache as it is. */
  readOnly: boolean;
  minFamilies?: number;
}

export async function replaceSeats(seating: Seating, scope: RunScope): Promise<Fitted> {
  const usesOpencode = allSeats(seating)
    .flatMap(({ model, fallbacks }) => [model, ...fallbacks])
    .some((model) => parseModel(model).harness === OPENCODE);
  const [clis, opencode] = await Promise.all([
    inspectHarnesses(scope.workspace, scope.signal),
    isOpencodeInstalled(scope) ? (usesOpencode ? askOpencode(scope) : {}) : undefined,
  ]);
  scope.signal.throwIfAborted();
  return replaceMissing(seating, { clis, opencode }, scope.config);
}

/** An OpenCode that has a model comes first, because the other CLIs spend the user's subscriptions. */
export async function fillSeats(open: Seating, scope: RunScope, options: FillOptions): Promise<Fitted> {
  if (!isOpencodeInstalled(scope)) return fillWithClis(open, scope);
  const experts = open.seats.filter(({ model }) => model !== HOST);
  const search = { localOnly: scope.config.localOnly, readOnly: options.readOnly };
  const free = experts.every(lacksModel) ? await pickFreeCouncil(scope, experts.length, search) : undefined;
  const connection = (await scope.harnesses.get(OPENCODE).models?.(toolLevel(scope), scope.signal)) ?? {};
  const picked = free ?? defaultCouncil(connection);
  if (!picked && options.mayUseClis) return fillWithClis(open, scope, NO_OPENCODE_MODEL);
  if (!picked) {
    throw new ConsiliumError(
      "OpenCode has no model to use. Connect a provider with `opencode auth login`, then try again.",
    );
  }

  const seating = withPicked(open, picked);
  const notices = free ? [free.notice] : [];
  const mayRefuse = hasOnlyFreeTier(connection) && !hasChosenDefault(scope);
  const wantsClis = options.mayUseClis && (mayRefuse || tooFewFamilies(seating.seats, options.minFamilies));
  const clis = wantsClis ? readyClis(await inspectHarnesses(scope.workspace, scope.signal)) : [];
  if (clis.length === 0) return { seating, notices };

  // OpenCode's own free tier may refuse read-only experts. Without these fallbacks nobody would answer.
  const backed = mayRefuse ? withPicked(open, { ...picked, fallbacks: [...picked.fallbacks, ...clis] }) : seating;
  if (mayRefuse) notices.push(`If OpenCode's free models fail, this run uses ${onOwnAccount(clis)}.`);
  const movable = experts.filter(lacksModel).map(({ name }) => name);
  const mixed = addFamilies(backed, movable, clis, options.minFamilies ?? 0);
  return { seating: mixed.seating, notices: [...notices, ...mixed.notices] };
}

function hasChosenDefault({ workspace }: Scope): boolean {
  return readOpencodeLayers(workspace).some(({ value }) => value.model);
}

/** Names OpenCode's default model, so that the run records it and OpenCode cannot choose another. */
function defaultCouncil({ default: model }: { default?: string }): PickedModels | undefined {
  return model === undefined ? undefined : { experts: [model], chair: model, fallbacks: [], notice: "" };
}

async function fillWithClis(seating: Seating, scope: RunScope, opencodeFault?: string): Promise<Fitted> {
  const statuses = await inspectHarnesses(scope.workspace, scope.signal);
  scope.signal.throwIfAborted();
  const clis = readyClis(statuses);
  if (clis.length > 0) {
    const fitted = seatClis(seating, clis);
    return { ...fitted, notices: [...fitted.notices, ...unreadyClis(statuses).map((line) => `Left out ${line}`)] };
  }
  const refusal = noCliReady(statuses, opencodeFault);
  if (scope.dry) return { seating, notices: [refusal.message] };
  throw refusal;
}

/** How long to wait for the catalog while OpenCode starts. After that an old cache or the built-in list is used. */
const CATALOG_WAIT_MS = 2000;
/** More than `init` keeps, because no model has been tested and a whole provider may refuse. */
const FALLBACKS = 6;

/** Undefined leaves the run to OpenCode's default model: the user has set one, or no free model is worth asking. */
export async function pickFreeCouncil(
  scope: Scope,
  experts: number,
  { localOnly, readOnly }: { localOnly?: boolean; readOnly?: boolean } = {},
): Promise<PickedModels | undefined> {
  if (hasChosenDefault(scope)) return undefined;
  const search = localOnly ? { offline: true, minContext: 0 } : { timeoutMs: CATALOG_WAIT_MS, readOnly };
  const { ranked, connection } = await findFreeModels(scope, search);
  const reachable = new Set(connection.models?.map(({ id }) => id));
  const offered = ranked.filter(({ id, available }) => available && reachable.has(id)).map(({ id }) => id);
  const elsewhere = await nonLocal(scope, offered, connection);
  const local = new Set(offered.filter((id) => !elsewhere.has(id)));
  const usable = ranked.filter(
    ({ id, available, trackRecord }) => available && (localOnly ? local : reachable).has(id) && !trackRecord?.sidelined,
  );

  const picks = pickModels(usable, experts + 1 + FALLBACKS).map(({ id }) => id);
  const [chair, ...others] = picks.slice(0, experts + 1);
  if (chair === undefined) return undefined;
  const seated = [...others, chair].slice(0, experts);
  const privacy = picks.every((id) => local.has(id)) ? "" : ` ${PRIVACY_NOTE}`;
  return {
    experts: seated,
    chair,
    fallbacks: [...picks.slice(experts + 1), chair, ...others],
    notice:
      `No model is configured, so this run uses free ones: ${seated.join(", ")}, and ${chair} as chair.${privacy} ` +
      "`consilium init --free` tests models and keeps the choice.",
  };
}

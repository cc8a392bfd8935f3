// The council of a run for which no model is named or configured. It asks no model and writes no config.
import { pickModels } from "../catalog/select.ts";
import { readOpencodeLayers } from "../config/opencode-files.ts";
import type { PickedModels } from "../engine/models.ts";
import { findFreeModels, PRIVACY_NOTE } from "./free-models.ts";
import { nonLocal } from "./local-only.ts";
import type { Scope } from "./scope.ts";

/** OpenCode starts meanwhile. After that an old cache or the curated list will do. */
const CATALOG_WAIT_MS = 2000;
/** Nobody has been probed, and a whole provider may refuse, so there are more than `init` keeps. */
const SPARES = 6;

/** Undefined leaves the run to OpenCode's default model: the user has set one, or no free model is worth asking. */
export async function pickFreeCouncil(
  scope: Scope,
  experts: number,
  { localOnly, readOnly }: { localOnly?: boolean; readOnly?: boolean } = {},
): Promise<PickedModels | undefined> {
  if (readOpencodeLayers(scope.workspace).some(({ value }) => value.model)) return undefined;
  const search = localOnly ? { offline: true, minContext: 0 } : { timeoutMs: CATALOG_WAIT_MS, readOnly };
  const { ranked, connection } = await findFreeModels(scope, search);
  const reachable = new Set(connection.models?.map(({ id }) => id));
  const offered = ranked.filter(({ id, available }) => available && reachable.has(id)).map(({ id }) => id);
  const elsewhere = await nonLocal(scope, offered, connection);
  const local = new Set(offered.filter((id) => !elsewhere.has(id)));
  const usable = ranked.filter(
    ({ id, available, trackRecord }) => available && (localOnly ? local : reachable).has(id) && !trackRecord?.sidelined,
  );

  const picks = pickModels(usable, experts + 1 + SPARES).map(({ id }) => id);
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

import { applyPreset, mergeConfig } from "../config/defaults.ts";
import type { Config, ConfigLayer } from "../config/schema.ts";
import type { ContextRequest } from "../repo/brief.ts";
import type { ReviewHistory } from "../review/history.ts";
import type { Run, RunSettings } from "./plan.ts";
import { HOST } from "./plan.ts";
import type { Warning } from "./result.ts";
import type { Workspace } from "./workspace.ts";

/** What a front end asks of the council. */
export interface RunRequest {
  mode: string;
  task: string;
  context?: ContextRequest;
  /** A model wrote it, so attachments must lie inside the workspace and a preset cannot widen the tools. */
  confined?: boolean;
  preset?: string;
  /** Names of the experts to seat, in order. */
  experts?: string[];
  /** Dealt to the experts in order. In a mode without roles, each is a member. */
  models?: string[];
  /** Flags or arguments. They beat the config and the preset. */
  overrides?: ConfigLayer;
  review?: RunSettings["review"];
  decide?: RunSettings["decide"];
  /** The calling agent's own answer, given before it sees any other. */
  hostAnswer?: string;
  metadata?: Record<string, unknown>;
  previous?: PreviousRun;
  /** A council that has sat before. It sits again as it was, but for what this request names. */
  seating?: Pick<Run, "seats" | "chairSeat">;
  /** A review history that the caller keeps, used in place of the stored one. With false, none is used. */
  history?: ReviewHistory | false;
  /** Reviews everything again. Ids and dismissals are kept. */
  fresh?: boolean;
  /** The id of the finding that the task objects to. */
  finding?: string;
  /** What the front end has to tell along with the run. */
  warnings?: Warning[];
  /** The id under which this request was stored before it was planned. */
  reserved?: string;
}

/** A stored run to finish, to repeat, or to put a further question to. */
export interface PreviousRun {
  use: "resume" | "replay" | "follow-up";
  run: Run;
  /** The front end has chosen the folder, so members do not go back to the one that the run began in. */
  stay?: boolean;
}

export function configFor(
  base: Config,
  { preset, experts, previous, overrides: asked = {} }: Partial<RunRequest>,
): Config {
  // Asking for artifacts keeps the folder that the config names.
  const overrides = asked.artifacts === true && base.artifacts ? { ...asked, artifacts: base.artifacts } : asked;
  const stored = previous ? mergeConfig(base, settingsOfPrevious(previous, base)) : base;
  if (preset === undefined) return mergeConfig(stored, overrides);
  // Experts named outright may be any of the council, not only the preset's.
  return mergeConfig(applyPreset(stored, preset), experts ? { experts: stored.experts } : {}, overrides);
}

/** The stored council as a config layer, so that flags apply to it as to any other. */
export function settingsOfPrevious({ use, run }: PreviousRun, config: Config): ConfigLayer {
  const { tools, untrusted, review, decide, maxExpertTextLength, session, ...settings } = run.settings;
  const answeredOn = (name: string): string | undefined =>
    use === "follow-up" ? run.experts.find(({ agent, success }) => agent === name && success)?.model : undefined;
  // Version 1 stored no prompts. In a later run, a seat that has none had no role.
  const roleless = run.cwd !== "";
  const { name: agent, model, fallbacks, prompt, timeout } = run.chairSeat;
  return {
    ...settings,
    // A follow-up carries its own history, which a kept session would repeat.
    session: use === "follow-up" ? undefined : session,
    smartExperts: false,
    experts: run.seats
      .filter((seat) => seat.model !== HOST)
      .map((seat) => ({
        name: seat.name,
        model: answeredOn(seat.name) ?? seat.model,
        fallbackModels: seat.fallbacks,
        prompt: seat.prompt ?? (roleless ? "" : config.experts.find(({ name }) => name === seat.name)?.prompt),
        timeout: seat.timeout,
        retries: seat.retries,
      })),
    chair: { agent, model, fallbackModels: fallbacks, prompt, timeout, maxExpertTextLength },
  };
}

/** A request that is yet to be planned. */
export interface UnplannedRun {
  workspace: Workspace;
  request: RunRequest;
}

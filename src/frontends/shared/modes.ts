// The table of modes. A new one is a folder beside advise/, and a name here.

import { advise } from "../../advise/advise.ts";
import { compare } from "../../advise/compare.ts";
import { findMode, type Mode } from "../../council/mode.ts";
import type { Run } from "../../council/plan.ts";
import { loadRun } from "../../council/runs/format.ts";
import type { Workspace } from "../../council/workspace.ts";
import { decide } from "../../decide/decide.ts";
import { dispute } from "../../review/dispute.ts";
import { fix } from "../../review/fix.ts";
import { review } from "../../review/review.ts";
import type { ConsiliumRun } from "./result.ts";

export const MODES: readonly Mode[] = [advise, compare, decide, dispute, fix, review];

export function modeNamed(name: string): Mode {
  return findMode(MODES, name);
}

export function followUpMode({ mode }: Run): Mode {
  return modeNamed(modeNamed(mode).followUp ?? mode);
}

/** A stored run, checked against its mode. */
export function openRun(folder: string, workspace?: Workspace): ConsiliumRun {
  return loadRun(folder, { modes: MODES, workspace });
}

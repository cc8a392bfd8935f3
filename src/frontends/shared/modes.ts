// The table of modes. A new one is a folder beside advise/, and a name here.

import { advise } from "../../advise/advise.ts";
import { compare } from "../../advise/compare.ts";
import { findMode, type Mode } from "../../council/mode.ts";
import type { Run } from "../../council/plan.ts";
import { decide } from "../../decide/decide.ts";
import { dispute } from "../../review/dispute.ts";
import { fix } from "../../review/fix.ts";
import { review } from "../../review/review.ts";

export const MODES: readonly Mode[] = [advise, compare, decide, dispute, fix, review];

export function modeNamed(name: string): Mode {
  return findMode(MODES, name);
}

export function followUpMode({ mode }: Run): Mode {
  return modeNamed(modeNamed(mode).followUp ?? mode);
}

// The table of modes. A new one is a folder here and an entry below.

import type { Mode } from "../engine/mode.ts";
import { UsageError } from "../platform/errors.ts";
import { advise } from "./advise/index.ts";
import { compare } from "./compare/index.ts";
import { decide } from "./decide/index.ts";
import { review } from "./review/index.ts";

export const MODES: Mode[] = [advise, review, decide, compare];

export function modeNamed(name: string): Mode {
  const mode = MODES.find((each) => each.name === name);
  if (mode) return mode;
  throw new UsageError(`There is no mode "${name}". The modes are: ${MODES.map((each) => each.name).join(", ")}.`);
}

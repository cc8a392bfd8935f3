// Finds a mode by its name.

import type { Mode } from "../../council/mode.ts";
import * as modes from "../../modes/index.ts";
import { UsageError } from "../../platform/errors.ts";

export const MODES: Mode[] = Object.values(modes);

export function modeNamed(name: string): Mode {
  const mode = MODES.find((each) => each.name === name);
  if (mode) return mode;
  throw new UsageError(`There is no mode "${name}". The modes are: ${MODES.map((each) => each.name).join(", ")}.`);
}

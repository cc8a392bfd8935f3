// What Consilium writes into a project is never put before the council as a change.
import { resolve, sep } from "node:path";
import type { Config } from "../config/schema.ts";
import type { Env } from "../platform/folders.ts";
import { runPlaces } from "../store/store.ts";

/** The absolute paths of the files and folders that a run is saved to. */
export function ownOutputOf(place: { config: Config; cwd: string; env: Env }): string[] {
  const { config, cwd } = place;
  const files = [config.output.file, config.reportFile].flatMap((path) => (path ? [resolve(cwd, path)] : []));
  return [...files, ...Object.values(runPlaces(place))];
}

/** Whether an absolute path lies in a project's folder of runs, or at or under one of `places`. */
export function isOwnOutput(path: string, places: string[] = []): boolean {
  return (
    path.includes(`${sep}.consilium${sep}runs${sep}`) || places.some((place) => (path + sep).startsWith(place + sep))
  );
}

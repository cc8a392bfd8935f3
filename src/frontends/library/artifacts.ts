// Stored runs, for programs. `root` is a folder of runs, or a folder of a project that has `.consilium/runs`.
import { resolve } from "node:path";
import { type StoredRun, toStored } from "../../council/runs/format.ts";
import { findRun, listRuns, loadRun, projectStores, type RunSummary } from "../../council/runs/store.ts";

function rootsAt(root: string): string[] {
  return [resolve(root), ...projectStores(root)];
}

/** A run of any format version, in the current one. `id` may be a unique start of one, or `latest`. */
export function loadArtifact(id: string, root = "."): StoredRun {
  return toStored(loadRun(findRun(rootsAt(root), id, resolve(root))));
}

/** Newest first. */
export function listArtifacts(root = "."): RunSummary[] {
  return listRuns(rootsAt(root));
}

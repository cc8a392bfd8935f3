// A stored run holds the text of files, which the user may have made private since. Building on it would send them again.

import { existsSync, realpathSync } from "node:fs";
import { UsageError } from "../../platform/errors.ts";
import { projectRootOf } from "../../platform/folders.ts";
import type { Place } from "../../repo/git.ts";
import { ignoredOnDisk, patternsOnDisk } from "../../repo/ignore-files.ts";
import { pathFrom } from "../../repo/paths.ts";
import { SKIP_REASONS } from "../../repo/skip.ts";
import { isSecretFile } from "../../secrets/secret-files.ts";
import { entriesOf } from "../log.ts";
import type { RunPlan } from "../plan.ts";
import type { PreviousRun } from "../request.ts";

/** The opening tag of a file in a prompt. Its name is JSON. */
const FILE_TAG = /^<(?!intent-)[a-z]+-[\da-f]{16} name=("(?:[^"\\\n]|\\["\\])*")>$/gm;

/** The files whose text this use of a run would send, or that its answers may quote. */
export function filesCarried({ use, run: { plan, log } }: PreviousRun): string[] {
  const { parts, change, threadFiles = [] } = plan.brief;
  const prompts = [...parts.map(({ text }) => text), ...plan.thread.map(({ task }) => task)];
  const tagged = prompts.flatMap((text) => [...text.matchAll(FILE_TAG)].map(([, name = ""]) => name.slice(1, -1)));
  const formerNames = (change?.files ?? []).flatMap(({ oldPath, hunks }) =>
    oldPath && hunks.length > 0 ? oldPath : [],
  );
  // A replay starts without the log. A look-up that was refused has no digest.
  const lookedUp = entriesOf(use === "replay" ? [] : log, "lookups").flatMap(({ lookups, seen }) => [
    ...lookups.flatMap(({ read, refused }) => (read && !refused ? read : [])),
    ...Object.keys(seen).filter((file) => seen[file] && !file.includes("\n")),
  ]);
  const inTags = tagged.map((name) => name.replace(/\\(.)/g, "$1"));
  return [...new Set([...parts.flatMap(({ files }) => files), ...inTags, ...formerNames, ...lookedUp, ...threadFiles])];
}

/** Leaving the file out would not do: the answers may quote it, and the result would be about other input. */
export function assertStillSendable(previous: PreviousRun, cwd: string): void {
  const root = rootOf(previous.run.plan, cwd);
  const isIgnored = ignoredOnDisk(root);
  for (const file of filesCarried(previous)) {
    const path = pathFrom(root, file);
    if (path === undefined || !(isIgnored(path) || isSecretFile(path))) continue;
    const reason = isIgnored(path) ? SKIP_REASONS.ignored : SKIP_REASONS.secretFile;
    throw new UsageError(
      `Run ${previous.run.id} holds text of ${path}, which may not be sent (${reason}). ` +
        "Start a new run instead: it leaves that file out.",
    );
  }
}

/** The plan with today's ignore files added to its own, for the look-ups that are still to come. */
export async function withCurrentIgnores(plan: RunPlan, place: Place): Promise<RunPlan> {
  const { pin, brief } = plan;
  const { change } = brief;
  // With neither, a look-up reads the ignore files itself.
  if (!pin && change?.root === undefined) return plan;
  const onDisk = await patternsOnDisk({ ...place, cwd: rootOf(plan, place.cwd) });
  // A stranger's checkout must not take back what the base ignores.
  const current = plan.settings.untrusted ? onDisk.replace(/^\s*!.*/gm, "") : onDisk;
  const updated = <Holder extends { ignore?: string }>(holder: Holder): Holder => {
    const { ignore = "" } = holder;
    return ignore.endsWith(current) ? holder : { ...holder, ignore: `${ignore}\n${current}` };
  };
  return { ...plan, pin: pin && updated(pin), brief: change ? { ...brief, change: updated(change) } : brief };
}

function rootOf({ brief, pin }: RunPlan, cwd: string): string {
  const root = brief.change?.root ?? pin?.root;
  if (root !== undefined && existsSync(root)) return root;
  return projectRootOf(realpathSync(cwd));
}

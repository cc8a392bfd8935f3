import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { writeAtomically } from "../platform/atomic-write.ts";
import { ConsiliumError, messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { isInside } from "../platform/folders.ts";
import { askGit, git, openRepository } from "../repo/git.ts";
import type { Place } from "../repo/program.ts";
import { foreignLanguage, type HookSettings, hookCommand, withBlock, withoutBlock } from "./git-hook-block.ts";

interface HookChange {
  path: string;
  outcome: "installed" | "updated" | "unchanged" | "removed" | "absent";
  /** What the user might not expect. */
  notes: string[];
}

export async function installHook(place: Place, settings: HookSettings): Promise<HookChange> {
  const { path, gitsOwn, notes } = await locateHook(place);
  const before = readHook(path);
  const language = before && foreignLanguage(before);
  if (language) {
    throw new UsageError(
      `${path} is written in ${language}, so it was left as it is. Make it run this line, and fail when the line fails:\n\n  ${hookCommand(settings)}`,
    );
  }
  const after = withBlock(before, settings, path);
  if (after !== before) writeHook(path, after);
  // Husky hands its hooks to the shell, and Windows has no such bit.
  const { mode } = statSync(path);
  if (path === gitsOwn && settings.platform !== "win32" && !(mode & 0o100)) {
    chmodSync(path, mode | ((mode & 0o444) >> 2));
    if (before) notes.push("The hook was not executable. It is now, so its other commands run too.");
  }
  // Version 1.4.1 wrote into the file that husky generates.
  if (path !== gitsOwn) removeBlock(gitsOwn);
  const hadBlock = before !== undefined && withoutBlock(before, path) !== before;
  return { path, outcome: after === before ? "unchanged" : hadBlock ? "updated" : "installed", notes };
}

export async function uninstallHook(place: Place): Promise<HookChange> {
  const { path, gitsOwn } = await locateHook(place);
  const removedFrom = [...new Set([path, gitsOwn])].filter(removeBlock);
  return { path: removedFrom[0] ?? path, outcome: removedFrom.length > 0 ? "removed" : "absent", notes: [] };
}

/** `gitsOwn` is the file that git starts; `path` is the one to edit. */
async function locateHook(place: Place): Promise<{ path: string; gitsOwn: string; notes: string[] }> {
  const repository = await openRepository(place);
  const ask = async (...args: string[]) =>
    resolve(repository.cwd, (await git(repository, ["rev-parse", ...args])).toString().replace(/\r?\n$/, ""));
  const folder = await ask("--git-path", "hooks");
  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new UsageError(
      `Hooks are switched off: core.hooksPath is ${folder}. Run "git config --unset core.hooksPath" first.`,
    );
  }
  const gitsOwn = join(folder, "pre-commit");
  // Husky 9 rewrites `.husky/_` at every install. The user's hooks are one folder up.
  const isHusky = basename(folder) === "_" && (existsSync(join(folder, "h")) || basename(dirname(folder)) === ".husky");
  const path = isHusky ? join(dirname(folder), "pre-commit") : gitsOwn;

  const notes: string[] = [];
  if (!isInside(await ask("--git-common-dir"), path)) {
    if (isInside(repository.cwd, path)) {
      notes.push('This file is in the working tree. If you commit it, others will need "consilium" on their PATH.');
    } else if (await askGit(repository, ["config", "--global", "core.hooksPath"])) {
      notes.push("core.hooksPath is set globally, so the hook may run in all your repositories.");
    }
  }
  return { path, gitsOwn, notes };
}

function removeBlock(path: string): boolean {
  const before = readHook(path);
  const after = before && withoutBlock(before, path);
  if (after !== before) writeHook(path, after);
  return after !== before;
}

function readHook(path: string): string | undefined {
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    throw new ConsiliumError(`Cannot read the hook ${path}: ${messageOf(error)}`);
  }
}

function writeHook(path: string, text: string | undefined): void {
  try {
    if (text === undefined) rmSync(path);
    else writeAtomically(path, Buffer.from(text, "latin1"));
  } catch (error) {
    throw new ConsiliumError(`Cannot write the hook ${path}: ${messageOf(error)}`);
  }
}

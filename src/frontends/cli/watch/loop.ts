import { once } from "node:events";
import { watch } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { configFor, type RunRequest } from "../../../council/request.ts";
import { ownOutputOf } from "../../../council/runs/store.ts";
import { messageOf } from "../../../platform/errors.ts";
import { askGit, openRepository, type Repository } from "../../../repo/git.ts";
import { log } from "../output.ts";
import type { CommandContext } from "../run-council.ts";
import { Rounds } from "./rounds.ts";
import { noiseFilter, watchTree } from "./tree.ts";

/** Reviews now and after each change, until the signal aborts. Only a fault at the start ends it sooner. */
export async function watchAndReview(command: CommandContext, asked: RunRequest, debounceMs: number): Promise<void> {
  const { workspace, signal } = command;
  const repository = await openRepository({ cwd: workspace.cwd, env: workspace.env, signal });
  const startedAt = new Date().toISOString();
  const ownOutput = ownOutputOf({ ...workspace, config: configFor(workspace.config, asked) });
  const isNoise = noiseFilter(repository.cwd, ownOutput, startedAt);
  const context = { ...asked.context, change: asked.context?.change ?? { kind: "uncommitted" as const }, isNoise };
  const onError = (error: unknown): void => {
    if (!signal.aborted) log.fail(messageOf(error));
  };
  const rounds = new Rounds(command, repository.cwd, startedAt, onError);
  const look = (): Promise<void> => rounds.look({ ...asked, context });

  let looking = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;
  const onChange = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      looking = looking.then(look).catch(onError);
    }, debounceMs);
  };
  const stop =
    context.change.kind === "staged"
      ? await watchIndex(repository, onChange)
      : await watchTree(repository, { platform: process.platform, isNoise, onChange, onError });
  try {
    rounds.announce();
    looking = look();
    await looking;
    if (!signal.aborted) await once(signal, "abort");
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stop();
    clearTimeout(timer);
    await looking.catch(() => {});
    await rounds.cancel();
  }
}

/** Git replaces the index file rather than writing to it, so its folder is watched. */
async function watchIndex(repository: Repository, onChange: () => void): Promise<() => void> {
  const gitPath = await askGit(repository, ["rev-parse", "--git-path", "index"]);
  const index = resolve(repository.cwd, gitPath ?? ".git/index");
  const watcher = watch(dirname(index), (_event, name) => {
    if (name?.startsWith(basename(index))) onChange();
  });
  return () => watcher.close();
}

// The turn-end gate: reviews what a coding agent wrote in its turn, and decides whether the turn may end.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { INSIDE_EXPERT } from "../harness/harness.ts";
import { messageOf, UsageError } from "../platform/errors.ts";
import { type Env, foldersUpToRoot } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { digest } from "../platform/text.ts";
import { checkpointAtHead, takeCheckpoint } from "../repo/checkpoint.ts";
import { admitTask } from "../repo/gather.ts";
import { askGit, openRepository, repositoryAt } from "../repo/git.ts";
import { type OwnWork, ownWorkSince } from "../repo/own-work.ts";
import type { ReviewRequest, ReviewRun } from "./input.ts";
import { readTurn, type Turn, turnFile, type Worktree, writeTurn } from "./turn-file.ts";
import {
  failureOf,
  type HookReply,
  LEFT_AS_IT_WAS,
  MOST_SEND_BACKS,
  notReviewed,
  PUT_OFF,
  replyTo,
  type TurnReview,
} from "./turn-reply.ts";

const HookEventSchema = v.object({
  hook_event_name: v.picklist(["UserPromptSubmit", "Stop"]),
  session_id: v.string(),
  /** It follows the agent's `cd`. */
  cwd: v.string(),
  prompt: v.nullish(v.string()),
  /** Codex sets it on the prompt of a sub-task. */
  agent_id: v.nullish(v.string()),
  /** The agent is going on because a hook, ours or another, sent it back. */
  stop_hook_active: v.nullish(v.boolean()),
  background_tasks: v.nullish(v.array(v.object({ status: v.optional(v.string()) }))),
});

type HookEvent = v.InferOutput<typeof HookEventSchema>;

/** Claude Code reports the end of a background task as a prompt that starts with this. */
const TASK_NOTIFICATION = "<task-notification>";

const MOST_PROMPTS = 5;

export type Reviewer = (root: string, request: Pick<ReviewRequest, "context" | "intent">) => Promise<ReviewRun>;

/** One call of the hook. */
interface Hook {
  event: HookEvent;
  env: Env;
  /** Where its turn is stored. */
  file: string;
  /** The worktrees that its `cwd` lies in, innermost first. */
  roots: string[];
}

/** Answers the JSON that an agent gives its hook. It never throws: a fault lets the turn end, with a warning. */
export async function answerHook(input: string, env: Env, review: Reviewer): Promise<HookReply> {
  if (env[INSIDE_EXPERT]) return {};
  try {
    const event = parseJson(input);
    if (!v.is(HookEventSchema, event))
      throw new UsageError("Stdin is not the JSON of a UserPromptSubmit or Stop hook.");
    const hook = { event, env, file: turnFile(event.session_id, env), roots: await rootsAround(event.cwd, env) };
    if (event.hook_event_name === "Stop") return await endTurn(hook, review);
    const isFromUser = !event.agent_id && !event.prompt?.trimStart().startsWith(TASK_NOTIFICATION);
    writeTurn(hook.file, isFromUser ? await beginTurn(hook) : await continueTurn(hook));
    return {};
  } catch (error) {
    return { systemMessage: notReviewed(messageOf(error)) };
  }
}

/** The top of the working tree, and of each project of which that is a submodule. */
async function rootsAround(cwd: string, env: Env): Promise<string[]> {
  if (!existsSync(cwd) || !foldersUpToRoot(cwd).some(isRoot)) return [];
  const repository = await openRepository({ cwd, env });
  const superproject = await askGit(repository, ["rev-parse", "--show-superproject-working-tree"]);
  return superproject ? [repository.cwd, ...(await rootsAround(superproject, env))] : [repository.cwd];
}

const isRoot = (folder: string): boolean => existsSync(join(folder, ".git"));

/** Work that has not been reviewed, after an interruption or an outage, carries over with its prompts. */
async function beginTurn({ event, env, file, roots }: Hook): Promise<Turn> {
  const now = Date.now();
  const last = readTurn(file);
  const carried = last?.worktrees.filter(({ root, isOpen }) => isOpen && isRoot(root)) ?? [];
  const worktrees: Worktree[] = [];
  for (const worktree of carried) worktrees.push(await endPause(worktree, env));
  for (const root of roots) {
    if (carried.some((worktree) => worktree.root === root)) continue;
    worktrees.push({ root, checkpoint: await takeCheckpoint(repositoryAt({ cwd: root, env })), isOpen: true });
  }
  const earlier = carried.length > 0 ? last : undefined;
  const prompts = [...(earlier?.prompts ?? []), ...(await maskedPrompt(event, env))].slice(-MOST_PROMPTS);
  return { startedAt: earlier?.startedAt ?? now, worktrees, prompts, sentBack: 0, wasPutOff: earlier?.wasPutOff };
}

async function maskedPrompt({ prompt, cwd }: HookEvent, env: Env): Promise<string[]> {
  if (!prompt?.trim()) return [];
  try {
    const { text } = await admitTask(prompt, { cwd, env });
    return [text];
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return ["(A prompt is left out: it is too large, or quotes a file that may not be sent.)"];
  }
}

/** Notes what the user edited since the last turn, so that it is no part of the work that carries over. */
async function endPause({ pausedAt, ...worktree }: Worktree, env: Env): Promise<Worktree> {
  if (!pausedAt) return worktree;
  const { head, tree } = await takeCheckpoint(repositoryAt({ cwd: worktree.root, env }));
  // On another commit, the files also differ by what git did, which may be to put the agent's work back.
  if (head !== pausedAt.head || tree === pausedAt.tree) return worktree;
  const pauses = [...worktree.checkpoint.pauses, { from: pausedAt.tree, to: tree }];
  return { ...worktree, checkpoint: { ...worktree.checkpoint, pauses } };
}

/** The stored turn, with the worktrees that the agent has entered since. Only the user's prompt starts a new count. */
async function continueTurn({ event, env, file, roots }: Hook): Promise<Turn> {
  const stored = readTurn(file);
  const known = stored?.worktrees.filter(({ root }) => isRoot(root)) ?? [];
  const worktrees = known.map(({ root, checkpoint }) => ({ root, checkpoint, isOpen: true }));
  for (const root of roots) {
    if (known.some((worktree) => worktree.root === root)) continue;
    const repository = repositoryAt({ cwd: root, env });
    const checkpoint = stored ? await takeCheckpoint(repository, stored.startedAt) : await checkpointAtHead(repository);
    worktrees.push({ root, checkpoint, isOpen: true });
  }
  if (stored) return { ...stored, worktrees };
  // With the count lost, an agent that has been sent back could be sent back for ever.
  return { startedAt: Date.now(), worktrees, prompts: [], sentBack: event.stop_hook_active ? MOST_SEND_BACKS : 0 };
}

type PlacedWork = OwnWork & { root: string };

async function endTurn(hook: Hook, review: Reviewer): Promise<HookReply> {
  const { event, env, file } = hook;
  const turn = await continueTurn(hook);
  const work: PlacedWork[] = [];
  for (const { root, checkpoint } of turn.worktrees) {
    const found = await ownWorkSince(checkpoint, repositoryAt({ cwd: root, env }));
    work.push(...found.map((each) => ({ ...each, root })));
  }

  const workDigest = digest(JSON.stringify(work.flatMap(({ files }) => [...files]).sort()), 16);
  if (work.length === 0 || workDigest === turn.blocked) {
    writeTurn(file, await closeTurn(turn, [], env));
    return work.length === 0 ? {} : LEFT_AS_IT_WAS;
  }
  const isBusy = event.background_tasks?.some(({ status = "running" }) => status === "running");
  if (isBusy && !turn.wasPutOff) {
    writeTurn(file, { ...turn, wasPutOff: true });
    return PUT_OFF;
  }

  // If the turn cannot be saved, this throws before anything is paid for.
  writeTurn(file, turn);
  const reviews: TurnReview[] = [];
  for (const each of work) reviews.push(await reviewWork(each, turn, hook, review));
  const unreviewed = reviews.filter(({ failure }) => failure !== undefined).map(({ root }) => root);
  const reply = replyTo(reviews, turn.sentBack);
  if (reply.decision) {
    const blocked = unreviewed.length === 0 ? workDigest : undefined;
    writeTurn(file, { ...turn, sentBack: turn.sentBack + 1, blocked });
  } else {
    writeTurn(file, await closeTurn(turn, unreviewed, env));
  }
  return reply;
}

async function reviewWork(work: PlacedWork, turn: Turn, { roots }: Hook, review: Reviewer): Promise<TurnReview> {
  const { root, before, after, files } = work;
  const places = [work.keptIn, root === roots[0] ? undefined : root].filter((place) => place !== undefined);
  const keptIn = places.join(" of ") || undefined;
  const label = work.keptIn ? `the turn's changes in ${work.keptIn}` : "the turn's changes";
  const written = new Set([...files.keys()].map((path) => resolve(root, path)));
  const isNoise = (path: string): boolean => !written.has(path);
  const intent = turn.prompts.join("\n\n") || undefined;
  try {
    const run = await review(root, { context: { change: { kind: "trees", label, before, after }, isNoise }, intent });
    return { root, keptIn, run, failure: failureOf(run) };
  } catch (error) {
    return { root, keptIn, failure: messageOf(error) };
  }
}

/** Each worktree starts afresh, except those of `unreviewed`. A background task may go on with no new prompt. */
async function closeTurn(turn: Turn, unreviewed: string[], env: Env): Promise<Turn> {
  const startedAt = Date.now();
  const worktrees: Worktree[] = [];
  for (const { root, checkpoint } of turn.worktrees) {
    const now = await takeCheckpoint(repositoryAt({ cwd: root, env }));
    const pausedAt = { head: now.head, tree: now.tree };
    const isOpen = unreviewed.includes(root);
    worktrees.push(isOpen ? { root, checkpoint, isOpen, pausedAt } : { root, checkpoint: now, isOpen });
  }
  return { startedAt, worktrees, prompts: turn.prompts, sentBack: turn.sentBack };
}

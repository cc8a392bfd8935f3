// What GitHub and GitLab have in common. A merge request is a pull request here, and a note is a comment.

import { ConsiliumError, UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import type { PullRequestView } from "../repo/change-source.ts";
import type { Place } from "../repo/git.ts";

export interface ApiOptions {
  /** Names the proxy, if there is one. */
  env: Env;
  signal?: AbortSignal;
  /** Told of each wait for a rate limit. */
  onWait?(message: string): void;
  pause?(ms: number): Promise<void>;
}

export interface ForgeOptions extends Place, ApiOptions {
  config?: { gitlabHost?: string };
  /** The pull request's web page, where that is known. It then names the forge and the repository. */
  page?: string;
}

export interface Forge {
  /** What git needs to fetch a pull request, and what its author says of it. */
  view(number: number): Promise<PullRequestView>;
  /** The one with that number, else the one that started the CI job, else the current branch's. */
  open(number: number | undefined): Promise<PullRequestClient>;
}

/** A pull request that exists, with the means to write to it. The token stays inside. */
export interface PullRequestClient {
  /** For messages. */
  forgeName: string;
  repository: string;
  number: number;
  headSha: string;
  /** A client for the pull request as it is at this moment, since a push may have moved the head. */
  reread(): Promise<PullRequestClient>;
  compareWithHead(sha: string): Promise<Relation>;
  files(): Promise<FileDiff[]>;
  /** Those on the pull request as a whole, oldest first. Anyone can paste a marker, so `isOurs` goes by the author. */
  comments(): Promise<(Comment & { isOurs: boolean })[]>;
  /** Replaces `earlier` if that still exists. */
  postComment(body: string, earlier?: Comment): Promise<{ url: string; updated: boolean }>;
  /** The threads that our own account started on lines of the diff. */
  ownThreads(): Promise<Thread[]>;
  /** Gives the number that the forge took. One whose place it refuses is left out. */
  startThreads(drafts: Draft[]): Promise<number>;
  /** Replaces the thread's first comment. */
  editThread(thread: Thread, body: string): Promise<void>;
  setResolved(thread: Thread, resolved: boolean): Promise<void>;
  /** The word after the fence of a suggestion that replaces `count` lines. Nothing, if `code` cannot be one. */
  suggestionLanguage(code: string, count: number): string | undefined;
  /** Nothing, if the token may not ask. */
  canWrite(author: Author): Promise<boolean | undefined>;
}

/** What a commit is to a pull request's head. */
export type Relation =
  | "head"
  | "ancestor"
  /** As the trial merge is that a CI job checks out. */
  | "descendant"
  /** As after a force-push. */
  | "diverged"
  /** The forge does not have the commit. */
  | "absent"
  /** The forge would not compare them, as when they are far apart. */
  | "unknown";

export interface Author {
  id: number;
  login: string;
}

export interface Comment {
  id: number;
  body: string;
  /** Absent once the account is deleted. */
  author?: Author;
  /** In ISO 8601. */
  createdAt?: string;
}

export interface Thread {
  id: string;
  first: Comment;
  replies: Comment[];
  path?: string;
  /** Where it is now. Absent once its code has changed. */
  line?: number;
}

export interface FileDiff {
  path: string;
  /** The same as `path`, unless the file was renamed. */
  oldPath: string;
  /** Empty where the forge finds it too large to show. */
  patch: string;
}

/** A line of a diff. An added one has only `newLine`, a removed one only `oldLine`, an unchanged one both. */
export interface DiffLine {
  text: string;
  oldLine?: number;
  newLine?: number;
}

export interface Draft {
  file: FileDiff;
  at: DiffLine;
  /** The first line that its suggestion replaces, if that is above `at`. */
  startLine?: number;
  body: string;
}

export class ForgeError extends ConsiliumError {
  constructor(
    message: string,
    /** Absent when no answer came, or a rate limit stood in the way. */
    readonly status?: number,
  ) {
    super(message);
  }
}

/** For `catch`: a refusal with that status and those words becomes `undefined`. */
export function ignoring(status: number, words = /./): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ForgeError && error.status === status && words.test(error.message)) return undefined;
    throw error;
  };
}

/** For `catch`: what the failure of a comparison says of the commit. */
export function relationOnRefusal(error: unknown): Relation {
  if (!(error instanceof ForgeError) || error.status === undefined) throw error;
  return error.status === 404 ? "absent" : "unknown";
}

/** For `catch`: what the failure of a permission check says. One who is no member is not found. */
export function accessOnRefusal(error: unknown): false | undefined {
  if (!(error instanceof ForgeError) || error.status === undefined) throw error;
  return error.status === 404 ? false : undefined;
}

/** For `catch`, before any model is called: a refusal is then the user's to correct. */
export function explaining(attempt: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof ForgeError)) throw error;
    const message = `${attempt}. ${error.message}`;
    throw error.status && error.status < 500 ? new UsageError(message) : new ForgeError(message);
  };
}

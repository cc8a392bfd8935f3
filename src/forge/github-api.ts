// The little of GitHub's REST API that posting needs: one request at a time, pages, rate limits.

import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { ConsiliumError, messageOf } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { httpRequest } from "../platform/http.ts";
import { parseJson } from "../platform/outside-json.ts";
import { VERSION } from "../platform/version.ts";
import { clip, collapseSpaces, visible } from "../report/markup/characters.ts";
import { formatDuration } from "../report/quantities.ts";

export class GitHubError extends ConsiliumError {
  constructor(
    message: string,
    /** Absent when no answer came, or a rate limit stood in the way. */
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface GitHubApi {
  get<Value>(path: string, schema: v.GenericSchema<unknown, Value>): Promise<Value>;
  /** Every page of a list. */
  list<Item>(path: string, schema: v.GenericSchema<unknown, Item>): Promise<Item[]>;
  /** Gives the web address of what was written. */
  write(method: "POST" | "PATCH", path: string, body: object): Promise<string>;
}

export interface ApiOptions {
  /** Names the proxy, if there is one. */
  env: Env;
  signal?: AbortSignal;
  /** Told of each wait for a rate limit. */
  onWait?(message: string): void;
  pause?(ms: number): Promise<void>;
}

const REQUEST_TIMEOUT = 30_000;
const RETRIES = 2;
const LONGEST_WAIT = 120_000;
// GitHub asks for a second between writes, and for a minute after a secondary limit that names no time.
const BETWEEN_WRITES = 1000;
const UNSTATED_WAIT = 60_000;

const HINTS: Record<number, string> = {
  401: 'The token is wrong or has expired. Run "gh auth login", or set a new GITHUB_TOKEN.',
  403: 'The token needs "pull-requests: write". In Actions, that of a pull request from a fork is read-only.',
  404: "Check the repository and the number, and that the token may see them.",
};

const DetailSchema = v.pipe(
  v.object({ field: v.nullish(v.string()), code: v.nullish(v.string()), message: v.nullish(v.string()) }),
  // The message is often half a sentence about the field, such as "could not be resolved", and may be missing.
  v.transform(({ field, code, message }) =>
    field && !message?.includes(field) ? `${field} ${message ?? code ?? ""}` : message,
  ),
);
const RefusalSchema = v.object({
  message: v.string(),
  errors: v.fallback(v.array(v.union([v.string(), DetailSchema])), []),
});

export function createGitHubApi(root: string, token: string, options: ApiOptions): GitHubApi {
  const { signal, onWait, pause } = options;
  const wait = pause ?? ((ms: number) => sleep(ms, undefined, { signal }));
  const fault = (message: string, status?: number) =>
    new GitHubError(visible(message.replaceAll(token, "[token]")), status);
  let hasWritten = false;

  async function request(method: string, url: string, body?: object): Promise<{ data: unknown; headers: Headers }> {
    for (let retry = 0; ; retry++) {
      // A POST that failed on the way may still have been carried out, and a second would post twice.
      const mayRepeat = method !== "POST" && retry < RETRIES;
      const reply = await send(method, url, token, body, options).catch((error: unknown) => {
        signal?.throwIfAborted();
        if (!mayRepeat) throw fault(`Cannot reach ${root}: ${messageOf(error)}`);
      });
      if (reply && reply.status < 300) return reply;
      if (!reply || (reply.status >= 500 && mayRepeat)) {
        await wait(1000 * 2 ** retry);
        continue;
      }
      const words = `GitHub answered ${reply.status}: ${wordsOf(reply.data)}`;
      const limit = limitWait(reply.status, reply.headers, words, retry);
      if (limit === undefined) throw fault([words, HINTS[reply.status]].filter(Boolean).join(" "), reply.status);
      if (limit > LONGEST_WAIT || retry >= RETRIES) throw fault(`${words} Try again in ${formatDuration(limit)}.`);
      onWait?.(`GitHub's rate limit was reached. Waiting ${formatDuration(limit)}.`);
      await wait(limit);
    }
  }

  function read<Value>(schema: v.GenericSchema<unknown, Value>, data: unknown): Value {
    const parsed = v.safeParse(schema, data);
    if (parsed.success) return parsed.output;
    throw fault(`${root} does not answer as GitHub's API does. Check GITHUB_API_URL, GH_HOST and any proxy.`);
  }

  return {
    get: async (path, schema) => read(schema, (await request("GET", root + path)).data),
    async list(path, schema) {
      const items = [];
      for (let url: string | undefined = `${root}${path}?per_page=100`; url; ) {
        if (!url.startsWith(`${root}/`))
          throw fault(`The next page is not on ${root}, and the token goes nowhere else.`);
        const { data, headers } = await request("GET", url);
        items.push(...read(v.array(schema), data));
        url = /<([^>]+)>;\s*rel="next"/.exec(headers.get("link") ?? "")?.[1];
      }
      return items;
    },
    async write(method, path, body) {
      if (hasWritten) await wait(BETWEEN_WRITES);
      hasWritten = true;
      return read(v.object({ html_url: v.string() }), (await request(method, root + path, body)).data).html_url;
    },
  };
}

async function send(method: string, url: string, token: string, body: object | undefined, { env, signal }: ApiOptions) {
  const headers = {
    accept: "application/vnd.github+json",
    authorization: `Bearer ${token}`,
    "user-agent": `consilium/${VERSION}`,
  };
  const reply = await httpRequest(url, { env, signal, method, headers, body, timeoutMs: REQUEST_TIMEOUT });
  return { ...reply, data: parseJson(reply.body.toString()) };
}

/** How long a rate limit lasts, by GitHub's rules in their order. Nothing if the refusal is not one. */
function limitWait(status: number, headers: Headers, words: string, retry: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const seconds = (name: string): number => Number.parseInt(headers.get(name) ?? "", 10) * 1000;
  if (seconds("retry-after") >= 0) return seconds("retry-after");
  if (headers.get("x-ratelimit-remaining") === "0" && seconds("x-ratelimit-reset") > 0) {
    return Math.max(1000, seconds("x-ratelimit-reset") - Date.now());
  }
  return status === 429 || /rate limit/i.test(words) ? UNSTATED_WAIT * 2 ** retry : undefined;
}

function wordsOf(data: unknown): string {
  const refusal = v.safeParse(RefusalSchema, data);
  if (!refusal.success) return "no reason was given.";
  const { message, errors } = refusal.output;
  return `${clip(collapseSpaces([message, ...errors].filter(Boolean).join(": ")), 500).replace(/\.$/, "")}.`;
}

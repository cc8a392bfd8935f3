// What both forges' APIs need: one request at a time, pages, retries and rate limits.
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { messageOf, UsageError } from "../platform/errors.ts";
import { httpRequest } from "../platform/http.ts";
import { parseJson } from "../platform/outside-json.ts";
import { clip, collapseSpaces, formatDuration, visible } from "../platform/text.ts";
import { VERSION } from "../platform/version.ts";
import { type ApiOptions, ForgeError } from "./forge.ts";

/** Where the forges differ. */
export interface Dialect {
  name: string;
  accept: string;
  /** What the user can set to name the server. */
  settings: string;
  /** What to do about a refusal, by its status. */
  hints: Record<number, string>;
  nextPage(url: string, headers: Headers): string | undefined;
  /** Reads the reason from the body of a refusal. */
  refusal: Schema<string>;
  /** For an API that refuses with the status 200: the status that such a body stands for. */
  statusInBody?(data: unknown): number | undefined;
  /** Every POST to this API may be carried out twice with no harm. */
  isIdempotent?: boolean;
}

type Schema<Value> = v.GenericSchema<unknown, Value>;

export interface Api {
  get<Value>(path: string, schema: Schema<Value>): Promise<Value>;
  /** Every page of a list. */
  list<Item>(path: string, schema: Schema<Item>): Promise<Item[]>;
  write<Value>(method: "POST" | "PATCH" | "PUT", path: string, body: object, schema: Schema<Value>): Promise<Value>;
}

const REQUEST_TIMEOUT = 30_000;
const RETRIES = 2;
const LONGEST_WAIT = 120_000;
// GitHub asks for a second between writes, and for a minute after a secondary limit that names no time.
const BETWEEN_WRITES = 1000;
const UNSTATED_WAIT = 60_000;

export function createApi(dialect: Dialect, root: string, token: string | undefined, options: ApiOptions): Api {
  const { name, accept, settings, hints } = dialect;
  // fetch would quote a bad header value in its error.
  if (token && !/^[!-~]+$/.test(token)) {
    throw new UsageError(`The token for ${name} holds a space or another stray character. Copy it again.`);
  }
  // fetch drops this header on a redirect to another host. It would keep GitLab's own PRIVATE-TOKEN.
  const headers = { accept, "user-agent": `consilium/${VERSION}`, ...(token && { authorization: `Bearer ${token}` }) };
  const { env, signal, onWait, pause } = options;
  const wait = pause ?? ((ms: number) => sleep(ms, undefined, { signal }));
  const backOff = (retry: number) => wait(1000 * 2 ** retry);
  const fault = (message: string, status?: number) =>
    new ForgeError(visible(token ? message.replaceAll(token, "[token]") : message), status);
  let hasWritten = false;

  async function request(method: string, url: string, body?: object): Promise<{ data: unknown; headers: Headers }> {
    for (let retry = 0; ; retry++) {
      // A POST that failed on the way may still have been carried out, and a second would post twice.
      const mayRepeat = (method !== "POST" || dialect.isIdempotent) && retry < RETRIES;
      const sent = httpRequest(url, { env, signal, method, headers, body, timeoutMs: REQUEST_TIMEOUT });
      const reply = await sent.catch((error: unknown) => {
        signal?.throwIfAborted();
        if (!mayRepeat) throw fault(`Cannot reach ${root}: ${messageOf(error)}`);
      });
      if (!reply) {
        await backOff(retry);
        continue;
      }
      const data = parseJson(reply.body.toString());
      const statusInBody = reply.status < 300 ? dialect.statusInBody?.(data) : undefined;
      const status = statusInBody ?? reply.status;
      if (status < 300) return { data, headers: reply.headers };
      if (status >= 500 && mayRepeat) {
        await backOff(retry);
        continue;
      }
      const answered = statusInBody ? "answered" : `answered ${status}`;
      const words = `${name} ${answered}: ${reasonIn(dialect, data)}`;
      const limit = rateLimitWait(status, reply.headers, words, retry);
      if (limit === undefined) throw fault([words, hints[status]].filter(Boolean).join(" "), status);
      if (limit > LONGEST_WAIT || retry >= RETRIES) throw fault(`${words} Try again in ${formatDuration(limit)}.`);
      onWait?.(`${name}'s rate limit was reached. Waiting ${formatDuration(limit)}.`);
      await wait(limit);
    }
  }

  function read<Value>(schema: Schema<Value>, data: unknown): Value {
    const parsed = v.safeParse(schema, data);
    if (parsed.success) return parsed.output;
    throw fault(`${root} does not answer as ${name}'s API does. Check ${settings} and any proxy.`);
  }

  return {
    async get(path, schema) {
      const { data } = await request("GET", root + path);
      return read(schema, data);
    },
    async list(path, schema) {
      const items = [];
      let url: string | undefined = `${root}${path}${path.includes("?") ? "&" : "?"}per_page=100`;
      while (url) {
        if (!url.startsWith(`${root}/`)) {
          throw fault(`The next page is not on ${root}, and the token goes nowhere else.`);
        }
        const page = await request("GET", url);
        items.push(...read(v.array(schema), page.data));
        url = dialect.nextPage(url, page.headers);
      }
      return items;
    },
    async write(method, path, body, schema) {
      if (hasWritten) await wait(BETWEEN_WRITES);
      hasWritten = true;
      const { data } = await request(method, root + path, body);
      return read(schema, data);
    },
  };
}

/**
 * How long a rate limit lasts, or nothing if the refusal is no rate limit.
 * These are GitHub's rules in their order. GitLab sends the first header too.
 */
function rateLimitWait(status: number, headers: Headers, words: string, retry: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const inMilliseconds = (header: string): number => Number.parseInt(headers.get(header) ?? "", 10) * 1000;
  const retryAfter = inMilliseconds("retry-after");
  if (retryAfter >= 0) return retryAfter;
  const resetAt = inMilliseconds("x-ratelimit-reset");
  if (headers.get("x-ratelimit-remaining") === "0" && resetAt > 0) return Math.max(1000, resetAt - Date.now());
  return status === 429 || /rate limit/i.test(words) ? UNSTATED_WAIT * 2 ** retry : undefined;
}

function reasonIn({ refusal }: Dialect, data: unknown): string {
  const reason = v.safeParse(refusal, data);
  return reason.success ? `${clip(collapseSpaces(reason.output), 500).replace(/\.$/, "")}.` : "no reason was given.";
}

import { FetchError, ofetch } from "ofetch";
import { ConsiliumError, messageOf, systemCode } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { fetchFor } from "../platform/proxy.ts";
import { withTimeLimit } from "../platform/time-limit.ts";
import { formatDuration } from "../report/quantities.ts";

export interface DownloadOptions {
  env: Env;
  /** For the whole answer. ofetch's own `timeout` ends with the headers. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** Makes it a POST. */
  body?: object;
}

/** The server is there, but gave an error or something other than JSON. */
export class BadAnswer extends ConsiliumError {
  readonly status?: number;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** Throws a ConsiliumError whose message is the cause alone, without the address, which may hold a password. */
export function downloadJson(url: string, { env, timeoutMs, signal, body }: DownloadOptions): Promise<unknown> {
  return withTimeLimit(timeoutMs, signal, async (limit) => {
    const request = { method: body ? "POST" : "GET", body, signal: limit, retry: 0 };
    try {
      const client = ofetch.create({}, { fetch: await fetchFor(url, env) });
      return JSON.parse(await client(url, { ...request, responseType: "text" }));
    } catch (error) {
      signal?.throwIfAborted();
      if (limit.aborted) throw new ConsiliumError(`no answer within ${formatDuration(timeoutMs)}`);
      if (error instanceof SyntaxError) throw new BadAnswer("the answer is not JSON");
      if (error instanceof FetchError && error.status) throw new BadAnswer(`HTTP ${error.status}`, error.status);
      throw new ConsiliumError(`cannot connect (${rootCause(error)})`);
    }
  });
}

function rootCause(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return rootCause(error.cause);
  return systemCode(error) ?? messageOf(error);
}

// One web request: through the user's proxy, within a time limit, and never repeated.
import { ofetch } from "ofetch";
import type { Env } from "./folders.ts";
import { fetchFor } from "./proxy.ts";
import { TimeLimit } from "./time-limit.ts";

export interface HttpRequest {
  /** Names the proxy, if there is one. */
  env: Env;
  /** For the whole answer. ofetch's own `timeout` ends with the headers, and is dropped when there is a signal. */
  timeoutMs: number;
  signal?: AbortSignal;
  method?: string;
  headers?: Record<string, string>;
  /** Sent as JSON. */
  body?: object;
  /** For a long download: `timeoutMs` then starts again with each piece. `total` is 0 if unknown. Throwing stops it. */
  onProgress?(received: number, total: number): void;
}

export interface HttpResponse {
  status: number;
  headers: Headers;
  body: Buffer;
}

export class HttpTimeout extends Error {}

/** Any status is an answer. Throws the signal's reason, an HttpTimeout, or the network's own error. */
export async function httpRequest(url: string, request: HttpRequest): Promise<HttpResponse> {
  const { env, timeoutMs, signal, method, headers, body, onProgress } = request;
  const limit = new TimeLimit(signal).abortAfter(timeoutMs, new HttpTimeout(`no answer within ${timeoutMs / 1000} s`));
  try {
    const response = await ofetch.create({}, { fetch: await fetchFor(url, env) }).raw(url, {
      method,
      headers,
      body,
      signal: limit.signal,
      retry: false,
      ignoreResponseError: true,
      responseType: "stream",
    });
    const chunks: Uint8Array[] = [];
    let received = 0;
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      received += chunk.length;
      if (!onProgress || !response.ok) continue;
      limit.refresh();
      onProgress(received, Number(response.headers.get("content-length")));
    }
    return { status: response.status, headers: response.headers, body: Buffer.concat(chunks) };
  } catch (error) {
    if (limit.signal.aborted) throw limit.signal.reason;
    // An unread body would keep the process alive.
    limit.abort();
    throw rootCause(error);
  } finally {
    limit.release();
  }
}

/** Node's fetch says only "fetch failed" or "terminated", and ofetch adds the address, which may hold a password. */
function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}

// One web request: through the user's proxy, within a time limit, and never repeated.

import { ofetch } from "ofetch";
import type { Env } from "./folders.ts";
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

// Which proxy a web request goes through, by the variables that curl reads.

/** Whether an address is on this machine. Names that merely resolve to it do not count. */
export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(hostOf(url));
}

export function proxyFor(url: string, env: Env): string | undefined {
  const host = hostOf(url);
  const exempt = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  const domains = exempt.filter(Boolean).map((entry) => entry.replace(/^\*?\.|:\d+$/g, ""));
  if (isLoopback(url) || domains.some((domain) => domain === "*" || `.${host}`.endsWith(`.${domain}`)))
    return undefined;
  const ofScheme = /^https:/i.test(url) ? env.https_proxy || env.HTTPS_PROXY : env.http_proxy || env.HTTP_PROXY;
  const proxy = ofScheme || env.all_proxy || env.ALL_PROXY;
  if (!proxy) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** The `fetch` for that address. Node's own reads no proxy variable, and Bun's would proxy loopback too. */
export async function fetchFor(url: string, env: Env): Promise<typeof fetch> {
  const proxy = proxyFor(url, env);
  if (process.versions.bun) return withOptions(fetch, { proxy: proxy ?? false });
  if (proxy === undefined || process.versions.deno) return fetch;
  // Node has proxy agents of its own since 22.21 and 24.5, as it has this flag. Node 26 rejects the dispatcher below.
  if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
    const [http, https, client] = await Promise.all([
      import("node:http"),
      import("node:https"),
      import("node-fetch-native/node"),
    ]);
    const options = { keepAlive: false, proxyEnv: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } };
    const agent = ({ protocol }: URL) => new (protocol === "https:" ? https : http).Agent(options);
    return withOptions(client.fetch, { agent });
  }
  const loaded = await import("node-fetch-native/proxy");
  // It is CommonJS, whose exports a split bundle offers only as `default`.
  const { createProxy } = "default" in loaded ? (loaded.default as typeof loaded) : loaded;
  return withOptions(fetch, { dispatcher: createProxy({ url: proxy, noProxy: [] }).dispatcher });
}

function withOptions(send: typeof fetch, options: object): typeof fetch {
  return ((input, init) => send(input, { ...init, ...options })) as typeof fetch;
}

function hostOf(url: string): string {
  try {
    return new URL(url).hostname;
  } catch {
    return "";
  }
}

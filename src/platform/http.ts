// One web request: through the user's proxy, within a time limit, and never repeated.

import { clearTimeout, setTimeout } from "node:timers";
import { ofetch } from "ofetch";
import type { Env } from "./folders.ts";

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
  const { env, timeoutMs, method, headers, body, onProgress } = request;
  const own = new AbortController();
  const signal = request.signal ? AbortSignal.any([request.signal, own.signal]) : own.signal;
  const timer = setTimeout(() => own.abort(new HttpTimeout(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
  try {
    const client = ofetch.create({}, { fetch: await fetchFor(url, env) });
    const response = await client.raw(url, {
      method,
      headers,
      body,
      signal,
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
      timer.refresh();
      onProgress(received, Number(response.headers.get("content-length")));
    }
    return { status: response.status, headers: response.headers, body: Buffer.concat(chunks) };
  } catch (error) {
    if (signal.aborted) throw signal.reason;
    // An unread body would keep the process alive.
    own.abort();
    throw rootCause(error);
  } finally {
    clearTimeout(timer);
  }
}

/** Node's fetch says only "fetch failed" or "terminated", and ofetch adds the address, which may hold a password. */
function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}

/** Whether an address is on this machine. Names that merely resolve to it do not count. */
export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(hostOf(url));
}

/**
 * The proxy for an address, by the variables that curl reads. proxy-from-env 1.1 will not do: it reads only
 * `process.env`, and exempts no subdomain of a plain `NO_PROXY` entry.
 */
export function proxyFor(url: string, env: Env): string | undefined {
  if (isLoopback(url) || isExempt(hostOf(url), env)) return undefined;
  const ofScheme = /^https:/i.test(url) ? env.https_proxy || env.HTTPS_PROXY : env.http_proxy || env.HTTP_PROXY;
  const proxy = ofScheme || env.all_proxy || env.ALL_PROXY;
  if (!proxy) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function isExempt(host: string, env: Env): boolean {
  const entries = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  // "*.example.com", ".example.com" and "example.com:443" all stand for the domain and its subdomains.
  const domains = entries.filter(Boolean).map((entry) => entry.replace(/^\*?\.|:\d+$/g, ""));
  return domains.some((domain) => domain === "*" || host === domain || host.endsWith(`.${domain}`));
}

/** The `fetch` for that address. Node's own reads no proxy variable, and Bun's would proxy loopback too. */
async function fetchFor(url: string, env: Env): Promise<typeof fetch> {
  const proxy = proxyFor(url, env);
  if (process.versions.bun) return withOptions(fetch, { proxy: proxy ?? false });
  if (proxy === undefined || process.versions.deno) return fetch;
  // Node has proxy agents of its own since 22.21 and 24.5, as it has this flag. Node 26 rejects the dispatcher below.
  if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
    // These are large, and only a user with a proxy needs them.
    const client = await import("node-fetch-native/node");
    const [http, https] = await Promise.all([import("node:http"), import("node:https")]);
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

// Which proxy a web request goes through, by the variables that curl reads.
import type { Env } from "./folders.ts";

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
  // An http.Agent works on every Node. A dispatcher for the built-in fetch does not: Node 26 changed their interface.
  const [agents, client] = await Promise.all([import("node-fetch-native/proxy"), import("node-fetch-native/node")]);
  // It is CommonJS, whose exports a split bundle offers only as `default`.
  const { createProxy } = "default" in agents ? (agents.default as typeof agents) : agents;
  return withOptions(client.fetch, { agent: createProxy({ url: proxy, noProxy: [] }).agent });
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

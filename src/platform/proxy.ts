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

// Model servers on the user's machine: where they are and what they serve.
import * as v from "valibot";
import { BadAnswer, downloadJson } from "../../catalog/download.ts";
import { forwardedBy, servedWindow } from "../../catalog/model-servers.ts";
import type { HarnessModel } from "../../harness/harness.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { isLoopback } from "../../platform/http.ts";
import { configuredProviders } from "./connected.ts";
import type { Scope } from "./scope.ts";

export interface LocalServer {
  /** Its id in OpenCode. */
  provider: string;
  name: string;
  /** Ends in /v1. */
  baseUrl: string;
  /** Its chat models that run on this machine. */
  models: string[];
  /** Why it has none. */
  error?: string;
  /** The tokens that a model is served with, which is often far less than it was trained for. */
  windowOf(model: string): Promise<number | undefined>;
}

const TIMEOUT_MS = 5000;
const ModelsSchema = v.object({ data: v.nullable(v.array(v.object({ id: v.string() })), []) });

const KINDS = [
  {
    provider: "ollama",
    name: "Ollama",
    port: 11434,
    address: (env: Env) => env.OLLAMA_HOST,
  },
  {
    provider: "lmstudio",
    name: "LM Studio",
    port: 1234,
    address: (env: Env) => env.LMSTUDIO_HOST,
  },
  {
    provider: "llamacpp",
    name: "llama.cpp",
    port: 8080,
    address: (env: Env) => `${env.LLAMA_ARG_HOST || "127.0.0.1"}${env.LLAMA_ARG_PORT ? `:${env.LLAMA_ARG_PORT}` : ""}`,
  },
];

/** Asks each kind of server: at its address in OpenCode's config, else in its variable, else at its usual port. */
export function findLocalServers({ workspace, signal }: Scope): Promise<LocalServer[]> {
  const { env } = workspace;
  const configured = configuredProviders(workspace);
  const servers = KINDS.map(async (kind): Promise<LocalServer> => {
    const own = configured.filter(({ id, baseUrl }) => baseUrl && id.replace(/\W/g, "") === kind.provider).at(-1);
    const root = rootOf(own?.baseUrl ?? (kind.address(env) || "127.0.0.1"), kind.port);
    const address = { baseUrl: root, env, signal };
    const windowOf = (model: string) => servedWindow(address, model, false);
    const server = { provider: own?.id ?? kind.provider, name: kind.name, baseUrl: `${root}/v1`, windowOf };
    try {
      const answer = await downloadJson(`${root}/v1/models`, { env, signal, timeoutMs: TIMEOUT_MS });
      const listed = v.parse(ModelsSchema, answer).data.map(({ id }) => id);
      const isForwarded = await forwardedBy(address);
      const models = listed.filter((id) => !/embed|rerank|[{}#]/i.test(id) && !isForwarded(id));
      return { ...server, models, ...(models.length === 0 && { error: "it has no local chat model" }) };
    } catch (error) {
      signal?.throwIfAborted();
      return { ...server, models: [], error: v.isValiError(error) ? "it lists no models" : messageOf(error) };
    }
  });
  return Promise.all(servers);
}

/** The ids of the local models whose server is up. If a server lists its models, only the listed ones count. */
export async function answeringLocally(models: HarnessModel[], { workspace, signal }: Scope): Promise<Set<string>> {
  const addresses = new Set(models.map(({ baseUrl = "" }) => baseUrl).filter(isLoopback));
  const served = [...addresses].map(async (address) => {
    const here = models.filter(({ baseUrl }) => baseUrl === address).map(({ id }) => id);
    try {
      const options = { env: workspace.env, signal, timeoutMs: TIMEOUT_MS };
      const answer = await downloadJson(`${address.replace(/\/+$/, "")}/models`, options);
      if (!v.is(ModelsSchema, answer)) return here;
      const listed = (answer.data ?? []).flatMap(({ id }) => [id, id.replace(/:latest$/, "")]);
      return here.filter((id) => listed.includes(id.slice(id.indexOf("/") + 1)));
    } catch (error) {
      signal?.throwIfAborted();
      return error instanceof BadAnswer ? here : [];
    }
  });
  return new Set((await Promise.all(served)).flat());
}

/** Reads an address as Ollama reads OLLAMA_HOST: `host`, `:port`, `host:port` or a URL. */
export function rootOf(address: string, port: number): string {
  const given = address.trim().replace(/(\/v1)?\/*$/, "");
  const host = given.replace(/^(?=:\d+$)/, "127.0.0.1");
  const url = given.includes("://") ? given : `http://${/:\d+(\/|$)/.test(host) ? host : `${host}:${port}`}`;
  // A server listens on 0.0.0.0, but Windows cannot connect to it.
  return url.replace("//0.0.0.0", "//127.0.0.1");
}

// Models on the user's machine: where their servers are, what they serve, and whether a model is really local.
// It is when OpenCode reaches it on loopback and that server does not forward it.
import * as v from "valibot";
import { BadAnswer, downloadJson } from "../../catalog/listing.ts";
import { forwardedBy, hasCloudTag, servedWindow } from "../../catalog/model-servers.ts";
import { formatModel, isOnOpencode, OPENCODE, parseModel, providerOf } from "../../config/model-names.ts";
import { type HarnessModel, nameAtProvider } from "../../harness/harness.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { isLoopback } from "../../platform/http.ts";
import { type Connection, configuredProviders } from "./connected.ts";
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

/** Models that cannot chat, and names that OpenCode would read as a placeholder or a variant. */
const UNUSABLE_NAME = /embed|rerank|[{}#]/i;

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
    address(env: Env) {
      const host = env.LLAMA_ARG_HOST || "127.0.0.1";
      return env.LLAMA_ARG_PORT ? `${host}:${env.LLAMA_ARG_PORT}` : host;
    },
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
      const models = listed.filter((id) => !UNUSABLE_NAME.test(id) && !isForwarded(id));
      if (models.length === 0) return { ...server, models, error: "it has no local chat model" };
      return { ...server, models };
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
  let url = address.trim().replace(/(\/v1)?\/*$/, "");
  if (/^:\d+$/.test(url)) url = `127.0.0.1${url}`;
  if (!url.includes("://")) {
    const [host = "", ...path] = url.split("/");
    const withPort = /:\d+$/.test(host) ? host : `${host}:${port}`;
    url = `http://${[withPort, ...path].join("/")}`;
  }
  // A server listens on 0.0.0.0, but Windows cannot connect to it.
  return url.replace("//0.0.0.0", "//127.0.0.1");
}

/** In the models.dev catalog these listen on loopback, as gateways to remote models. */
const GATEWAYS = ["lynkr", "privatemode-ai"];

/** Judges by address and name only. `findNonLocal` also asks its server. */
export function isLocal({ id, baseUrl = "" }: HarnessModel): boolean {
  return isLoopback(baseUrl) && !hasCloudTag(id) && !GATEWAYS.includes(providerOf(id));
}

/** Those of `models` that cannot be shown to be local, each with the reason. Each server is asked once. */
export async function findNonLocal(
  { workspace, signal }: Scope,
  models: string[],
  opencode: () => Promise<Connection>,
): Promise<Map<string, string>> {
  const connection: Connection = models.some(isOnOpencode) ? await opencode() : {};
  const servers = new Map<string, ReturnType<typeof forwardedBy>>();

  async function whyNotLocal(spec: string): Promise<string | undefined> {
    const { harness, model = connection.default } = parseModel(spec);
    if (harness !== OPENCODE) return `${spec} runs through ${harness}, which does not tell where it sends a prompt.`;
    if (connection.error) return `${spec} could not be checked: ${connection.error}`;
    const name = formatModel({ harness, model });
    const known = connection.models?.find(({ id }) => id === model);
    if (!known) return `${name} is not a model that OpenCode has connected.`;
    if (!known.baseUrl || !isLocal(known)) return `${name} does not run on this machine.`;

    const { baseUrl } = known;
    const asked = servers.get(baseUrl) ?? forwardedBy({ baseUrl, env: workspace.env, signal });
    servers.set(baseUrl, asked);
    try {
      const isForwarded = await asked;
      return isForwarded(nameAtProvider(known)) ? `${name} runs in the cloud: Ollama passes it on.` : undefined;
    } catch (error) {
      signal?.throwIfAborted();
      return `${name} could not be checked with its server: ${messageOf(error)}`;
    }
  }

  const reasons = await Promise.all(models.map(whyNotLocal));
  const refused = new Map<string, string>();
  for (const [index, spec] of models.entries()) {
    const reason = reasons[index];
    if (reason) refused.set(spec, reason);
  }
  return refused;
}

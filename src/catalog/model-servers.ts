// What Ollama, LM Studio and llama.cpp tell about a model beyond OpenAI's API: its real window, and where it runs.
import * as v from "valibot";
import type { Env } from "../platform/folders.ts";
import { maybe } from "../platform/outside-json.ts";
import { BadAnswer, downloadJson } from "./listing.ts";

export interface ModelServer {
  /** With or without its `/v1`. */
  baseUrl: string;
  env: Env;
  signal?: AbortSignal;
}

/** What Ollama and LM Studio give a model unless told otherwise. Ollama cuts a longer prompt without a word. */
export const SMALLEST_WINDOW = 4096;

const ANSWER_MS = 5000;
const LOAD_MS = 180_000;

const tokens = maybe(v.pipe(v.number(), v.integer(), v.minValue(1)));
const OllamaModels = v.object({
  models: v.nullable(
    v.array(v.object({ name: v.string(), context_length: tokens, remote_host: maybe(v.string()) })),
    [],
  ),
});
const StudioModels = v.object({ data: v.array(v.object({ id: v.string(), loaded_context_length: tokens })) });
const LlamaProps = v.object({ default_generation_settings: v.object({ n_ctx: tokens }) });

function request({ baseUrl, env, signal }: ModelServer, path: string, body?: object): Promise<unknown> {
  const timeoutMs = body ? LOAD_MS : ANSWER_MS;
  return downloadJson(baseUrl.replace(/(\/v1|\/api)?\/*$/, "") + path, { env, signal, timeoutMs, body });
}

/** Undefined if the server is of another kind. Throws if it gives no answer, or is in trouble. */
async function get<Schema extends v.GenericSchema>(server: ModelServer, path: string, schema: Schema) {
  const answer = await request(server, path).catch((error: unknown) => {
    if (!(error instanceof BadAnswer) || (error.status ?? 0) >= 500) throw error;
  });
  return v.parse(maybe(schema), answer) as v.InferOutput<Schema> | undefined;
}

/** Ollama ignores case in a name, and takes `latest` for a missing tag. */
const ollamaName = (name: string): string => name.toLowerCase().replace(/:latest$/, "");

/** Ollama passes a model with a `cloud` tag on to its own servers. */
export const hasCloudTag = (model: string): boolean => /:(.*-)?cloud$/i.test(model);

/** Which models the server passes on to another host. A copy of a cloud model can have any name. */
export async function forwardedBy(server: ModelServer): Promise<(model: string) => boolean> {
  const listed = (await get(server, "/api/tags", OllamaModels))?.models ?? [];
  const remote = new Set(listed.filter(({ remote_host }) => remote_host).map(({ name }) => ollamaName(name)));
  return (model) => hasCloudTag(model) || remote.has(ollamaName(model));
}

/**
 * The tokens that a model is served with, which is often far less than it was trained for. Undefined where the server
 * does not tell. Only a loaded model has a window, so with `load` the server is asked to load it.
 */
export async function servedWindow(server: ModelServer, model: string, load: boolean): Promise<number | undefined> {
  const asked = [ollamaWindow, studioWindow, llamaWindow].map((ask) => ask(server, model, load).catch(() => undefined));
  return (await Promise.all(asked)).find((window) => window !== undefined);
}

async function ollamaWindow(server: ModelServer, model: string, load: boolean): Promise<number | undefined> {
  const windowIn = (loaded?: v.InferOutput<typeof OllamaModels>): number | undefined =>
    loaded?.models.find(({ name }) => ollamaName(name) === ollamaName(model))?.context_length;
  const loaded = await get(server, "/api/ps", OllamaModels);
  if (!loaded || !load || windowIn(loaded)) return windowIn(loaded);
  if ((await forwardedBy(server))(model)) return undefined;
  // A request without a prompt only loads the model. If that fails, the question will say why.
  await request(server, "/api/generate", { model, stream: false }).catch(() => {});
  return windowIn(await get(server, "/api/ps", OllamaModels)) ?? SMALLEST_WINDOW;
}

async function studioWindow(server: ModelServer, model: string): Promise<number | undefined> {
  const listed = await get(server, "/api/v0/models", StudioModels);
  return listed?.data.find(({ id }) => id === model)?.loaded_context_length;
}

async function llamaWindow(server: ModelServer, model: string, load: boolean): Promise<number | undefined> {
  const props = await get(server, "/props", LlamaProps);
  if (!props) return undefined;
  if (props.default_generation_settings.n_ctx) return props.default_generation_settings.n_ctx;
  // A router reports 0 for itself, and passes the request on when a model is named.
  const query = new URLSearchParams({ model, autoload: String(load) });
  return (await get(server, `/props?${query}`, LlamaProps))?.default_generation_settings.n_ctx;
}

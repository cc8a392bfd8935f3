// The names of OpenCode's models, and how many tokens each really takes.

import * as v from "valibot";
import { servedWindow } from "../../catalog/model-servers.ts";
import { providerOf } from "../../config/model-names.ts";
import type { Failure } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { isLoopback } from "../../platform/http.ts";
import { amount } from "../../platform/outside-json.ts";
import { type Harness, nameAtProvider } from "../harness.ts";
import type { ModelChoice } from "./api.ts";

/** A malformed model name fails here, without asking OpenCode. */
export function chooseModel(model: string | undefined, variant: string | undefined): ModelChoice | Failure | undefined {
  if (model === undefined) return undefined;
  const [, providerID, id] = /^([^\s/-][^\s/]*)\/([^\r\n#]+)$/.exec(model) ?? [];
  if (providerID && id) return { providerID, id, ...(variant && { variant }) };
  return { code: "PARSE_ERROR", message: `"${model}" is not a model of OpenCode. Write it as provider/model.` };
}

/** A model's `limit`, as the tokens that a prompt may have. GPT-5 has a context of 400,000 and takes 272,000. */
export const LimitSchema = v.pipe(
  v.object({ context: amount, input: amount }),
  v.transform(({ context, input }) => least(context, input)),
);

/** These may also be on another machine of the user's. */
const SELF_HOSTED = /^(ollama|lm.?studio|llama.?cpp)(?!.?cloud)/i;

/** OpenCode knows what catalogs and configs say of a model, but not what its server was started with. */
export function inputLimits(env: Env): NonNullable<Harness["inputLimit"]> {
  // One at a time, since loading a model may unload the one that is being asked about.
  let turn: Promise<unknown> = Promise.resolve();
  return async (model, signal) => {
    const { id, baseUrl = "", contextWindow } = model;
    if (!isLoopback(baseUrl) && !SELF_HOSTED.test(providerOf(id))) return contextWindow;
    const served = turn.then(() => servedWindow({ baseUrl, env, signal }, nameAtProvider(model), true));
    turn = served;
    return least(contextWindow, await served);
  };
}

/** OpenCode writes 0 for a limit that it does not know. */
function least(one: number | undefined, other: number | undefined): number | undefined {
  return one && other ? Math.min(one, other) : one || other || undefined;
}

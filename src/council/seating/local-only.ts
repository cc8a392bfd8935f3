// --local-only: a model is local when OpenCode reaches it on loopback and that server does not forward it.
import { forwardedBy, hasCloudTag } from "../../catalog/model-servers.ts";
import { formatModel, OPENCODE, parseModel, providerOf } from "../../config/model-names.ts";
import { type HarnessModel, nameAtProvider } from "../../harness/harness.ts";
import { messageOf, UsageError } from "../../platform/errors.ts";
import { isLoopback } from "../../platform/http.ts";
import { HOST } from "../plan.ts";
import { askOpencode, type Connection } from "./connected.ts";
import type { Scope } from "./scope.ts";

/** In the models.dev catalog these listen on loopback, as gateways to remote models. */
const GATEWAYS = ["lynkr", "privatemode-ai"];

/** Judges by address and name only. `nonLocal` also asks its server. */
export function isLocal({ id, baseUrl = "" }: HarnessModel): boolean {
  return isLoopback(baseUrl) && !hasCloudTag(id) && !GATEWAYS.includes(providerOf(id));
}

/** Throws a UsageError unless every one of `models` is local. Calls no model. */
export async function assertLocal(scope: Scope, models: string[]): Promise<void> {
  const asked = models.filter((model) => model !== HOST);
  const refused = [...(await findNonLocal(scope, asked)).values()];
  if (refused.length === 0) return;
  throw new UsageError(
    [
      "--local-only refuses this run, and nothing was sent:",
      ...refused.map((reason) => `  ${reason}`),
      "Use only local models, fallbacks included. `consilium init --local --force` sets them up.",
    ].join("\n"),
  );
}

/** Those of `models` that cannot be shown to be local, each with the reason. */
export async function findNonLocal(scope: Scope, models: string[]): Promise<Map<string, string>> {
  const usesOpencode = models.some((model) => parseModel(model).harness === OPENCODE);
  const connection = usesOpencode ? await askOpencode(scope) : {};
  return nonLocal(scope, models, connection);
}

/** The same, where OpenCode has been asked already. Each server is asked once. */
export async function nonLocal(
  { workspace, signal }: Scope,
  models: string[],
  connection: Connection,
): Promise<Map<string, string>> {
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

  const judged = await Promise.all(models.map(async (spec) => [spec, await whyNotLocal(spec)] as const));
  return new Map(judged.flatMap(([spec, reason]) => (reason ? [[spec, reason] as const] : [])));
}

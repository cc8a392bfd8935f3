import { findFreeModels } from "../../council/seating/free-models.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../../council/workspace.ts";
import { inspectHarnesses } from "../../harness/inspect.ts";
import { readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { type DoctorCheck, type Finding, orOk, WITHOUT_OPENCODE } from "./check.ts";
import * as configChecks from "./config-checks.ts";
import * as councilChecks from "./council-checks.ts";
import { localOnly, modelsAnswer, modelsKnown, providerLogins } from "./model-checks.ts";
import { agentFindings, mcpFindings } from "./opencode-shapes.ts";
import { harness, inspectOpencode, opencodeCli, opencodeConfig } from "./program-checks.ts";

export interface DiagnoseOptions {
  /** Why the config could not be read, from `openForDoctor`. */
  configError?: string;
  /** False does not start OpenCode's server to ask which models it has. */
  checkModels?: boolean;
  /** Call each of the council's models once. */
  verify?: boolean;
}

/** A config that cannot be used is a finding, so the other checks go on with the defaults. */
export function openForDoctor(options: WorkspaceOptions): { workspace: Workspace; configError?: string } {
  try {
    return { workspace: openWorkspace(options) };
  } catch (error) {
    if (!(error instanceof ConsiliumError)) throw error;
    return { workspace: openWorkspace({ ...options, config: {} }), configError: error.message };
  }
}

/** Uses no network, and calls no model unless `verify` is set. */
export async function diagnose(scope: Scope, options: DiagnoseOptions = {}): Promise<DoctorCheck[]> {
  const { workspace, signal } = scope;
  const { config } = workspace;
  const { configError, checkModels = true, verify } = options;
  const layers = readOpencodeLayers(workspace);
  const inspection = inspectOpencode(scope);
  const [installation, others, found] = await Promise.all([
    inspection,
    inspectHarnesses(workspace, signal),
    inspection.then(({ version }) => (version && checkModels ? findFreeModels(scope, { offline: true }) : undefined)),
  ]);
  signal?.throwIfAborted();
  const { path, version } = installation;
  const council = councilChecks.councilOf(scope, {
    clis: others,
    opencode: path ? (found?.connection ?? {}) : undefined,
  });
  const shapes = (findingsOf: typeof agentFindings, fine: string): Finding[] =>
    version
      ? orOk(
          layers.flatMap((layer) => findingsOf(layer, version)),
          fine,
        )
      : [WITHOUT_OPENCODE];
  // The opencode-config check reports a broken OpenCode file, so config-file leaves it out.
  const warnings = workspace.warnings.filter(
    (warning) => !layers.some(({ error }) => error && warning.startsWith(error)),
  );

  const findings: Record<string, Finding[]> = {
    "node-version": configChecks.runtime(process.versions),
    "opencode-cli": opencodeCli(installation, council, others, config),
    "config-file": configChecks.configFile({ ...workspace, warnings }, configError),
    "experts-config": councilChecks.experts(council, config),
    "chair-config": councilChecks.chair(council, config),
    timeouts: councilChecks.timeouts(council, config),
    "models-format": councilChecks.modelsFormat(council),
    "opencode-config": path ? opencodeConfig(layers, version) : [WITHOUT_OPENCODE],
    "opencode-v2-compat": shapes(agentFindings, "This OpenCode reads every agent as written."),
    "output-file": configChecks.outputFile(workspace),
    "models-cache": configChecks.modelsCache(workspace.env, Date.now()),
    concurrency: councilChecks.concurrency(council, config),
    features: configChecks.features(config),
    standalone: configChecks.standalone(config, version !== undefined),
    "auto-approve": configChecks.permissions(config),
    "opencode-mcp": shapes(mcpFindings, "This OpenCode reads every MCP entry as written."),
    settings: configChecks.origins(workspace),
    "models-known": found ? modelsKnown(council, found, layers) : [],
    "provider-logins": found?.connection.models ? providerLogins(council, found) : [],
    "local-only": found && config.localOnly ? await localOnly(scope, council, found) : [],
    harnesses: others.map((status) => harness(status, council, others)),
    "models-answer":
      verify && council.experts.length > 0 ? await modelsAnswer(scope, council, version !== undefined) : [],
  };
  return Object.entries(findings).flatMap(([id, each]) => each.map((finding) => ({ id, ...finding })));
}

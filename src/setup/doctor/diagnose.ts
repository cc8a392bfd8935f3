// `doctor`: inspects the machine, and runs every check.

import { inspectMachine } from "../../council/seating/machine.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../../council/workspace.ts";
import { type OpencodeLayer, readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { type DoctorCheck, type Finding, orOk } from "./check.ts";
import * as configChecks from "./config-checks.ts";
import * as councilChecks from "./council-checks.ts";
import { localOnly, modelsAnswer, modelsKnown, providerLogins } from "./model-checks.ts";
import { agentFindings, configFlavour, flatMcpEntries, type OpencodeVersion } from "./opencode-shapes.ts";
import { harness, inspectOpencode, opencodeCli } from "./program-checks.ts";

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

/** Uses no network and calls no model, unless `verify` is set. */
export async function diagnose(scope: Scope, options: DiagnoseOptions = {}): Promise<DoctorCheck[]> {
  const { workspace } = scope;
  const { config } = workspace;
  const { configError, checkModels = true, verify } = options;
  const machine = inspectMachine(scope, { offline: !verify, startOpencode: checkModels });
  const [installation, clis, council] = await Promise.all([
    inspectOpencode(scope),
    machine.clis(),
    councilChecks.councilOf(workspace, machine),
  ]);
  scope.signal?.throwIfAborted();
  const { version } = installation;
  const found = version && checkModels ? await machine.freeModels() : undefined;
  const layers = version ? readOpencodeLayers(workspace) : [];
  // The opencode-config check reports a broken OpenCode file, so config-file leaves it out.
  const isAboutLayer = (warning: string): boolean => layers.some(({ error }) => error && warning.startsWith(error));
  const warnings = workspace.warnings.filter((warning) => !isAboutLayer(warning));
  const asksModels = verify && council.experts.length > 0;

  const findings: Record<string, Finding[]> = {
    "node-version": configChecks.runtime(process.versions),
    "opencode-cli": opencodeCli(installation, council, clis, config),
    "config-file": configChecks.configFile({ ...workspace, warnings }, configError),
    "experts-config": councilChecks.experts(council),
    "chair-config": councilChecks.chair(council, config),
    timeouts: councilChecks.timeouts(council, config),
    "models-format": councilChecks.modelsFormat(council),
    "opencode-config": version ? configFlavour(layers, version) : [],
    "opencode-v2-compat": version ? agentChecks(layers, version) : [],
    "output-file": configChecks.outputFile(workspace),
    "models-cache": configChecks.modelsCache(workspace.env, Date.now()),
    concurrency: councilChecks.concurrency(council, config),
    features: configChecks.features(config),
    standalone: version ? configChecks.standalone(config) : [],
    "auto-approve": configChecks.permissions(config),
    "opencode-mcp": version ? mcpChecks(layers, version) : [],
    settings: configChecks.origins(workspace),
    "models-known": found ? modelsKnown(council, found, layers) : [],
    "provider-logins": found?.connection.models ? providerLogins(council, found) : [],
    "local-only": found && config.localOnly ? await localOnly(council, machine) : [],
    harnesses: clis.map((status) => harness(status, council, clis)),
    "models-answer": asksModels ? await modelsAnswer(scope, council, version !== undefined) : [],
  };
  return Object.entries(findings).flatMap(([id, each]) => each.map((finding) => ({ id, ...finding })));
}

function agentChecks(layers: OpencodeLayer[], version: OpencodeVersion): Finding[] {
  const findings = layers.flatMap((layer) => agentFindings(layer, version));
  return orOk(
    findings,
    version.major === 2 ? "No agent is written twice, or with a field that V2 ignores." : "No agent is written twice.",
  );
}

function mcpChecks(layers: OpencodeLayer[], version: OpencodeVersion): Finding[] {
  const findings = layers.flatMap((layer) => flatMcpEntries(layer, version));
  return orOk(findings, "No MCP entry is in a place that this OpenCode skips.");
}

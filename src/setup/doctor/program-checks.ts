// Checks that OpenCode and the other agent CLIs are installed, start and are logged in.
import { OPENCODE, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { allowsOtherClis } from "../../council/seating/fit-council.ts";
import { readyClis, waysToStart } from "../../council/seating/machine.ts";
import type { Scope } from "../../council/seating/scope.ts";
import { lacksModel } from "../../council/seating/seats.ts";
import { startAgentProcess } from "../../harness/agent-process.ts";
import { failureOfExit } from "../../harness/classify.ts";
import type { HarnessStatus } from "../../harness/inspect.ts";
import { findOpencode, INSTALL_OPENCODE } from "../../harness/opencode/installation.ts";
import { messageOf } from "../../platform/errors.ts";
import { withTimeLimit } from "../../platform/time-limit.ts";
import { type Finding, fail, ok, skip, warn } from "./check.ts";
import type { Council } from "./council-checks.ts";
import type { OpencodeVersion } from "./opencode-shapes.ts";

export interface Installation {
  path?: string;
  version?: OpencodeVersion;
  /** Why there is no version. */
  problem?: string;
}

const VERSION_TIMEOUT_MS = 30_000;

export async function inspectOpencode({ workspace, signal }: Scope): Promise<Installation> {
  let path: string;
  try {
    path = findOpencode(workspace);
  } catch (error) {
    return { problem: messageOf(error) };
  }
  const lines: string[] = [];
  const spec = { program: path, args: ["--version"], cwd: workspace.cwd, env: workspace.env };
  const exit = await withTimeLimit(
    VERSION_TIMEOUT_MS,
    signal,
    (limit) => startAgentProcess({ ...spec, signal: limit, onLine: (line) => lines.push(line) }).exited,
  );
  if (exit.code !== 0) return { path, problem: failureOfExit(path, exit).message };
  const [, prefix, number] = /(opencode v)?(\d+\.\d+\.\d+\S*)/.exec(lines.join("\n")) ?? [];
  if (!number) return { path, problem: `${path} prints no version.` };
  // Only V2 prints its name, and its previews are numbered 0.0.0.
  const isV2 = prefix !== undefined || Number.parseInt(number, 10) >= 2;
  return { path, version: { number, major: isV2 ? 2 : 1 } };
}

export function opencodeCli(
  { path, version, problem = "" }: Installation,
  council: Council,
  others: HarnessStatus[],
  config: Config,
): Finding[] {
  if (version) return [ok(`OpenCode ${version.number} (V${version.major}) at ${path}`)];
  const isNeeded = council.harnesses.includes(OPENCODE);
  if (!isNeeded) return path ? [skip("OpenCode does not start, and no seat needs it.")] : [];
  if (!path && allowsOtherClis(config) && council.experts.every(lacksModel)) {
    return [fail("No agent CLI is ready.", waysToStart(others))];
  }
  const first = problem.includes(INSTALL_OPENCODE) ? "If it is installed," : `Run \`${INSTALL_OPENCODE}\`, or`;
  return [fail(problem, `${first} name the program in "opencodePath".${useInstead(others)}`)];
}

function useInstead(statuses: HarnessStatus[]): string {
  const ready = readyClis(statuses);
  return ready.length > 0 ? `\nOr run \`consilium init --personal\` to use ${ready.join(", ")}.` : "";
}

/** A fault fails the check if the council needs this CLI, and is a warning otherwise. */
export function harness(status: HarnessStatus, council: Council, all: HarnessStatus[]): Finding {
  const { name, custom, path, version, problem, login, payer, tools, fix = `Check the program of ${name}.` } = status;
  const isSeated = council.harnesses.includes(name);
  const failOrWarn = isSeated ? fail : warn;
  const isNamed = isSeated || custom || council.models.some((model) => parseModel(model).harness === name);
  if (!path) {
    if (isSeated) return fail(`${name} is not installed.`, fix + useInstead(all));
    return isNamed ? warn(`${name} is not installed.`, fix) : skip(`${name} is not installed (${fix}).`);
  }
  if (problem) return failOrWarn(`${name} does not start: ${problem}`, fix);
  if (status.protocol === "acp") {
    const message = `${name} at ${path}: an ACP agent that is not proven to stay read-only.`;
    return warn(message, "Use it only on code that you trust.");
  }
  if (custom) {
    return warn(`${name} at ${path}: its permissions are not enforced.`, "Make sure that the command cannot write.");
  }
  const account = payer ? `${LOGINS[login]}, billed to ${payer}` : LOGINS[login];
  const program = version ? `${name} ${version}` : name;
  const summary = `${program} at ${path}: ${account}, ${TOOLS[tools]}`;
  return login === "logged-out" ? failOrWarn(summary, fix) : ok(summary);
}

const TOOLS = { none: "its own tools are turned off", agent: "its own tools stay on" };

const LOGINS = { "logged-in": "logged in", "logged-out": "not logged in", unknown: "login unknown" };

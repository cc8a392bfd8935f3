// Seats the council of a run: `chooseCouncil` decides who sits, and `seatCouncil` refuses a council that cannot.
import { isOnOpencode, OPENCODE, parseModel, withoutVariant } from "../../config/model-names.ts";
import type { Config, ToolLevel } from "../../config/schema.ts";
import type { Harness, Harnesses } from "../../harness/harness.ts";
import { installedHarnesses } from "../../harness/inspect.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import type { Seat } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import { noticesOf, type Warning } from "../result.ts";
import { citingOrigin, type Workspace } from "../workspace.ts";
import { ADD_A_FAMILY, type Fault, type Fitted, fitCouncil, PAY_NOTHING, tooFewFamilies } from "./fit-council.ts";
import { inspectMachine, type Machine, NO_OPENCODE_MODEL, noCliReady, unreadyClis, whyNotReady } from "./machine.ts";
import { draftSeating, lacksModel, modelsOf, type Seated, type SeatingNeeds, seatsToAsk } from "./seats.ts";

export interface SeatingScope {
  workspace: Workspace;
  /** The workspace's, with the preset and the flags applied. */
  config: Config;
  harnesses: Harnesses;
  signal: AbortSignal;
  tools: ToolLevel;
  /** Nobody will be asked, so having nobody to ask is only a warning. */
  dry?: boolean;
}

/** Gives every seat a model by name, on a harness that is installed. Asks no model. */
export async function seatCouncil(
  request: RunRequest,
  needs: SeatingNeeds,
  scope: SeatingScope,
  machine: Machine = inspectMachine(scope, { readOnly: request.overrides?.runs?.save === false }),
): Promise<Seated> {
  const { draft, seating, moves, notices, faults } = await chooseCouncil(request, needs, scope, machine);
  const [fault] = faults;
  if (fault && !scope.dry) throw isFromConfig(request) ? withAlternatives(fault, scope) : fault.error;
  const warnings = [...draft.warnings, ...moves, ...faultWarnings(faults), ...noticesOf("seating", notices)];
  const seated = { ...draft, ...seating, warnings };

  // Only a dry run gets here with models that are unknown, or that cannot be checked without OpenCode.
  const asked = seatsToAsk(seating, needs.hasChair);
  const lacksOpencode = faults.some(({ seat }) => seat && isOnOpencode(seat.model));
  if (lacksOpencode || asked.some(lacksModel)) return seated;

  const shortage = tooFewFamilies(seating.seats, needs.minFamilies);
  if (shortage) throw new UsageError(`${shortage} Nobody was asked. ${ADD_A_FAMILY}`);
  const models = modelsOf(asked);
  if (scope.config.localOnly) await assertLocal(models, machine);
  warnings.push(...harnessWarnings(models, scope), ...noticesOf("weak-council", [oneModelOnly(seating.seats)]));
  return seated;
}

/**
 * Decides who sits, for a run and for `doctor` alike. It has no effect of its own and learns of the machine only
 * through `machine`. It throws for bad input, and returns what the machine lacks as `faults`.
 */
export async function chooseCouncil(
  request: RunRequest,
  needs: SeatingNeeds,
  { workspace, config }: Pick<SeatingScope, "workspace" | "config">,
  machine: Machine,
): Promise<Fitted & { draft: Seated }> {
  const namesNobody = isFromConfig(request) && !request.experts && !request.preset && !hasCouncil(workspace);
  const found = namesNobody && !needs.hasRoles ? await usableHarnesses(machine) : undefined;
  const completed = found ? { ...request, models: found.models } : request;

  const draft = draftSeating(completed, needs, workspace, config);
  for (const model of modelsOf(seatsToAsk(draft, needs.hasChair))) {
    citingOrigin(workspace.modelOrigins, model, () => machine.assertKnown(model));
  }
  const rules = { ...needs, config, isFromConfig: isFromConfig(completed), wantsFree: request.preset === "free" };
  const fitted = await fitCouncil(draft, rules, machine);
  return {
    ...fitted,
    draft: { ...draft, warnings: [...noticesOf("seating", found?.notices ?? []), ...draft.warnings] },
    faults: found?.fault ? [found.fault] : fitted.faults,
  };
}

function isFromConfig({ models, seating }: RunRequest): boolean {
  return !models?.length && !seating;
}

/** OpenCode's agents count as a council only for their models, since a mode without roles ignores their prompts. */
function hasCouncil({ expertsConfigured, config, agents }: Workspace): boolean {
  if (expertsConfigured || config.models !== undefined) return true;
  const isSeated = (name: string): boolean => config.experts.some((expert) => expert.name === name);
  return agents.filter(({ name, model, disabled }) => model && !disabled && isSeated(name)).length >= 2;
}

/** The members of a mode without roles, where the user has named none. */
async function usableHarnesses(machine: Machine): Promise<{ models: string[]; notices: string[]; fault?: Fault }> {
  const [opencode, clis] = await Promise.all([machine.opencode(), machine.clis()]);
  const models = clis.filter((status) => !whyNotReady(status)).map(({ name }) => name);
  const leftOut = unreadyClis(clis);
  let opencodeProblem: string | undefined;
  if (opencode.default !== undefined) {
    models.unshift(OPENCODE);
  } else if (!machine.whyMissing(OPENCODE)) {
    opencodeProblem = opencode.error ?? NO_OPENCODE_MODEL;
    leftOut.unshift(`${OPENCODE}: ${opencodeProblem}`);
  }
  // A dry run still needs a seat, to show its prompt.
  if (models.length === 0) {
    return { models: [OPENCODE], notices: [], fault: { error: noCliReady(clis, opencodeProblem) } };
  }

  const notice = `No members were named, so every usable harness is asked: ${models.join(", ")}. Each bills your own account. Choose others with -m. ${PAY_NOTHING}`;
  return { models, notices: [notice, ...leftOut.map((line) => `Left out ${line}`)] };
}

/** A seat that a config names is never replaced unasked, since the replacement spends the user's own account. */
function withAlternatives({ error, seat }: Fault, { workspace, config }: SeatingScope): ConsiliumError {
  if (!seat) return error;
  const lines = [error.message];
  const origin = workspace.modelOrigins.get(withoutVariant(seat.model));
  if (origin) lines.unshift(`${origin} asks for ${seat.model}.`);
  const flags = installedHarnesses(workspace).map((name) => `-m ${name}`);
  if (flags.length > 0 && !config.localOnly) {
    lines.push(`Or use what you have: add ${flags.join(" ")}, or run \`consilium init --personal\`.`);
  }
  return new ConsiliumError(lines.join("\n"));
}

/** One warning for each cause, however many seats it affects. */
function faultWarnings(faults: Fault[]): Warning[] {
  const byMessage = new Map<string, Warning>();
  for (const { error, seat } of faults) {
    byMessage.set(error.message, { code: seat ? "harness" : "seating", message: error.message });
  }
  return [...byMessage.values()];
}

async function assertLocal(models: string[], machine: Machine): Promise<void> {
  const reasons = [...(await machine.nonLocal(models)).values()];
  if (reasons.length === 0) return;
  const lines = [
    "--local-only refuses this run, and nothing was sent:",
    ...reasons.map((reason) => `  ${reason}`),
    "Use only local models, fallbacks included. `consilium init --local --force` sets them up.",
  ];
  throw new UsageError(lines.join("\n"));
}

/** Where a harness cannot do what the run's settings ask for. */
function harnessWarnings(models: string[], { harnesses, tools, config }: SeatingScope): Warning[] {
  const harnessOf = (model: string): Harness => harnesses.get(parseModel(model).harness);
  const aboutTools = models.map((model) => harnessOf(model).enforce(tools).warning);
  const aboutBilling = models.map((model) => harnessOf(model).billingWarning);
  const warnings = noticesOf("harness", [...aboutTools, ...aboutBilling]);

  const sessionless = models.filter((model) => !isOnOpencode(model));
  if (config.session !== undefined && sessionless.length > 0) {
    const message = `--session applies to OpenCode alone, not to ${sessionless.join(", ")}. Use --continue for a follow-up.`;
    warnings.push({ code: "harness", message });
  }
  return warnings;
}

function oneModelOnly(seats: Seat[]): string | undefined {
  const [only = "", ...others] = new Set(seats.map((seat) => withoutVariant(seat.model)));
  if (seats.length < 2 || others.length > 0) return undefined;
  const advice = isOnOpencode(only)
    ? "Name several models or agent CLIs with -m, or run `consilium init --free`."
    : "Add a second agent CLI, or name several models with -m.";
  return `Every expert is ${only}, and one model is a weak council: it shares its own blind spots. ${advice}`;
}

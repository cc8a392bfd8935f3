// Everything that happens before the first model call. Bad input is refused here, while it is still free.
import { citingOrigin } from "../config/model-origins.ts";
import type { Config } from "../config/schema.ts";
import type { Workspace } from "../config/workspace.ts";
import { ConsiliumError, UsageError } from "../core/errors.ts";
import { OPENCODE, parseModel, withoutVariant } from "../core/model.ts";
import { HOST, type Run, type Seat, type ToolLevel } from "../core/run.ts";
import { type Harnesses, INSIDE_EXPERT } from "../harness/harness.ts";
import { briefFor, readInput } from "./brief.ts";
import { draftRun } from "./draft.ts";
import { reviewWithoutModels } from "./empty-review.ts";
import {
  harnessWarnings,
  lacksModel,
  type ModelLookup,
  type PickedModels,
  withDefaultModel,
  withPicked,
} from "./models.ts";
import { MODES } from "./modes/index.ts";
import { configFor, type Request } from "./request.ts";

export interface PlanOptions {
  harnesses: Harnesses;
  signal: AbortSignal;
  /** Nobody will be asked, so a harness that is missing is no fault. */
  dry?: boolean;
  /** Asked when no expert has a model. Nothing leaves the run to OpenCode's default. */
  pickModels?(experts: number, tools: ToolLevel): Promise<PickedModels | undefined>;
}

export interface Plan {
  /** Ready to sit; or already completed, where the change is empty or a resumed run lacks nothing. */
  run: Run;
  /** The workspace's, with the preset and the overrides applied. */
  config: Config;
  workspace: Workspace;
  resumed: boolean;
}

export async function planRun(workspace: Workspace, request: Request, options: PlanOptions): Promise<Plan> {
  if (workspace.env[INSIDE_EXPERT]) {
    throw new UsageError(
      "This is an expert of a running council, and a council cannot start another. Answer directly.",
    );
  }
  const config = configFor(workspace.config, request);
  const resumed = request.earlier?.use === "resume" ? request.earlier.run : undefined;
  const plan = (run: Run): Plan => ({ run, config, workspace, resumed: resumed !== undefined });
  if (resumed && lacksNothing(resumed)) return plan(resumed);

  const input = await readInput(workspace, config, request, options.signal);
  const run = draftRun(workspace, config, { ...request, task: input.task }, input.paths);
  run.warnings.push(...input.warnings);
  if (input.nothingToRead) {
    run.warnings.push(...(input.gathered?.warnings ?? []));
    const review = run.mode === "review" ? await reviewWithoutModels(run, input.gathered) : {};
    return plan({ ...run, ...NOBODY_ASKED, text: input.nothingToRead, ...review });
  }

  const lookup = { harnesses: options.harnesses, signal: options.signal, tools: run.settings.tools };
  for (const model of seatsToAsk(run).flatMap((seat) => [seat.model, ...seat.fallbacks])) {
    citingOrigin(workspace.modelOrigins, model, () => options.harnesses.get(parseModel(model).harness));
  }
  await nameModels(run, lookup, options).catch((error: unknown) => {
    // A lookup that was cancelled fails in its harness's words, as if something were wrong with it.
    throw options.signal.aborted ? options.signal.reason : error;
  });
  run.brief = await briefFor(run, input, config, lookup);
  run.warnings.push(...(run.brief.warnings ?? []));
  // A mode refuses a brief that it cannot count, and that must happen before anything is saved or paid for.
  MODES[run.mode].prompts(run, run.chairSeat);
  return plan(run);
}

function lacksNothing({ status, experts, chair }: Run): boolean {
  return status === "completed" && [...experts, chair].every(({ success }) => success);
}

const NOBODY_ASKED = { status: "completed", success: true, seats: [], experts: [] } satisfies Partial<Run>;

function seatsToAsk({ mode, seats, chairSeat }: Run): Seat[] {
  return [...seats, ...(MODES[mode].chairPrompt ? [chairSeat] : [])].filter((seat) => seat.model !== HOST);
}

/** Checks that every harness is there, and gives each seat a model by name. */
async function nameModels(run: Run, lookup: ModelLookup, { dry, pickModels }: PlanOptions): Promise<void> {
  for (const name of new Set(seatsToAsk(run).map((seat) => parseModel(seat.model).harness))) {
    const harness = lookup.harnesses.get(name);
    try {
      harness.assertInstalled();
    } catch (error) {
      if (!dry || !(error instanceof ConsiliumError)) throw error;
      run.warnings.push(error.message);
      if (name === OPENCODE) return;
    }
  }

  const experts = run.seats.filter((seat) => seat.model !== HOST);
  const picked = experts.every(lacksModel) ? await pickModels?.(experts.length, lookup.tools) : undefined;
  if (picked) Object.assign(run, withPicked(run, picked)).warnings.push(picked.notice);
  if (seatsToAsk(run).some(lacksModel)) Object.assign(run, await withDefaultModel(run, lookup));

  run.warnings.push(...harnessWarnings(seatsToAsk(run), lookup.harnesses, run.settings));
  const [only, ...others] = new Set(run.seats.map((seat) => withoutVariant(seat.model)));
  if (run.seats.length > 1 && others.length === 0) {
    run.warnings.push(
      `Every expert is ${only}, and one model is a weak council: it shares its own blind spots. ` +
        "Name several with -m, or run `consilium init --free`.",
    );
  }
}

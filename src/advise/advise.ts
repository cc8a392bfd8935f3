// The chair answers alone while the experts do. Code numbers their points, the chair revises its answer with them,
// and code accounts for what it used.

import * as v from "valibot";
import type { Config, ToolLevel } from "../config/schema.ts";
import { roomBesideLookups, withLookups } from "../council/engine/lookups.ts";
import { ConclusionSchema, FIRST_ANSWER } from "../council/log.ts";
import type { Answer, Council, Mode } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { runOf } from "../council/projection.ts";
import { afterEarlierTurns, askChair, type FittedPrompt, reviewTask, shuffled } from "../council/prompts.ts";
import type { AgentResult, Preview } from "../council/result.ts";
import { blankPlan, settingsFor } from "../council/runs/planner.ts";
import { previewOf } from "../council/runs/preview.ts";
import { draftSeating, type Seating } from "../council/seating/seats.ts";
import type { Workspace } from "../council/workspace.ts";
import { flatten, fromModel, fromUser, type Message } from "../harness/conversation.ts";
import { messageOf } from "../platform/errors.ts";
import { estimateTokens, paragraphs } from "../platform/prompt.ts";
import { concludeIfEmpty } from "../report/preview.ts";
import { markCitations } from "./citations.ts";
import { adviceDocument, FIRST_ANSWER_LABEL, renderPositions } from "./document.ts";
import {
  type Advice,
  AdviceSchema,
  account,
  actionsIn,
  hideMarks,
  numberPoints,
  type Point,
  positionOf,
} from "./points.ts";
import { expertPrompts, firstAnswerPrompt, notesPrompt, ownChairPrompt } from "./prompts.ts";

/** Advice starts with no code before it, so it needs more rounds than a review. */
const LOOKUP_ROUNDS = 8;
/** The chair's first prompt may take this much of its window. The rest is for its answer and the notes. */
const FIRST_PROMPT_SHARE = 0.7;
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

const OutcomeSchema = v.object({
  ...ConclusionSchema.entries,
  fields: v.optional(v.object({ advice: v.optional(AdviceSchema) })),
});

type Outcome = v.InferOutput<typeof OutcomeSchema>;
type Previewing = Pick<Council, "plan" | "config" | "warn">;

export const advise: Mode<unknown, Outcome> = {
  name: "advise",
  input: v.undefined(),
  outcome: OutcomeSchema,
  tools: "read",
  hasChair: true,
  async plan(request, planner) {
    const example = 'consilium "Design a rate limiter"';
    const material = await planner.read(request, { example, defaultTask: reviewTask });
    const seating = withReading(await planner.seat(material, { hasRoles: true }), planner.tools, planner.config);
    return { ...seating, material, input: undefined, outcome: concludeIfEmpty(material) };
  },
  prompts: expertPrompts,
  previewChair,
  run,
  document: (result) => (result.mode === "advise" ? adviceDocument(result) : undefined),
};

/** A chair with the user's own prompt makes a single call, so it looks nothing up. */
function withReading({ seats, chairSeat }: Seating, tools: ToolLevel, config: Config): Seating {
  const [reading = chairSeat] = hasOwnPrompt({ chairSeat }, config)
    ? []
    : withLookups([chairSeat], tools, LOOKUP_ROUNDS);
  return { seats: withLookups(seats, tools, LOOKUP_ROUNDS), chairSeat: reading };
}

function hasOwnPrompt({ chairSeat }: Pick<RunPlan, "chairSeat">, config: Config): boolean {
  return chairSeat.prompt !== undefined || config.chair.promptTemplate !== undefined;
}

async function run(council: Council): Promise<Outcome> {
  const { plan, earlier } = council;
  const [answers, first] = await Promise.all([council.askExperts(), askChairAlone(council)]);
  // The chair reads the marks on false citations. The experts' own answers are stored as they came.
  const experts: AgentResult[] = [];
  for (const answer of answers) experts.push({ ...answer, text: await withCitationsChecked(council, answer) });
  const answered = experts.filter(({ text }) => text);
  const points = numberPoints(shuffled(plan, answered, ({ agent }) => agent));
  const unused: Advice = { positions: answered.map(positionOf), points, statements: [], actions: [] };

  const final = answered.length > 0 ? await askChairWithNotes(council, experts, points, first) : undefined;
  if (final?.success && hideMarks(final.text).trim()) {
    const sources = paragraphs(plan.task, plan.brief.parts[0]?.text, first?.text, ...answered.map(({ text }) => text));
    const outcome = conclude(council, await withCitationsChecked(council, final), unused, sources);
    return { ...outcome, afterword: renderPositions({ advice: unused, experts }) };
  }
  if (earlier?.success) {
    council.warn(
      "resume",
      "The chair did not answer this time, so the answer is the one from before the run was resumed.",
    );
    return { ...v.parse(OutcomeSchema, earlier), success: false };
  }
  if (!first?.success) return { text: "", success: false, fields: { advice: unused } };
  const text = await withCitationsChecked(council, first);
  const advice = { ...unused, actions: actionsIn(text), isFirstAnswer: true };
  return { text: paragraphs(`*${FIRST_ANSWER_LABEL}*`, text), success: false, fields: { advice } };
}

function conclude({ warn }: Council, answer: string, unused: Advice, sources: string): Outcome {
  const { text, statements, points, unknown } = account(answer, unused.points, sources);
  if (unknown.length > 0) warn("citation", `The chair rests on points that no expert made: ${unknown.join(", ")}.`);
  return { text, success: true, fields: { advice: { ...unused, points, statements, actions: actionsIn(text) } } };
}

/** Nothing, where the chair has the user's own prompt, or the context does not fit one conversation with it. */
async function askChairAlone(council: Council): Promise<Answer | undefined> {
  const { plan, config } = council;
  const opening = chairOpening(plan, config);
  if (!opening) return undefined;
  const size = estimateTokens(flatten(opening));
  const wanted = Math.ceil(size / FIRST_PROMPT_SHARE);
  const room = await council.promptRoom(plan.chairSeat, wanted);
  if (wanted > room || size > roomBesideLookups(room, plan.chairSeat)) return undefined;
  return council.ask(plan.chairSeat, FIRST_ANSWER, opening);
}

function chairOpening(plan: RunPlan, config: Config): Message[] | undefined {
  if (hasOwnPrompt(plan, config) || plan.parts > 1) return undefined;
  return afterEarlierTurns(plan, firstAnswerPrompt(plan, plan.brief.parts[0]?.text));
}

/** After these a chair may still answer from the notes alone. After any other failure it would only fail again. */
const FAULTS_OF_THE_QUESTION: AgentResult["errorCode"][] = ["EMPTY_RESPONSE", "CONTEXT_OVERFLOW", "DEADLINE"];

async function askChairWithNotes(
  council: Council,
  experts: AgentResult[],
  points: Point[],
  first: Answer | undefined,
): Promise<Answer | undefined> {
  const { plan } = council;
  if (first?.success) {
    return askChair(
      council,
      "revision",
      (room) => notesPrompt(plan, experts, points, first.text, room),
      first.messages,
    );
  }
  if (first && !FAULTS_OF_THE_QUESTION.includes(first.errorCode)) return undefined;
  return askChair(council, "synthesis", singlePrompt(council, experts, points));
}

/** The chair's only prompt: a program's, the user's, or ours from the notes alone. */
function singlePrompt(council: Previewing, experts: AgentResult[], points: Point[]): (room: number) => FittedPrompt {
  const { plan } = council;
  const programs = programsPrompt(council, experts);
  if (programs) return () => ({ prompt: programs });
  const { prompt: template } = plan.chairSeat;
  if (template === undefined) return (room) => notesPrompt(plan, experts, points, undefined, room);
  const inOrder = shuffled(plan, experts, ({ agent }) => agent);
  return (room) => ownChairPrompt(plan, template, inOrder, room);
}

/** What a program's `promptTemplate` writes. Its fault is only reported, since the answers have been paid for. */
function programsPrompt({ plan, config, warn }: Previewing, experts: AgentResult[]): string | undefined {
  if (!config.chair.promptTemplate) return undefined;
  try {
    const prompt: unknown = config.chair.promptTemplate(plan.task, experts);
    if (typeof prompt === "string" && prompt.trim()) return prompt;
    throw new Error("it must return text, and cannot be async");
  } catch (error) {
    warn("config", `chair.promptTemplate failed, so the chair gets its usual prompt: ${messageOf(error)}`);
    return undefined;
  }
}

async function withCitationsChecked({ plan, snapshot, warn }: Council, { agent, text }: AgentResult): Promise<string> {
  // Members who saw nothing of the project cannot have meant it.
  if (plan.settings.tools === "none" && plan.brief.parts.length === 0) return text;
  const marked = await markCitations(text, paragraphs(plan.task, plan.brief.piped), snapshot);
  if (marked.missing.length > 0) {
    warn("citation", `${agent} cites what is not in the project: ${marked.missing.join(", ")}.`);
  }
  return marked.text;
}

function previewChair(council: Previewing): Message[] {
  const { plan, config } = council;
  const experts = plan.seats.map(({ name }) => ({ agent: name, text: `(the answer of ${name})`, success: true }));
  const points = numberPoints(experts);
  const opening = chairOpening(plan, config);
  if (!opening) return afterEarlierTurns(plan, singlePrompt(council, experts, points)(NO_LIMIT).prompt);
  const first = "(its first answer)";
  return [...opening, fromModel(first), fromUser(notesPrompt(plan, experts, points, first, NO_LIMIT).prompt)];
}

/** A dry run from the config alone. It starts nothing, so a model that is left to OpenCode reads "opencode". */
export function previewAdvice(workspace: Workspace, task: string): Preview {
  const { config, cwd } = workspace;
  const request = { mode: advise.name, task };
  const settings = settingsFor(advise, workspace, config, request);
  const seated = draftSeating(request, { task, paths: [], hasRoles: true, hasChair: true }, workspace, config);
  const plan = { ...blankPlan(advise, "", cwd, settings), task, ...withReading(seated, settings.tools, config) };
  const log = seated.warnings.map((warning) => ({ type: "warning" as const, elapsed: 0, ...warning }));
  return previewOf({ mode: advise, config, run: runOf(plan, log) });
}

// The tools that run a council, manage its runs, and answer its findings.
import * as v from "valibot";
import { LONGEST_WAIT } from "../../config/schema.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { clip, stripControls } from "../../platform/text.ts";
import { dismiss, listFindings } from "../../review/branch-findings.ts";
import { renderFindingList, renderFindings } from "../../review/findings-text.ts";
import { option, POSITIVE, TEXT } from "../shared/run-options.ts";
import { findFindings, listProjectRuns } from "../shared/stored-runs.ts";
import { COUNCIL_ARGUMENTS, DETAIL, ROLE_ARGUMENTS, RUN_ARGUMENTS, toolArguments } from "../shared/tool-request.ts";
import { renderFigures } from "../shared/tool-text.ts";
import { outlineOf, READ_FINDINGS } from "./answers.ts";
import { CWD, defineTool } from "./tool.ts";

const WAIT = {
  wait_ms: option(
    v.pipe(v.number(), v.minValue(0), v.maxValue(LONGEST_WAIT)),
    "How long to wait before returning a run_id for consilium_wait; 0 waits to the end.",
  ),
};

const FOLLOW_UP = { run_id: option(TEXT, "Ask as a follow-up to this earlier run.") };

/** A council spends money at outside providers and stores its run, so it is not read-only, though it edits no code. */
const ASKS_MODELS = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true };

const RUN_OUTPUT = {
  run_id: v.string(),
  status: v.picklist(["running", "completed", "failed", "cancelled"]),
  success: v.boolean(),
  text: v.string(),
  experts: v.array(v.looseObject({ agent: v.string(), success: v.boolean(), text: v.optional(v.string()) })),
  warnings: v.array(v.string()),
  savedFile: v.optional(v.string()),
  artifacts: v.optional(v.object({ id: v.string(), dir: v.string() })),
  advice: v.optional(v.looseObject({ actions: v.array(v.string()) })),
  review: v.optional(v.looseObject({ verdict: v.picklist(["pass", "fail", "inconclusive"]) })),
  dispute: v.optional(v.looseObject({ ruling: v.string() })),
  decision: v.optional(v.looseObject({ verdict: v.nullable(v.string()) })),
};

const READS_ONLY = { readOnlyHint: true, openWorldHint: false };
const CHANGES_STATE = { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false };

const run = defineTool({
  name: "consilium_run",
  description:
    "Get a second opinion on a design, plan or hard bug: several independent models advise from different roles, " +
    "and a chair makes one plan. Takes minutes and may cost money, so use it for questions that matter.",
  input: { ...RUN_ARGUMENTS, ...toolArguments("output_file", "format"), ...FOLLOW_UP, ...CWD, ...WAIT },
  output: RUN_OUTPUT,
  // output_file replaces a file of that name.
  annotations: { title: "Ask the council", ...ASKS_MODELS, destructiveHint: true },
  run: (args, call) => call.session.council({ mode: "advise" }, args, call),
});

const review = defineTool({
  name: "consilium_review",
  description:
    "Have several models review a code change before it is committed or merged. Findings are checked against the " +
    "code and counted; the verdict is pass, fail or inconclusive. By default it reads what is uncommitted, or else the branch.",
  input: {
    task: option(TEXT, "What to look at hardest."),
    ...toolArguments("staged", "base", "branch", "range", "commit", "pr", "diff", "paths", "exclude"),
    ...toolArguments("fail_on", "min_agree", "fresh"),
    ...ROLE_ARGUMENTS,
    ...COUNCIL_ARGUMENTS,
    ...DETAIL,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Review a change", ...ASKS_MODELS },
  run: (args, call) => call.session.council({ mode: "review" }, args, call),
});

const decide = defineTool({
  name: "consilium_decide",
  description:
    "Put a choice between options to a vote of several independent models. Returns the counted verdict, " +
    "the risks and the dissent. Give your own answer as host_answer to take part.",
  input: {
    task: v.pipe(TEXT, v.description("What is to be decided, with the facts that matter.")),
    ...toolArguments("options", "criteria", "host_answer"),
    ...COUNCIL_ARGUMENTS,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Decide by vote", ...ASKS_MODELS },
  run: (args, call) => call.session.council({ mode: "decide" }, { options: [], ...args }, call),
});

const compare = defineTool({
  name: "consilium_compare",
  description:
    "Give one prompt to several models and get each answer as it is, with time and cost. No roles and no chair.",
  input: { task: RUN_ARGUMENTS.task, ...COUNCIL_ARGUMENTS, ...FOLLOW_UP, ...CWD, ...WAIT },
  output: RUN_OUTPUT,
  annotations: { title: "Compare models", ...ASKS_MODELS },
  run: (args, call) => call.session.council({ mode: "compare" }, args, call),
});

const wait = defineTool({
  name: "consilium_wait",
  description:
    'Collect a run whose status was "running". Call it again while it still is. A run that a restart cut short is resumed.',
  input: {
    run_id: TEXT,
    resume: option(v.boolean(), "Ask again those members who failed or were cancelled."),
    max_cost: COUNCIL_ARGUMENTS.max_cost,
    ...DETAIL,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Wait for a run", ...ASKS_MODELS },
  run: (args, call) => call.session.wait(args, call),
});

const cancel = defineTool({
  name: "consilium_cancel",
  description: "Stop a run that is no longer needed. The answers that have arrived are kept and returned.",
  input: { run_id: TEXT },
  output: RUN_OUTPUT,
  annotations: { title: "Cancel a run", ...CHANGES_STATE },
  run: ({ run_id }, call) => call.session.cancel(run_id, call),
});

const Finding = v.looseObject({ id: v.string(), status: v.string() });

const findings = defineTool({
  name: "consilium_findings",
  description: "List the open review findings of the checked-out branch, or show some in full. Calls no model.",
  input: {
    ids: option(v.array(TEXT), "Show these with their code, evidence and fix."),
    all: option(v.boolean(), "Also the fixed, dismissed and rejected."),
    ...DETAIL,
    ...CWD,
  },
  output: { findings: v.array(Finding) },
  annotations: { title: "List findings", ...READS_ONLY },
  async run({ ids = [], all, cwd }, { session }) {
    const workspace = await session.workspaces.open(cwd);
    if (ids.length > 0) {
      const named = await findFindings(workspace, ids);
      return { text: renderFindings(named), data: { findings: named } };
    }
    const list = await listFindings(workspace, all);
    const listed = stripControls(renderFindingList(list));
    const text = paragraphs(listed, list.findings.length > 0 && READ_FINDINGS);
    const outlines = list.findings.map((finding) => ({ ...outlineOf(finding), claim: finding.claim }));
    const brief = { text, data: { ...list, findings: outlines } };
    return { text: renderFindings(list.findings) || listed, data: list, brief };
  },
});

const ask = defineTool({
  name: "consilium_findings_ask",
  description:
    "Object to a finding that seems wrong. A checker reads the code, and upholds or withdraws it with evidence.",
  input: {
    id: TEXT,
    text: v.pipe(TEXT, v.description("The objection or question.")),
    max_cost: COUNCIL_ARGUMENTS.max_cost,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Dispute a finding", ...ASKS_MODELS },
  run: ({ id, text, ...args }, call) =>
    call.session.council({ mode: "dispute", finding: id }, { ...args, task: text }, call),
});

const dismissFinding = defineTool({
  name: "consilium_findings_dismiss",
  description: "Set a finding aside on every branch, so that it no longer blocks. Only when the user has decided so.",
  input: { id: TEXT, reason: v.pipe(TEXT, v.description("Later reviews are told.")), ...CWD },
  output: { finding: Finding },
  annotations: { title: "Dismiss a finding", ...CHANGES_STATE },
  async run({ id, reason, cwd }, { session }) {
    const finding = await dismiss(await session.workspaces.open(cwd), id, reason);
    return {
      text: `Dismissed ${finding.id}. The user can undo it: consilium findings reopen ${finding.id}`,
      data: { finding },
    };
  },
});

const runs = defineTool({
  name: "consilium_runs",
  description: 'List this project\'s runs, newest first. consilium_wait returns one, by its run_id or as "latest".',
  input: { limit: option(POSITIVE, "How many; 10 by default."), ...CWD },
  output: { runs: v.array(v.looseObject({ run_id: v.string(), status: v.string() })), total: v.number() },
  annotations: { title: "List runs", ...READS_ONLY },
  async run({ limit = 10, cwd }, { session }) {
    const stored = listProjectRuns(await session.workspaces.open(cwd));
    const runs = stored
      .slice(0, limit)
      .map(({ id, task = "", ...facts }) => ({ run_id: id, ...facts, task: clip(task, 200) }));
    const data = { runs, total: stored.length };
    return { text: renderFigures(data), data };
  },
});

export const COUNCIL_TOOLS = [run, review, decide, compare, wait, cancel, findings, ask, dismissFinding, runs];

// The tools for the time between two reviews, and for earlier runs. Each loads its code when it is called.
import * as v from "valibot";
import { argument, COUNCIL_ARGUMENTS, TEXT } from "../shared/tool-request.ts";
import { ASKS_MODELS, CWD, defineTool, RUN_OUTPUT, WAIT } from "./tool.ts";

const Finding = v.looseObject({ id: v.string(), status: v.string() });

const findings = defineTool({
  name: "consilium_findings",
  description: "List the open review findings of the checked-out branch, with their ids. Calls no model.",
  input: { all: argument(v.boolean(), "Also the fixed, dismissed and rejected."), ...CWD },
  output: { findings: v.array(Finding) },
  annotations: { title: "List findings", readOnlyHint: true, openWorldHint: false },
  async run({ all, cwd }, { session }) {
    const { listFindings } = await import("../../review/branch-findings.ts");
    const { renderFindingList } = await import("../../review/findings-text.ts");
    const list = await listFindings(await session.workspaces.open(cwd), all);
    return { text: renderFindingList(list), data: list };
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
    call.session.council({ ...args, task: text }, call, (asked) => ({ ...asked, mode: "dispute", finding: id })),
});

const dismiss = defineTool({
  name: "consilium_findings_dismiss",
  description: "Set a finding aside on this branch, so that it no longer blocks. Only when the user has decided so.",
  input: { id: TEXT, reason: v.pipe(TEXT, v.description("Later reviews are told.")), ...CWD },
  output: { finding: Finding },
  annotations: {
    title: "Dismiss a finding",
    readOnlyHint: false,
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
  async run({ id, reason, cwd }, { session }) {
    const { dismiss } = await import("../../review/branch-findings.ts");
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
  input: { limit: argument(v.pipe(v.number(), v.integer(), v.minValue(1)), "How many; 10 by default."), ...CWD },
  output: { runs: v.array(v.looseObject({ run_id: v.string(), status: v.string() })), total: v.number() },
  annotations: { title: "List runs", readOnlyHint: true, openWorldHint: false },
  async run({ limit = 10, cwd }, { session }) {
    const { projectRuns } = await import("../../council/runs/store.ts");
    const { renderFigures } = await import("../shared/tool-text.ts");
    const { clip } = await import("../../platform/text.ts");
    const stored = projectRuns(await session.workspaces.open(cwd));
    const runs = stored.slice(0, limit).map(({ id, createdAt, status, mode, verdict, task = "" }) => ({
      run_id: id,
      createdAt,
      status,
      mode,
      verdict,
      task: clip(task, 200),
    }));
    const data = { runs, total: stored.length };
    return { text: renderFigures(data), data };
  },
});

export const FINDING_TOOLS = [findings, ask, dismiss, runs];

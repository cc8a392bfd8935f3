// `findings`: what is done about findings between two reviews.

import { UsageError } from "../../../platform/errors.ts";
import { branchScope } from "../../../repo/branch.ts";
import { dismissAll, listFindings, reopenAll } from "../../../review/branch-findings.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { renderFindingList, renderFindings } from "../../../review/findings-text.ts";
import { findingIdIn } from "../../../review/history.ts";
import { findingLines } from "../../../review/lines.ts";
import { idsToRead } from "../../../review/screen.ts";
import { findFindings } from "../../shared/stored-runs.ts";
import { defineGroup, defineSubCommand } from "../command.ts";
import { pathsFromHere } from "../deliver-report.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, JSON_FLAG } from "../flags.ts";
import { log, print, printJson, printPainted, readingWidth } from "../output.ts";
import { printMarkdown } from "../print-run.ts";
import { councilOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";
import { fix, MAX_COST } from "./fix.ts";

const SHARED_FLAGS = { ...JSON_FLAG, ...CONFIG_FLAGS } as const;

const list = defineSubCommand({
  summary: "List the open findings (the default)",
  flags: {
    all: { type: "boolean", description: "List the fixed, dismissed and rejected findings too" },
    report: { type: "enum", options: ["lines"], description: "Print a line for each open finding, for an editor" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { all, json, report } = invocation.flags;
    if (report && (all || json)) throw new UsageError("--report lines goes with neither --all nor --json.");
    const workspace = await workspaceOf(invocation);
    const list = await listFindings(workspace, all);
    if (json) {
      printJson(list);
    } else if (report) {
      const { root } = await branchScope(workspace);
      for (const line of findingLines(list.findings, pathsFromHere(root))) print(line);
      if (list.review === undefined) log.warn(renderFindingList(list));
    } else if (process.stdout.isTTY) {
      printPainted(renderFindingList(list, readingWidth()));
      const ids = idsToRead(list.findings);
      if (ids.length > 0) print(`Next: consilium findings show ${ids.join(" ")}`);
    } else {
      print(renderFindingList(list));
    }
    return 0;
  },
});

const show = defineSubCommand({
  summary: "Show all that is known of findings",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const findings = await findFindings(await workspaceOf(invocation), invocation.words);
    if (invocation.flags.json) printJson({ findings });
    else printMarkdown(renderFindings(findings));
    return 0;
  },
});

const ask = defineSubCommand({
  summary: "Object to a finding, and have a checker rule on it",
  words: "ID TEXT",
  wordCount: [2, Number.POSITIVE_INFINITY],
  flags: {
    model: { ...COUNCIL_FLAGS.model, description: "The checker to ask" },
    "max-cost": MAX_COST,
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    const [finding, ...text] = invocation.words;
    const request = { ...councilOf(invocation), mode: "dispute", task: text.join(" "), finding };
    return exitCodeOf(await runCouncil(workspace, invocation.flags, request));
  },
});

const dismissSome = defineSubCommand({
  summary: "Set findings aside on every branch, with a reason",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: {
    reason: { type: "string", hint: "TEXT", description: "Why they are dismissed; later reviews are told" },
    ...SHARED_FLAGS,
  },
  async run(invocation) {
    const { words, flags } = invocation;
    if (flags.reason === undefined) {
      const named = words.filter((word) => findingIdIn(word)).join(" ") || "ID";
      throw new UsageError(`Say why: consilium findings dismiss ${named} --reason "TEXT"`);
    }
    const findings = await dismissAll(await workspaceOf(invocation), words, flags.reason);
    const ids = findings.map(({ id }) => id);
    const toShare = `To share that with your team: consilium baseline accept ${ids.join(" ")}`;
    if (flags.json) printEdited(findings);
    else print(`Dismissed ${ids.join(", ")} on every branch of this working tree.\n${toShare}`);
    return 0;
  },
});

const reopenSome = defineSubCommand({
  summary: "Undo dismissals",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: SHARED_FLAGS,
  async run(invocation) {
    const findings = await reopenAll(await workspaceOf(invocation), invocation.words);
    if (invocation.flags.json) printEdited(findings);
    else print(findings.map(describeReopened).join("\n"));
    return 0;
  },
});

function describeReopened({ id, accepted }: ReviewFinding): string {
  return accepted ? `${id} is open. It does not block while the baseline accepts it.` : `${id} is open.`;
}

/** `finding` is the first of them, for a script that names one. */
function printEdited(findings: ReviewFinding[]): void {
  printJson({ finding: findings[0], findings });
}

export const findingsCommand = defineGroup({
  subCommands: { list, show, ask, dismiss: dismissSome, reopen: reopenSome, fix },
  default: list,
  examples: [
    "consilium findings",
    "consilium findings show F3fa9c1",
    'consilium findings ask F3fa9c1 "The caller checks this"',
    'consilium findings dismiss F3fa9c1 F77b0e2 --reason "Only tests call it"',
    "consilium findings --report lines",
    "consilium findings fix --with claude",
  ],
});

// The three stages of a decision: the answers, what code made of them, and the verdict.

import { comparedName } from "../advise/comparison.ts";
import type { AgentResult } from "../council/result.ts";
import { type Block, bullets, em, heading, type Inline, paragraph, section, strong } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { paragraphs } from "../platform/prompt.ts";
import { gistOf } from "../platform/text.ts";
import type { Decision, Risk } from "./decision.ts";

const SIGNALS = [
  ["high", "High signal (three or more members)"],
  ["notable", "Notable (one or two members)"],
] as const;

/** Each answer unedited, and enclosed, so that none can swallow the verdict or pass for it. */
export function renderFirstStage(members: AgentResult[], form: "fenced" | "quoted" = "fenced"): string {
  const answers = members
    .filter(({ text }) => text !== "")
    .flatMap((member) => [
      toMarkdown([heading(3, comparedName(member))]),
      form === "quoted"
        ? member.text.trimEnd().replace(/^/gm, "> ")
        : toMarkdown([{ kind: "code", text: member.text }]),
    ]);
  return answers.length > 0 ? paragraphs("## Answers", ...answers) : "";
}

/** The second and third stages. */
export function renderDecision(decision: Decision): string {
  const risks = SIGNALS.flatMap(([signal, title]) =>
    section(3, title, bullets(decision.risks.filter((risk) => risk.signal === signal).map(riskLine))),
  );
  return toMarkdown([
    ...section(2, "Decision matrix", matrixOf(decision)),
    ...section(2, "Risks", risks),
    heading(2, "Verdict"),
    paragraph(strong(decision.headline)),
    ...(decision.verdict === null ? disagreementOf(decision) : caveatsOf(decision)),
    ...notesOn(decision).map((note) => paragraph(note)),
  ]);
}

function matrixOf({ ballots }: Decision): Block[] {
  const cell = (text: string): Inline[] => (text === "" ? [em("not given")] : parseSentence(gistOf(text)));
  const header = [["Member"], ["Recommendation"], ["Top risk"], ["Disqualifier"]];
  const rows = ballots.map(({ member, option, topRisk, disqualifier }) => [
    [member],
    [option ?? em("abstained")],
    cell(topRisk),
    cell(disqualifier),
  ]);
  return rows.length > 0 ? [{ kind: "table", header, rows }] : [];
}

export function riskLine({ risk, members }: Risk): Inline[] {
  return [...parseSentence(risk), ` (${members.length}: ${members.join(", ")})`];
}

function caveatsOf({ risks: [risk], faultLines }: Decision): Block[] {
  // The first camp is the one that won.
  const dissent = faultLines.slice(1);
  return [
    ...(risk
      ? [
          paragraph(
            risk.members.length > 1 ? "Most cited risk: " : "Most cited risk (none was named twice): ",
            ...riskLine(risk),
          ),
        ]
      : []),
    ...(dissent.length > 0
      ? dissent.map((line) => paragraph("Dissent: ", ...parseSentence(line)))
      : [paragraph("No dissent.")]),
  ];
}

export function disagreementOf({ faultLines, keyDisagreement = "" }: Decision): Block[] {
  return [
    ...section(3, "Fault lines", bullets(faultLines.map(parseSentence))),
    ...section(3, "Key disagreement", parseMarkdown(keyDisagreement, 4)),
  ];
}

/** What a reader must know to weigh the count. */
export function notesOn({ abstained, absent = [], sharedFamilies = [] }: Decision): string[] {
  return [
    ...(abstained.length > 0 ? [`Abstained, with no clear vote: ${abstained.join(", ")}.`] : []),
    ...(absent.length > 0 ? [`Gave no answer: ${absent.join(", ")}.`] : []),
    ...sharedFamilies.map(
      ({ family, members }) => `${members.join(", ")} share a model family (${family}), so they may err together.`,
    ),
  ];
}

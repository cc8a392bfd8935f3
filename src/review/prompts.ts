import type { Seat } from "../council/plan.ts";
import { contextsOf } from "../council/prompts.ts";
import { fence, fillTemplate, languageRule, paragraphs } from "../platform/prompt.ts";
import { clip } from "../platform/text.ts";
import { filesOf, isOpen } from "./follow-findings.ts";
import { SAMPLE_FINDING, SAMPLE_REFUSAL, WHAT_TO_REPORT } from "./form.ts";
import type { Recalled, RememberedFinding } from "./history.ts";
import type { ReviewPlan } from "./input.ts";
import { WHAT_TO_LOOK_FOR } from "./lenses.ts";
import type { Reading, StatedFinding } from "./read-findings.ts";

const REVIEWER = "You are one of several code reviewers, each working alone.";

const FORM = `# Your answer
Reply with one JSON object and nothing else, one entry for each defect, the most severe first:
${JSON.stringify({ findings: [SAMPLE_FINDING] })}
With nothing to report, reply {"findings":[]}. If you could not review this, reply ${JSON.stringify(SAMPLE_REFUSAL)}.
"quote" is the line at fault, without its number or sign; a removed line will do. A program looks for it in the file \
and sets aside a finding whose quote is not there. Escape quotation marks and backslashes in it. "claim" is one or two \
sentences that name the code involved. Keep the keys and the severity in English.`;

/** What the seats share comes first and the role last, so that a provider's cache serves all but one of them. */
export function prompts(plan: ReviewPlan, seat: Seat): string[] {
  const { task, settings, brief } = plan;
  const role = seat.prompt ?? REVIEWER;
  const placesTask = role.includes("${task}");
  return contextsOf(plan).map((context, part) =>
    paragraphs(
      context,
      earlierFindings(plan.input.recalled, brief.parts[part]?.files),
      !placesTask && `# Task\n${task}`,
      WHAT_TO_LOOK_FOR,
      WHAT_TO_REPORT,
      `${FORM} ${languageRule(settings.language)}`,
      `# Your role\n${placesTask ? fillTemplate(role, { task }) : role}`,
    ),
  );
}

const LONGEST_CLAIM_SHOWN = 400;

/** The remembered findings on these files. Before the brief is split, all of them, so that room is kept for them. */
function earlierFindings(recalled: Recalled | undefined, files: string[] | undefined): string {
  const relevant = (recalled?.history.findings ?? []).filter(
    (finding) =>
      !finding.secret &&
      !recalled?.onDiskOnly?.includes(finding.id) &&
      (!files || filesOf(finding).some((file) => files.includes(file))),
  );
  const list = (findings: RememberedFinding[]): string => {
    const rows = findings.map(({ id, file, line, quote = "", claim, dismissReason }) => {
      const [wasAt, about] = [quote, claim].map((text) => clip(text, LONGEST_CLAIM_SHOWN));
      return JSON.stringify({
        id,
        file,
        line,
        wasAt,
        about,
        codeChanged: recalled?.changed.includes(id) || undefined,
        dismissReason,
      });
    });
    return fence("earlier", rows.join("\n"));
  };
  const open = relevant.filter(isOpen);
  const dismissed = relevant.filter(({ status }) => status === "dismissed");
  return paragraphs(
    open.length > 0 &&
      `# Raised before\nThe author has edited the code since. Report again, with its "id" and a current quote, each of these that is still a defect. Leave out those that are mended.\n${list(open)}`,
    dismissed.length > 0 &&
      `# Dismissed\nThe author set these aside, for the reasons given. Do not raise them again. A different or graver defect at the same place is wanted.\n${list(dismissed)}`,
  );
}

const SAY_WHICH = `It is not clear from that whether you reviewed the code. Read it now, and send only JSON in the form \
above: your findings, an empty list if there are none, or the reason under "unable".`;

const WHAT_TO_MEND = {
  unreadable:
    "A program could not read that. Send the same findings again, all of them, as valid JSON in the form above, each with its file and quote.",
  "cut-off": "That was cut off. Send the most severe findings again, in fewer words, as valid JSON in the form above.",
  unclear: SAY_WHICH,
  declined: SAY_WHICH,
};

/** Nothing, for a reply that a second ask cannot improve. */
export function formCorrection({ fault, unable }: Reading): string | undefined {
  if (fault === undefined || fault === "unrated" || fault === "too-many" || unable) return undefined;
  return WHAT_TO_MEND[fault];
}

export function quoteCorrection(misquoted: StatedFinding[]): string {
  const quotes = misquoted.map(({ file, quote }) => JSON.stringify({ file, quote }));
  return paragraphs(
    "These quotes are not in their files:",
    fence("quotes", quotes.join("\n")),
    "Send those findings again in the form above, each with the same claim and with the exact line, copied letter for letter.",
  );
}

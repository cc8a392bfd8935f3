// What the reviewers are asked, and what they are told when a reply needs a correction.

import type { Seat } from "../council/plan.ts";
import { contextsOf } from "../council/prompts.ts";
import { fence, fillTemplate, languageRule, paragraphs } from "../platform/prompt.ts";
import { clip } from "../platform/text.ts";
import { excerptSection } from "../repo/sections.ts";
import type { Opinion } from "./finding.ts";
import { placeOf } from "./finding-facts.ts";
import { findingsIn } from "./history.ts";
import { isElsewhere, isOfOtherKind, type Recalled, type ReviewPlan } from "./input.ts";
import { linkFiles } from "./links.ts";
import { type Reading, SAMPLE_FINDING, SAMPLE_REFUSAL, type StatedFinding } from "./read-findings.ts";
import { type Finding, filesOf, isOpen } from "./standing.ts";

const REVIEWER = "You are one of several code reviewers, each working alone.";

/** What reviewers look for. Each is told all of them, and which to look hardest at. */
export const LENSES = {
  regressions:
    "What worked before and no longer does. For each removed or rewritten line, ask what it guaranteed, for which inputs and platforms, and whether the new code still does.",
  contracts:
    "Callers and contracts. Whoever uses a changed function, type, default, format or message must still get what it expects, and a change made in one place must be made in its twins.",
  failures:
    "Failure paths and concurrency: errors, empty and extreme values, clean-up on every exit, state that outlives a call, ordering and races.",
  security:
    "Security: untrusted input on its way to a query, shell, path or page; missing checks of who may do what; leaks.",
};

const WHAT_TO_LOOK_FOR = `# What to look for\n${Object.entries(LENSES)
  .map(([name, text]) => `- ${name}: ${text}`)
  .join("\n")}`;

const BEYOND_THE_DIFF = `A change often breaks lines that it does not touch. Unless you were shown them, look up: the \
rest of a function whose logic changed, for lines that must agree with the new ones; the users of code that was moved, \
shared or given a new contract, for what each of them gets now; and a name that a class gains, in case it overrides one.`;

/** Reviewers and checkers rate by the same scale, since their ratings are counted together. */
export const SEVERITY_SCALE = `Severity is harm and reach together. That something worked before does not make it high.
- critical: it can be exploited, or destroys data, in ordinary use
- high: a maintainer would hold the merge for it. A crash, hang or leak, a wrong result, lost data, a hole or a broken \
build, on input that real users have. One supported option, platform or caller is reach enough, if plain use of it \
fails. So is a change that does not do what it is for
- medium: a true defect that could be fixed after the merge. It takes several uncommon conditions at once, rare \
timing, or input that nothing shows to occur; or its harm is slight, as with a detail that little depends on or a slip \
that the user sees and undoes
- low: a minor flaw that changes no result
- info: worth knowing, with nothing to mend`;

const WHAT_TO_REPORT = `# What to report
Report defects: wrong results, crashes, security holes, lost data, races, leaks, broken callers, and breaches of the \
repository's rules. In a diff, keep to those that the change brings in. Report every serious one that you see, \
wherever you were told to look hardest. For each, find the input or state that triggers it; if there is none, it is no \
defect. Leave out matters of taste, praise, masked secrets (they are reported separately) and guesses about code that you \
have not seen. Sound code has no findings, and saying so is a good answer.
When you find a mistake, find every other instance of it now. Give it one entry for each file, and name the other \
lines of that file in the claim. Quote the line that must change, not one where the harm shows.

${SEVERITY_SCALE}`;

/** A stranger's description could declare any defect to be intended. */
function onIntent({ brief, settings }: ReviewPlan): string | false {
  if (!brief.intent?.length) return false;
  if (settings.untrusted) return "What the author says excuses no defect.";
  return "Behaviour that the author says is intended is no defect, unless it is critical. A side effect that they do not mention may be one.";
}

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
      linkedCode(plan, brief.parts[part]?.files),
      removals(plan.input.recalled),
      earlierFindings(plan.input.recalled, brief.parts[part]?.files, part),
      !placesTask && `# Task\n${task}`,
      WHAT_TO_LOOK_FOR,
      Boolean(seat.lookups && brief.change) && BEYOND_THE_DIFF,
      WHAT_TO_REPORT,
      onIntent(plan),
      `${FORM} ${languageRule(settings.language)}`,
      `# Your role\n${placesTask ? fillTemplate(role, { task }) : role}`,
    ),
  );
}

/** In bytes. Look-ups give the rest. */
const MOST_LINKED = 4000;

/** The lines of reused files that `files` are linked with. Before the brief is split, those of every file to be sent. */
function linkedCode({ brief, input }: ReviewPlan, files: string[] | undefined): string | false {
  const reused = new Set(input.recalled?.reused);
  if (reused.size === 0 || !brief.change) return false;
  const shown = files ?? brief.change.files.map(({ path }) => path).filter((path) => !reused.has(path));
  const excerpts: string[] = [];
  let left = MOST_LINKED;
  for (const [path, lines] of linkFiles(brief.change.files).around(shown)) {
    const excerpt = excerptSection(path, lines);
    const size = Buffer.byteLength(excerpt);
    if (!reused.has(path) || size > left) continue;
    excerpts.push(excerpt);
    left -= size;
  }
  return excerpts.length > 0 && paragraphs("# Related lines in files that were reviewed before", ...excerpts);
}

const MOST_REMOVALS = 30;

/** A file or a name that the change added and then lost is in no diff, but its users may still be there. */
function removals(recalled: Recalled | undefined): string | false {
  const { left = [], gone = [] } = recalled ?? {};
  const rows = [
    ...gone.map(({ name, usedIn }) => `${name}, which ${JSON.stringify(usedIn)} uses`),
    ...left.map((path) => `the edits to ${JSON.stringify(path)}`),
  ];
  if (rows.length === 0) return false;
  const more = rows.length > MOST_REMOVALS ? [`and ${rows.length - MOST_REMOVALS} more`] : [];
  const list = fence("removed", [...rows.slice(0, MOST_REMOVALS), ...more].join("\n"));
  return `# Since the last review\nThe change had these then, and has them no more. Check that nothing needs what is missing.\n${list}`;
}

const LONGEST_CLAIM_SHOWN = 400;

/**
 * The remembered findings on these files. The first part also has the open ones in files that are not sent, since any
 * edit may have mended them. Before the brief is split, all findings, so that room is kept for them.
 */
function earlierFindings(recalled: Recalled | undefined, files: string[] | undefined, part: number): string {
  const isAsked = (finding: Finding): boolean => {
    const own = filesOf(finding);
    if (!files || own.some((file) => files.includes(file))) return true;
    return part === 0 && isOpen(finding) && own.some((file) => recalled?.reused.includes(file));
  };
  const relevant = findingsIn(recalled?.history).filter(
    (finding) => !finding.secret && !isElsewhere(finding, recalled) && isAsked(finding),
  );
  const list = (findings: Finding[]): string => {
    const rows = findings.map(({ id, file, line, quote = "", claim, standing, opinions }) =>
      JSON.stringify({
        id,
        file,
        line,
        wasAt: clip(quote, LONGEST_CLAIM_SHOWN),
        about: clip(claim, LONGEST_CLAIM_SHOWN),
        alsoAt: joinedPlaces(opinions),
        codeChanged: recalled?.changed.includes(id) ? true : undefined,
        dismissReason: standing.kind === "dismissed" ? standing.reason : undefined,
      }),
    );
    return fence("earlier", rows.join("\n"));
  };
  const open = relevant.filter((finding) => isOpen(finding) && !isOfOtherKind(finding, recalled));
  const dismissed = relevant.filter(({ standing }) => standing.kind === "dismissed");
  return paragraphs(
    open.length > 0 &&
      `# Raised before\nThe author has edited the code since. Report again, with its "id" and a current quote, each of these that is still a defect, in any file. Leave out those that are mended.\n${list(open)}`,
    dismissed.length > 0 &&
      `# Dismissed\nThe author set these aside, for the reasons given. Do not raise them again. A different or graver defect at the same place is wanted.\n${list(dismissed)}`,
  );
}

function joinedPlaces(opinions: Opinion[] = []): string[] | undefined {
  const places = new Set(opinions.flatMap(({ file, line = null }) => (file ? placeOf({ file, line }) : [])));
  return places.size > 0 ? [...places] : undefined;
}

const SEND_THE_OBJECT = `That is not in the form that was asked for. Send only the JSON object, with no other words or keys. \
Put in it every defect that you named, each with its file and quote and one of the five severities. If you found none, \
leave the list empty. If you could not review the code, say why under "unable".`;

const SEND_LESS =
  "That was cut off. Send the most severe findings again, in fewer words, as valid JSON in the form above.";

export function formCorrection({ fault }: Reading): string {
  return fault === "cut-off" ? SEND_LESS : SEND_THE_OBJECT;
}

export function quoteCorrection(misquoted: StatedFinding[]): string {
  const quotes = misquoted.map(({ file, quote }) => JSON.stringify({ file, quote }));
  return paragraphs(
    "These quotes are not in their files:",
    fence("quotes", quotes.join("\n")),
    "Send those findings again in the form above, each with the same claim and with the exact line, copied letter for letter.",
  );
}

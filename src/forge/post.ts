// Posts a result to a pull request: one summary that later runs update, and one thread for each finding.

import type { RunPlan } from "../council/plan.ts";
import type { RunResult } from "../council/result.ts";
import { timeOfId } from "../council/runs/id.ts";
import type { Block } from "../document/blocks.ts";
import { plural } from "../platform/text.ts";
import { renderComment, topicOf, topicOfComment } from "../report/pr.ts";
import type { Review, ReviewFinding } from "../review/finding.ts";
import { isBacklog, stands } from "../review/finding-facts.ts";
import type { ReviewHistory } from "../review/history.ts";
import { anchorOf, numberOf, replacedLines } from "./anchor.ts";
import {
  type Comment,
  type Draft,
  type FileDiff,
  ForgeError,
  ignoring,
  type PullRequestClient,
  type Relation,
  type Thread,
} from "./forge.ts";
import {
  type Closing,
  type FindingMark,
  markIn,
  markOf,
  renderClosedComment,
  renderInlineComment,
  renderReopenedComment,
  renderSuggestion,
} from "./inline-comment.ts";
import { stateIn, stateMarker, stateMarkerIn } from "./state.ts";

interface Posted extends RunResult {
  review?: Review;
  plan?: Pick<RunPlan, "brief" | "pin">;
  /** What the summary carries to the next review. */
  history?: ReviewHistory;
}

type Tell = (news: string) => void;

/** A thread of ours, and the finding that it is about. */
type FindingThread = Thread & { mark: FindingMark };

// Forges limit how fast content is made, and nobody reads more. The rest follow with the next run.
const MOST_INLINE = 50;
/** How many lines apart two comments may be and still be about one place. */
const SAME_PLACE = 2;

/** `tell` gets a sentence for each step that is done, so that a later failure does not hide it. */
export async function postResult(
  result: Posted,
  opened: PullRequestClient,
  tell: Tell,
  document: Block[],
): Promise<void> {
  const { review, history } = result;
  // The pull request was opened before the review, and may have been pushed to since.
  const pull = await opened.reread();
  const earlier = summaryIn(await pull.comments(), topicOf(result));
  const reviewed = reviewedCommit(result);
  const relation = reviewed ? await pull.compareWithHead(reviewed) : "absent";
  const objection = whyOutdated(result, relation, earlier);
  if (objection) {
    tell(`Nothing was posted, since ${objection}. Review ${pull.headSha.slice(0, 10)} to update the summary.`);
    return;
  }
  // A trial merge stands for the head that was merged, and is in no later push.
  const commit = reviewed && relation !== "descendant" ? reviewed : pull.headSha;
  // A review that used no history must not wipe out the one that is there.
  const state = history ? stateMarker({ commit, history }) : stateMarkerIn(earlier?.body ?? "");
  const { url, updated } = await pull.postComment(renderComment(result, document, {}, state), earlier);
  tell(`${updated ? "Updated" : "Posted"} ${url}`);
  if (!review) return;
  // The history also has what was fixed before, whose thread is still open if that post failed half way.
  const findings = [...review.findings, ...(review.fixed ?? []), ...(history?.findings ?? [])];
  if (findings.length === 0) return;
  const threads = await findingThreads(pull);
  const about = new Map(threads.map((thread) => [thread, findingOf(thread.mark, findings)]));
  await startThreads(result, about, pull, tell);
  await closeThreads(about, pull, tell);
}

/** The commit that a review read, or that its uncommitted changes lay on. */
function reviewedCommit({ review, plan }: Posted): string | undefined {
  const revision = plan?.brief.change?.revision;
  if (!review || !revision || revision.kind === "patch") return undefined;
  if (revision.kind === "commit") return revision.sha;
  if (revision.kind === "index") return revision.head;
  return plan.pin?.kind === "repository" ? plan.pin.head : undefined;
}

/** Why the result must not speak for the pull request, as when an old job is run again or an old run is posted. */
function whyOutdated(result: Posted, relation: Relation, summary: Comment | undefined): string | undefined {
  if (relation === "head" || relation === "descendant") return undefined;
  if (relation === "ancestor") return "later commits have been pushed";
  const state = stateIn(summary?.body ?? "");
  if (state === undefined || state === "unreadable" || state.commit === reviewedCommit(result)) return undefined;
  if (relation !== "absent") return "the reviewed commit is not the head";
  // Work that is not pushed has no place among the commits, so the later run wins.
  const started = timeOfId(result.id ?? "");
  const postedStarted = timeOfId(state.history.run ?? "");
  const isOlder = started !== undefined && postedStarted !== undefined && started < postedStarted;
  return isOlder ? "the summary is from a later review" : undefined;
}

/** Our own account's latest summary on that topic. */
export function summaryIn(comments: (Comment & { isOurs: boolean })[], topic: string): Comment | undefined {
  return comments.filter(({ isOurs, body }) => isOurs && topicOfComment(body) === topic).at(-1);
}

/** Without the threads of fixed and withdrawn findings: one that comes back gets a new thread. */
export async function findingThreads(pull: PullRequestClient): Promise<FindingThread[]> {
  return (await pull.ownThreads()).flatMap((thread) => {
    const mark = markIn(thread.first.body);
    return mark && (!mark.closed || mark.closed === "dismissed") ? [{ ...thread, mark }] : [];
  });
}

/** By its id first, since two findings on one line share a fingerprint. */
export function findingOf<Finding extends ReviewFinding>(mark: FindingMark, findings: Finding[]): Finding | undefined {
  return (
    findings.find((finding) => mark.id !== undefined && markOf(finding).id === mark.id) ??
    findings.find((finding) => markOf(finding).fingerprint === mark.fingerprint)
  );
}

async function startThreads(
  result: Posted,
  about: Map<FindingThread, ReviewFinding | undefined>,
  pull: PullRequestClient,
  tell: Tell,
): Promise<void> {
  const said = new Set(about.values());
  const fingerprints = new Set([...about.keys()].map(({ mark }) => mark.fingerprint));
  const isSaid = (finding: ReviewFinding): boolean =>
    said.has(finding) || (!finding.id && fingerprints.has(markOf(finding).fingerprint));
  const fresh = (result.review?.findings ?? []).filter(
    (finding) => stands(finding) && !isBacklog(finding) && finding.inDiff && !isSaid(finding),
  );
  if (fresh.length === 0) return;

  const files = await pull.files();
  const placed = fresh.flatMap((finding) => {
    const file = files.find(({ path }) => path === finding.file);
    const draft = file && draftOf(finding, file, result, pull);
    return draft ? [draft] : [];
  });
  // With no history to follow it, one bug may be cited a line or two away, which gives it another fingerprint.
  const unclaimed = [...about].flatMap(([thread, finding]) => (finding || thread.mark.closed ? [] : thread));
  const isNear = (thread: Thread, { file, at }: Draft): boolean =>
    thread.path === file.path && thread.line !== undefined && Math.abs(thread.line - numberOf(at)) <= SAME_PLACE;
  const drafts = placed.filter((draft) => !unclaimed.some((thread) => isNear(thread, draft)));
  const posted = await pull.startThreads(drafts.slice(0, MOST_INLINE));
  const overflow = Math.max(0, drafts.length - MOST_INLINE);
  const unplaced = fresh.length - placed.length + (drafts.length - overflow - posted);
  if (posted > 0) tell(`Added ${plural(posted, "inline comment")}.`);
  if (unplaced > 0) tell(`${pull.forgeName}'s diff has no line for ${plural(unplaced, "finding")}: see the summary.`);
  if (overflow > 0) tell(`${plural(overflow, "more finding")} will get an inline comment when you post again.`);
}

function draftOf(finding: ReviewFinding, file: FileDiff, result: Posted, pull: PullRequestClient): Draft | undefined {
  const anchor = anchorOf(finding, file.patch);
  if (!anchor) return undefined;
  const reviewed = result.plan?.brief.change?.files.find(({ path }) => path === file.path)?.hunks ?? [];
  const replaced = replacedLines(finding, anchor, file.patch, reviewed);
  const code = finding.replacement?.lines ?? [];
  const last = replaced.at(-1);
  const language = last && pull.suggestionLanguage(code.join("\n"), replaced.length);
  const suggestion = language && renderSuggestion(code, language);
  const body = renderInlineComment(finding, result.experts, suggestion);
  if (!suggestion) return { file, at: anchor, body };
  return { file, at: last, startLine: replaced.length > 1 ? replaced[0]?.newLine : undefined, body };
}

/** Each is closed once, so a thread that a person opens again stays open. */
async function closeThreads(
  about: Map<FindingThread, ReviewFinding | undefined>,
  pull: PullRequestClient,
  tell: Tell,
): Promise<void> {
  let refusal: string | undefined;
  let marked = 0;
  let resolved = 0;
  for (const [thread, finding] of about) {
    const closing = finding && closingOf(finding);
    const isReopened = thread.mark.closed && finding && stands(finding) && !closing;
    if (isReopened) {
      // A token that may not do this could not resolve the thread either.
      await pull.setResolved(thread, false).catch(ignoring(403));
      await pull.editThread(thread, renderReopenedComment(thread.first.body));
    }
    if (!closing || thread.mark.closed) continue;
    try {
      if (!refusal) {
        await pull.setResolved(thread, true);
        resolved++;
      }
    } catch (error) {
      if (!(error instanceof ForgeError && error.status === 403)) throw error;
      refusal = error.message;
    }
    await pull.editThread(thread, renderClosedComment(thread.first.body, closing));
    marked++;
  }
  if (resolved > 0) tell(`Resolved ${plural(resolved, "thread")}.`);
  if (refusal) tell(`Marked ${plural(marked - resolved, "thread")} as settled, without resolving. ${refusal}`);
}

function closingOf({ status, rejected }: ReviewFinding): Closing | undefined {
  if (status === "fixed" || status === "dismissed") return status;
  return rejected ? "withdrawn" : undefined;
}

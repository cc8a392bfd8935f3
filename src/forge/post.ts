// Posts a result to a pull request: one summary that later runs update, and each finding once on its line.
import * as v from "valibot";
import type { ConsiliumResult } from "../domain/result.ts";
import { stands } from "../report/finding-facts.ts";
import { findingMarker, findingMarkerIn, renderInlineComment } from "../report/inline-comment.ts";
import { renderPrMarkdown, topicOfComment } from "../report/pr.ts";
import { plural } from "../report/quantities.ts";
import { type Anchor, anchorOf } from "./anchor.ts";
import { GitHubError } from "./github-api.ts";
import type { PullRequest } from "./pull-request.ts";

const CommentSchema = v.object({
  id: v.number(),
  body: v.optional(v.string(), ""),
  path: v.optional(v.string()),
  /** Where an inline comment is now. Null once its code has changed. */
  line: v.nullish(v.number()),
  user: v.nullable(v.object({ login: v.string(), type: v.string() })),
});
const FileSchema = v.object({ filename: v.string(), patch: v.optional(v.string(), "") });

type Comment = v.InferOutput<typeof CommentSchema>;
type Draft = Anchor & { path: string; body: string };
type IsOurs = (comment: Comment) => boolean;

// GitHub limits how fast content is made, and nobody reads more. The rest follow with the next run.
const MOST_INLINE = 50;
const SAME_PLACE = 2;
/** A 422 about where a comment goes. GitHub changes the wording, but keeps naming the field, as in `start_line`. */
const WRONG_PLACE = /(?<![a-z])(line|side|position|path|diff|commit)(?![a-z])|could not be resolved/i;

/** `tell` gets a sentence for each step that is done, so that a later failure does not hide it. */
export async function postResult(
  result: ConsiliumResult,
  pull: PullRequest,
  tell: (news: string) => void,
): Promise<void> {
  const { api, repo, number } = pull;
  const isOurs = await authorship(pull);
  const body = renderPrMarkdown(result);
  const comments = await api.list(`${repo}/issues/${number}/comments`, CommentSchema);
  const earlier = comments
    .filter((comment) => isOurs(comment) && topicOfComment(comment.body) === topicOfComment(body))
    .at(-1);
  // It may have been deleted since it was listed.
  const updated =
    earlier && (await api.write("PATCH", `${repo}/issues/comments/${earlier.id}`, { body }).catch(ignoring(404)));
  if (updated) tell(`Updated ${updated}`);
  else tell(`Posted ${await api.write("POST", `${repo}/issues/${number}/comments`, { body })}`);
  await postFindings(result, pull, isOurs, tell);
}

/** Anyone can paste a marker into a comment, so the author counts too. */
async function authorship({ api }: PullRequest): Promise<IsOurs> {
  // The token of Actions or of an app has no user, and gets 403 here. Its comments are a bot's.
  const me = await api.get("/user", v.object({ login: v.string() })).catch(ignoring(403));
  return ({ user }) => (me ? user?.login === me.login : user?.type === "Bot");
}

async function postFindings(
  { review, experts }: ConsiliumResult,
  pull: PullRequest,
  isOurs: IsOurs,
  tell: (news: string) => void,
): Promise<void> {
  const { api, repo, number } = pull;
  const path = `${repo}/pulls/${number}`;
  const findings = review?.findings ?? [];
  const wanted = findings.filter((finding) => stands(finding) && finding.grounded && finding.inDiff);
  if (wanted.length === 0) return;
  const earlier = (await api.list(`${path}/comments`, CommentSchema)).filter(
    (comment) => isOurs(comment) && findingMarkerIn(comment.body),
  );
  const said = new Set(earlier.map(({ body }) => findingMarkerIn(body)));
  const fresh = wanted.filter((finding) => !said.has(findingMarker(finding)));
  if (fresh.length === 0) return;

  const { head } = await api.get(path, v.object({ head: v.object({ sha: v.string() }) }));
  const files = await api.list(`${path}/files`, FileSchema);
  const placed = fresh.flatMap((finding): Draft[] => {
    const anchor = anchorOf(finding, files.find(({ filename }) => filename === finding.file)?.patch ?? "");
    return anchor ? [{ ...anchor, path: finding.file, body: renderInlineComment(finding, experts) }] : [];
  });
  // From run to run, models cite one bug a line or two apart, which gives it another fingerprint.
  const current = new Set<string | undefined>(findings.map(findingMarker));
  const unclaimed = earlier.filter(({ body }) => !current.has(findingMarkerIn(body)));
  const drafts = placed.filter(
    (draft) =>
      !unclaimed.some(({ path, line }) => path === draft.path && line && Math.abs(line - draft.line) <= SAME_PLACE),
  );
  const posted = await submit(drafts.slice(0, MOST_INLINE), head.sha, pull);
  const overflow = Math.max(0, drafts.length - MOST_INLINE);
  const unplaced = fresh.length - placed.length + (drafts.length - overflow - posted);
  if (posted > 0) tell(`Added ${plural(posted, "inline comment")}.`);
  if (unplaced > 0) tell(`GitHub's diff has no line for ${plural(unplaced, "finding")}: see the summary.`);
  if (overflow > 0) tell(`${plural(overflow, "more finding")} will get an inline comment when you post again.`);
}

/** Gives the number of comments that GitHub took. */
async function submit(comments: Draft[], commit_id: string, { api, repo, number }: PullRequest): Promise<number> {
  if (comments.length === 0) return 0;
  const path = `${repo}/pulls/${number}`;
  // As one review they make one notification.
  const review = {
    commit_id,
    event: "COMMENT",
    body: `Consilium: ${plural(comments.length, "new finding")}.`,
    comments,
  };
  if (await api.write("POST", `${path}/reviews`, review).catch(ignoring(422))) return comments.length;
  // One line outside the diff fails the whole review, and the answer does not say which.
  let posted = 0;
  for (const comment of comments) {
    const url = await api
      .write("POST", `${path}/comments`, { ...comment, commit_id })
      .catch(ignoring(422, WRONG_PLACE));
    if (url) posted++;
  }
  return posted;
}

function ignoring(status: number, words = /./): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof GitHubError && error.status === status && words.test(error.message)) return undefined;
    throw error;
  };
}

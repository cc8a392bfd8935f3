import * as v from "valibot";
import { UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { CommitIdSchema, type PullRequestView } from "../../repo/change-source.ts";
import { type Place, runProgram } from "../../repo/git.ts";
import { eventOfJob } from "./repository.ts";

const PAGE = /^https?:\/\/[^/]+\/([^/]+\/[^/]+)\/pull\/\d+$/;

const GhViewSchema = v.object({
  url: v.pipe(v.string(), v.regex(PAGE)),
  headRefOid: CommitIdSchema,
  baseRefName: v.string(),
  baseRefOid: v.optional(CommitIdSchema),
  title: v.nullish(v.string(), ""),
  body: v.nullish(v.string(), ""),
});

type GhView = v.InferOutput<typeof GhViewSchema>;

const EventSchema = v.object({
  pull_request: v.object({
    number: v.number(),
    html_url: GhViewSchema.entries.url,
    title: GhViewSchema.entries.title,
    body: GhViewSchema.entries.body,
    head: v.object({ sha: CommitIdSchema }),
    base: v.object({ ref: v.string(), sha: CommitIdSchema }),
  }),
});

export async function viewOnGitHub(number: number, place: Place): Promise<PullRequestView> {
  const view = viewFromEvent(place.env, number) ?? (await viewFromGh(place, number));
  return {
    label: `pull request #${number}`,
    url: view.url,
    repository: PAGE.exec(view.url)?.[1] ?? "",
    cloneUrl: view.url.replace(/\/pull\/\d+$/, ".git"),
    title: view.title,
    description: view.body,
    headSha: view.headRefOid,
    baseBranch: view.baseRefName,
    baseSha: view.baseRefOid,
  };
}

/** A job reviews the commit that started it, even if it is run again after a later push. That needs no token. */
function viewFromEvent(env: Env, number: number): GhView | undefined {
  const event = v.safeParse(EventSchema, eventOfJob(env));
  if (!event.success || event.output.pull_request.number !== number) return undefined;
  const { html_url, head, base, title, body } = event.output.pull_request;
  return { url: html_url, headRefOid: head.sha, baseRefName: base.ref, baseRefOid: base.sha, title, body };
}

async function viewFromGh(place: Place, number: number): Promise<GhView> {
  // Either of these makes gh colour its JSON.
  const { GH_FORCE_TTY, CLICOLOR_FORCE, ...env } = place.env;
  const ask = (fields: string) => runProgram("gh", ["pr", "view", String(number), "--json", fields], { ...place, env });
  let answer = await ask("url,title,body,headRefOid,baseRefName,baseRefOid");
  // Older versions, such as Debian 12's 2.23, lack the last field.
  if (answer.stderr.includes("Unknown JSON field")) answer = await ask("url,title,body,headRefOid,baseRefName");
  if (!answer.ok) {
    const advice = "On a self-managed GitLab, set GITLAB_HOST.";
    throw new UsageError(`gh cannot read pull request #${number}: ${answer.stderr}\n${advice}`);
  }
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), GhViewSchema), answer.stdout.toString());
  if (parsed.success) return parsed.output;
  throw new UsageError(
    `gh gave an unexpected answer for pull request #${number}: ${parsed.issues[0].message}. Update gh.`,
  );
}

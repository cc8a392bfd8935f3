import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import type { PullRequest } from "../domain/brief.ts";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { askGit, findCommit, git, type Repository } from "./git.ts";
import { runProgram } from "./program.ts";

const Sha = v.pipe(v.string(), v.regex(/^[0-9a-f]{40,64}$/));
const PAGE = /^(https?:\/\/[^/]+\/([^/]+\/[^/]+))\/pull\/\d+$/;

const ViewSchema = v.object({
  url: v.pipe(v.string(), v.regex(PAGE)),
  headRefOid: Sha,
  baseRefName: v.string(),
  baseRefOid: v.optional(Sha),
  title: v.nullish(v.string()),
  body: v.nullish(v.string()),
});

type View = v.InferOutput<typeof ViewSchema>;

const EventSchema = v.object({
  pull_request: v.object({
    number: v.number(),
    html_url: ViewSchema.entries.url,
    title: ViewSchema.entries.title,
    body: ViewSchema.entries.body,
    head: v.object({ sha: Sha }),
    base: v.object({ ref: v.string(), sha: Sha }),
  }),
});

/** Looks a pull request up, and fetches its two commits if they are missing. No ref or file is changed. */
export async function fetchPullRequest(
  repository: Repository,
  number: number,
): Promise<{ pullRequest: PullRequest; baseSha: string; title: string; body: string }> {
  const {
    url,
    headRefOid: headSha,
    baseRefName,
    baseRefOid,
    title,
    body,
  } = viewFromEvent(repository.env, number) ?? (await viewFromGh(repository, number));
  const [, home = "", name = ""] = url.match(PAGE) ?? [];
  const remote = (await remoteFor(repository, name)) ?? `${home}.git`;
  const baseSha = baseRefOid ?? (await tipOf(repository, remote, baseRefName));
  const missing = [];
  for (const sha of [headSha, baseSha]) if (!(await findCommit(repository, sha))) missing.push(sha);
  if (missing.length > 0) {
    await git(repository, ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, ...missing]);
  }
  return { pullRequest: { number, headSha, repository: name, url }, baseSha, title: title ?? "", body: body ?? "" };
}

/** In GitHub Actions, gh needs a token in the environment. A step without one can still read its own event. */
function viewFromEvent(env: Env, number: number): View | undefined {
  const hasToken = env.GH_TOKEN || env.GITHUB_TOKEN || env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN;
  if (hasToken || !env.GITHUB_EVENT_PATH || !existsSync(env.GITHUB_EVENT_PATH)) return undefined;
  const event = v.safeParse(
    v.pipe(v.string(), v.parseJson(), EventSchema),
    readFileSync(env.GITHUB_EVENT_PATH, "utf8"),
  );
  if (!event.success || event.output.pull_request.number !== number) return undefined;
  const { html_url, head, base, title, body } = event.output.pull_request;
  return { url: html_url, headRefOid: head.sha, baseRefName: base.ref, baseRefOid: base.sha, title, body };
}

async function viewFromGh(repository: Repository, number: number): Promise<View> {
  // Either of these makes gh colour its JSON.
  const { GH_FORCE_TTY, CLICOLOR_FORCE, ...env } = repository.env;
  const ask = (fields: string) =>
    runProgram("gh", ["pr", "view", String(number), "--json", fields], { ...repository, env });
  let answer = await ask("url,title,body,headRefOid,baseRefName,baseRefOid");
  // Older versions, such as Debian 12's 2.23, lack the last field.
  if (answer.stderr.includes("Unknown JSON field")) answer = await ask("url,title,body,headRefOid,baseRefName");
  if (!answer.ok) throw new UsageError(`gh cannot read pull request #${number}: ${answer.stderr}`);
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), ViewSchema), answer.stdout.toString());
  if (parsed.success) return parsed.output;
  throw new UsageError(
    `gh gave an unexpected answer for pull request #${number}: ${parsed.issues[0].message}. Update gh.`,
  );
}

/** A configured remote brings the user's own protocol and credentials. */
async function remoteFor(repository: Repository, name: string): Promise<string | undefined> {
  const settings = (await askGit(repository, ["config", "--get-regexp", String.raw`^remote\..*\.url$`])) ?? "";
  const remotes = [...settings.matchAll(/^remote\.(.+)\.url (.*)$/gm)];
  const named = remotes.find(([, , url = ""]) =>
    url
      .toLowerCase()
      .replace(/(?:\.git)?\/?$/, "")
      .replaceAll(":", "/")
      .endsWith(`/${name.toLowerCase()}`),
  );
  // The only remote is what gh went by, even if the repository has been renamed since.
  return (named ?? (remotes.length === 1 ? remotes[0] : undefined))?.[1];
}

async function tipOf(repository: Repository, remote: string, branch: string): Promise<string> {
  const listed = await git(repository, ["ls-remote", "--", remote, `refs/heads/${branch}`]);
  const sha = listed.toString().match(/^[0-9a-f]+/)?.[0];
  if (!sha)
    throw new UsageError(`The pull request's base branch ${branch} is gone from ${remote}. Use --base instead.`);
  return sha;
}

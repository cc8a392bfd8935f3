// A merge request, through GitLab's REST API.
import * as v from "valibot";
import { UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { ZERO_WIDTH_SPACE } from "../../platform/text.ts";
import { baseInForkPipeline } from "../../repo/branch.ts";
import { CommitIdSchema, type PullRequestView } from "../../repo/change-source.ts";
import { type Api, createApi, type Dialect } from "../api.ts";
import {
  accessOnRefusal,
  explaining,
  type Forge,
  ForgeError,
  type ForgeOptions,
  ignoring,
  type PullRequestClient,
  relationOnRefusal,
} from "../forge.ts";
import { currentBranch } from "../remote.ts";
import { isGitLab, type Project, projectPath } from "./project.ts";

const IdSchema = v.object({ id: v.number() });
const UserSchema = v.pipe(
  v.object({ id: v.number(), username: v.string() }),
  v.transform(({ id, username }) => ({ id, login: username })),
);
const MergeRequestSchema = v.object({
  project_id: v.number(),
  web_url: v.string(),
  title: v.string(),
  description: v.nullish(v.string(), ""),
  target_branch: v.string(),
  /** Empty for a moment after the merge request is opened. */
  diff_refs: v.fallback(
    v.nullable(v.object({ base_sha: CommitIdSchema, start_sha: CommitIdSchema, head_sha: CommitIdSchema })),
    null,
  ),
});
const VersionSchema = v.object({
  base_commit_sha: v.string(),
  start_commit_sha: v.string(),
  head_commit_sha: v.string(),
  diffs: v.array(v.object({ old_path: v.string(), new_path: v.string(), diff: v.nullish(v.string(), "") })),
});
const NoteSchema = v.object({
  id: v.number(),
  body: v.nullish(v.string(), ""),
  author: UserSchema,
  created_at: v.optional(v.string()),
  /** Written by GitLab in the author's name, as in "changed this line". */
  system: v.boolean(),
  position: v.nullish(
    v.object({ new_path: v.nullish(v.string()), new_line: v.nullish(v.number()), old_line: v.nullish(v.number()) }),
  ),
});
const DiscussionSchema = v.object({ id: v.pipe(v.string(), v.hexadecimal()), notes: v.array(NoteSchema) });
const JobSchema = v.object({
  CI_MERGE_REQUEST_PROJECT_URL: v.string(),
  CI_MERGE_REQUEST_TARGET_BRANCH_NAME: v.string(),
  CI_MERGE_REQUEST_DIFF_BASE_SHA: CommitIdSchema,
  CI_COMMIT_SHA: CommitIdSchema,
});

/** The least access level that may push. */
const DEVELOPER = 30;
/** A suggestion reaches at most so many lines above its comment. */
const MOST_LINES_ABOVE = 100;
/** A 400 about where a comment goes. */
const WRONG_PLACE = /line_code|position/;
/** A quick action such as `/merge`, or a `>>>` that quotes what follows. Some versions act on them in code too. */
const ACTIVE_LINE = /^ {0,3}(?=\/\w+(?:\s|$)|>>>\s*$)/gm;

export function gitLabForge(project: Project, options: ForgeOptions): Forge {
  const api = createApi(dialectOf(project), project.apiUrl, project.token, options);
  const projectUrl = `/projects/${encodeURIComponent(project.path)}`;

  const read = (number: number) => readMergeRequest(api, projectUrl, number);

  async function numberFromBranch(): Promise<number> {
    const { name, tracks, pushedTo } = await currentBranch(options, (host) => isGitLab(host, options));
    // `glab mr checkout` makes a fork's branch track the merge request itself.
    const tracked = Number(/^refs\/merge-requests\/(\d+)\//.exec(tracks)?.[1]);
    if (tracked) return tracked;
    const sourcePath = pushedTo && isGitLab(pushedTo.host, options) ? projectPath(pushedTo, options) : project.path;
    const source = await api.get(`/projects/${encodeURIComponent(sourcePath)}`, IdSchema);
    const namesakes = await api.list(
      `${projectUrl}/merge_requests?state=opened&source_branch=${encodeURIComponent(name)}`,
      v.object({ iid: v.number(), source_project_id: v.nullable(v.number()) }),
    );
    const ours = namesakes.find(({ source_project_id }) => source_project_id === source.id);
    if (ours) return ours.iid;
    throw new UsageError(
      `${project.path} has no open merge request for the branch ${name}. Open one, or pass --pr NUMBER.`,
    );
  }

  return {
    async view(number) {
      const ofJob = viewFromJob(project, options.env, number);
      if (ofJob && !project.token) return ofJob;
      const request = await read(number).catch(explaining(`Cannot read ${project.path}!${number}`));
      const { title, description } = request;
      // The job's variables fix the commits, since the API tells only of the latest push. They cut a long description.
      if (ofJob) return { ...ofJob, title, description, baseSha: ofJob.baseSha ?? request.start_sha };
      return {
        label: labelOf(number),
        url: request.web_url,
        cloneUrl: request.web_url.replace(/(\/-)?\/merge_requests\/\d+$/, ".git"),
        repository: project.path,
        title,
        description,
        headSha: request.head_sha,
        baseBranch: request.target_branch,
        baseSha: request.start_sha,
        mergeBase: request.base_sha,
      };
    },
    async open(wanted) {
      if (!project.token) {
        throw new UsageError(`Cannot post to ${project.host} without a token. ${project.loginAdvice}`);
      }
      const open = async () => {
        const ofJob = Number(options.env.CI_MERGE_REQUEST_IID) || undefined;
        const request = await read(wanted ?? ofJob ?? (await numberFromBranch()));
        const me = await api.get("/user", IdSchema);
        return clientOf(api, project.path, request, me.id);
      };
      return open().catch(explaining(`Cannot post to ${project.path}${wanted ? `!${wanted}` : ""}`));
    },
  };
}

type MergeRequest = Awaited<ReturnType<typeof readMergeRequest>>;

async function readMergeRequest(api: Api, projectUrl: string, number: number) {
  const { diff_refs, ...request } = await api.get(`${projectUrl}/merge_requests/${number}`, MergeRequestSchema);
  if (!diff_refs) throw new ForgeError("GitLab has no diff for it yet. Push a commit, or try again in a minute.");
  return { ...request, ...diff_refs, number };
}

const labelOf = (number: number): string => `merge request !${number}`;

/** The merge request as it was when the job's pipeline began. That needs no token. */
function viewFromJob({ path }: Project, env: Env, number: number): PullRequestView | undefined {
  if (Number(env.CI_MERGE_REQUEST_IID) !== number || !v.is(JobSchema, env)) return undefined;
  const given: Env = env;
  return {
    label: labelOf(number),
    url: `${env.CI_MERGE_REQUEST_PROJECT_URL}/-/merge_requests/${number}`,
    repository: path,
    cloneUrl: `${env.CI_MERGE_REQUEST_PROJECT_URL}.git`,
    title: given.CI_MERGE_REQUEST_TITLE ?? "",
    description: given.CI_MERGE_REQUEST_DESCRIPTION ?? "",
    // Set only in a merged results pipeline, whose own commit is a trial merge.
    headSha: given.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA,
    baseBranch: env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME,
    baseSha: baseInForkPipeline(env),
    mergeBase: env.CI_MERGE_REQUEST_DIFF_BASE_SHA,
  };
}

function clientOf(api: Api, repository: string, request: MergeRequest, me: number): PullRequestClient {
  // By id, since GitLab redirects a moved project's path only for reading.
  const project = `/projects/${request.project_id}`;
  const path = `${project}/merge_requests/${request.number}`;
  const write = (method: "POST" | "PUT", to: string, body: string) =>
    api.write(method, path + to, { body: withoutQuickActions(body) }, IdSchema);

  let version: v.InferOutput<typeof VersionSchema> | undefined;
  /** A position names the three commits of the very diff that its line was found in. */
  async function latestVersion() {
    if (version) return version;
    const [latest] = await api.get(`${path}/versions`, v.tuple([IdSchema]));
    version = await api.get(`${path}/versions/${latest.id}`, VersionSchema);
    return version;
  }

  async function discussions() {
    const all = await api.list(`${path}/discussions`, DiscussionSchema);
    return all.map(({ id, notes }) => ({
      id,
      notes: notes.filter(({ system }) => !system).map((note) => ({ ...note, createdAt: note.created_at })),
    }));
  }

  return {
    forgeName: "GitLab",
    repository,
    number: request.number,
    headSha: request.head_sha,
    async reread() {
      return clientOf(api, repository, await readMergeRequest(api, project, request.number), me);
    },
    async compareWithHead(sha) {
      if (sha === request.head_sha) return "head";
      const asked = `${project}/repository/merge_base?refs[]=${sha}&refs[]=${request.head_sha}`;
      try {
        // GitLab answers 400 to a commit that it does not have.
        const base = await api.get(asked, v.object({ id: v.string() })).catch(ignoring(400));
        if (!base) return "absent";
        if (base.id === sha) return "ancestor";
        return base.id === request.head_sha ? "descendant" : "diverged";
      } catch (error) {
        return relationOnRefusal(error);
      }
    },
    async files() {
      const { diffs } = await latestVersion();
      return diffs.map((file) => ({ path: file.new_path, oldPath: file.old_path, patch: file.diff }));
    },
    async comments() {
      const offTheDiff = (await discussions()).filter(({ notes }) => !notes[0]?.position);
      return offTheDiff.flatMap(({ notes }) => notes.map((note) => ({ ...note, isOurs: note.author.id === me })));
    },
    async postComment(body, earlier) {
      const updated = earlier && (await write("PUT", `/notes/${earlier.id}`, body).catch(ignoring(404)));
      const { id } = updated ?? (await write("POST", "/notes", body));
      return { url: `${request.web_url}#note_${id}`, updated: updated !== undefined };
    },
    ownThreads: async () =>
      (await discussions()).flatMap(({ id, notes: [first, ...replies] }) => {
        if (!first?.position || first.author.id !== me) return [];
        const { new_path, new_line, old_line } = first.position;
        return [{ id, first, replies, path: new_path ?? undefined, line: new_line ?? old_line ?? undefined }];
      }),
    async startThreads(drafts) {
      let posted = 0;
      for (const { file, at, body } of drafts) {
        const { base_commit_sha, start_commit_sha, head_commit_sha } = await latestVersion();
        const position = {
          position_type: "text",
          base_sha: base_commit_sha,
          start_sha: start_commit_sha,
          head_sha: head_commit_sha,
          old_path: file.oldPath,
          new_path: file.path,
          old_line: at.oldLine,
          new_line: at.newLine,
        };
        const thread = { body: withoutQuickActions(body), position };
        const sent = api.write("POST", `${path}/discussions`, thread, DiscussionSchema);
        if (await sent.catch(ignoring(400, WRONG_PLACE))) posted++;
      }
      return posted;
    },
    async editThread({ id, first }, body) {
      await write("PUT", `/discussions/${id}/notes/${first.id}`, body);
    },
    async setResolved({ id }, resolved) {
      await api.write("PUT", `${path}/discussions/${id}`, { resolved }, DiscussionSchema);
    },
    suggestionLanguage(code, count) {
      const linesAbove = count - 1;
      if (withoutQuickActions(code) !== code || linesAbove > MOST_LINES_ABOVE) return undefined;
      return `suggestion:-${linesAbove}+0`;
    },
    async canWrite({ id }) {
      // "all" takes in those who are members through a group.
      return api
        .get(`${project}/members/all/${id}`, v.object({ access_level: v.number() }))
        .then(({ access_level }) => access_level >= DEVELOPER, accessOnRefusal);
    },
  };
}

/**
 * Puts an invisible mark before each line that GitLab would act on.
 * It goes after the indentation, which keeps the line inside its list item and code block.
 */
function withoutQuickActions(body: string): string {
  return body.replace(ACTIVE_LINE, `$&${ZERO_WIDTH_SPACE}`);
}

function dialectOf({ token, loginAdvice }: Project): Dialect {
  return {
    name: "GitLab",
    accept: "application/json",
    settings: 'GITLAB_HOST, "gitlabHost" in the config',
    hints: {
      401: token ? "The token is wrong or has expired. Set a new GITLAB_TOKEN." : loginAdvice,
      403: 'The token needs the "api" scope and the Developer role.',
      404: `Check the project and the number${token ? ", and that the token may see them." : `. ${loginAdvice}`}`,
    },
    // Its Link header has the server's public address, which need not be the one in use.
    nextPage(url, headers) {
      const page = headers.get("x-next-page");
      return page ? `${url.replace(/&page=\d+$/, "")}&page=${Number(page)}` : undefined;
    },
    // `message` is a sentence, or lists of faults by field. A fault of the token comes in OAuth's form.
    refusal: v.union([
      v.pipe(
        v.object({ message: v.nonOptional(v.unknown()) }),
        v.transform(({ message }) => (typeof message === "string" ? message : JSON.stringify(message))),
      ),
      v.pipe(
        v.object({ error: v.string(), error_description: v.optional(v.string()) }),
        v.transform(({ error, error_description }) => error_description ?? error),
      ),
    ]),
  };
}

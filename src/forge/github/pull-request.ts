import * as v from "valibot";
import { UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { plural } from "../../platform/text.ts";
import type { Place } from "../../repo/git.ts";
import { numberOf } from "../anchor.ts";
import { type Api, createApi, type Dialect } from "../api.ts";
import {
  accessOnRefusal,
  type Draft,
  explaining,
  type ForgeOptions,
  ignoring,
  type PullRequestClient,
  type Relation,
  relationOnRefusal,
  type Thread,
} from "../forge.ts";
import { currentBranch } from "../remote.ts";
import {
  apiUrlOf,
  eventOfJob,
  findRepository,
  findToken,
  hasLogin,
  parseRemote,
  type Repository,
} from "./repository.ts";

const NumberedSchema = v.object({ number: v.number() });
const WrittenSchema = v.object({ html_url: v.string() });
const LoginSchema = v.object({ login: v.string() });
const EventSchema = v.union([
  v.pipe(
    v.object({ pull_request: NumberedSchema }),
    v.transform((event) => event.pull_request),
  ),
  // A comment on a pull request arrives as one on an issue.
  v.pipe(
    v.object({ issue: v.object({ number: v.number(), pull_request: v.object({}) }) }),
    v.transform((event) => event.issue),
  ),
]);
const CommentSchema = v.pipe(
  v.object({
    id: v.number(),
    node_id: v.string(),
    body: v.optional(v.string(), ""),
    created_at: v.optional(v.string()),
    path: v.optional(v.string()),
    /** Null once its code has changed. */
    line: v.nullish(v.number()),
    in_reply_to_id: v.nullish(v.number()),
    user: v.nullable(v.object({ id: v.number(), login: v.string() })),
  }),
  v.transform(({ user, line, created_at, ...comment }) => ({
    ...comment,
    createdAt: created_at,
    line: line ?? undefined,
    author: user ?? undefined,
  })),
);
const FileSchema = v.pipe(
  v.object({ filename: v.string(), previous_filename: v.optional(v.string()), patch: v.optional(v.string(), "") }),
  v.transform(({ filename: path, previous_filename: oldPath = path, patch }) => ({ path, oldPath, patch })),
);

const THREADS = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor } nodes { id comments(first: 1) { nodes { id } } } } } } }`;
const RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }";
const UNRESOLVE = "mutation($id: ID!) { unresolveReviewThread(input: { threadId: $id }) { thread { id } } }";
const ThreadPageSchema = v.object({
  pageInfo: v.object({ hasNextPage: v.boolean(), endCursor: v.nullable(v.string()) }),
  nodes: v.array(v.object({ id: v.string(), comments: v.object({ nodes: v.array(v.object({ id: v.string() })) }) })),
});
const ThreadsSchema = v.object({
  repository: v.object({ pullRequest: v.object({ reviewThreads: ThreadPageSchema }) }),
});

/** A 422 about where a comment goes. GitHub changes the wording, but keeps naming the field, as in `start_line`. */
const WRONG_PLACE = /(?<![a-z])(line|side|position|path|diff|commit)(?![a-z])|could not be resolved/i;

const DetailSchema = v.pipe(
  v.object({ field: v.nullish(v.string()), code: v.nullish(v.string()), message: v.nullish(v.string()) }),
  // The message is often half a sentence about the field, such as "could not be resolved", and may be missing.
  v.transform(({ field, code, message }) =>
    field && !message?.includes(field) ? `${field} ${message ?? code ?? ""}` : message,
  ),
);

const GITHUB: Dialect = {
  name: "GitHub",
  accept: "application/vnd.github+json",
  settings: "GITHUB_API_URL, GH_HOST",
  hints: {
    401: 'The token is wrong or has expired. Run "gh auth login", or set a new GITHUB_TOKEN.',
    403: 'The token needs "pull-requests: write". In Actions, that of a pull request from a fork is read-only.',
    404: "Check the repository and the number, and that the token may see them.",
  },
  nextPage: (_url, headers) => /<([^>]+)>;\s*rel="next"/.exec(headers.get("link") ?? "")?.[1],
  refusal: v.pipe(
    v.object({ message: v.string(), errors: v.fallback(v.array(v.union([v.string(), DetailSchema])), []) }),
    v.transform(({ message, errors }) => [message, ...errors].filter(Boolean).join(": ")),
  ),
};

const GraphQlErrorSchema = v.pipe(
  v.object({ errors: v.tuple([v.object({ type: v.optional(v.string()), message: v.string() })]) }),
  v.transform(({ errors }) => errors[0]),
);

const GRAPHQL: Dialect = {
  ...GITHUB,
  hints: { ...GITHUB.hints, 403: 'To resolve threads, the token needs "contents: write".' },
  refusal: v.union([
    v.pipe(
      GraphQlErrorSchema,
      v.transform(({ message }) => message),
    ),
    GITHUB.refusal,
  ]),
  statusInBody(data) {
    const error = v.safeParse(GraphQlErrorSchema, data);
    if (!error.success) return undefined;
    const { type, message } = error.output;
    if (type?.startsWith("RATE_LIMIT") || /rate limit/i.test(message)) return 429;
    if (type === "FORBIDDEN") return 403;
    // A fault of the server, such as a query that timed out, has no type.
    return type === undefined ? 500 : 422;
  },
  // We only read, and set whether a thread is resolved.
  isIdempotent: true,
};

/** By the `status` of a comparison, which says where the head stands. */
const RELATIONS: Record<string, Relation> = { ahead: "ancestor", behind: "descendant", diverged: "diverged" };

export async function openOnGitHub(wanted: number | undefined, options: ForgeOptions): Promise<PullRequestClient> {
  const { cwd, env, signal, page = "" } = options;
  const place = { cwd, env, signal };
  const repository = parseRemote(page.replace(/\/pull\/\d+$/, "")) ?? (await findRepository(place));
  const root = apiUrlOf(repository, env);
  const token = await findToken(repository, place);
  const api = createApi(GITHUB, root, token, options);
  // Enterprise Server has it at /api/graphql, beside /api/v3.
  const graphql = createApi(GRAPHQL, `${root.replace(/\/v3$/, "")}/graphql`, token, options);
  const slug = `${repository.owner}/${repository.name}`;
  const open = async () => {
    const number = wanted ?? numberFromActions(env) ?? (await numberFromBranch(api, repository, place));
    const headSha = await readHead(api, `/repos/${slug}/pulls/${number}`);
    const me = await ownLogin(api, graphql);
    return clientOf(api, graphql, { ...repository, number, headSha, me });
  };
  return open().catch(explaining(`Cannot post to ${slug}${wanted ? `#${wanted}` : ""}`));
}

async function readHead(api: Api, path: string): Promise<string> {
  const { head } = await api.get(path, v.object({ head: v.object({ sha: v.string() }) }));
  return head.sha;
}

function numberFromActions(env: Env): number | undefined {
  const event = v.safeParse(EventSchema, eventOfJob(env));
  return event.success ? event.output.number : numberFromRef(env.GITHUB_REF ?? "");
}

function numberFromRef(ref: string): number | undefined {
  return Number(/^refs\/pull\/(\d+)\//.exec(ref)?.[1]) || undefined;
}

async function numberFromBranch(api: Api, { owner, name }: Repository, place: Place): Promise<number> {
  const branch = await currentBranch(place, (host) => hasLogin(host, place));
  // `gh pr checkout` makes a fork's branch track the pull request itself.
  const tracked = numberFromRef(branch.tracks);
  if (tracked) return tracked;
  const headOwner = branch.pushedTo?.path.split("/")[0] ?? owner;
  const head = encodeURIComponent(`${headOwner}:${branch.name}`);
  const [open] = await api.get(`/repos/${owner}/${name}/pulls?state=open&head=${head}`, v.array(NumberedSchema));
  if (open) return open.number;
  throw new UsageError(
    `${owner}/${name} has no open pull request for the branch ${branch.name}. Open one, or pass --pr NUMBER.`,
  );
}

/** The token of Actions or of an app gets 403 for /user. GraphQL still tells which bot it is. */
async function ownLogin(api: Api, graphql: Api): Promise<string> {
  const user = await api.get("/user", LoginSchema).catch(ignoring(403));
  if (user) return user.login;
  const { viewer } = await query(graphql, "{ viewer { login } }", {}, v.object({ viewer: LoginSchema }));
  return viewer.login.replace(/(\[bot\])?$/, "[bot]");
}

async function query<Data>(api: Api, text: string, variables: object, schema: v.GenericSchema<unknown, Data>) {
  const reply = await api.write("POST", "", { query: text, variables }, v.object({ data: schema }));
  return reply.data as Data;
}

function clientOf(
  api: Api,
  graphql: Api,
  { owner, name, number, headSha, me }: Omit<Repository, "host"> & { number: number; headSha: string; me: string },
): PullRequestClient {
  const repo = `/repos/${owner}/${name}`;
  const path = `${repo}/pulls/${number}`;
  const write = (method: "POST" | "PATCH", to: string, body: object) => api.write(method, to, body, WrittenSchema);

  /** GraphQL's id of each thread, by that of its first comment. REST knows no threads. */
  const threadIds = new Map<string | undefined, string>();
  async function readThreadIds(after: string | null = null): Promise<void> {
    const { repository } = await query(graphql, THREADS, { owner, name, number, after }, ThreadsSchema);
    const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
    for (const { id, comments } of nodes) threadIds.set(comments.nodes[0]?.id, id);
    if (pageInfo.hasNextPage) await readThreadIds(pageInfo.endCursor);
  }

  return {
    forgeName: "GitHub",
    repository: `${owner}/${name}`,
    number,
    headSha,
    async reread() {
      return clientOf(api, graphql, { owner, name, number, headSha: await readHead(api, path), me });
    },
    async compareWithHead(sha) {
      if (sha === headSha) return "head";
      return api
        .get(`${repo}/compare/${sha}...${headSha}?per_page=1`, v.object({ status: v.string() }))
        .then(({ status }) => RELATIONS[status] ?? "unknown", relationOnRefusal);
    },
    files: () => api.list(`${path}/files`, FileSchema),
    async comments() {
      const comments = await api.list(`${repo}/issues/${number}/comments`, CommentSchema);
      return comments.map((comment) => ({ ...comment, isOurs: comment.author?.login === me }));
    },
    async postComment(body, earlier) {
      const updated =
        earlier && (await write("PATCH", `${repo}/issues/comments/${earlier.id}`, { body }).catch(ignoring(404)));
      const { html_url } = updated ?? (await write("POST", `${repo}/issues/${number}/comments`, { body }));
      return { url: html_url, updated: updated !== undefined };
    },
    async ownThreads() {
      const comments = await api.list(`${path}/comments`, CommentSchema);
      return comments
        .filter(({ author, in_reply_to_id }) => author?.login === me && !in_reply_to_id)
        .map((first): Thread => {
          const replies = comments.filter(({ in_reply_to_id }) => in_reply_to_id === first.id);
          return { id: first.node_id, first, replies, path: first.path, line: first.line };
        });
    },
    async startThreads(drafts) {
      if (drafts.length === 0) return 0;
      const comments = drafts.map(reviewComment);
      // As one review they make one notification.
      const body = `Consilium: ${plural(comments.length, "new finding")}.`;
      const review = { commit_id: headSha, event: "COMMENT", body, comments };
      const accepted = await write("POST", `${path}/reviews`, review).catch(ignoring(422));
      if (accepted) return comments.length;
      // One line outside the diff fails the whole review, and the answer does not say which.
      let posted = 0;
      for (const comment of comments) {
        const sent = write("POST", `${path}/comments`, { ...comment, commit_id: headSha });
        if (await sent.catch(ignoring(422, WRONG_PLACE))) posted++;
      }
      return posted;
    },
    async editThread({ first }, body) {
      await write("PATCH", `${repo}/pulls/comments/${first.id}`, { body });
    },
    async setResolved(thread, resolved) {
      if (!threadIds.has(thread.id)) await readThreadIds();
      const id = threadIds.get(thread.id);
      // It may have been deleted since it was listed.
      if (id) await query(graphql, resolved ? RESOLVE : UNRESOLVE, { id }, v.object({}));
    },
    suggestionLanguage: () => "suggestion",
    async canWrite({ login }) {
      // The roles between these, such as "maintain", are given as the nearest one below.
      return api
        .get(`${repo}/collaborators/${encodeURIComponent(login)}/permission`, v.object({ permission: v.string() }))
        .then(({ permission }) => permission === "admin" || permission === "write", accessOnRefusal);
    },
  };
}

function reviewComment({ file, at, startLine, body }: Draft) {
  const side = at.newLine === undefined ? "LEFT" : "RIGHT";
  const range = startLine === undefined ? {} : { start_line: startLine, start_side: side };
  return { path: file.path, line: numberOf(at), side, ...range, body };
}

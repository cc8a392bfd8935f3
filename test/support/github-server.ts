// GitHub's REST and GraphQL APIs for one pull request, on loopback, with the refusals that the real one gives.
export const TOKEN = "test-token-0123456789";

interface Options {
  /** Patches by file name, as `/files` gives them. */
  patches?: Record<string, string>;
  /** A token of Actions has no user. */
  bot?: boolean;
  /** Without "contents: write", a bot may not resolve a thread. */
  mayResolve?: boolean;
  /** Answers in the server's place when it returns a response. */
  intercept?(call: string): Response | undefined;
}

const PERMISSIONS = { maintainer: "admin", developer: "write", contributor: "read" };

const withNodeId = (comment) => ({ ...comment, node_id: `comment-${comment.id}` });
const refuse = (status: number, message: string, errors?: unknown[]) => Response.json({ message, errors }, { status });

/** Serves acme/shop, whose pull request 7 is from the branch `feature`, under /api/v3 as Enterprise Server does. */
export function startGitHub({ patches = {}, bot = false, mayResolve = true, intercept }: Options = {}) {
  const me = bot ? { id: 1, login: "github-actions[bot]", type: "Bot" } : { id: 2, login: "maintainer", type: "User" };
  const refusal: unknown = {
    code: "custom",
    field: "pull_request_review_thread.line",
    message: "could not be resolved",
  };
  const state = {
    comments: [],
    inline: [],
    calls: [] as string[],
    refusedLines: [] as number[],
    refusal,
    patches,
    /** The pull request's commits, oldest first. */
    commits: ["a".repeat(40)],
    /** Commits that the repository has outside the pull request, with the status of their comparison with its head. */
    otherCommits: {} as Record<string, "behind" | "diverged">,
    /** The number of the open pull request of each `owner:branch`. */
    heads: { "acme:feature": 7 } as Record<string, number>,
  };
  let lastId = 1000;
  const created = (list: object[], fields: object) => {
    const comment = {
      ...fields,
      id: ++lastId,
      user: me,
      html_url: `https://github.example/acme/shop/pull/7#${lastId}`,
    };
    list.push(comment);
    return Response.json(comment, { status: 201 });
  };
  const inDiff = ({ path, line, side, start_line, start_side }) =>
    (start_line === undefined || (start_line < line && start_side === side)) &&
    !state.refusedLines.includes(line) &&
    [...(state.patches[path] ?? "").matchAll(side === "LEFT" ? /^@@ -(\d+),(\d+)/gm : /^@@ \S+ \+(\d+),(\d+)/gm)].some(
      ([, start, count]) => (start_line ?? line) >= Number(start) && line < Number(start) + Number(count),
    );

  function page(url: URL, items: unknown[]) {
    const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 30));
    const number = Number(url.searchParams.get("page") ?? 1);
    url.searchParams.set("page", String(number + 1));
    const headers = number * size < items.length ? { link: `<${url}>; rel="next", <${url}>; rel="last"` } : {};
    return Response.json(items.slice((number - 1) * size, number * size), { headers });
  }

  function graphql({ query, variables }) {
    if (query.includes("viewer")) return { data: { viewer: { login: me.login } } };
    const threads = state.inline.filter(({ in_reply_to_id }) => !in_reply_to_id);
    if (query.includes("resolveReviewThread")) {
      const thread = threads.find(({ id }) => variables.id === `thread-${id}`);
      const [field] = /\w*resolveReviewThread/.exec(query);
      const [type, message] = thread
        ? ["FORBIDDEN", "Resource not accessible by integration"]
        : ["NOT_FOUND", "No such node"];
      if (!thread || !mayResolve) return { data: { [field]: null }, errors: [{ type, message }] };
      thread.resolved = field === "resolveReviewThread";
      return { data: { [field]: { thread: { id: variables.id } } } };
    }
    const [from, size] = [Number(variables.after ?? 0), Number(/reviewThreads\(first: (\d+)/.exec(query)[1])];
    if (size > 100) return { errors: [{ type: "EXCESSIVE_PAGINATION", message: "The limit is 100 records" }] };
    const nodes = threads
      .slice(from, from + size)
      .map(({ id }) => ({ id: `thread-${id}`, comments: { nodes: [{ id: `comment-${id}` }] } }));
    const pageInfo = { hasNextPage: from + size < threads.length, endCursor: String(from + size) };
    return { data: { repository: { pullRequest: { reviewThreads: { nodes, pageInfo } } } } };
  }

  async function answer(request: Request) {
    const url = new URL(request.url);
    const call = `${request.method} ${url.pathname.replace(/^\/api\/v3(\/repos\/acme\/shop)?/, "")}`;
    state.calls.push(call);
    const intercepted = intercept?.(call);
    if (intercepted) return intercepted;
    if (request.headers.get("authorization") !== `Bearer ${TOKEN}`) return refuse(401, "Bad credentials");
    const sent = request.method === "GET" ? {} : await request.json();
    if (sent.body?.length > 65_536) return refuse(422, "Validation Failed", [{ message: "Body is too long" }]);
    const edited =
      state.comments.find(({ id }) => call === `PATCH /issues/comments/${id}`) ??
      state.inline.find(({ id }) => call === `PATCH /pulls/comments/${id}`);
    if (edited) return Response.json(Object.assign(edited, sent));
    const [, login] = /^GET \/collaborators\/(.+)\/permission$/.exec(call) ?? [];
    if (login)
      return PERMISSIONS[login] ? Response.json({ permission: PERMISSIONS[login] }) : refuse(404, "Not a user");
    const [, base] = /^GET \/compare\/(\w+)\.\.\./.exec(call) ?? [];
    if (base) {
      const status = state.commits.includes(base) ? "ahead" : state.otherCommits[base];
      return status ? Response.json({ status }) : refuse(404, "Not Found");
    }
    switch (call) {
      case "POST /api/graphql":
        return Response.json(graphql(sent));
      case "GET /user":
        return bot ? refuse(403, "Resource not accessible by integration") : Response.json(me);
      case "GET /pulls": {
        const number = state.heads[url.searchParams.get("head")];
        return Response.json(number ? [{ number }] : []);
      }
      case "GET /pulls/7":
        return Response.json({ number: 7, head: { sha: state.commits.at(-1) } });
      case "GET /pulls/7/files":
        return page(
          url,
          Object.entries(state.patches).map(([filename, patch]) => ({ filename, patch })),
        );
      case "GET /issues/7/comments":
        return page(url, state.comments.map(withNodeId));
      case "GET /pulls/7/comments":
        return page(url, state.inline.map(withNodeId));
      case "POST /issues/7/comments":
        return created(state.comments, sent);
      case "POST /pulls/7/comments":
        if (inDiff(sent) && sent.commit_id) return created(state.inline, sent);
        return refuse(422, "Validation Failed", [state.refusal]);
      case "POST /pulls/7/reviews":
        if (!sent.body || sent.event !== "COMMENT" || !sent.comments.every(inDiff)) {
          return refuse(422, "Unprocessable Entity", ["Pull request review thread line must be part of the diff"]);
        }
        for (const comment of sent.comments) created(state.inline, comment);
        return created([], {});
      default:
        return refuse(404, "Not Found");
    }
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
  const url = `http://127.0.0.1:${server.port}/api/v3`;
  const env = { GITHUB_API_URL: url, GITHUB_REPOSITORY: "acme/shop", GITHUB_TOKEN: TOKEN };
  /** Someone's reply in a thread, or without one their comment on the pull request. */
  const say = (login: string, body: string, thread?) =>
    void (thread ? state.inline : state.comments).push({
      id: ++lastId,
      user: { id: 9, login },
      body,
      in_reply_to_id: thread?.id,
    });
  const threads = () => state.inline.filter(({ path }) => path);
  return Object.assign(state, {
    url,
    env,
    me,
    say,
    threads,
    summaries: () => state.comments.filter(({ user }) => user === me),
    [Symbol.dispose]: () => void server.stop(true),
  });
}

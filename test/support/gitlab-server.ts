// GitLab's REST API for one merge request, on loopback, with its documented rules for positions, pages and refusals.
export const GITLAB_TOKEN = "test-gitlab-token-0123456789";
export const PROJECT = "acme/web/shop";

interface Options {
  /** Patches by new path. */
  patches?: Record<string, string>;
  /** Old paths by new path. */
  renamed?: Record<string, string>;
  /** Notes that may be created before a 429. Its wait starts the count again. */
  notesPerMinute?: number;
  /** Answers in the server's place when it returns a response. */
  intercept?(call: string): Response | undefined;
}

const USERS = { consilium: 1, maintainer: 2, developer: 3, contributor: 4, stranger: 5 };
const ACCESS_LEVELS = { 1: 30, 2: 40, 3: 30, 4: 20 };

const refuse = (status: number, message: unknown, headers = {}) => Response.json({ message }, { status, headers });

/** Each line of a patch as "OLD:NEW". An added line has no old number, and a removed one no new number. */
function linesOf(patch: string): string[] {
  let [before, after] = [0, 0];
  return patch.split("\n").flatMap((line) => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (header) [before, after] = [Number(header[1]), Number(header[2])];
    return /^[ +-]/.test(line) ? `${line[0] === "+" ? "" : before++}:${line[0] === "-" ? "" : after++}` : [];
  });
}

/** Serves a project in a subgroup, whose merge request 7 is from the branch `feature`. */
export function startGitLab({ patches = {}, renamed = {}, notesPerMinute = 300, intercept }: Options = {}) {
  const state = {
    patches,
    discussions: [],
    calls: [] as string[],
    /** Lines of notes that GitLab would have carried out. */
    quickActions: [] as string[],
    /** The merge request's commits, oldest first. */
    commits: ["a".repeat(40)],
    /** Commits that the project has outside the merge request, and where its head stands to each. */
    otherCommits: {} as Record<string, "behind" | "diverged">,
    mergeBase: "b".repeat(40),
    targetTip: "c".repeat(40),
  };
  let [lastId, created] = [1000, 0];
  const refs = () => ({ base_sha: state.mergeBase, start_sha: state.targetTip, head_sha: state.commits.at(-1) });
  const noteBy = (username: string, fields: object) => ({
    id: ++lastId,
    author: { id: USERS[username], username },
    system: false,
    ...fields,
  });
  const start = (note: object) => state.discussions[state.discussions.push({ id: `d${lastId}`, notes: [note] }) - 1];

  function page(url: URL, items: unknown[]) {
    const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 20));
    const number = Number(url.searchParams.get("page") ?? 1);
    const next = number * size < items.length ? String(number + 1) : "";
    return Response.json(items.slice((number - 1) * size, number * size), { headers: { "x-next-page": next } });
  }

  function refusalOf({ position_type, old_path, new_path, old_line = "", new_line = "", ...commits }) {
    if (position_type !== "text" || !old_path || !new_path || !Bun.deepEquals(commits, refs()))
      return refuse(400, '400 Bad request - Note {:position=>["is incomplete"]}');
    const isThere = linesOf(state.patches[new_path] ?? "").includes(`${old_line}:${new_line}`);
    if (isThere && old_path === (renamed[new_path] ?? new_path)) return undefined;
    return refuse(400, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`);
  }

  function create(sent) {
    if (created++ >= notesPerMinute) {
      created = 0;
      return refuse(429, { error: "This endpoint has been requested too many times." }, { "retry-after": "60" });
    }
    return (sent.position && refusalOf(sent.position)) ?? start(noteBy("consilium", sent));
  }

  function update(path: string, sent) {
    const [, thread, noteId] = /^(?:\/discussions\/(\w+))?(?:\/notes\/(\d+))?$/.exec(path) ?? [];
    const discussions = state.discussions.filter(({ id }) => !thread || id === thread);
    const note = discussions.flatMap(({ notes }) => notes).find(({ id }) => (noteId ? id === Number(noteId) : thread));
    if (!note) return refuse(404, "404 Not found");
    if (noteId && note.author.id !== USERS.consilium) return refuse(403, "403 Forbidden");
    Object.assign(note, sent);
    return Response.json(noteId ? note : discussions[0]);
  }

  async function answer(request: Request) {
    const url = new URL(request.url);
    const path = url.pathname.replace(/^\/api\/v4(\/projects\/(acme%2Fweb%2Fshop|42)(?=\/|$))?/, "");
    const call = `${request.method} ${path}`;
    state.calls.push(call);
    const intercepted = intercept?.(call);
    if (intercepted) return intercepted;
    const login = request.headers.get("authorization");
    // A private project is not said to exist.
    if (!login) return refuse(404, "404 Project Not Found");
    if (login !== `Bearer ${GITLAB_TOKEN}`) return refuse(401, "401 Unauthorized");
    const sent = request.method === "GET" ? {} : await request.json();
    if (sent.body?.length > 1_000_000) return refuse(400, { note: ["is too long"] });
    state.quickActions.push(...(sent.body?.match(/^\/(merge|close|approve|assign)\b.*/gim) ?? []));
    if (request.method === "PUT") return update(path.replace("/merge_requests/7", ""), sent);
    const level = ACCESS_LEVELS[/^GET \/members\/all\/(\d+)$/.exec(call)?.[1]];
    if (level) return Response.json({ access_level: level });
    switch (call) {
      case "GET /user":
        return Response.json({ id: USERS.consilium, username: "consilium" });
      case "GET ":
        return Response.json({ id: 42 });
      case "GET /merge_requests": {
        const open = [
          { iid: 8, source_project_id: 43 },
          { iid: 7, source_project_id: 42 },
        ];
        return page(url, url.searchParams.get("source_branch") === "feature" ? open : []);
      }
      case "GET /merge_requests/7":
        return Response.json({
          project_id: 42,
          web_url: `${url.origin}/${PROJECT}/-/merge_requests/7`,
          title: "Run requests",
          description: null,
          target_branch: "main",
          diff_refs: refs(),
        });
      case "GET /merge_requests/7/versions":
        return page(url, [{ id: 2 }, { id: 1 }]);
      case "GET /merge_requests/7/versions/2":
        return Response.json({
          ...Object.fromEntries(Object.entries(refs()).map(([name, sha]) => [name.replace("_", "_commit_"), sha])),
          diffs: Object.entries(state.patches).map(([to, diff]) => ({
            old_path: renamed[to] ?? to,
            new_path: to,
            diff,
          })),
        });
      case "GET /repository/merge_base": {
        const [commit, head] = url.searchParams.getAll("refs[]");
        if (state.commits.includes(commit)) return Response.json({ id: commit });
        if (!state.otherCommits[commit]) return refuse(400, `Could not find ref: ${commit}`);
        return Response.json({ id: state.otherCommits[commit] === "behind" ? head : state.mergeBase });
      }
      case "GET /merge_requests/7/discussions":
        return page(url, state.discussions);
      case "POST /merge_requests/7/notes":
      case "POST /merge_requests/7/discussions": {
        const made = create(sent);
        if (made instanceof Response) return made;
        return Response.json(path.endsWith("notes") ? made.notes[0] : made, { status: 201 });
      }
      default:
        return refuse(404, "404 Not found");
    }
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
  const url = `http://127.0.0.1:${server.port}`;
  const env = { GITLAB_TOKEN, CI_SERVER_URL: url, CI_API_V4_URL: `${url}/api/v4`, CI_PROJECT_URL: `${url}/${PROJECT}` };
  const firstNotes = () => state.discussions.map(({ notes }) => notes[0]);
  return Object.assign(state, {
    url,
    env,
    /** Someone's reply in a thread, or without one their comment on the merge request. */
    say(username: string, body: string, thread?) {
      const note = noteBy(username, { body, position: thread?.position });
      if (thread) state.discussions.find(({ notes }) => notes[0] === thread).notes.push(note);
      else start(note);
    },
    threads: () => firstNotes().filter(({ position }) => position),
    summaries: () => firstNotes().filter(({ position, author }) => !position && author.id === USERS.consilium),
    [Symbol.dispose]: () => void server.stop(true),
  });
}

// A temporary HOME and workspace, with a scripted model server and real OpenCode pointed at it.
// A test that needs members, but not OpenCode, uses scripted.ts.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { ROOT, type Tool, toolBin } from "../../scripts/tools.ts";
import { type Script, startModelServer } from "./model-server.ts";

export const BINARY = join(ROOT, "dist", process.platform === "win32" ? "consilium.exe" : "consilium");
export const OPENCODE_VERSIONS = ["v1", "v2"] as const;

/** Four experts and a chair, each on its own model. */
export const COUNCIL = [
  "-m",
  "mock/m1",
  "-m",
  "mock/m2",
  "-m",
  "mock/m3",
  "-m",
  "mock/m4",
  "--chair-model",
  "mock/chair",
];

/** What the model server's default usage costs at the price of the sandbox's models. */
export const COST_OF_A_CALL = 0.0057;

export interface SandboxOptions {
  /** False leaves OpenCode off PATH. */
  opencode?: "v1" | "v2" | false;
  script?: Script;
  /** More tools for PATH. */
  tools?: Tool[];
  /** Keys for the user's global OpenCode config. */
  opencodeConfig?: object;
}

interface StartOptions {
  program?: string;
  /** Null leaves stdin open. */
  stdin?: string | Uint8Array | null;
  cwd?: string;
  env?: Record<string, string | undefined>;
}

/** Use with `await using`, so that nothing outlives the test. */
export async function createSandbox({ opencode = "v2", script, tools = [], opencodeConfig }: SandboxOptions = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "consilium-")));
  const [home, work, temp] = ["home", "work", "tmp"].map((name) => join(root, name));
  for (const folder of [home, work, temp]) mkdirSync(folder);
  const server = await startModelServer(script);
  const onPath: Tool[] = [...(opencode ? [`opencode-${opencode}` as const] : []), "ripgrep", ...tools];
  const env: Record<string, string> = {
    HOME: home,
    USERPROFILE: home,
    TMPDIR: temp,
    PATH: [...onPath.map(toolBin), "/usr/bin", "/bin"].join(delimiter),
    // Whatever tries to leave loopback ends at the model server, which refuses it.
    HTTP_PROXY: server.url,
    HTTPS_PROXY: server.url,
    NO_PROXY: "127.0.0.1,localhost",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    npm_config_offline: "true",
    GIT_CONFIG_NOSYSTEM: "1",
  };

  /** Writes under the workspace, or to an absolute path. An object is written as JSON. */
  function write(path: string, content: string | Uint8Array | object) {
    const target = resolve(work, path);
    mkdirSync(dirname(target), { recursive: true });
    const isData = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(target, isData ? content : JSON.stringify(content, null, 2));
    return target;
  }

  function start(args: string[], { program = BINARY, stdin = "", cwd = work, env: extra }: StartOptions = {}) {
    const child = spawn(program, args, { cwd, env: { ...env, ...extra } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    if (stdin !== null) child.stdin.end(stdin);
    const done = new Promise<{ code: number | null; stdout: string; stderr: string; json }>((finish, fail) => {
      child.on("error", fail).on("close", (code) =>
        finish({
          code,
          ...output,
          get json() {
            return JSON.parse(output.stdout);
          },
        }),
      );
    });
    return { child, output, done };
  }

  write(join(home, ".config/opencode/opencode.json"), { ...mockProviders(server.url), ...opencodeConfig });
  write(join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");

  return {
    root,
    home,
    work,
    env,
    server,
    write,
    read: (path: string) => readFileSync(resolve(work, path), "utf8"),
    git: (...args: string[]) => execFileSync("git", args, { cwd: work, env, encoding: "utf8", stdio: "pipe" }).trim(),
    /** Starts the built binary, or `program`. */
    start,
    run: (args: string[], options?: StartOptions) => start(args, options).done,
    /** Ids of the live processes that were started with this HOME. */
    processes: () => processesWithHome(home),
    async [Symbol.asyncDispose]() {
      server.close();
      killAll(processesWithHome(home));
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export type Sandbox = Awaited<ReturnType<typeof createSandbox>>;

/** Waits for a condition. The limit only ends a test that would hang; it measures nothing. */
export async function until(condition: () => unknown, what = String(condition)) {
  const giveUpAt = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > giveUpAt) throw new Error(`Gave up waiting for ${what}`);
    await Bun.sleep(25);
  }
}

/** Two providers on the one server: `mock` with m1 to m6 and chair, and `spare` with s1 to s3. */
export function mockProviders(url: string) {
  const model = {
    cost: { input: 3, output: 15 },
    limit: { context: 200_000, output: 8192 },
    variants: { high: { reasoningEffort: "high" } },
  };
  const provider = (ids: string[]) => ({
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${url}/v1`, apiKey: "dummy" },
    models: Object.fromEntries(ids.map((id) => [id, model])),
  });
  return {
    model: "mock/m1",
    provider: { mock: provider(["m1", "m2", "m3", "m4", "m5", "m6", "chair"]), spare: provider(["s1", "s2", "s3"]) },
  };
}

function processesWithHome(home: string) {
  if (process.platform !== "linux") {
    const lines = execFileSync("ps", ["axeww", "-o", "pid=,command="], { encoding: "utf8" }).split("\n");
    return lines.filter((line) => line.includes(` HOME=${home}`)).map((line) => Number.parseInt(line, 10));
  }
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        return pid > 0 && readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`);
      } catch {
        return false;
      }
    });
}

export function killAll(pids: number[]) {
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended meanwhile, as a child does when its parent is killed.
    }
  }
}

import { join } from "node:path";
import { cliAt, programOf } from "../../src/harness/clis/installed.ts";
import { ADAPTERS } from "../../src/harness/index.ts";
import { settingsOf } from "../../test/harness/seat.ts";
import { CLIS, connectClis } from "../../test/support/clis.ts";
import { createSandbox, type Sandbox } from "../../test/support/sandbox.ts";
import { TASK } from "./baseline.ts";
import { type Figure, inTurns, median, succeeding, timed } from "./measure.ts";

const MODEL_MS = 5000;

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** The adapters' own command lines, worked out beforehand, and OpenCode's `run` with no tools and no title request. */
async function shellScript(sandbox: Sandbox): Promise<string> {
  const settings = settingsOf(sandbox);
  const question = { agent: "member", prompt: TASK, tools: "none", settings, temp: join(sandbox.root, "tmp") } as const;
  const { signal } = new AbortController();
  const clis = ADAPTERS.map(async (adapter) => {
    const program = programOf(adapter, settings);
    return { program, ...(await adapter.invoke({ ...question, signal, ...cliAt(adapter, program, settings) })) };
  });
  const opencode = {
    program: "opencode",
    args: ["run", "--standalone", "--format", "json", "--model", "mock/m1", "--agent", "bare", "--title", "t"],
    env: {
      OPENCODE_CONFIG_CONTENT: '{"agent":{"bare":{"mode":"primary","prompt":"Answer.","permission":{"*":"deny"}}}}',
    },
  };
  const lines = [opencode, ...(await Promise.all(clis))].map(
    ({ program, args, cwd = sandbox.work, env = {}, input = TASK }) => {
      const variables = Object.entries(env).flatMap(([name, value]) => (value ? `${name}=${value}` : []));
      const command = ["env", ...variables, program, ...args].map(quote).join(" ");
      return `(cd ${quote(cwd)} && printf %s ${quote(input)} | ${command}) & jobs="$jobs $!"`;
    },
  );
  return [...lines, "for job in $jobs; do wait $job || exit 1; done"].join("\n");
}

export default async function harnesses(): Promise<Figure[]> {
  await using sandbox = await createSandbox({ script: () => ({ text: "Use a token bucket.", delayMs: MODEL_MS }) });
  connectClis(sandbox);
  const members = ["mock/m1", ...CLIS].flatMap((member) => ["-m", member]);

  const sixCalls = async (args: string[], program?: string): Promise<number> => {
    sandbox.server.requests.length = 0;
    const ms = await timed(() => succeeding(sandbox.run(args, { program })));
    if (sandbox.server.requests.length !== 6) throw new Error("A contender did not ask each model once.");
    return ms;
  };
  // The shell's lines have no chair, and neither has `compare`.
  const { council, shell } = await inTurns({
    council: () => sixCalls(["compare", ...members, TASK]),
    shell: async () => sixCalls(["-c", await shellScript(sandbox)], "sh"),
  });
  const what = "Six harnesses, against their command lines started together";
  return [{ what, measured: median(council), against: median(shell), unit: "ms", atMost: 1.15 }];
}

// `npm run demo`: a whole run on real OpenCode, with a scripted model server in place of the providers.
import { COUNCIL, createSandbox } from "../test/support/sandbox.ts";
import { launch } from "./launch.ts";
import { installTools } from "./tools.ts";

const LABEL = "SCRIPTED DEMO: Consilium and OpenCode are real; the answers, tokens and prices are made up.";

const ANSWERS: Record<string, string> = {
  m1: "Use a token bucket per API key, kept in Redis and updated by one Lua script. If Redis is down, fail open.",
  m2: "Answer 429 with Retry-After, and send RateLimit headers on every response so that clients can pace themselves.",
  m3: "Start with two tiers and one limit each. Count would-be rejections for a week before enforcing anything.",
  m4: "Limit by key and by address, or attackers will mint keys. Login endpoints must fail closed.",
  chair: "Use a token bucket for each API key, held in Redis.",
};

/** The experts' points are numbered in a shuffled order, so the marks are read from the notes. */
function revision(notes: string): string {
  const mark = (model: string): string => notes.split(` ${ANSWERS[model]}`)[0]?.split("\n").at(-1) ?? "";
  return `Use a token bucket for each API key, held in Redis and updated by one Lua script ${mark("m1")}. Limit \
unauthenticated routes by address too, or attackers will mint keys ${mark("m4")}.

If Redis is down, fail closed on login and open elsewhere. Redis joins the path of every request, so give it a 5 ms timeout.

1. Ship the bucket in log-only mode for a week ${mark("m3")}.
2. Send \`RateLimit\` headers, and \`Retry-After\` with each 429 ${mark("m2")}.
3. Enforce, starting with the login routes.`;
}

async function demo(): Promise<number> {
  await installTools(["opencode-v2", "ripgrep"]);
  await using sandbox = await createSandbox({
    script: ({ model, nth, prompt }) => {
      if (model === "m3" && nth === 0)
        return { status: 429, error: "Too many requests", headers: { "retry-after": "2" } };
      if (model === "chair" && nth > 0) return { text: revision(prompt), delayMs: 600, chunkMs: 120 };
      return { text: ANSWERS[model], delayMs: 600, chunkMs: 400 };
    },
  });
  const { TERM, NO_COLOR, CI } = process.env;
  const args = [...COUNCIL, "--no-save", ...process.argv.slice(2), "Design a rate limiter for a public API"];
  console.error(`${LABEL}\n`);
  const code = await launch(args, { cwd: sandbox.work, env: { ...sandbox.env, TERM, NO_COLOR, CI } });
  console.error(`\n${LABEL}`);
  return code;
}

process.exit(await demo());

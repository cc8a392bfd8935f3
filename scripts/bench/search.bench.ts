import type { ChangeSource } from "../../src/repo/change-source.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { gatherContext } from "../../src/repo/gather.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { reply } from "../../test/support/reviews.ts";
import { BINARY, type Sandbox } from "../../test/support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL } from "../../test/support/scripted.ts";
import { costOf, type Figure, inTurns, median, succeeding, timed } from "./measure.ts";
import { previousBinary } from "./previous.ts";

const FILES = 50_000;
const HITS = 20;
const NEEDLE = "findUser(";

function source(seed: number): string {
  const lines = Array.from({ length: 40 }, (_, line) => `  const value${line} = total(items[${seed}], ${line});\n`);
  return `function run() {\n${lines.join("")}${seed % (FILES / HITS) === 0 ? `  ${NEEDLE}id);\n` : ""}}\n`;
}

/** Each revision, and what makes `git grep` search the same. */
const REVISIONS: [string, ChangeSource, string[]][] = [
  ["the working tree", { kind: "uncommitted" }, []],
  ["the index", { kind: "staged" }, ["--cached"]],
  ["a commit", { kind: "commit", rev: "HEAD" }, ["HEAD"]],
];

/** Asks for one round, of kinds that the previous release has too. One search is the member's own. */
function reviewer({ model, prompt }: { model: string; prompt: string }): string {
  if (prompt.includes("Results of round")) return reply();
  const lookups = [
    { read: "part7/file7.js" },
    { search: NEEDLE },
    { search: `items[${model.slice(1)}]` },
    { list: "part7" },
  ];
  return JSON.stringify({ lookups });
}

async function reviewWithLookups(sandbox: Sandbox): Promise<Figure> {
  const contender = (program: string) => async (): Promise<number> => {
    const args = ["review", "--staged", "--no-save", ...SCRIPTED_COUNCIL];
    const { cpuMs } = await costOf(sandbox, () => succeeding(sandbox.run(args, { program })));
    if (!sandbox.server.requests.at(-1)?.text.includes(`${NEEDLE}id)`)) throw new Error(`${program} missed hits.`);
    return cpuMs;
  };
  const { current, previous } = await inTurns({
    current: contender(BINARY),
    previous: contender(await previousBinary()),
  });
  const what = "CPU time of `review --staged` with look-ups in 50,000 files, against the previous release";
  return { what, measured: median(current), against: median(previous), unit: "ms", atMost: 1 / 3 };
}

export default async function search(): Promise<Figure[]> {
  await using sandbox = await createScriptedSandbox({ script: reviewer });
  const place = { cwd: sandbox.work, env: sandbox.env };
  // Through a pack, as in a clone.
  const records = Array.from({ length: FILES }, (_, at) => {
    const text = source(at);
    return `M 644 inline part${at % 499}/file${at}.js\ndata ${text.length}\n${text}`;
  });
  const stdin = `commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\n${records.join("")}`;
  sandbox.git("init", "--quiet", "--initial-branch=main");
  await succeeding(sandbox.run(["fast-import", "--quiet"], { program: "git", stdin }));
  sandbox.git("reset", "--quiet", "--hard");
  sandbox.write("committed.js", "run();\n");
  sandbox.git("add", "committed.js");
  sandbox.git("commit", "--quiet", "-m", "A change");
  sandbox.write("staged.js", "run();\n");
  sandbox.git("add", "staged.js");

  const figures: Figure[] = [];
  for (const [name, change, operands] of REVISIONS) {
    const brief = fitBrief(await gatherContext({ change }, place), 100_000);
    const { ours, git } = await inTurns({
      // A new snapshot each time, so that no file is cached.
      ours: () =>
        timed(async () => {
          const found = await openSnapshot(brief, place).search(NEEDLE, { most: 50 });
          if ("refused" in found || found.hits.length !== HITS) throw new Error(`The search of ${name} missed hits.`);
        }),
      git: () => timed(() => sandbox.git("grep", "-n", "-p", "-F", "-e", NEEDLE, ...operands)),
    });
    const what = `Searching 50,000 files in ${name}, with ${HITS} hits, against \`git grep\``;
    figures.push({ what, measured: median(ours), against: median(git), unit: "ms", atMost: 2 });
  }
  return [...figures, await reviewWithLookups(sandbox)];
}

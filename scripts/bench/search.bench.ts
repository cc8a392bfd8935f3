import type { ChangeSource } from "../../src/repo/change-source.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { gatherContext } from "../../src/repo/gather.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createSandbox } from "../../test/support/sandbox.ts";
import { type Figure, inTurns, median, succeeding, timed } from "./measure.ts";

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

export default async function search(): Promise<Figure[]> {
  await using sandbox = await createSandbox({ opencode: false });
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
  return figures;
}

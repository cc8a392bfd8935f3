// The commands that were slowest for what they do, in CPU time with all their children, beside the previous release.
// BENCH_CLONE names a repository with over 5,000 commits, such as curl's. BENCH_ROWS picks rows by a pattern.
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { BASELINE_FILE } from "../../src/config/load.ts";
import { createRepository } from "../../test/repo/repository.ts";
import { connectClis } from "../../test/support/clis.ts";
import type { ModelRequest } from "../../test/support/model-server.ts";
import { AFTER, BEFORE, reply, ruleOnAll } from "../../test/support/reviews.ts";
import { BINARY, createSandbox, type Sandbox } from "../../test/support/sandbox.ts";
import { connectScript } from "../../test/support/scripted.ts";
import { costOf, type Figure, median } from "./measure.ts";
import { previousBinary } from "./previous.ts";

const COUNCIL = {
  experts: ["m1", "m2", "m3"].map((name) => ({ name, model: `mock:${name}` })),
  chair: { model: "mock:chair" },
};
/** A small window splits the findings among many answers, since one answer may hold only a hundred. */
const MANY_PARTS = { ...COUNCIL, contextWindow: 9000, maxCalls: 600 };

const REFUSED = 2;
const BLOCKED = 3;

/** Reports each added line that calls `runUnchecked`, and confirms whatever it is asked to check. */
function reviewer({ prompt }: ModelRequest): string {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  const findings = [...prompt.matchAll(/<diff-\w+ name="(.*?)">(.*?)<\/diff/gs)].flatMap(([, file, diff]) =>
    [...diff.matchAll(/^\+(\d+)\| +(runUnchecked\((\w+)\);)/gm)].map(([, line, quote, name]) => ({
      file,
      line: Number(line),
      quote,
      severity: "high",
      claim: `${name} reaches the shell`,
    })),
  );
  return reply(...findings);
}

/** The milliseconds of CPU that a command takes. A run that ends otherwise than expected must not pass for a fast one. */
async function cpuOf(box: Sandbox, program: string, args: string[], codes = [0]): Promise<number> {
  box.server.requests.length = 0;
  const { cpuMs } = await costOf(box, async () => {
    const { code, stderr } = await box.run(args, { program });
    if (!codes.includes(code ?? -1)) throw new Error(`${program} ${args.join(" ")} exited ${code}:\n${stderr}`);
  });
  return cpuMs;
}

/** The median of three runs of a command that must call no model. */
async function cpuWithoutCalls(box: Sandbox, program: string, args: string[], codes?: number[]): Promise<number> {
  const samples: number[] = [];
  for (let round = 0; round < 3; round++) {
    samples.push(await cpuOf(box, program, args, codes));
    if (box.server.requests.length > 0) throw new Error(`${program} ${args.join(" ")} called a model.`);
  }
  return median(samples);
}

async function inClone(): Promise<Sandbox> {
  const box = connectScript(await createSandbox({ opencode: false, script: reviewer }), COUNCIL);
  box.git("clone", "--quiet", "--shared", resolve(process.env.BENCH_CLONE ?? ""), ".");
  // Git reads again each file that is as young as the index, until the index is written anew.
  await Bun.sleep(1100);
  box.git("status");
  return box;
}

/** A repository whose uncommitted change has been reviewed once, with so many findings in two files. */
async function withFindings(program: string, count: number): Promise<Sandbox> {
  const box = await createRepository({ "users.js": BEFORE }, { opencode: false, script: reviewer });
  connectScript(box, MANY_PARTS);
  for (const file of ["a", "b"]) {
    const names = Array.from({ length: count / 2 }, (_, at) => `${file}${at}`);
    const functionOf = (name: string): string =>
      `export function run_${name}(input_${name}) {\n  log("The job ${name} has started, and will now run the input that it was given.");\n  runUnchecked(input_${name});\n}\n`;
    box.write(`${file}.js`, names.map(functionOf).join(""));
  }
  const { json } = await box.run(["review", "--json"], { program });
  if (json.review.findings.length !== count) throw new Error(`${program} lost count of the findings.`);
  return box;
}

async function acceptAll(count: number): Promise<number> {
  await using box = await withFindings(BINARY, count);
  const samples: number[] = [];
  for (let round = 0; round < 3; round++) {
    samples.push(await cpuOf(box, BINARY, ["baseline", "accept"]));
    rmSync(join(box.work, BASELINE_FILE));
  }
  return median(samples);
}

/** With no `config`, the council is OpenCode's default model. */
async function hookAgain(program: string, config?: object): Promise<number> {
  await using box = await createRepository({ "users.js": BEFORE }, { opencode: "v2", script: reviewer });
  if (config) connectScript(box, config);
  box.write("users.js", AFTER);
  box.git("add", "--all");
  await cpuOf(box, program, ["hooks", "run"]);
  return await cpuWithoutCalls(box, program, ["hooks", "run"]);
}

interface Row {
  what: string;
  atMost: number;
  needsClone?: boolean;
  measure(program: string): Promise<number>;
  /** By default, the same with the previous release. */
  against?(): Promise<number>;
}

const ROWS: Row[] = [
  {
    what: "A review of 5,000 commits that is refused for maxCalls, against git diff",
    atMost: 2,
    needsClone: true,
    async measure(program) {
      await using box = await inClone();
      return await cpuWithoutCalls(box, program, ["review", "--base", "HEAD~5000"], [REFUSED]);
    },
    async against() {
      await using box = await inClone();
      return await cpuWithoutCalls(box, "git", ["diff", "HEAD~5000"]);
    },
  },
  {
    what: "eval --dry-run",
    atMost: 0.25,
    needsClone: true,
    async measure(program) {
      await using box = await inClone();
      return await cpuOf(box, program, ["eval", "--dry-run"]);
    },
  },
  {
    what: "eval again, with no call",
    atMost: 0.25,
    needsClone: true,
    async measure(program) {
      await using box = await inClone();
      await cpuOf(box, program, ["eval"]);
      return await cpuWithoutCalls(box, program, ["eval"]);
    },
  },
  {
    what: "A review of 200 commits",
    atMost: 0.33,
    needsClone: true,
    async measure(program) {
      await using box = await inClone();
      return await cpuOf(box, program, ["review", "--base", "HEAD~200"], [0, BLOCKED]);
    },
  },
  {
    what: "An unchanged review with 2,000 findings",
    atMost: 0.1,
    async measure(program) {
      await using box = await withFindings(program, 2000);
      return await cpuWithoutCalls(box, program, ["review"], [0, BLOCKED]);
    },
  },
  {
    what: "baseline accept of 1,000 findings, against 250",
    atMost: 4,
    measure: () => acceptAll(1000),
    against: () => acceptAll(250),
  },
  { what: "The commit hook with no call, on OpenCode's default model", atMost: 0.3, measure: hookAgain },
  {
    what: "The commit hook with no call, on named models",
    atMost: 0.3,
    measure: (program) => hookAgain(program, COUNCIL),
  },
  {
    what: "doctor, with OpenCode and five other CLIs",
    atMost: 0.5,
    async measure(program) {
      await using box = await createSandbox();
      connectClis(box);
      return await cpuWithoutCalls(box, program, ["doctor"]);
    },
  },
];

export default async function commands(): Promise<Figure[]> {
  const previous = await previousBinary();
  const wanted = new RegExp(process.env.BENCH_ROWS ?? "");
  const figures: Figure[] = [];
  for (const { what, atMost, needsClone, measure, against } of ROWS.filter((row) => wanted.test(row.what))) {
    if (needsClone && !process.env.BENCH_CLONE) {
      console.error(`Not measured, since BENCH_CLONE is not set: ${what}.`);
      continue;
    }
    figures.push({
      what: against ? what : `${what}, against the previous release`,
      measured: await measure(BINARY),
      against: await (against ? against() : measure(previous)),
      unit: "ms of CPU",
      atMost,
    });
  }
  return figures;
}

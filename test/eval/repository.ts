// A repository with known regressions, and a scripted council in it.
import { cpSync } from "node:fs";
import { evaluate } from "../../src/eval/evaluate.ts";
import { scriptedCouncil } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply, ruleOnAll } from "../support/reviews.ts";

/** A hundred distinct lines, with `changed` ones by their number. */
export const source = (name: string, changed = {}) =>
  Array.from({ length: 100 }, (_, at) => `${changed[at + 1] ?? `step("${name}", ${at + 1});`}\n`).join("");

export function repositoryWith(files = {}, respond = () => undefined, config = {}) {
  const council = councilInRepository(respond, files, config);
  const commit = (message: string, contents = {}) => {
    council.write(contents);
    council.git("add", "--all");
    council.git("commit", "--allow-empty", "-m", message);
    return council.git("rev-parse", "HEAD");
  };
  /** Breaks line 10 of a file, and mends it. */
  const regression = (name: string) => {
    const faulty = commit(`Speed up ${name}`, { [`${name}.js`]: source(name, { 10: `faulty("${name}");` }) });
    const mended = { [`${name}.js`]: source(name, { 10: `mended("${name}");` }) };
    return { commit: faulty, fix: commit(`Mend ${name}\n\nFixes: ${faulty.slice(0, 12)}`, mended) };
  };
  return withEval(Object.assign(council, { commit, regression }));
}

/** A new council in a copy of a repository, which is quicker than making its commits again. */
export function copyOf(original: { cwd: string }, respond, config = {}) {
  const council = scriptedCouncil(respond, config);
  council.env.PATH = process.env.PATH;
  cpSync(original.cwd, council.cwd, { recursive: true });
  return withEval(council);
}

function withEval<Council extends ReturnType<typeof scriptedCouncil>>(council: Council) {
  const repository = { cwd: council.cwd, env: council.env };
  const options = (cases, more = {}) => {
    council.asked.length = 0;
    const { service, workspace } = council;
    return {
      service,
      workspace: workspace(),
      repository,
      cases,
      council: {},
      signal: new AbortController().signal,
      ...more,
    };
  };
  const measure = (cases, more = {}) => evaluate(options(cases, more));
  return Object.assign(council, { repository, options, measure });
}

export const isCheck = (prompt: string) => prompt.includes('"checks"');
export const isJudging = (prompt: string) => prompt.includes('"same"') && !isCheck(prompt);

/** Each model raises the faulty line of the files that are listed for it, and the chair confirms. */
export const finders =
  (filesByModel: Record<string, string[]>) =>
  ({ prompt, model }) => {
    if (isCheck(prompt)) return ruleOnAll(prompt, "confirm");
    const names = (filesByModel[model] ?? []).filter((name) => prompt.includes(`faulty("${name}")`));
    return reply(...names.map((name) => finding(name, `faulty("${name}");`)));
  };

export const finding = (name: string, quote: string, more = {}) => ({
  file: `${name}.js`,
  quote,
  severity: "high",
  claim: `It drops the last row of ${name}`,
  ...more,
});
